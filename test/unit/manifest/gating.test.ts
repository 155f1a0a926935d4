import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { told } from "../../support/manifests/shop.ts";
import { simulatedSite } from "../../support/sites/simulated-site.ts";
import { claim, object, operation, pod, said, valid, workload, yaml } from "./load.ts";

const gating = (spec = {}, metadata = {}) => workload({ template: undefined, statefulSet: "pg", ...spec }, metadata);

function set(spec = {}, metadata = {}) {
  const labels = { app: "pg" };
  const own = { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, ...pod() } };
  return object("apps/v1", "StatefulSet", "pg", {
    metadata,
    spec: { ...own, volumeClaimTemplates: [claim("data")], ...spec },
  });
}

it.each([
  [{ template: pod() }, "template"],
  [{ replicas: 3 }, "replicas"],
  [{ volumeClaimTemplates: [claim("data")] }, "volumeClaimTemplates"],
  [{ instanceManagementPolicy: "Parallel" }, "instanceManagementPolicy"],
  [{ pools: [{ name: "a" }] }, "pools"],
  [{ placement: { onePerNode: true } }, "placement"],
  [{ offlineInstances: ["pg-1"] }, "offlineInstances"],
  [{ naming: "PerPool" }, "naming"],
  [{ rollout: { rules: [{ path: "template", strategy: "Progressive" }] } }, "Progressive"],
  [{ volumeRetention: { whenDeleted: "Delete" } }, "whenDeleted"],
])("refuses %j beside statefulSet, at its line", async (spec, word) => {
  const text = yaml(gating(spec));
  const line = text.split("\n").findIndex((one) => one.includes(word)) + 1;
  expect(await said(text)).toEqual([expect.stringMatching(`^a.yaml:${line}:\\d+ error NotWithStatefulSet: ${word} `)]);
});

it.each([
  [
    "two Workloads for one",
    [gating(), gating({}, { name: "other" })],
    /error NameCollision: Workload db .* gates StatefulSet pg already/,
  ],
  [
    "a hook in no container",
    [set(), gating({ hooks: { healthy: { exec: { command: ["true"], container: "bd" } } } })],
    /error UnknownContainer/,
  ],
  [
    "a declared partition",
    [set({ updateStrategy: { rollingUpdate: { partition: 1 } } }), gating()],
    /warning PartitionIgnored/,
  ],
  [
    "a dependency on the set",
    [set({}, { annotations: { "pawl.dev/depends-on": "db" } }), gating()],
    /belongs in its spec.dependsOn/,
  ],
])("tells of %s", async (_, documents, words) => {
  expect(await said(yaml(...documents))).toEqual([expect.stringMatching(words)]);
});

it("lets the StatefulSet keep a budget of the Workload's name", async () => {
  const budget = object("policy/v1", "PodDisruptionBudget", "db", {
    spec: { minAvailable: 1, selector: { matchLabels: { app: "pg" } } },
  });
  expect(await said(yaml(set(), gating(), budget))).toEqual([]);
});

it.each([
  [{ type: "Restart", instances: ["pg-1"] }, []],
  [{ type: "Restart", instances: ["db-1"] }, ["UnknownInstance"]],
  [{ type: "HorizontalScaling", offline: ["pg-1"] }, ["NotWithStatefulSet"]],
  [{ type: "RebuildInstance", instances: ["pg-1"] }, ["NotWithStatefulSet"]],
  [{ type: "VolumeExpansion", volume: "logs", size: "2Gi" }, ["UnknownVolume"]],
])("judges the Operation %j", async (spec, codes) => {
  const { operations } = await valid(yaml(set(), gating(), operation(spec)));
  expect(operations[0].problems.map(({ code }) => code)).toEqual(codes);
});

it("adopts a StatefulSet, and folds Operations into its own manifest", async ({ onTestFinished }) => {
  const site = simulatedSite(onTestFinished);
  site.repo.commit({ "apps/pg.yaml": `# kept\n${yaml(set())}` });
  await site.json(0, "reconcile");
  expect(await site.run("adopt", "pg")).toMatchObject({ code: 0, stdout: "apps/pg-workload.yaml\n" });
  expect(told((await site.json(0, "plan")).steps)).toEqual(["Adopt StatefulSet/pg"]);

  await site.bare(["op", "HorizontalScaling", "pg", "--replicas", "3"]);
  await site.bare(["op", "VerticalScaling", "pg", "--requests", "cpu=2"]);
  site.repo.commit({});
  expect((await site.json(0, "reconcile")).operations.map(({ phase }) => phase)).toEqual(["Succeeded", "Succeeded"]);
  const folded = await site.run("fold");
  expect(folded.stdout, folded.output).toContain("apps/pg.yaml: Workload pg: replicas is now 3");
  expect(readFileSync(join(site.repo.work, "apps/pg.yaml"), "utf8")).toMatch(/^# kept\n.*replicas: 3.*cpu: "2"/s);
  expect((await site.json(0, "plan")).steps).toEqual([]);
});
