import { expect, test } from "vitest";
import { chooseApproach } from "../../../src/plan/rollout/strategy.ts";

function blueprint(db = {}, spec = {}, metadata = {}) {
  const main = { name: "db", image: "db:1", resources: { requests: { cpu: "1" } }, ...db };
  return {
    template: { metadata, spec: { containers: [main, { name: "log", image: "log:1" }], ...spec } },
    volumes: [],
    configs: [],
  };
}

function decided(after, rules, before = blueprint(), held = []) {
  const complete = (list) =>
    list.map(([path, strategy, includeSubfields = true]) => ({ path, strategy, includeSubfields }));
  const { strategy, method, rule } = chooseApproach(before, after, [], {
    rules: complete(rules),
    held: complete(held),
  });
  return [strategy, method, rule];
}

const IMAGE = "template.spec.containers[].image";
const newImage = blueprint({ image: "db:2" });

test("the most specific rule decides, even if it is weaker", () => {
  const named = "template.spec.containers[db].image";
  expect(
    decided(newImage, [
      ["template", "PauseAndDrain"],
      [IMAGE, "Progressive"],
      [named, "Rolling"],
    ]),
  ).toEqual(["Rolling", "Rolling", named]);
  expect(decided(newImage, [["template.spec.containers[log].image", "PauseAndDrain"]])).toEqual([
    "Rolling",
    "Rolling",
    undefined,
  ]);
});

test("PauseAndDrain rolls out progressively if another field needs that", () => {
  const both = blueprint({ image: "db:2", args: ["--fast"] });
  const rules = [
    [IMAGE, "PauseAndDrain"],
    ["template.spec.containers[].args[]", "Progressive"],
  ];
  expect(decided(both, rules)).toEqual(["PauseAndDrain", "Progressive", IMAGE]);
});

test("a broad Direct rule does not reach a field that Kubernetes cannot change in place", () => {
  expect(decided(newImage, [["template", "Direct"]])).toEqual(["Rolling", "Rolling", undefined]);
  expect(decided(blueprint({}, {}, { annotations: { a: "b" } }), [["template", "Direct"]])).toEqual([
    "Direct",
    "Direct",
    "template",
  ]);
});

test("a rule below a field that appears whole still applies", () => {
  const path = "template.spec.initContainers[].image";
  expect(decided(blueprint({}, { initContainers: [{ name: "init", image: "i" }] }), [[path, "PauseAndDrain"]])[0]).toBe(
    "PauseAndDrain",
  );
});

test("without subfields, a map counts only when it appears or disappears", () => {
  const rules = [["template.spec.nodeSelector", "PauseAndDrain", false]];
  const [ssd, hdd] = ["ssd", "hdd"].map((disk) => blueprint({}, { nodeSelector: { disk } }));
  expect(decided(ssd, rules)[0]).toBe("PauseAndDrain");
  expect(decided(blueprint(), rules, ssd)[0]).toBe("PauseAndDrain");
  expect(decided(hdd, rules, ssd)[0]).toBe("Rolling");
});

test("a change of order is a change", () => {
  const [ab, ba] = [
    ["A", "B"],
    ["B", "A"],
  ].map((names) => blueprint({ env: names.map((name) => ({ name })) }));
  expect(decided(ba, [], ab)[0]).toBe("Rolling");
});

test("what has begun can strengthen a rule, and never weakens one", () => {
  expect(decided(newImage, [[IMAGE, "Rolling"]], blueprint(), [[IMAGE, "Progressive"]])[0]).toBe("Progressive");
  expect(decided(newImage, [[IMAGE, "PauseAndDrain"]], blueprint(), [[IMAGE, "Progressive"]])[0]).toBe("PauseAndDrain");
});

test.each([
  [
    "RestartContainer",
    {
      resources: { requests: { cpu: "2" } },
      resizePolicy: [{ resourceName: "cpu", restartPolicy: "RestartContainer" }],
    },
    /RestartContainer/,
  ],
  ["a dropped request", { resources: { requests: { memory: "1Gi" } } }, /requests.cpu cannot be removed/],
])("a resize is a restart under %s", (_name, db, why) => {
  const before = blueprint({ resizePolicy: db.resizePolicy });
  expect(chooseApproach(before, blueprint(db), [], { rules: [], held: [] })).toMatchObject({
    method: "Rolling",
    fallback: expect.stringMatching(why),
  });
});
