import { expect, it } from "vitest";
import { sharedCluster } from "../support/cluster/index.ts";
import { keepPromises } from "../support/stage/generated.ts";

/** A test is a whole story, which a busy machine takes longer over than the tier allows. */
const timeout = 600_000;

it.for([1, 2])("takes the steps that both plans gave for the changes of seed %i", { timeout }, async (seed) => {
  expect(await keepPromises(sharedCluster(), seed, 4)).toHaveLength(4);
});
