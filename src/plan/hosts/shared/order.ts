import { memoised } from "../../../api/memo.ts";
import { conditionOf, isOut } from "../../facts/condition.ts";
import { leavesInTurn } from "../../facts/exits.ts";
import { poolOf, setOf } from "../../facts/facts.ts";
import { hindrance, waitBecause, waitFor } from "../../facts/waits.ts";
import { type GateFacts, later, minuteToStart, type Verdict } from "../../gate/need.ts";
import type { Instance } from "../../record/draft.ts";
import { isGoing, isStarted } from "../../record/life.ts";
import type { Eligibility } from "../host.ts";

function behind(subject: Instance, first: Instance): Verdict {
  return later(waitBecause(subject, hindrance("Queued", `${first.name} goes first`, "hold")));
}

/** The highest ordinal that is outdated or leaving. */
const nextToMove = memoised(({ record, rollout }: GateFacts) =>
  record.instances.findLast((one) => rollout.moves.has(one) || one.state === "leaving"),
);

/** What a StatefulSet that all instances share asks of their order. */
export const BY_ORDINAL: Eligibility = {
  /** A Pod can exist only once all with lower ordinals do. */
  toStart(facts, newcomer) {
    const { ordinal, join } = newcomer;
    const lower = facts.record.instances.findLast((one) => one.ordinal === ordinal - 1);
    // One that has been wiped since the newcomer was announced keeps its place, and waits for the newcomer.
    const hasPlace = lower?.state === "active" && (isStarted(lower) || (join && setOf(facts, lower)?.replicas));
    if (!hasPlace && ordinal !== poolOf(facts, newcomer)?.ordinals[0]?.first)
      return later(waitBecause(newcomer, hindrance("NotStarted", "the ordinal below it has not started")));
    // Once announced it would count towards the quorum, but Kubernetes would give it no Pod behind a member that is down.
    const waitsInOrder = facts.form.startsInOrder && !join && facts.workload.hooks.join;
    const rebuilt = facts.census.rebuilding.find((one) => one.ordinal < ordinal && isGoing(facts.record, one));
    return waitsInOrder && rebuilt
      ? later(waitFor(newcomer, rebuilt, hindrance("NotStarted", "is being rebuilt")))
      : undefined;
  },

  /** Lowering `replicas` takes the highest ordinal away. */
  toLeave(facts, leaver) {
    const top = facts.record.instances.findLast(({ state }) => state === "leaving");
    return top && top !== leaver && leavesInTurn(facts, leaver) ? behind(leaver, top) : undefined;
  },

  /**
   * A partition gives a new revision to the highest ordinals first. Moving a lower one takes a moment in which any lost
   * Pod would return on the new revision, so that is only for one that has failed, or is down by pawl's own doing.
   */
  toMove(facts, outdated) {
    const next = facts.form.movesByOrdinal ? nextToMove(facts) : undefined;
    if (!next || next === outdated) return undefined;
    if (!isOut(facts, outdated)) return behind(outdated, next);
    const isStarting = conditionOf(facts, outdated).is === "starting" && !outdated.restart;
    return isStarting ? minuteToStart(facts, outdated) : undefined;
  },
};
