import { compareQuantities } from "../../api/bodies/quantity.ts";
import { volumeName, volumeSize } from "../../api/bodies/volumes.ts";
import type { Exit, OperationPhase, Participant } from "../../api/record.ts";
import { noteJobDone, noteProgress } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { lastFailure } from "../facts/answers.ts";
import type { WaitCode } from "../facts/codes.ts";
import { isAvailable, isParked } from "../facts/condition.ts";
import {
  claimFor,
  type Declared,
  type Facts,
  isHalted,
  type Known,
  livePodOf,
  podOf,
  poolOf,
  setOf,
  targetRevision,
} from "../facts/facts.ts";
import type { WaitKind } from "../facts/waits.ts";
import { sameField } from "../goal/overrides.ts";
import { amend, type Instance, type OperationEntry } from "../record/draft.ts";
import { amendExit, isGoing, isStarted, leave, stay } from "../record/life.ts";
import type { Refusal } from "./check.ts";
import { retarget } from "./start.ts";

/** Says why an Operation stays Pending. */
export type KeepWaiting = (kind: WaitKind, code: WaitCode, text: string) => void;

export function finish(work: Work<Known>, entry: OperationEntry, phase: OperationPhase, message?: string): void {
  noteJobDone(work);
  amend(entry, { phase, message, finishedAt: work.now, displaced: undefined, switchover: undefined });
}

/** Ends it with what a failing hook last said of a participant that is not done. */
export function fail(work: Work<Known>, entry: OperationEntry, message: string): void {
  const late = entry.participants.filter(({ done }) => !done);
  const words = late.map((one) => lastFailure(work, one.name, entry.startedAt ?? 0) ?? one.lastWords).find(Boolean);
  const sent = late.flatMap(({ name, task }) => (task ? `its command may have run on ${name}` : []));
  finish(work, entry, "Failed", [message, ...sent, words].filter(Boolean).join("; "));
}

export function refuse(work: Work<Known>, entry: OperationEntry, { pointer, message }: Refusal): void {
  finish(work, entry, "Failed", message);
  entry.refusedAt = pointer;
}

/** Calls off the steps that it asked for and that have not begun. */
export function callOff(work: Work<Known>, entry: OperationEntry): void {
  const { record, seen } = work;
  // A restore that has deleted a claim goes on, or the instance would start with no data.
  const intact = new Set(Object.values(seen.claims).flatMap(({ uid, terminating }) => (terminating ? [] : uid)));
  const left = record.restores?.filter(
    (one) => one.operation !== entry.name || one.claims.some((uid) => !intact.has(uid)),
  );
  if (left) record.restores = left.length > 0 ? left : undefined;
  for (const instance of record.instances) {
    const { exit, stale } = instance;
    if (stale?.operation === entry.name) instance.stale = undefined;
    if (exit?.operation !== entry.name) continue;
    if (exit.to === "rebuilt") callOffRebuild(work, instance, exit, intact);
    else if (!isGoing(work.record, instance)) amendExit(instance, { lost: undefined });
  }
}

/** The consent to delete volumes ends with the Operation, unless one of them is going already. */
function callOffRebuild(work: Work<Known>, instance: Instance, exit: Exit, intact: ReadonlySet<string>): void {
  if (exit.claims?.some((uid) => !intact.has(uid))) return;
  instance.fromBackup = undefined;
  if (!isGoing(work.record, instance) || (exit.cleared && instance.membership !== "left")) {
    stay(instance);
    return;
  }
  // It has begun to leave, so it goes on as any removal does, and another takes its place.
  const { cleared, lost, forceRemove } = exit;
  leave(instance, { to: "retired", cleared, lost, forceRemove });
  instance.keepVolumes = true;
}

