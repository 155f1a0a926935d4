import type { Known } from "../facts/facts.ts";
import type { Work } from "./work.ts";

// A Workload has two clocks, and the step that earns it moves each. Nothing else in the record moves them, so work that
// goes round in circles runs into the deadline.

/** The work has got further, and the progress deadline starts again. It counts only if the record changes with it. */
export function noteProgress({ out }: Work<Known>): void {
  out.progressed = true;
}

/** Something has ended that may have changed the members' health or roles, so the gate asks them all again. */
export function noteDisruption({ record, now }: Work<Known>): void {
  record.disruptedAt = now;
}

/** A job has ended, which is both. */
export function noteJobDone(work: Work<Known>): void {
  noteProgress(work);
  noteDisruption(work);
}
