import { appliedDigest } from "../../api/bodies/object-body.ts";
import { pruneSettingOf } from "../../api/bodies/retention.ts";
import { countsIn } from "../../api/counts.ts";
import type { InventoryObject, JobRun } from "../../api/inventory.ts";
import { at, extend, own, sameJson, setAt } from "../../api/json.ts";
import type { FieldDrift, ObservedObject } from "../../api/objects.ts";
import { HELD, PARTITION } from "../../api/stateful-set.ts";
import type { Listed } from "./catalogue.ts";
import { REPLICAS } from "./change.ts";
import { confirmed, type Draft } from "./draft.ts";
import { madeFor } from "./generated.ts";
import { dormantLines } from "./guard.ts";
import { expires, hasEnded, observedRun, plainRun, withoutTtl } from "./jobs.ts";
import { waveOfObject } from "./waves.ts";

/** A declared object as it stands in this round. */
export interface Subject extends Listed {
  readonly live?: ObservedObject;
  readonly entry?: InventoryObject;
  readonly run?: JobRun;
  readonly paused: boolean;
  readonly autoscaled: boolean;
  /** It is a gated StatefulSet that has Pods. */
  readonly hasPods: boolean;
  /** The digest of what an apply would send now. */
  readonly digest: string;
}

/** Why an object has to be applied. */
export type Cause =
  | { readonly type: "new" | "changed" | "unowned" }
  /** A gated StatefulSet is created around Pods that have outlived the last one. */
  | { readonly type: "renewed" }
  /** A hook Job has to run; a Job that has ended gets its TTL. */
  | { readonly type: "hook" | "expiry" }
  | { readonly type: "deleted" | "replaced" }
  | { readonly type: "edited"; readonly fields: readonly FieldDrift[] };

/** Marks what was applied with its replicas held at 0, which has to be applied again when the pause ends. */
export const PAUSED = "paused-";

/** `hookRun` is set for a hook Job, and `awaited` tells whether anything waits for the object. */
export function subjectOf(draft: Draft, listed: Listed, hookRun: JobRun | undefined, awaited: () => boolean): Subject {
  const [found, replicas] = [own(draft.cluster.live, listed.key), draft.context.createWith?.get(listed.key)];
  const live = found && replicas !== undefined ? leftToWorkload(found) : found;
  const stored = own(draft.stored.objects, listed.key);
  const paused = draft.context.scaledByPause.has(listed.key);
  const prune = pruneSettingOf(listed.object.body);
  let entry = stored && confirmed(stored, live);
  const recorded = hookRun ?? plainRun(listed.object, entry, live);
  const run = recorded && observedRun(recorded, listed.object, entry, live);
  const lasts = run && !hasEnded(run) && (hookRun !== undefined || (entry?.applied !== run.of && awaited()));
  const object = lasts ? withoutTtl(listed.object) : listed.object;
  const digest = (paused ? PAUSED : "") + appliedDigest(object.body);
  if (hookRun) entry ??= { apiVersion: object.apiVersion };
  if (entry) {
    const rebound = entry.applied === digest ? undefined : draft.noteRebinding(entry).rebound;
    const dormant =
      (object.counts ?? entry.dormant) && dormantLines(object.counts, shrinks(draft, listed, live), entry);
    const noted = {
      removal: undefined,
      prune,
      rebound,
      run,
      stayed: live?.stayed,
      dormant,
      wave: waveOfObject(listed.object) || undefined,
    };
    const next: InventoryObject = extend(entry, extend(noted, { madeFor: madeFor(draft, listed.key, object, entry) }));
    if (!sameJson(entry, next)) entry = next;
  }
  const autoscaled = listed.autoscaler !== undefined || live?.autoscaled === true;
  const sent =
    live || replicas === undefined ? object : { ...object, body: setAt(object.body, ["spec", "replicas"], replicas) };
  const hasPods = draft.context.aroundPods?.has(listed.key) === true;
  return extend(listed, { object: sent, live, entry, run, paused, autoscaled, hasPods, digest });
}

function shrinks(draft: Draft, { key, object }: Listed, live: ObservedObject | undefined): boolean {
  const workload = draft.factsOf(draft.context.gated?.get(key) ?? "");
  return workload ? workload.shrinks !== false : (live?.scale?.replicas ?? 0) > (countsIn(object.body)[0] ?? 1);
}

/** Of a StatefulSet that a Workload gates, the replicas, the partition and the health are that Workload's business. */
function leftToWorkload(live: ObservedObject): ObservedObject {
  const isOther = (field: string): boolean => field !== PARTITION.join(".");
  const overruled = live.overruled?.filter((field) => isOther(field) && field !== REPLICAS.field);
  return {
    ...live,
    body: live.body && (at(live.body, ...PARTITION) === undefined ? live.body : setAt(live.body, PARTITION, HELD)),
    drift: live.drift?.filter(({ field }) => isOther(field)),
    overruled: overruled?.length ? overruled : undefined,
    stayed: undefined,
    health: undefined,
    outdated: undefined,
    autoscaled: true,
  };
}

export function causeOf(subject: Subject): Cause | undefined {
  const { object, live, entry, run, hook, digest } = subject;
  if (run && hasEnded(run)) {
    const lacksTtl = expires(object) && entry?.applied === appliedDigest(withoutTtl(object).body);
    if (live && live.uid === entry?.uid && lacksTtl && run.state !== "skipped") return { type: "expiry" };
    if (hook || !live) return undefined;
  }
  if (!run || !hook) return plainCause(subject);
  if (run.state === "due" || !live) return { type: "hook" };
  return entry?.intent === digest || entry?.uid !== live.uid ? plainCause(subject) : undefined;
}

function plainCause({ object, live, entry, digest, paused, autoscaled, hasPods }: Subject): Cause | undefined {
  const current =
    entry?.intent === undefined && (entry?.applied === digest || entry?.applied === appliedDigest(object.body));
  // An intent to put back what was applied before is still a correction of drift.
  const unchanged = current || (entry?.applied === digest && entry.intent === digest);
  if (!live && current && expires(object)) return undefined;
  if (!live) return { type: unchanged ? "deleted" : hasPods ? "renewed" : "new" };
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
    case "renewed":
      return "it takes over the Pods that are running";
    case "changed":
      return "its manifest changed";
    case "hook":
      return "it is a hook, and what it belongs to changes";
    case "expiry":
      return "it has ended, and may expire";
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
