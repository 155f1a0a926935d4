import type { ConfigReference } from "./bodies/references.ts";
import type { Counts } from "./counts.ts";
import type { Diagnostic, Origin } from "./diagnostic.ts";
import type { SourceBinding } from "./inventory.ts";
import type { JsonObject, StringMap } from "./json.ts";
import type { Named, WorkloadId } from "./names.ts";
import type { DeclaredObject } from "./objects.ts";
import type { DeclaredRelease } from "./releases.ts";
import type { Window } from "./windows.ts";

export const ROLE_INTERVAL_SECONDS = 30;
export const HEALTH_INTERVAL_SECONDS = 30;

/** What one valid commit asks for. Defaults are filled in; lists are sorted by key unless order has a meaning. */
export interface Desired {
  readonly workloads: readonly Workload[];
  readonly operations: readonly Operation[];
  readonly objects: readonly DeclaredObject[];
  /** Those that are rendered for certain. */
  readonly releases?: readonly DeclaredRelease[];
  readonly policy: Policy;
}

/** What the command line and commit messages add to the files. */
export interface Policy extends Consent {
  /** The `--name` that owns what is applied. */
  readonly source: string;
  readonly drift: "correct" | "report";
  readonly allowPrune: boolean;
  /** Who acts: the daemon stays to watch, a run ends, and a `parting` daemon has one last say. Absent for a forecast. */
  readonly runner?: "daemon" | "run" | "parting";
  /** Absent for files that are in no repository. */
  readonly binding?: SourceBinding;
}

/** Consent to losses that the guard would hold: to all, or to those of the things named `namespace/name` or `name`. */
export interface Consent {
  readonly allowPrune?: boolean;
  readonly allowPruneOf?: readonly string[];
}

export type Naming = "Flat" | "PerPool";
export type Strategy = "Direct" | "Reload" | "Rolling" | "Progressive" | "PauseAndDrain";

export interface Workload extends WorkloadId {
  readonly origin: Origin;
  readonly annotations: StringMap;
  /** The Chart that it was rendered from, as `namespace/name`, and that Chart's wave. */
  readonly release?: string;
  readonly wave?: number;
  readonly policy: "OrderedReady" | "Parallel";
  readonly minReadySeconds: number;
  readonly stopped: boolean;
  readonly retention: Retention;
  readonly disruptionBudget: boolean;
  /** Absent for the default, `Budget`. */
  readonly drains?: "HandOver";
  readonly naming: Naming;
  readonly offlineInstances: readonly string[];
  /** The unnamed pool, always present, and then the others by name. */
  readonly pools: readonly Pool[];
  /** The names of the pools whose `replicas` is not written, and so a default. */
  readonly uncounted?: readonly string[];
  /** Absent where the pools' own `replicas` are all that is written. */
  readonly counts?: Counts;
  readonly roles: readonly string[];
  /** Absent where the whole Workload has one holder of the last role. */
  readonly roleScope?: "Pool";
  /** Absent for `ROLE_INTERVAL_SECONDS`. */
  readonly roleIntervalSeconds?: number;
  /** Absent where it follows from how long the hooks take. */
  readonly healthIntervalSeconds?: number;
  readonly peerFormat: string;
  /** Workload keys, `namespace/name`. */
  readonly dependsOn: readonly string[];
  readonly allowDataLoss: boolean;
  readonly rollout: Rollout;
  readonly hooks: Hooks;
}

export interface Retention {
  readonly whenScaled: "Retain" | "Delete";
  readonly whenDeleted: "Retain" | "Delete";
}

export interface Pool {
  readonly name: string;
  /** Its place in the manifest: `/spec` or `/spec/pools/2`. */
  readonly pointer: string;
  readonly replicas: number;
  /** Inclusive, ascending and disjoint; empty if the pool declares none. */
  readonly ordinals: readonly OrdinalRange[];
  /**
   * The PodTemplateSpec with the pool's overrides merged in, in canonical form: quantities spelled by
   * `canonicalQuantity`, and no nulls or empty values that mean the same as their absence.
   */
  readonly template: JsonObject;
  /** Claim templates, merged and canonical in the same way, sorted by name. */
  readonly volumes: readonly JsonObject[];
  readonly placement: Placement;
}

export interface OrdinalRange {
  readonly first: number;
  readonly last: number;
}

export interface Placement {
  readonly mode: "Spread" | "Daemon";
  readonly onePerNode: boolean;
  /** In listed order. */
  readonly spreads: readonly Spread[];
}

export interface Spread {
  readonly name: string;
  readonly nodeSelector: StringMap;
  readonly weight: number;
}

export interface Rollout {
  readonly paused: boolean;
  readonly group?: string;
  readonly canary?: number;
  /** Never empty. */
  readonly windows?: readonly Window[];
  readonly progressDeadlineSeconds: number;
  readonly assessSeconds: number;
  readonly promote?: string;
  readonly rules: readonly Rule[];
}

