// What the server sends and the page shows. Every text in it may be anyone's.
import type { InstanceReport, Wait } from "../api/plan.ts";
import type { OperationEntry, StatusPhase } from "../status/document.ts";
import type { StallFact } from "../status/stall-text.ts";

/** `api/state`, which the page asks for every second or two. */
export interface StateView {
  /** Changes whenever `api/site` does. */
  readonly version: string;
  /** The server's clock, and when the repository last answered. */
  readonly now: number;
  readonly readAt?: number;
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

/** `Held` is Converged, but for what a pause, a window or a suspension keeps back. */
export type Health = StatusPhase | "Held";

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
  readonly workloads: readonly WorkloadView[];
  readonly operations: readonly OperationEntry[];
  readonly objects: readonly ObjectView[];
  readonly drift: readonly { readonly open: boolean; readonly text: string; readonly seenAt: string }[];
  readonly diagnostics: readonly DiagnosticView[];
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
  readonly replicas: number;
  readonly available: number;
  readonly updated: number;
  readonly notes: readonly string[];
  readonly upgrade?: string;
  /** In the order of the rollout, if there is one. */
  readonly instances: readonly InstanceView[];
  readonly waits: readonly Wait[];
  /** Absent if they were not foreseen. */
  readonly remaining?: readonly StepView[];
  readonly overrides: readonly string[];
}

/** Where an instance stands in the work that is under way. With none under way, it is `well` or `down`. */
export type Stage = "well" | "done" | "moving" | "stuck" | "waiting" | "down" | "off";

export interface InstanceView
  extends Pick<InstanceReport, "name" | "role" | "revision" | "updated" | "node" | "pool" | "condition" | "available"> {
  readonly stage: Stage;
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
  readonly drift?: string;
}

export interface DiagnosticView {
  readonly severity: "error" | "warning" | "notice";
  readonly code: string;
  readonly message: string;
  readonly place: string;
  readonly file?: string;
  readonly line?: number;
}

/** One of `api/timeline`: what happened to a Workload under one commit. */
export interface RolloutView {
  readonly commit: string;
  readonly subject?: string;
  /** Oldest first. */
  readonly moments: readonly MomentView[];
}

export interface MomentView {
  readonly at: number;
  readonly steps: readonly StepView[];
  /** The Workload's, where it changed. */
  readonly phase?: StatusPhase;
}
