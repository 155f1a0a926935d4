import { expect, test } from "vitest";
import { onEveryCore } from "../support/simulation/workers.ts";

const [first, last] = (process.env.SEEDS ?? "0-99999").split("-").map(Number);
const BATCH = 2500;
const NO_TIMEOUT = 0;

test(`no invariant breaks for the seeds from ${first} to ${last}`, { timeout: NO_TIMEOUT }, async () => {
  const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const { results, files } = await onEveryCore("failureOf", seeds, BATCH);
  expect({ explored: results.length, files }).toEqual({ explored: seeds.length, files: [] });
});
