import type { HookCall } from "../api/action.ts";
import type { Progress } from "../api/cluster.ts";
import { own } from "../api/json.ts";
import { keyOf, type Named } from "../api/names.ts";
import {
  type AttemptResult,
  absentWorkload,
  type ClusterView,
  type ObservedPod,
  type ObservedWorkload,
  type Stamp,
} from "../api/observed.ts";
import type { Blueprint } from "../api/record.ts";
import { hashOf } from "../api/stateful-set.ts";

type Mutable<T> = { -readonly [K in keyof T]: T[K] };
type Maps = "sets" | "pods" | "services" | "claims" | "copies";

/** A Workload's objects. The maps change in place; what they hold is replaced, so a copy of a map is a snapshot. */
export type Parts = Mutable<Omit<ObservedWorkload, Maps>> & { readonly [K in Maps]: Mutable<ObservedWorkload[K]> };

/** What the program inside a Workload's Pods knows, and Kubernetes does not. */
export interface System {
  /** By revision: what the StatefulSets' templates hold. */
  readonly blueprints: Record<string, Blueprint>;
  /** By instance. */
  readonly roles: Record<string, string>;
  readonly lastHooks: Record<string, HookCall["hook"]>;
  /** The node that an instance's volumes tie it to. */
  readonly homes: Record<string, string>;
  /** By instance: the stamp that its Pod was made from, where the model made it. */
  stamps?: Record<string, Stamp>;
  /** The Workload's `roles`, as last declared. */
  order: readonly string[];
  /** Each pool has a holder of the last role. */
  sharded?: boolean;
  /** The name of the user's StatefulSet that it gates. */
  statefulSet?: string;
  /** A budget of the user's covers its Pods, and outlasts it when it is created again. */
  hasBudget?: true;
}

/** Plain JSON. */
export interface ModelState extends Mutable<Omit<ClusterView, "workloads">> {
  now: number;
  /** UIDs are these two. A forecast has a prefix of its own, so it repeats none that it starts from. */
  readonly prefix: string;
  serial: number;
  readonly workloads: Record<string, Parts>;
  readonly systems: Record<string, System>;
  progress?: Progress;
  notifications?: string;
}

export type HookFailure = Pick<AttemptResult, "output" | "unheard">;

/** What goes wrong in the model. With none of these, everything that is started works. */
export interface Behaviour {
  /** Why this Pod is not Ready. */
  podProblem?(
    workload: Named,
    instance: string,
    pod: ObservedPod,
    blueprint: Blueprint | undefined,
  ): string | undefined;
  hookFailure?(workload: Named, call: HookCall): HookFailure | undefined;
  resizeTrouble?(workload: Named, instance: string): "Infeasible" | "Deferred" | undefined;
}

function copyParts(workload: ObservedWorkload): Parts {
  const { sets, pods, services, claims, copies } = workload;
  return {
    ...workload,
    sets: { ...sets },
    pods: { ...pods },
    services: { ...services },
    claims: { ...claims },
    copies: { ...copies },
  };
}

function copyWorkloads(workloads: ClusterView["workloads"]): Record<string, Parts> {
  return Object.fromEntries(Object.entries(workloads).map(([key, workload]) => [key, copyParts(workload)]));
}

export function viewOf(state: ClusterView): ClusterView & { readonly workloads: Record<string, Parts> } {
  const { objects, nodes, nodesForbidden, storageClasses, volumeSnapshots, canResize, suspensions } = state;
  return {
    workloads: copyWorkloads(state.workloads),
    objects,
    nodes,
    nodesForbidden,
    storageClasses,
    volumeSnapshots,
    canResize,
    suspensions,
  };
}

/** The UIDs of the Pods that ask for an earlier place than their StatefulSet does. Which place is not on record. */
export function misplacedPods({ record }: ObservedWorkload): ReadonlySet<string> {
  return new Set(
    record?.instances.flatMap(({ stale }) => (!stale || stale.operation || stale.drift ? [] : stale.podUid)),
  );
}

const NO_PLACE = { node: undefined, nodeSelector: undefined, onePerNode: undefined };

/** A model that starts where a cluster stands. */
export function stateOf(view: ClusterView, now: number, prefix: string): ModelState {
  const state: ModelState = {
    ...viewOf(view),
    now,
    prefix,
    serial: 0,
    systems: {},
  };
  for (const workload of Object.values(view.workloads)) {
    const system = systemOf(state, workload);
    const stamps: Record<string, Stamp> = {};
    system.stamps = stamps;
    Object.assign(system.blueprints, workload.record?.revisions);
    const set = workload.statefulSet;
    system.statefulSet = workload.record?.statefulSet?.name;
    if (typeof set === "object") {
      system.hasBudget = set.hasBudget;
      for (const [revision, { template }] of [...Object.entries(system.blueprints), [set.updateHash, set] as const])
        system.blueprints[hashOf(revision)] = { template, volumes: set.volumes, configs: [] };
      // A Pod on a revision that pawl does not know mounts the same claims.
      for (const hash of [set.currentHash, ...Object.values(workload.pods).map(({ revision }) => revision)])
        system.blueprints[hash] ??= { template: {}, volumes: set.volumes, configs: [] };
    }
    const misplaced = misplacedPods(workload);
    for (const [instance, { uid, role, node }] of Object.entries(workload.pods)) {
      if (role !== undefined) system.roles[instance] = role;
      if (node !== undefined) system.homes[instance] = node;
      // A Pod that has no node yet goes on asking for the place that its StatefulSet asks for now.
      const stamp = node === undefined ? own(workload.sets, instance)?.stamp : undefined;
      if (stamp) stamps[instance] = misplaced.has(uid) ? { ...stamp, ...NO_PLACE } : stamp;
    }
  }
  return state;
}

export function partsOf(state: ModelState, id: Named): Parts {
  const parts = own(state.workloads, keyOf(id)) ?? copyParts(absentWorkload(id));
  state.workloads[keyOf(id)] = parts;
  return parts;
}

export function systemOf(state: ModelState, id: Named): System {
  const system = own(state.systems, keyOf(id)) ?? { blueprints: {}, roles: {}, lastHooks: {}, homes: {}, order: [] };
  state.systems[keyOf(id)] = system;
  return system;
}

export function newUid(state: ModelState): string {
  return `${state.prefix}-${++state.serial}`;
}

export function isUp(pod: ObservedPod | undefined): boolean {
  return pod?.readySince !== undefined && !pod.terminating;
}
