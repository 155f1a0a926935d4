import { volumeName } from "../api/bodies/volumes.ts";
import { type JsonObject, own, sameJson } from "../api/json.ts";
import { claimName } from "../api/names.ts";
import type { ObservedNode, ObservedPod, ObservedSet } from "../api/observed.ts";
import { barriers, hasLabels } from "../plan/goal/nodes.ts";
import { resourcesOf } from "../plan/goal/resources.ts";
import { settleObjects } from "./objects.ts";
import { type Behaviour, type ModelState, newUid, type Parts, type System, systemOf } from "./state.ts";
import { statefulSetOf, syncStatefulSet } from "./stateful-set.ts";
import { forgetProcess } from "./system.ts";

const TICK_MS = 1000;
/** Where the nodes are not known, every Pod finds one. */
const SOME_NODE = "some-node";
const UNSCHEDULABLE = "Unschedulable: no node suits it";

type Placed = Pick<ObservedSet, "replicas" | "stamp">;

/** What a StatefulSet of the user's asks for a Pod. Whether it wants the Pod at all is its own controller's business. */
const ANYWHERE: Placed = { replicas: 1, stamp: { ordinal: 0, pool: "", naming: "Flat", revision: "" } };

interface Scene {
  readonly state: ModelState;
  readonly behaviour: Behaviour;
  readonly parts: Parts;
  readonly system: System;
  readonly nodes: ReadonlyMap<string, ObservedNode> | undefined;
}

/**
 * Lets the controllers and kubelets take one step each. False, with the clock left alone, if they have none to take.
 * `only` picks one instance's kubelet and StatefulSet by its name, or the controllers that all share by an empty one.
 */
export function tick(state: ModelState, behaviour: Behaviour, only?: string): boolean {
  const objects = settleObjects(state.objects);
  let changed = objects !== state.objects;
  state.objects = objects;
  const nodes = state.nodes && new Map(state.nodes.map((node) => [node.name, node]));
  state.now += TICK_MS;
  for (const parts of Object.values(state.workloads)) {
    const scene = { state, behaviour, parts, system: systemOf(state, parts), nodes };
    for (const name of new Set([...Object.keys(parts.sets), ...Object.keys(parts.pods)]))
      if ((only ?? name) === name) changed = tickInstance(scene, name) || changed;
    if (only) continue;
    const shared = statefulSetOf(parts);
    if (shared) changed = syncStatefulSet(state, parts, shared) || changed;
    changed = tickClaims(scene) || changed;
  }
  if (!changed) state.now -= TICK_MS;
  return changed;
}

function tickInstance(scene: Scene, name: string): boolean {
  const { parts, system } = scene;
  const [set, pod] = [own(parts.sets, name), own(parts.pods, name)];
  if (set?.terminating) delete parts.sets[name];
  else if (set && !set.settled) {
    parts.sets[name] = { ...set, settled: true };
    // The controller sees a change sooner than a new Pod finds a node and starts.
    if (pod && pod.node === undefined && pod.problem === undefined && !pod.terminating) return true;
  }
  const wanted = set && !set.terminating && set.replicas > 0 && set.problem === undefined;
  const next = !pod
    ? wanted
      ? createPod(scene, name, set)
      : undefined
    : advancePod(scene, name, pod, parts.statefulSet ? ANYWHERE : set);
  if (next) parts.pods[name] = next;
  else delete parts.pods[name];
  if (pod && !next) forgetProcess(system, name);
  if (!next && parts.marks) {
    const { [name]: _gone, ...until } = parts.marks.until;
    parts.marks = Object.keys(until).length > 0 ? { ...parts.marks, until } : undefined;
  }
  return !sameJson(next, pod) || set !== own(parts.sets, name);
}

function createPod({ state, system }: Scene, name: string, { stamp, drift }: ObservedSet): ObservedPod {
  system.stamps ??= {};
  system.stamps[name] = stamp;
  const resources = resourcesOf(own(system.blueprints, stamp.revision)?.template ?? {});
  const fromTemplate = drift?.filter(({ field }) => field.startsWith("spec.template"));
  const pod = {
    uid: newUid(state),
    revision: stamp.revision,
    createdAt: state.now,
    running: false,
    hasRun: false,
    resources,
  };
  return fromTemplate?.length ? { ...pod, drift: fromTemplate } : pod;
}

