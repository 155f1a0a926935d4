import { expect, test } from "vitest";
import { NEEDS, needRemover } from "../../support/simulation/needs.ts";

const whoMisses = await needRemover();

// A need that no scenario misses is either untested or of no use. Write the scenario, or delete the need.
test.each(NEEDS)("a scenario misses %s", async (need) => {
  expect(await whoMisses(need)).toBeDefined();
});
