import { noteProgress } from "../effects/progress.ts";
import { conditionOf, hasFailed, isParked } from "../facts/condition.ts";
import type { Hindrance } from "../facts/waits.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import { isOnlyAsking, type Verdict } from "../gate/need.ts";
import { othersAvailable, roleHandedOver } from "../gate/quorum.ts";
import { SIBLINGS, waitForSibling } from "../gate/siblings.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import type { Activity, Job, Turn } from "./activity.ts";
import { callOffHandOver } from "./gate.ts";
import { firstToGo, likelyFirst } from "./order.ts";

// Who goes next is decided here and nowhere else, from the record and the instances' conditions. Only then are the hooks
// asked whether that job may go, so the order never hangs on which hook answers first.

/** The jobs of one Workload and one activity that have the same rank. */
interface Line {
  readonly turn: Turn;
  readonly activity: Activity;
  readonly rank: number;
  readonly jobs: Job[];
}

/** Lower goes first, and within a rank the order is the table's. */
function rankOf(activity: Activity, job: Job): number {
  const [{ inPlace }, { stage, repairs, watching, resumes }] = [activity, job];
  // A resize or a reload takes nothing from an instance that has failed, so that repair overtakes even a job that is busy.
  // It waits only for another change in place, whose effect could not be told from its own.
  if (inPlace && stage === "busy") return 0;
  if (inPlace && repairs) return watching ? 2 : 1;
  // If two jobs are busy, as after a forced restart, the one that has a step to take waits for the other to end.
  if (stage === "busy") return watching ? 3 : 4;
  // A hand-over begins its job. One that got in between could hand the role back, time after time.
  const hasBegun = stage === "begun" || (resumes && isHandingOver(activity, job));
  return repairs ? 5 : hasBegun ? 6 : 7;
}

function isHandingOver(activity: Activity, job: Job): boolean {
  return job.subject.switchover !== undefined && !job.watching && activity.needs(job).includes(roleHandedOver);
}

/** The job that has the `disrupt` lane, and its Workload. */
export interface Holder {
  readonly turn: Turn;
  readonly job?: Job;
}

/**
 * Lets each activity of the table carry on, and gives the `disrupt` lane to one job. The Workloads of a group share that
 * lane, and `turns` has them in their order.
 */
export function runQueue(turns: readonly Turn[], table: readonly Activity[]): Holder | undefined {
  const lines = turns.flatMap((turn) => linesOf(turn, table));
  lines.sort((a, b) => a.rank - b.rank || table.indexOf(a.activity) - table.indexOf(b.activity));
  if (turns.length > 1) shareClocks(turns, lines);
  let holder: Holder | undefined;
  for (const [index, line] of lines.entries()) {
    const { head, keeps } = takeTurn(line);
    if (head) sayWhoIsAhead(line, head, keeps ? lines.slice(index + 1) : []);
    if (keeps) holder = { turn: line.turn, job: head };
    if (keeps) break;
  }
  for (const { gate } of turns) gate.recount();
  return holder;
}

function linesOf(turn: Turn, table: readonly Activity[]): readonly Line[] {
  const lines: Line[] = [];
  const lineUp = (activity: Activity, jobs: readonly Job[]): void => {
    for (const job of jobs) {
      const rank = rankOf(activity, job);
      const line = lines.findLast((one) => one.activity === activity && one.rank === rank);
      if (line) line.jobs.push(job);
      else lines.push({ turn, activity, rank, jobs: [job] });
    }
  };
  for (const activity of table) activity.follow?.(turn);
  for (const activity of table) if (activity.lane !== "disrupt") lineUp(activity, runAtOnce(turn, activity));
  for (const activity of table) if (activity.lane === "disrupt") lineUp(activity, activity.due(turn));
  for (const instance of turn.work.record.instances)
    if (instance.switchover && !instance.exit && !needsHandOver(lines, instance)) callOffHandOver(turn.work, instance);
  return lines;
}

function needsHandOver(lines: readonly Line[], instance: Instance): boolean {
  return lines.some(({ activity, jobs }) =>
    jobs.some((job) => job.subject === instance && isHandingOver(activity, job)),
  );
}

/** What ends in one Workload may change the health of its siblings, and is progress for those that wait. */
function shareClocks(turns: readonly Turn[], lines: readonly Line[]): void {
  const latest = Math.max(...turns.map(({ work }) => work.record.disruptedAt ?? 0));
  for (const { work } of lines.map(({ turn }) => turn)) {
    if ((work.record.disruptedAt ?? 0) >= latest) continue;
    work.record.disruptedAt = latest;
    noteProgress(work);
  }
}

/** Runs the jobs of the other two lanes. Returns the newcomers, which keep their row's place in the `disrupt` lane. */
function runAtOnce(turn: Turn, activity: Activity): readonly Job[] {
  const [jobs, placed]: [readonly Job[], Job[]] = [activity.due(turn), []];
  for (const job of jobs) {
    const isHindered = standsAside(attempt(turn, activity, job));
    if (activity.lane === "admit" && !isHindered && !isParked(turn.work, job.subject))
      placed.push({ subject: job.subject, watching: true });
  }
  if (jobs.length > 0) turn.gate.recount();
  return placed;
}

