import type { Handler, Operation } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import type { Participant, Task } from "../../api/record.ts";
import { advance } from "../effects/hooks.ts";
import { noteJobDone, noteProgress } from "../effects/progress.ts";
import { instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { attemptAt, isActing, lastWords, prepare, taskToken } from "../facts/answers.ts";
import { resultFor, WRITES, writeKey } from "../facts/attempt.ts";
import { conditionOf, isOut, isUp } from "../facts/condition.ts";
import { instanceNamed, isFailing } from "../facts/facts.ts";
import { runningOperation } from "../facts/operations.ts";
import { freshRoles } from "../facts/roles.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import { awaiting, awaitingItself, type Need } from "../gate/need.ts";
import { answerAfresh } from "../gate/quorum.ts";
import type { RequestOf } from "../operations/check.ts";
import { operationDigest } from "../operations/ledger.ts";
import { finish } from "../operations/progress.ts";
import type { Instance, OperationEntry } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import type { Activity, Job } from "../schedule/activity.ts";
import { Gate } from "../schedule/gate.ts";

/** Of what its command prints, an Operation keeps so many characters, shared among its instances. */
const KEPT_OUTPUT = 4_000;
/** A command is sent just after the write that announces it. If nothing is known of it this much later, pawl was ended. */
const SENDING_MS = 5_000;

interface RunJob extends Job {
  readonly command: Command;
}

/** It is not on its way up, nor being checked. One that is failing may be what the command is for. */
const notInTransit: Need = (facts, { subject }) => {
  const { is, why } = conditionOf(facts, subject);
  const comesUp =
    (subject.creating ?? subject.waking ?? subject.restart) && !isUp(facts, subject) && !isFailing(facts, subject);
  return comesUp || (is === "checking" && why.kind !== "progress") ? awaitingItself(facts, subject) : undefined;
};

/** A command that may have hurt one instance goes to no second that works. */
const commandHasHurtNobody: Need<RunJob> = (facts, { subject, command }) => {
  const earlier = command.hadIt();
  if (earlier.size === 0 || isOut(facts, subject)) return undefined;
  const hurt = facts.census.missed.find((one) => isStaying(one) && earlier.has(one.name));
  return awaiting(facts, subject, hurt) ?? answerAfresh(facts, subject, (other) => earlier.has(other.name));
};

/** Its author knows what the command does, and may need it while others are down, so it asks for no quorum. */
const NEEDS = [notInTransit, commandHasHurtNobody];

/** Takes the command of a Run Operation to one instance after another. */
export const run: Activity<RunJob> = {
  lane: "disrupt",
  doing: hindrance("OperationRunning", "is getting the command of an Operation"),

  due({ work, operations }) {
    const command = nextCommand(work, operations);
    if (!command) return [];
    const { subject, sent } = command;
    return [sent ? { subject, command, stage: "busy", watching: true } : { subject, command, resumes: true }];
  },

  needs: () => NEEDS,
  step: (_turn, { command }) => command.send(),
};

/** Notes what has become of a command that was sent. It comes before the Operations, so that the next can start at once. */
export function followRun(work: Work, operations: readonly Operation[]): void {
  nextCommand(work, operations)?.follow();
}

function nextCommand(work: Work, operations: readonly Operation[]): Command | undefined {
  const entry = runningOperation(work.record, "Run");
  const operation = entry && operations.find(({ name }) => name === entry.name);
  const next = entry?.participants.find(({ done }) => !done);
  if (!entry || !operation || !next) return undefined;
  const { request, timeoutSeconds = Number.POSITIVE_INFINITY } = operation;
  const subject = instanceNamed(work, next.name);
  if (request.type !== "Run" || operationDigest(operation) !== entry.digest)
    work.out.wait("blocked", "OperationRunning", `Operation ${entry.name} waits: its file was edited after it started`);
  else if (!subject) finish(work, entry, "Failed", `${next.name} is gone`);
  else return new Command(work, entry, request, subject, next.task, (entry.startedAt ?? 0) + timeoutSeconds * 1000);
  return undefined;
}

/** A Run on one instance. */
class Command {
  constructor(
    private readonly work: Work,
    private readonly entry: OperationEntry,
    private readonly request: RequestOf<"Run">,
    readonly subject: Instance,
    /** What is recorded is taken to have been sent. */
    readonly sent: Task | undefined,
    private readonly deadline: number,
  ) {}

  hadIt(): ReadonlySet<string> {
    return new Set(this.entry.participants.flatMap(({ name, done }) => (done ? name : [])));
  }

  follow(): void {
    const { work, entry, subject, sent: begun } = this;
    const { hook } = this.request;
    const task = begun ?? { since: work.now };
    const result = resultFor(attemptAt(work, "run", subject.name), taskToken(hook, task));
    const kept = Math.ceil(KEPT_OUTPUT / entry.participants.length);
    if (result) this.note({ output: result.output.trim().slice(-kept) || undefined });

    // The status branch's copy of a lost record may be older than the command.
    const mayHaveRun = begun !== undefined || !work.seen.record;
    const hindered = result && !hook.until ? undefined : this.whyNever();
    if (isActing(work, subject)) this.atWork();
    else if (result && !result.ok) this.fail(`its command failed on ${subject.name}: ${lastWords(result)}`);
    else if (!result && !hook.until && mayHaveRun) this.interrupted(task);
    else if (hindered) this.fail(hindered);
    else if (begun)
      this.advance(begun, () => new Gate(work).allows(NEEDS, { subject, command: this }) && this.maySend());
  }

  send(): void {
    // With the record lost, `follow` has yet to judge whether the command may have run.
    if (this.work.seen.record && !this.whyNever() && this.maySend()) this.advance({ since: this.work.now });
  }

  private advance(task: Task, isSafe?: () => boolean): void {
    const { work, entry, subject } = this;
    const { hook } = this.request;
    const step = { ...instanceStep(work, "Run", subject.name, describe(hook.handler)), operation: entry.name };
    const next = advance(work, "run", subject, task, { hook, step, isSafe });
    this.note(next.done ? { done: true, task: undefined } : { task: next });
    if (next.done) noteJobDone(work);
    else if (!this.sent) noteProgress(work);
  }

  private whyNever(): string | undefined {
    const { work, subject } = this;
    if (!isStaying(subject)) return `${subject.name} is no longer an active instance`;
    return work.workload.stopped ? `${work.id.name} was stopped before it was complete on ${subject.name}` : undefined;
  }

  /** All that could stop the command is asked before it is recorded. */
  private maySend(): boolean {
    const { work, entry, subject } = this;
    const { hook, role } = this.request;
    if (this.deadline <= work.now) return false;
    const { roles } = role === undefined ? {} : work.out.note(freshRoles(work, `Operation ${entry.name}`));
    if (role !== undefined && roles?.get(subject) !== role) {
      if (roles) this.fail(`${subject.name} is no longer ${role}`);
      return false;
    }
    const { obstacle, question } = prepare(
      work,
      { hook: "run", part: "hook", subject: subject.name },
      hook,
      subject,
      "",
    );
    if (obstacle)
      work.out.note({ questions: [question], waits: [waitBecause(subject, hindrance("HookCannotRun", obstacle))] });
    return obstacle === undefined;
  }

  private interrupted({ since }: Task): void {
    const { seen, observed, id, out } = this.work;
    const writing = own(observed.attempts, writeKey(id, WRITES.record))?.running;
    if (seen.record && (writing || !out.reached(since + SENDING_MS))) this.atWork();
    else
      this.fail(
        `pawl was interrupted, so its command may or may not have run on ${this.subject.name}; only a Run with an until is repeated`,
      );
  }

  private atWork(): void {
    const text = `Operation ${this.entry.name} is at work on it`;
    this.work.out.say(waitBecause(this.subject, hindrance("HookRunning", text, "timer")));
  }

  private fail(message: string): void {
    finish(this.work, this.entry, "Failed", message);
  }

  private note(change: Partial<Participant>): void {
    const { entry, subject } = this;
    entry.participants = entry.participants.map((one) => (one.name === subject.name ? { ...one, ...change } : one));
  }
}

/** Its arguments may hold a password, and steps are shown widely. */
function describe(handler: Handler): string {
  return handler.type === "exec" ? `runs ${handler.command[0]}` : "gets the Operation's request";
}
