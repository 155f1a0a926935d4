import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { sharedCluster, startCluster, until } from "../support/cluster/index.ts";
import { git } from "../support/git.ts";
import { blocksOf, guide, read } from "../support/guides/pages.ts";
import { PASSWORD, shop } from "../support/guides/shop.ts";
import { useRenderers } from "../support/renderers.ts";
import { outlastDeadline } from "../support/sites/helm-site.ts";

useRenderers();
const cluster = sharedCluster();
const thrice = (value) => [value, value, value];

describe.concurrent("the guides run as written, and print what they show", () => {
  it("runbook", async (context) => {
    const db = await shop(cluster, context);
    const { terminal, unwell } = db;
    await db.adopt();
    await db.startDaemon();
    await terminal.follow(guide("runbook"), {
      "a bad image stalls": async () => {
        terminal.edit("db/values.yaml", "etcd:3.5.20", "etcd:broken");
        await db.push("Upgrade etcd");
        terminal.names["9f3e771"] = db.repository.tip("main").slice(0, 7);
        await outlastDeadline(db);
        await until("the stall to be explained", () => db.status().stalls[0].help);
      },
      "the daemon polls": db.polled,
      "the daemon converges": db.converged,
      "db-1 falls behind": () => unwell.add("db-1"),
      "the restart mends db-1": async () => {
        const [, old] = await db.uids();
        await until("a new db-1", async () => !(await db.uids()).includes(old));
        unwell.clear();
        await db.converged();
      },
      "the claims grow": async () => {
        await db.converged();
        const claims = await db.api.list(db.path("persistentvolumeclaims"));
        expect(claims.map(({ status }) => status.capacity.storage)).toEqual(thrice("16Gi"));
      },
      // The members of this etcd outlive their volumes. The systems tier rebuilds real ones.
      "you drop the Operation": () => terminal.run("git clean -fd"),
      "the daemon stops": db.stopDaemon,
    });
    expect(await db.images()).toEqual(thrice("etcd:3.5.22"));
    await terminal.run("kubectl -n shop set image statefulset/db etcd=etcd:ungated");
    await until("Kubernetes to roll by itself", async () => `${await db.images()}` === `${thrice("etcd:ungated")}`);
  });

  it("the README's commands, production, and node-upgrade", async (context) => {
    const own = await startCluster();
    context.onTestFinished(own.stop);
    const db = await shop(own, context);
    const { terminal, etcd } = db;
    await terminal.run(blocksOf(read("README.md")).find(({ text }) => text.startsWith("pawl adopt")).text);
    await terminal.run("git push --all");
    await terminal.follow(guide("production"), {
      "you have a token": () => writeFileSync(join(terminal.home, "token"), "any"),
      "the daemon starts": async () => db.startDaemon((await own.user(db.state, "pawl")).kubeconfig),
      "the daemon polls": db.converged,
    });
    const watcher = await own.watch(db.namespace);
    await terminal.follow(guide("node-upgrade"), {
      "the daemon closes the budget": () =>
        until("the budget", async () => (await db.get("poddisruptionbudgets", "db")).status.disruptionsAllowed === 0),
      "node-4 is added": () => own.addNode("node-4"),
      "db-0 comes back": async () => {
        const { nodeName } = (await own.podReady(db.namespace, "db-0")).spec;
        expect([nodeName, await etcd.leads("db-0")]).toEqual(["node-4", false]);
        await until("the log", () => git(db.repository.bare, "log", "pawl-status").includes("Switchover"));
      },
    });
    expect((await watcher.stop()).mostDown("db")).toBe(1);
  });

  it("beside-helm", async (context) => {
    const db = await shop(cluster, context);
    await db.terminal.follow(guide("beside-helm"), {
      "the daemon starts": () => db.startDaemon().then(db.converged),
      "the deadline passes": () => outlastDeadline(db),
    });
    // What the guide's table says of Helm and kubectl.
    await db.stopDaemon();
    await db.terminal.run(`helm upgrade db example/etcd -n shop --reuse-values --set image=etcd:broken --wait --atomic
      kubectl -n shop rollout status statefulset/db`);
    expect(await db.images()).toEqual(thrice("etcd:3.5.21"));
  });

  it("helm-release, and hooks", async (context) => {
    const db = await shop(cluster, context);
    const watcher = await cluster.watch(db.namespace);
    await db.terminal.follow(guide("helm-release"));
    await watcher.stop();
    expect([watcher.deleted("pods"), watcher.mostDown("db")]).toEqual([["db-2", "db-1", "db-0"], 1]);
    expect(atob((await db.get("secrets", "db")).data.root)).toBe(PASSWORD);
    expect(git(db.repository.bare, "log", "--all", "-p")).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}`));

    await db.etcd.makeLeader("db-0");
    const uids = await db.uids();
    await db.terminal.follow(guide("hooks"));
    expect([await db.etcd.leads("db-1"), await db.uids()]).toEqual([true, uids]);
  });
});
