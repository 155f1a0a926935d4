import { expect, test } from "vitest";
import { pairs, sequences, singles } from "../support/explorer/cases.ts";
import { onEveryCore } from "../support/simulation/workers.ts";

test.each([
  ["each activity, with a fault and a kill", singles({ faults: 1, kills: 1 })],
  ["each pair in one commit, with a fault", pairs({ faults: 1, kills: 0 })],
  ["each pair in two commits, with a kill", sequences({ faults: 0, kills: 1 })],
])("every path is safe and ends: %s", async (_what, cases) => {
  const { results, files } = await onEveryCore("search", cases, 1);
  console.log(`${results.reduce((sum, { positions }) => sum + positions, 0)} positions in ${cases.length} cases`);
  expect({ searched: results.length, files }).toEqual({ searched: cases.length, files: [] });
});
