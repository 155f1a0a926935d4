import type { Eviction, WorkloadChange } from "../api/action.ts";
import { comparedBody, visibleBody } from "../api/bodies/object-body.ts";
import { differences } from "../api/bodies/object-diff.ts";
import { volumeClass, volumeName, volumeSize } from "../api/bodies/volumes.ts";
import type { Outcome } from "../api/cluster.ts";
import type { Desired, Workload } from "../api/desired.ts";
import { digest, type JsonObject, numberAt, objectAt, own, sameJson } from "../api/json.ts";
import { claimName, keyOf } from "../api/names.ts";
import { type ObjectChange, type ObservedObjects, objectKey } from "../api/objects.ts";
import { absentWorkload, type ClusterView, type ObservedPod } from "../api/observed.ts";
import { hashOf, type ObservedStatefulSet, ordinalOf, specOf, statefulSetKey } from "../api/stateful-set.ts";
import { resourcesOf } from "../plan/goal/resources.ts";
import { isUp, type ModelState, newUid, type Parts, partsOf, systemOf } from "./state.ts";

// The StatefulSet controller, for a StatefulSet of the user's that a Workload gates.

export function statefulSetOf({ statefulSet }: Parts): ObservedStatefulSet | undefined {
  return typeof statefulSet === "object" ? statefulSet : undefined;
}

/** What an apply of `body` makes of it. `before` has the live values of the fields that the applier manages. */
export function applyStatefulSet(
  state: ModelState,
  parts: Parts,
  name: string,
  body: JsonObject,
  before?: JsonObject,
): void {
  const [old, spec, { blueprints }] = [statefulSetOf(parts), specOf(body), systemOf(state, parts)];
  const templateOf = (object: JsonObject): JsonObject => objectAt(object, "spec", "template");
  const untouched = before && differences(templateOf(before), templateOf(visibleBody(comparedBody(body)))).length === 0;
  const kept = old && (untouched || sameJson(old.template, spec.template)) ? old : undefined;
  const earlier = Object.keys(blueprints).find((revision) => sameJson(blueprints[revision]?.template, spec.template));
  const updateHash = kept?.updateHash ?? (earlier ? hashOf(earlier) : `${name}-${digest(spec.template)}`);
  const template = kept?.template ?? spec.template;
  blueprints[updateHash] = { template, volumes: spec.volumes, configs: [] };
  const replicas = numberAt(body, "spec", "replicas") ?? old?.replicas ?? 1;
  const { hasBudget } = systemOf(state, parts);
  const identity = old ?? { name, uid: newUid(state), generation: 0, currentHash: updateHash, hasBudget };
  const problem = kept?.problem;
  parts.statefulSet = {
    ...identity,
    ...spec,
    template,
    replicas,
    updateHash,
    problem,
    generation: identity.generation + 1,
    settled: false,
  };
}

/** For a StatefulSet of which only the manifest is known: it is taken to run as that says. */
function assumeRunning(state: ModelState, parts: Parts, name: string, body: JsonObject): void {
  applyStatefulSet(state, parts, name, body);
  const set = statefulSetOf(parts);
  if (!set) return;
  parts.statefulSet = { ...set, settled: true };
  for (let index = 0; index < set.replicas; index++) {
    const instance = `${name}-${set.firstOrdinal + index}`;
    createPod(state, parts, set, instance, set.updateHash, { running: true, hasRun: true, readySince: 0 });
  }
}

function createPod(
  state: ModelState,
  parts: Parts,
  set: ObservedStatefulSet,
  instance: string,
  revision: string,
  more: Partial<ObservedPod> = {},
): void {
  const claims = set.volumes.map((volume) => [claimName(volumeName(volume), instance), volume] as const);
  if (claims.some(([name]) => own(parts.claims, name)?.terminating)) return;
  for (const [name, volume] of claims) {
    const storageClass = volumeClass(volume) ?? state.storageClasses?.find((one) => one.isDefault)?.name;
    parts.claims[name] ??= {
      uid: newUid(state),
      owner: "none",
      instance,
      bound: false,
      storageClass,
      requested: volumeSize(volume),
      reach: {},
    };
  }
  const resources = resourcesOf(own(systemOf(state, parts).blueprints, revision)?.template ?? {});
  parts.pods[instance] = {
    uid: newUid(state),
    revision,
    createdAt: state.now,
    running: false,
    hasRun: false,
    resources,
    ...more,
  };
}

/** One pass of the controller. True if it did anything. */
export function syncStatefulSet(state: ModelState, parts: Parts, set: ObservedStatefulSet): boolean {
  if (set.terminating) {
    parts.statefulSet = "missing";
    const { [statefulSetKey(parts, set.name)]: _gone, ...live } = state.objects.live;
    state.objects = { ...state.objects, live };
    return true;
  }
  const before = { ...parts.pods };
  const names = Array.from({ length: set.replicas }, (_, index) => `${set.name}-${set.firstOrdinal + index}`);
  syncPods(state, parts, set, names);
  const pods = Object.values(parts.pods);
  const complete = pods.length === set.replicas && pods.every((pod) => isUp(pod) && pod.revision === set.updateHash);
  const currentHash = complete ? set.updateHash : set.currentHash;
  if (set.settled && currentHash === set.currentHash) return !sameJson(before, parts.pods);
  parts.statefulSet = { ...set, settled: true, currentHash };
  return true;
}

