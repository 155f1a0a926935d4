import { describe, expect, it } from "vitest";
import { sharedCluster } from "../support/cluster/index.ts";
import { rehearse } from "../support/faults/kills.ts";
import { STORIES } from "../support/faults/stories.ts";

describe.concurrent("pawl reconcile, killed after the first new write of every run", () => {
  it.for(Object.keys(STORIES))("ends %s as if it had not been", async (name, { onTestFinished }) => {
    const { writes, playKilled } = await rehearse(sharedCluster(), STORIES[name], onTestFinished);
    const kills = await playKilled(() => true);
    console.log(`${name}: ${writes} writes with no fault, and ${kills.length} kills\n${kills.join("\n")}`);
    expect(kills.at(-1)).toBe("push of status Converged");
  });
});
