import { keyOf } from "../api/names.ts";
import type { Wait, WorkloadReport } from "../api/plan.ts";
import type { OperationEntry, RolloutState, Status, StatusPhase } from "./document.ts";

/**
 * A phase, unless that would mislead. `Held` is kept from what git says by a pause, a window or a suspension. `Drifted`
 * is left so under `--drift=report`. `Failed` has one of `failedOperations`. `AtRisk` has converged, and a
 * lasting fault leaves it unable to lose a member.
 */
export type Health = StatusPhase | "Failed" | "AtRisk" | "Held" | "Drifted";

const WORST_FIRST: readonly Health[] = [
  "Invalid",
  "Stalled",
  "Failed",
  "AtRisk",
  "Progressing",
  "Drifted",
  "Held",
  "Converged",
];

export function worstFirst<T>(items: readonly T[], healthOf: (item: T) => Health): readonly T[] {
  const ranked = items.map((item) => [WORST_FIRST.indexOf(healthOf(item)), item] as const);
  return ranked.sort(([a], [b]) => a - b).map(([, item]) => item);
}

/** Holds that leave nothing undone. Any other keeps the cluster from what git says, although it counts as done. */
const HARMLESS: ReadonlySet<string> = new Set(["Stopped", "VolumesRetained", "RecordKept"]);

export function holdsBack({ kind, code }: Wait): boolean {
  return kind === "hold" && !HARMLESS.has(code);
}

export function waitsOf({ waits, workloads }: Pick<Status, "waits" | "workloads">): readonly Wait[] {
  return [...waits, ...workloads.flatMap((report) => report.waits)];
}

/** A failure counts until its file is removed, or an Operation of its type succeeds later on the same Workload. */
export function failedOperations({ operations }: Status): readonly OperationEntry[] {
  const makesUpFor = (failed: OperationEntry) => (other: OperationEntry) =>
    other.phase === "Succeeded" &&
    other.type === failed.type &&
    workloadOf(other) === workloadOf(failed) &&
    (other.finishedAt ?? "") > (failed.finishedAt ?? "never");
  return operations.filter((one) => one.phase === "Failed" && !one.removed && !operations.some(makesUpFor(one)));
}

export function workloadOf({ namespace, workload }: OperationEntry): string {
  return keyOf({ namespace, name: workload });
}

function isLeftAlone({ suspended, gateKept }: WorkloadReport): boolean {
  return suspended !== undefined && !gateKept;
}

export function rolloutState(report: WorkloadReport): RolloutState {
  const { phase, waits } = report;
  if (isLeftAlone(report)) return "Held";
  return phase === "Converged" && waits.some(holdsBack) ? "Held" : phase;
}

function isAtRisk({ phase, atRisk }: WorkloadReport): boolean {
  return phase === "Converged" && atRisk?.fault === true;
}

/** Gives the health of each of the status's Workloads. */
export function workloadHealth(status: Status): (report: WorkloadReport) => Health {
  const failed = new Set(failedOperations(status).map(workloadOf));
  return (report) => {
    const state = rolloutState(report);
    if (state !== "Stalled" && failed.has(keyOf(report))) return "Failed";
    if (isAtRisk(report)) return "AtRisk";
    return report.drifted && report.phase === "Converged" && report.suspended === undefined ? "Drifted" : state;
  };
}

/** What keeps a status that is neither invalid nor stalled from being simply its phase, worst first. */
function caveats(status: Status): readonly (readonly [Health, words: string])[] {
  const { phase, workloads, suspensions, drift } = status;
  if (phase === "Invalid" || phase === "Stalled") return [];
  const isMoving = (report: WorkloadReport) => report.phase === "Progressing" && !isLeftAlone(report);
  const isStill =
    phase === "Converged" ||
    suspensions.some(({ workload }) => workload === undefined) ||
    (suspensions.length > 0 && status.objects.length === 0 && !workloads.some(isMoving));
  const isHeld = waitsOf(status).some((wait) => holdsBack(wait) && wait.code !== "DriftReported");
  const all = [
    [failedOperations(status).length > 0, "Failed", "an Operation has failed"],
    [workloads.some(isAtRisk), "AtRisk", "at risk"],
    [isStill && suspensions.length > 0, "Held", "suspended"],
    [isStill && drift.some(({ state }) => state === "open"), "Drifted", "drifted"],
    [isStill && suspensions.length === 0 && isHeld, "Held", "on hold"],
  ] as const;
  return all.flatMap(([applies, health, words]) => (applies ? [[health, words] as const] : []));
}

export function healthOf(status: Status): Health {
  return caveats(status)[0]?.[0] ?? status.phase;
}

/** What follows the phase where that alone would mislead: `, but on hold`. */
export function reservations(status: Status): string {
  const words = caveats(status).map(([, said]) => said);
  return words.length > 0 ? `, but ${words.reverse().join(" and ")}` : "";
}

const WORDS: Partial<Record<Health, string>> = { Held: "On hold", Failed: "Operation failed", AtRisk: "At risk" };

export function healthWord(health: Health): string {
  return WORDS[health] ?? health;
}
