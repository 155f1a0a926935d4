import type { InventoryObject } from "../../api/inventory.ts";
import { extend, own } from "../../api/json.ts";
import { appliedDigest } from "../../api/object-body.ts";
import type { FieldDrift, ObservedObject } from "../../api/objects.ts";
import { pruneSettingOf } from "../../api/retention.ts";
import type { Listed } from "./catalogue.ts";
import { REPLICAS } from "./change.ts";
import { confirmed, type Draft } from "./draft.ts";
import { expires, withRun } from "./jobs.ts";

/** A declared object as it stands in this round. */
export interface Subject extends Listed {
  readonly live?: ObservedObject;
  readonly entry?: InventoryObject;
  readonly paused: boolean;
  readonly autoscaled: boolean;
  /** The digest of what an apply would send now. */
  readonly digest: string;
}

/** Why an object has to be applied. */
export type Cause =
  | { readonly type: "new" | "changed" | "unowned" }
  | { readonly type: "deleted" | "replaced" }
  | { readonly type: "edited"; readonly fields: readonly FieldDrift[] };

/** Marks what was applied with its replicas held at 0, which has to be applied again when the pause ends. */
export const PAUSED = "paused-";

export function subjectOf(draft: Draft, listed: Listed): Subject {
  const live = own(draft.cluster.live, listed.key);
  const stored = own(draft.stored.objects, listed.key);
  const paused = draft.context.scaledByPause.has(listed.key);
  const prune = pruneSettingOf(listed.object.body);
  let entry = stored && confirmed(stored, live);
  if (entry && (entry.removal || entry.prune !== prune)) entry = { ...entry, removal: undefined, prune };
  const digest = (paused ? PAUSED : "") + appliedDigest(listed.object.body);
  if (entry) entry = entry.applied === digest ? withoutRebinding(entry) : draft.noteRebinding(entry);
  if (entry && expires(listed.object)) entry = withRun(entry, live);
  const autoscaled = listed.autoscaler !== undefined || live?.autoscaled === true;
  return extend(listed, {
    live,
    entry,
    paused,
    autoscaled,
    digest,
  });
}

function withoutRebinding(entry: InventoryObject): InventoryObject {
  return entry.rebound ? { ...entry, rebound: undefined } : entry;
}

export function causeOf({ object, live, entry, digest, paused, autoscaled }: Subject): Cause | undefined {
  const current =
    entry?.intent === undefined && (entry?.applied === digest || entry?.applied === appliedDigest(object.body));
  // An intent to put back what was applied before is still a correction of drift.
  const unchanged = current || (entry?.applied === digest && entry.intent === digest);
  if (!live && current && expires(object)) return undefined;
  if (!live) return { type: unchanged ? "deleted" : "new" };
  if (entry?.uid !== live.uid) return { type: unchanged ? "replaced" : "unowned" };
  if (!current) return { type: "changed" };
  const fields = live.drift?.filter(({ field }) => field !== REPLICAS.field || !(paused || autoscaled)) ?? [];
  return fields.length > 0 ? { type: "edited", fields } : undefined;
}

export function isDrift({ type }: Cause): boolean {
  return type === "deleted" || type === "replaced" || type === "edited";
}

export function describeCause(cause: Cause): string {
  switch (cause.type) {
    case "new":
      return "it is declared and does not exist";
    case "changed":
      return "its manifest changed";
    case "unowned":
      return "it exists already, and pawl manages it from now on";
    case "deleted":
      return "it was deleted outside git";
    case "replaced":
      return "it was deleted and created again outside git";
    case "edited": {
      const edits = cause.fields.map(({ field, manager }) => `${field} was changed${manager ? ` by ${manager}` : ""}`);
      return edits.slice(0, 3).join(", ") + (edits.length > 3 ? `, and ${edits.length - 3} more` : "");
    }
  }
}
