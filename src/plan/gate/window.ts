import { nextOpening, type Opening } from "../../api/windows.ts";
import { isUp } from "../facts/condition.ts";
import { type Facts, isFailing, isRestartPending, isResting } from "../facts/facts.ts";
import { operationOn } from "../facts/operations.ts";
import { isRestartingToMove, isStarted } from "../record/life.ts";
import type { Move } from "../rollout/moves.ts";
import { onlyRelabels } from "../rollout/strategy.ts";
import { held, type Moving, type Need, type Verdict } from "./need.ts";

export const insideWindow: Need<Moving> = (facts, { subject, move }) => {
  // A pause of dependents that waits for the window holds every move with it.
  const awaitsPause = facts.rollout.undrained !== undefined && !facts.record.upgrade?.drain;
  return awaitsPause ? windowIsOpen(facts) : waitForOpening(awaitedOpening(facts, { ...move, instance: subject }));
};

export function windowIsOpen({ workload: { rollout }, now }: Facts): Verdict | undefined {
  return waitForOpening(rollout.windows && nextOpening(rollout.windows, now));
}

function waitForOpening(opening: Opening | undefined): Verdict | undefined {
  if (!opening) return undefined;
  const verdict = held("hold", "OutsideWindow", `the rollout waits: its next window opens on ${opening.text}`);
  return { ...verdict, questions: [{ dueAt: opening.at }] };
}

/** The opening of `rollout.windows` that a move has to wait for, if any. */
export function awaitedOpening(facts: Facts, move: Move): Opening | undefined {
  const { windows } = facts.workload.rollout;
  if (
    !windows ||
    disturbsNothing(facts, move) ||
    hasBegun(facts, move) ||
    operationOn(facts, move.instance, "VerticalScaling")
  )
    return undefined;
  return nextOpening(windows, facts.now);
}

/** It changes only labels, or the instance is stopped or failing. One that is merely starting keeps its revision. */
function disturbsNothing(facts: Facts, { instance, approach }: Move): boolean {
  if (onlyRelabels(approach)) return true;
  return isStarted(instance) && !isUp(facts, instance) && (isFailing(facts, instance) || isResting(facts, instance));
}

/** Once dependents are paused, the whole upgrade is one step: they must not stay paused until the next window. */
function hasBegun(facts: Facts, { instance }: Move): boolean {
  if (facts.record.upgrade?.drain?.phase === "rolling") return true;
  const handsOver = instance.switchover !== undefined && !instance.stale;
  return (
    (isRestartPending(facts, instance) && isRestartingToMove(instance)) || instance.resize !== undefined || handsOver
  );
}
