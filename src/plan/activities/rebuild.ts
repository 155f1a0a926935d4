import { hasFailed, isUp } from "../facts/condition.ts";
import { hindrance } from "../facts/waits.ts";
import { QUORUM } from "../gate/quorum.ts";
import type { Activity } from "../schedule/activity.ts";
import { lowest } from "../schedule/order.ts";
import { beginExit, exitsDue, isNotMissed, slotIsFree } from "./exit.ts";

/** Takes a member out of the system in order to delete its volumes. `join` then brings it back under its name. */
export const rebuild: Activity = {
  lane: "disrupt",
  doing: hindrance("BeingRemoved", "is being rebuilt"),
  due: (turn) =>
    exitsDue(turn, (one) => one.state === "active" && !isNotMissed(turn.work, one)).map((subject) => ({
      subject,
      repairs: hasFailed(turn.work, subject),
    })),
  first: (facts, jobs) => lowest(jobs, ({ subject }) => Number(isUp(facts, subject))),
  needs: () => [slotIsFree, ...QUORUM],
  step: (turn, { subject }) => beginExit(turn, subject),
};
