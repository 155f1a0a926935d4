import { expect, test } from "vitest";
import { pairs, sequences, singles } from "../support/explorer/cases.ts";
import { onEveryCore } from "../support/simulation/workers.ts";

/** A further fault on each path multiplies the time. */
const more = Number(process.env.MORE_FAULTS ?? 0);

test.each([
  ["each activity, with a fault", singles({ faults: 1 + more, kills: 0 })],
  ["each pair in one commit, with a kill", pairs({ faults: more, kills: 1 })],
  ["each pair in two commits", sequences({ faults: more, kills: 0 })],
])("every path is safe and ends: %s", async (_what, cases) => {
  const { results, files } = await onEveryCore("search", cases, 1);
  console.log(`${results.reduce((sum, { positions }) => sum + positions, 0)} positions in ${cases.length} cases`);
  expect({ searched: results.length, files }).toEqual({ searched: cases.length, files: [] });
});
