import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { at, sharedCluster, until } from "../../support/cluster/index.ts";
import {
  autoscaler,
  configMap,
  definition,
  deployment,
  inNamespace,
  manifest,
  namespaceOf,
  PRUNE,
  RECREATE,
  secret,
  widget,
} from "../../support/manifests/plain-objects.ts";
import { lines, plainProject } from "../../support/sites/plain-project.ts";
import { findTools } from "../../support/tools.ts";

const RBAC = "rbac.authorization.k8s.io";

describe.concurrent("plain objects", () => {
  it("arrive intact with their Namespace and definition, never differ again, and go in order", async ({
    onTestFinished,
  }) => {
    const project = await plainProject("intact", onTestFinished);
    const [fresh, group] = [`${project.namespace}-new`, `${project.namespace}.test`];
    const ingress = [{ from: [{ podSelector: {} }], ports: [{ port: 80 }] }];
    const container = {
      resources: { limits: { cpu: 0.5, memory: "1024Mi" }, requests: {} },
      ports: [{ containerPort: 53, protocol: "UDP" }, { containerPort: 53 }],
      env: [
        { name: "EMPTY", value: "" },
        { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      ],
      args: [],
      tty: false,
    };
    const fields = Array.from({ length: 2000 }, (_, index) => [
      `f${index}`,
      { type: "string", description: "a line.\n".repeat(36) },
    ]);
    const objects = [
      namespaceOf(fresh, PRUNE),
      definition(group, { spec: { properties: Object.fromEntries(fields) }, annotations: PRUNE }),
      inNamespace(fresh, widget(group, "w", { nested: { list: [1, { a: null }] }, empty: {} })),
      manifest("networking.k8s.io/v1", "NetworkPolicy", "in", { spec: { podSelector: {}, ingress } }),
      manifest("v1", "LimitRange", "limits", { spec: { limits: [{ type: "Container", default: { cpu: "2000m" } }] } }),
      manifest(`${RBAC}/v1`, "Role", "system:Reader", { rules: [] }),
      manifest(`${RBAC}/v1`, "RoleBinding", "Read:All", {
        roleRef: { apiGroup: RBAC, kind: "Role", name: "system:Reader" },
        subjects: [{ kind: "Group", name: "g" }],
      }),
      manifest("v1", "Service", "web", { spec: { ports: [{ port: 80 }], selector: { app: "web" } } }),
      manifest("batch/v1", "Job", "once", {
        spec: { template: { spec: { restartPolicy: "Never", containers: [{ name: "a", image: "a" }] } } },
      }),
      secret("s", { password: "correct horse" }),
      configMap("empty", {}),
      deployment("web", { container }),
    ];
    // As with real definitions, most of the size is indentation: etcd stores no object over 1.5 MiB.
    const large = stringify(objects[1]);
    expect(large.length).toBeGreaterThan(2 * 1024 * 1024);
    project.declare([objects[0], large, ...objects.slice(2)]);
    const plan = await project.plan();
    expect(plan.diagnostics).toEqual([]);
    expect(lines(plan).sort()).toEqual(objects.map(({ kind, metadata }) => `Create ${kind} ${metadata.name}`).sort());
    await project.reconcile();

    expect((await project.get("networkpolicies", "in")).spec.ingress).toMatchObject(ingress);
    expect((await project.get("limitranges", "limits")).spec.limits[0].default).toEqual({ cpu: "2" });
    expect((await project.get("deployments", "web")).status.availableReplicas).toBe(1);
    expect((await project.get("jobs", "once")).status.succeeded).toBe(1);
    const { metadata } = await project.get("roles", "system:Reader");
    expect([metadata.labels, metadata.annotations]).toEqual([undefined, undefined]);
    const tip = project.repository.tip(`pawl-status-${project.namespace}`);
    await project.quietPass();
    expect(project.repository.tip(`pawl-status-${project.namespace}`)).toBe(tip);

    project.declare([...objects.slice(3, -1), deployment("web", { container: { ...container, image: "app:2" } })]);
    const [live, offline] = await Promise.all([project.plan(), project.plan("--offline")]);
    expect(live.steps.map(({ action, kind }) => `${action} ${kind}`)).toEqual([
      "Update Deployment",
      "Delete Widget",
      "Delete Namespace",
      "Delete CustomResourceDefinition",
    ]);
    expect(live.steps[0].diff).toEqual([
      { path: "spec.template.spec.containers[app].image", before: "app:1", after: "app:2" },
    ]);
    expect(offline.steps).toEqual(live.steps);
    await project.reconcile();
    expect(await project.api.get(at("namespaces", "", fresh))).toBeUndefined();
    expect(await project.api.get(at("customresourcedefinitions", "", `widgets.${group}`))).toBeUndefined();
  });

  it("have their drift named and corrected, and others' fields left alone", async ({ onTestFinished }) => {
    const project = await plainProject("drift", onTestFinished);
    const { api, path } = project;
    const container = { securityContext: { allowPrivilegeEscalation: false }, env: [{ name: "A", value: "1" }] };
    const objects = (loose: object) => [
      configMap("edited"),
      configMap("deleted"),
      configMap("loose", loose, { "pawl.dev/ignore": "/data/theirs" }),
      secret("s", { password: "correct horse" }),
      manifest("v1", "Service", "web", { spec: { ports: [{ port: 80 }], selector: { app: "web" } } }),
      deployment("web", { container, spec: { replicas: 1 } }),
      deployment("auto", { spec: { replicas: 1 } }),
    ];
    project.declare(objects({ ours: "1", dropped: "1", theirs: "1" }));
    await project.reconcile();

    await api.patch(path("configmaps", "edited"), { data: { a: "2", extra: "x" } }, "editor");
    await api.delete(path("configmaps", "deleted"));
    await api.patch(path("configmaps", "loose"), { data: { theirs: "2" } });
    await api.patch(path("secrets", "s"), { stringData: { password: "battery staple" } }, "rotator");
    await api.patch(path("services", "web"), { spec: { selector: { track: "canary" } } }, "editor");
    await api.patch(`${path("deployments", "web")}/scale`, { spec: { replicas: 2 } }, "kubectl");
    const containers = [{ name: "app", image: "app:1", securityContext: {}, env: [{ name: "B", value: "2" }] }];
    await api.patch(path("deployments", "web"), { spec: { template: { spec: { containers } } } }, "editor");
    await api.apply(inNamespace(project.namespace, autoscaler("auto")));
    await api.patch(`${path("deployments", "auto")}/scale`, { spec: { replicas: 3 } }, "kube-controller-manager");

    await project.reconcile(0, "--drift=report");
    const drift = project
      .status()
      .drift.map(({ kind, name, change, fields }) => [
        `${kind} ${name} ${change}`,
        fields.map(({ field, manager }) => `${field} ${manager ?? "?"}`).sort(),
      ]);
    expect(Object.fromEntries(drift)).toEqual({
      "ConfigMap deleted deleted": [],
      "ConfigMap edited edited": ["data.a editor"],
      "Secret s edited": ["data.password rotator"],
      "Service web edited": ["spec.selector editor"],
      "Deployment web edited": [
        "spec.replicas kubectl",
        "spec.template.spec.containers[app].env[A] ?",
        "spec.template.spec.containers[app].securityContext.allowPrivilegeEscalation ?",
      ],
    });
    expect((await project.get("configmaps", "edited")).data.a).toBe("2");

    project.declare(objects({ ours: "2", theirs: "1" }));
    const [live, offline] = await Promise.all([project.plan(), project.plan("--offline")]);
    expect(live.steps).toHaveLength(6);
    expect(offline.steps).toEqual(live.steps);
    expect(live.diagnostics).toMatchObject([{ code: "ReplicasAutoscaled" }]);
    await project.reconcile();
    expect((await project.get("configmaps", "edited")).data).toEqual({ a: "1", extra: "x" });
    expect((await project.get("configmaps", "deleted")).data).toEqual({ a: "1" });
    expect((await project.get("configmaps", "loose")).data).toEqual({ ours: "2", theirs: "2" });
    expect(atob((await project.get("secrets", "s")).data.password)).toBe("correct horse");
    expect((await project.get("services", "web")).spec.selector).toEqual({ app: "web" });
    expect((await project.get("deployments", "web")).spec.replicas).toBe(1);
    expect((await project.get("deployments", "auto")).spec.replicas).toBe(3);
    await project.quietPass();
    const everything = JSON.stringify([project.outputs, project.repository.files(`pawl-status-${project.namespace}`)]);
    for (const value of ["correct horse", "battery staple"]) {
      expect(everything).not.toContain(value);
      expect(everything).not.toContain(btoa(value));
    }
  });

  it("are adopted from other tools, and then lose what git drops", async ({ onTestFinished }) => {
    const project = await plainProject("adopt", onTestFinished);
    const { api, namespace } = project;
    const both = { a: "1", b: "1" };
    const probed = (name) => deployment(name, { container: { livenessProbe: { tcpSocket: { port: 80 } } } });
    await api.apply(inNamespace(namespace, configMap("flux", { ...both, stale: "1" })), "kustomize-controller");
    await api.patch(project.path("configmaps", "flux"), { data: { theirs: "1" } }, "operator");
    await api.create(project.path("deployments"), probed("created"));
    const items = [probed("kubectl"), secret("s", { a: "correct horse", b: "1" })];
    const { kubectl } = await findTools();
    const applying = promisify(execFile)(kubectl, [
      "--kubeconfig",
      project.kubeconfig,
      "--cache-dir",
      project.repository.root,
      "-n",
      namespace,
      "apply",
      "--validate=false",
      "-f",
      "-",
    ]);
    applying.child.stdin.end(JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await applying;

    project.declare([configMap("flux", both), probed("created"), ...items]);
    const plan = await project.plan();
    expect(plan.steps.map(({ action, name, diff }) => [action, name, diff])).toEqual([
      ["Adopt", "flux", [{ path: "data.stale", before: "1" }]],
      ["Adopt", "s", []],
      ["Adopt", "created", []],
      ["Adopt", "kubectl", []],
    ]);
    await project.reconcile();
    expect(await api.list(project.path("replicasets"))).toHaveLength(2);

    project.declare([
      configMap("flux"),
      deployment("created"),
      deployment("kubectl"),
      secret("s", { a: "correct horse" }),
    ]);
    await project.reconcile();
    expect((await project.get("configmaps", "flux")).data).toEqual({ a: "1", theirs: "1" });
    expect(Object.keys((await project.get("secrets", "s")).data)).toEqual(["a"]);
    for (const name of ["created", "kubectl"]) {
      expect((await project.get("deployments", name)).spec.template.spec.containers[0].livenessProbe).toBeUndefined();
    }
    expect(JSON.stringify([project.outputs, project.repository.files(`pawl-status-${namespace}`)])).not.toContain(
      "correct horse",
    );
  });

  it("are refused one by one, and recreated only with consent", async ({ onTestFinished }) => {
    const project = await plainProject("refuse", onTestFinished);
    const service = (clusterIP, annotations?) =>
      manifest("v1", "Service", "s", { spec: { clusterIP, ports: [{ port: 80 }] } }, annotations);
    project.declare([deployment("web"), service(undefined), configMap("old")]);
    await project.reconcile();
    const { uid } = (await project.get("deployments", "web")).metadata;

    project.declare([
      deployment("web", { app: "new" }),
      service("None"),
      configMap("fine"),
      deployment("typo", { spec: { replicaz: 2 } }),
      inNamespace("nowhere", configMap("lost")),
    ]);
    const plan = await project.plan();
    expect(lines(plan)).toEqual(["Create ConfigMap fine"]);
    expect(
      plan.diagnostics
        .filter(({ severity }) => severity === "error")
        .map(({ message }) => message)
        .sort(),
    ).toEqual([
      expect.stringMatching(/lost was refused: namespaces "nowhere" not found/),
      expect.stringMatching(/typo was refused: .*replicaz/),
      expect.stringMatching(/web changes spec.selector.matchLabels.app, which is immutable/),
      expect.stringMatching(/s changes spec.clusterIPs?.*, which is immutable/),
    ]);
    await project.reconcile(1);
    expect(await project.get("configmaps", "fine")).toBeDefined();
    expect(await project.get("configmaps", "old")).toBeDefined();

    project.declare([
      deployment("web", { app: "new", annotations: RECREATE, spec: { replicas: -1 } }),
      service(undefined),
    ]);
    await project.reconcile(1);
    expect((await project.get("deployments", "web")).metadata.uid).toBe(uid);

    project.declare([
      deployment("web", { app: "new", annotations: RECREATE }),
      service("None", RECREATE),
      configMap("fine"),
    ]);
    expect(lines(await project.plan())).toEqual([
      "Recreate Service s",
      "Recreate Deployment web",
      "Delete ConfigMap old",
    ]);
    await project.reconcile();
    expect((await project.get("deployments", "web")).spec.selector.matchLabels.app).toBe("new");
    expect((await project.get("services", "s")).spec.clusterIP).toBe("None");
  });

  it("wait for a kind that comes later, and for health", async ({ onTestFinished }) => {
    const project = await plainProject("later", onTestFinished);
    const group = `${project.namespace}.test`;
    project.declare([widget(group, "w"), configMap("a")]);
    const running = project.reconcile();
    await until("the ConfigMap", () => project.get("configmaps", "a"));
    await project.api.apply(definition(group, { scope: "Cluster" }));
    await running;

    const conditions = [{ type: "Stalled", status: "True", reason: "OutOfParts" }];
    await project.api.patch(`/apis/${group}/v1/widgets/w/status`, { status: { conditions } });
    project.declare([
      widget(group, "w"),
      deployment("web", { container: { image: "broken" }, spec: { progressDeadlineSeconds: 2 } }),
    ]);
    const output = await project.reconcile(1);
    expect(output).toMatch(/Widget w has failed: OutOfParts/);
    expect(output).toMatch(/web has failed: ProgressDeadlineExceeded.*ImagePullBackOff/);
  });

  it("lose a service account that git drops, as an instance does", async ({ onTestFinished }) => {
    const project = await plainProject("account", onTestFinished);
    const withAccount = (serviceAccountName) => {
      const web = deployment("web");
      const spec = { ...web.spec.template.spec, serviceAccountName };
      return [
        { ...web, spec: { ...web.spec, template: { ...web.spec.template, spec } } },
        manifest("pawl.dev/v1", "Workload", "db", { spec: { template: { spec } } }),
      ];
    };
    project.declare([manifest("v1", "ServiceAccount", "own", {}), ...withAccount("own")]);
    await project.reconcile();
    project.declare(withAccount(undefined));
    await project.reconcile();
    expect((await project.get("pods", "db-0-0")).spec.serviceAccountName).toBe("default");
    expect((await project.get("deployments", "web")).spec.template.spec.serviceAccountName).toBeUndefined();
    await project.quietPass();
  });

  it("come out of lists, and a StatefulSet and a DaemonSet are waited for", async ({ onTestFinished }) => {
    const project = await plainProject("lists", onTestFinished);
    const { selector, template } = deployment("web").spec;
    const controller = (kind, name) => {
      const labels = { ...selector.matchLabels, app: name };
      return manifest("apps/v1", kind, name, {
        spec: { selector: { matchLabels: labels }, template: { ...template, metadata: { labels } } },
      });
    };
    const { apiVersion, kind, ...untyped } = configMap("a");
    project.declare([
      { apiVersion, kind: `${kind}List`, items: [untyped] },
      { apiVersion, kind: "List", items: [controller("StatefulSet", "set"), controller("DaemonSet", "agent")] },
    ]);
    await sharedCluster().setPod(project.namespace, "*", { ready: false });
    await project.reconcile(2, "--no-wait");
    await until("the Pods", async () => (await project.api.list(project.path("pods"))).length === 4);
    const output = await project.reconcile(2, "--no-wait");
    expect(output).toMatch(/StatefulSet \S*set is not ready/);
    expect(output).toMatch(/DaemonSet \S*agent is not ready/);
    await sharedCluster().setPod(project.namespace, "*", {});
    await project.reconcile();
    expect((await project.get("statefulsets", "set")).status.availableReplicas).toBe(1);
    expect(
      (await project.api.get(`/apis/apps/v1/namespaces/${project.namespace}/daemonsets/agent`)).status.numberAvailable,
    ).toBe(3);
    expect(await project.get("configmaps", "a")).toMatchObject(untyped);
  });

  it("are pruned by UID behind the guards, and never another --name's", async ({ onTestFinished }) => {
    const [project, other] = await Promise.all([
      plainProject("prune", onTestFinished),
      plainProject("other", onTestFinished),
    ]);
    const { api, path, namespace } = project;
    const many = Array.from({ length: 60 }, (_, index) => configMap(`c${index}`));
    const left = async () =>
      (await api.list(path("configmaps"))).map(({ metadata }) => metadata.name).filter((name) => /^c\d/.test(name));
    project.declare(many);
    await project.reconcile();
    expect((await project.quietPass()).length).toBeLessThan(30);

    other.declare([inNamespace(namespace, configMap("c0", { a: "stolen" }))]);
    expect(await other.reconcile(1, "--state-namespace", namespace)).toContain(`belongs to --name ${namespace}`);
    expect((await project.get("configmaps", "c0")).data).toEqual({ a: "1" });

    await api.delete(path("configmaps", "c1"));
    await api.create(path("configmaps"), configMap("c1"));
    project.declare(many.slice(0, 1));
    expect(await project.reconcile(1)).toContain("58 of 60");
    expect(await left()).toHaveLength(60);
    project.declare(many.slice(0, 1), "Tidy up\n\nPawl-Allow-Prune: true");
    await project.reconcile();
    expect(await left()).toEqual(["c0", "c1"]);
    project.declare([]);
    expect(await project.reconcile(1)).toContain("nothing is declared");
    expect(await left()).toEqual(["c0", "c1"]);
  });
});
