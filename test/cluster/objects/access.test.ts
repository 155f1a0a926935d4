import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { connect } from "../../../src/kubernetes/index.ts";
import { at, isReady, sharedCluster, until } from "../../support/cluster/index.ts";
import { configMap, deployment, manifest, secret } from "../../support/manifests/plain-objects.ts";
import { ROOT, scratch } from "../../support/pawl.ts";
import { plainProject } from "../../support/sites/plain-project.ts";

const cluster = sharedCluster();

/** A mutating webhook on loopback, for the Deployments and Secrets of one namespace. */
async function admit(namespace: string, review: (object) => object, onFinished) {
  const [key, cert] = ["key.pem", "cert.pem"].map((file) => join(scratch(), file));
  const subject = ["-subj", "/CN=webhook", "-addext", "subjectAltName=IP:127.0.0.1"];
  const request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
  await promisify(execFile)("openssl", [...request, "-keyout", key, "-out", cert, ...subject]);
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    outgoing.setHeader("content-type", "application/json");
    outgoing.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, ...review(request.object) } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const webhook = {
    name: "admit.test.example",
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: readFileSync(cert, "base64") },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    rules: [
      {
        apiGroups: ["", "apps"],
        apiVersions: ["v1"],
        operations: ["CREATE", "UPDATE"],
        resources: ["deployments", "secrets"],
      },
    ],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  await cluster.api.apply(
    manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", namespace, { webhooks: [webhook] }),
  );
  onFinished(async () => {
    await cluster.api.delete(`/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/${namespace}`);
    server.close().closeAllConnections();
  });
}

