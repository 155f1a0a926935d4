import type { Desired, Workload } from "../../api/desired.ts";
import { numberAt, objectsAt, own, stringAt } from "../../api/json.ts";
import { Latest } from "../../api/memo.ts";
import { ANNOTATIONS, keyOf, type Named, parseKey } from "../../api/names.ts";
import { type DeclaredObject, type ObjectName, objectKey } from "../../api/objects.ts";
import type { Observed, ObservedPod } from "../../api/observed.ts";
import type { Dependent, Drain, PausedMember } from "../../api/record.ts";

// The words of PauseAndDrain, for a chain in which `ingest` depends on `parser`, and `parser` on `bus`:
//
// - `bus`, whose rollout needs the pause, is the requester. It asks by storing `upgrade.drain` in its own record, which
//   has nothing to do with node drains. Its side is in steps/dependents.ts.
// - `parser` and `ingest` are its dependents. `ingest` is "above" `parser`, or "further out": it is the far end.
// - A dependent that is a Workload sees the request, pauses itself, and stores that as `pause` in its own record. Its
//   side is in steps/pause.ts. A Deployment or StatefulSet has no record, so the requester scales it.
// - A dependent is drained once its pause is complete.

/** `Deployment shop/api`: how dependents are keyed, and named in messages. */
export function dependentId(dependent: Dependent): string {
  return `${dependent.kind} ${keyOf(dependent)}`;
}

export function describeRunning(dependents: readonly Dependent[]): string {
  const verb = dependents.length > 1 ? "keep" : "keeps";
  return `${dependents.map(dependentId).join(", ")} ${verb} running: only a change under a PauseAndDrain rule pauses dependents`;
}

export function asDependent({ namespace, name }: Named): Dependent {
  return { kind: "Workload", namespace, name };
}

export function scalableName({ kind, namespace, name }: Dependent): ObjectName {
  return { apiVersion: "apps/v1", kind, namespace, name };
}

/** A new Pod runs unpaused, and so may one that has turned Ready again: its container may have restarted. */
export function isSameProcess(member: PausedMember, pod: ObservedPod): boolean {
  return member.podUid === pod.uid && (pod.readySince === undefined || pod.readySince === member.readySince);
}

/** Whether it has anything to pause. A sidecar alone has not, where the hook is for the first container and that is down. */
export function isAtWork({ pools, hooks }: Workload, pod: ObservedPod): boolean {
  const handler = hooks.pause?.handler;
  const named = handler?.type === "exec" ? handler.container : undefined;
  const isMain = (container: string): boolean =>
    (named ?? container) === container &&
    pools.some(({ template }) => objectsAt(template, "spec", "containers")[0]?.name === container);
  return pod.running && !pod.stopped?.some(isMain);
}

interface Node {
  readonly dependent: Dependent;
  readonly needs: readonly string[];
  readonly exempt: boolean;
  readonly workload?: Workload;
  readonly declaredReplicas?: number;
}

function plainNode({ apiVersion, kind, namespace, name, body }: DeclaredObject): Node[] {
  if (apiVersion !== "apps/v1" || (kind !== "Deployment" && kind !== "StatefulSet")) return [];
  const names = (stringAt(body, "metadata", "annotations", ANNOTATIONS.dependsOn) ?? "").split(/[\s,]+/);
  const needs = names.filter(Boolean).map((one) => (one.includes("/") ? one : `${namespace}/${one}`));
  return [
    {
      dependent: { kind, namespace, name },
      needs,
      exempt: false,
      declaredReplicas: numberAt(body, "spec", "replicas"),
    },
  ];
}

interface Graph {
  readonly nodes: ReadonlyMap<string, Node>;
  /** By Workload key: those that depend on it directly. */
  readonly above: ReadonlyMap<string, readonly Node[]>;
}

const graphs = new Latest<Graph>();

