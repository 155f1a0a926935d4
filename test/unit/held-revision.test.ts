import { describe, expect, test } from "vitest";
import { Player } from "../support/simulation/scenario.ts";

const HOOKS = "role, switchover, healthy, beforeRestart, afterRestart, join, decommission";
const WITH_BEFORE_ROLLOUT = `push {db: {hooks: [${HOOKS}, beforeRollout]}}`;
const CONFIG = "config/settings: {version: v1}";
const PODS = "replicas: 3, volume: 1Gi, config: settings";
const RULES = `hooks: [${HOOKS}], rollout: {progressDeadlineSeconds: 60}`;

const FORMS = {
  "one StatefulSet each": { pods: "db", given: `{${CONFIG}, db: {${PODS}, ${RULES}}}` },
  gated: { pods: "set/db", given: `{${CONFIG}, set/db: {${PODS}}, db: {statefulSet: db, ${RULES}}}` },
};

const FAILED_WAVE = "push {schema: {wave: -1, replicas: 1, image: broken, rollout: {progressDeadlineSeconds: 60}}}";

const HOLDS = {
  "a pause": ["push {db: {rollout: {paused: true}}}"],
  "a canary": ["push {db: {rollout: {canary: 0}}}"],
  "a window": ['push {db: {rollout: {windows: [{from: "10:00", to: "10:15", timeZone: UTC}]}}}'],
  "a wave": [FAILED_WAVE],
  "a wave that lets its configuration through": [FAILED_WAVE, "push {config/settings: {wave: -2}}"],
};

/** Each alone too, since a `beforeRollout` that is owed would hide a gap in it. */
const CASES = [
  ...Object.entries(HOLDS),
  ...Object.entries(HOLDS).map(([hold, commands]) => [`${hold} and beforeRollout`, [WITH_BEFORE_ROLLOUT, ...commands]]),
  ["a failing beforeRollout", [WITH_BEFORE_ROLLOUT, "fail beforeRollout"]],
];

/** None of these is a fault of an instance's, or a request for the new revision. */
const EVENTS = [
  "evict db-2",
  "lose db-0",
  "push {op/restart: {type: Restart}}",
  "push {op/force: {type: Restart, force: true, instances: [db-1]}}",
  "push {op/switch: {type: Switchover}}",
  "push {op/rebuild: {type: RebuildInstance, instances: [db-1], inPlace: true}}",
  "push {op/expand: {type: VolumeExpansion, volume: data, size: 2Gi}}",
  "patch db-1 label",
  "delete record",
  "push {op/all: {type: Restart, force: true}}",
  "push {op/grow: {type: HorizontalScaling, replicas: 4}}",
];

describe.each(Object.entries(FORMS))("%s", (_form, { pods, given }) => {
  test.each(CASES)("a revision that is held by %s reaches no Pod", async (_hold, hold) => {
    const player = new Player();
    for (const command of [
      "hurry",
      `given ${given}`,
      ...hold,
      `commit {${pods}: {image: v2}, config/settings: {version: v2}}`,
    ])
      await player.play(command);
    for (const event of EVENTS) {
      const told = [...(await player.play(event)), ...(await player.play("run"))];
      const images = new Set(Object.values(player.images()));
      expect([player.invalid, ...images], [event, ...told].join("\n")).toEqual([false, "db:v1"]);
      expect(told.join("\n")).not.toMatch(/^= Operation \w+: (?!Succeeded)/m);
    }
  });
});
