import { expect, test } from "vitest";
import { pairs, singles } from "../../support/explorer/cases.ts";
import { fairCycle } from "../../support/explorer/cycles.ts";
import { withBundle } from "../../support/simulation/bundle.ts";

const { search } = await withBundle((url) => import(url));
const named = (cases, pattern) => cases.filter(({ name }) => pattern.test(name));

test.each([
  ...singles({ faults: 0, kills: 1 }),
  ...pairs({ faults: 0, kills: 0 }),
  ...named(singles({ faults: 1, kills: 0 }), /^(restart \(gated|remove \(own)/),
])("every path is safe and ends: $name, with $faults faults and $kills kills", async (story) => {
  const { positions, scenario } = await search(story);
  expect(scenario).toBeUndefined();
  expect(positions).toBeGreaterThan(5);
});

async function searchBroken(name, bounds, file, guard, broken) {
  const engine = await withBundle((url) => import(url), [{ file, guard, broken }]);
  const [story] = named(singles(bounds), name);
  return { ...(await engine.search(story)), replay: engine.replay };
}

test("a broken invariant is printed as a scenario that breaks it again", async () => {
  const edit = ["plan/gate/quorum.ts", "if (!hooks.switchover ||", "if (true ||"];
  const { scenario, replay } = await searchBroken(/^restart \(own/, { faults: 0, kills: 0 }, ...edit);
  expect(scenario).toMatch(/^# restart \(own\)\. hand-over: .*\n> given /);
  await expect(replay(scenario)).rejects.toThrow("hand-over: db-0 is restarted as leader");
});

test("a path that stops short of the commit is a failure", async () => {
  const edit = ["plan/hosts/pods.ts", "write(work, `evict ", "Array.of(work, `evict "];
  const { invariant } = await searchBroken(/^restart \(own/, { faults: 0, kills: 0 }, ...edit);
  expect(invariant).toBe("every path ends");
});

test("a cycle is a failure, unless it starves somebody who could end it", () => {
  const [a, b, end] = [{ edges: [] }, { edges: [] }, { edges: [] }];
  a.edges.push({ by: "pawl", to: b }, { by: "tick", to: end });
  b.edges.push({ by: "pawl", to: a });
  expect(fairCycle([a, b, end])).toEqual([a, b]);
  b.edges.push({ by: "tick", to: end });
  expect(fairCycle([a, b, end])).toBeUndefined();
});
