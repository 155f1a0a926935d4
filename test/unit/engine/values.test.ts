import fc from "fast-check";
import { expect, test } from "vitest";
import { defaultPullPolicy } from "../../../src/api/bodies/pull-policy.ts";
import { canonicalQuantity, formatQuantity, parseQuantity } from "../../../src/api/bodies/quantity.ts";
import { canonicalJson, sameJson } from "../../../src/api/json.ts";
import { formatPath, parsePath } from "../../../src/api/path.ts";
import { divide } from "../../../src/plan/layout/spread.ts";

const seeded = { seed: 1, numRuns: 300 };

test.each([
  [7, [30, 40], [3, 4]],
  [7, [100, 100], [4, 3]],
  [4, [80, 20], [3, 1]],
  [103, [42, 3, 37], [53, 4, 46]],
  [2, [0, 5], [0, 2]],
])("%i divided at %j is %j", (total, weights, shares) => {
  expect(divide(total, weights)).toEqual(shares);
});

test("shares add up, and each is within one of its exact part", () => {
  const weights = fc.array(fc.nat(1000), { minLength: 1, maxLength: 8 }).filter((all) => all.some(Boolean));
  fc.assert(
    fc.property(fc.nat(5000), weights, (total, all) => {
      const sum = (numbers) => numbers.reduce((a, b) => a + b);
      const shares = divide(total, all);
      expect(sum(shares)).toBe(total);
      for (const [i, share] of shares.entries()) expect(Math.abs(share - (total * all[i]) / sum(all))).toBeLessThan(1);
    }),
    seeded,
  );
});

test.each([
  ["1000m", "1"],
  [0.5, "500m"],
  ["1024Mi", "1Gi"],
  ["1.5Gi", "1536Mi"],
  ["1e3", "1k"],
  ["1E", "1E"],
  ["0.0000000001", "1n"],
  ["1 Gi", undefined],
  ["Gi", undefined],
])("the quantity %j is spelled %j", (written, canonical) => {
  expect(canonicalQuantity(written)).toBe(canonical);
});

test("a quantity's spelling keeps its value", () => {
  const nanos = fc.tuple(fc.bigInt(-9999n, 9999n), fc.constantFrom(1n, 10n ** 6n, 10n ** 9n, 2n ** 30n * 10n ** 9n));
  fc.assert(
    fc.property(nanos, ([count, unit]) => parseQuantity(formatQuantity(count * unit)) === count * unit),
    seeded,
  );
});

test("values are the same exactly when their canonical JSON is", () => {
  const value = fc.jsonValue({ maxDepth: 2, stringUnit: fc.constantFrom("a", "b") });
  fc.assert(
    fc.property(value, value, (a, b) => sameJson(a, b) === (canonicalJson(a) === canonicalJson(b))),
    seeded,
  );
  expect(canonicalJson({ b: 9007199254740993n, a: [{ z: undefined, constructor: 1 }] })).toBe(
    '{"a":[{"constructor":1}],"b":9007199254740993}',
  );
});

test.each(["template", "template.spec.containers[].image", "config[a.b]", "template.metadata.labels[app.io/name]"])(
  "the path %s reads and prints as itself",
  (text) => expect(formatPath(parsePath(text))).toBe(text),
);

test.each(["", ".template", "template..spec", "[db]", "a[b", "a[b]c"])("%j is no path", (text) => {
  expect(parsePath(text)).toBeUndefined();
});

test.each([
  ["db", "Always"],
  ["host:5000/team/db", "Always"],
  ["db:latest", "Always"],
  ["db:latest@sha256:00", "Always"],
  ["db@sha256:00", "IfNotPresent"],
  ["host:5000/db:16", "IfNotPresent"],
])("the image %s is pulled %s by default", (image, policy) => {
  expect(defaultPullPolicy({ image })).toBe(policy);
});
