import { keyOf, type WorkloadId } from "../api/names.ts";
import type { Rollout, Status } from "../status/index.ts";
import { describeOutcome, isSuperseded, uncredited } from "../status/rollout-text.ts";
import type { LogEntry } from "./feed.ts";
import type { ChapterView, RolloutView, TimedStep } from "./view.ts";

interface LoggedStep extends TimedStep {
  readonly rollout?: string;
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
    const step = { ...logged, target: logged.target.replace(/[^ /]+\//, "") };
    if (own) own.push(step);
    else if (last?.inForce === step.inForce && last.rollout === step.rollout) loose.at(-1)?.push(step);
    else loose.push([step]);
    last = step;
  }

  let began = 0;
  const chapters = rollouts.map((rollout): [number, ChapterView] => {
    const steps = stepsOf.get(rollout.id) ?? [];
    began = Math.max(began, steps[0]?.at ?? Date.parse(rollout.startedAt));
    return [began, { id: rollout.id, rollout: rolloutView(rollout), steps }];
  });
  for (const steps of loose) {
    const { at = 0, inForce = "", rollout } = steps[0] ?? {};
    chapters.push([at, { id: `${at} ${inForce} ${rollout}`, inForce, steps }]);
  }
  return chapters
    .sort(([a], [b]) => a - b)
    .map(([, chapter]) => chapter)
    .reverse();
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
  return [...listed.matchAll(/^- (\w+) (.+?): (.*?)(?: \[rollout (\w+)\])?$/gm)].map(
    ([, action = "", target = "", reason = "", rollout]) => ({ action, target, reason, rollout, inForce, at: time }),
  );
}
