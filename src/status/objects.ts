import { annotationOf } from "../api/bodies/object-body.ts";
import type { Inventory } from "../api/inventory.ts";
import { extend, own } from "../api/json.ts";
import { ANNOTATIONS } from "../api/names.ts";
import type { ObservedObject, ObservedObjects } from "../api/objects.ts";

function stable(key: string, object: ObservedObject, inventory: Inventory | undefined): ObservedObject {
  const { applied, body, drift, scale, health, otherValues: _otherValues, ...rest } = object;
  const entry = own(inventory?.objects, key);
  // Until pawl has applied an object, its contents are somebody else's.
  const ours =
    entry !== undefined && (entry.uid === object.uid || (entry.intent !== undefined && applied === entry.intent));
  // Pods come and go, and an autoscaler moves all day. Only a pause reads these numbers.
  const dependent = annotationOf(body ?? {}, ANNOTATIONS.dependsOn) !== undefined;
  const replicas = object.autoscaled && !dependent ? 1 : (scale?.replicas ?? 0);
  return extend(rest, {
    ...(health && { health: { phase: health.phase, message: health.message } }),
    ...(ours && body && { body }),
    ...(ours && drift && drift.length > 0 && { drift }),
    ...(applied !== undefined && applied === entry?.intent && { applied }),
    ...(scale && { scale: dependent && ours ? scale : { replicas, pods: replicas } }),
  });
}

/** What the status branch keeps of the plain objects: all that a plan reads, and nothing that a quiet pass changes. */
export function snapshotObjects(objects: ObservedObjects): ObservedObjects {
  const { inventoryVersion: _version, live, ...rest } = objects;
  const entries = Object.entries(live).map(([key, object]) => [key, stable(key, object, objects.inventory)]);
  return { ...rest, live: Object.fromEntries(entries) };
}
