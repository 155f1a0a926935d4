import { describe, expect, it } from "vitest";
import { isReady, until } from "../support/cluster/index.ts";
import { capacity, image, stageFor, uid } from "../support/stage/index.ts";

const PODS = { replicas: 2, volume: "1Gi" };
const hooks = ["beforeRollout", "beforeRestart"];
const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
const both = (value: string) => ({ "db-0": value, "db-1": value });

describe.each([
  ["a Workload with a template", "db", { db: { ...PODS, hooks } }],
  ["a gated StatefulSet", "set/db", { "set/db": PODS, db: { statefulSet: "db", hooks } }],
])("%s whose rollout is held", (_form, template, documents) => {
  const stage = stageFor("held");

  it("gives a Restart no revision before beforeRollout has passed", async () => {
    stage.commit(documents);
    await stage.reconcile();
    const before = Object.values(await stage.pods("db", uid));
    stage.system.intercept = ([hook]) => (hook === "beforeRollout" ? { exitCode: 1, stdout: "no backup" } : undefined);
    stage.commit({ [template]: { image: "v2" }, "op/first": { type: "Restart" } });
    const meanwhile = async () => {
      const isNew = (pod) => isReady(pod) && !before.includes(uid(pod));
      await until(
        "both restarts",
        async () => Object.values(await stage.pods("db", isNew)).filter(Boolean).length === 2,
      );
      expect(await stage.pods("db", image)).toEqual(both("db:v1"));
      stage.system.intercept = () => undefined;
    };
    await stage.reconcile({ meanwhile });
    expect(await stage.pods("db", image)).toEqual(both("db:v2"));
  });

  it("is restarted and expanded outside its window, and keeps its revision", async () => {
    stage.commit({ db: { rollout: { windows: [{ from: inHours(6), to: inHours(7), timeZone: "UTC" }] } } });
    stage.commit({
      [template]: { image: "v3" },
      "op/second": { type: "Restart" },
      "op/disk": { type: "VolumeExpansion", size: "2Gi" },
    });
    const { watcher } = await stage.reconcile();
    expect([watcher.restarts("db"), await stage.pods("db", image)]).toEqual([["db-1", "db-0"], both("db:v2")]);
    expect(capacity(await stage.get("persistentvolumeclaims", "data-db-0"))).toBe("2Gi");
  });
});
