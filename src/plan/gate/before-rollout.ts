import { conditionOf, hasFailed, isOut, isUp } from "../facts/condition.ts";
import { type Facts, isFailing, isHalted } from "../facts/facts.ts";
import { isStarted } from "../record/life.ts";
import { hasWorked, type Move } from "../rollout/moves.ts";
import { onlyRelabels } from "../rollout/strategy.ts";
import { held, type Moving, minuteToStart, type Need } from "./need.ts";

/**
 * No instance gets the new revision before the hook has completed, unless that revision is the repair of something
 * broken. The hook begins once all instances are available, so that a backup is fresh, or once this one has failed.
 */
export const beforeRolloutIsDone: Need<Moving> = (facts, { subject, move }) => {
  if (!awaitsBeforeRollout(facts, move)) return undefined;
  if (facts.record.beforeRollout || facts.census.missed.length === 0 || hasFailed(facts, subject))
    return { go: "afterBeforeRollout" };
  if (isStarted(subject) && conditionOf(facts, subject).is === "starting") return minuteToStart(facts, subject);
  return held("hold", "Queued", "the rollout waits: beforeRollout runs once every instance is available");
};

export function awaitsBeforeRollout(facts: Facts, move: Move): boolean {
  return isOwed(facts, move) && !isRepair(facts, move);
}

/** Whether it waits for the hook hangs on a check that is not complete. */
export function mayProveARepair(facts: Facts, move: Move): boolean {
  return isOwed(facts, move) && conditionOf(facts, move.instance).is === "checking";
}

/** The hook counts once the stored record has it, so that the gate's other questions are asked after it. */
function isOwed(facts: Facts, move: Move): boolean {
  const { workload, record, seen } = facts;
  const isDone = record.beforeRollout?.task.done && seen.record?.beforeRollout?.task.done;
  if (!workload.hooks.beforeRollout || isDone) return false;
  // With none up, the hook can run only once one that has worked is back.
  const returns = hasWorked(move) && !move.instance.waking;
  return !onlyRelabels(move.approach) && !isHalted(facts) && (facts.conditions.size > 0 || returns);
}

/**
 * The Pod crashes, has never worked on its revision, or has failed in the middle of a rollout. One that is only slow to
 * come back after a restart, as a database in recovery is, is none of these, however long it takes.
 */
function isRepair(facts: Facts, move: Move): boolean {
  const { instance, target } = move;
  if (!isStarted(instance) || !isOut(facts, instance)) return false;
  if (!isUp(facts, instance) && isFailing(facts, instance)) return true;
  if (!instance.creating && !hasWorked(move)) return true;
  const { formerRevision } = instance;
  const isMidRollout =
    formerRevision !== undefined &&
    (target.revision === formerRevision || facts.record.instances.some(({ revision }) => revision === formerRevision));
  return isMidRollout && hasFailed(facts, instance);
}
