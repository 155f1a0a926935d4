import { type Facts, isFailing, isHalted, livePodOf } from "../facts/facts.ts";
import { isFaulty } from "../facts/health.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import type { Move } from "../rollout/moves.ts";
import type { Need } from "./intent.ts";
import { STARTING_MS } from "./ordinals.ts";

export const beforeRolloutIsDone: Need<"move"> = (facts, { subject, move }) =>
  awaitsBeforeRollout(facts, { ...move, instance: subject }) ? { go: "afterBeforeRollout" } : undefined;

/** The hook counts once the stored record has it, so that the gate's other questions are asked after it. */
export function awaitsBeforeRollout(facts: Facts, { instance, approach }: Move): boolean {
  const { workload, record, seen } = facts;
  if (!workload.hooks.beforeRollout || (record.beforeRollout && seen.record?.beforeRollout?.task.done)) return false;
  const onlyLabels = approach.method === "Direct" && !approach.resizes;
  const nothingRuns = isHalted(facts) || facts.health.size === 0;
  return !onlyLabels && !nothingRuns && !needsHealing(facts, instance);
}

/** A newcomer that was given the old revision to wait for the hook must not get the new one just for starting. */
function needsHealing(facts: Facts, instance: Instance): boolean {
  if (!isStarted(instance) || !isFaulty(facts, instance)) return false;
  const startedAt = livePodOf(facts, instance)?.createdAt ?? facts.now;
  return !instance.creating || isFailing(facts, instance) || startedAt + STARTING_MS <= facts.now;
}
