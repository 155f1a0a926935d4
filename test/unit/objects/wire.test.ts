import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { appliedDigest, withFieldsOf } from "../../../src/api/bodies/object-body.ts";
import { healthOf } from "../../../src/kubernetes/objects/health.ts";
import { formatInventory, parseInventory } from "../../../src/kubernetes/objects/inventory-format.ts";
import { configMap } from "../../support/manifests/plain-objects.ts";

describe("the stored inventory", () => {
  const text = readFileSync(
    new URL("../../fixtures/formats/inventory-v1/inventory.json", import.meta.url),
    "utf8",
  ).trim();

  it("opens version 1, whose digests still hold, and refuses a newer one", () => {
    const inventory = parseInventory(text, () => undefined);
    expect(formatInventory(inventory).head).toBe(text);
    expect(inventory.objects["/ConfigMap/shop/settings"].applied).toBe(appliedDigest(configMap("settings")));
    expect(() => parseInventory(text.replace('"version":1', '"version":2'), () => undefined)).toThrow("upgrade pawl");
  });

  it.each(["", "{}", '{"version":1}', '{"version":1,"shards":["abc"]}'])("never reads %j as empty", (head) => {
    expect(() => parseInventory(head, () => undefined)).toThrow("damaged");
  });

  it("is sharded beyond one ConfigMap, and a small change rewrites one shard", () => {
    const entry = { apiVersion: "v1", uid: "u".repeat(36), applied: "d".repeat(16) };
    const objects = Object.fromEntries(
      Array.from({ length: 20_000 }, (_, index) => [`/ConfigMap/shop/c${index}`, entry]),
    );
    const inventory = { version: 1, objects, workloads: { "shop/db": {} } };
    const { head, shards } = formatInventory(inventory);
    expect(Math.max(...[...shards.values()].map(({ length }) => length))).toBeLessThan(500_000);
    expect(parseInventory(head, (shard) => shards.get(shard))).toEqual(inventory);
    const next = formatInventory({ ...inventory, workloads: {} });
    expect([...next.shards.keys()].filter((shard) => !shards.has(shard))).toHaveLength(1);
  });
});

it("takes an ignored field of a list item from the live item of the same name", () => {
  const live = {
    containers: [
      { name: "injected", image: "x" },
      { name: "app", image: "live" },
    ],
  };
  const body = { containers: [{ name: "app", image: "declared" }] };
  expect(withFieldsOf(live, body, ["/containers/0/image"])).toEqual({ containers: [{ name: "app", image: "live" }] });
});

const condition = (type, status, reason = "Why") => ({ conditions: [{ type, status, reason }] });
const rolled = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2 };

it.each([
  ["apps/v1", "Deployment", rolled, undefined],
  ["apps/v1", "Deployment", { ...rolled, observedGeneration: 1 }, "Progressing"],
  ["apps/v1", "Deployment", { ...rolled, replicas: 3 }, "Progressing"],
  ["apps/v1", "Deployment", { ...rolled, ...condition("Progressing", "False", "ProgressDeadlineExceeded") }, "Stalled"],
  ["apps/v1", "StatefulSet", rolled, undefined],
  ["apps/v1", "StatefulSet", { ...rolled, updatedReplicas: 1 }, "Progressing"],
  ["apps/v1", "DaemonSet", {}, "Progressing"],
  [
    "apps/v1",
    "DaemonSet",
    { observedGeneration: 2, desiredNumberScheduled: 1, updatedNumberScheduled: 1 },
    "Progressing",
  ],
  ["batch/v1", "Job", {}, "Progressing"],
  ["batch/v1", "Job", condition("Complete", "True"), undefined],
  ["batch/v1", "Job", condition("Failed", "True"), "Stalled"],
  ["x.test/v1", "Widget", {}, undefined],
  ["x.test/v1", "Widget", condition("Ready", "Unknown"), "Progressing"],
  ["x.test/v1", "Widget", { ...condition("Ready", "True"), observedGeneration: 1 }, "Progressing"],
  ["x.test/v1", "Widget", condition("Stalled", "True"), "Stalled"],
])("a %s %s with status %j is %s", (apiVersion, kind, status, phase) => {
  expect(healthOf({ apiVersion, kind }, { metadata: { generation: 2 }, spec: { replicas: 2 }, status })?.phase).toBe(
    phase,
  );
});

it("waits for a hook Pod to end, and for any other only to be Ready", () => {
  const running = (annotations) => ({ metadata: { annotations }, status: condition("Ready", "True") });
  expect(healthOf({ apiVersion: "v1", kind: "Pod" }, running({}))).toBeUndefined();
  expect(healthOf({ apiVersion: "v1", kind: "Pod" }, running({ "helm.sh/hook": "pre-upgrade" }))).toBeDefined();
});
