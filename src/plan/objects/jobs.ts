import { appliedDigest } from "../../api/bodies/object-body.ts";
import type { InventoryObject, JobRun } from "../../api/inventory.ts";
import { at, objectAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { type DeclaredObject, groupKind, type ObservedObject } from "../../api/objects.ts";

export function runsToEnd(object: DeclaredObject): boolean {
  return groupKind(object) === "batch/Job" || groupKind(object) === "/Pod";
}

/** Such a Job is meant to vanish, and bringing it back would run it again without end. */
export function expires(object: DeclaredObject): boolean {
  return groupKind(object) === "batch/Job" && at(object.body, "spec", "ttlSecondsAfterFinished") !== undefined;
}

/** A Job that others wait for gets its TTL only once its outcome is recorded, or it might vanish with that unseen. */
export const withoutTtl = memoised((object: DeclaredObject): DeclaredObject => {
  if (!expires(object)) return object;
  const { ttlSecondsAfterFinished: _ttl, ...spec } = objectAt(object.body, "spec");
  return { ...object, body: { ...object.body, spec } };
});

export function hasEnded(run: JobRun | undefined): boolean {
  return run !== undefined && run.state !== "due" && run.state !== "started";
}

/** The run of a Job that is no hook. It is remembered only if the Job expires. */
export function plainRun(
  object: DeclaredObject,
  entry: InventoryObject | undefined,
  live: ObservedObject | undefined,
): JobRun | undefined {
  if (!expires(object)) return undefined;
  const of = appliedDigest(object.body);
  if (entry?.run?.of === of) return entry.run;
  return { of, state: entry?.applied !== of ? "due" : live ? "started" : "skipped" };
}

/** The run with what its Job shows now. */
export function observedRun(
  run: JobRun,
  object: DeclaredObject,
  entry: InventoryObject | undefined,
  live: ObservedObject | undefined,
): JobRun {
  const { message: _message, state, ...same } = run;
  // Nothing but a person deletes such a Job, who wants another try.
  if (!live && state === "failed" && !expires(object)) return { ...same, state: "due" };
  const isItsJob = live !== undefined && live.uid === entry?.uid && entry.intent === undefined && !live.terminating;
  if (!isItsJob || state === "due" || state === "skipped") return run;
  const { health } = live;
  if (health?.phase === "Stalled") return { ...same, state: "failed", message: health.message };
  return { ...same, state: health ? "started" : "succeeded" };
}
