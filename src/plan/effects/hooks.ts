import type { Step } from "../../api/action.ts";
import type { Hook, HookName, Probe } from "../../api/desired.ts";
import type { Attempt, AttemptResult } from "../../api/observed.ts";
import type { Switchover, Task } from "../../api/record.ts";
import {
  attemptAt,
  type Call,
  isActing,
  lastWords,
  peerBehind,
  prepare,
  resultOf,
  taskResult,
  taskToken,
} from "../facts/answers.ts";
import type { WaitCode } from "../facts/codes.ts";
import { type Declared, deadlineMs } from "../facts/facts.ts";
import { hindrance, noPodBefore, type WaitKind, waitBecause } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { noteProgress } from "./progress.ts";
import { instanceStep } from "./steps.ts";
import type { Work } from "./work.ts";

/** The pause before a switchover that has left the role in place is tried again. It is as long as all tries so far. */
const SWITCHOVER_PAUSE = { leastMs: 20_000, mostMs: 300_000 };
/** A hook that ends sooner is not worth a write of the record. */
const LONG_RUN_MS = 30_000;
/** The role gets this long to move after the hook, even past the progress deadline. */
const ROLE_MOVE_MS = 10_000;

/** Asks for one run. Returns why it cannot be made, if it cannot. */
function run(
  work: Work<Declared>,
  call: Call,
  probe: Probe,
  subject: Instance,
  token: string,
  step?: Step,
): string | undefined {
  const { obstacle, question } = prepare(work, call, probe, subject, token);
  work.out.ask(question && step && !obstacle ? { ...question, step } : question);
  return obstacle;
}

/** A probe that pawl could not ask has not said that the work is unfinished. */
function isHeard(answer: AttemptResult | undefined): boolean {
  return answer !== undefined && !answer.unheard;
}

/** For an attempt that is running: whether it is past its timeout, and the `busyUntil` to record for it. */
function watchAttempt(work: Work<Declared>, hook: Hook, { since = work.now }: Attempt) {
  const timeoutAt = since + hook.timeoutSeconds * 1000;
  if (work.out.reached(timeoutAt)) return { overdue: true, busyUntil: timeoutAt + deadlineMs(work) };
  return { overdue: false, busyUntil: work.out.reached(since + LONG_RUN_MS) ? timeoutAt : undefined };
}

interface TaskOptions {
  readonly step?: Step;
  readonly candidate?: string;
  /** An Operation's own. */
  readonly hook?: Hook;
  /** Asked before each attempt, since a retry may come long after the gate was passed. It says why not. */
  readonly isSafe?: () => boolean;
  /** It only undoes an earlier hook, so its success is no progress. */
  readonly undoes?: boolean;
  /** Its last success has come to nothing, and does not count. */
  readonly again?: boolean;
}

