import type { Operation } from "../../api/desired.ts";
import { placeOf } from "../../api/diagnostic.ts";
import { noteProgress } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { whyBackupIsUnusable } from "../facts/backups.ts";
import type { DiagnosticCode } from "../facts/codes.ts";
import { conditionOf, isAvailable, isBeingAsked, isMissed } from "../facts/condition.ts";
import { instanceNamed, isRestartPending } from "../facts/facts.ts";
import { describeRunning } from "../facts/pauses.ts";
import { freshRoles } from "../facts/roles.ts";
import { amend, checkpoint, type OperationEntry } from "../record/draft.ts";
import { isStarted, isStaying } from "../record/life.ts";
import { check, type RequestOf } from "./check.ts";
import { type KeepWaiting, refuse } from "./progress.ts";
import { retarget, startOperation } from "./start.ts";
import { startSwitchover } from "./switchover.ts";

export function tryToStart(work: Work, entry: OperationEntry, operation: Operation): void {
  const { request, origin } = operation;
  const { record, out, seen } = work;
  const wait: KeepWaiting = (kind, code, text) => {
    if (kind !== "asking") entry.message = text;
    out.wait(kind, code, `Operation ${entry.name} waits: ${text}`);
  };
  const forced = request.type === "Stop" || request.type === "Start" || (request.type === "Restart" && request.force);
  if (!forced && record.instances.some((one) => isStarted(one) && isBeingAsked(work, one))) {
    wait("asking", "Asking", "the instances are being checked");
    return;
  }
  // An Operation that arrives with its Workload is about the Workload as it will be.
  const forming = record.instances.find(
    (one) => one.creating && one.bootstrap === "new" && one.state === "active" && !one.readyRevision,
  );
  const needsPods =
    request.type === "Switchover" ||
    request.type === "Run" ||
    (request.type === "Restart" && !request.force) ||
    (request.type === "RebuildInstance" && !seen.record);
  if (forming && needsPods && !work.workload.stopped && conditionOf(work, forming).why?.kind !== "hold") {
    wait("transit", "Starting", `${forming.name} has not been available yet`);
    return;
  }
  const refusal = check(work, request);
  if (refusal) {
    refuse(work, entry, refusal);
    return;
  }
  const backup = "fromBackup" in request ? whyBackupIsUnusable(work, request.fromBackup) : undefined;
  if (backup) {
    wait(backup.kind, backup.code, backup.text);
    if (backup.kind === "blocked")
      out.diagnose(
        "error",
        backup.code,
        `Operation ${entry.name}: ${backup.text}`,
        placeOf(origin, "/spec/fromBackup"),
      );
    return;
  }
  if (request.type === "Switchover") {
    startSwitchover(work, entry, request.candidate, wait);
    return;
  }
  const named = request.type === "Run" ? withHolders(work, entry, request, wait) : request;
  if (!named) return;
  const allocates =
    request.type === "HorizontalScaling" || (request.type === "RebuildInstance" && !work.workload.stopped);
  const [undo, known] = [allocates ? checkpoint(record) : undefined, work.shortfalls];
  const participants = startOperation(work, entry, named);
  const short = work.shortfalls.find(
    ({ cause, text }) => cause === "unknown" || !known.some((one) => one.text === text),
  );
  if (undo && short) {
    // Its participants are fixed once, so it starts whole or not at all.
    undo();
    work.shortfalls = known;
    retarget(work);
    if (short.cause === "unknown") wait("progress", "PlacementUnknown", short.text);
    else refuse(work, entry, { pointer: "/spec", message: short.text });
    return;
  }
  warnOfOperation(work, operation);
  amend(entry, { phase: "Running", startedAt: work.now, message: undefined, participants });
  noteProgress(work);
  out.working = true;
}

/** The Run, with the present holders of its role for its instances. Undefined while it has to wait for them. */
function withHolders(
  work: Work,
  entry: OperationEntry,
  request: RequestOf<"Run">,
  wait: KeepWaiting,
): RequestOf<"Run"> | undefined {
  if (request.role === undefined) return request;
  const moving = work.record.instances.find((one) => one.switchover ?? isRestartPending(work, one));
  if (moving) return void wait("progress", "Restarting", `${moving.name} is restarting`);
  const { roles } = work.out.note(freshRoles(work, `Operation ${entry.name}`));
  const instances = [...(roles ?? [])].flatMap(([one, role]) =>
    role === request.role && isStaying(one) ? one.name : [],
  );
  if (!roles || instances.length > 0) return roles && { ...request, instances };
  const message = `no instance is ${request.role}`;
  const mayCome =
    request.role === work.workload.roles.at(-1) ||
    work.record.instances.some((one) => isStaying(one) && isMissed(work, one));
  if (mayCome) wait("progress", "NoCandidate", message);
  else refuse(work, entry, { pointer: "/spec/role", message });
  return undefined;
}

/** Warns of what an Operation that is starting does, and its author may not expect. */
function warnOfOperation(work: Work, { name, request, origin }: Operation): void {
  const warn = (code: DiagnosticCode, pointer: string, text: string): void =>
    work.out.diagnose("warning", code, `Operation ${name} ${text}`, placeOf(origin, pointer));
  if (request.type !== "Restart" && request.type !== "RebuildInstance" && request.type !== "Stop") return;
  const running = work.pauses.runningAbove(work.id);
  if (running.length > 0) warn("NoDrain", "/spec/type", `takes ${work.id.name} down, and ${describeRunning(running)}`);
  for (const lost of request.type === "RebuildInstance" && request.lost ? request.instances : []) {
    const instance = instanceNamed(work, lost);
    if (instance && isAvailable(work, instance))
      warn(
        "LostButAvailable",
        "/spec/lost",
        `declares ${lost} lost, but it is available; it will go with no switchover and no drain`,
      );
  }
}
