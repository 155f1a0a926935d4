import { type JsonObject, numberAt, objectAt, stringAt } from "../../api/json.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { annotationOf, memoised } from "../../api/object-body.ts";
import { groupKind, type ObjectName, type ObservedObject, objectKey } from "../../api/objects.ts";
import { FIELD_MANAGER, ownersOf, ownersOfField } from "../../api/ownership.ts";
import type { Session } from "../session.ts";
import type { Items, Selection } from "../wire/cache.ts";
import { PODS, type Resource } from "../wire/resource.ts";
import { podProblem } from "./health.ts";
import { controllerOf, hasFinished } from "./users.ts";

const AUTOSCALERS: Resource = {
  apiVersion: "autoscaling/v2",
  kind: "HorizontalPodAutoscaler",
  plural: "horizontalpodautoscalers",
  namespaced: true,
};
const TARGETS: Selection = { significant: (autoscaler) => objectAt(autoscaler, "spec", "scaleTargetRef") };

const POD_SUMMARIES: Selection = {
  trim: (pod) => {
    const { name, namespace, uid, resourceVersion } = objectAt(pod, "metadata");
    return {
      metadata: { name, namespace, uid, resourceVersion },
      controller: controllerOf(pod, PODS),
      finished: hasFinished(pod),
      problem: podProblem(pod),
    };
  },
  significant: ({ controller, finished, problem }) => ({ controller, finished, problem }),
};

const byController = memoised((pods: Items) => {
  const groups = new Map<unknown, JsonObject[]>();
  for (const pod of pods.values()) {
    if (pod.finished) continue;
    const group = groups.get(pod.controller) ?? [];
    groups.set(pod.controller, group);
    group.push(pod);
  }
  return groups;
});

const SCALABLE = new Set(["apps/Deployment", "apps/StatefulSet"]);
const WITH_PODS = new Set([...SCALABLE, "apps/DaemonSet", "apps/ReplicaSet", "batch/Job"]);

export function scaleOf(name: ObjectName, live: JsonObject): ObservedObject["scale"] {
  if (!SCALABLE.has(groupKind(name))) return undefined;
  return { replicas: numberAt(live, "spec", "replicas") ?? 1, pods: numberAt(live, "status", "replicas") ?? 0 };
}

/** Who has set its replicas through the `scale` subresource, as an autoscaler does. */
const scalersOf = memoised((live: JsonObject): readonly string[] =>
  ownersOfField(ownersOfField(ownersOf(live), "spec"), "replicas")
    .filter(({ manager, subresource }) => subresource === "scale" && manager !== FIELD_MANAGER)
    .map(({ manager }) => manager),
);

function isDependent(object: ObservedObject, live: JsonObject): boolean {
  return object.scale !== undefined && annotationOf(live, ANNOTATIONS.dependsOn) !== undefined;
}

function needsPods(name: ObjectName, object: ObservedObject, live: JsonObject): boolean {
  return isDependent(object, live) || (object.health !== undefined && WITH_PODS.has(groupKind(name)));
}

export function hasSurroundings(name: ObjectName, object: ObservedObject, live: JsonObject): boolean {
  return needsPods(name, object, live) || scalersOf(live).length > 0;
}

/** A manager's entry outlives its autoscaler, so it decides only where autoscalers cannot be listed. */
async function isAutoscaled({ cache }: Session, name: ObjectName, live: JsonObject): Promise<boolean> {
  if (scalersOf(live).length === 0) return false;
  const listing = await cache.list(AUTOSCALERS, name.namespace, TARGETS);
  if ("unreadable" in listing) return scalersOf(live).includes("kube-controller-manager");
  const targets = [...listing.items.values()].map((autoscaler) => objectAt(autoscaler, "spec", "scaleTargetRef"));
  return targets.some((target) => target.kind === name.kind && target.name === name.name);
}

function leftToAutoscaler(object: ObservedObject): ObservedObject {
  const { replicas: _replicas, ...spec } = objectAt(object.body, "spec");
  const drift = object.drift?.filter(({ field }) => field !== "spec.replicas");
  return { ...object, autoscaled: true, drift, body: object.body && { ...object.body, spec } };
}

/** Adds what only an object's Pods and autoscaler can tell. */
export async function withSurroundings(
  session: Session,
  name: ObjectName,
  observed: ObservedObject,
  live: JsonObject,
): Promise<ObservedObject | { readonly unreadable: string }> {
  const object = (await isAutoscaled(session, name, live)) ? leftToAutoscaler(observed) : observed;
  if (!needsPods(name, object, live)) return object;
  const listing = await session.cache.list(PODS, name.namespace, POD_SUMMARIES);
  // The status leaves terminating Pods out, so without the list a dependent might pass for drained.
  if ("unreadable" in listing) return isDependent(object, live) ? listing : object;
  const pods = byController(listing.items).get(objectKey(name)) ?? [];
  const problem = pods.flatMap((pod) => stringAt(pod, "problem") ?? []).sort()[0];
  const { health, scale } = object;
  return {
    ...object,
    ...(scale && { scale: { ...scale, pods: Math.max(scale.pods, pods.length) } }),
    ...(health && problem && { health: { ...health, message: `${health.message} (${problem})` } }),
  };
}