function syncPods(state: ModelState, parts: Parts, set: ObservedStatefulSet, names: readonly string[]): void {
  const { pods, claims } = parts;
  const end = (name: string): void => {
    const pod = own(pods, name);
    if (pod) pods[name] = { ...pod, terminating: true };
  };
  for (const [index, name] of names.entries()) {
    const revision = index >= (set.partition ?? 0) ? set.updateHash : set.currentHash;
    if (!own(pods, name) && set.problem === undefined) createPod(state, parts, set, name, revision);
    if (set.ordered && !isUp(own(pods, name))) return;
  }
  const surplus = Object.keys(pods).filter((name) => !names.includes(name));
  for (const name of surplus.sort((a, b) => (ordinalOf(set.name, b) ?? 0) - (ordinalOf(set.name, a) ?? 0))) {
    end(name);
    for (const [key, claim] of Object.entries(claims))
      if (set.deletesClaims && claim.instance === name) claims[key] = { ...claim, terminating: true };
    if (set.ordered) return;
  }
  for (const name of names.slice(set.partition ?? names.length).reverse()) {
    if (own(pods, name) && own(pods, name)?.revision !== set.updateHash) end(name);
    if (!isUp(own(pods, name))) return;
  }
}

type SetChange = Extract<WorkloadChange, { type: "SteerSet" | "ReleaseSet" | "OrphanSet" }>;

/** `gatedBy` is who writes; `budgetAllows` tells whether a Pod may be evicted. */
export function changeStatefulSet(
  parts: Parts,
  change: SetChange,
  gatedBy: string,
  budgetAllows: (eviction: Eviction) => boolean,
): Outcome {
  const set = statefulSetOf(parts);
  const conflict: Outcome = { status: "conflict", output: "the StatefulSet has changed" };
  if (set?.uid !== change.uid) return change.type === "SteerSet" ? conflict : { status: "done" };
  const written = { generation: set.generation + 1, settled: false };
  if (change.type === "OrphanSet") parts.statefulSet = { ...set, terminating: true };
  if (change.type === "ReleaseSet")
    parts.statefulSet = { ...set, ...written, gatedBy: undefined, partition: change.partition ?? set.partition };
  if (change.type !== "SteerSet") return { status: "done" };

  const { replicas, partition, currentHash = set.currentHash, evicts } = change;
  const asWanted = replicas === set.replicas && partition === set.partition;
  if (!asWanted && change.generation !== set.generation) return conflict;
  if (!asWanted && evicts && isUp(own(parts.pods, evicts.instance)) && !budgetAllows(evicts))
    return { status: "failed", output: "the disruption budget allows no more Pods to be down" };
  const scaledBy = replicas === set.replicas ? set.scaledBy : undefined;
  const partitionSetBy = partition === set.partition ? set.partitionSetBy : undefined;
  parts.statefulSet = {
    ...set,
    ...(asWanted ? {} : written),
    gatedBy,
    replicas,
    partition,
    currentHash,
    scaledBy,
    partitionSetBy,
  };
  return { status: "done" };
}

/** The Pods that the controller deletes once it is steered so. */
export function podsEndedBy(
  parts: Parts,
  { replicas, partition }: Extract<SetChange, { type: "SteerSet" }>,
): readonly string[] {
  const set = statefulSetOf(parts);
  return Object.entries(parts.pods).flatMap(([name, { revision }]) => {
    const index = set ? (ordinalOf(set.name, name) ?? 0) - set.firstOrdinal : 0;
    return index >= replicas || (index >= (partition ?? replicas) && revision !== set?.updateHash) ? name : [];
  });
}

/** Gives a Workload the StatefulSet that it names, from the plain objects if the model has not run it so far. */
export function findStatefulSet(state: ModelState, workload: Workload): void {
  const name = workload.statefulSet;
  if (name === undefined) return;
  const parts = partsOf(state, workload);
  const body = own(state.objects.live, statefulSetKey(workload, name))?.body;
  systemOf(state, parts).statefulSet ??= name;
  if (parts.statefulSet === undefined && body) assumeRunning(state, parts, name, body);
  // A forecast that starts from a snapshot cannot tell one that is missing from one that nobody has looked for.
  else if (state.prefix !== "forecast") parts.statefulSet ??= "missing";
}

/** A StatefulSet runs on after it is handed back, and no longer shows as part of a Workload. */
export function withoutUngated(view: ClusterView, { workloads }: Desired): ClusterView {
  const ungated = Object.entries(view.workloads).filter(
    ([key, { statefulSet, record }]) => statefulSet && !record && !workloads.some((one) => keyOf(one) === key),
  );
  if (ungated.length === 0) return view;
  const absent = ungated.map(([key, workload]) => [key, absentWorkload(workload)]);
  return { ...view, workloads: { ...view.workloads, ...Object.fromEntries(absent) } };
}

/** Passes a change to a plain object on, if that is a gated StatefulSet. */
export function followObject(state: ModelState, change: ObjectChange, before: ObservedObjects): void {
  if ((change.type !== "ApplyObject" && change.type !== "DeleteObject") || change.object.kind !== "StatefulSet") return;
  const { namespace, name } = change.object;
  const parts = Object.values(state.workloads).find(
    (one) => one.namespace === namespace && systemOf(state, one).statefulSet === name,
  );
  if (!parts) return;
  if (change.type === "ApplyObject") {
    if (change.recreate) parts.statefulSet = "missing";
    applyStatefulSet(state, parts, name, change.body, own(before.live, objectKey(change.object))?.body);
    return;
  }
  parts.statefulSet = "missing";
  for (const [instance, pod] of Object.entries(parts.pods)) parts.pods[instance] = { ...pod, terminating: true };
}