export interface Rule {
  /** As written; `parsePath` reads it. */
  readonly path: string;
  readonly strategy: Strategy;
  readonly includeSubfields: boolean;
}

/** The hooks that only ask. They are the only ones that planning may run. */
export const PROBE_HOOKS = ["role", "memberId", "healthy", "clusterHealthy"] as const;
export type ProbeHookName = (typeof PROBE_HOOKS)[number];

export function isProbeHook(hook: string): hook is ProbeHookName {
  return PROBE_HOOKS.some((name) => name === hook);
}

/** The hooks that change something. */
export const ACTING_HOOKS = [
  "join",
  "afterJoin",
  "decommission",
  "recommission",
  "forceRemove",
  "switchover",
  "beforeRollout",
  "beforeRestart",
  "afterRestart",
  "reload",
  "pause",
  "resume",
] as const;

export type HookName = ProbeHookName | (typeof ACTING_HOOKS)[number];

export type Hooks = { readonly [name in HookName]?: Hook };

export type Handler =
  | { readonly type: "exec"; readonly container?: string; readonly command: readonly string[] }
  | {
      readonly type: "http";
      /** A number, or the name of a container port. */
      readonly port: number | string;
      readonly path: string;
      readonly method: string;
      readonly scheme: "HTTP" | "HTTPS";
      readonly headers?: StringMap;
      readonly body?: string;
    }
  /** Prints the value of this label of the Pod. */
  | { readonly type: "label"; readonly name: string }
  /** pawl's own: it passes once the Pod's files have the present content of these. */
  | { readonly type: "files"; readonly configs: readonly ConfigReference[] };

export interface Probe {
  /** Always `Peer` for `join` and `forceRemove`. An `until` that names none has its hook's. */
  readonly runOn: "Self" | "Peer";
  readonly handler: Handler;
  readonly timeoutSeconds: number;
  /** A regular expression, applied with the `m` flag. */
  readonly output?: string;
  readonly values?: StringMap;
  /** Of `healthy`: a Pod that is not Ready is asked too, only for the reason. */
  readonly whileUnready?: true;
}

export interface Hook extends Probe {
  readonly until?: Probe;
  /** Of `switchover`: the system does not heed the candidate. */
  readonly choosesSuccessor?: true;
}

/** All that these hooks send, with their `until` probes. */
export function probesIn(hooks: Hooks | Request): readonly Probe[] {
  const all = "type" in hooks ? (hooks.type === "Run" ? [hooks.hook] : []) : Object.values(hooks);
  return all.flatMap((hook) => (hook?.until ? [hook, hook.until] : (hook ?? [])));
}

export interface Operation extends Named {
  readonly origin: Origin;
  /** The name of a Workload in the same namespace. */
  readonly workload: string;
  /** Names of Operations in the same namespace. */
  readonly after: readonly string[];
  readonly timeoutSeconds?: number;
  readonly cancel: boolean;
  readonly request: Request;
  /**
   * What the commit's other files say against it: an unknown Workload, pool, container or volume, a cycle in `after`.
   * These leave the commit valid, because an Operation that has finished is not checked again.
   */
  readonly problems: readonly Diagnostic[];
}

export interface Backup {
  readonly volume: string;
  readonly snapshot: string;
}

/** Canonical quantities by resource name. */
export interface Resources {
  readonly requests?: StringMap;
  readonly limits?: StringMap;
}

/** With no `pool`, HorizontalScaling means the unnamed pool, and the other types mean every pool. */
export type Request =
  | { readonly type: "Stop" }
  | { readonly type: "Start" }
  | { readonly type: "Restart"; readonly pool?: string; readonly instances: readonly string[]; readonly force: boolean }
  | {
      readonly type: "HorizontalScaling";
      readonly pool?: string;
      readonly replicas?: number;
      readonly offline: readonly string[];
      readonly online: readonly string[];
      readonly fromBackup: readonly Backup[];
    }
  | {
      readonly type: "VerticalScaling";
      readonly pool?: string;
      /** May be left out where the template has one container. */
      readonly container?: string;
      readonly resources: Resources;
    }
  | {
      readonly type: "VolumeExpansion";
      readonly pool?: string;
      /** May be left out where the pool has one volume. */
      readonly volume?: string;
      readonly size: string;
    }
  | {
      readonly type: "RebuildInstance";
      readonly instances: readonly string[];
      readonly inPlace: boolean;
      readonly lost: boolean;
      readonly targetNodeName?: string;
      readonly fromBackup: readonly Backup[];
    }
  | { readonly type: "Switchover"; readonly candidate?: string }
  /** It has a `role`, or else `instances` in the order in which they run. */
  | { readonly type: "Run"; readonly hook: Hook; readonly instances: readonly string[]; readonly role?: string };

export type OperationType = Request["type"];
