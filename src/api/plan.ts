import type { Action, Step } from "./action.ts";
import type { OperationType, Strategy } from "./desired.ts";
import type { Diagnostic } from "./diagnostic.ts";
import type { Named, WorkloadId } from "./names.ts";
import type { FieldDrift, ObjectReport } from "./objects.ts";
import type { InstanceState, Membership, OperationPhase, Override } from "./record.ts";

/** The engine's answer: what may run now, and how everything stands. */
export interface Plan {
  readonly lanes: readonly Lane[];
  /** These close and open disruption budgets. Nothing waits for them, and they are no part of a forecast. */
  readonly budgetLanes: readonly Lane[];
  readonly standing: Standing;
  /** The Workloads and objects whose loss the guard holds for want of consent, or has yet to look at. */
  readonly awaitConsent: readonly Named[];
  /** When to plan again even if nothing is seen to change. */
  readonly wakeAt?: number;
}

/** Work that is independent of every other lane's: one Workload's, or the plain objects'. */
export interface Lane {
  /** A Workload's key, or `objects`. */
  readonly key: string;
  /** Lanes of one group share a gate, so none may start while a write of another is on its way. */
  readonly group?: string;
  /** The write of the record or inventory. If it fails, none of the actions may run. */
  readonly first?: Action;
  readonly actions: readonly Action[];
}

export type Phase = "Converged" | "Progressing" | "Stalled";

/** `Stalled` if anything is, even while other things move; `moving` tells whether waiting is of any use. */
export interface Standing {
  readonly phase: Phase;
  /** Something is Progressing that is not suspended. */
  readonly moving: boolean;
  /** Some hook has yet to give its first answer, so the reports may change in a moment. */
  readonly asking?: boolean;
  /** Some `healthy` hook has only just begun to fail. What that allows takes a few seconds of this same process to tell. */
  readonly inDoubt?: boolean;
  readonly workloads: readonly WorkloadReport[];
  readonly operations: readonly OperationReport[];
  readonly objects: readonly ObjectReport[];
  /** Those of plain objects and pruning. A Workload's are in its report. */
  readonly waits: readonly Wait[];
  readonly drift: readonly Drift[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Why something is not happening. */
export interface Wait {
  /** Stable, and named for the cause: `NotAvailable`, `HookFailing`. */
  readonly code: string;
  /** "db-1 waits: db-2 is not ready (CrashLoopBackOff)". It holds no clock time, so it changes only with its cause. */
  readonly message: string;
  readonly instance?: string;
  /**
   * `progress` stalls at the deadline; `timer` ends by itself; `hold` was asked for or harms nothing, and counts as
   * done; `blocked` needs a person, and stalls at once.
   */
  readonly kind: "progress" | "timer" | "hold" | "blocked";
}

export interface Drift {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly change: "edited" | "scaled" | "deleted";
  readonly fields: readonly FieldDrift[];
}

export interface WorkloadReport extends WorkloadId {
  readonly phase: Phase;
  readonly replicas: number;
  readonly available: number;
  /** Active instances that run their pool's target revision. */
  readonly updated: number;
  readonly stopped: boolean;
  /** The reason given to `pawl suspend`. */
  readonly suspended?: string;
  /** It was suspended with `--keep-gate`, so it may be rolling out an edit by hand. */
  readonly gateKept?: true;
  /** Its manifest is gone. It is reported while its record remains. */
  readonly deleted?: true;
  /** A digest of its manifest and of the configuration that it reads. It changes when git changes the Workload. */
  readonly declared?: string;
  /** The instances that are due for a restart, a resize or a reload, in the order in which they would go now. */
  readonly queue?: readonly string[];
  /** Those of its own objects, and of the declared ones that belong to it, that have drifted: `Service shop/db`. */
  readonly drifted?: readonly string[];
  readonly pools: readonly PoolReport[];
  readonly instances: readonly InstanceReport[];
  readonly upgrade?: UpgradeReport;
  /** The group whose gate it shares with other Workloads of its namespace. */
  readonly group?: string;
  /** Its place in the order in which that group rolls, from 0. */
  readonly groupPlace?: number;
  /** The gate would let a member go now. With neither this nor `atRisk`, that has not been judged. */
  readonly canLoseMember?: true;
  /** Why the system could not lose a member now. It is a `fault` if it has lasted, and is not just work under way. */
  readonly atRisk?: { readonly code: string; readonly message: string; readonly fault?: true };
  /** The disruption budget that pawl keeps closed, so that no drain can evict a Pod. */
  readonly closedBudget?: string;
  /** The instance that is to hand its role over, since its node is about to be drained. */
  readonly handOver?: { readonly instance: string; readonly node: string };
  /** Keys of the Workloads for which it is paused. */
  readonly pausedFor?: readonly string[];
  readonly overrides: readonly Override[];
  readonly waits: readonly Wait[];
}

export interface PoolReport {
  /** Empty for the unnamed pool. */
  readonly name: string;
  readonly mode: "Spread" | "Daemon";
  readonly replicas: number;
  readonly revision: string;
  readonly spreads: readonly { readonly name: string; readonly replicas: number }[];
}

export interface InstanceReport {
  readonly name: string;
  readonly pool: string;
  readonly state: InstanceState;
  readonly membership: Membership;
  readonly available: boolean;
  /** What it is doing or what is wrong, in a few words: `available`, `draining`, `not ready (ImagePullBackOff)`. */
  readonly condition: string;
  readonly revision?: string;
  readonly updated: boolean;
  readonly spread?: string;
  readonly node?: string;
  readonly role?: string;
  readonly memberId?: string;
}

export interface UpgradeReport {
  readonly strategy: Strategy;
  readonly field: string;
  readonly rule?: string;
  /** Under PauseAndDrain: how far it is, and who is asked to pause, as `<kind> <namespace>/<name>`. */
  readonly drain?: { readonly phase: "pausing" | "rolling" | "resuming"; readonly dependents: readonly string[] };
  /** Under Progressive: the instance on trial. */
  readonly trial?: string;
}

export interface OperationReport extends Named {
  readonly workload: string;
  readonly type: OperationType;
  readonly phase: OperationPhase;
  readonly digest: string;
  readonly participants: readonly ParticipantReport[];
  readonly message?: string;
  readonly startedAt?: number;
  readonly finishedAt?: number;
  /** It finished long ago, and only its phase is known here. The status branch has the rest. */
  readonly archived?: true;
}

export interface ParticipantReport {
  readonly name: string;
  readonly part: "add" | "remove" | "change";
  readonly done: boolean;
  readonly condition: string;
  /** The end of what a Run's command printed there, masked. */
  readonly output?: string;
}

export interface WavedStep extends Step {
  /** From 1. Steps of one wave may happen together; a Workload's waves happen in order. */
  readonly wave: number;
}

/** What the engine does to the model until it rests. */
export interface Forecast {
  readonly steps: readonly WavedStep[];
  /** Every action behind the steps, for dry runs. They may hold Secret values, so they are never shown or stored. */
  readonly actions: readonly Action[];
  /** How things stand before the first step, and after the last. */
  readonly before: Standing;
  readonly after: Standing;
  /** Each diagnostic that came up on the way, once. */
  readonly diagnostics: readonly Diagnostic[];
  /** By Workload key: the most of its running instances that pawl has down at one time. */
  readonly mostDown: Readonly<Record<string, number>>;
  /** The forecast was too long to finish, so more steps follow these. */
  readonly truncated: boolean;
}
