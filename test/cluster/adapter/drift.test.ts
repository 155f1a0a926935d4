import { describe, expect, test } from "vitest";
import { mutateIn } from "../../support/cluster/admission.ts";
import { at, until } from "../../support/cluster/index.ts";
import { adapter, container, plane, setChange, TEMPLATE } from "./fixtures.ts";

const { api } = plane;

describe.concurrent("instance drift", () => {
  const strategic = (path, body, manager) =>
    api.request("PATCH", `${path}?fieldManager=${manager}`, body, "application/strategic-merge-patch+json");

  test("an edited template is drift, and so is the Pod made from it until it is replaced", async (t) => {
    const { namespace, must, start, seen } = await adapter(t);
    const probe = { httpGet: { port: 80 } };
    const design = { template: container({ args: ["serve"], readinessProbe: probe }) };
    const { pods } = await start(0, design);
    const edit = {
      name: "db",
      image: "db:hotfix",
      args: null,
      env: [{ name: "DEBUG", value: "1" }],
      readinessProbe: { httpGet: null, exec: { command: ["true"] } },
    };
    await strategic(
      at("statefulsets", namespace, "db-0"),
      { spec: { template: { spec: { containers: [edit] } } } },
      "kubectl-edit",
    );

    const edited = await seen("the drift", ({ sets }) => sets["db-0"].drift && sets["db-0"].settled);
    const path = "spec.template.spec.containers[db]";
    expect(edited.sets["db-0"].drift).toEqual([
      { field: `${path}.args` },
      { field: `${path}.image`, manager: "kubectl-edit" },
      { field: `${path}.readinessProbe.httpGet.port` },
      { field: `${path}.env[DEBUG]`, manager: "kubectl-edit" },
      { field: `${path}.readinessProbe.exec.command`, manager: "kubectl-edit" },
    ]);
    expect(edited.pods["db-0"].drift).toBeUndefined();

    const replace = async (uid) => {
      await must({ type: "DeletePod", instance: "db-0", uid });
      return (await seen("a new Pod", ({ pods }) => pods["db-0"].uid !== uid)).pods["db-0"];
    };
    const tainted = await replace(pods["db-0"].uid);
    expect(tainted.drift).toEqual(edited.sets["db-0"].drift);
    const corrected = await start(0, design);
    expect(corrected.sets["db-0"].drift).toBeUndefined();
    expect(corrected.pods["db-0"].drift).toEqual(tainted.drift);
    const [live] = (await api.get(at("statefulsets", namespace, "db-0"))).spec.template.spec.containers;
    expect([live.image, live.env.length, live.readinessProbe.exec]).toEqual(["db:1", 8, undefined]);
    expect((await replace(tainted.uid)).drift).toBeUndefined();
  });

  test("an edit to the Pod itself is drift, and a rollout restart or an added label is none", async (t) => {
    const { namespace, start, seen } = await adapter(t);
    await start(0, { template: { ...TEMPLATE, metadata: { labels: { app: "db" } } } });
    const restart = { annotations: { "kubectl.kubernetes.io/restartedAt": "now" } };
    await strategic(
      at("statefulsets", namespace, "db-0"),
      { spec: { replicas: 1, template: { metadata: restart } } },
      "kubectl-rollout",
    );
    const edit = {
      metadata: { labels: { app: null, debug: "yes" } },
      spec: { containers: [{ name: "db", image: "db:2" }] },
    };
    await strategic(at("pods", namespace, "db-0-0"), edit, "kubectl-set");
    const { pods, sets } = await seen("the drift", ({ pods }) => pods["db-0"].drift);
    expect(pods["db-0"].drift).toEqual([
      { field: "metadata.labels.app" },
      { field: "spec.containers[db].image", manager: "kubectl-set" },
    ]);
    expect(sets["db-0"].drift).toBeUndefined();
  });

  test("what a mutating webhook does to the StatefulSet and to the Pod is no drift", async (t) => {
    const { namespace, cluster, must, start, seen } = await adapter(t);
    const rules = [
      { apiGroups: ["apps"], apiVersions: ["v1"], resources: ["statefulsets"], operations: ["CREATE", "UPDATE"] },
      { apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] },
    ];
    const webhook = await mutateIn(t, plane, namespace, rules, ({ kind }) => {
      const root = kind === "Pod" ? "" : "/spec/template";
      return [
        { op: "replace", path: `${root}/spec/containers/0/image`, value: `mirror/${kind.toLowerCase()}` },
        { op: "add", path: `${root}/spec/containers/0/workingDir`, value: "/injected" },
        { op: "add", path: `${root}/metadata/labels/app`, value: "relabelled" },
      ];
    });
    const design = { template: { ...TEMPLATE, metadata: { labels: { app: "db" } } } };
    await until("the webhook to be called", async () => {
      await cluster.dryRun({ workload: { namespace, name: "db" }, ...setChange(0, design) });
      return webhook.calls > 0;
    });

    const { sets } = await start(0, design);
    await must({ type: "ScaleSet", instance: "db-0", uid: sets["db-0"].uid, replicas: 1 });
    await must(setChange(0, design));
    const after = await seen("the set to settle", ({ sets }) => sets["db-0"].settled);
    expect((await api.get(at("pods", namespace, "db-0-0"))).spec.containers[0].image).toBe("mirror/pod");
    expect([after.sets["db-0"].drift, after.pods["db-0"].drift]).toEqual([undefined, undefined]);
  });

  test("an edited Service or budget stays ours, and is put right", async (t) => {
    const { namespace, must, seen, observe } = await adapter(t);
    const changes = [
      { type: "ApplyService", instance: "db-0" },
      { type: "ApplyBudget", budget: { minAvailable: 2, exceptPools: [] } },
    ];
    for (const change of changes) await must(change);
    await api.patch(at("services", namespace, "db-0"), {
      metadata: { labels: null },
      spec: { selector: { more: "1" } },
    });
    await api.patch(at("poddisruptionbudgets", namespace, "db"), { spec: { minAvailable: null, maxUnavailable: 3 } });
    const { services, budget } = await seen(
      "the drift",
      ({ services, budget }) => services["db-0"].drift && budget.drift,
    );
    expect(services["db-0"].drift).toContainEqual({ field: "spec.selector", manager: "tester" });
    expect(budget.drift).toContainEqual({ field: "spec.maxUnavailable", manager: "tester" });
    for (const change of changes) await must(change);
    const after = await observe();
    expect([after.services["db-0"].drift, after.budget.drift, after.budget.minAvailable]).toEqual([
      undefined,
      undefined,
      2,
    ]);
  });
});
