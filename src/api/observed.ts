import { digest, type JsonObject, type StringMap } from "./json.ts";
import type { Named } from "./names.ts";
import type { FieldDrift, ObservedObjects } from "./objects.ts";
import type { OperationPhase, WorkloadRecord } from "./record.ts";
import type { Standstill } from "./standstill.ts";
import type { ObservedStatefulSet } from "./stateful-set.ts";

/** What a cluster shows. It is plain data, holds no Secret value, and its times are milliseconds since the epoch. */
export interface ClusterView {
  /** By `namespace/name`: each Workload that is declared or in the inventory. An absent entry means nothing exists. */
  readonly workloads: Readonly<Record<string, ObservedWorkload>>;
  readonly objects: ObservedObjects;
  /** Undefined where they were not read, because nothing needs them or the read failed. */
  readonly nodes?: readonly ObservedNode[];
  /** The server's refusal, if pawl may not read the Nodes. */
  readonly nodesForbidden?: string;
  readonly storageClasses?: readonly ObservedStorageClass[];
  /** By `namespace/name`, those that Operations or records name. An absent entry was not read. */
  readonly volumeSnapshots: Readonly<Record<string, "ready" | "unready" | "missing">>;
  /** Whether the API server has the Pod `resize` subresource. */
  readonly canResize: boolean;
  readonly suspensions: readonly Suspension[];
}

/** Everything that the engine knows: the cluster, this process's attempts, and the status branch. */
export interface Observed extends ClusterView {
  /** The latest attempt at each action that is running, failed, or is a hook; by `Action.key`. */
  readonly attempts: Readonly<Record<string, Attempt>>;
  readonly witness: Witness;
}

/** What the status branch remembers. */
export interface Witness {
  /** Finished Operations by `namespace/name`. One that was refused or cancelled before it started is left out. */
  readonly operations: Readonly<Record<string, { readonly phase: OperationPhase; readonly digest: string }>>;
  /** Records by `namespace/name`, used only where the cluster has none. */
  readonly records: Readonly<Record<string, WorkloadRecord>>;
  /** Why the branch could not be read. Operations that the record does not know then wait. */
  readonly unreadable?: string;
}

export interface Attempt {
  /** The `Action.token` of the attempt. */
  readonly token: string;
  /** Another attempt is under way. */
  readonly running: boolean;
  /** When that one began. */
  readonly since?: number;
  /** The last one that ended with this token. */
  readonly result?: AttemptResult;
}

export interface AttemptResult {
  readonly ok: boolean;
  /** The server rejected what was asked, so asking again will not help until something changes. */
  readonly refused?: true;
  /** A hook's bounded output, or why an action failed. */
  readonly output: string;
  /** A hook's value: the first group of its `output` expression, or else all its output, mapped through `values`. */
  readonly value?: string;
  readonly startedAt: number;
  readonly finishedAt: number;
  /** Failures in a row. */
  readonly failures: number;
  /** When the first of them ended. */
  readonly failingSince?: number;
  /** None of them was the Pod's own, so they say nothing about it. */
  readonly unheard?: true;
}

export interface Suspension {
  /** A Workload's key; absent for everything. */
  readonly workload?: string;
  readonly reason: string;
  readonly since: number;
  /** Edits by hand to its StatefulSet roll through the gate. A release that does not know this suspends it whole. */
  readonly keepGate?: boolean;
}

export interface ObservedWorkload extends Named {
  /** Why some part of it could not be read or understood. The engine then does nothing to it. */
  readonly unreadable?: string;
  /** The `--name` that holds its record, if that is not ours. */
  readonly ownedBy?: string;
  readonly record?: WorkloadRecord;
  /** The token for the record's compare-and-swap. */
  readonly recordVersion?: string;
  /** What was last left for `pawl wait`. No plan depends on it. */
  readonly standstill?: Standstill;
  /** The user's StatefulSet, where it gates one. `sets` is then empty, and a Pod's revision is Kubernetes' hash. */
  readonly statefulSet?: ObservedStatefulSet | "missing";
  /** Its StatefulSets, their Pods and their Services, each by instance name. */
  readonly sets: Readonly<Record<string, ObservedSet>>;
  readonly pods: Readonly<Record<string, ObservedPod>>;
  readonly services: Readonly<Record<string, ObservedPart>>;
  /** By claim name: its own, and any other whose name contains `-<workload>-`. */
  readonly claims: Readonly<Record<string, ObservedClaim>>;
  /** Its config copies, by `<kind>/<name>`. */
  readonly copies: Readonly<Record<string, ObservedPart>>;
  readonly budget?: ObservedBudget;
  /** The disruption budgets over its Pods that are not pawl's. */
  readonly otherBudgets?: readonly OtherBudget[];
  readonly marks?: BudgetMarks;
  /** `<kind>/<name>` of StatefulSets, Services and Pods named `<workload>-…`, and a budget of its name, that are not its own. */
  readonly taken: readonly string[];
}

export interface ObservedPart {
  readonly uid: string;
  readonly terminating?: true;
  /** Fields that pawl set and that something else has since changed. */
  readonly drift?: readonly FieldDrift[];
}

