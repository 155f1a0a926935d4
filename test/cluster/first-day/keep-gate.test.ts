import { describe, expect, it } from "vitest";
import { sharedCluster, until } from "../../support/cluster/index.ts";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { pawl } from "../../support/pawl.ts";
import { useRenderers } from "../../support/renderers.ts";
import { gating, helmSite, reconcileToStall } from "../../support/sites/helm-site.ts";
import { lines } from "../../support/sites/plain-project.ts";

useRenderers();
const cluster = sharedCluster();
const THREE = (image) => [image, image, image];

/** A Chart of the repository's, with a StatefulSet that is edited as kubectl would. */
async function running(onFinished) {
  const db = await helmSite(onFinished);
  db.repository.commit({ ...databaseChart(), ".pawlignore": "database\n" });
  const chart = (values) => ({
    apiVersion: "pawl.dev/v1",
    kind: "Chart",
    metadata: { name: "db" },
    spec: { path: "database", values: { replicaCount: 3, ...values } },
  });
  const commit = (values = {}, ...more) => db.declare([chart(values), gating(), ...more]);
  const edit = async (path, value) => {
    const set = await db.set();
    path.slice(0, -1).reduce((parent, key) => parent[key], set)[path.at(-1)] = value;
    await db.api.request("PUT", `${db.path("statefulsets", "db")}?fieldManager=kubectl-edit`, set);
  };
  commit();
  await db.reconcile();
  return {
    ...db,
    commit,
    edit,
    setImage: (image) => edit(["spec", "template", "spec", "containers", 0, "image"], image),
  };
}

describe.concurrent("pawl suspend --keep-gate", () => {
  it("rolls out a hot fix and no commit, and resume shows what git puts back", async ({ onTestFinished }) => {
    const db = await running(onTestFinished);
    const watcher = await cluster.watch(db.namespace);
    expect(await db.run("suspend", "db", "--keep-gate")).toMatchObject({ code: 0 });
    db.commit({ image: "db:2", replicaCount: 4 });
    await db.setImage("db:fix");
    await db.reconcile(2);
    expect(await db.images()).toEqual(THREE("db:fix"));
    expect(db.status().workloads).toMatchObject([{ gateKept: true, updated: 3 }]);
    expect(await pawl(["wait", `${db.namespace}/db`, "--kubeconfig", db.kubeconfig])).toMatchObject({ code: 0 });

    const { plan, resumed } = JSON.parse((await db.run("resume", "db", "--dry-run", "-o", "json")).stdout);
    expect([resumed, lines(plan)]).toEqual([[], expect.arrayContaining(["Update StatefulSet db"])]);
    const { stdout } = await db.run("resume", "db");
    expect(stdout).toMatch(/^What git would put back:.*db:fix.*db:2.*\nResumed \S+\/db\.\n$/s);
    await db.reconcile();
    expect(await db.images()).toEqual([...THREE("db:2"), "db:2"]);
    expect((await watcher.stop()).mostDown("db")).toBe(1);
  });

  it("stops a bad hot fix at one Pod, and names the way back", async ({ onTestFinished }) => {
    const db = await running(onTestFinished);
    await db.run("suspend", "db", "--keep-gate");
    await db.setImage("db:broken");
    expect(await reconcileToStall(db)).toContain(`kubectl rollout undo statefulset/db --namespace ${db.namespace}`);
    expect(await db.images()).toEqual(["db:1", "db:1", "db:broken"]);

    // With no repository at hand the brake still comes off.
    expect(await pawl(["resume", "db", ...db.flags])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/is not shown\..*give --repo\.\nResumed/s),
    });
    await db.reconcile();
    expect(await db.images()).toEqual(THREE("db:1"));
  });

  it("leaves a count that was set by hand, and keeps an Operation's for afterwards", async ({ onTestFinished }) => {
    const db = await running(onTestFinished);
    const scale = {
      apiVersion: "pawl.dev/v1",
      kind: "Operation",
      metadata: { name: "grow" },
      spec: { workload: "db", type: "HorizontalScaling", replicas: 4 },
    };
    db.commit({}, scale);
    await db.reconcile();
    await db.run("suspend", "db", "--keep-gate");
    await db.reconcile();
    await db.edit(["spec", "replicas"], 5);
    await db.reconcile();
    await until("five Pods", async () => (await db.images()).length === 5);
    expect(db.status().workloads).toMatchObject([{ replicas: 5, overrides: [{ value: 4, base: 3 }] }]);
    expect((await db.run("resume", "db", "--dry-run")).stdout).toMatch(/db-4/);
  });

  it("is refused where no gate would be kept", async ({ onTestFinished }) => {
    const db = await helmSite(onTestFinished);
    db.declare([{ ...gating(), spec: { template: { spec: { containers: [{ name: "db", image: "db:1" }] } } } }]);
    await db.reconcile();
    const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
    expect(await db.run("suspend", "--keep-gate")).toMatchObject(refusal("needs the name of a Workload"));
    expect(await db.run("suspend", "db", "--keep-gate")).toMatchObject(refusal("gates no StatefulSet"));
  });
});
