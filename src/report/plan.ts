import type { Step } from "../api/action.ts";
import type { Desired } from "../api/desired.ts";
import type { Diagnostic } from "../api/diagnostic.ts";
import { canonicalJson } from "../api/json.ts";
import { keyOf, type Named } from "../api/names.ts";
import type { Forecast, OperationReport, Phase, Wait, WavedStep } from "../api/plan.ts";
import type { Override } from "../api/record.ts";
import type { Flags } from "../status/commands.ts";
import { distinctDiagnostics } from "../status/compose.ts";
import { formatTime } from "../status/document.ts";
import { isFinished } from "../status/history.ts";
import { workloadKeyOf } from "../status/wording.ts";

const PLAN_VERSION = 1;

/** What `pawl plan -o json` prints, and what every rendering of a plan is made from. */
export interface PlanDocument {
  readonly version: typeof PLAN_VERSION;
  /** Null for files that are in no repository. */
  readonly commit: string | null;
  /** The files that were planned may differ from `commit`. */
  readonly workTree: boolean;
  /** The `--name`. */
  readonly name: string;
  readonly flags?: Flags;
  readonly source: PlanSource;
  readonly snapshot?: SnapshotAge;
  readonly assumptions: readonly string[];
  readonly verdict: Verdict;
  readonly steps: readonly PlanStep[];
  /** More steps follow these. */
  readonly truncated: boolean;
  readonly workloads: readonly WorkloadOutlook[];
  readonly operations: readonly OperationOutlook[];
  readonly overrides: readonly PlanOverride[];
  /** What is still waiting after the last step. */
  readonly waits: readonly PlanWait[];
  readonly diagnostics: readonly Diagnostic[];
}

export type PlanSource = "live" | "offline" | "simulated";

export interface SnapshotAge {
  readonly takenAt: string;
  readonly ageSeconds: number;
  readonly commit: string;
}

export interface Verdict {
  /** How things stand after the last step. */
  readonly phase: Phase | "Invalid";
  /** The manifests are valid. */
  readonly valid: boolean;
  /** Something is invalid, refused, held or would stall. */
  readonly blocked: boolean;
  /** These three count the steps that are under way too. */
  readonly changes: boolean;
  readonly destructive: boolean;
  readonly dataLoss: boolean;
  /** An offline plan has no snapshot, or one that is behind the branch. */
  readonly unreliable?: true;
}

export interface PlanStep extends Omit<WavedStep, "instance"> {
  readonly instance: string | null;
  /** It would be taken without this change too. */
  readonly underWay?: true;
}

/** A Workload that has steps. */
export interface WorkloadOutlook extends Named {
  readonly phase: Phase;
  /** The instances that it is meant to have after the last step. */
  readonly replicas: number;
  /** The most of its running instances that pawl has down at one time. */
  readonly mostDown: number;
  /** Those that have steps: as they are now, or as they will be if they are new. */
  readonly instances: readonly InstanceOutlook[];
}

export interface InstanceOutlook {
  readonly name: string;
  readonly pool: string;
  readonly spread?: string;
  readonly node?: string;
  readonly role?: string;
}

export type OperationOutlook = Pick<
  OperationReport,
  "namespace" | "name" | "workload" | "type" | "phase" | "message"
> & {
  readonly participants: readonly { readonly name: string; readonly part: "add" | "remove" | "change" }[];
};

export interface PlanOverride extends Override {
  readonly namespace: string;
  readonly workload: string;
  /** Its Operation's file is gone, which leaves it in force. */
  readonly fileRemoved?: true;
}

export interface PlanWait extends Wait {
  /** A Workload's key; absent for plain objects and pruning. */
  readonly workload?: string;
}

export interface PlanInput {
  /** The `now` that the forecast was given. */
  readonly now: number;
  readonly name: string;
  readonly flags?: Flags;
  readonly commit?: string;
  readonly workTree?: boolean;
  readonly source: PlanSource;
  /** For an offline plan. Without one, the plan says that it assumes an empty cluster. */
  readonly snapshot?: { readonly takenAt: string; readonly commit: string };
  /** Why an offline plan may be wrong, and whether the change may then delete something. */
  readonly staleness?: { readonly diagnostics: readonly Diagnostic[]; readonly mayDestroy: boolean };
  /** Whole sentences, added to those that follow from `source`. */
  readonly assumptions?: readonly string[];
  /** Those of the manifests and the dry run. The engine's are taken from `forecast`. */
  readonly diagnostics: readonly Diagnostic[];
  /** Both are absent when the manifests are invalid. */
  readonly desired?: Desired;
  readonly forecast?: Forecast;
  /** The forecast of the base branch from the same observation. Its steps are marked as under way. */
  readonly base?: Forecast;
}

