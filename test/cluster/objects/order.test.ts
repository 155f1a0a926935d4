import { describe, expect, it } from "vitest";
import { until } from "../../support/cluster/index.ts";
import { configMap, deployment, job, manifest, statefulSet } from "../../support/manifests/plain-objects.ts";
import { database, told } from "../../support/manifests/shop.ts";
import { lines, plainProject } from "../../support/sites/plain-project.ts";

describe.concurrent("the order of plain objects", () => {
  it("puts what is referred to first, and what has a node port before its successor", async ({ onTestFinished }) => {
    const project = await plainProject("order", onTestFinished);
    // The server allocates by itself only above the lowest 86 ports.
    const [first, second] = [30_011, 30_012];
    const exposed = (name: string, nodePort?: number) =>
      manifest("v1", "Service", name, { spec: { type: "NodePort", ports: [{ port: 80, nodePort }] } });
    const token = [
      manifest(
        "v1",
        "Secret",
        "token",
        { type: "kubernetes.io/service-account-token" },
        { "kubernetes.io/service-account.name": "robot" },
      ),
      manifest("v1", "ServiceAccount", "robot"),
    ];
    project.declare([...token, exposed("old", first), exposed("z", second)]);
    expect(lines(await project.plan()).slice(0, 2)).toEqual(["Create ServiceAccount robot", "Create Secret token"]);
    await project.reconcile();

    project.declare([...token, exposed("new", first), exposed("a", second), exposed("z", 30_013)]);
    const [live, offline] = await Promise.all([project.plan(), project.plan("--offline")]);
    expect(live.diagnostics).toEqual([]);
    expect(lines(live)).toEqual(["Update Service z", "Delete Service old", "Create Service a", "Create Service new"]);
    expect(offline.steps).toEqual(live.steps);
    expect(await project.reconcile()).not.toContain("refused");
    expect((await project.get("services", "new")).spec.ports[0].nodePort).toBe(first);

    project.declare([...token, exposed("new", first), exposed("twin", first)]);
    expect((await project.plan()).diagnostics).toMatchObject([
      { message: expect.stringContaining("already allocated") },
    ]);
  });

  it("runs a hook Job once for each change, before or after the rest", async ({ onTestFinished }) => {
    const project = await plainProject("hooks", onTestFinished);
    const hook = (name: string, events: string, more = {}, options = {}) =>
      job(name, { annotations: { "helm.sh/hook": events, ...more }, ...options });
    const release = (image: string, migration = "task:1") => [
      hook("migrate", "pre-install,pre-upgrade", {}, { image: migration, spec: { ttlSecondsAfterFinished: 3600 } }),
      hook("announce", "post-upgrade", { "helm.sh/hook-delete-policy": "hook-succeeded" }),
      hook("uninstall", "pre-delete"),
      deployment("web", { container: { image } }),
    ];
    const uidOf = async (name: string) => (await project.get("jobs", name))?.metadata.uid;
    project.declare(release("app:1"));
    expect(await project.reconcile()).toMatch(/uninstall is not applied: pawl runs no pre-delete hook/);
    const jobs = await project.api.list(project.path("jobs"));
    expect(jobs).toMatchObject([{ metadata: { name: "migrate" }, spec: { ttlSecondsAfterFinished: 3600 } }]);

    project.declare(release("app:2"));
    const [live, offline] = await Promise.all([project.plan(), project.plan("--offline")]);
    expect(lines(live)).toEqual(["Create Job migrate", "Update Deployment web", "Create Job announce"]);
    expect(live.diagnostics).toMatchObject([{ code: "HookNotRun" }]);
    expect(offline.steps).toEqual(live.steps);
    expect(await project.reconcile()).toMatch(/Create Job \S*migrate.*Update Deployment.*Create Job \S*announce/s);
    expect(await uidOf("migrate")).not.toBe(jobs[0].metadata.uid);
    expect(await uidOf("announce")).toBeUndefined();

    await project.api.delete(project.path("jobs", "migrate"), { propagationPolicy: "Background" });
    await project.quietPass();
  });
});

