import { describe, expect, it } from "vitest";
import { at, until } from "../../support/cluster/index.ts";
import {
  configMap,
  definition,
  deployment,
  inNamespace,
  manifest,
  RECREATE,
  widget,
} from "../../support/manifests/plain-objects.ts";
import { lines, plainProject } from "../../support/sites/plain-project.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const service = (name: string, spec: object, annotations?: object) =>
  manifest("v1", "Service", name, { spec: { ports: [{ port: 80 }], ...spec } }, annotations);

describe.concurrent("field ownership", () => {
  it("leaves to a controller what it fills", async ({ onTestFinished }) => {
    const project = await plainProject("filled", onTestFinished);
    const { namespace, api } = project;
    const labels = { [namespace]: "part" };
    const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
    await api.apply({ apiVersion: RBAC, kind: "ClusterRole", metadata: { name: `${namespace}-part`, labels }, rules });
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: labels }] };
    const role = (annotations?) =>
      manifest(RBAC, "ClusterRole", namespace, { aggregationRule, rules: [] }, annotations);
    const liveRules = async () => (await api.get(at("clusterroles", "", namespace))).rules;
    project.declare([role()]);
    await project.reconcile();
    await until("the rules", async () => (await liveRules())?.length);
    await project.quietPass();
    project.declare([role({ note: "1" })]);
    expect((await project.plan()).steps[0].diff).toEqual([{ path: "metadata.annotations.note", after: "1" }]);
    await project.reconcile();
    expect(await liveRules()).toEqual(rules);
  });

  it("moves a custom resource to a version with a new default, and off one that is gone", async ({
    onTestFinished,
  }) => {
    const project = await plainProject("versions", onTestFinished);
    const group = `${project.namespace}.test`;
    const number = { type: "integer" };
    const version = (name: string, properties: object, more = {}) => ({
      name,
      served: true,
      storage: false,
      schema: { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } },
      ...more,
    });
    const withVersions = (...versions) => ({ ...definition(group), spec: { ...definition(group).spec, versions } });
    const [old, next] = [
      { size: number, gone: number },
      { size: number, gone: number, speed: { ...number, default: 5 } },
    ];
    const inVersion = (name: string, spec: object) => ({ ...widget(group, "w", spec), apiVersion: `${group}/${name}` });
    const liveSpec = async (name: string) =>
      (await project.api.get(`/apis/${group}/${name}/namespaces/${project.namespace}/widgets/w`)).spec;
    project.declare([withVersions(version("v1", old, { storage: true })), inVersion("v1", { size: 1, gone: 1 })]);
    await project.reconcile();
    const both = withVersions(version("v1", old), version("v2", next, { storage: true }));
    const theirs = { name: "w", namespace: project.namespace, labels: { seen: "yes" } };
    await project.api.apply({ apiVersion: `${group}/v1`, kind: "Widget", metadata: theirs }, "operator");
    project.declare([both, inVersion("v2", { size: 1, gone: 1 })]);
    await project.reconcile();

    // The object now has a field that the version of the operator's entry lacks.
    project.declare([both, inVersion("v2", { size: 2, gone: 1 })]);
    expect((await project.plan()).diagnostics).toEqual([]);
    await project.reconcile();
    expect(await liveSpec("v2")).toEqual({ size: 2, gone: 1, speed: 5 });

    const unserved = { served: false };
    project.declare([
      withVersions(version("v1", old, unserved), version("v2", next, unserved), version("v3", next, { storage: true })),
      inVersion("v3", { size: 3 }),
    ]);
    await project.reconcile();
    expect(await liveSpec("v3")).toEqual({ size: 3, speed: 5 });
  });

  it("strips neither a claim's volume nor an ignored field on adoption, and shows no default as a change", async ({
    onTestFinished,
  }) => {
    const project = await plainProject("strip", onTestFinished);
    const { api, namespace } = project;
    const claim = (spec = {}) =>
      manifest("v1", "PersistentVolumeClaim", "data", {
        spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } }, ...spec },
      });
    await api.apply(
      inNamespace(namespace, claim({ volumeName: namespace, storageClassName: "" })),
      "kustomize-controller",
    );
    await api.apply(inNamespace(namespace, configMap("loose", { ours: "1", theirs: "1" })), "argocd-controller");
    const web = (spec = {}, annotations = undefined) =>
      deployment("web", { spec, annotations, container: { readinessProbe: { httpGet: { port: 80 } } } });
    await api.request(
      "POST",
      `${project.path("deployments")}?fieldManager=helm`,
      web({ replicas: 2, minReadySeconds: 1 }),
    );
    const objects = (ours: string) => [
      claim(),
      configMap("loose", { ours }, { "pawl.dev/ignore": "/data/theirs" }),
      web({}, { "pawl.dev/ignore": "/spec/replicas" }),
    ];
    project.declare(objects("1"));
    const plan = await project.plan();
    expect(plan.diagnostics).toEqual([]);
    const changed = plan.steps
      .flatMap(({ diff }) => diff.map(({ path }) => path))
      .filter((path) => !path.startsWith("metadata"));
    expect(changed).toEqual(["spec.minReadySeconds"]);
    await project.reconcile();
    project.declare(objects("2"));
    await project.reconcile();
    expect((await project.get("persistentvolumeclaims", "data")).spec).toMatchObject({
      volumeName: namespace,
      storageClassName: "",
    });
    expect((await project.get("configmaps", "loose")).data).toEqual({ ours: "2", theirs: "1" });
    const { spec } = await project.get("deployments", "web");
    expect([spec.replicas, spec.minReadySeconds]).toEqual([2, undefined]);
    expect(await api.list(project.path("replicasets"))).toHaveLength(1);

    project.declare([claim({ accessModes: ["ReadWriteMany"] })]);
    const output = await project.reconcile(1);
    expect(output).toContain("changes spec.accessModes");
    expect(output).not.toMatch(/recreate|deleted/);
  });

  it("says so where an apply did not do what the plan showed", async ({ onTestFinished }) => {
    const project = await plainProject("verify", onTestFinished);
    const { api, namespace } = project;
    project.declare([
      service("headless", { clusterIP: "None" }),
      service("stack", { ipFamilyPolicy: "PreferDualStack" }),
      configMap("shared", { a: "1", b: "1" }),
      deployment("web", { spec: { replicas: 1 } }),
    ]);
    await project.reconcile();
    await api.apply(inNamespace(namespace, configMap("shared", { b: "1" })), "other-tool");
    const rest = [service("stack", {}), configMap("shared"), deployment("web")];
    project.declare([service("headless", {}), ...rest]);
    expect(await project.reconcile(1)).toMatch(/headless changes spec.clusterIP, which is immutable/);
    project.declare([service("headless", {}, RECREATE), ...rest]);
    expect(lines(await project.plan())).toEqual(["Recreate Service headless"]);
    await project.reconcile();
    expect((await project.get("services", "headless")).spec.clusterIP).toMatch(/^\d/);
    const messages = () =>
      project
        .status()
        .diagnostics.map(({ message }) => message)
        .sort();
    expect(messages()).toEqual([
      expect.stringMatching(/^data.b has left .* stays: other-tool also sets it/),
      expect.stringMatching(/^spec.ipFamilyPolicy has left .* stays: the server keeps it/),
    ]);

    await api.apply(inNamespace(namespace, configMap("shared", {})), "other-tool");
    // The server keeps only its own label there.
    const renamed = {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: namespace, labels: { "kubernetes.io/metadata.name": "mine" } },
    };
    project.declare([
      service("headless", {}, RECREATE),
      service("stack", { ipFamilyPolicy: "SingleStack" }),
      ...rest.slice(1),
      renamed,
    ]);
    await project.reconcile();
    expect(messages()).toEqual([expect.stringMatching(/^Namespace .* differs from its manifest in metadata.labels/)]);
  });
});
