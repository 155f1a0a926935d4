import type { ConfigReference } from "./bodies/references.ts";
import type { Backup, Hooks, Naming, OperationType, Retention, Rule } from "./desired.ts";
import type { JsonObject } from "./json.ts";

export const RECORD_VERSION = 1;

/** What pawl remembers of a Workload. It is written, in one compare-and-swap, before the actions that need it. */
export interface WorkloadRecord {
  readonly version: typeof RECORD_VERSION;
  readonly naming: Naming;
  /** As last declared: it decides about volumes once the manifest is gone. */
  readonly retention: Retention;
  /** The asking hooks as last reconciled. A plan runs these, and never those of an unmerged commit. */
  readonly probes: Hooks;
  /** A digest of the manifest as last reconciled. */
  readonly declared: string;
  /** Each pool's target revision. */
  readonly targets: readonly PoolTarget[];
  /** The revisions in use, by hash. */
  readonly revisions: Readonly<Record<string, Blueprint>>;
  readonly instances: readonly InstanceRecord[];
  /** Set where the instances are the Pods of a StatefulSet of the user's. */
  readonly statefulSet?: StatefulSetRecord;
  /** The one decommission under way. */
  readonly slot?: Slot;
  readonly upgrade?: Upgrade;
  /** The `beforeRollout` hook of the present targets, and the instance that it is about. */
  readonly beforeRollout?: { readonly instance: string; readonly task: Task };
  /** The configuration that a Reload rule covers, as last applied. */
  readonly reloadable?: readonly ConfigVersion[];
  /** Of that, what has been seen to change since. A Pod may have started with the change, even if it is taken back. */
  readonly changing?: readonly ConfigVersion[];
  /** No Pod may run while there is one. */
  readonly restores?: readonly Restore[];
  /** Since when a drain has been waiting for a role to be handed over. */
  readonly vacatingSince?: number;
  /** Who has handed the role over for a drain since a Pod was last down, once for each time. */
  readonly vacated?: readonly string[];
  /** By instance. It outlasts a rebuild, as the name does. */
  readonly wanted?: Readonly<Record<string, Wanted>>;
  /** Set while this Workload is paused for another's upgrade, or its own. */
  readonly pause?: Pause;
  readonly overrides: readonly Override[];
  /** The latest that were written into the manifest as their Operations' files went. A revert brings them back. */
  readonly folded?: readonly Override[];
  /** Unfinished Operations and the latest finished ones, in order of arrival. */
  readonly operations: readonly OperationRecord[];
  /** Older finished Operations, each as `<digest of its name><first letter of its phase><digest of its request>`. */
  readonly finished: readonly string[];
  /** When a step last made progress. The progress deadline counts from it. It is there only while there is work left. */
  readonly progressAt?: number;
  /** When that work last ended a disruption. The gate takes no answer that was asked for earlier. */
  readonly disruptedAt?: number;
  /** An earlier release's second clock, which is dropped. */
  readonly stuckSince?: number;
  /** The manifest is gone; the record stays while claims do. */
  readonly deleted?: true;
}

export interface StatefulSetRecord {
  readonly name: string;
  readonly uid: string;
  readonly service: string;
  /** The commit's configuration that its Pods read, as last applied. */
  readonly configs: readonly ConfigVersion[];
  /** By instance: what its Pod started with. */
  readonly pods?: Readonly<Record<string, PodNote>>;
  /** The hash on which a lost Pod is to return, while the StatefulSet's own status says otherwise. */
  readonly returnTo?: string;
  /** The digest of the immutable fields for which the StatefulSet with this UID was deleted, until one has them. */
  readonly renewal?: { readonly of: string; readonly uid: string };
  /** By instance: the UID of a Pod whose member has left, and which runs on only until its successor may start. */
  readonly spent?: Readonly<Record<string, string>>;
}

/** The digest of configuration of which a Pod's containers may have read more than one version. */
export const MIXED = "mixed";

export interface PodNote {
  readonly uid: string;
  /** The digest is `MIXED` where a container has restarted since the content changed. */
  readonly configs: readonly ConfigVersion[];
  /** The Pod's `restarts` just before its configuration changed under it. */
  readonly restarts?: number;
}

export interface PoolTarget {
  readonly pool: string;
  readonly revision: string;
}

/** What the user declared for an instance. Its digest is the revision. */
export interface Blueprint {
  readonly template: JsonObject;
  readonly volumes: readonly JsonObject[];
  /** The ConfigMaps and Secrets of the same commit that the Pod reads through immutable copies. */
  readonly configs: readonly ConfigVersion[];
}