describe.concurrent("a Workload in a later wave", () => {
  const backup = (image: string) => job("backup", { image, annotations: { "argocd.argoproj.io/hook": "PreSync" } });
  const app = (image: string) => deployment("app", { container: { image }, annotations: { "pawl.dev/wave": "1" } });
  const db = (image: string, replicas = 2, value = "1") => [
    database({ image, replicas, deadline: image === "broken" ? 3 : 120 }),
    configMap("settings", { value }),
  ];
  const podsOf = async (project) =>
    (await project.api.list(project.path("pods"), "pawl.dev/workload=db")).map(({ metadata, spec }) => [
      metadata.uid,
      spec.containers[0].image,
    ]);

  it("is not touched while its backup fails, and holds what follows it", async ({ onTestFinished }) => {
    const project = await plainProject("backup", onTestFinished);
    project.declare([backup("task:1"), ...db("db:1"), app("app:1")]);
    await project.reconcile();
    const before = await podsOf(project);

    project.declare([backup("failing"), ...db("db:2", 1, "2"), app("app:2")]);
    const order = [
      "Create Job backup",
      "Update ConfigMap settings",
      "Delete db-1",
      "Replace db-0",
      "Update Deployment app",
    ];
    const said = (steps) => told(steps).map((line) => line.replace("/", " "));
    expect(said((await project.plan()).steps)).toEqual(order);
    expect(await project.reconcile(1)).toMatch(/the rollout waits: Job \S*backup comes first, and has failed/);
    expect(await podsOf(project)).toEqual(before);
    expect((await project.get("configmaps", "settings")).data.value).toBe("1");
    expect((await project.get("deployments", "app")).metadata.generation).toBe(1);

    project.declare([backup("task:2"), ...db("db:2", 1, "2"), app("app:2")]);
    expect(await project.reconcile()).toMatch(/Create Job.*Delete \S*db-1.*Replace \S*db-0.*Update Deployment/s);
  });

  it("is healed by a revert, although its backup fails", async ({ onTestFinished }) => {
    const project = await plainProject("heal", onTestFinished);
    project.declare([backup("task:1"), ...db("db:1"), app("app:1")]);
    await project.reconcile();
    const [untouched] = await podsOf(project);
    project.declare([backup("task:1"), ...db("broken", 2, "2"), app("app:2")]);
    expect(await project.reconcile(1)).toMatch(/app waits: Workload \S*db comes first/);
    expect((await project.get("deployments", "app")).metadata.generation).toBe(1);

    project.declare([backup("failing"), ...db("db:1"), app("app:1")]);
    expect(await project.reconcile(1)).toMatch(/Replace \S*db-1/);
    expect(await podsOf(project)).toEqual([untouched, [expect.any(String), "db:1"]]);
  });
});

describe.concurrent("a plain StatefulSet", () => {
  it("is said to restart with no gate, and names its outdated or stuck Pods", async ({ onTestFinished }) => {
    const project = await plainProject("plain", onTestFinished);
    const sets = (manual: string, rolling: string) => [
      statefulSet("manual", { container: { image: manual }, spec: { updateStrategy: { type: "OnDelete" } } }),
      statefulSet("rolling", { container: { image: rolling } }),
    ];
    project.declare(sets("app:1", "app:1"));
    await project.reconcile();
    project.declare(sets("app:2", "broken"));
    const plan = await project.plan();
    expect(plan.steps.map(({ reason }) => reason)).toEqual([
      "its manifest changed",
      "its manifest changed; its Pods restart, and nothing gates them",
    ]);
    expect(plan.diagnostics).toMatchObject([
      { message: expect.stringContaining(`pawl adopt ${project.namespace}/rolling`) },
    ]);
    const output = await project.reconcile(1);
    expect(output).toMatch(/manual has outdated Pods: 1 of 1 .*OnDelete/);
    expect(output).toMatch(/rolling has failed: .*Pod rolling-0: ImagePullBackOff/);

    project.declare(sets("app:2", "app:2"));
    expect(await project.reconcile(1)).toMatch(/rolling-0: ImagePullBackOff; .*delete it/);
    for (const pod of ["manual-0", "rolling-0"]) await project.api.delete(project.path("pods", pod));
    await until("the new Pods", async () => (await project.get("statefulsets", "manual")).status.updatedReplicas);
    await project.reconcile();
    expect(project.status().diagnostics).toEqual([]);
  });
});
