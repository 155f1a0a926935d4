import { expect, it } from "vitest";
import { checkSlips } from "../support/properties/slips.ts";

it.each([1, 2, 3, 4])("no slip deletes a bound claim without a line that says so: seed %i", async (seed) => {
  expect((await checkSlips(seed, 1)).held).toBeGreaterThan(0);
});
