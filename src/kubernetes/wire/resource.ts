import { type JsonObject, objectsAt, stringAt } from "../../api/json.ts";

/** A kind as the API serves it. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** One object's place. `namespace` is ignored for a kind that has none. */
export interface Address {
  readonly resource: Resource;
  readonly namespace: string;
  readonly name: string;
}

function builtIn(apiVersion: string, kind: string, plural: string, namespaced = true): Resource {
  return { apiVersion, kind, plural, namespaced };
}

export const CLAIMS = builtIn("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
export const CONFIG_MAPS = builtIn("v1", "ConfigMap", "configmaps");
export const EVENTS = builtIn("v1", "Event", "events");
export const NAMESPACES = builtIn("v1", "Namespace", "namespaces", false);
export const NODES = builtIn("v1", "Node", "nodes", false);
export const PODS = builtIn("v1", "Pod", "pods");
export const SECRETS = builtIn("v1", "Secret", "secrets");
export const SERVICES = builtIn("v1", "Service", "services");
export const STATEFUL_SETS = builtIn("apps/v1", "StatefulSet", "statefulsets");
export const REPLICA_SETS = builtIn("apps/v1", "ReplicaSet", "replicasets");
export const AUTOSCALERS = builtIn("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");
export const BUDGETS = builtIn("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
export const LEASES = builtIn("coordination.k8s.io/v1", "Lease", "leases");
export const STORAGE_CLASSES = builtIn("storage.k8s.io/v1", "StorageClass", "storageclasses", false);
export const VOLUMES = builtIn("v1", "PersistentVolume", "persistentvolumes", false);
export const VOLUME_SNAPSHOTS = builtIn("snapshot.storage.k8s.io/v1", "VolumeSnapshot", "volumesnapshots");

export function groupVersionPath(apiVersion: string): string {
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion.split("/").map(encodeURIComponent).join("/")}`;
}

/** An empty `namespace` stands for all of them. */
export function collectionPath(resource: Resource, namespace: string): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${groupVersionPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

export function objectPath({ resource, namespace, name }: Address, subresource?: string): string {
  // With no name this would be the collection's path, and a DELETE there takes everything.
  if (name === "") throw new Error(`a ${resource.kind} has no name`);
  return `${collectionPath(resource, namespace)}/${encodeURIComponent(name)}${subresource ? `/${subresource}` : ""}`;
}

export function nameOf(object: JsonObject): string {
  return stringAt(object, "metadata", "name") ?? "";
}

export function namespaceOf(object: JsonObject): string {
  return stringAt(object, "metadata", "namespace") ?? "";
}

export function uidOf(object: JsonObject): string {
  return stringAt(object, "metadata", "uid") ?? "";
}

export function versionOf(object: JsonObject): string {
  return stringAt(object, "metadata", "resourceVersion") ?? "";
}

export function labelOf(object: JsonObject, label: string): string | undefined {
  return stringAt(object, "metadata", "labels", label);
}

export function isTerminating(object: JsonObject): boolean {
  return stringAt(object, "metadata", "deletionTimestamp") !== undefined;
}

export function hasFinished(pod: JsonObject): boolean {
  return ["Succeeded", "Failed"].includes(stringAt(pod, "status", "phase") ?? "");
}

/** A timestamp field in milliseconds since the epoch. */
export function timeAt(object: JsonObject | undefined, ...path: readonly string[]): number | undefined {
  const time = Date.parse(stringAt(object, ...path) ?? "");
  return Number.isNaN(time) ? undefined : time;
}

/** With a `status`, only if it has that. */
export function conditionOf(object: JsonObject, type: string, status?: string): JsonObject | undefined {
  const found = objectsAt(object, "status", "conditions").find((condition) => condition.type === type);
  return status === undefined || found?.status === status ? found : undefined;
}

/** Whether `version` is known to be no newer than `other`. An aggregated API's versions need not be numbers. */
export function isAtMost(version: string, other: string): boolean {
  if (!/^\d+$/.test(version) || !/^\d+$/.test(other)) return false;
  return version.length === other.length ? version <= other : version.length < other.length;
}
