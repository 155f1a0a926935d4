import type { Operation } from "../../api/desired.ts";
import { placeOf } from "../../api/diagnostic.ts";
import { compareText, own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { Output } from "../effects/output.ts";
import { noteJobDone } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { type Declared, isRecordLost } from "../facts/facts.ts";
import { declaredValue, sameField, standingOverrides } from "../goal/overrides.ts";
import type { OperationEntry } from "../record/draft.ts";
import { archive, isFinished, type Ledger, operationDigest } from "./ledger.ts";
import { callOff, finish, refuse, withdraw } from "./progress.ts";
import { retarget } from "./start.ts";

const FORGOTTEN =
  "the record and the status branch's copy are both lost, so it may have run already; delete it, or rename it to run it";

const FOLDS_KEPT = 100;

/** Settles which overrides stand, once edits and finished Operations have had their say. */
export function settleOverrides(work: Work<Declared>): void {
  const { record } = work;
  // A live StatefulSet shows the overrides' own values, and would seem to have folded them.
  if (record.overrides.length > 0 && !work.form.byHand) {
    const isRunning = (name: string): boolean =>
      record.operations.some((one) => one.name === name && one.phase === "Running");
    const folded = record.overrides.filter(
      ({ target, value, base }) => value !== base && value === declaredValue(work.declared, target),
    );
    if (folded.length > 0) record.folded = [...(record.folded ?? []), ...folded].slice(-FOLDS_KEPT);
    record.overrides = standingOverrides(work.declared, record.overrides, isRunning);
  }
  retarget(work);
}

/**
 * Reverting a fold restores the old line and the Operation's file, and together they mean what they meant before. An
 * override whose file stayed is forgotten: going back to the old line is then an edit like any other.
 */
function restoreFolded(work: Work<Declared>, files: ReadonlyMap<string, Operation>): void {
  const { record } = work;
  const back = record.folded?.filter(({ operation }) => files.has(operation)) ?? [];
  if (back.length === 0 || work.form.byHand) return;
  const rest = record.folded?.filter((one) => !back.includes(one));
  record.folded = rest?.length ? rest : undefined;
  for (const one of back.toReversed()) {
    const isFree = !record.overrides.some((other) => sameField(one, other));
    if (isFree && declaredValue(work.declared, one.target) === one.base) record.overrides = [...record.overrides, one];
  }
  retarget(work);
}

/** Records the Operations that have arrived, and ends those that were cancelled. */
export function receiveOperations(work: Work<Declared>, operations: readonly Operation[], ledger: Ledger): void {
  const { record } = work;
  if (operations.length + record.operations.length === 0) return;
  const declared = new Map(operations.map((operation) => [operation.name, operation]));
  restoreFolded(work, declared);
  admit(work, operations, ledger);
  for (const entry of record.operations) {
    const operation = declared.get(entry.name);
    if (isFinished(entry) || (operation && !operation.cancel)) continue;
    if (entry.phase === "Running") withdraw(work, entry);
    finish(work, entry, "Cancelled", operation ? "cancel was set" : "its file was removed");
  }
}

export function reportEdit(out: Output, operation: Operation): void {
  const message = `Operation ${operation.name} has already started, so it cannot be edited; undo the edit, and write a new Operation under another name`;
  out.diagnose("error", "OperationEdited", message, placeOf(operation.origin, "/spec"));
}

function admit(work: Work<Declared>, operations: readonly Operation[], ledger: Ledger): void {
  const { record, out, observed } = work;
  const arrival = Math.max(0, ...record.operations.map((entry) => entry.arrival)) + 1;
  const entries = new Map(record.operations.map((entry) => [entry.name, entry]));
  const recordLost = isRecordLost(work);
  const forgotten = recordLost && !own(observed.witness.records, keyOf(work.id));
  const arrived: OperationEntry[] = [];
  for (const operation of operations) {
    const { name, request } = operation;
    const digest = operationDigest(operation);
    const entry = entries.get(name);
    const ending = ledger.endingOf(operation);
    const started = entry?.startedAt === undefined ? ending : entry;
    if (started && started.digest !== digest) reportEdit(out, operation);
    // The record may be an older one, restored from the status branch.
    if (ending && entry && !isFinished(entry)) {
      callOff(work, entry);
      finish(work, entry, ending.phase);
    }
    if (started || entry?.digest === digest) continue;
    if (!entry && observed.witness.unreadable !== undefined) {
      out.wait(
        "blocked",
        "WitnessUnreadable",
        `Operation ${name} waits: the status branch, which knows whether it has run, could not be read (${observed.witness.unreadable})`,
      );
      continue;
    }
    if (entry) record.operations = record.operations.filter((one) => one !== entry);
    const fresh: OperationEntry = { name, type: request.type, digest, phase: "Pending", arrival, participants: [] };
    if (forgotten) refuse(work, fresh, { pointer: "/metadata/name", message: FORGOTTEN });
    arrived.push(fresh);
  }
  // One that never started is forgotten with its file, so that its name is free again.
  const names = new Set(operations.map(({ name }) => name));
  record.operations = record.operations.filter(
    (one) => one.startedAt !== undefined || !isFinished(one) || names.has(one.name),
  );
  // Only when the record is written anyway, so that a plan with nothing to do writes nothing.
  if (arrived.length > 0) archive(work, operations);
  if (arrived.length > 0) noteJobDone(work);
  record.operations.push(...inOrder(arrived, operations));
}

/** By name, each after those of the same commit that it names in `after`. */
function inOrder(entries: readonly OperationEntry[], operations: readonly Operation[]): readonly OperationEntry[] {
  const left = new Map([...entries].sort((a, b) => compareText(a.name, b.name)).map((entry) => [entry.name, entry]));
  const after = new Map(left.size > 1 ? operations.map((operation) => [operation.name, operation.after]) : []);
  const ordered: OperationEntry[] = [];
  const visit = (name: string): void => {
    const entry = left.get(name);
    if (!entry) return;
    left.delete(name);
    for (const earlier of after.get(name) ?? []) visit(earlier);
    ordered.push(entry);
  };
  for (const name of left.keys()) visit(name);
  return ordered;
}
