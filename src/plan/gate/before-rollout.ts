import { type Facts, isFailing, isHalted, livePodOf } from "../facts/facts.ts";
import { isFaulty } from "../facts/health.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import { hasWorked, type Move } from "../rollout/moves.ts";
import { onlyRelabels } from "../rollout/strategy.ts";
import type { Need } from "./intent.ts";
import { STARTING_MS } from "./ordinals.ts";
import { faultHasLasted } from "./quorum.ts";

/** The hook begins only once the rollout could, so that a backup is fresh. Whoever is missed says why meanwhile. */
export const beforeRolloutIsDone: Need<"move"> = (facts, intent) => {
  const { subject, move } = intent;
  if (!isOwed(facts, move)) return undefined;
  if (needsHealing(facts, move)) return faultHasLasted(facts, intent);
  if (facts.record.beforeRollout || facts.census.missed.length === 0) return { go: "afterBeforeRollout" };
  const dueAt = startingUntil(facts, subject);
  return { go: "later", questions: dueAt === undefined ? [] : [{ dueAt }] };
};

export function awaitsBeforeRollout(facts: Facts, move: Move): boolean {
  return isOwed(facts, move) && !needsHealing(facts, move);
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
function needsHealing(facts: Facts, move: Move): boolean {
  const { instance } = move;
  if (!isStarted(instance) || !isFaulty(facts, instance)) return false;
  if (isFailing(facts, instance) || (!instance.creating && !hasWorked(move))) return true;
  return (startingUntil(facts, instance) ?? Number.POSITIVE_INFINITY) <= facts.now;
}

/** A member's time begins with its next Pod, however long the last one takes to end. */
function startingUntil(facts: Facts, instance: Instance): number | undefined {
  const announcedAt = instance.creating && (facts.record.progressAt ?? facts.now);
  const since = livePodOf(facts, instance)?.createdAt ?? announcedAt;
  return since === undefined ? undefined : since + STARTING_MS;
}
