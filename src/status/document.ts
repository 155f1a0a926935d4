import type { Step } from "../api/action.ts";
import type { Capabilities } from "../api/capabilities.ts";
import type { ClusterIdentity } from "../api/cluster.ts";
import type { Operation } from "../api/desired.ts";
import type { Diagnostic } from "../api/diagnostic.ts";
import type { Findings } from "../api/inventory.ts";
import type { Named } from "../api/names.ts";
import type { ObjectReport } from "../api/objects.ts";
import type { ClusterView, Suspension } from "../api/observed.ts";
import type { FieldChange } from "../api/path.ts";
import type { Drift, OperationReport, Phase, Standing, Wait, WorkloadReport } from "../api/plan.ts";
import type { Impasse } from "../api/standstill.ts";
import type { Flags } from "./commands.ts";

export const STATUS_VERSION = 1;

export type StatusPhase = Phase | "Invalid";

/** `status.json`. Its times are ISO 8601, in UTC. */
export interface Status {
  readonly version: typeof STATUS_VERSION;
  /** The commit that was last read, valid or not. */
  readonly commit: string;
  readonly subject?: string;
  readonly author?: string;
  /** While `commit` is invalid: the last valid one, which the rest of this document is about. */
  readonly upheld?: string;
  readonly phase: StatusPhase;
  /** The `--name`. */
  readonly name: string;
  readonly flags?: Flags;
  readonly cluster: ClusterIdentity;
  readonly simulated: boolean;
  /** When something last changed, which is not when pawl last looked. */
  readonly changedAt: string;
  readonly diagnostics: readonly Diagnostic[];
  /** Drift that is open, and the latest that was corrected under this commit. */
  readonly drift: readonly DriftEntry[];
  readonly suspensions: readonly SuspensionEntry[];
  readonly workloads: readonly WorkloadReport[];
  readonly operations: readonly OperationEntry[];
  /** How many plain objects there are, and those of them that have not converged. */
  readonly objectCount: number;
  readonly objects: readonly ObjectReport[];
  /** Those of plain objects and pruning. */
  readonly waits: readonly Wait[];
  /** The latest steps, oldest first. */
  readonly steps: readonly StepEntry[];
  /** These two are absent from what version 0.1 wrote. */
  readonly unsettled?: readonly Unsettled[];
  readonly stalls?: readonly Stall[];
  /** The latest few of each Workload, oldest first. Absent from what version 0.2 wrote. */
  readonly rollouts?: readonly Rollout[];
  /** Absent if there is none. */
  readonly groups?: readonly Group[];
}

/** Workloads that share one gate. */
export interface Group extends Named {
  /** Their names, in the order in which they roll. */
  readonly workloads: readonly string[];
  /** As that of `Unsettled`, but for all of them, and until the last has settled. */
  readonly taken?: readonly string[];
}

/** One change to a Workload, and how far it got. */
export interface Rollout extends Named {
  /** Its steps carry this, in `steps` and in the branch's log. */
  readonly id: string;
  /** The change lies after `since`, up to `commit`. There is no `since` for the first that pawl saw of a Workload. */
  readonly commit: string;
  readonly since?: string;
  /** Those in between that made it, newest first. None means that it was made outside git. Absent while unknown. */
  readonly commits?: readonly CommitEntry[];
  /** The Workload's `declared`, which is absent for a removal. */
  readonly declared?: string;
  /** These three stay as they were when it ended. */
  readonly state: RolloutState;
  readonly updated: number;
  readonly replicas: number;
  readonly startedAt: string;
  /** When it converged, or else when the next took its place. */
  readonly endedAt?: string;
}

/** `Held` is kept back by a pause, a canary, a window or a suspension. */
export type RolloutState = Phase | "Held";

export interface CommitEntry {
  readonly id: string;
  readonly subject: string;
  readonly author: string;
  /** When it was committed. Absent from what version 0.2 wrote. */
  readonly at?: string;
}

