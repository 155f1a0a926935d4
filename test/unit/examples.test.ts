import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { directoryTree, loadManifests } from "../../src/manifest/index.ts";
import { pawl, ROOT } from "../support/pawl.ts";

const EXAMPLES = join(ROOT, "examples");
const folders = readdirSync(EXAMPLES, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);

const ROOTS = {
  // These need kustomize or helm, so test/cluster/examples.test.ts checks them.
  environments: [],
  chart: [],
  // It has only the Dockerfile of the image.
  daemon: [],
  // They name the etcd Workload, so they are checked together with it, below.
  operations: [],
  // The systems tier runs these beside their Workload.
  "patroni-operations": [],
};

it.each(folders.flatMap((folder) => ROOTS[folder] ?? [folder]))("examples/%s is valid", async (folder) => {
  const result = await pawl(["validate", join(EXAMPLES, folder)]);
  expect(result.code, result.output).toBe(0);
  expect(result.output).not.toMatch(/warning/i);
});

it("has an Operation of each type, and each fits the etcd example", async () => {
  const tree = await directoryTree(EXAMPLES, ".");
  const entries = tree.entries.filter(({ path }) => /^(etcd|operations)\//.test(path));
  const { manifests, diagnostics } = await loadManifests(
    { entries, read: (path) => tree.read(path) },
    { path: ".", namespace: "default", unknownFields: "error" },
  );
  expect(diagnostics).toEqual([]);
  expect(manifests.operations.flatMap(({ problems }) => problems)).toEqual([]);
  expect(manifests.operations.map(({ request }) => request.type).sort()).toEqual([
    "HorizontalScaling",
    "RebuildInstance",
    "Restart",
    "Run",
    "Start",
    "Stop",
    "Switchover",
    "VerticalScaling",
    "VolumeExpansion",
  ]);
});

it("lists every folder in the examples' README", () => {
  const readme = readFileSync(join(EXAMPLES, "README.md"), "utf8");
  expect(folders.filter((folder) => !readme.includes(`](${folder})`))).toEqual([]);
});