/** An instance's identity and placement, as written on its StatefulSet. A lost record is rebuilt from these. */
export interface Stamp {
  readonly ordinal: number;
  readonly pool: string;
  readonly naming: "Flat" | "PerPool";
  readonly revision: string;
  readonly spread?: string;
  readonly nodeSelector?: StringMap;
  readonly node?: string;
  readonly daemon?: true;
  readonly onePerNode?: true;
  /** How often its pool's `onePerNode` has been turned off. */
  readonly lifts?: number;
}

/** The variables that are set when pawl starts an instance, and never restart one. */
export interface Start {
  readonly peers: string;
  readonly bootstrap: "new" | "existing";
  readonly replaces?: string;
}

/** Its `drift` leaves `replicas` out. */
export interface ObservedSet extends ObservedPart {
  readonly stamp: Stamp;
  readonly start: Start;
  readonly replicas: number;
  /** The field manager that last set `replicas`, if that was not pawl. */
  readonly scaledBy?: string;
  /** The controller has seen this generation, so a new Pod gets this template. */
  readonly settled: boolean;
  readonly createdAt: number;
  /** Why the controller cannot create the Pod. */
  readonly problem?: string;
}

/** Its `drift` holds edits to the Pod itself, and those to its StatefulSet that it was created with. */
export interface ObservedPod extends ObservedPart {
  readonly revision: string;
  readonly createdAt: number;
  /** When it last turned Ready; absent while it is not. */
  readonly readySince?: number;
  /** A container is running, so that a hook can. */
  readonly running: boolean;
  /** While some container is running: those that are not. */
  readonly stopped?: readonly string[];
  /** Some container has started at some time. */
  readonly hasRun: boolean;
  /** How often the kubelet has restarted its containers, if it has. */
  readonly restarts?: number;
  /** An eviction of it has been granted. */
  readonly evicted?: true;
  readonly node?: string;
  readonly role?: string;
  /** The value of the label that the `role` hook reads, where it reads one. */
  readonly ownRole?: string;
  /** Why it is not Ready, where that is more than starting up: `ImagePullBackOff`, `Unschedulable: …`. */
  readonly problem?: string;
  /** CPU and memory as its spec asks, by container: `{db: {requests: {cpu: "1"}}}`. */
  readonly resources: JsonObject;
  /** Set until the containers have the resources that the spec asks for. */
  readonly resizing?: { readonly state: "InProgress" | "Deferred" | "Infeasible"; readonly message: string };
}

export interface ObservedClaim extends ObservedPart {
  /** From its labels: `ours` is this Workload's, `other` another Workload's or source's, `none` is not pawl's. */
  readonly owner: "ours" | "other" | "none";
  /** For one of ours, the instance that it was made or adopted for. */
  readonly instance?: string;
  readonly bound: boolean;
  readonly storageClass?: string;
  readonly requested: string;
  readonly capacity?: string;
  /**
   * The node selector of its volume, which is empty if any node can mount that. It is read only while the Pod's node
   * takes no new Pods.
   */
  readonly reach?: JsonObject;
  /** Why it is not bound, or not growing. */
  readonly problem?: string;
  /** Names of the unfinished Pods that mount it, apart from its instance's own. */
  readonly mountedBy?: readonly string[];
}

export interface Budget {
  readonly minAvailable: number;
  /** Instances that stand apart from it are those of these pools. */
  readonly exceptPools: readonly string[];
  /** For Pods that do not carry pawl's labels. */
  readonly selector?: JsonObject;
}

export interface ObservedBudget extends ObservedPart, Budget {}

/**
 * pawl closes a disruption budget by listing Pods in its `status.disruptedPods`, which Kubernetes then does not count as
 * healthy. That leaves the budget's `spec` to its author, and each mark lapses by itself if pawl is gone.
 */
export interface BudgetMarks {
  readonly budget: string;
  /** By instance: when its mark lapses. A mark also goes with its Pod. */
  readonly until: Readonly<Record<string, number>>;
}

/** The two limits are numbers or percentages, as in its `spec`. */
export interface OtherBudget {
  readonly name: string;
  readonly minAvailable?: number | string;
  readonly maxUnavailable?: number | string;
  /** How many Pods it covers beside the Workload's. */
  readonly others: number;
}

export interface ObservedNode {
  readonly name: string;
  readonly labels: StringMap;
  readonly taints: readonly Taint[];
  readonly ready: boolean;
  readonly cordoned: boolean;
  readonly allocatable: StringMap;
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export interface ObservedStorageClass {
  readonly name: string;
  readonly expandable: boolean;
  readonly isDefault: boolean;
}

/** A Workload of which nothing exists. */
export function absentWorkload({ namespace, name }: Named): ObservedWorkload {
  return { namespace, name, sets: {}, pods: {}, services: {}, claims: {}, copies: {}, taken: [] };
}

export const NO_WITNESS: Witness = { operations: {}, records: {} };

/** What a standstill rests on. It changes with the record, with any edit of a gated StatefulSet's spec, and as a Pod comes, goes or turns Ready. */
export function basisOf({ recordVersion, statefulSet: set, pods }: ObservedWorkload): string {
  return digest([
    recordVersion ?? "",
    typeof set === "object" ? [set.uid, set.generation] : [],
    Object.values(pods)
      .map(({ uid, readySince }) => `${uid} ${readySince !== undefined}`)
      .sort(),
  ]);
}