describe.concurrent("plain objects", () => {
  it("do not drift by a webhook's changes, and its refusal shows no Secret", async ({ onTestFinished }) => {
    const project = await plainProject("webhook", onTestFinished);
    const containers = "/spec/template/spec/containers";
    await admit(
      project.namespace,
      (object) => {
        if (object.kind === "Secret") {
          return {
            allowed: false,
            status: { message: `too weak: ${atob(object.data.password)} in ${JSON.stringify(object.data)}` },
          };
        }
        const all = object.spec.template.spec.containers;
        const app = all.findIndex(({ name }) => name === "app");
        const patch = [
          {
            op: "add",
            path: `${containers}/${app}`,
            value: { ...all[app], image: all[app].image.replace(/^(mirror\/)?/, "mirror/"), workingDir: undefined },
          },
          { op: "remove", path: `${containers}/${app + 1}` },
          ...(all.length === 1
            ? [{ op: "add", path: `${containers}/0`, value: { name: "proxy", image: "proxy" } }]
            : []),
        ];
        return { allowed: true, patchType: "JSONPatch", patch: btoa(JSON.stringify(patch)) };
      },
      onTestFinished,
    );
    const images = (object) => object.spec.template.spec.containers.map(({ image }) => image).sort();
    await until("the webhook to be called", async () =>
      images(
        await project.api.request("POST", `${project.path("deployments")}?dryRun=All`, deployment("probe")),
      ).includes("proxy"),
    );

    project.declare([deployment("web", { container: { workingDir: "/a" } })]);
    await project.reconcile();
    expect(images(await project.get("deployments", "web"))).toEqual(["mirror/app:1", "proxy"]);
    await project.quietPass();

    project.declare([deployment("web", { container: { image: "app:2" } }), secret("s", { password: "correct horse" })]);
    expect(await project.reconcile(1)).toContain("too weak");
    expect(images(await project.get("deployments", "web"))).toEqual(["mirror/app:2", "proxy"]);
    const everything = JSON.stringify([project.outputs, project.repository.files(`pawl-status-${project.namespace}`)]);
    expect(everything).not.toMatch(/correct horse|Y29ycmVjdCBob3JzZQ/);
  });

  it("and Workloads need no more than the example's namespaced roles", async ({ onTestFinished }) => {
    const project = await plainProject("rbac", onTestFinished);
    const { api, namespace } = project;
    const state = `${namespace}-state`;
    const example = (file: string) =>
      parseAllDocuments(
        readFileSync(join(ROOT, "examples", file), "utf8")
          .replaceAll("pawl-system", state)
          .replaceAll("shop", namespace),
      ).map((document) => document.toJS());
    for (const object of [...example("rbac/state.yaml"), ...example("rbac/namespace.yaml")]) await api.apply(object);
    const user = await cluster.user(state, "pawl");
    await until("the roles to take effect", () => user.api.list(at("pods", namespace)));
    const flags = ["--kubeconfig", user.kubeconfig, "--state-namespace", state];
    const [workload] = example("basic/workload.yaml");
    workload.spec.replicas = 1;
    workload.spec.hooks = {
      healthy: { exec: { command: ["true"] } },
      clusterHealthy: { http: { port: 8080, path: "/" } },
    };
    await cluster.serveHooks(namespace, () => "ok");
    const objects = (text: string) => [workload, configMap("site", { text }), deployment("api")];

    project.declare([...objects("one"), configMap("old")]);
    await project.reconcile(0, ...flags);
    const before = await project.get("pods", "web-0-0");

    project.declare([...objects("two"), manifest("v1", "LimitRange", "beyond", { spec: { limits: [] } })]);
    expect(await project.reconcile(1, ...flags)).toMatch(/LimitRange \S+ could not be read: .*forbidden/);
    expect((await project.get("pods", "web-0-0")).metadata.uid).not.toBe(before.metadata.uid);
    expect(await project.get("configmaps", "old")).toBeDefined();

    project.declare([configMap("last")]);
    await project.reconcile(0, "--allow-prune", ...flags);
    expect([await project.get("configmaps", "old"), await project.get("statefulsets", "web-0")]).toEqual([
      undefined,
      undefined,
    ]);

    for (const object of example("rbac/cluster.yaml")) await api.apply(object);
    await until("the optional role to take effect", () => user.api.list(at("nodes")));
  });

  it("have an inventory that outgrows one ConfigMap and is still switched at once", async ({ onTestFinished }) => {
    const { namespace, kubeconfig } = await cluster.sandbox("shards");
    const connection = await connect({ kubeconfig, source: "big", stateNamespace: namespace, watch: false });
    onTestFinished(() => connection.close());
    const desired = { workloads: [], operations: [], objects: [], policy: { source: "big" } };
    const inventoryOf = (count: number) => {
      const names = Array.from({ length: count }, (_, index) => `/ConfigMap/${namespace}/${"c".repeat(200)}${index}`);
      return {
        version: 1,
        workloads: {},
        objects: Object.fromEntries(names.map((key) => [key, { apiVersion: "v1", uid: "u" }])),
      };
    };
    const write = async (count: number, expectedVersion?: string) =>
      (await connection.perform({ type: "WriteInventory", inventory: inventoryOf(count), expectedVersion })).status;
    const stored = () => cluster.api.list(at("configmaps", namespace), "pawl.dev/inventory");

    expect(await write(5000)).toBe("done");
    expect(await stored()).toHaveLength(5);
    expect(await write(4999)).toBe("conflict");
    const { objects } = await connection.observe(desired);
    expect(objects.inventory).toEqual(inventoryOf(5000));
    expect(await write(1, objects.inventoryVersion)).toBe("done");
    expect(await stored()).toHaveLength(1);
  });

  it("are scaled by UID, count terminating Pods, and are read by name where listing is forbidden", async ({
    onTestFinished,
  }) => {
    const namespace = await cluster.namespace("scale");
    const user = await cluster.user(namespace, "narrow");
    const rules = [
      { apiGroups: [""], resources: ["configmaps", "pods"], verbs: ["get", "list"] },
      {
        apiGroups: ["apps"],
        resources: ["deployments", "deployments/scale"],
        resourceNames: ["web"],
        verbs: ["get", "patch"],
      },
    ];
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "narrow" };
    await cluster.api.create(at("roles", namespace), { metadata: { name: "narrow" }, rules });
    await cluster.api.create(at("rolebindings", namespace), {
      metadata: { name: "narrow" },
      roleRef,
      subjects: [user.subject],
    });
    const body = deployment("web", { annotations: { "pawl.dev/depends-on": "db" } });
    await cluster.setPod(namespace, "*", { holdDeletion: true });
    const { metadata } = await cluster.api.create(at("deployments", namespace), body);
    await until("its Pod", async () => (await user.api.list(at("pods", namespace))).some(isReady));
    const connection = await connect({
      kubeconfig: user.kubeconfig,
      source: "narrow",
      stateNamespace: namespace,
      watch: false,
    });
    onTestFinished(() => connection.close());
    const object = { apiVersion: "apps/v1", kind: "Deployment", namespace, name: "web" };
    const desired = { workloads: [], operations: [], objects: [{ ...object, body }], policy: { source: "narrow" } };
    const scale = async () =>
      (await connection.observe(desired)).objects.live[`apps/Deployment/${namespace}/web`].scale;
    const stop = async (uid: string) =>
      (await connection.perform({ type: "ScaleObject", object, uid, replicas: 0 })).status;

    expect(await stop("another")).toBe("conflict");
    expect(await stop(metadata.uid)).toBe("done");
    await until("the status to drop the Pod", async () => {
      const { status } = await cluster.api.get(at("deployments", namespace, "web"));
      return status.observedGeneration === 2 && !status.replicas;
    });
    expect(await scale()).toEqual({ replicas: 0, pods: 1 });
    await cluster.setPod(namespace, "*", {});
    await until("the Pod to go", async () => (await scale()).pods === 0);
  });
});
