import { type Facts, isFailing, isHalted, livePodOf } from "../facts/facts.ts";
import { isFaulty } from "../facts/health.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import type { Move } from "../rollout/moves.ts";
import { onlyRelabels } from "../rollout/strategy.ts";
import type { Need } from "./intent.ts";
import { STARTING_MS } from "./ordinals.ts";
import { faultHasLasted } from "./quorum.ts";

/** The hook begins only once the rollout could, so that a backup is fresh. Whoever is missed says why meanwhile. */
export const beforeRolloutIsDone: Need<"move"> = (facts, intent) => {
  const { subject, move } = intent;
  if (!isOwed(facts, move)) return undefined;
  if (needsHealing(facts, subject)) return faultHasLasted(facts, intent);
  if (facts.record.beforeRollout || facts.census.missed.length === 0) return { go: "afterBeforeRollout" };
  return { go: "later", questions: [{ dueAt: startingUntil(facts, subject) }] };
};

export function awaitsBeforeRollout(facts: Facts, move: Move): boolean {
  return isOwed(facts, move) && !needsHealing(facts, move.instance);
}

/** The hook counts once the stored record has it, so that the gate's other questions are asked after it. */
function isOwed(facts: Facts, { approach }: Move): boolean {
  const { workload, record, seen } = facts;
  const isDone = record.beforeRollout?.task.done && seen.record?.beforeRollout?.task.done;
  if (!workload.hooks.beforeRollout || isDone) return false;
  return !onlyRelabels(approach) && !isHalted(facts) && facts.health.size > 0;
}

/** A newcomer that was given the old revision to wait for the hook must not get the new one just for starting. */
function needsHealing(facts: Facts, instance: Instance): boolean {
  if (!isStarted(instance) || !isFaulty(facts, instance)) return false;
  return !instance.creating || isFailing(facts, instance) || startingUntil(facts, instance) <= facts.now;
}

function startingUntil(facts: Facts, instance: Instance): number {
  return (livePodOf(facts, instance)?.createdAt ?? facts.record.progressAt ?? facts.now) + STARTING_MS;
}