function advancePod(scene: Scene, name: string, pod: ObservedPod, set: Placed | undefined): ObservedPod | undefined {
  const { state, behaviour, parts, system, nodes } = scene;
  const host = nodes?.get(pod.node ?? "");
  if (nodes && pod.node !== undefined && !host) return undefined;
  // Only its kubelet can finish a Pod's deletion, or report that its containers have stopped.
  if (host && !host.ready)
    return {
      ...pod,
      readySince: undefined,
      problem: "its node is not ready",
      terminating: set?.replicas ? pod.terminating : true,
    };
  if (pod.terminating) return undefined;
  if (!set || set.replicas === 0) return { ...pod, terminating: true };

  const blueprint = own(system.blueprints, pod.revision);
  const problem = behaviour.podProblem?.(parts, name, pod, blueprint);
  if (problem?.startsWith("Unschedulable")) return { ...pod, problem };
  const claims = (blueprint?.volumes ?? []).map((volume) => claimName(volumeName(volume), name));
  const node =
    pod.node ??
    (claims.every((claim) => isBindable(scene, claim))
      ? schedule(scene, name, set, claims, blueprint?.template ?? {})
      : undefined);
  if (node === undefined) return { ...pod, problem: UNSCHEDULABLE };
  system.homes[name] = node;
  for (const key of claims) {
    const claim = own(parts.claims, key);
    if (claim && !claim.bound)
      parts.claims[key] = { ...claim, bound: true, capacity: claim.requested, problem: undefined };
  }
  if (problem !== undefined) {
    const running = !/ImagePull|CrashLoop|CreateContainer/.test(problem) && (pod.running || pod.problem === undefined);
    return {
      ...pod,
      node,
      problem,
      readySince: undefined,
      running,
      hasRun: pod.hasRun || running || problem.includes("CrashLoop"),
    };
  }
  const trouble = pod.resizing && behaviour.resizeTrouble?.(parts, name);
  const resizing = trouble && { state: trouble, message: pod.resizing?.message ?? "" };
  return {
    ...pod,
    node,
    problem: undefined,
    running: true,
    hasRun: true,
    readySince: pod.readySince ?? state.now,
    resizing,
  };
}

function isBindable({ state, parts }: Scene, name: string): boolean {
  const claim = own(parts.claims, name);
  if (!claim || claim.terminating) return false;
  const classes = state.storageClasses;
  return claim.bound || !classes || !claim.storageClass || classes.some((one) => one.name === claim.storageClass);
}

/** The node that its volumes are on, or else the one with the fewest of this Workload's Pods. */
function schedule(
  { state, parts, system, nodes }: Scene,
  name: string,
  set: Placed,
  claims: readonly string[],
  template: JsonObject,
): string | undefined {
  const stamp = own(system.stamps, name) ?? set.stamp;
  if (!nodes) return stamp.node ?? own(system.homes, name) ?? SOME_NODE;
  const admits = (node: ObservedNode | undefined): boolean =>
    node !== undefined && barriers(node, template).length === 0;
  if (stamp.node !== undefined && !admits(nodes.get(stamp.node))) return undefined;
  if (stamp.node !== undefined && !stamp.onePerNode) return nodes.get(stamp.node)?.name;
  const load = new Map<string | undefined, number>();
  const crowded = new Set<string | undefined>();
  for (const [other, { node }] of Object.entries(parts.pods)) {
    load.set(node, (load.get(node) ?? 0) + 1);
    if (stamp.onePerNode && own(parts.sets, other)?.stamp.pool === stamp.pool) crowded.add(node);
  }
  if (stamp.node !== undefined) return crowded.has(stamp.node) ? undefined : nodes.get(stamp.node)?.name;
  const open = (state.nodes ?? []).filter(
    (node) =>
      node.ready &&
      !node.cordoned &&
      admits(node) &&
      !crowded.has(node.name) &&
      hasLabels(node, stamp.nodeSelector ?? {}),
  );
  const home = claims.some((claim) => own(parts.claims, claim)?.bound)
    ? open.find((node) => node.name === own(system.homes, name))
    : undefined;
  return (home ?? open.sort((a, b) => (load.get(a.name) ?? 0) - (load.get(b.name) ?? 0))[0])?.name;
}

function tickClaims({ parts: { claims, pods }, system }: Scene): boolean {
  let changed = false;
  for (const [name, claim] of Object.entries(claims)) {
    if (!claim.terminating && claim.capacity === claim.requested) continue;
    const { instance = "" } = claim;
    const pod = own(pods, instance);
    const volumes = pod && own(system.blueprints, pod.revision)?.volumes;
    const mounted =
      pod?.node !== undefined && (volumes?.some((one) => claimName(volumeName(one), instance) === name) ?? true);
    if (claim.terminating && !mounted && !claim.mountedBy?.length) {
      delete claims[name];
      changed = true;
    } else if (claim.bound && claim.capacity !== claim.requested && mounted) {
      claims[name] = { ...claim, capacity: claim.requested, problem: undefined };
      changed = true;
    }
  }
  return changed;
}
