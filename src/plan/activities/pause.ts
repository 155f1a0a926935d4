import { hindrance } from "../facts/waits.ts";
import type { Activity } from "../schedule/activity.ts";

/**
 * Holds the lane while a Workload's dependents are pausing: an instance that went down now would lose the work that the
 * pause is to save. `steps/dependents.ts` makes the pause itself.
 */
export const pause: Activity = {
  lane: "disrupt",

  due({ work: { record }, rollout }) {
    const [subject] = rollout.moves.keys();
    if (!subject || record.upgrade?.drain?.phase !== "pausing") return [];
    return [
      { subject, watching: true, tells: hindrance("NotDrained", rollout.undrained ?? "the pause is not complete") },
    ];
  },

  needs: () => [],
  step() {},
};
