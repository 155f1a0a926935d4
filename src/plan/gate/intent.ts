import type { Backup } from "../../api/desired.ts";
import type { WaitCode } from "../facts/codes.ts";
import type { Facts } from "../facts/facts.ts";
import { healthOf } from "../facts/health.ts";
import { type Remarks, type Waiting, type WaitKind, waitFor } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import type { Move, Rollout } from "../rollout/moves.ts";
import type { Census } from "./census.ts";

/** The disruptions, each with what the gate has to know of it. */
interface Details {
  move: { readonly move: Move };
  replace: { readonly move?: Move };
  restart: { readonly move?: Move };
  finishRestart: object;
  /** `alongside` is another instance that this plan has just healed onto the same revision. */
  heal: { readonly move?: Move; readonly alongside?: Instance };
  force: object;
  relabel: object;
  /** `busy` is the instance that is first in line, or is being resized already. */
  resize: { readonly move: Move; readonly busy?: Instance };
  reload: object;
  healByReload: object;
  /** `earlier` names the instances that have had the command. */
  run: { readonly earlier: ReadonlySet<string> };
  trial: object;
  /** `busy` is the instance that is joining already, if any. */
  create: { readonly busy?: Instance };
  join: object;
  leave: object;
  /** `ahead` is the instance that is first in line, if that is another. */
  remove: { readonly ahead?: Instance };
  rebuild: { readonly ahead?: Instance };
  removeTogether: object;
  removeDown: object;
  removeNonMember: object;
  decommission: object;
  forceRemove: object;
  dismantle: object;
  wipe: object;
  restore: { readonly fromBackup: readonly Backup[] };
}

type Subjects = { [K in keyof Details]: { readonly subject: Instance } & Details[K] } & {
  pause: object;
  stop: object;
  resume: object;
};

export type Disruption = keyof Subjects;

/** Something that pawl means to do to an instance or, for a pause, to them all. */
export type Intent<D extends Disruption = keyof Details> = { [K in D]: { readonly disruption: K } & Subjects[K] }[D];

/** A verdict of `later` says what it waits for, unless another wait says so already. */
export type Verdict = Remarks &
  (
    | { readonly go: "now" | "later" | "afterBeforeRollout" }
    | { readonly go: "afterSwitchover"; readonly candidate: Instance }
  );

export interface GateFacts extends Facts {
  readonly rollout: Rollout;
  readonly census: Census;
  /** An earlier stage awaits answers, which may let it begin something. */
  readonly earlierAsks: boolean;
}

/** One condition of the gate. It returns nothing where it is met and has nothing to ask. */
export type Need<D extends Disruption = keyof Details> = (facts: GateFacts, intent: Intent<D>) => Verdict | undefined;

export function later(...waits: Waiting[]): Verdict {
  return { go: "later", waits };
}

/** A wait of the Workload as a whole. */
export function held(kind: WaitKind, code: WaitCode, message: string): Verdict {
  return later({ kind, code, message });
}

/** Waits for `other`, if there is one, to be available. */
export function awaiting(facts: Facts, subject: Instance, other: Instance | undefined): Verdict | undefined {
  const why = other && healthOf(facts, other).why;
  return other && why && later(waitFor(subject, other, why));
}
