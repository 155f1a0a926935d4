import { describe, expect, test } from "vitest";
import { withExplorer } from "../../support/simulation/bundle.ts";
import { BREAKAGES, exploreBroken } from "../../support/simulation/guards.ts";

const BATCH = 50;
const { explore, shrink } = await withExplorer((url) => import(url));

describe.each([
  ["own", 6],
  ["gated", 3],
])("random commits and faults break no invariant of the form %s", (form, batches) => {
  test.each(Array.from({ length: batches }, (_, batch) => batch * BATCH))("from seed %i", async (first) => {
    for (let seed = first; seed < first + BATCH; seed++) {
      const failure = await explore(seed, form);
      expect(failure && (await shrink(seed, failure))).toBeUndefined();
    }
  });
});

test.each(BREAKAGES)("without $guard, a seed breaks $invariant", async (breakage) => {
  expect(await exploreBroken(breakage)).toBeDefined();
});

test("a seed that fails is shrunk to a scenario", async () => {
  const { seed, shrink } = await exploreBroken(BREAKAGES[1]);
  expect(await shrink()).toMatch(new RegExp(`^# Seed ${seed}\\. the gate: [^]*\\n> given `));
});
