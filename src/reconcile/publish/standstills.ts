import { keyOf, type Named } from "../../api/names.ts";
import { basisOf, type ObservedWorkload } from "../../api/observed.ts";
import type { WorkloadReport } from "../../api/plan.ts";
import type { Standstill } from "../../api/standstill.ts";
import { holdsBack } from "../../status/health.ts";
import { impasseOf } from "../../status/stalls.ts";
import type { Round } from "../cluster/executor.ts";

/** With no `standstill`, the one in the cluster is to go. */
export interface DueStandstill {
  readonly workload: Named;
  readonly standstill: Standstill | undefined;
}

/** Where the cluster does not yet say what this round has found. A rollout that goes well has none. */
export function dueStandstills({ plan, observed }: Round): readonly DueStandstill[] {
  const reports = new Map(plan.standing.workloads.map((report) => [keyOf(report), report]));
  // A record that is about to change would leave the standstill without its basis.
  const changing = new Set(plan.lanes.flatMap(({ key, first }) => (first ? key : [])));
  return Object.entries(observed.workloads).flatMap(([key, seen]) => {
    if (seen.ownedBy !== undefined || seen.unreadable !== undefined) return [];
    const report = reports.get(key);
    const standstill = report && !changing.has(key) ? standstillOf(report, seen) : undefined;
    // A message may hold a time, or go round with a Pod's restarts.
    const isSaid = (["phase", "code", "basis"] as const).every(
      (field) => standstill?.[field] === seen.standstill?.[field],
    );
    return isSaid ? [] : { workload: { namespace: seen.namespace, name: seen.name }, standstill };
  });
}

function standstillOf(report: WorkloadReport, seen: ObservedWorkload): Standstill | undefined {
  if (report.deleted || !(seen.record || typeof seen.statefulSet === "object")) return undefined;
  const { phase, statefulSet, waits, queue } = report;
  if (phase === "Stalled") return { phase, basis: basisOf(seen), statefulSet, ...impasseOf(report, seen) };
  // `pawl wait` reads a suspension itself, so that it is not told of one that has just been lifted.
  const hold = phase === "Converged" && queue && waits.find((wait) => holdsBack(wait) && wait.code !== "Suspended");
  return hold
    ? { phase: "Held", basis: basisOf(seen), statefulSet, code: hold.code, message: hold.message }
    : undefined;
}
