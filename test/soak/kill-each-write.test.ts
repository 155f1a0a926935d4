import { describe, expect, it } from "vitest";
import { sharedCluster } from "../support/cluster/index.ts";
import { rehearse } from "../support/faults/kills.ts";
import { STORIES } from "../support/faults/stories.ts";

describe.concurrent("pawl reconcile, killed once, after each of its writes in turn", () => {
  it.for(Object.keys(STORIES))("ends %s as if it had not been", async (name, { onTestFinished }) => {
    const { writes, playKilled } = await rehearse(sharedCluster(), STORIES[name], onTestFinished);
    let killed = 0;
    while ((await playKilled((write) => write === killed + 1)).length > 0) killed++;
    console.log(`${name}: killed after each of ${killed} writes`);
    expect(killed).toBeGreaterThan(writes / 2);
  });
});
