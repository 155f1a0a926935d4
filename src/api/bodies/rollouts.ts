import { at, type JsonObject, numberAt, stringAt } from "../json.ts";
import { groupKind, type ObjectName } from "../objects.ts";

const ROLLED = new Set(["apps/DaemonSet", "apps/Deployment", "apps/StatefulSet"]);

/** Whether Kubernetes brings the Pods of this kind to a new template. */
export function rollsOut(name: Pick<ObjectName, "apiVersion" | "kind">): boolean {
  return ROLLED.has(groupKind(name));
}

export function partitionOf(body: JsonObject | undefined): number {
  return numberAt(body, "spec", "updateStrategy", "rollingUpdate", "partition") ?? 0;
}

/** Why a new template reaches no Pod, or only some. */
export function rolloutLimit(body: JsonObject | undefined): "OnDelete" | "paused" | "partition" | undefined {
  if (stringAt(body, "spec", "updateStrategy", "type") === "OnDelete") return "OnDelete";
  if (at(body, "spec", "paused") === true) return "paused";
  return partitionOf(body) > 0 ? "partition" : undefined;
}

export function replacesAnyPod(body: JsonObject): boolean {
  const limit = rolloutLimit(body);
  return limit === "partition" ? partitionOf(body) < (numberAt(body, "spec", "replicas") ?? 1) : limit === undefined;
}
