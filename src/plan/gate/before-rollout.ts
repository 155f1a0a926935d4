import { type Facts, isFailing, isHalted, livePodOf } from "../facts/facts.ts";
import { isBeingAsked, isFaulty, isSurelyFaulty, isSuspect } from "../facts/health.ts";
import { isStarted } from "../record/life.ts";
import { hasWorked, type Move } from "../rollout/moves.ts";
import { onlyRelabels } from "../rollout/strategy.ts";
import { later, type Need, type Verdict } from "./intent.ts";
import { faultHasLasted } from "./quorum.ts";
import { minuteToStart } from "./starting.ts";

/** The hook begins only once the rollout could, so that a backup is fresh. Whoever is missed says why meanwhile. */
export const beforeRolloutIsDone: Need<"move"> = (facts, intent) => {
  const { move } = intent;
  if (!isOwed(facts, move)) return undefined;
  const noCure = whyNoCure(facts, move);
  if (!noCure) return faultHasLasted(facts, intent);
  const mayRun = facts.record.beforeRollout || facts.census.missed.length === 0;
  return mayRun ? { ...noCure, go: "afterBeforeRollout" } : noCure;
};

export function awaitsBeforeRollout(facts: Facts, move: Move): boolean {
  return isOwed(facts, move) && (whyNoCure(facts, move) !== undefined || !isSurelyFaulty(facts, move.instance));
}

/** Whether it waits for the hook hangs on a fault that is not confirmed yet. */
export function mayProveACure(facts: Facts, move: Move): boolean {
  const { instance } = move;
  return isOwed(facts, move) && (isSuspect(facts, instance) || isBeingAsked(facts, instance));
}

/** The hook counts once the stored record has it, so that the gate's other questions are asked after it. */
function isOwed(facts: Facts, move: Move): boolean {
  const { workload, record, seen } = facts;
  const isDone = record.beforeRollout?.task.done && seen.record?.beforeRollout?.task.done;
  if (!workload.hooks.beforeRollout || isDone) return false;
  // With none up, the hook can run only once one that has worked is back.
  const returns = hasWorked(move) && !move.instance.waking;
  return !onlyRelabels(move.approach) && !isHalted(facts) && (facts.health.size > 0 || returns);
}

/**
 * No instance gets the new revision just for starting: not a newcomer that was given the old one to wait for the hook,
 * and not one whose Pod was lost or restarted. One that a rollout has broken does not wait.
 */
function whyNoCure(facts: Facts, move: Move): Verdict | undefined {
  const { instance } = move;
  if (!isStarted(instance) || !isFaulty(facts, instance)) return later();
  if (isFailing(facts, instance) || (!instance.creating && !hasWorked(move))) return undefined;
  // A member's time begins with its next Pod, however long the last one takes to end.
  const announcedAt = instance.creating && facts.record.progressAt;
  return minuteToStart(instance, livePodOf(facts, instance)?.createdAt ?? announcedAt, facts.now);
}
