import { groupBy } from "../api/groups.ts";
import { keyOf } from "../api/names.ts";
import type { InstanceReport, WorkloadReport } from "../api/plan.ts";
import type { Group, Status, Unsettled } from "./document.ts";
import { rolloutState } from "./health.ts";

/** Where an instance stands in the work that is under way. One that has no part in that is `well`, `unavailable` or `off`. */
export type Stage = "well" | "done" | "moving" | "stuck" | "waiting" | "unavailable" | "off";

export interface Turn extends InstanceReport {
  readonly stage: Stage;
  /** From 1, if it has a part in the work and its place is known. */
  readonly place?: number;
}

/** By Workload key. */
export function unsettledWorkloads({ unsettled = [] }: Pick<Status, "unsettled">): ReadonlyMap<string, Unsettled> {
  return new Map(unsettled.filter(({ kind }) => kind === "Workload").map((one) => [keyOf(one), one]));
}

/** A Workload's instances: those that have had their turn, then those that are due, each in order, then the rest. */
export function turnsOf(
  report: WorkloadReport,
  { taken = [], remaining = [] }: Partial<Unsettled> = {},
): readonly Turn[] {
  const state = rolloutState(report);
  const present = report.instances.filter((instance) => instance.state !== "retired");
  const [queue, begun] = [new Set(report.queue), new Set(taken)];
  // Only the forecast knows of newcomers and leavers, and these go before any restart.
  const foreseen = remaining.flatMap(({ instance }) => instance ?? []);
  const order = new Set([...[...taken, ...foreseen].filter((name) => !queue.has(name)), ...queue]);
  const names = new Set(state === "Converged" ? [] : present.map(({ name }) => name));
  const places = new Map([...order].filter((name) => names.has(name)).map((name, index) => [name, index + 1]));

  const stageOf = ({ name, state: life, available, updated, condition }: InstanceReport): Stage => {
    if (life === "offline" || (!available && (condition === "stopped" || condition === "paused"))) return "off";
    if (state === "Converged") return available ? "well" : "unavailable";
    const isDue = !updated || life === "leaving" || queue.has(name) || (places.has(name) && !begun.has(name));
    const isAtWork = begun.has(name) && (isDue ? name === taken.at(-1) || !available : !available);
    if (isAtWork && state !== "Held") return state === "Stalled" ? "stuck" : "moving";
    // One that has yet to be created is only waiting.
    if (!available) return isDue && !updated && !queue.has(name) && !begun.has(name) ? "waiting" : "unavailable";
    return isDue ? "waiting" : begun.has(name) ? "done" : "well";
  };
  return present
    .map((instance): Turn => ({ ...instance, stage: stageOf(instance), place: places.get(instance.name) }))
    .sort((a, b) => (a.place ?? present.length + 1) - (b.place ?? present.length + 1));
}

/** A group's work, as one sequence. It has no turns while the group is at rest. */
export interface Sequence extends Group {
  readonly turns: readonly (Turn & { readonly workload: string })[];
}

export interface Turns {
  readonly sequences: readonly Sequence[];
  /** In a group, its instances have the places that they have in the sequence. */
  of(report: WorkloadReport): readonly Turn[];
}

export function turnsIn(status: Status): Turns {
  const unsettled = unsettledWorkloads(status);
  const alone = (report: WorkloadReport) => turnsOf(report, unsettled.get(keyOf(report)));
  const reports = new Map(status.groups && status.workloads.map((report) => [keyOf(report), report]));
  const grouped = new Map<string, readonly Turn[]>();
  const sequences = (status.groups ?? []).map((group): Sequence => {
    const { namespace, workloads, taken = [] } = group;
    const all = workloads.flatMap((workload) => {
      const report = reports.get(keyOf({ namespace, name: workload }));
      return report ? alone(report).map((turn) => ({ ...turn, workload })) : [];
    });
    const begun = taken.flatMap((name) => all.find((turn) => turn.name === name && turn.stage !== "waiting") ?? []);
    const order = new Set([...begun, ...all.filter(({ place }) => place !== undefined)]);
    // A Workload that has converged no longer tells that its instances have had their turn.
    const turns = [...order].map((turn, index) => {
      return { ...turn, place: index + 1, stage: turn.stage === "well" ? "done" : turn.stage } as const;
    });
    const byWorkload = groupBy([...turns, ...all.filter((turn) => !order.has(turn))], ({ workload }) => workload);
    for (const [name, own] of byWorkload) grouped.set(keyOf({ namespace, name }), own);
    return { ...group, turns };
  });
  return { sequences, of: (report) => grouped.get(keyOf(report)) ?? alone(report) };
}

export function describeGroup(group: Group): string {
  return `Group ${group.name} in ${group.namespace} shares one gate: ${group.workloads.join(", then ")}`;
}

/** `1. done`, for a cell of a table. */
export function describeTurn({ place, stage }: Partial<Turn>): string {
  return place === undefined ? "" : `${place}. ${stage}`;
}
