import type { Operation } from "../api/desired.ts";
import { type Diagnostic, placeOf } from "../api/diagnostic.ts";
import { keyOf } from "../api/names.ts";
import type { Witness } from "../api/observed.ts";
import type { OperationReport } from "../api/plan.ts";
import type { OperationPhase } from "../api/record.ts";
import { formatTime, type OperationEntry } from "./document.ts";
import type { Format } from "./stored.ts";

/** Every Operation ever reported, oldest first. One file, so that the witness is one read however many there are. */
export interface History {
  readonly version: 1;
  readonly operations: readonly OperationEntry[];
}

export const HISTORY: Format<History> = { path: "history.json", version: 1, depth: 2 };

export function isFinished(phase: OperationPhase): boolean {
  return phase !== "Pending" && phase !== "Running";
}

/** Of an archived one the start is no longer known, and taking it as started is what cannot repeat it. */
function hasRun(entry: OperationEntry): boolean {
  return isFinished(entry.phase) && (entry.startedAt !== undefined || entry.archived === true);
}

export function witnessedOperations(history: readonly OperationEntry[]): Witness["operations"] {
  return Object.fromEntries(
    history.filter(hasRun).map((entry) => [keyOf(entry), { phase: entry.phase, digest: entry.digest }]),
  );
}

export interface Recorded {
  readonly history: readonly OperationEntry[];
  /** One for each report, filled in from the history where that knows more. */
  readonly current: readonly OperationEntry[];
}

export function recordOperations(
  known: readonly OperationEntry[],
  reports: readonly OperationReport[],
  commit: string,
  declared?: readonly Operation[],
): Recorded {
  const present = declared && new Set(declared.map(keyOf));
  const history = known.map(
    (entry): OperationEntry =>
      present && !present.has(keyOf(entry)) && hasRun(entry) ? { ...entry, removed: true } : entry,
  );
  const latest = new Map(known.map((entry, index) => [keyOf(entry), index]));
  const current = reports.map((report) => {
    const index = latest.get(keyOf(report)) ?? history.length;
    const old = history[index];
    const entry = entryOf(report, old?.digest === report.digest ? old.commit : commit);
    if (old && isAnotherRun(old, entry)) {
      history.push({ ...entry, commit });
      return { ...entry, commit };
    }
    const kept = old ? fuller(old, entry) : entry;
    history[index] = kept;
    // An Operation that waits for the witness is shown as waiting, though the history knows better.
    return isFinished(entry.phase) ? kept : entry;
  });
  return { history, current };
}

/** An Operation that comes back word for word is the one that has run, though its author most likely meant another. */
export function reusedNames(history: readonly OperationEntry[], declared: readonly Operation[]): readonly Diagnostic[] {
  const removed = new Map(history.filter((entry) => entry.removed).map((entry) => [keyOf(entry), entry]));
  return declared.flatMap((operation) => {
    const earlier = removed.get(keyOf(operation));
    if (!earlier) return [];
    const ending = `${earlier.phase}${earlier.finishedAt ? ` at ${earlier.finishedAt}` : ""}`;
    const message = `Operation ${operation.name} has run before (${ending}), and does not run again; to repeat it, give it another name`;
    return { severity: "notice", code: "OperationRanBefore", message, ...placeOf(operation.origin, "/metadata/name") };
  });
}

function entryOf({ startedAt, finishedAt, ...report }: OperationReport, commit: string): OperationEntry {
  const time = (at: number | undefined) => (at === undefined ? undefined : formatTime(at));
  return { ...report, startedAt: time(startedAt), finishedAt: time(finishedAt), commit };
}

function isAnotherRun(old: OperationEntry, entry: OperationEntry): boolean {
  return old.startedAt !== undefined && entry.startedAt !== undefined && old.startedAt !== entry.startedAt;
}

function fuller(old: OperationEntry, entry: OperationEntry): OperationEntry {
  const knowsLess = entry.archived === true || entry.startedAt === undefined;
  if (hasRun(old)) {
    const fillsIn = old.startedAt === undefined;
    return knowsLess || !isFinished(entry.phase) || (entry.phase === old.phase && !fillsIn) ? old : entry;
  }
  if (old.startedAt !== undefined && knowsLess) {
    // Its record is out of sight, which does not undo its start.
    return isFinished(entry.phase) ? { ...old, phase: entry.phase, message: entry.message } : old;
  }
  if (!entry.archived) return entry;
  return entry.phase === old.phase ? old : { ...old, phase: entry.phase, message: undefined, archived: true };
}
