import { at, type JsonObject, objectAt, objectsAt } from "../api/json.ts";
import { LABELS } from "../api/names.ts";
import type { Selection } from "./wire/cache.ts";
import { labelOf } from "./wire/resource.ts";

/** Every Pod, since any may mount a claim. Of one that is no instance, little is kept. */
export const POD_SELECTION: Selection = {
  trim: (pod) =>
    (labelOf(pod, "statefulset.kubernetes.io/pod-name") ?? labelOf(pod, LABELS.workload)) ? pod : outline(pod),
  significant: withoutVersion,
};

function outline(pod: JsonObject): JsonObject {
  const { managedFields: _fields, annotations: _annotations, ...metadata } = objectAt(pod, "metadata");
  const volumes = objectsAt(pod, "spec", "volumes").filter((volume) => volume.persistentVolumeClaim);
  return { apiVersion: "v1", kind: "Pod", metadata, spec: { volumes }, status: { phase: at(pod, "status", "phase") } };
}

export function withoutVersion(object: JsonObject): JsonObject {
  return { ...object, metadata: { ...objectAt(object, "metadata"), resourceVersion: undefined } };
}

/** What the cache needs of any object, with its labels. */
export function identityOf(object: JsonObject): JsonObject {
  const { namespace, name, uid, resourceVersion, labels, deletionTimestamp } = objectAt(object, "metadata");
  return { namespace, name, uid, resourceVersion, labels, deletionTimestamp };
}
