import { comparedBody, definedKinds, visibleBody, withFieldsOf } from "../api/bodies/object-body.ts";
import { rolloutLimit } from "../api/bodies/rollouts.ts";
import { uniqueValues } from "../api/bodies/unique.ts";
import type { Outcome } from "../api/cluster.ts";
import { DONE } from "../api/cluster.ts";
import { numberAt, objectAt, own } from "../api/json.ts";
import {
  type ApplyObject,
  DEFINITION,
  groupKind,
  type ObjectChange,
  type ObservedObject,
  type ObservedObjects,
  objectKey,
} from "../api/objects.ts";

const SCALABLE = new Set(["apps/Deployment", "apps/StatefulSet"]);

function applied(change: ApplyObject, before: ObservedObject | undefined, newUid: () => string): ObservedObject {
  const kept = change.recreate ? undefined : before;
  const written = kept ? withFieldsOf(kept.body, change.body, change.preserve ?? []) : change.body;
  const object: ObservedObject = {
    uid: kept?.uid ?? newUid(),
    body: visibleBody(comparedBody(written)),
    managed: true,
    applied: change.digest,
    ...(uniqueValues(written).length > 0 && { occupies: uniqueValues(written) }),
    ...(groupKind(change.object) === "batch/Job" && kept?.health && { health: kept.health }),
    ...(kept?.ownsClaims && { ownsClaims: true }),
    ...(kept?.autoscaled && { autoscaled: true }),
  };
  if (!SCALABLE.has(groupKind(change.object))) return object;
  const preserved = change.preserve?.includes("/spec/replicas") ? kept?.scale?.replicas : undefined;
  const replicas = preserved ?? numberAt(change.body, "spec", "replicas") ?? kept?.scale?.replicas ?? 1;
  return { ...object, scale: { replicas, pods: kept?.scale?.pods ?? 0 } };
}

function scaled(object: ObservedObject, replicas: number): ObservedObject {
  const { body } = object;
  const declared = body && numberAt(body, "spec", "replicas") !== undefined;
  return {
    ...object,
    scale: { replicas, pods: object.scale?.pods ?? 0 },
    drift: object.drift?.filter(({ field }) => field !== "spec.replicas"),
    ...(declared && { body: { ...body, spec: { ...objectAt(body, "spec"), replicas } } }),
  };
}

type Live = Record<string, ObservedObject>;

function performOn(
  objects: ObservedObjects,
  live: Live,
  change: ObjectChange,
  newUid: () => string,
): { readonly objects: ObservedObjects; readonly outcome: Outcome } {
  const conflict = (output: string) => ({ objects, outcome: { status: "conflict", output } as const });
  if (change.type === "WriteInventory") {
    if (change.expectedVersion !== objects.inventoryVersion) return conflict("the inventory has changed");
    const inventoryVersion = `model-${Number(/^model-(\d+)$/.exec(objects.inventoryVersion ?? "")?.[1] ?? 0) + 1}`;
    return { objects: { ...objects, inventory: change.inventory, inventoryVersion }, outcome: DONE };
  }
  const key = objectKey(change.object);
  const before = own(live, key);
  if (change.type === "DeleteObject") {
    if (before?.uid === change.uid) live[key] = { ...before, terminating: [] };
    return { objects, outcome: DONE };
  }
  if (change.uid !== undefined && before?.uid !== change.uid) return conflict("the object has been deleted");
  if (change.type === "ScaleObject") {
    if (before) live[key] = scaled(before, change.replicas);
    return { objects, outcome: DONE };
  }
  live[key] = applied(change, before, newUid);
  const defines = objects.kinds && groupKind(change.object) === DEFINITION;
  return {
    objects: defines ? { ...objects, kinds: { ...objects.kinds, ...definedKinds(change.body) } } : objects,
    outcome: DONE,
  };
}

/** Performs a lane's changes on one copy of the objects, so that a wave of thousands takes linear time. */
export function performObjectChanges(
  objects: ObservedObjects,
  changes: readonly ObjectChange[],
  newUid: () => string,
): { readonly objects: ObservedObjects; readonly outcomes: readonly Outcome[] } {
  const live = { ...objects.live };
  let current: ObservedObjects = { ...objects, live };
  const outcomes = changes.map((change) => {
    const result = performOn(current, live, change, newUid);
    current = result.objects;
    return result.outcome;
  });
  return { objects: current, outcomes };
}

function isUnsettled({ terminating, health, scale }: ObservedObject): boolean {
  return terminating !== undefined || health?.phase === "Progressing" || scale?.pods !== scale?.replicas;
}

/** Whether a controller is about to have none of its old Pods. */
function losesOldPods({ terminating, applied, health, body }: ObservedObject): boolean {
  return (
    terminating !== undefined || (!rolloutLimit(body) && (applied !== undefined || health?.phase === "Progressing"))
  );
}

function afterSettling(
  { health, scale, usedBy, ...rest }: ObservedObject,
  stays: (user: string) => boolean,
): ObservedObject {
  return {
    ...rest,
    ...(health?.phase === "Stalled" && { health }),
    ...(scale && { scale: { ...scale, pods: scale.replicas } }),
    ...(usedBy?.some(stays) && { usedBy: usedBy.filter(stays) }),
  };
}

const settled = new WeakSet<ObservedObjects["live"]>();

/** Time passes: things turn healthy, Pods follow their controllers, and deletions finish. What has failed stays so. */
export function settleObjects(objects: ObservedObjects): ObservedObjects {
  const stays = (user: string) => {
    const controller = own(objects.live, user);
    return !controller || !losesOldPods(controller);
  };
  const changes = (object: ObservedObject) => isUnsettled(object) || object.usedBy?.every(stays) === false;
  if (settled.has(objects.live) || !Object.values(objects.live).some(changes)) {
    settled.add(objects.live);
    return objects;
  }
  const live = Object.entries(objects.live)
    .filter(([, object]) => !object.terminating)
    .map(([key, object]) => [key, changes(object) ? afterSettling(object, stays) : object] as const);
  return { ...objects, live: Object.fromEntries(live) };
}
