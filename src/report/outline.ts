import type { StepAction } from "../api/action.ts";
import { groupBy } from "../api/groups.ts";
import { canonicalJson } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { FieldChange } from "../api/path.ts";
import { commandFor } from "../status/commands.ts";
import { holdsBack } from "../status/health.ts";
import { count, listOf } from "../status/plain-text.ts";
import { describeOverride, describeStrategy, shortCommit, workloadKeyOf } from "../status/wording.ts";
import { lossesIn } from "./losses.ts";
import type { OperationOutlook, PlanDocument, PlanOverride, PlanStep, WorkloadOutlook } from "./plan.ts";

// What the terminal and the comment both say about a plan, as plain text that they escape.

export interface Rollout {
  /** The Workload's. */
  readonly key: string;
  /** `3 restarts; at most 1 instance down at a time`. */
  readonly summary: string;
  readonly strategies: readonly string[];
  readonly steps: readonly RolloutStep[];
  readonly diffs: readonly Diff[];
}

export interface RolloutStep {
  readonly step: PlanStep;
  /** An instance's name, or a kind and a name. */
  readonly target: string;
  /** Its role, pool, spread and node. */
  readonly place: string;
}

export interface Diff {
  readonly title: string;
  readonly changes: readonly FieldChange[];
}

export interface Outline {
  /** Those that this change touches come before those that are only under way. */
  readonly rollouts: readonly Rollout[];
  readonly objects: readonly PlanStep[];
}

export function outline(plan: PlanDocument): Outline {
  const outlooks = new Map(plan.workloads.map((outlook) => [keyOf(outlook), outlook]));
  const groups = groupBy(plan.steps, workloadKeyOf);
  const rollouts = [...groups].flatMap(([key, steps]) => (key ? [rolloutOf(key, steps, outlooks.get(key))] : []));
  const isOld = ({ steps }: Rollout) => Number(steps.every(({ step }) => step.underWay));
  return { rollouts: rollouts.sort((a, b) => isOld(a) - isOld(b)), objects: groups.get(undefined) ?? [] };
}

function rolloutOf(key: string, steps: readonly PlanStep[], outlook: WorkloadOutlook | undefined): Rollout {
  const places = new Map(
    outlook?.instances.map(({ name, role, pool, spread, node }) => {
      const parts = [role, pool && `pool ${pool}`, spread && `spread ${spread}`, node && `on ${node}`];
      return [name, parts.filter((part) => part).join(", ")];
    }),
  );
  const located = steps.map((step) => {
    const instance = step.kind === "Workload" ? step.instance : null;
    return { step, target: instance ?? `${step.kind} ${step.name}`, place: places.get(instance ?? "") ?? "" };
  });
  const withDiff = located.filter(({ step }) => step.diff?.length);
  const diffs = [...groupBy(withDiff, ({ step }) => canonicalJson(step.diff)).values()].map((same) => ({
    title: listOf([...new Set(same.map(({ target }) => target))], 5),
    changes: same[0]?.step.diff ?? [],
  }));
  const strategies = steps.flatMap((step) => (step.strategy ? [describeStrategy(step.strategy)] : []));
  const summary = [tally(steps), outlook && downtime(outlook)].filter((part) => part).join("; ");
  return { key, summary, strategies: [...new Set(strategies)], steps: located, diffs };
}

function downtime({ mostDown, replicas }: WorkloadOutlook): string {
  if (mostDown > 0 && replicas === 0) return "no instance remains";
  return mostDown === 0 ? "no running instance goes down" : `at most ${count(mostDown, "instance")} down at a time`;
}

/** In the order in which they matter to a reviewer. */
const VERBS: Readonly<Record<StepAction, string>> = {
  Delete: "delete",
  Recreate: "recreate",
  ForceRemove: "remove by force",
  Decommission: "decommission",
  Stop: "stop",
  Pause: "pause",
  Replace: "restart",
  Switchover: "switch over",
  Run: "run a command on",
  Reload: "reload",
  Resize: "resize",
  Expand: "expand",
  Create: "create",
  Join: "join",
  Adopt: "adopt",
  Update: "update",
  Recommission: "recommission",
  Start: "start",
  Resume: "resume",
};

function tally(steps: readonly PlanStep[]): string {
  const groups: ReadonlyMap<string, readonly PlanStep[]> = groupBy(steps, (step) => step.action);
  return Object.entries(VERBS)
    .flatMap(([action, verb]) => {
      const group = groups.get(action);
      return group ? [`${group.length.toLocaleString("en-US")} to ${verb}`] : [];
    })
    .join(", ");
}

