import type { Handler, Operation } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { Participant, Task } from "../../api/record.ts";
import { advance } from "../effects/hooks.ts";
import { instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { attemptAt, isActing, lastWords, prepare, taskToken } from "../facts/answers.ts";
import { instanceNamed } from "../facts/facts.ts";
import { freshRoles } from "../facts/roles.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import type { RequestOf } from "../operations/check.ts";
import { operationDigest } from "../operations/ledger.ts";
import { finish } from "../operations/progress.ts";
import type { Instance, OperationEntry } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import { Gate } from "./ask-gate.ts";

/** Of what its command prints, an Operation keeps so many characters, shared among its instances. */
const KEPT_OUTPUT = 4_000;
/** A command is sent just after the write that announces it. If nothing is known of it this much later, pawl was ended. */
const SENDING_MS = 5_000;

/** Takes the command of a running Run to one instance after another. */
export function runCommand(work: Work, operations: readonly Operation[]): void {
  const entry = work.record.operations.find(({ type, phase }) => type === "Run" && phase === "Running");
  const operation = entry && operations.find(({ name }) => name === entry.name);
  const next = entry?.participants.find(({ done }) => !done);
  if (!entry || !operation || !next) return;
  const { request } = operation;
  const subject = instanceNamed(work, next.name);
  if (request.type !== "Run" || operationDigest(operation) !== entry.digest) {
    work.out.wait("blocked", "OperationRunning", `Operation ${entry.name} waits: its file was edited after it started`);
  } else if (subject && isActing(work, subject)) {
    work.out.say(waitBecause(subject, hindrance("HookRunning", `Operation ${entry.name} is at work on it`, "timer")));
  } else {
    const fault = subject ? advanceOn(work, entry, request, subject, next) : `${next.name} is gone`;
    if (fault) finish(work, entry, "Failed", fault);
  }
}

/** Returns why the Operation fails, if it does. */
function advanceOn(
  work: Work,
  entry: OperationEntry,
  { hook, role }: RequestOf<"Run">,
  subject: Instance,
  participant: Participant,
): string | undefined {
  const { name } = subject;
  const note = (change: Partial<Participant>): void => {
    entry.participants = entry.participants.map((one) => (one.name === name ? { ...one, ...change } : one));
  };
  const task: Task = participant.task ?? { since: work.now };
  const attempt = attemptAt(work, "run", name);
  const result = attempt?.token === taskToken(hook, task) ? attempt.result : undefined;
  if (result)
    note({ output: result.output.trim().slice(-Math.ceil(KEPT_OUTPUT / entry.participants.length)) || undefined });
  if (result && !result.ok) return `its command failed on ${name}: ${lastWords(result)}`;
  // The status branch's copy of a lost record may be older than the command.
  if (!result && !hook.until && (participant.task || !work.seen.record)) {
    const sending = own(work.observed.attempts, `${keyOf(work.id)} write the record`)?.running;
    if (work.seen.record && (sending || !work.out.reached(task.since + SENDING_MS))) {
      work.out.wait("timer", "HookRunning", `Operation ${entry.name} is at work on ${name}`, name);
      return undefined;
    }
    return `pawl was interrupted, so its command may or may not have run on ${name}; only a Run with an until is repeated`;
  }
  if (!result || hook.until) {
    if (!isStaying(subject)) return `${name} is no longer an active instance`;
    if (work.workload.stopped) return `${work.id.name} was stopped before it had run on ${name}`;
  }
  if (!participant.task) {
    const earlier = new Set(entry.participants.flatMap((one) => (one.done ? one.name : [])));
    if (!new Gate(work).allows({ disruption: "run", subject, earlier })) return undefined;
    const { roles } = role === undefined ? {} : work.out.note(freshRoles(work, `Operation ${entry.name}`));
    if (role !== undefined && roles?.get(subject) !== role) return roles && `${name} is no longer ${role}`;
    // What is recorded is taken to have been sent.
    const { obstacle, question } = prepare(work, { hook: "run", part: "hook", subject: name }, hook, subject, "");
    if (obstacle) {
      work.out.ask(question);
      work.out.wait("progress", "HookCannotRun", `Operation ${entry.name} waits: ${obstacle}`, name);
      return undefined;
    }
  }
  const step = { ...instanceStep(work, "Run", name, describe(hook.handler)), operation: entry.name };
  const advanced = advance(work, "run", subject, task, { hook, step });
  note(advanced.done ? { done: true, task: undefined } : { task: advanced });
  return undefined;
}

/** Its arguments may hold a password, and steps are shown widely. */
function describe(handler: Handler): string {
  return handler.type === "exec" ? `runs ${handler.command[0]}` : "gets the Operation's request";
}
