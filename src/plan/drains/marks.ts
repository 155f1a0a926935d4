import { own } from "../../api/json.ts";
import type { Output } from "../effects/output.ts";
import { diagnose, type Work } from "../effects/work.ts";
import { writeKey } from "../facts/attempt.ts";
import type { ClosableBudget } from "../facts/budget.ts";
import { isAvailable, isUp } from "../facts/condition.ts";
import { deadlineMs, livePodOf } from "../facts/facts.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";

/** A budget that is closed for a fault stays so between scheduled runs. */
const FAULT_MS = 3_600_000;
/** For any other reason it opens soon after pawl has gone: within the progress deadline, as far as these allow. */
const [SHORTEST_MS, LONGEST_MS] = [20_000, 240_000];
/** Marks are renewed once less than this share of their time is left. */
const RENEWED_AT = 0.6;
const NO_MARKS = new Map<string, number>();

/** By instance, when each of the marks that are in force lapses. */
export function marksOf({ seen, now }: Work): ReadonlyMap<string, number> {
  return seen.marks ? new Map(Object.entries(seen.marks.until).filter(([, until]) => until > now)) : NO_MARKS;
}

/** Keeps the budget closed. False if pawl cannot. */
export function closeBudget(work: Work, out: Output, budget: ClosableBudget, forFault: boolean): boolean {
  const span = forFault ? FAULT_MS : Math.min(Math.max(deadlineMs(work), SHORTEST_MS), LONGEST_MS);
  const [marks, wanted] = [marksOf(work), toMark(work, budget)];
  const lasts = (until = 0): boolean => until <= work.now + span && !out.reached(until - span * RENEWED_AT);
  if (marks.size === wanted.length && wanted.every((name) => lasts(marks.get(name)))) return true;
  return mark(work, out, budget.name, wanted, span);
}

export function openBudget(work: Work, out: Output): void {
  if (work.seen.marks && marksOf(work).size > 0) mark(work, out, work.seen.marks.budget, [], 0);
}

/** Whether an attempt to close or open its budget has just been refused. */
export function cannotMark({ id, observed }: Work): boolean {
  return own(observed.attempts, writeKey(id, MARKING))?.result?.refused === true;
}

const MARKING = "mark the disruption budget";

function mark(work: Work, out: Output, name: string, instances: readonly string[], span: number): boolean {
  const change = { type: "MarkBudget", workload: work.id, name, instances, until: work.now + span } as const;
  const failure = out.offer({ key: writeKey(work.id, MARKING), token: `${name} ${instances} ${span}`, change });
  if (!failure?.refused) return true;
  const message = `Disruption budget ${name} cannot follow the gate of ${work.id.name}: ${failure.output}`;
  diagnose(work, "warning", "BudgetNotClosed", message);
  return false;
}

/**
 * As many Pods as the budget would let go. Unless it says otherwise, a budget that is short of healthy Pods also keeps
 * those that are down, so there each of them takes the place of a Ready one. It is marked for when it turns Ready.
 */
function toMark(work: Work, { slack, sparesNoneDown }: ClosableBudget): readonly string[] {
  const covered = work.record.instances.filter((one) => isStarted(one) && !one.daemon);
  const down = sparesNoneDown ? [] : covered.filter((one) => !isUp(work, one));
  const marks = marksOf(work);
  const rank = (one: Instance): number =>
    Number(!sparesNoneDown && isAvailable(work, one)) * 2 + Number(!marks.has(one.name));
  const up = covered.filter((one) => isUp(work, one)).sort((a, b) => rank(a) - rank(b));
  const chosen = [...down.slice(0, slack), ...up.slice(0, Math.max(0, slack - down.length))];
  return chosen.flatMap((one) => (livePodOf(work, one) ? one.name : [])).sort();
}