/** Takes a hook one move towards completion, and says what it waits for. A hook that is not declared is done. */
export function advance(
  work: Work<Declared>,
  name: Call["hook"],
  subject: Instance,
  task: Task,
  options: TaskOptions = {},
): Task {
  if (task.done) return task;
  const hook = name === "run" ? options.hook : work.workload.hooks[name];
  const call: Call = { hook: name, part: "hook", subject: subject.name, candidate: options.candidate };
  const token = taskToken(hook, task);
  const last = resultOf(work, call, token);
  const waiting = (still: Task, code: WaitCode, text: string, kind?: WaitKind): Task => {
    work.out.say(waitBecause(subject, hindrance(code, `its ${name} ${text}`, kind)));
    return still;
  };
  const underWay = (still: Task): Task =>
    last && !last.ok
      ? waiting(still, "HookFailing", `hook says: ${lastWords(last)}`)
      : waiting(still, "HookRunning", "hook is running", "timer");
  const cannotRun = (still: Task, probe: Probe, text: string): Task => {
    const peer = peerBehind(work, probe, subject);
    return peer
      ? waiting(still, "StartsInOrder", `hook needs ${peer.name}, which ${noPodBefore(subject)}`)
      : waiting(still, "HookCannotRun", text);
  };

  const attempt = attemptAt(work, name, subject.name);
  if (hook && attempt?.running && attempt.token === token) {
    const { busyUntil = task.busyUntil, overdue } = watchAttempt(work, hook, attempt);
    const text = `hook has run for longer than its ${hook.timeoutSeconds}s; pawl awaits its end, and starts no second one`;
    const busy = busyUntil === task.busyUntil ? task : { ...task, busyUntil };
    return overdue ? waiting(busy, "HookRunning", text) : underWay(busy);
  }
  if (isActing(work, subject)) return underWay(task);
  if (!hook) return { ...task, done: true };
  if (task.busyUntil !== undefined && isHeard(last))
    return advance(work, name, subject, { ...task, busyUntil: undefined }, options);
  const next: Task = last?.ok && !options.again ? { ...task, accepted: true } : task;
  const probe: Call = { ...call, part: "until", accepted: next.accepted };
  const probeToken = `${token} ${next.accepted ?? last?.finishedAt}`;
  const answer = hook.until && resultOf(work, probe, probeToken);
  const done = hook.until ? answer?.ok : next.accepted;
  if ((done || next.accepted !== task.accepted) && !options.undoes) noteProgress(work);
  if (done) return { ...next, done: true };
  // Each attempt at the hook needs an answer of its own; once the hook has succeeded, only the probe is repeated.
  if (hook.until && (!isHeard(answer) || next.accepted)) {
    const obstacle = run(work, probe, hook.until, subject, probeToken);
    if (obstacle) return cannotRun(next, hook.until, `hook cannot be checked: ${obstacle}`);
    if (!answer) return underWay(next);
    return isHeard(answer)
      ? waiting(next, "HookIncomplete", `is not complete: ${lastWords(answer)}`, "transit")
      : waiting(next, "HookCannotRun", `cannot be checked: ${lastWords(answer)}`, "transit");
  }
  const isUnseen = next.busyUntil !== undefined && !work.out.reached(next.busyUntil);
  if (isUnseen) waiting(next, "HookRunning", "hook may still be running from before pawl lost sight of it", "timer");
  const safe = !isUnseen && (options.isSafe?.() ?? true);
  const obstacle = safe ? run(work, call, hook, subject, token, options.step) : undefined;
  // The work may be done by hand while the hook cannot run.
  if ((obstacle || !safe) && hook.until) run(work, probe, hook.until, subject, probeToken);
  if (!safe) return next;
  return obstacle ? cannotRun(next, hook, `hook cannot run: ${obstacle}`) : underWay(next);
}

/** Whether the hook's `until` probe says, when asked anew at `since`, that it is complete. Undefined until it answers. */
export function isComplete(work: Work, name: HookName, subject: Instance, since: number): boolean | undefined {
  const until = work.workload.hooks[name]?.until;
  if (!until) return false;
  const call: Call = { hook: name, part: "until", subject: subject.name };
  const answer = resultOf(work, call, `${since} check`);
  if (isHeard(answer)) return answer?.ok;
  const obstacle = isActing(work, subject)
    ? `its ${name} hook is running`
    : run(work, call, until, subject, `${since} check`);
  const why = answer
    ? hindrance("HookCannotRun", `its ${name} cannot be checked: ${lastWords(answer)}`)
    : hindrance("HookRunning", obstacle ?? `its ${name} is being checked`);
  work.out.say(waitBecause(subject, why));
  return undefined;
}

/**
 * Runs the hook, for a leader that fresh answers show to be one. Its success is not recorded: the role can come back,
 * or never leave, as when the old leader wins the election. So the hook is tried again for as long as the role is there.
 */
export function runSwitchover(
  work: Work,
  leader: Instance,
  { since, candidate }: Switchover,
  operation?: string,
): void {
  const role = work.workload.roles.at(-1);
  const heir = work.workload.hooks.switchover?.choosesSuccessor ? "a member that the system chooses" : candidate;
  const step = { ...instanceStep(work, "Switchover", leader.name, `hands ${role} to ${heir}`), operation };
  const last = taskResult(work, "switchover", leader, { since });
  const ranAt = last?.ok ? last.finishedAt : undefined;
  const { leastMs, mostMs } = SWITCHOVER_PAUSE;
  // A slow `role` hook may still tell of the time before the switchover.
  const ledAt = attemptAt(work, "role", leader.name)?.result?.startedAt ?? 0;
  const again = ranAt !== undefined && ledAt - ranAt >= Math.min(Math.max(ranAt - since, leastMs), mostMs);
  if (!advance(work, "switchover", leader, { since }, { step, candidate, again }).done) return;
  const kind = ranAt === undefined || work.out.reached(ranAt + ROLE_MOVE_MS) ? "transit" : "timer";
  work.out.say(waitBecause(leader, hindrance("RoleNotMoved", `the ${role} role has not moved yet`, kind)));
}