/** One line that holds no user's text. */
export function planVerdict(plan: PlanDocument): string {
  const { verdict, steps } = plan;
  const errors = plan.diagnostics.filter((found) => found.severity === "error").length;
  if (!verdict.valid) return `Invalid: ${count(errors, "error")}. Nothing would be applied.`;
  const own = steps.filter((step) => !step.underWay);
  const underWay = steps.length - own.length;
  const held = plan.waits.some(holdsBack);
  const remarks = plan.diagnostics.length - errors;
  const busy = plan.operations.length > 0 || verdict.blocked || underWay > 0;
  const quiet = remarks > 0 ? `No steps; see ${count(remarks, "remark")}.` : held ? "No steps." : "No changes.";
  const sentences = [
    verdict.unreliable && (plan.snapshot ? "The snapshot is out of date." : "There is no snapshot."),
    verdict.dataLoss && "Data will be deleted.",
    verdict.blocked && (errors > 0 ? `Blocked by ${count(errors, "error")}.` : "It will stall."),
    own.length > 0 ? `${plan.truncated ? "At least " : ""}${tally(own)}.` : busy ? "No new steps." : quiet,
    underWay > 0 && `${count(underWay, "step")} already under way.`,
    held && "Some work stays on hold.",
    plan.diagnostics.some(({ code }) => code === "OutsideWindow") && "It waits for a window.",
  ];
  return sentences.filter((sentence) => sentence).join(" ");
}

/** `Plan for abc1234, against the live cluster.` */
export function provenance({ commit, workTree, source, snapshot }: PlanDocument): string {
  const at = commit === null ? "" : shortCommit(commit);
  const what = workTree || !at ? `the work tree${at && ` at ${at}`}` : at;
  const against = {
    live: "against the live cluster",
    simulated: "against the simulated cluster",
    offline: snapshot
      ? `offline, from the snapshot taken ${age(snapshot.ageSeconds)} ago at ${shortCommit(snapshot.commit)}`
      : "offline, with no snapshot",
  };
  return `Plan for ${what}, ${against[source]}.`;
}

function age(seconds: number): string {
  if (seconds < 120) return count(seconds, "second");
  if (seconds < 2 * 3600) return count(Math.floor(seconds / 60), "minute");
  if (seconds < 2 * 86_400) return count(Math.floor(seconds / 3600), "hour");
  return count(Math.floor(seconds / 86_400), "day");
}

export function caveats(plan: PlanDocument): readonly string[] {
  const unfinished = plan.truncated ? ["The forecast was too long to finish, so more steps follow these."] : [];
  return [...unfinished, ...plan.assumptions];
}

/** What marks a step out, apart from its reason. */
export function stepTags(
  step: Pick<PlanStep, "underWay" | "drift" | "operation" | "reason" | "diff">,
): readonly string[] {
  const tags = [
    ...lossesIn(step.diff ?? []),
    step.operation !== undefined && !step.reason.includes(step.operation) && `Operation ${step.operation}`,
    step.drift && !/drift/i.test(step.reason) && "corrects drift",
    step.underWay && "already under way",
  ];
  return tags.filter((tag) => typeof tag === "string");
}

export function objectDiffs(steps: readonly PlanStep[]): readonly Diff[] {
  return steps.flatMap((step) => (step.diff?.length ? [{ title: describeObject(step), changes: step.diff }] : []));
}

export function describeParticipants({ participants }: OperationOutlook): string {
  const verbs = { add: "adds", remove: "removes", change: "changes" };
  const groups = groupBy(participants, ({ part }) => part);
  const names = (group: typeof participants) => group.map(({ name }) => name);
  return [...groups].map(([part, group]) => `${verbs[part]} ${listOf(names(group), 20)}`).join("; ");
}

export function describePlanOverride(override: PlanOverride): string {
  const said = `${override.namespace}/${override.workload}: ${describeOverride(override)}.`;
  return override.fileRemoved ? `${said} Removing the Operation's file does not undo this.` : said;
}

export const OVERRIDE_ADVICE =
  "To undo an override, edit that field in the Workload or commit another Operation. To keep it, run";

export function foldCommand(plan: PlanDocument): string {
  return commandFor({ ...plan, simulated: plan.source === "simulated" }, "fold");
}
