import { keyOf } from "../api/names.ts";
import type { InstanceReport, WorkloadReport } from "../api/plan.ts";
import type { ComingStep, Status } from "../status/index.ts";
import { describeOverride, describeUpgrade, holdsBack, workloadKeyOf, workloadNotes } from "../status/wording.ts";
import type { InstanceView, Stage, StepView, WorkloadView } from "./view.ts";

export function workloadViews(status: Status): readonly WorkloadView[] {
  const unsettled = new Map(
    status.unsettled?.filter(({ kind }) => kind === "Workload").map((one) => [keyOf(one), one]),
  );
  return status.workloads.map((report) => {
    const key = keyOf(report);
    const { phase, replicas, available, updated, waits } = report;
    const health = report.suspended !== undefined || (phase === "Converged" && waits.some(holdsBack)) ? "Held" : phase;
    const remaining = unsettled.get(key)?.remaining;
    const taken = health === "Converged" ? [] : status.steps.filter((step) => workloadKeyOf(step) === key);
    return {
      key,
      health,
      replicas,
      available,
      updated,
      notes: workloadNotes(report),
      upgrade: report.upgrade && describeUpgrade(report.upgrade),
      instances: instanceViews(
        report,
        health !== "Converged",
        taken.map(({ instance }) => instance),
        remaining,
      ),
      waits,
      remaining: remaining?.map(stepView),
      overrides: report.overrides.map(describeOverride),
    };
  });
}

function stepView({ action, kind, name, instance, reason, destructive }: ComingStep): StepView {
  return {
    action,
    target: kind === "Workload" && instance ? instance : `${kind} ${name}`,
    reason,
    destructive: destructive !== undefined,
  };
}

/** Those that have had their turn come first, in the order in which they had it, and then the others in theirs. */
function instanceViews(
  report: WorkloadReport,
  underWay: boolean,
  taken: readonly (string | undefined)[],
  remaining: readonly ComingStep[] = [],
): readonly InstanceView[] {
  const coming = remaining.map(({ instance }) => instance);
  const stageOf = ({ name, state, available, updated, condition }: InstanceReport): Stage => {
    if (state === "offline" || (!available && (condition === "stopped" || condition === "paused"))) return "off";
    if (!underWay) return available ? "well" : "down";
    const isDue = !updated || state === "leaving" || coming.includes(name);
    const hasBegun = name === taken.at(-1) ? isDue || !available : !available && updated;
    if (hasBegun && report.phase !== "Converged") return report.phase === "Stalled" ? "stuck" : "moving";
    if (isDue) return "waiting";
    if (!available) return "down";
    return report.updated < report.replicas || coming.length > 0 ? "done" : "well";
  };
  const views = report.instances
    .filter(({ state }) => state !== "retired")
    .map((instance): InstanceView => {
      const { name, role, revision, updated, node, pool, condition, available } = instance;
      const wait = report.waits.find(({ message }) => message.startsWith(`${name} waits: `))?.message;
      const shown = { name, role, revision, updated, node, pool, condition, available };
      return { ...shown, stage: stageOf(instance), wait: wait?.slice(`${name} waits: `.length) };
    });
  const placeOf = ({ name, stage }: InstanceView): number => {
    if (stage === "done") return taken.lastIndexOf(name) - taken.length - 1;
    if (stage === "moving" || stage === "stuck") return -1;
    return coming.includes(name) ? coming.indexOf(name) : coming.length;
  };
  if (!underWay) return views;
  // The engine gives a wait to one of them only.
  return views
    .sort((a, b) => placeOf(a) - placeOf(b))
    .map((view, index, sorted) => {
      const before = sorted[index - 1];
      const queues = view.stage === "waiting" && before && before.stage !== "done" && coming.includes(view.name);
      return queues && view.wait === undefined ? { ...view, wait: `${before.name} goes first` } : view;
    });
}
