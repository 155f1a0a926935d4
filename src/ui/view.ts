// What the server sends and the page shows. Every text in it may be anyone's.
import type { Wait } from "../api/plan.ts";
import type { CommitEntry, OperationEntry } from "../status/document.ts";
import type { Health } from "../status/health.ts";
import type { StallFact } from "../status/stall-text.ts";
import type { Turn } from "../status/turns.ts";

/** `api/state`, which the page asks for every second or two. */
export interface StateView {
  /** Changes whenever `api/site` does. */
  readonly version: string;
  /** The server's clock, and when the repository last answered. */
  readonly now: number;
  readonly readAt?: number;
  /** The time of the oldest data in `api/site`. */
  readonly asOf?: number;
  /** Why it does not answer. */
  readonly problem?: string;
  /** It has not answered for several polls. */
  readonly overdue: boolean;
}

/** `api/site`. */
export interface SiteView {
  readonly repository: string;
  /** The repository's page on its forge. */
  readonly forge?: string;
  /** Worst first. */
  readonly names: readonly NameView[];
  /** The status branches that cannot be read. */
  readonly unreadable: readonly { readonly branch: string; readonly problem: string }[];
}

export interface NameView {
  /** Its status branch. */
  readonly id: string;
  readonly name: string;
  readonly cluster: string;
  readonly simulated: boolean;
  /** It comes from the running reconciler, and not from its branch. */
  readonly live: boolean;
  readonly health: Health;
  readonly summary: string;
  readonly commit: string;
  readonly subject?: string;
  readonly author?: string;
  readonly upheld?: string;
  /** The tip of its branch, if pawl has not read that. */
  readonly unread?: string;
  readonly changedAt: string;
  readonly suspensions: readonly { readonly text: string; readonly command: string }[];
  readonly stalls: readonly StallView[];
  readonly failures: readonly { readonly workload: string; readonly text: string }[];
  readonly workloads: readonly WorkloadView[];
  readonly groups: readonly GroupView[];
  readonly operations: readonly OperationEntry[];
  readonly objects: readonly ObjectView[];
  readonly drift: readonly DriftView[];
  readonly diagnostics: readonly DiagnosticView[];
}

export interface GroupView {
  readonly name: string;
  /** Their keys, in the order in which they roll. */
  readonly workloads: readonly string[];
  /** Empty while it is at rest. */
  readonly turns: readonly Pick<Turn, "name" | "stage">[];
}

export interface DriftView {
  /** As `Service shop/db`. */
  readonly object: string;
  readonly open: boolean;
  readonly text: string;
  readonly seenAt: string;
}

export interface StallView {
  readonly title: string;
  /** A Workload's key. */
  readonly workload?: string;
  readonly facts: readonly StallFact[];
}

export interface WorkloadView {
  readonly key: string;
  readonly health: Health;
  readonly available: number;
  /** `2 of 3 available`. */
  readonly availability: string;
  /** Absent for one that git no longer has. */
  readonly updated?: number;
  /** The one thing to know of it, for a row of a table. */
  readonly detail: string;
  readonly notes: readonly string[];
  readonly drifted: readonly string[];
  /** Whether it could lose a member now, if pawl has judged that, and all that a drain would meet, in words. */
  readonly canLoseMember?: boolean;
  readonly drainFacts: readonly string[];
  readonly lastChange?: RolloutView;
  readonly upgrade?: string;
  /** In the order of the rollout, if there is one. */
  readonly instances: readonly InstanceView[];
  readonly waits: readonly Wait[];
  /** Absent if they were not foreseen. */
  readonly remaining?: readonly StepView[];
  readonly overrides: readonly string[];
}

export interface InstanceView extends Omit<Turn, "state" | "membership" | "spread" | "memberId"> {
  /** Whom it waits for, and why. */
  readonly wait?: string;
}

export interface StepView {
  readonly action: string;
  readonly target: string;
  readonly reason: string;
  readonly destructive?: boolean;
}

export interface ObjectView {
  readonly title: string;
  readonly health: Health;
  readonly message?: string;
}

export interface DiagnosticView {
  readonly severity: "error" | "warning" | "notice";
  readonly code: string;
  readonly message: string;
  readonly place: string;
  readonly file?: string;
  readonly line?: number;
}

export interface RolloutView {
  readonly commits: readonly CommitEntry[];
  /** What is said in their place if there are none. */
  readonly uncredited?: string;
  /** How far it got, in words. It is `Superseded` if it was not seen to fail or to converge. */
  readonly outcome: string;
  readonly health: Health | "Superseded";
  readonly startedAt: string;
}

/** One of `api/timeline`: a rollout, or steps that are part of none, such as an Operation's. */
export type ChapterView = { readonly id: string; readonly steps: readonly TimedStep[] } & (
  | { readonly rollout: RolloutView }
  | { readonly rollout?: undefined; readonly inForce: string; readonly operation?: string }
);

export interface TimedStep extends StepView {
  readonly at: number;
}
