import { conditionOf } from "../facts/condition.ts";
import { awaitingItself, type Need } from "../gate/need.ts";
import { isMember, isStaying } from "../record/life.ts";
import type { Activity } from "../schedule/activity.ts";
import { beginExit, exitsDue, followExits, isNotMissed } from "./exit.ts";

/**
 * With the last member gone, its successors would have nobody to join. So it gets the time to come up, and once one of
 * them counts on it, it stays until it is mended or declared lost.
 */
const leavesSomeoneToJoin: Need = (facts, { subject }) => {
  const { exit, membership } = subject;
  if (!exit?.replaced || exit.lost || membership !== "joined") return undefined;
  const others = facts.record.instances.filter((one) => one !== subject && isMember(one));
  if (others.some((one) => one.membership === "joined")) return undefined;
  const isAwaited = others.some(isStaying) || conditionOf(facts, subject).is === "starting";
  return isAwaited ? awaitingItself(facts, subject) : undefined;
};

/** Lets a leaver go that is down or never ran. It takes nothing away, and a quorum may admit nobody until it has left. */
export const dismiss: Activity = {
  lane: "none",
  follow: followExits,
  due: (turn) =>
    exitsDue(turn, (one) => isNotMissed(turn.work, one))
      .reverse()
      .map((subject) => ({ subject })),
  needs: () => [leavesSomeoneToJoin],
  step: (turn, { subject }) => beginExit(turn, subject),
};
