import { canonicalQuantity } from "../../api/bodies/quantity.ts";
import {
  at,
  extend,
  isObject,
  type JsonObject,
  numberAt,
  objectAt,
  objectsAt,
  sameJson,
  stringAt,
} from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS } from "../../api/names.ts";
import type { ObservedPod } from "../../api/observed.ts";
import { conditionOf, hasFinished, labelOf, timeAt } from "../wire/resource.ts";
import { managedFieldsOf } from "./managers.ts";
import { readPart } from "./parts.ts";
import { problem } from "./warnings.ts";

const STARTING = new Set(["ContainerCreating", "PodInitializing"]);
const PULLING = new Set(["ErrImagePull", "ImagePullBackOff", "RegistryUnavailable"]);
const CRASHING = new Set(["CrashLoopBackOff", "RunContainerError"]);
/** The kubelet reports that a Pod is no longer Ready a moment after its container has died. */
const REPORT_LAG_MS = 10_000;

/** Its `readySince` is rounded down to a second, and it has no `drift` yet. */
export const readPod = memoised((pod: JsonObject): ObservedPod => {
  const createdAt = timeAt(pod, "metadata", "creationTimestamp") ?? 0;
  const ready = isReady(pod);
  const node = stringAt(pod, "spec", "nodeName");
  const role = labelOf(pod, LABELS.role);
  const why = ready ? undefined : podProblem(pod);
  const resizing = resizeOf(pod);
  const containers = hasFinished(pod) ? [] : objectsAt(pod, "status", "containerStatuses");
  const stopped = containers.filter((each) => !at(each, "state", "running")).map(({ name }) => String(name));
  const running = stopped.length < containers.length;
  const restarts = statusesOf(pod).reduce((sum, status) => sum + (numberAt(status, "restartCount") ?? 0), 0);
  return extend(readPart(pod), {
    revision: labelOf(pod, LABELS.revision) ?? "",
    createdAt,
    ...(ready && { readySince: timeAt(conditionOf(pod, "Ready"), "lastTransitionTime") ?? createdAt }),
    running,
    ...(running && stopped.length > 0 && { stopped }),
    hasRun: ready || statusesOf(pod).some(hasStarted),
    ...(restarts > 0 && { restarts }),
    ...(conditionOf(pod, "DisruptionTarget")?.reason === "EvictionByEvictionAPI" && { evicted: true as const }),
    ...(node !== undefined && { node }),
    ...(role !== undefined && { role }),
    ...(why !== undefined && { problem: why }),
    resources: resourcesOf(objectsAt(pod, "spec", "containers")),
    ...(resizing && { resizing }),
  });
});

export function isReady(pod: JsonObject): boolean {
  return conditionOf(pod, "Ready")?.status === "True";
}

function statusesOf(pod: JsonObject): readonly JsonObject[] {
  return [...objectsAt(pod, "status", "initContainerStatuses"), ...objectsAt(pod, "status", "containerStatuses")];
}

function hasStarted(status: JsonObject): boolean {
  const signs = [
    at(status, "state", "running"),
    at(status, "state", "terminated"),
    at(status, "lastState", "terminated"),
  ];
  return signs.some(isObject) || (numberAt(status, "restartCount") ?? 0) > 0;
}

function podProblem(pod: JsonObject): string | undefined {
  const reason = stringAt(pod, "status", "reason");
  if (reason) return reason;
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status === "False") {
    return problem(stringAt(scheduled, "reason") ?? "Unschedulable", stringAt(scheduled, "message"));
  }
  const ready = conditionOf(pod, "Ready");
  const downSince = timeAt(ready, "lastTransitionTime") ?? 0;
  const initialising = conditionOf(pod, "Initialized")?.status !== "True";
  const inits = objectsAt(pod, "status", "initContainerStatuses");
  for (const status of statusesOf(pod)) {
    const why = status.ready === true ? undefined : containerProblem(status, inits.includes(status), downSince);
    if (why !== undefined) return inits.includes(status) && initialising ? `Init:${why}` : why;
  }
  return ready?.reason === "ReadinessGatesNotReady" ? problem(ready.reason, stringAt(ready, "message")) : undefined;
}

/** A failing container goes round several states. Each round gets one name. */
function containerProblem(status: JsonObject, init: boolean, downSince: number): string | undefined {
  const waiting = objectAt(status, "state", "waiting");
  const reason = stringAt(waiting, "reason");
  if (reason !== undefined && PULLING.has(reason)) return "ImagePullBackOff";
  if (reason !== undefined && !STARTING.has(reason) && !CRASHING.has(reason)) {
    return problem(reason, stringAt(waiting, "message"));
  }
  const exit = at(status, "state", "terminated") ?? at(status, "lastState", "terminated");
  const failed = isObject(exit) && !(init && exit.exitCode === 0);
  const crashed = failed && (timeAt(exit, "finishedAt") ?? downSince) >= downSince - REPORT_LAG_MS;
  if (!crashed && !CRASHING.has(reason ?? "")) return undefined;
  return stringAt(exit, "reason") === "OOMKilled" ? "CrashLoopBackOff: OOMKilled" : "CrashLoopBackOff";
}

function resourcesOf(containers: readonly JsonObject[]): JsonObject {
  return Object.fromEntries(containers.map((container) => [String(container.name), cpuAndMemory(container)]));
}

function cpuAndMemory(container: JsonObject): JsonObject {
  const sides = ["requests", "limits"].flatMap((side) => {
    const amounts = ["cpu", "memory"].flatMap((resource) => {
      const amount = canonicalQuantity(at(container, "resources", side, resource));
      return amount === undefined ? [] : [[resource, amount]];
    });
    return amounts.length > 0 ? [[side, Object.fromEntries(amounts)]] : [];
  });
  return Object.fromEntries(sides);
}

function resizeOf(pod: JsonObject): ObservedPod["resizing"] {
  const generation = numberAt(pod, "metadata", "generation") ?? 0;
  const pending = conditionOf(pod, "PodResizePending");
  const current = pending?.status === "True" && (numberAt(pending, "observedGeneration") ?? generation) >= generation;
  if (current) {
    const state = pending.reason === "Infeasible" ? "Infeasible" : "Deferred";
    return { state, message: stringAt(pending, "message")?.replace(/, used: \d+/, "") ?? "" };
  }
  const progress = conditionOf(pod, "PodResizeInProgress");
  if (progress?.status === "True") return { state: "InProgress", message: stringAt(progress, "message") ?? "" };
  return awaitsKubelet(pod) ? { state: "InProgress", message: "" } : undefined;
}

/** Until the kubelet has seen a resize there is no condition, only a difference. A runtime may round, so that alone is none. */
function awaitsKubelet(pod: JsonObject): boolean {
  if (!managedFieldsOf(pod).some(({ subresource }) => subresource === "resize")) return false;
  const asked = resourcesOf(objectsAt(pod, "spec", "containers"));
  return objectsAt(pod, "status", "containerStatuses").some(
    (status) =>
      isObject(status.resources) &&
      at(status, "state", "running") &&
      !sameJson(cpuAndMemory(status), at(asked, String(status.name))),
  );
}
