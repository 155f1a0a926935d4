import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { sharedCluster } from "../../support/cluster/index.ts";
import { rehearse } from "../../support/faults/kills.ts";
import { STORIES } from "../../support/faults/stories.ts";

const SEED = process.env.TEST_SEED ?? "1";
const KILLS = 3;

/** CI has time for these. The soak tier plays them all. */
const SAMPLED = [
  "a rollout",
  "a decommission",
  "a rebuild in place",
  "a pause and drain",
  "a StatefulSet's rollout",
  "a Restart Operation",
];

/** One write from each of `KILLS` equal stretches of the story. */
function sample(story: string, writes: number): number[] {
  const random = createHash("sha256").update(`${SEED} ${story}`).digest();
  return Array.from({ length: KILLS }, (_, n) => 1 + Math.floor(((n + random[n] / 256) * writes) / KILLS));
}

describe.concurrent("pawl reconcile, killed after a few of its writes", () => {
  it.for(SAMPLED)("ends %s as if it had not been", async (name, { onTestFinished }) => {
    const { writes, playKilled } = await rehearse(sharedCluster(), STORIES[name], onTestFinished);
    const fatal = sample(name, writes);
    // The number of writes varies a little with timing, so the last one chosen may not come.
    expect(await playKilled((write) => fatal.includes(write))).not.toEqual([]);
  });
});
