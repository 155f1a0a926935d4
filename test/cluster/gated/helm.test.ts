import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { isReady, sharedCluster, until } from "../../support/cluster/index.ts";
import { TestRepository } from "../../support/git.ts";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { scratch, startPawl } from "../../support/pawl.ts";
import { plainProject } from "../../support/sites/plain-project.ts";
import { install } from "../../support/tools.ts";

const cluster = sharedCluster();
const workload = (rollout = {}) => ({
  apiVersion: "pawl.dev/v1",
  kind: "Workload",
  metadata: { name: "db" },
  spec: { statefulSet: "db", rollout },
});

describe.concurrent.each([
  ["Helm 3", 3, []],
  ["Helm 4, client-side", 4, ["--server-side=false"]],
  ["Helm 4, server-side", 4, ["--server-side=true"]],
])("a StatefulSet that %s applies", (_name, major, mode) => {
  async function installed(onFinished, defaults = {}) {
    const project = await plainProject("helm", onFinished);
    const program = join(await install([`kubernetes-helm=${major}`]), "bin/helm");
    const charts = new TestRepository();
    onFinished(() => charts.remove());
    charts.commit(databaseChart({ defaults: { replicaCount: 3, ...defaults } }));
    const env = { HOME: scratch(), KUBECONFIG: project.kubeconfig, HELM_NAMESPACE: project.namespace };
    const helm = (...args) => promisify(execFile)(program, [...args, ...mode], { cwd: charts.work, env });
    const pods = () => project.api.list(project.path("pods"));
    const set = () => project.get("statefulsets", "db");
    /** Waits until the controller has done what it will about Helm's write. */
    const seen = () =>
      until(
        "the controller",
        async () => (await set()).status.observedGeneration === (await set()).metadata.generation,
      );
    await helm("install", "db", "./database");
    await until("three Pods", async () => (await pods()).filter(isReady).length === 3);
    return {
      ...project,
      set,
      upgrade: (...values) => helm("upgrade", "db", "./database", ...values.map((one) => `--set=${one}`)).then(seen),
      rollback: () => helm("rollback", "db").then(seen),
      images: async () =>
        (await pods()).map(({ spec, metadata }) => (metadata.deletionTimestamp ? "going" : spec.containers[0].image)),
    };
  }

  it("is refused while the release declares its partition", async ({ onTestFinished }) => {
    const updateStrategy = { type: "RollingUpdate", rollingUpdate: { partition: 0 } };
    const db = await installed(onTestFinished, { updateStrategy });
    db.declare([workload({ paused: true })]);
    expect(await db.reconcile(1)).toContain("upgrade it with updateStrategy.rollingUpdate.partition set to null");
    expect((await db.set()).metadata.annotations).not.toHaveProperty(["pawl.dev/gated-by"]);

    await db.upgrade("updateStrategy.rollingUpdate.partition=null");
    await db.reconcile();
    await db.upgrade("updateStrategy.rollingUpdate.partition=null", "image=db:2");
    expect(await db.reconcile()).toContain("RolloutPaused");
    expect(await db.images()).toEqual(["db:1", "db:1", "db:1"]);
  });

  it("loses no second Pod to a rollback or another upgrade in mid-rollout", async ({ onTestFinished }) => {
    const db = await installed(onTestFinished);
    db.declare([workload()]);
    await db.reconcile();
    const watcher = await cluster.watch(db.namespace);
    const daemon = await startPawl(["run", "--listen", "0", "--repo", db.repository.bare, ...db.flags]);
    onTestFinished(() => void daemon.child.kill("SIGKILL"));
    const reaches = (...images) => until(`${images}`, async () => `${await db.images()}` === `${images}`);

    // Helm comes back while db-1 is on its way out, and again while its successor is not Ready.
    await cluster.setPod(db.namespace, "db-1", { holdDeletion: true });
    await db.upgrade("image=db:2");
    await reaches("db:1", "going", "db:2");
    await db.rollback();
    await db.upgrade("image=db:3");
    expect(await db.images()).toEqual(["db:1", "going", "db:2"]);
    await cluster.setPod(db.namespace, "db-1", { ready: false });
    await until(
      "db-1 to be back",
      async () => /^db:/.test((await db.images()).at(-2)) && (await db.images()).length === 3,
    );
    await db.rollback();
    await db.upgrade("image=db:4");
    expect((await db.images()).at(-1)).toBe("db:2");

    await cluster.setPod(db.namespace, "db-1", {});
    await reaches("db:4", "db:4", "db:4");
    expect((await watcher.stop()).mostDown("db")).toBe(1);
  });
});