export interface ConfigVersion extends ConfigReference {
  /** A digest of the content. */
  readonly digest: string;
}

/** `retired` is gone but for its volumes. */
export type InstanceState = "active" | "leaving" | "offline" | "retired";

/** `possible` is recorded before a `join` runs or a Pod first does; `left` after a decommission. */
export type Membership = "none" | "possible" | "joined" | "left";

export interface InstanceRecord {
  readonly name: string;
  readonly ordinal: number;
  readonly pool: string;
  readonly state: InstanceState;
  readonly membership: Membership;
  readonly bootstrap: "new" | "existing";
  readonly spread?: string;
  /** A digest of the spread's selector when the instance was placed in it. */
  readonly placedBy?: string;
  /** The node that it is bound to, by Daemon placement or `targetNodeName`. */
  readonly node?: string;
  readonly daemon?: true;
  readonly memberId?: string;
  /** The revision of its StatefulSet. Absent until it is cleared to start, and again once it is gone. */
  readonly revision?: string;
  /** The last revision that was Ready, and the one before. */
  readonly readyRevision?: string;
  readonly formerRevision?: string;
  /** It moved to its pool's present target; `canary` counts these. */
  readonly moved?: true;
  /** It has not been available yet. */
  readonly creating?: true;
  /** It was stopped and has not been Ready since. */
  readonly waking?: true;
  readonly join?: Task;
  readonly afterJoin?: Task;
  readonly switchover?: Switchover;

  readonly restart?: Restart;
  /** The UID of a Pod whose restart was called off. Trying it again is no progress. */
  readonly calledOff?: string;
  /** A Pod that has to be restarted although its revision may be current. */
  readonly stale?: Stale;
  readonly resize?: Resize;
  readonly reload?: Reload;
  readonly exit?: Exit;
  /** The instance that this one takes over from. */
  readonly replaces?: string;
  readonly trial?: Trial;
  readonly fromBackup?: readonly Backup[];
  /** The volumes that it gained after its creation, until their claims are bound. */
  readonly unbound?: readonly string[];
  /** A claim of its existed before it did. */
  readonly adopted?: true;
  /** Its volumes stay whatever `volumeRetention` says. */
  readonly keepVolumes?: true;
}

/** A hook that has to complete. */
export interface Task {
  readonly since: number;
  /** The hook itself succeeded, so it is not repeated while its `until` is awaited. */
  readonly accepted?: true;
  /** An attempt has been running for long. A later process, which cannot see its end, starts no other before this time. */
  readonly busyUntil?: number;
  readonly done?: true;
}

export interface Switchover {
  readonly since: number;
  readonly candidate: string;
  /** An Operation asked for this very candidate. */
  readonly named?: true;
}

export interface Restart {
  /** The Pod to replace; empty if there was none. */
  readonly podUid: string;
  /** Where that Pod was. A drain of that node may go on asking for it. */
  readonly node?: string;
  /** Absent where the instance was down, and so has no hooks. */
  readonly before?: Task;
  readonly after?: Task;
}

export interface Stale {
  readonly podUid: string;
  readonly reason: string;
  readonly operation?: string;
  readonly force?: true;
  readonly drift?: true;
}

export interface Resize {
  readonly podUid: string;
  readonly revision: string;
  readonly since: number;
  /** Why it takes a restart after all. */
  readonly failed?: string;
}

/** Configuration has changed under a Pod. This stays with that Pod, so that a revert can be told from another edit. */
export interface Reload {
  readonly podUid: string;
  readonly since: number;
  /** The changed configuration as it was. The digest is empty where that is not known. */
  readonly had: readonly ConfigVersion[];
  /** It puts back what its last reload replaced. */
  readonly reverts?: true;
  /** Absent until it has passed the gate. */
  readonly task?: Task;
  /** It was faulty before, and so tells nothing of the new content. */
  readonly heals?: true;
  readonly doneAt?: number;
  /** It has stayed available since. */
  readonly settled?: true;
}

/** The volumes of a stopped instance are replaced, and it stays the member that it was. */
export interface Restore {
  readonly instance: string;
  readonly operation: string;
  readonly fromBackup: readonly Backup[];
  /** The UIDs of the claims to delete. */
  readonly claims: readonly string[];
}

