import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { directoryTree, loadManifests } from "../../src/manifest/index.ts";
import { at, sharedCluster } from "../support/cluster/index.ts";
import { TestRepository } from "../support/git.ts";
import { pawl, ROOT } from "../support/pawl.ts";
import { useRenderers } from "../support/renderers.ts";

// The other examples run in real containers, on one Node.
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

it("runs one agent on each Node", async () => {
  const { namespace, flags } = await cluster.sandbox("agent");
  const repository = new TestRepository();
  onTestFinished(() => repository.remove());
  repository.commit({ "workload.yaml": readFileSync(join(ROOT, "examples/agent/workload.yaml")) });

  const result = await pawl(["reconcile", "--repo", repository.bare, ...flags]);
  expect(result.code, result.output).toBe(0);
  const pods = await cluster.api.list(at("pods", namespace));
  expect(pods.map((pod) => pod.spec.nodeName).sort()).toEqual(["node-a", "node-b", "node-c"]);
});
