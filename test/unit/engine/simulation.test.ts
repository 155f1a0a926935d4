import { expect, test } from "vitest";
import { withBundle } from "../../support/simulation/bundle.ts";
import { BREAKAGES, exploreBroken } from "../../support/simulation/guards.ts";

const BATCH = 75;
const { exploreMixed, shrink } = await withBundle((url) => import(url));

test.each(Array.from({ length: 6 }, (_, batch) => batch * BATCH))("no invariant breaks from seed %i", async (first) => {
  for (let seed = first; seed < first + BATCH; seed++) {
    const failure = await exploreMixed(seed);
    expect(failure && (await shrink(seed, failure))).toBeUndefined();
  }
});

test.each(BREAKAGES)("without $guard, a seed breaks $invariant", async (breakage) => {
  expect(await exploreBroken(breakage)).toBeDefined();
});

test("a seed that fails is shrunk to a scenario", async () => {
  const { seed, shrink } = await exploreBroken(BREAKAGES[1]);
  expect(await shrink()).toMatch(new RegExp(`^# Seed ${seed}\\. the gate: [^]*\\n> given `));
});
