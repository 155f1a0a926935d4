import { keyOf, type WorkloadId } from "../api/names.ts";
import type { StatusPhase } from "../status/index.ts";
import type { LogEntry } from "./feed.ts";
import type { MomentView, RolloutView, StepView } from "./view.ts";

const PHASES: readonly StatusPhase[] = ["Converged", "Progressing", "Stalled"];

/**
 * What the messages of a status branch's commits tell of one Workload, latest commit first. An instance's name begins
 * with that of its Workload or of the StatefulSet that it gates, and may begin with a shorter one's too.
 */
export function timelineOf(log: readonly LogEntry[], key: string, all: readonly WorkloadId[]): readonly RolloutView[] {
  const stems = new Map(all.map((one) => [keyOf(one), keyOf({ ...one, name: one.statefulSet ?? one.name })]));
  const stem = stems.get(key) ?? key;
  const longer = [...stems.values()].filter((other) => other.startsWith(`${stem}-`));
  const isOurs = (target: string) =>
    target === `Workload ${key}` ||
    (target.startsWith(`${stem}-`) && !longer.some((other) => target.startsWith(`${other}-`)));
  const rollouts: { commit: string; subject?: string; moments: MomentView[] }[] = [];
  let lastPhase: StatusPhase | undefined;
  for (const { message, time } of log.toReversed()) {
    const lines = message.split("\n").slice(1);
    const after = (start: string) => lines.findLast((line) => line.startsWith(start))?.slice(start.length);
    const commit = after("Pawl-Commit: ");
    if (commit === undefined) continue;
    if (rollouts.at(-1)?.commit !== commit) rollouts.push({ commit, subject: after("New commit: "), moments: [] });
    const steps = stepsIn(message).filter(({ target }) => isOurs(target));
    const told = PHASES.find((one) => after(`${key} is `)?.startsWith(`${one},`));
    // Steps and their end may share a commit, which then tells of no change.
    const phase =
      told !== undefined && told !== lastPhase
        ? told
        : steps.length > 0 && lastPhase === "Converged"
          ? lastPhase
          : undefined;
    lastPhase = told ?? lastPhase;
    const named = steps.map((step) => ({ ...step, target: step.target.slice(step.target.indexOf("/") + 1) }));
    if (steps.length > 0 || phase) rollouts.at(-1)?.moments.push({ at: time, steps: named, phase });
  }
  return rollouts.filter(({ moments }) => moments.length > 0).reverse();
}

function stepsIn(message: string): readonly StepView[] {
  const listed = message.split("\n\n").find((paragraph) => paragraph.startsWith("Steps:\n")) ?? "";
  return [...listed.matchAll(/^- (\w+) (.+?): (.*)$/gm)].map(([, action = "", target = "", reason = ""]) => {
    return { action, target, reason };
  });
}
