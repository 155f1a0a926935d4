import { afterAll, describe, expect, it } from "vitest";
import { startCluster } from "../support/cluster/index.ts";
import { stageFor } from "../support/stage/index.ts";

describe("a cluster that cannot resize Pods", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  const stage = stageFor("no-resize", async () => {
    cluster = await startCluster({ apiServerFlags: ["--feature-gates=InPlacePodVerticalScaling=false"] });
    return cluster;
  });
  afterAll(() => cluster?.stop());

  it("gets a CPU change by restarts, which both plans foresee and explain", async () => {
    await stage.change({ db: { replicas: 2, cpu: 1 } });
    const { watcher, offline } = await stage.change({ db: { cpu: 2 } });
    expect(watcher.restarts("db")).toEqual(["db-1", "db-0"]);
    expect(offline.steps[0].reason).toContain("this cluster cannot resize Pods");
    expect(await stage.pods("db", ({ spec }) => spec.containers[0].resources.requests.cpu)).toEqual({
      "db-0": "2",
      "db-1": "2",
    });
  });
});
