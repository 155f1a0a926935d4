import { it } from "vitest";
import { checkSlips } from "../support/properties/slips.ts";

const SEEDS = Array.from({ length: 20 }, (_, index) => 100 + index);

it.each(SEEDS)("no slip deletes a bound claim without a line that says so: seed %i", async (seed) => {
  await checkSlips(seed, 4);
});
