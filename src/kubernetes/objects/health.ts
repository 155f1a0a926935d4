import { annotationOf, isBuiltIn } from "../../api/bodies/object-body.ts";
import { partitionOf, rolloutLimit, rollsOut } from "../../api/bodies/rollouts.ts";
import { at, type JsonObject, numberAt, objectsAt, stringAt } from "../../api/json.ts";
import { DEFINITION, groupKind, type Health, type ObjectName } from "../../api/objects.ts";
import { conditionOf } from "../wire/resource.ts";

function progressing(message: string): Health {
  return { phase: "Progressing", message };
}

function stalled(message: string): Health {
  return { phase: "Stalled", message };
}

function explain(condition: JsonObject): string {
  const words = [stringAt(condition, "reason"), stringAt(condition, "message")].filter(Boolean).join(": ");
  return words.slice(0, 500) || `${condition.type} is ${condition.status}`;
}

function count(live: JsonObject, field: string): number {
  return numberAt(live, "status", field) ?? 0;
}

function shortOf(actual: number, wanted: number, state: string): Health | undefined {
  return actual < wanted ? progressing(`${actual} of ${wanted} Pods are ${state}`) : undefined;
}

export const UNSEEN = progressing("its controller has not seen the latest change");

function isBehind(live: JsonObject, observedGeneration: number | undefined): boolean {
  return observedGeneration !== undefined && observedGeneration < (numberAt(live, "metadata", "generation") ?? 0);
}

function deployment(live: JsonObject): Health | undefined {
  if (at(live, "spec", "paused") === true) return undefined;
  const progress = conditionOf(live, "Progressing", "False");
  if (progress?.reason === "ProgressDeadlineExceeded") return stalled(explain(progress));
  const failure = conditionOf(live, "ReplicaFailure", "True");
  if (failure) return progressing(explain(failure));
  const [wanted, updated] = [numberAt(live, "spec", "replicas") ?? 1, count(live, "updatedReplicas")];
  return (
    shortOf(updated, wanted, "updated") ??
    (count(live, "replicas") > updated ? progressing("old Pods are still running") : undefined) ??
    shortOf(count(live, "availableReplicas"), wanted, "available")
  );
}

function updatesItself(live: JsonObject): boolean {
  return rolloutLimit(live) !== "OnDelete";
}

function statefulSet(live: JsonObject): Health | undefined {
  const wanted = numberAt(live, "spec", "replicas") ?? 1;
  return (
    shortOf(count(live, "availableReplicas"), wanted, "available") ??
    shortOf(count(live, "updatedReplicas"), updatesItself(live) ? wanted - partitionOf(live) : 0, "updated") ??
    (count(live, "replicas") > wanted ? progressing("surplus Pods are still running") : undefined)
  );
}

function daemonSet(live: JsonObject): Health | undefined {
  const wanted = count(live, "desiredNumberScheduled");
  return (
    shortOf(count(live, "updatedNumberScheduled"), updatesItself(live) ? wanted : 0, "updated") ??
    shortOf(count(live, "numberAvailable"), wanted, "available")
  );
}

function replicaSet(live: JsonObject): Health | undefined {
  return shortOf(count(live, "availableReplicas"), numberAt(live, "spec", "replicas") ?? 1, "available");
}

function controlled(check: (live: JsonObject) => Health | undefined): (live: JsonObject) => Health | undefined {
  return (live) => (isBehind(live, count(live, "observedGeneration")) ? UNSEEN : check(live));
}

function job(live: JsonObject): Health | undefined {
  const failed = conditionOf(live, "Failed", "True");
  if (failed) return stalled(explain(failed));
  const over = conditionOf(live, "Complete", "True") || at(live, "spec", "suspend") === true;
  return over ? undefined : progressing("it has not completed");
}

function pod(live: JsonObject): Health | undefined {
  const phase = stringAt(live, "status", "phase");
  if (phase === "Failed") return stalled(stringAt(live, "status", "reason") ?? "a container exited with an error");
  if (phase === "Succeeded") return undefined;
  const isHook = ["helm.sh/hook", "argocd.argoproj.io/hook"].some((key) => annotationOf(live, key) !== undefined);
  if (conditionOf(live, "Ready", "True")) return isHook ? progressing("it has not completed") : undefined;
  return progressing(podProblem(live) ?? "it is starting");
}

function definition(live: JsonObject): Health | undefined {
  const rejected = conditionOf(live, "NamesAccepted", "False");
  if (rejected) return stalled(explain(rejected));
  return conditionOf(live, "Established", "True") ? undefined : progressing("it is not established");
}

function apiService(live: JsonObject): Health | undefined {
  const available = conditionOf(live, "Available");
  return available?.status === "True" ? undefined : progressing(available ? explain(available) : "it is not available");
}

/** A custom resource that reports nothing counts as healthy, since nothing tells whether it ever will. */
function byConditions(live: JsonObject): Health | undefined {
  const ready = conditionOf(live, "Ready") ?? conditionOf(live, "Available");
  const seen = [numberAt(live, "status", "observedGeneration"), numberAt(ready, "observedGeneration")];
  if (seen.some((generation) => isBehind(live, generation))) return UNSEEN;
  const stuck = conditionOf(live, "Stalled", "True");
  if (stuck) return stalled(explain(stuck));
  const busy = (ready?.status === "True" ? undefined : ready) ?? conditionOf(live, "Reconciling", "True");
  return busy && progressing(explain(busy));
}

const CHECKS = new Map([
  ["/Pod", pod],
  [DEFINITION, definition],
  ["apiregistration.k8s.io/APIService", apiService],
  ["apps/DaemonSet", controlled(daemonSet)],
  ["apps/Deployment", controlled(deployment)],
  ["apps/ReplicaSet", controlled(replicaSet)],
  ["apps/StatefulSet", controlled(statefulSet)],
  ["batch/Job", job],
]);

/** Undefined if it is healthy. */
export function healthOf(name: ObjectName, live: JsonObject): Health | undefined {
  return (CHECKS.get(groupKind(name)) ?? (isBuiltIn(name) ? undefined : byConditions))?.(live);
}

const LIMITS = {
  OnDelete: "under OnDelete, a Pod is updated only when someone deletes it",
  partition: "its partition holds them back",
  paused: "it is paused",
};

/** The Pods that a controller's own strategy leaves on an earlier template. */
export function outdatedPods(name: ObjectName, live: JsonObject): string | undefined {
  const limit = rollsOut(name) ? rolloutLimit(live) : undefined;
  const isDaemon = name.kind === "DaemonSet";
  const all = count(live, isDaemon ? "currentNumberScheduled" : "replicas");
  const outdated = all - count(live, isDaemon ? "updatedNumberScheduled" : "updatedReplicas");
  return limit && outdated > 0 ? `${outdated} of ${all} run an earlier template; ${LIMITS[limit]}` : undefined;
}

/** Why a Pod is not running, where that is more than starting up. */
export function podProblem(live: JsonObject): string | undefined {
  const waiting = ["initContainerStatuses", "containerStatuses"]
    .flatMap((list) => objectsAt(live, "status", list))
    .map((container) => stringAt(container, "state", "waiting", "reason"))
    .find((reason) => reason !== undefined && reason !== "ContainerCreating" && reason !== "PodInitializing");
  return waiting ?? stringAt(conditionOf(live, "PodScheduled", "False"), "reason");
}
