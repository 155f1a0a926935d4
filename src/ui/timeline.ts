import { keyOf, type WorkloadId } from "../api/names.ts";
import type { Rollout, Status } from "../status/index.ts";
import { describeOutcome, isSuperseded, uncredited } from "../status/rollout-text.ts";
import { stepTarget } from "../status/wording.ts";
import type { LogEntry } from "./feed.ts";
import type { ChapterView, RolloutView, TimedStep } from "./view.ts";

interface LoggedStep extends TimedStep {
  readonly rollout?: string;
  readonly operation?: string;
  readonly inForce: string;
}

export function rolloutView(rollout: Rollout): RolloutView {
  const { commits = [], state, startedAt } = rollout;
  const health = isSuperseded(rollout) && state !== "Stalled" ? "Superseded" : state;
  return { commits, uncredited: uncredited(rollout), outcome: describeOutcome(rollout), health, startedAt };
}

/**
 * One Workload's past, latest first. The status says what changed it and how that ended, and the branch's log has the
 * steps. Those that are part of no rollout that the status has are credited to no commit.
 */
export function timelineOf(log: readonly LogEntry[], key: string, status: Status): readonly ChapterView[] {
  const rollouts = status.rollouts?.filter((one) => keyOf(one) === key) ?? [];
  const stepsOf = new Map(rollouts.map(({ id }): [string, LoggedStep[]] => [id, []]));
  const isOurs = targetsOf(key, status.workloads);
  const loose: LoggedStep[][] = [];
  let last: LoggedStep | undefined;
  for (const logged of log.toReversed().flatMap(stepsIn)) {
    const own = stepsOf.get(logged.rollout ?? "");
    if (!own && !isOurs(logged.target)) continue;
    const step = { ...logged, target: withoutNamespace(logged.target) };
    if (own) own.push(step);
    else if (last && partOf(last) === partOf(step)) loose.at(-1)?.push(step);
    else loose.push([step]);
    last = step;
  }

  let began = 0;
  const chapters = rollouts.map((rollout): [number, ChapterView] => {
    const steps = stepsOf.get(rollout.id) ?? [];
    const latest = status.steps.filter((step) => step.rollout === rollout.id);
    began = Math.max(began, steps[0]?.at ?? Date.parse(rollout.startedAt));
    return [began, { id: rollout.id, rollout: rolloutView(rollout), steps: withLatest(steps, latest) }];
  });
  for (const steps of loose) {
    const [first] = steps;
    if (!first) continue;
    const { at, inForce, operation } = first;
    chapters.push([at, { id: `${at} ${partOf(first)}`, inForce, operation, steps }]);
  }
  return chapters
    .sort(([a], [b]) => a - b)
    .map(([, chapter]) => chapter)
    .reverse();
}

function withoutNamespace(target: string): string {
  return target.replace(/[^ /]+\//, "");
}

/** The log has only the time of a step's push. The status has the latest steps with their own, and may be ahead of it. */
function withLatest(logged: readonly TimedStep[], entries: Status["steps"]): readonly TimedStep[] {
  const latest = entries.map(({ action, reason, at, ...step }) => {
    return { action, reason, at: Date.parse(at), target: withoutNamespace(stepTarget({ action, ...step })) };
  });
  const isLatest = (step: TimedStep) =>
    latest.some(({ action, target }) => action === step.action && target === step.target);
  return [...logged.filter((step) => !isLatest(step)), ...latest];
}

function partOf({ operation, rollout, inForce }: LoggedStep): string {
  return operation ?? rollout ?? inForce;
}

/** An instance's name begins with that of its Workload or of the StatefulSet that it gates, and maybe with another's. */
function targetsOf(key: string, all: readonly WorkloadId[]): (target: string) => boolean {
  const stems = new Map(all.map((one) => [keyOf(one), keyOf({ ...one, name: one.statefulSet ?? one.name })]));
  const stem = stems.get(key) ?? key;
  const longer = [...stems.values()].filter((other) => other.startsWith(`${stem}-`));
  return (target) =>
    target === `Workload ${key}` ||
    (target.startsWith(`${stem}-`) && !longer.some((other) => target.startsWith(`${other}-`)));
}

function stepsIn({ message, time }: LogEntry): readonly LoggedStep[] {
  const inForce = /\nPawl-Commit: (\w+)\n[^\n]*\n?$/.exec(message)?.[1];
  const listed = message.split("\n\n").find((paragraph) => paragraph.startsWith("Steps:\n"));
  if (inForce === undefined || listed === undefined) return [];
  const lines = listed.matchAll(/^- (\w+) (.+?): (.*?)(?: \[rollout (\w+)\]| \[Operation (\S+)\])?$/gm);
  return [...lines].map(([, action = "", target = "", reason = "", rollout, operation]) => {
    return { action, target, reason, rollout, operation, inForce, at: time };
  });
}
