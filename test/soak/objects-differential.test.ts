import { it } from "vitest";
import { checkEditChains } from "../support/properties/edit-chains.ts";

it.for([1, 2, 3, 4, 5, 6, 7])(
  "chains of edits end as a fresh apply does: seed %i",
  async (seed, { onTestFinished }) => {
    await checkEditChains(seed, { copies: 8, commits: 6 }, onTestFinished);
  },
);
