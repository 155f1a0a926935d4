import { describe, expect, it } from "vitest";
import { sharedCluster, until } from "../../support/cluster/index.ts";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { gating, helmSite } from "../../support/sites/helm-site.ts";

const cluster = sharedCluster();
const workload = (rollout = {}) => gating({ rollout });

describe.concurrent.each([
  ["Helm 3", 3, []],
  ["Helm 4, client-side", 4, ["--server-side=false"]],
  ["Helm 4, server-side", 4, ["--server-side=true"]],
])("a StatefulSet that %s applies", (_name, major, mode) => {
  async function installed(onFinished, defaults = {}) {
    const db = await helmSite(onFinished, { major, mode });
    await db.install(databaseChart({ defaults: { replicaCount: 3, ...defaults } }));
    return db;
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
    await db.startDaemon();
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