function attempt(turn: Turn, activity: Activity, job: Job): Verdict {
  const needs = activity.needs(job);
  // A repair takes nothing from the siblings, so it waits for none of them.
  const isShared = turn.work.siblings && !hasFailed(turn.work, job.subject) && needs.includes(othersAvailable);
  const verdict = turn.gate.ask(isShared ? [...SIBLINGS, ...needs] : needs, job);
  if (verdict.go === "now") activity.step(turn, job);
  return verdict;
}

function standsAside(verdict: Verdict): boolean {
  return verdict.go === "later" && verdict.standsAside === true;
}

/** Tries the line's first job. Unless that `keeps` the lane, the turn passes to the next line. */
function takeTurn({ turn, activity, jobs }: Line): { readonly head?: Job; readonly keeps: boolean } {
  const { out } = turn.work;
  if (activity.together) {
    const head = jobs.filter((job) => !standsAside(attempt(turn, activity, job)))[0];
    return { head, keeps: head !== undefined };
  }
  const head = choose(turn, activity, jobs);
  if (!head) return { head: likelyNext(turn, activity, jobs), keeps: true };
  const verdict = head.watching ? undefined : attempt(turn, activity, head);
  if (verdict && standsAside(verdict) && head.stage !== "busy") return { head, keeps: false };
  const probes = verdict && isOnlyAsking(verdict);
  const acts = out.actions.some(({ step }) => step?.instance === head.subject.name);
  return { head, keeps: probes || acts || head.givesWayAt === undefined || !out.reached(head.givesWayAt) };
}

/** Nothing, while the answers that decide it are outstanding. The activity keeps the turn meanwhile. */
function choose(turn: Turn, activity: Activity, jobs: readonly Job[]): Job | undefined {
  const { work, gate } = turn;
  const { missed } = gate.facts.census;
  if (jobs.some(isSettled)) return likelyNext(turn, activity, jobs);
  // Faults that began together are confirmed one after another. Which is repaired first must not hang on that.
  const isUnconfirmed = (one: Instance): boolean =>
    one.membership === "joined" && conditionOf(work, one).inDoubt === true;
  if (jobs[0]?.repairs && missed.some(isUnconfirmed)) return undefined;
  // The roles do not matter while the gate is shut whoever is next.
  const subjects = jobs.map(({ subject }) => subject);
  const inLine = new Set(missed.length > 0 ? subjects : []);
  const isShut = missed.some((one) => one.state === "active" && isStarted(one) && !inLine.has(one));
  if (activity.first || isShut) return likelyNext(turn, activity, jobs);
  const { first } = work.out.note(firstToGo(work, subjects, "the rollout"));
  return jobs.findLast(({ subject }) => subject === first);
}

/** It has had the turn before, so nobody in its line can be ahead of it. */
function isSettled({ stage, resumes, watching }: Job): boolean {
  return Boolean(stage || resumes || watching);
}

/** The line's first job as far as can be told without asking a hook. */
function likelyNext({ work }: Turn, activity: Activity, jobs: readonly Job[]): Job | undefined {
  const settled = jobs[0]?.watching ? jobs[0] : jobs.findLast(isSettled);
  return settled ?? (activity.first ?? likelyFirst)(work, jobs);
}

/** The next job of each other activity says whom it is behind, and so does every leaver. It speaks for the rest. */
function sayWhoIsAhead(ahead: Line, head: Job, behind: readonly Line[]): void {
  const heard = head.watching ? [] : [ahead];
  for (const line of [ahead, ...behind]) {
    const { turn, activity, jobs } = line;
    const isWaiting = (job: Job): boolean => !job.watching && job !== head && !(activity.together && line === ahead);
    const isHeard = heard.some((one) => one.turn === turn && one.activity === activity);
    const next = isHeard ? undefined : likelyNext(turn, activity, jobs.filter(isWaiting));
    if (next) heard.push(line);
    for (const { subject } of jobs.filter((one) => one === next || (one.subject.exit && isWaiting(one))).reverse())
      turn.work.out.say((turn === ahead.turn ? waitBecause : waitForSibling)(subject, whyBehind(subject, ahead, head)));
  }
}

function whyBehind(subject: Instance, { turn: { work }, activity: { doing } }: Line, head: Job): Hindrance {
  if (head.tells) return head.tells;
  const { why } = conditionOf(work, head.subject);
  const hasBegun = head.stage !== undefined || head.watching;
  const isOwn = head.subject === subject;
  const first = hindrance("Queued", isOwn ? "has other work that goes first" : "goes first", "hold");
  const what = hasBegun ? ((isOwn ? undefined : why) ?? doing ?? first) : first;
  // As a timer, the wait keeps a run going until the job ahead gives way.
  const kind = (head.givesWayAt ?? 0) > work.now ? "timer" : what.kind;
  return hindrance(what.code, `${isOwn ? "it" : head.subject.name} ${what.text}`, kind);
}