/** A Workload or a plain object. */
export interface Subject {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

/** One that is not yet as git says. */
export interface Unsettled extends Subject {
  /** The last commit at which it was. */
  readonly lastGood?: string;
  /** The steps of a Workload that the forecast expects and that have not been taken, in order. */
  readonly remaining?: readonly ComingStep[];
  /** The instances of a Workload that have had a step on the way to its present revisions, in order. */
  readonly taken?: readonly string[];
}

export type ComingStep = Pick<Step, "action" | "kind" | "name" | "instance" | "reason" | "destructive">;

/** It has no subject if the stall is that of a prune, or of the inventory. */
export interface Stall extends Impasse, Partial<Subject>, Partial<Cause> {
  readonly lastGood?: string;
  readonly help?: Help;
}

/** What git has changed about a subject since its last good commit. */
export interface Cause {
  /** Newest first. With none, the cause lies outside git. */
  readonly commits: readonly CommitEntry[];
  readonly changes: readonly FieldChange[];
  /** A shell command that takes those commits back. There is none where that would remove the subject. */
  readonly heal?: string;
}

/** What the manual says of a code. */
export interface Help {
  readonly cause: string;
  readonly action?: string;
  /** A page of the manual, and a heading. */
  readonly page: string;
}

export interface DriftEntry extends Drift {
  readonly state: "open" | "corrected";
  readonly seenAt: string;
}

export interface SuspensionEntry extends Omit<Suspension, "since"> {
  readonly since: string;
}

export interface OperationEntry extends Omit<OperationReport, "startedAt" | "finishedAt"> {
  readonly startedAt?: string;
  readonly finishedAt?: string;
  /** The commit in force when it was first reported. */
  readonly commit: string;
  /** Its file has been absent from some later commit. */
  readonly removed?: true;
}

export interface StepEntry extends Omit<Step, "diff"> {
  readonly at: string;
  /** The id of the rollout that it is part of. */
  readonly rollout?: string;
}

export interface TakenStep extends Step {
  readonly at?: number;
  /** The commit that was in force. */
  readonly commit?: string;
  readonly rollout?: string;
}

/** How the Workloads stood in the last pass under a commit. */
export interface LastPass {
  readonly now: number;
  readonly commit: string;
  readonly workloads: readonly WorkloadReport[];
}

/** What a pass has learned. */
export interface StatusInput {
  readonly now: number;
  /** The `--name`. */
  readonly name: string;
  readonly flags?: Flags;
  readonly cluster: ClusterIdentity;
  readonly simulated?: boolean;
  /** The tip, or the pinned commit, and the first line of its message. */
  readonly commit: string;
  readonly subject?: string;
  readonly author?: string;
  /** `commit` is invalid. `upheld` is then the commit that `standing` is about, if there is one. */
  readonly invalid?: boolean;
  readonly upheld?: string;
  /** Those of reading `commit`, and the reconciler's own. The engine's are taken from `standing`. */
  readonly diagnostics: readonly Diagnostic[];
  /** Both are absent when there is no valid commit to plan for. */
  readonly standing?: Standing;
  readonly view?: ClusterView;
  readonly capabilities?: Capabilities;
  readonly findings?: Readonly<Record<string, Findings>>;
  /** Those of the commit in force. */
  readonly declaredOperations?: readonly Operation[];
  /** By `stallTitle`, as far as they have been worked out. For the others, the last status stands. */
  readonly causes?: ReadonlyMap<string, Cause>;
  /** By code. */
  readonly help?: ReadonlyMap<string, Help>;
  /** The steps that are expected of the Workload with this key, if any were foreseen. */
  readonly remaining?: (key: string) => readonly ComingStep[] | undefined;
  /** Every `standing.drift` seen since the status was last published. Repeats are fine. */
  readonly drift: readonly Drift[];
  /** The steps that have succeeded since the status was last published, in order. */
  readonly steps: readonly TakenStep[];
  /** For each other commit that has been in force since then, in order. */
  readonly earlier?: readonly LastPass[];
  /** The `commits` of rollouts, by `spanOf`, as far as they have been worked out. */
  readonly credits?: ReadonlyMap<string, readonly CommitEntry[]>;
}

export function formatTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, "Z");
}

/** The last valid commit. */
export function commitInForce(status: Status | undefined): string | undefined {
  return status?.phase === "Invalid" ? status.upheld : status?.commit;
}
