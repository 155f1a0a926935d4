import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, sameJson } from "../../../src/api/json.ts";
import {
  checkBinding,
  defaultStatusBranch,
  EMPTY_BRANCH,
  formatJson,
  snapshotOf,
  statusOf,
  witnessOf,
} from "../../../src/status/index.ts";
import { Branch, CLUSTER, expectValid, FIRST, record } from "./samples.ts";

function fixture() {
  const folder = new URL("../../fixtures/formats/status-branch-v1/", import.meta.url);
  const branch = new Branch();
  for (const name of readdirSync(folder)) branch.files.set(name, readFileSync(new URL(name, folder), "utf8"));
  return branch;
}

const ours = { cluster: CLUSTER, name: "default" };

test("a branch of version 1 opens", async () => {
  const files = fixture();
  const branch = await files.read();
  checkBinding(branch, ours);
  expectValid("status", files.status);
  expect(statusOf(branch)).toMatchObject({ commit: FIRST, phase: "Converged", workloads: [{ name: "db" }] });
  expect(snapshotOf(branch)).toMatchObject({ takenAt: "2030-01-02T12:01:00Z", commit: FIRST });
  expect(witnessOf(branch)).toEqual({
    operations: { "shop/grow": { phase: "Succeeded", digest: "d1" } },
    records: { "shop/db": record() },
  });
});

test.each(["cluster.json", "status.json", "snapshot.json", "history.json"])("a newer %s is refused", async (path) => {
  const branch = fixture();
  branch.files.set(path, '{"version": 2}');
  await expect(branch.read()).rejects.toThrow(
    `${path} on the status branch has version 2, and this pawl reads up to version 1`,
  );
});

test.each([
  ["cut short", (text) => text.slice(0, 100), "it is not JSON"],
  ["replaced", () => "[]", "it has no version"],
  ["edited", (text) => text.replace(FIRST, "other"), "it does not match its checksum"],
])("a status or snapshot that is %s is refused, and then written afresh", async (_, damage, cause) => {
  for (const [path, open] of [
    ["status.json", statusOf],
    ["snapshot.json", snapshotOf],
  ] as const) {
    const branch = new Branch();
    await branch.pass();
    branch.files.set(path, damage(branch.files.get(path)));
    const damaged = await branch.read();
    expect(() => open(damaged)).toThrow(`${path} on the status branch is damaged: ${cause}.`);
    expect((await branch.pass()).message).toContain(`Write ${path} afresh`);
    expect(open(await branch.read()).commit).toBe(FIRST);
  }
});

test("a change of layout or line endings is no damage", async () => {
  const branch = fixture();
  branch.files.set("status.json", `\ufeff${JSON.stringify(branch.status, null, "\t").replaceAll("\n", "\r\n")}`);
  expect(statusOf(await branch.read()).commit).toBe(FIRST);
});

test("someone's own branch is refused, even with a status.json", async () => {
  const branch = new Branch();
  branch.files.set("README.md", "# shop").set("status.json", '{"version": 1, "ok": true}');
  await expect(branch.read()).rejects.toThrow("Check --status-branch");
});

test("another cluster or name is refused until the branch is rebound", async () => {
  const files = fixture();
  const cluster = { id: "cluster-2", description: "staging" };
  const bound = await files.read();
  expect(() => checkBinding(bound, { ...ours, cluster })).toThrow(/bound to the cluster production.*staging.*--rebind/);
  expect(() => checkBinding(bound, { ...ours, name: "other" })).toThrow("belongs to --name default, not other");
  checkBinding(EMPTY_BRANCH, { ...ours, cluster });
  expect((await files.pass({ cluster })).message).toContain("Bind to the cluster staging");
  const rebound = await files.read();
  checkBinding(rebound, { ...ours, cluster });
  expect(() => checkBinding(rebound, ours)).toThrow("--rebind");
  expect(witnessOf(rebound).operations).toHaveProperty(["shop/grow"]);
});

test("deleting the binding does not unbind the branch", async () => {
  const files = fixture();
  files.files.delete("cluster.json");
  const branch = await files.read();
  expect(() => checkBinding(branch, ours)).toThrow(/cluster.json .* deleted.*--rebind/);
});

test("each name, and a simulation, has its own branch", () => {
  expect([defaultStatusBranch("default"), defaultStatusBranch("eu"), defaultStatusBranch("default", true)]).toEqual([
    "pawl-status",
    "pawl-status-eu",
    "pawl-status-simulated",
  ]);
});

test("JSON keeps every value, large integers too, and holds nothing that a log would obey", () => {
  const big = fc.bigInt({ min: 2n ** 53n, max: 2n ** 64n }).chain((n) => fc.constantFrom(n, -n));
  const tricky = fc.constantFrom("###[group]", ': 12345678901234567890"', "\\", "\u009b2J\u202e", "__proto__");
  const floats = fc.constantFrom(1e20, -(2 ** 60), 0.12345678901234568);
  const leaf = fc.oneof(big, floats, tricky, fc.string({ unit: "binary" }), fc.jsonValue({ maxDepth: 1 }));
  const value = fc.dictionary(fc.oneof(tricky, fc.string()), fc.oneof(leaf, fc.array(leaf)));
  fc.assert(
    fc.property(value, fc.nat(3), (original, depth) => {
      const text = formatJson(original, depth);
      expect(sameJson(parseJson(text), original)).toBe(true);
      expect(text).not.toMatch(/##\[|[\u007f-\u009f\u202e]/);
    }),
    { seed: 6, numRuns: 300 },
  );
});
