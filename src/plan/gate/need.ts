import type { WaitCode } from "../facts/codes.ts";
import { conditionOf, isOut, startedBy } from "../facts/condition.ts";
import type { Facts } from "../facts/facts.ts";
import { hindrance, type Remarks, trouble, type Waiting, type WaitKind, waitBecause, waitFor } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import type { Move, Rollout } from "../rollout/moves.ts";
import type { Census } from "./census.ts";

export interface GateFacts extends Facts {
  readonly rollout: Rollout;
  readonly census: Census;
}

export interface About {
  readonly subject: Instance;
}

/** An instance that is to get a new Pod, with the new revision if there is a `move`. */
export interface Replacing extends About {
  readonly move?: Move;
}

export interface Moving extends About {
  readonly move: Move;
}

export type Verdict = Remarks &
  (
    | { readonly go: "now" | "afterBeforeRollout" }
    /** With `standsAside`, the wait is for something that a job further back in the queue may be the way out of. */
    | { readonly go: "later"; readonly standsAside?: boolean }
    /** `subject` has to hand its role to `candidate`, or to stop trying that. */
    | { readonly go: "afterSwitchover"; readonly subject: Instance; readonly candidate: Instance }
    | { readonly go: "afterCallingOff"; readonly subject: Instance }
  );

/** One thing that has to be so before a job goes on. It returns nothing where that is so and it has nothing to ask. */
export type Need<Job = About> = (facts: GateFacts, job: Job) => Verdict | undefined;

/** Every wait has a reason. */
export function later(reason: Waiting): Verdict {
  return { go: "later", waits: [reason] };
}

export function standAside(reason: Waiting): Verdict {
  return { go: "later", waits: [reason], standsAside: true };
}

/** A wait of the Workload as a whole, which names no instance. It may be of any kind, and not only a `hold`. */
export function held(kind: WaitKind, code: WaitCode, message: string): Verdict {
  return later({ kind, code, message });
}

/** Waits for `other`, if there is one, to be available. A job keeps its turn while `other` is only being checked. */
export function awaiting(facts: Facts, subject: Instance, other: Instance | undefined): Verdict | undefined {
  const why = other && conditionOf(facts, other).why;
  return other && why && (isOut(facts, other) ? standAside : later)(waitFor(subject, other, why));
}

/** Waits for the subject itself to be available. */
export function awaitingItself(facts: Facts, subject: Instance): Verdict | undefined {
  const { why } = conditionOf(facts, subject);
  return why && later(trouble(subject, why));
}

/** Waits until a Pod that is starting is up or has failed. As a timer, that outlasts a shorter progress deadline. */
export function minuteToStart(facts: Facts, subject: Instance): Verdict {
  const dueAt = startedBy(facts, subject);
  const why = hindrance("Starting", "its Pod gets a minute to start", dueAt === undefined ? "transit" : "timer");
  return { ...later(waitBecause(subject, why)), questions: dueAt === undefined ? [] : [{ dueAt }] };
}

const NOW: Verdict = { go: "now" };

/**
 * The first need that is not met gives the verdict. It changes nothing: its questions are for the caller to ask. They
 * include those of the needs that are met, so that those answers stay fresh, and while it only awaits an answer those of
 * the needs after it, so that slow hooks run side by side.
 */
export function decide<Job>(facts: GateFacts, needs: readonly Need<Job>[], job: Job): Verdict {
  let first = NOW;
  let questions: Verdict["questions"];
  for (const need of needs) {
    const verdict = need(facts, job);
    if (verdict?.questions) questions = questions?.concat(verdict.questions) ?? verdict.questions;
    if (!verdict || verdict.go === "now") continue;
    if (first === NOW) first = verdict;
    if (!isOnlyAsking(verdict)) break;
  }
  return questions ? { ...first, questions } : first;
}

export function isOnlyAsking({ waits }: Verdict): boolean {
  return waits?.every(({ kind }) => kind === "asking") ?? false;
}
