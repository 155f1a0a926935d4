import { isFailing, isResting, livePodOf, poolOf, setOf } from "../facts/facts.ts";
import { isSurelyFaulty, isUp } from "../facts/health.ts";
import { hindrance, waitBecause, waitFor } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { isGoing, isStarted } from "../record/life.ts";
import { type GateFacts, held, later, type Need } from "./intent.ts";
import { goesAtOnce, neverWasMember } from "./order.ts";
import { minuteToStart } from "./starting.ts";

// What a StatefulSet that all instances share asks of their order. With a StatefulSet each, these always hold.

/**
 * Its Pod can exist only once all with lower ordinals do. One that has been wiped since the subject was announced keeps
 * its place, and waits for the subject.
 */
export const lowerOrdinalsStarted: Need = (facts, { subject }) => {
  if (!facts.form.contiguous || subject.ordinal === poolOf(facts, subject)?.ordinals[0]?.first) return undefined;
  const lower = facts.record.instances.findLast(({ ordinal }) => ordinal === subject.ordinal - 1);
  if (lower?.state === "active" && (isStarted(lower) || (subject.join && setOf(facts, lower)?.replicas)))
    return undefined;
  return later(waitBecause(subject, hindrance("NotStarted", "the ordinal below it has not started")));
};

/** Once announced it counts towards the quorum, but Kubernetes would give it no Pod behind a member that is down. */
export const lowerOrdinalsStay: Need = (facts, { subject }) => {
  if (!facts.form.startsInOrder || subject.join) return undefined;
  const going = facts.census.rebuilding.find((one) => one.ordinal < subject.ordinal && isGoing(facts.record, one));
  return going && later(waitFor(subject, going, hindrance("NotStarted", "is being rebuilt")));
};

/**
 * It is a leaver whose Pod can go only once all with higher ordinals have. A member that is down is decommissioned out
 * of turn, since the others' quorum would count on it while they leave.
 */
function leavesInTurn(facts: GateFacts, leaver: Instance): boolean {
  if (!facts.form.contiguous || leaver.state !== "leaving" || isGoing(facts.record, leaver)) return false;
  return !facts.workload.hooks.decommission || !goesAtOnce(facts, leaver) || neverWasMember(facts, leaver);
}

/** It is down or has left, and can go no further before the leaver above it has. So it must not hold that one. */
export function awaitsExitOf(facts: GateFacts, lower: Instance, leaver: Instance): boolean {
  if (!facts.form.contiguous || lower.state !== "leaving" || leaver.state !== "leaving") return false;
  return (
    lower.ordinal < leaver.ordinal && (lower.exit?.cleared ?? (leavesInTurn(facts, lower) && goesAtOnce(facts, lower)))
  );
}

export const higherOrdinalsGone: Need = (facts, { subject }) => {
  const { instances } = facts.record;
  const top = leavesInTurn(facts, subject) ? instances.findLast(({ state }) => state === "leaving") : undefined;
  return top && top !== subject
    ? later(waitBecause(subject, hindrance("Queued", `${top.name} goes first`, "hold")))
    : undefined;
};

/**
 * A partition gives a new revision to the highest ordinals first. Moving a lower one takes a moment in which any lost
 * Pod would return on the new revision, so that is only for one that is faulty. The one in turn says what it waits for.
 */
export const higherOrdinalsMoved: Need<"move"> = (facts, { subject }) =>
  isOutOfTurn(facts, subject) && isUp(facts, subject) && !isSurelyFaulty(facts, subject) ? later() : undefined;

function isOutOfTurn({ census: { inTurn } }: GateFacts, subject: Instance): boolean {
  return inTurn !== undefined && inTurn !== subject;
}

/** Nor is it for one that is down only because it is starting. */
export const notMerelyStarting: Need<"heal"> = (facts, { subject, move }) => {
  if (
    !move ||
    !isOutOfTurn(facts, subject) ||
    subject.restart ||
    isResting(facts, subject) ||
    isFailing(facts, subject)
  )
    return undefined;
  return minuteToStart(subject, livePodOf(facts, subject)?.createdAt, facts.now);
};

export const canBeStopped: Need<"stop"> = ({ form, id }) =>
  form.cannotStop
    ? held(
        "blocked",
        "CannotStop",
        `${id.name} has no pause hook and cannot be stopped for the upgrade: ${form.cannotStop}`,
      )
    : undefined;
