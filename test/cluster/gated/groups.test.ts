import { describe, expect, it } from "vitest";
import { at } from "../../support/cluster/index.ts";
import { pawl } from "../../support/pawl.ts";
import { image, stageFor } from "../../support/stage/index.ts";

describe("the two StatefulSets of one release", () => {
  const stage = stageFor("group");
  const rollout = { progressDeadlineSeconds: 600 };
  const images = (name: string) => ({ "set/db": { image: name }, "set/read": { image: name } });

  it("roll out as one sequence, the lone primary last", async () => {
    stage.commit({
      db: { statefulSet: "db", rollout },
      "set/db": { replicas: 1, release: "pg" },
      read: { statefulSet: "read", rollout },
      "set/read": { replicas: 2, release: "pg" },
    });
    await stage.reconcile();
    const { live, watcher } = await stage.change(images("v2"));
    const restarts = live.steps.filter(({ action }) => action === "Replace");
    expect(restarts.map(({ instance }) => instance)).toEqual(["read-1", "read-0", "db-0"]);
    expect(new Set(restarts.map(({ wave }) => wave)).size).toBe(3);
    expect([watcher.restarts(), watcher.mostDown()]).toEqual([["read-1", "read-0", "db-0"], 1]);
  });

  it("keep a bad image from the primary", async () => {
    stage.commit({ ...images("broken"), read: { rollout: { progressDeadlineSeconds: 2 } } });
    const { watcher } = await stage.reconcile({ code: 1 });
    expect(watcher.restarts()).toEqual(["read-1"]);
    expect(await stage.pods("db", image)).toEqual({ "db-0": "db:v2" });
    expect(await stage.cluster.api.evict(stage.namespace, "db-0")).toBe(false);
  });

  it("name the rule that HandOver needs, where pawl may not read Nodes", async () => {
    const { cluster, namespace } = stage;
    const { subject, kubeconfig } = await cluster.user(namespace, "local");
    await cluster.api.create(at("rolebindings", namespace), {
      metadata: { name: "local" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [subject],
    });
    stage.commit({ read: { drains: "HandOver", hooks: ["role", "switchover"] } });
    const { code, output } = await pawl(["plan", ...stage.flags, "--kubeconfig", kubeconfig]);
    expect(output).toMatch(/HandOver of read has to see cordons.*resources: \[nodes\]/s);
    expect(code).toBe(1);
  });
});
