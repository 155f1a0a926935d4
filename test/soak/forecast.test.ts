import { it } from "vitest";
import { sharedCluster } from "../support/cluster/index.ts";
import { keepPromises } from "../support/stage/generated.ts";

const SEEDS = Array.from({ length: 15 }, (_, index) => 101 + index);
const CHANGES = 7;

it.concurrent.for(SEEDS)(
  "takes the steps that both plans gave for the changes of seed %i",
  async (seed, { expect }) => {
    expect(await keepPromises(sharedCluster(), seed, CHANGES)).toHaveLength(CHANGES);
  },
);
