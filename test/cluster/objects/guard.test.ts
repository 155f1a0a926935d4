import { describe, expect, it } from "vitest";
import { until } from "../../support/cluster/index.ts";
import {
  configMap,
  definition,
  deployment,
  job,
  manifest,
  secret,
  widget,
} from "../../support/manifests/plain-objects.ts";
import { database } from "../../support/manifests/shop.ts";
import { lines, plainProject } from "../../support/sites/plain-project.ts";

describe.concurrent("pruning", () => {
  it("keeps a ConfigMap while a Pod or a live ReplicaSet needs it", async ({ onTestFinished }) => {
    const project = await plainProject("needed", onTestFinished);
    const release = (name, image) => [
      configMap(name),
      deployment("web", {
        container: { image, envFrom: [{ configMapRef: { name } }] },
        spec: { progressDeadlineSeconds: image === "broken" ? 2 : 600 },
      }),
    ];
    project.declare([...release("old", "app:1"), configMap("unused")]);
    await project.reconcile();
    project.declare(release("new", "broken"));
    expect(await project.reconcile(1)).toMatch(
      /ConfigMap \S*old is no longer declared, and stays while Deployment \S*web/,
    );
    expect(await project.get("configmaps", "unused")).toBeUndefined();

    // With its Pod lost and no room for another, only the ReplicaSet shows the need.
    const quota = manifest("v1", "ResourceQuota", "none", { spec: { hard: { pods: "0" } } });
    await project.api.create(project.path("resourcequotas"), quota);
    await project.api.delete(project.path("pods"));
    // Losing Pods counts as progress, and the two plans below must see the same Deployment.
    await until("the Deployment to stall without Pods", async () => {
      const { replicas, conditions } = (await project.get("deployments", "web")).status;
      return !replicas && conditions.some(({ reason }) => reason === "ProgressDeadlineExceeded");
    });
    expect(await project.api.list(project.path("pods"))).toEqual([]);
    await project.reconcile(1);
    expect(await project.get("configmaps", "old")).toBeDefined();

    project.declare(release("new", "app:2"));
    const [live, offline] = await Promise.all([project.plan(), project.plan("--offline")]);
    expect(lines(live)).toEqual(["Update Deployment web", "Delete ConfigMap old"]);
    expect(offline.steps).toEqual(live.steps);
    await project.api.delete(project.path("resourcequotas", "none"));
    await project.reconcile();
    expect(await project.get("configmaps", "old")).toBeUndefined();
  });

  it("restarts no instance for a ConfigMap that left git, and holds a stopped Workload", async ({ onTestFinished }) => {
    const project = await plainProject("dangling", onTestFinished);
    const db = (more = "") => database({ replicas: 1, extra: `  volumeRetention: {whenDeleted: Delete}\n${more}` });
    project.declare([db(), configMap("settings")]);
    await project.reconcile();
    const { uid } = (await project.get("pods", "db-0-0")).metadata;
    project.declare([db()]);
    expect((await project.plan("--offline")).steps).toEqual([]);
    expect(await project.reconcile(1)).toMatch(/db refers in envFrom to ConfigMap \S*settings.*nothing restarts/);
    expect(await project.api.delete(project.path("configmaps", "settings"))).toBeDefined();
    expect(await project.reconcile(1)).toContain("neither declared nor in the cluster");
    const { metadata } = await project.get("pods", "db-0-0");
    expect([metadata.uid, metadata.deletionTimestamp]).toEqual([uid, undefined]);

    project.declare([db("  stopped: true"), configMap("settings")]);
    await project.reconcile();
    project.declare([configMap("settings")]);
    const consent = `Pawl-Allow-Prune: ${project.namespace}/db`;
    for (const plan of await Promise.all([project.plan(), project.plan("--offline")])) {
      expect(plan).toMatchObject({ steps: [], diagnostics: [{ message: expect.stringContaining(consent) }] });
    }
    await project.reconcile(1);
    expect(await project.get("persistentvolumeclaims", "data-db-0")).toBeDefined();
    project.declare([configMap("settings")], `Drop it\n\n${consent}`);
    await project.reconcile();
    expect(await project.get("persistentvolumeclaims", "data-db-0")).toBeUndefined();
  });

  it("deletes no claim for a lost line", async ({ onTestFinished }) => {
    const project = await plainProject("lost", onTestFinished);
    const whole = database({ replicas: 2, extra: "  volumeRetention: {whenScaled: Delete}" });
    project.declare([whole, configMap("settings")]);
    await project.reconcile();
    const slip = [whole.replace("  replicas: 2\n", ""), configMap("settings")];
    project.declare(slip);
    for (const plan of await Promise.all([project.plan(), project.plan("--offline")])) {
      expect(plan.steps).toEqual([]);
      expect(plan.diagnostics).toContainEqual(expect.objectContaining({ code: "PruneHeld", file: "all.yaml" }));
    }
    expect(await project.reconcile(1)).toContain("deletes data-db-1, is held: spec.replicas is no longer written");
    expect(await project.api.list(project.path("pods"))).toHaveLength(2);
    project.declare(slip, `One is enough\n\nPawl-Allow-Prune: ${project.namespace}/db`);
    await project.reconcile();
    expect(await project.api.list(project.path("persistentvolumeclaims"))).toHaveLength(1);
  });

  it("holds a custom resource that owns a claim", async ({ onTestFinished }) => {
    const project = await plainProject("operated", onTestFinished);
    const group = `${project.namespace}.test`;
    project.declare([definition(group), widget(group, "db"), widget(group, "plain")]);
    await project.reconcile();
    const { apiVersion, kind, metadata } = await project.api.get(
      `/apis/${group}/v1/namespaces/${project.namespace}/widgets/db`,
    );
    await project.api.create(project.path("persistentvolumeclaims"), {
      metadata: { name: "data", ownerReferences: [{ apiVersion, kind, name: "db", uid: metadata.uid }] },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    project.declare([definition(group), widget(group, "db")]);
    expect(await project.reconcile()).toMatch(/Delete Widget \S*plain/);
    project.declare([definition(group)]);
    expect((await project.plan("--offline")).diagnostics).toMatchObject([{ code: "PruneHeld" }]);
    expect(await project.reconcile(1)).toMatch(/Widget \S*db has volumes/);
  });

  it("goes by what other tools were told to keep, and refuses another repository", async ({ onTestFinished }) => {
    const [project, other] = await Promise.all(["kept", "stranger"].map((name) => plainProject(name, onTestFinished)));
    await project.api.create(project.path("secrets"), secret("s", { same: "one", rotated: "correct horse" }));
    const kept = configMap("kept", {}, { "helm.sh/resource-policy": "keep" });
    project.declare([kept, configMap("labelled"), secret("s", { same: "one", rotated: "battery staple" })]);
    expect((await project.plan()).steps.find(({ name }) => name === "s")).toMatchObject({
      action: "Adopt",
      diff: [{ path: "data.rotated", hidden: true }],
    });
    await project.reconcile();
    const labels = { "kustomize.toolkit.fluxcd.io/prune": "disabled" };
    await project.api.patch(project.path("configmaps", "labelled"), { metadata: { labels } });
    project.declare([configMap("ours")]);
    expect(lines(await project.plan())).toEqual(["Create ConfigMap ours", "Delete Secret s"]);
    await project.reconcile();

    other.declare([configMap("theirs")]);
    for (const command of ["plan", "reconcile"]) {
      const refused = await project.run(command, "--repo", other.repository.bare);
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("belongs to another repository") });
    }
    expect(await project.reconcile(1, "--repo", other.repository.bare, "--rebind")).toContain("repository has changed");
    for (const name of ["kept", "labelled", "ours", "theirs"])
      expect(await project.get("configmaps", name)).toBeDefined();
  });

  it("by its TTL does not undo a Job's failure", async ({ onTestFinished }) => {
    const project = await plainProject("expired", onTestFinished);
    project.declare([job("migrate", { image: "failing", spec: { ttlSecondsAfterFinished: 3600 } })]);
    await project.reconcile(1);
    await project.api.delete(project.path("jobs", "migrate"), { propagationPolicy: "Background" });
    expect(await project.reconcile(1)).toMatch(/migrate has failed: BackoffLimitExceeded.*change its manifest/);
    expect(await project.get("jobs", "migrate")).toBeUndefined();
    project.declare([job("migrate", { spec: { ttlSecondsAfterFinished: 3600 } })]);
    await project.reconcile();
  });
});
