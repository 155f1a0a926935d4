import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { at, until } from "../support/cluster/index.ts";
import { startPawl } from "../support/pawl.ts";
import { stageFor, uid } from "../support/stage/index.ts";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const operation = ({ operations }, name) => operations.find((one) => one.name === name);
const run = (instances, ...words) => ({ type: "Run", instances, exec: { command: ["dbctl", ...words] } });

describe.concurrent("commands", () => {
  describe.sequential("Reload", () => {
    const stage = stageFor("reload");

    it("runs the hook only once a Pod's files are new, and has the kubelet renew them", async () => {
      const rollout = { rules: [{ path: "config[settings]", strategy: "Reload" }] };
      stage.commit({ db: { config: "settings", hooks: ["reload"], rollout }, "config/settings": { a: "1", b: "1" } });
      await stage.reconcile();
      const looks = [];
      stage.system.intercept = async (_words, { command: [program, ...paths], pod }) => {
        const renewed = (await stage.get("pods", pod)).metadata.annotations?.["pawl.dev/files-asked-at"];
        looks.push(`${program} ${paths.join(" ")}${renewed ? "" : " (old)"}`);
        if (program === "sha256sum") return `${sha256("1")}  /etc/db/a\n`;
        return program === "ls" ? (renewed ? "a\n" : "a\nb\n") : undefined;
      };
      const { watcher, live } = await stage.change({ "config/settings": { b: null } });
      expect(looks).toEqual([
        "sha256sum /etc/db/a (old)",
        "ls -A /etc/db/..data/ (old)",
        "sha256sum /etc/db/a",
        "ls -A /etc/db/..data/",
        "dbctl reload db-0",
      ]);
      expect(live.steps.at(-1)).toMatchObject({ action: "Reload", strategy: { name: "Reload" } });
      expect(watcher.restarts()).toEqual([]);
    });
  });

  describe.sequential("Run", () => {
    const stage = stageFor("run");

    it("keeps the output, with Secrets masked", async () => {
      const secret = {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "db" },
        stringData: { key: "opensesame42" },
      };
      stage.flags.push("--status-branch", "pawl-status");
      stage.repo.commit({ "secret.json": JSON.stringify(secret) });
      stage.commit({ db: { replicas: 2 }, "op/show": run(["db-1", "db-0"], "show") });
      stage.system.intercept = (_words, { instance }) => `${instance} has opensesame42\n`;
      const { status, log } = await stage.reconcile();
      const outputs = operation(status, "show").participants.map(({ output }) => output);
      expect(outputs).toEqual([expect.stringMatching(/^db-1 has \S/), expect.stringMatching(/^db-0 has \S/)]);
      expect(log).toContain(`db-0: ${outputs[1]}`);
      expect(stage.repo.file("pawl-status", `operations/${stage.namespace}/show.md`)).toContain(outputs[0]);
      expect(JSON.stringify([log, status, await stage.get("configmaps", "pawl-record-db")])).not.toContain(
        "opensesame42",
      );
    });

    it("is not repeated after a kill, and says so", async () => {
      stage.commit({ "op/once": run(["db-0", "db-1"], "once") });
      const sent = [];
      const killed = await startPawl(["reconcile", ...stage.flags]);
      stage.system.intercept = async (_words, { instance }) => {
        sent.push(instance);
        killed.child.kill("SIGKILL");
        await killed.result;
      };
      await killed.result;
      await stage.cluster.api.patch(at("leases", stage.namespace, `pawl-${stage.namespace}`), {
        spec: { holderIdentity: null },
      });
      const { status } = await stage.reconcile({ code: 1 });
      expect(operation(status, "once")).toMatchObject({
        phase: "Failed",
        message: expect.stringContaining("may or may not have run on db-0"),
      });
      expect(sent).toEqual(["db-0"]);
    });
  });

  describe.sequential("a stopped StatefulSet", () => {
    const stage = stageFor("restore");

    it("is restored onto claims that Kubernetes takes for its own", async () => {
      const snapshot = {
        apiVersion: "snapshot.storage.k8s.io/v1",
        kind: "VolumeSnapshot",
        metadata: { name: "nightly" },
      };
      await stage.cluster.api.create(at("volumesnapshots", stage.namespace), {
        ...snapshot,
        status: { readyToUse: true },
      });
      stage.commit({ "set/db": { volume: "1Gi", replicas: 1 }, db: { statefulSet: "db" } });
      await stage.reconcile();
      const before = await stage.get("persistentvolumeclaims", "data-db-0");
      const fromBackup = [{ volume: "data", snapshot: "nightly" }];
      stage.commit({
        "op/a": { type: "Stop" },
        "op/b": { type: "RebuildInstance", instances: ["db-0"], inPlace: true, fromBackup },
        "op/c": { type: "Start" },
      });
      await stage.reconcile();
      const after = await stage.get("persistentvolumeclaims", "data-db-0");
      expect(uid(after)).not.toBe(uid(before));
      expect([after.spec.dataSource.name, after.status.phase, after.metadata.labels]).toEqual([
        "nightly",
        "Bound",
        before.metadata.labels,
      ]);
    });
  });

  describe.sequential("the daemon, with an hour between its questions", () => {
    const stage = stageFor("roles");

    it("follows a failover by readiness and by a label, and logs who took the role", async ({ onTestFinished }) => {
      const common = { replicas: 2, roles: ["follower", "leader"], roleIntervalSeconds: 3600 };
      const labelled = { role: { label: "mode", values: { rw: "leader", ro: "follower" } } };
      stage.commit({
        db: { ...common, hooks: ["role"] },
        kv: { ...common, labels: { mode: "ro" }, handlers: labelled },
      });
      const { child, seen } = await startPawl(["run", "--listen", "0", "--drift", "report", ...stage.flags]);
      onTestFinished(() => void child.kill("SIGKILL"));
      const took = (instance) =>
        until(`${instance} to lead`, () => seen.stdout.includes(`"instance":"${instance}","role":"leader"`));
      await took("db-0");
      await until("rest", () => seen.stdout.includes('Z","phase":"Converged"'));

      stage.system.intercept = ([, subject]) => (subject === "db-1" ? "leader" : "follower");
      await stage.cluster.setPod(stage.namespace, "db-0-0", { ready: false });
      await took("db-1");
      await stage.cluster.api.patch(at("pods", stage.namespace, "kv-1-0"), { metadata: { labels: { mode: "rw" } } });
      await took("kv-1");
      expect(await stage.leaders("kv")).toEqual(["kv-1"]);
    });
  });
});
