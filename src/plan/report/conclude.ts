import { sameJson } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { Lane, Phase } from "../../api/plan.ts";
import type { WorkloadRecord } from "../../api/record.ts";
import { type Work, write } from "../effects/work.ts";
import { WRITES } from "../facts/attempt.ts";
import type { Known } from "../facts/facts.ts";
import type { WaitKind } from "../facts/waits.ts";
import { amend, type Instance } from "../record/draft.ts";

export interface Conclusion {
  readonly lane: Lane;
  readonly phase: Phase;
  /** Waiting for it is of use. */
  readonly moving: boolean;
  readonly inDoubt?: boolean;
}

/**
 * Keeps the progress clock, puts the record's write ahead of the actions, and names the phase. Even a stalled run
 * stays while an instance's fault is `inDoubt`, since a fault that lasts may open the gate for its cure.
 */
export function conclude(work: Work<Known>, deadlineMs: number, inDoubt = false): Conclusion {
  const { record, seen, out, now } = work;
  const has = (kind: WaitKind): boolean => out.kinds.has(kind);
  // A question that is asked over and over is no timer, or the deadline could never come.
  const timed = has("timer") || (has("asking") && out.working);
  const waitsItself = has("progress") || has("transit") || (has("asking") && !out.working);
  const waiting = waitsItself || has("objects");
  const blocked = has("blocked");
  const onlyObjects =
    !out.working && [...out.kinds].every((kind) => kind === "hold" || kind === "objects" || kind === "wave");
  const differs = !sameJson(record, seen.record);
  const changed = differs && !isOnlyReworded(record, seen.record);
  if (changed)
    record.stuckSince = isOnlyRetry(record, seen.record) ? (record.stuckSince ?? record.progressAt) : undefined;
  // Each new process repeats an apply that the inventory has yet to note. If waiting for that started the clock, the
  // record's writes could keep getting ahead of the inventory's. A time that is still to come was written by a machine
  // whose clock is ahead.
  if (changed || (record.progressAt === undefined ? waitsItself || has("wave") : record.progressAt > now))
    record.progressAt = now;
  if (!changed && !out.working && !waiting && !timed && !blocked && !has("wave"))
    amend(record, { progressAt: undefined, stuckSince: undefined });

  const dirty = differs || record.progressAt !== seen.record?.progressAt;
  const [actions, working] = [out.actions.splice(0), out.working];
  const change = { type: "WriteRecord", record, expectedVersion: seen.recordVersion } as const;
  const unwritable = dirty && write(work, WRITES.record, change, { token: seen.recordVersion ?? "" })?.refused;
  const [first] = out.actions;
  const lane = { key: keyOf(work.id), first, actions: dirty && !first ? [] : actions };

  const active = !unwritable && (dirty || working || timed);
  const stuck = record.stuckSince !== undefined && (active || waiting) && out.reached(record.stuckSince + deadlineMs);
  const overdue = stuck || (!active && waiting && out.reached((record.progressAt ?? now) + deadlineMs));
  const busy = active || (waiting && !overdue && !unwritable && (!blocked || has("transit")));
  const phase = blocked || unwritable || overdue ? "Stalled" : busy || has("wave") ? "Progressing" : "Converged";
  // Where only plain objects are awaited, their own lane says whether waiting is of use.
  return { lane, phase, moving: (busy || inDoubt) && !(onlyObjects && !dirty), inDoubt };
}

/** Whether all that differs is why queued Operations wait. The deadline itself can change that, by letting one overtake. */
function isOnlyReworded(record: WorkloadRecord, stored: WorkloadRecord | undefined): boolean {
  if (!stored || !record.operations.some(({ phase }) => phase === "Pending")) return false;
  const operations = record.operations.map((one, index) =>
    one.phase === "Pending" ? { ...one, message: stored.operations[index]?.message } : one,
  );
  return sameJson({ ...record, operations }, stored);
}

/** Whether all that differs is restarts that have been called off, and have not got past `beforeRestart` since. */
function isOnlyRetry(record: WorkloadRecord, stored: WorkloadRecord | undefined): boolean {
  const isRetried = ({ calledOff, restart }: Instance): boolean => calledOff !== undefined && !restart?.before?.done;
  if (!stored || !record.instances.some(isRetried)) return false;
  const instances = record.instances.map((one, index) => {
    const { restart, calledOff } = stored.instances[index] ?? {};
    return isRetried(one) ? { ...one, restart, calledOff } : one;
  });
  return sameJson({ ...record, instances }, stored);
}