function graphOf({ workloads, objects }: Desired): Graph {
  const all = [
    ...workloads.map(
      (one): Node => ({ dependent: asDependent(one), needs: one.dependsOn, exempt: one.allowDataLoss, workload: one }),
    ),
    ...objects.flatMap(plainNode),
  ];
  const above = new Map<string, Node[]>();
  for (const node of all) for (const key of node.needs) above.get(key)?.push(node) ?? above.set(key, [node]);
  return { nodes: new Map(all.map((node) => [dependentId(node.dependent), node])), above };
}

/**
 * Who has asked whom to pause, and how far that has got. It reads stored records only, so no Workload ever acts on
 * something that another has merely planned.
 */
export class Pauses {
  private readonly graph: Graph;
  private readonly observed: Observed;
  private readonly drains = new Map<string, Drain>();
  private readonly requests = new Map<string, string[]>();

  constructor(desired: Desired, observed: Observed) {
    this.graph = graphs.get(desired.workloads, [desired.objects], () => graphOf(desired));
    this.observed = observed;
    for (const [key, seen] of Object.entries(observed.workloads)) {
      const drain = (seen.record ?? own(observed.witness.records, key))?.upgrade?.drain;
      if (!drain) continue;
      this.drains.set(key, drain);
      if (drain.phase === "resuming") continue;
      for (const id of new Set(
        [...drain.dependents.filter((one) => this.binds(one, key)), ...this.closure(key)].map(dependentId),
      )) {
        this.requests.set(id, [...(this.requests.get(id) ?? []), key].sort());
      }
    }
  }

  /** Whether a recorded dependent is still declared, and has not been exempted since. */
  binds(dependent: Dependent, requester: string): boolean {
    const node = this.graph.nodes.get(dependentId(dependent));
    return (
      node !== undefined && (!node.exempt || dependentId(dependent) === dependentId(asDependent(parseKey(requester))))
    );
  }

  /** All that depend on a Workload, directly or through others. */
  closure(key: string): readonly Dependent[] {
    const found = new Map<string, Dependent>();
    const visit = (from: string): void => {
      for (const { dependent, exempt } of this.graph.above.get(from) ?? []) {
        if (exempt || found.has(dependentId(dependent))) continue;
        found.set(dependentId(dependent), dependent);
        if (dependent.kind === "Workload") visit(keyOf(dependent));
      }
    };
    visit(key);
    return [...found.values()];
  }

  /** Those of its closure that are neither paused nor stopped. */
  runningAbove(workload: Named): readonly Dependent[] {
    return this.closure(keyOf(workload)).filter((one) => !this.isDrained(one));
  }

  declaredReplicas(dependent: Dependent): number | undefined {
    return this.graph.nodes.get(dependentId(dependent))?.declaredReplicas;
  }

  requestersOf(workload: Named): readonly string[] {
    const asked = this.requests.get(dependentId(asDependent(workload))) ?? [];
    // A requester whose record cannot be read may still need the pause.
    const stored = own(this.observed.workloads, keyOf(workload))?.record?.pause?.requesters ?? [];
    const unknown = stored.filter((key) => own(this.observed.workloads, key)?.unreadable && !asked.includes(key));
    return unknown.length > 0 ? [...asked, ...unknown].sort() : asked;
  }

  /** Another requester's entry for the same Deployment or StatefulSet. It knows the replicas from before the pause. */
  sharedEntry(dependent: Dependent, requester: string, active: boolean): Dependent | undefined {
    const others = [...this.drains].filter(
      ([key, { phase }]) => key !== requester && (!active || phase !== "resuming"),
    );
    return others.flatMap(([, drain]) => drain.dependents).find((one) => dependentId(one) === dependentId(dependent));
  }

  /**
   * Which requester scales a Deployment or StatefulSet, so that two do not both write to it. It is the first by key of
   * those that want the same as `requester` (a pause, or its end), and are declared, readable and not suspended.
   */
  scalerOf(dependent: Dependent, requester: string): string {
    const resuming = this.drains.get(requester)?.phase === "resuming";
    const keys = [...this.drains].flatMap(([key, { phase, dependents }]) => {
      const able =
        this.graph.nodes.has(`Workload ${key}`) &&
        !this.observed.suspensions.some(({ workload }) => workload === key) &&
        !own(this.observed.workloads, key)?.unreadable;
      return able &&
        (phase === "resuming") === resuming &&
        dependents.some((one) => dependentId(one) === dependentId(dependent) && one.replicas)
        ? key
        : [];
    });
    return keys.sort()[0] ?? requester;
  }

