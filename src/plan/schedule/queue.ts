import { conditionOf, isParked } from "../facts/condition.ts";
import { hindrance, type Waiting, waitBecause } from "../facts/waits.ts";
import { isOnlyAsking, type Verdict } from "../gate/need.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import type { Activity, Job, Turn } from "./activity.ts";
import { firstToGo, likelyFirst } from "./order.ts";

// Who goes next is decided here and nowhere else, from the record and the instances' conditions. Only then are the hooks
// asked whether that job may go, so the order never hangs on which hook answers first.

/** The jobs of one activity that have the same rank. */
interface Line {
  readonly activity: Activity;
  readonly rank: number;
  readonly jobs: Job[];
}

/** Lower goes first, and within a rank the order is the table's. */
function rankOf({ inPlace }: Activity, { stage, repairs, watching }: Job): number {
  // A resize or a reload takes nothing from an instance that has failed, so that repair overtakes even a job that is busy.
  // It waits only for another change in place, whose effect could not be told from its own.
  if (inPlace && stage === "busy") return 0;
  if (inPlace && repairs) return watching ? 2 : 1;
  // If two jobs are busy, as after a forced restart, the one that has a step to take waits for the other to end.
  if (stage === "busy") return watching ? 3 : 4;
  return repairs ? 5 : stage === "begun" ? 6 : 7;
}

/** Lets each activity of the table carry on, and gives the `disrupt` lane to one job. */
export function runQueue(turn: Turn, table: readonly Activity[]): void {
  for (const activity of table) activity.follow?.(turn);
  const lines: Line[] = [];
  for (const activity of table) if (activity.lane !== "disrupt") lineUp(lines, activity, runAtOnce(turn, activity));
  for (const activity of table) if (activity.lane === "disrupt") lineUp(lines, activity, activity.due(turn));
  lines.sort((a, b) => a.rank - b.rank || table.indexOf(a.activity) - table.indexOf(b.activity));
  for (const [index, line] of lines.entries()) {
    const { head, keeps } = takeTurn(turn, line);
    if (head) sayWhoIsAhead(turn, line, head, keeps ? lines.slice(index + 1) : []);
    if (keeps) break;
  }
  turn.gate.recount();
}

function lineUp(lines: Line[], activity: Activity, jobs: readonly Job[]): void {
  for (const job of jobs) {
    const rank = rankOf(activity, job);
    const line = lines.findLast((one) => one.activity === activity && one.rank === rank);
    if (line) line.jobs.push(job);
    else lines.push({ activity, rank, jobs: [job] });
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
  const verdict = turn.gate.ask(activity.needs(job), job);
  if (verdict.go === "now") activity.step(turn, job);
  return verdict;
}

function standsAside(verdict: Verdict): boolean {
  return verdict.go === "later" && verdict.standsAside === true;
}

/** Tries the line's first job. Unless that `keeps` the lane, the turn passes to the next line. */
function takeTurn(turn: Turn, { activity, jobs }: Line): { readonly head?: Job; readonly keeps: boolean } {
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
function sayWhoIsAhead(turn: Turn, ahead: Line, head: Job, behind: readonly Line[]): void {
  const heard = new Set(head.watching ? [] : [ahead.activity]);
  for (const { activity, jobs } of [ahead, ...behind]) {
    const isWaiting = (job: Job): boolean =>
      !job.watching && job !== head && !(activity.together && jobs === ahead.jobs);
    const next = heard.has(activity) ? undefined : likelyNext(turn, activity, jobs.filter(isWaiting));
    if (next) heard.add(activity);
    for (const job of jobs.filter((one) => one === next || (one.subject.exit && isWaiting(one))).reverse())
      turn.work.out.say(waitBehind(turn, job, ahead.activity, head));
  }
}

function waitBehind({ work }: Turn, { subject }: Job, { doing }: Activity, head: Job): Waiting {
  if (head.tells) return waitBecause(subject, head.tells);
  const { why } = conditionOf(work, head.subject);
  const hasBegun = head.stage !== undefined || head.watching;
  const isOwn = head.subject === subject;
  const first = hindrance("Queued", isOwn ? "has other work that goes first" : "goes first", "hold");
  const what = hasBegun ? ((isOwn ? undefined : why) ?? doing ?? first) : first;
  // As a timer, the wait keeps a run going until the job ahead gives way.
  const kind = (head.givesWayAt ?? 0) > work.now ? "timer" : what.kind;
  return waitBecause(subject, hindrance(what.code, `${isOwn ? "it" : head.subject.name} ${what.text}`, kind));
}
