import { annotationOf } from "../../api/bodies/object-body.ts";
import { FIELD_MANAGER, ownersOf, ownersOfField } from "../../api/bodies/ownership.ts";
import { groupBy } from "../../api/groups.ts";
import { at, compareText, type JsonObject, numberAt, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import {
  type DeclaredObject,
  groupKind,
  type Health,
  type ObjectName,
  type ObservedObject,
  objectKey,
} from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Items, Selection } from "../wire/cache.ts";
import {
  AUTOSCALERS,
  conditionOf,
  hasFinished,
  isTerminating,
  labelOf,
  nameOf,
  PODS,
  timeAt,
} from "../wire/resource.ts";
import { podProblem, UNSEEN } from "./health.ts";
import { controllerOf } from "./users.ts";

/** A declared object, or only the name of one in the inventory. */
export type Wanted = ObjectName & Partial<Pick<DeclaredObject, "body" | "nearSecrets">>;

const TARGETS: Selection = { significant: (autoscaler) => objectAt(autoscaler, "spec", "scaleTargetRef") };

const POD_SUMMARIES: Selection = {
  trim: (pod) => {
    const { name, namespace, uid, resourceVersion } = objectAt(pod, "metadata");
    const ready = conditionOf(pod, "Ready");
    return {
      metadata: { name, namespace, uid, resourceVersion },
      controller: controllerOf(pod, PODS),
      finished: hasFinished(pod),
      problem: podProblem(pod),
      hasRun: ["initContainerStatuses", "containerStatuses"].some((list) =>
        objectsAt(pod, "status", list).some(({ state }) => !at(state, "waiting")),
      ),
      revision: labelOf(pod, "controller-revision-hash"),
      unreadySince:
        ready?.status === "True" || isTerminating(pod)
          ? undefined
          : (timeAt(ready, "lastTransitionTime") ?? timeAt(pod, "metadata", "creationTimestamp")),
    };
  },
  significant: ({ metadata: _metadata, revision: _revision, ...summary }) => summary,
};

const byController = memoised((pods: Items) =>
  groupBy(
    [...pods.values()].filter(({ finished }) => !finished),
    ({ controller }) => controller,
  ),
);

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

/** An autoscaler leaves no mark if it has changed nothing so far, nor if it writes 0, as KEDA does. */
function mayBeAutoscaled({ body }: Wanted, object: ObservedObject, live: JsonObject): boolean {
  const declared = numberAt(body, "spec", "replicas");
  return (
    scalersOf(live).length > 0 ||
    (object.scale !== undefined && (declared ?? object.scale.replicas) !== object.scale.replicas)
  );
}

export function hasSurroundings(name: Wanted, object: ObservedObject, live: JsonObject): boolean {
  return needsPods(name, object, live) || mayBeAutoscaled(name, object, live);
}

/** A manager's entry outlives its autoscaler, so it decides only where autoscalers cannot be listed. */
async function isAutoscaled({ cache }: Session, name: ObjectName, live: JsonObject): Promise<boolean> {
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

/** Mostly a wrong name or tag. The kubelet has tried twice by then, which outlasts a hiccup of the registry. */
const PULL_DEADLINE_MS = 20_000;
/** As a Deployment has by default. */
const DEADLINE_MS = 600_000;
const CANNOT_PULL = /^(ErrImage|ImagePull|InvalidImageName)/;

/** Names the Pod that is stuck. Only a Deployment has a deadline of its own, so the others get one here. */
function withStuckPod(name: ObjectName, live: JsonObject, health: Health, pods: readonly JsonObject[]): Health {
  const [stuck] = pods
    .flatMap((pod) => {
      const [since, problem] = [numberAt(pod, "unreadySince"), stringAt(pod, "problem")];
      if (since === undefined || (name.kind === "Job" && !problem)) return [];
      return [
        {
          pod: nameOf(pod),
          revision: pod.revision,
          problem,
          stallsAt: since + (CANNOT_PULL.test(problem ?? "") ? PULL_DEADLINE_MS : DEADLINE_MS),
        },
      ];
    })
    .sort((a, b) => Number(!a.problem) - Number(!b.problem) || a.stallsAt - b.stallsAt || compareText(a.pod, b.pod));
  if (!stuck) return health;
  const { pod, revision, problem, stallsAt } = stuck;
  // A StatefulSet that goes in order waits for a broken Pod before it replaces any, even that one.
  const waitsForIt =
    at(live, "spec", "podManagementPolicy") === "OrderedReady" &&
    problem &&
    revision !== at(live, "status", "updateRevision");
  const advice =
    waitsForIt && health.message !== UNSEEN.message
      ? "; it runs an earlier template, so delete it to have it replaced"
      : "";
  const message = `${health.message} (Pod ${pod}: ${problem ?? "not ready"}${advice})`;
  if (name.kind === "Deployment" || health.phase === "Stalled" || health.message === UNSEEN.message)
    return { ...health, message };
  return Date.now() >= stallsAt ? { phase: "Stalled", message } : { ...health, message, stallsAt };
}

/** Adds what only an object's Pods and autoscaler can tell. */
export async function withSurroundings(
  session: Session,
  name: Wanted,
  observed: ObservedObject,
  live: JsonObject,
): Promise<ObservedObject | { readonly unreadable: string }> {
  const autoscaled = mayBeAutoscaled(name, observed, live) && (await isAutoscaled(session, name, live));
  const object = autoscaled ? leftToAutoscaler(observed) : observed;
  if (!needsPods(name, object, live)) return object;
  const listing = await session.cache.list(PODS, name.namespace, POD_SUMMARIES);
  // The status leaves terminating Pods out, so without the list a dependent might pass for drained.
  if ("unreadable" in listing) return isDependent(object, live) ? listing : object;
  const pods = byController(listing.items).get(objectKey(name)) ?? [];
  const starting = pods.length === 0 || pods.some(({ hasRun, problem }) => !hasRun && !problem);
  const [{ scale }, health] = [object, object.health && { ...object.health, ...(starting && { starting }) }];
  return {
    ...object,
    ...(scale && { scale: { ...scale, pods: Math.max(scale.pods, pods.length) } }),
    ...(health && { health: withStuckPod(name, live, health, pods) }),
  };
}
