import type { InventoryObject } from "../../api/inventory.ts";
import { at } from "../../api/json.ts";
import { type DeclaredObject, groupKind, type ObservedObject } from "../../api/objects.ts";

/** Such a Job is meant to vanish, and bringing it back would run it again without end. */
export function expires(object: DeclaredObject): boolean {
  return groupKind(object) === "batch/Job" && at(object.body, "spec", "ttlSecondsAfterFinished") !== undefined;
}

/** The entry with how its Job stands, which has to outlast the Job. */
export function withRun(entry: InventoryObject, live: ObservedObject | undefined): InventoryObject {
  if (!live || live.uid !== entry.uid || entry.applied === undefined || entry.intent !== undefined) return entry;
  const { health } = live;
  if (health?.phase === "Stalled")
    return { ...entry, run: { of: entry.applied, state: "failed", message: health.message } };
  return { ...entry, run: { of: entry.applied, state: health ? "started" : "succeeded" } };
}
