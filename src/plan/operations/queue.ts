import type { Operation, Request } from "../../api/desired.ts";
import { placeOf } from "../../api/diagnostic.ts";
import { noteProgress } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { lastFailure } from "../facts/answers.ts";
import { isBeingAsked, isUp } from "../facts/condition.ts";
import { deadlineMs, type Facts, instanceNamed, livePodOf } from "../facts/facts.ts";
import { allocate } from "../layout/allocate.ts";
import type { OperationEntry } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import { isRestore, type RequestOf, scaledPool } from "./check.ts";
import { tryToStart } from "./launch.ts";
import { isFinished, type Ledger, operationDigest } from "./ledger.ts";
import { callOff, fail, finish, followOperation, refuse } from "./progress.ts";
import { followSwitchover } from "./switchover.ts";

/** Follows and starts a Workload's Operations, around the allocation that they read and change. */
export function runOperations(work: Work, operations: readonly Operation[], ledger: Ledger): void {
  const { record } = work;
  const { added, removed } = allocate(work);
  if (added.length + removed.length > 0) noteProgress(work);
  if (record.operations.length === 0) return;
  const declared = new Map(operations.map((operation) => [operation.name, operation]));
  for (const entry of record.operations) {
    if (entry.phase !== "Running") continue;
    if (entry.type === "Switchover") followSwitchover(work, entry);
    else followOperation(work, entry);
    enforceTimeout(work, entry, declared.get(entry.name));
  }

  const ahead: Operation[] = [];
  const running = record.operations.filter(({ phase }) => phase === "Running");
  for (const entry of record.operations) {
    const operation = declared.get(entry.name);
    if (entry.phase !== "Pending" || !operation || !isReleased(work, entry, operation, ledger)) continue;
    const blocker = running[0] ?? ahead[0];
    if (blocker && !overtakes(work, operation.request, running, ahead)) entry.message = `queued behind ${blocker.name}`;
    else tryToStart(work, entry, operation);
    if (entry.phase === "Pending") ahead.push(operation);
    else if (!isFinished(entry)) running.push(entry);
  }
  for (const { name, refusedAt, message = "" } of record.operations) {
    const operation = declared.get(name);
    if (operation && refusedAt !== undefined)
      work.out.diagnose(
        "error",
        "OperationRefused",
        `Operation ${name}: ${message}`,
        refusalPlace(operation, refusedAt),
      );
  }
}

function refusalPlace(operation: Operation, pointer: string): ReturnType<typeof placeOf> {
  const { file, line, column } = operation.problems[0] ?? {};
  return pointer === "" && file && line && column ? { file, line, column } : placeOf(operation.origin, pointer);
}

/** Whether all that it names in `after` have succeeded. It ends the Operation if one never will. */
function isReleased(work: Work, entry: OperationEntry, operation: Operation, ledger: Ledger): boolean {
  const [problem] = operation.problems;
  if (problem) refuse(work, entry, { pointer: "", message: problem.message });
  for (const [index, name] of problem ? [] : operation.after.entries()) {
    const phase =
      work.record.operations.find((one) => one.name === name)?.phase ?? ledger.phase(operation.namespace, name);
    if (phase === "Succeeded") continue;
    if (phase === undefined)
      refuse(work, entry, { pointer: `/spec/after/${index}`, message: `there is no Operation ${name}` });
    else if (isFinished({ phase }))
      finish(
        work,
        entry,
        "Cancelled",
        `${name}, which it comes after, ${phase === "Failed" ? "failed" : "was cancelled"}`,
      );
    else entry.message = `comes after ${name}`;
    return false;
  }
  return problem === undefined;
}

function enforceTimeout(work: Work, entry: OperationEntry, operation: Operation | undefined): void {
  const seconds = operation && operationDigest(operation) === entry.digest ? operation.timeoutSeconds : undefined;
  if (entry.phase !== "Running" || seconds === undefined) return;
  const { startedAt = 0 } = entry;
  // Only the first words are kept, or each retry would write the record.
  entry.participants = entry.participants.map((one) => ({
    ...one,
    lastWords: one.done ? undefined : (one.lastWords ?? lastFailure(work, one.name, startedAt)),
  }));
  if (!work.out.reached(startedAt + seconds * 1000)) return;
  // It may have succeeded while nobody was looking.
  if (work.record.instances.some((one) => isStarted(one) && isBeingAsked(work, one))) return;
  const late = entry.participants.filter(({ done }) => !done).map(({ name }) => name);
  callOff(work, entry);
  fail(work, entry, `timed out after ${seconds}s, waiting for ${late.join(", ")}`);
}

/** Whether the request is of a kind that may be the way out of what the queue is stuck on. */
function overtakes(
  facts: Facts,
  request: Request,
  running: readonly OperationEntry[],
  ahead: readonly Operation[],
): boolean {
  const { record, seen } = facts;
  if (request.type === "Restart") return request.force;
  if (request.type === "RebuildInstance") {
    return request.instances.every((name) => {
      const instance = instanceNamed(facts, name);
      const claimed = running.some(
        (one) => one.type === "RebuildInstance" && one.participants.some((other) => other.name === name),
      );
      return instance && !isUp(facts, instance) && (!claimed || request.lost);
    });
  }
  const overdue = facts.now >= (seen.record?.progressAt ?? Number.POSITIVE_INFINITY) + deadlineMs(facts);
  const failing = record.instances.some(
    (one) => one.state === "active" && livePodOf(facts, one)?.problem !== undefined,
  );
  const draining =
    record.instances.some(({ exit }) => exit !== undefined) && facts.workload.hooks.decommission !== undefined;
  const switching = [...running, ...ahead.map((one) => one.request)].some(
    ({ type }) => type === "Stop" || type === "Start",
  );
  const stuck = overdue || (!switching && (failing || draining || running.length === 0));
  // A Start before a restore would turn that into the rebuild of a running member.
  const restoring = facts.workload.stopped && running.every(({ restores }) => restores);
  if (restoring && ahead.some((one) => isRestore(one.request))) return false;
  // While it is stopped a Stop changes nothing, and left in the queue it would keep every later Start from overtaking.
  if (request.type === "Start" || request.type === "Stop") return stuck || (facts.workload.stopped && !switching);
  if (request.type !== "HorizontalScaling") return false;
  // An earlier count for the same pool would run later, and so have the last word.
  const undone = ahead.some(
    (one) => one.request.type === request.type && scaledPool(facts, one.request) === scaledPool(facts, request),
  );
  return stuck && !undone && isGrowth(facts, request);
}

function isGrowth(facts: Facts, request: RequestOf<"HorizontalScaling">): boolean {
  const replicas = scaledPool(facts, request)?.replicas ?? 0;
  return request.offline.length === 0 && (request.replicas ?? replicas + request.online.length) > replicas;
}
