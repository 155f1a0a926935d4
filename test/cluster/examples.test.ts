import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { directoryTree, loadManifests } from "../../src/manifest/index.ts";
import { at, sharedCluster } from "../support/cluster.ts";
import { TestRepository } from "../support/git.ts";
import { pawl, ROOT } from "../support/pawl.ts";
import { useRenderers } from "../support/renderers.ts";

// The other examples run in the container tier. These two need several Nodes.
const cluster = sharedCluster();
useRenderers();

it.each([
  ["environments/staging", { replicas: 1, image: "redis:7.4-alpine" }],
  ["environments/production", { replicas: 3, image: "redis:7.2-alpine" }],
])("renders %s with the base's probe and mount", async (path, { replicas, image }) => {
  const options = { path, namespace: "default", unknownFields: "error" } as const;
  const { manifests, diagnostics } = await loadManifests(await directoryTree(join(ROOT, "examples"), path), options);
  const container = { image, readinessProbe: expect.anything(), volumeMounts: [{ mountPath: "/data" }] };
  expect(diagnostics).toEqual([]);
  expect(manifests.workloads[0].pools).toMatchObject([{ replicas, template: { spec: { containers: [container] } } }]);
});

it("validates the chart with no key", async () => {
  const result = await pawl(["validate", join(ROOT, "examples/chart")]);
  expect(result.code, result.output).toBe(0);
  expect(result.output).not.toMatch(/warning/i);
});

/** Deploys an example as it is, and returns each instance's Node. */
async function deploy(example: string) {
  const { namespace, flags } = await cluster.sandbox(example);
  const repository = new TestRepository();
  onTestFinished(() => repository.remove());
  const folder = join(ROOT, "examples", example);
  repository.commit(Object.fromEntries(readdirSync(folder).map((file) => [file, readFileSync(join(folder, file))])));
  await cluster.serveHooks(namespace, () => '{"underReplicated": 0}');

  const result = await pawl(["reconcile", "--repo", repository.bare, ...flags]);
  expect(result.code, result.output).toBe(0);
  const pods = await cluster.api.list(at("pods", namespace));
  const nodes = Object.fromEntries(pods.map((pod) => [pod.metadata.labels["pawl.dev/instance"], pod.spec.nodeName]));
  return { namespace, nodes };
}

it("runs the broker's pools with their own ordinals, volumes and Nodes", async () => {
  const { namespace, nodes } = await deploy("broker");
  const claims = await cluster.api.list(at("persistentvolumeclaims", namespace));
  expect(
    claims.map(({ metadata, spec, status }) => [metadata.name, spec.storageClassName, status.capacity.storage]),
  ).toEqual([
    ["log-broker-cold-100", "standard", "2Ti"],
    ["log-broker-cold-101", "standard", "2Ti"],
    ["log-broker-hot-0", "fast", "100Gi"],
    ["log-broker-hot-1", "fast", "100Gi"],
    ["log-broker-hot-2", "fast", "100Gi"],
  ]);
  expect([0, 1, 2].map((ordinal) => nodes[`broker-hot-${ordinal}`]).sort()).toEqual(["node-a", "node-b", "node-c"]);
});

it("runs one agent on each Node", async () => {
  const { nodes } = await deploy("agent");
  expect(Object.values(nodes).sort()).toEqual(["node-a", "node-b", "node-c"]);
});