  isRequested(dependent: Dependent): boolean {
    return this.requests.has(dependentId(dependent));
  }

  scaleOf(
    dependent: Dependent,
  ): { readonly uid: string; readonly replicas: number; readonly pods: number } | undefined {
    const live = own(this.observed.objects.live, objectKey(scalableName(dependent)));
    return live?.scale && { uid: live.uid, ...live.scale };
  }

  isUnreadable(dependent: Dependent): boolean {
    if (dependent.kind === "Workload") return own(this.observed.workloads, keyOf(dependent))?.unreadable !== undefined;
    return own(this.observed.objects.unreadable, objectKey(scalableName(dependent))) !== undefined;
  }

  /** Whether it has no Pod left, or its `pause` hook is complete in every Pod that is at work. */
  isDrained(dependent: Dependent, requester?: string): boolean {
    if (this.isUnreadable(dependent)) return false;
    if (dependent.kind !== "Workload") {
      const scale = this.scaleOf(dependent);
      return !scale || (scale.replicas === 0 && scale.pods === 0);
    }
    const seen = own(this.observed.workloads, keyOf(dependent));
    const pause = seen?.record?.pause;
    if (!seen?.record) return Object.keys(seen?.sets ?? {}).length + Object.keys(seen?.pods ?? {}).length === 0;
    if (pause?.phase !== "paused" || (requester !== undefined && !pause.requesters.includes(requester))) return false;
    const isPaused = (pod: ObservedPod): boolean =>
      pause.members.some((one) => one.pause.done && isSameProcess(one, pod));
    const workload = this.graph.nodes.get(dependentId(dependent))?.workload;
    const works = (pod: ObservedPod): boolean => (workload ? isAtWork(workload, pod) : pod.running);
    // The Pod of a member that has left is not paused, and may stay until its successor can start: after the pause.
    const spent = Object.values(seen.record.statefulSet?.spent ?? {});
    return Object.values(seen.pods).every(
      (pod) => pause.by === "hook" && (!works(pod) || isPaused(pod) || spent.includes(pod.uid)),
    );
  }

  /** A dependent of `workload`, direct or not, that has yet to drain. `workload` may pause only once there is none. */
  pausesBefore(workload: Named): Dependent | undefined {
    return this.closure(keyOf(workload)).find((dependent) => !this.isDrained(dependent));
  }

  /** The key of a Workload that `dependent` depends on, directly or not, and that has to resume first. */
  resumesBefore(dependent: Dependent, visited = new Set<string>()): string | undefined {
    for (const key of this.graph.nodes.get(dependentId(dependent))?.needs ?? []) {
      if (visited.has(key)) continue;
      visited.add(key);
      const seen = own(this.observed.workloads, key);
      const pause = seen?.record?.pause;
      const sets = typeof seen?.statefulSet === "object" ? [seen.statefulSet] : Object.values(seen?.sets ?? {});
      const stopped = pause?.phase === "resuming" && sets.every(({ replicas }) => replicas === 0);
      // One that was stopped while its hook had it paused cannot run `resume` until it starts, so it is not waited for.
      if (pause && !(stopped && pause.by === "hook")) return key;
      const deeper = this.resumesBefore(asDependent(parseKey(key)), visited);
      if (deeper) return deeper;
    }
    return undefined;
  }

  /** The keys of the Deployments and StatefulSets that a pause holds at zero. */
  scaledToZero(): ReadonlySet<string> {
    const listed = [...this.drains].flatMap(([key, { phase, dependents }]) => [
      ...dependents,
      ...(phase === "resuming" ? [] : this.closure(key)),
    ]);
    const held = listed.filter((one) => one.kind !== "Workload" && (this.scaleOf(one)?.replicas ?? 0) === 0);
    return new Set(held.map((one) => objectKey(scalableName(one))));
  }
}
