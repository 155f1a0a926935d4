import { sameJson } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { Lane, Phase } from "../../api/plan.ts";
import { type Work, write } from "../effects/work.ts";
import { WRITES } from "../facts/attempt.ts";
import type { Known } from "../facts/facts.ts";
import type { WaitKind } from "../facts/waits.ts";
import { amend } from "../record/draft.ts";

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
  // Each new process repeats an apply that the inventory has yet to note. If waiting for that started the clock, the
  // record's writes could keep getting ahead of the inventory's. A time that is still to come was written by a machine
  // whose clock is ahead.
  const starts = record.progressAt === undefined ? differs || waitsItself || has("wave") : record.progressAt > now;
  if (starts || (differs && out.progressed)) record.progressAt = now;
  if ((record.disruptedAt ?? now) > now) record.disruptedAt = now;
  if (!differs && !out.working && !waiting && !timed && !blocked && !has("wave"))
    amend(record, { progressAt: undefined, disruptedAt: undefined });
  record.stuckSince &&= undefined;

  const dirty =
    differs || record.progressAt !== seen.record?.progressAt || record.disruptedAt !== seen.record?.disruptedAt;
  const [actions, working] = [out.actions.splice(0), out.working];
  const change = { type: "WriteRecord", record, expectedVersion: seen.recordVersion } as const;
  const unwritable = dirty && write(work, WRITES.record, change, { token: seen.recordVersion ?? "" })?.refused;
  const [first] = out.actions;
  const lane = { key: keyOf(work.id), first, actions: dirty && !first ? [] : actions };

  const active = !unwritable && (dirty || working || timed);
  const overdue = !active && waiting && out.reached((record.progressAt ?? now) + deadlineMs);
  const busy = active || (waiting && !overdue && !unwritable && (!blocked || has("transit")));
  const phase = blocked || unwritable || overdue ? "Stalled" : busy || has("wave") ? "Progressing" : "Converged";
  // Where only plain objects are awaited, their own lane says whether waiting is of use.
  return { lane, phase, moving: (busy || inDoubt) && !(onlyObjects && !dirty), inDoubt };
}