/** Withdraws its effect, as far as that can be done: a member that has left does not come back to its old volumes. */
export function withdraw(work: Work<Declared>, entry: OperationEntry): void {
  const { record } = work;
  callOff(work, entry);
  const departed = (name: string): boolean =>
    record.instances.some((one) => one.name === name && (one.state === "offline" || isGoing(work.record, one)));
  const kept = record.overrides.filter(
    ({ operation, target, value }) =>
      operation !== entry.name || (target.field === "offline" && value === true && departed(target.instance)),
  );
  const withdrawn = record.overrides.filter((one) => !kept.includes(one));
  const restored = (entry.displaced ?? []).filter((old) =>
    withdrawn.some((one) => sameField(one, old) && one.base === old.base),
  );
  record.overrides = [...kept, ...restored];
  retarget(work);
}

type Headway = "done" | "waiting" | "superseded";

function hasSize(facts: Facts, instance: Instance): boolean {
  return (poolOf(facts, instance)?.volumes ?? []).every((volume) => {
    const claim = claimFor(facts, volumeName(volume), instance);
    return claim?.capacity !== undefined && compareQuantities(claim.capacity, volumeSize(volume)) >= 0;
  });
}

function judge(
  facts: Facts,
  entry: OperationEntry,
  { part, done }: Participant,
  instance: Instance | undefined,
): Headway {
  const when = (condition: boolean): Headway => (condition ? "done" : "waiting");
  const gone = !instance || instance.state === "offline" || instance.state === "retired";
  const recalled = facts.record.slot?.instance === instance?.name && facts.record.slot?.recommission !== undefined;
  if (entry.type === "Run") return when(done === true);
  if (part === "remove") return gone ? "done" : instance.state === "active" ? "superseded" : "waiting";
  if (part === "add" && (gone || (instance.state === "leaving" && !recalled))) return "superseded";
  if (entry.type === "RebuildInstance" && (gone || instance.state === "leaving")) return "superseded";
  if (entry.restores) return when(!facts.record.restores?.some((one) => one.instance === instance?.name));
  if (entry.type === "Stop") return when(!instance || (!podOf(facts, instance) && !setOf(facts, instance)?.replicas));
  // One that has been scaled away or replaced meanwhile has nothing left to change.
  if (gone) return "done";
  if (instance.exit) return "waiting";
  const serving = isStarted(instance) && !instance.creating && !instance.restart && isAvailable(facts, instance);
  const revision = livePodOf(facts, instance)?.revision ?? setOf(facts, instance)?.stamp.revision;
  switch (entry.type) {
    case "Restart":
      return when(instance.stale?.operation !== entry.name && (serving || isParked(facts, instance)));
    case "VerticalScaling": {
      const current = revision === targetRevision(facts, instance) && !instance.resize && !facts.pendingObject;
      return when(current && (serving || isHalted(facts) || isParked(facts, instance)));
    }
    case "VolumeExpansion":
      return when(hasSize(facts, instance));
    case "Start":
      return when((serving && !instance.waking) || isParked(facts, instance));
    default:
      return when(serving);
  }
}

/** Whether an edit or a later Operation has taken over every field that it set. */
function isOverruled(facts: Facts, entry: OperationEntry): boolean {
  const setsFields =
    entry.type === "Stop" ||
    entry.type === "Start" ||
    entry.type === "VerticalScaling" ||
    entry.type === "VolumeExpansion";
  return setsFields && !facts.record.overrides.some(({ operation }) => operation === entry.name);
}

/** Notes each participant's progress, and ends the Operation once its condition of success holds for all at once. */
export function followOperation(work: Work, entry: OperationEntry): void {
  const instances = new Map(work.record.instances.map((instance) => [instance.name, instance]));
  // The name of one that was removed may be given out again.
  const headways = entry.participants.map((one) =>
    one.done && one.part === "remove" ? "done" : judge(work, entry, one, instances.get(one.name)),
  );
  if (entry.participants.some(({ done }, index) => !done && headways[index] === "done")) noteProgress(work);
  entry.participants = entry.participants.map((one, index) =>
    headways[index] === "done" ? { ...one, done: true } : one,
  );
  if (headways.includes("superseded") || isOverruled(work, entry)) {
    callOff(work, entry);
    finish(work, entry, "Cancelled", "a later change superseded it");
  } else if (!headways.includes("waiting")) {
    finish(work, entry, "Succeeded");
  }
}
