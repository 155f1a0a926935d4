import type { Action } from "../../api/action.ts";
import type { Wait } from "../../api/plan.ts";
import type { WaitCode } from "./codes.ts";

/**
 * The kind of a wait decides whether and when the Workload stalls. Users see four:
 * - `progress` is expected to end, and stalls at the progress deadline.
 * - `blocked` needs a person, and stalls at once.
 * - `timer` ends at a known time.
 * - `hold` is intended, and never stalls.
 *
 * Only the engine tells the others apart:
 * - `asking` is a timer that stalls if the question is put over and over.
 * - `transit` is progress that needs no help, so a run waits for it even beside a blocked wait.
 * - `objects` is progress that is up to the plain objects.
 * - `wave` is the same with no deadline, as a backup in an earlier wave may take hours.
 */
export type WaitKind = Wait["kind"] | "asking" | "transit" | "objects" | "wave";

export interface Waiting {
  readonly kind: WaitKind;
  readonly code: WaitCode;
  readonly message: string;
  readonly instance?: string;
}

/** Why something cannot go ahead. `text` follows a name: "is not ready (CrashLoopBackOff)". */
export interface Hindrance {
  readonly kind: WaitKind;
  readonly code: WaitCode;
  readonly text: string;
}

export function hindrance(code: WaitCode, text: string, kind: WaitKind = "progress"): Hindrance {
  return { kind, code, text };
}

/** The words of `StartsInOrder`. */
export function noPodBefore(lower: { readonly name: string }): string {
  return `gets no Pod before ${lower.name} is Ready`;
}

/** A hook whose command answers other hooks too. */
export interface SharedQuestion {
  readonly action: Action;
  /** The questions that the same run can answer. */
  readonly riders: readonly Action[];
  /** The command is running for another hook. Once that has ended, one run serves them all. */
  readonly isHeld: boolean;
}

/** A hook to run now, or the time at which an answer has to be renewed. */
export type Question = Action | SharedQuestion | { readonly dueAt: number };

/** What a question to the facts has to say beside its answer. It has no effect until it is put out. */
export interface Remarks {
  readonly waits?: readonly Waiting[];
  readonly questions?: readonly (Question | undefined)[];
}

type Subject = { readonly name: string };

/** "db-2 is not ready". */
export function trouble({ name }: Subject, { kind, code, text }: Hindrance): Waiting {
  return { kind, code, message: `${name} ${text}`, instance: name };
}

/** "db-1 waits: its join hook is running". Here `text` is a whole clause. */
export function waitBecause({ name }: Subject, { kind, code, text }: Hindrance): Waiting {
  return { kind, code, message: `${name} waits: ${text}`, instance: name };
}

/** "db-1 waits: db-2 is not ready". That db-2 may rightly stay so does not make db-1 done. */
export function waitFor(subject: Subject, other: Subject, { kind, code, text }: Hindrance): Waiting {
  return waitBecause(subject, hindrance(code, `${other.name} ${text}`, kind === "hold" ? "progress" : kind));
}