export function buildPlan(input: PlanInput): PlanDocument {
  const { forecast, snapshot, staleness } = input;
  const steps = markUnderWay(forecast?.steps ?? [], input.base?.steps ?? []);
  const diagnostics = distinctDiagnostics([
    ...input.diagnostics,
    ...(staleness?.diagnostics ?? []),
    ...(forecast?.diagnostics ?? []),
  ]);
  const phase = forecast?.after.phase ?? "Invalid";
  return {
    version: PLAN_VERSION,
    commit: input.commit || null,
    workTree: input.workTree ?? false,
    name: input.name,
    flags: input.flags,
    source: input.source,
    snapshot: snapshot && {
      takenAt: formatTime(Date.parse(snapshot.takenAt)),
      ageSeconds: Math.max(0, Math.floor((input.now - Date.parse(snapshot.takenAt)) / 1000)),
      commit: snapshot.commit,
    },
    assumptions: forecast ? [...assumptionsOf(input), ...(input.assumptions ?? [])] : [],
    verdict: {
      phase,
      valid: forecast !== undefined,
      blocked: phase === "Invalid" || phase === "Stalled" || diagnostics.some((found) => found.severity === "error"),
      changes: steps.length > 0,
      destructive: staleness?.mayDestroy || steps.some((step) => step.destructive !== undefined),
      dataLoss: steps.some((step) => step.destructive === "data"),
      unreliable: staleness && true,
    },
    steps,
    truncated: forecast?.truncated ?? false,
    workloads: forecast ? workloadsOf(forecast) : [],
    operations: forecast ? operationsOf(forecast, input.now) : [],
    overrides: forecast ? overridesOf(forecast, input.desired) : [],
    waits: forecast ? waitsOf(forecast) : [],
    diagnostics,
  };
}

function assumptionsOf({ source, snapshot }: PlanInput): readonly string[] {
  if (source === "live") return [];
  if (source === "simulated") return ["This plan is for the simulated cluster, not a real one."];
  return [
    snapshot
      ? "The cluster is assumed not to have changed since the snapshot."
      : "There is no snapshot on the status branch, so the cluster is assumed to be empty.",
    "The API server has not seen these changes, and may still refuse one.",
  ];
}

/** The same restart towards another revision, or an update with other values, is this change's own. */
function markUnderWay(steps: readonly WavedStep[], base: readonly WavedStep[]): readonly PlanStep[] {
  const identify = ({ action, kind, namespace, name, instance, revision, operation, destructive, diff }: Step) =>
    canonicalJson([action, kind, namespace, name, instance, revision, operation, destructive, diff]);
  const unmatched = new Map<string, number>();
  for (const key of base.map(identify)) unmatched.set(key, (unmatched.get(key) ?? 0) + 1);
  return steps.map((step) => {
    const { wave, action, kind, namespace, name, instance = null, ...rest } = step;
    const planned = { wave, action, kind, namespace, name, instance, ...rest };
    if (unmatched.size === 0) return planned;
    const key = identify(step);
    const left = unmatched.get(key) ?? 0;
    if (left === 0) return planned;
    unmatched.set(key, left - 1);
    return { ...planned, underWay: true };
  });
}

function workloadsOf({ steps, before, after, mostDown }: Forecast): readonly WorkloadOutlook[] {
  const touched = new Map<string, Set<string | undefined>>();
  for (const step of steps) {
    const key = workloadKeyOf(step);
    if (key !== undefined) touched.set(key, (touched.get(key) ?? new Set<string | undefined>()).add(step.instance));
  }
  const present = new Map(before.workloads.map((report) => [keyOf(report), report]));
  const future = new Map(after.workloads.map((report) => [keyOf(report), report]));
  return [...touched].flatMap(([key, names]) => {
    const [first, last] = [present.get(key), future.get(key)];
    const known = last ?? first;
    if (!known) return [];
    const running = first?.instances.filter((instance) => instance.revision !== undefined) ?? [];
    const all = [...(first?.instances ?? []), ...(last?.instances ?? []), ...running];
    const instances = [...new Map(all.map((instance) => [instance.name, instance])).values()]
      .filter(({ name }) => names.has(name))
      .map(({ name, pool, spread, node, role }) => {
        // The model makes up the node and role of an instance that does not run yet.
        return running.some((instance) => instance.name === name)
          ? { name, pool, spread, node, role }
          : { name, pool, spread };
      });
    const outlook = { phase: last?.phase ?? "Converged", replicas: last?.replicas ?? 0, mostDown: mostDown[key] ?? 0 };
    return [{ namespace: known.namespace, name: known.name, ...outlook, instances }];
  });
}

function operationsOf({ before, after }: Forecast, now: number): readonly OperationOutlook[] {
  // One that this plan ends has its very time. Any other may be later, if its writer's clock was ahead.
  const past = before.operations.filter(
    ({ phase, archived, finishedAt }) =>
      archived || (isFinished(phase) && finishedAt !== undefined && finishedAt !== now),
  );
  const over = new Set(past.map(keyOf));
  return after.operations
    .filter((report) => !over.has(keyOf(report)))
    .map(({ namespace, name, workload, type, phase, message, participants }) => {
      const named = participants.map((participant) => ({ name: participant.name, part: participant.part }));
      return { namespace, name, workload, type, phase, message, participants: named };
    });
}

function overridesOf({ after }: Forecast, desired: Desired | undefined): readonly PlanOverride[] {
  const declared = new Set(desired?.operations.map(keyOf));
  return after.workloads.flatMap(({ namespace, name, overrides }) =>
    overrides.map((override) => {
      const removed = desired !== undefined && !declared.has(keyOf({ namespace, name: override.operation }));
      return { namespace, workload: name, ...override, fileRemoved: removed || undefined };
    }),
  );
}

function waitsOf({ after }: Forecast): readonly PlanWait[] {
  const ofWorkloads = after.workloads.flatMap((report) =>
    report.waits.map((wait) => ({ workload: keyOf(report), ...wait })),
  );
  return [...ofWorkloads, ...after.waits];
}