/** How an instance goes. One that is `rebuilt` keeps its name and stays `active`. */
export interface Exit {
  readonly to: "retired" | "offline" | "rebuilt";
  /** Others take its place, and are available first. */
  readonly replaced?: true;
  /** The allocator cannot call it back. */
  readonly final?: true;
  /** An Operation declared the member dead. */
  readonly lost?: true;
  readonly forceRemove?: Task;
  /** The node that a rebuilt instance is to be bound to. */
  readonly node?: string;
  readonly operation?: string;
  /** The gate and the hooks are behind it: its Pod may go. */
  readonly cleared?: true;
  /** The UIDs of the claims to delete, fixed when it was cleared. */
  readonly claims?: readonly string[];
}

export interface Trial {
  readonly startedAt: number;
  /** Since when it has been available, and the spell of readiness that this is. */
  readonly assessed?: { readonly since: number; readonly readySince: number };
}

export interface Slot {
  readonly instance: string;
  readonly decommission: Task;
  readonly recommission?: Task;
}

export interface Upgrade {
  /** The fields that have decided on more than Direct. They outlast their rules, so a strategy only strengthens. */
  readonly held: readonly Rule[];
  readonly drain?: Drain;
  /** A Progressive trial of this revision failed; none is tried again until the target changes or is promoted. */
  readonly failedTrial?: { readonly revision: string; readonly reason: string; readonly promoted?: true };
}

export interface Drain {
  readonly phase: "pausing" | "rolling" | "resuming";
  readonly dependents: readonly Dependent[];
}

export interface Dependent {
  readonly kind: "Workload" | "Deployment" | "StatefulSet";
  readonly namespace: string;
  readonly name: string;
  /** What a Deployment or StatefulSet gets back, unless its manifest no longer says `declaredReplicas`. */
  readonly replicas?: number;
  readonly declaredReplicas?: number;
}

export interface Pause {
  readonly phase: "pausing" | "paused" | "resuming";
  readonly by: "hook" | "stop";
  /** Keys of the Workloads that asked. */
  readonly requesters: readonly string[];
  readonly members: readonly PausedMember[];
}

export interface PausedMember {
  readonly instance: string;
  readonly podUid: string;
  readonly readySince?: number;
  readonly pause: Task;
  readonly resume?: Task;
}

/** The field that an override decides. `request` and `limit` are one resource of one container. */
export type OverrideField =
  | { readonly field: "stopped" }
  | { readonly field: "replicas"; readonly pool: string }
  | { readonly field: "offline"; readonly instance: string }
  | {
      readonly field: "request" | "limit";
      readonly pool: string;
      readonly container: string;
      readonly resource: string;
    }
  | { readonly field: "size"; readonly pool: string; readonly volume: string };

export type OverrideValue = boolean | number | string;

export interface Override {
  readonly target: OverrideField;
  readonly value: OverrideValue;
  /** What the Workload said when the Operation spoke. Once it says something else, the override ends. */
  readonly base: OverrideValue | null;
  readonly operation: string;
}

export type OperationPhase = "Pending" | "Running" | "Succeeded" | "Failed" | "Cancelled";

export interface OperationRecord {
  readonly name: string;
  readonly type: OperationType;
  /** A digest of its manifest, `cancel` apart. */
  readonly digest: string;
  readonly phase: OperationPhase;
  /** Operations of one commit share a number; later commits have higher ones. */
  readonly arrival: number;
  /** Absent if it never started. One that was refused may be edited, and is then tried afresh. */
  readonly startedAt?: number;
  readonly finishedAt?: number;
  readonly participants: readonly Participant[];
  /** The overrides that its own displaced, which `cancel` puts back. */
  readonly displaced?: readonly Override[];
  readonly switchover?: Switchover;
  /** It is a rebuild on a stopped Workload. */
  readonly restores?: true;
  readonly message?: string;
  /** Where a refusal points, as a JSON pointer into the manifest. */
  readonly refusedAt?: string;
}

/** A drain of this node may be asking for the instance's Pod. */
export interface Wanted {
  readonly node: string;
  /** Since when the budget has been open to it. */
  readonly openSince?: number;
}

export interface Participant {
  readonly name: string;
  readonly part: "add" | "remove" | "change";
  readonly done?: true;
  /** A Run's command, from just before it is sent until it is complete. */
  readonly task?: Task;
  /** The end of what a Run's command printed. */
  readonly output?: string;
  /** What a failing hook said of it, for a timeout that comes in a later run. */
  readonly lastWords?: string;
}
