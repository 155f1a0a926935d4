import type { Line } from "./counts.ts";
import { type JsonObject, own, type StringMap } from "./json.ts";

export const INVENTORY_VERSION = 1;

/** What one `--name` owns. An entry is written before the first apply, and stays until the thing is gone. */
export interface Inventory {
  readonly version: typeof INVENTORY_VERSION;
  readonly binding?: SourceBinding;
  /** By `objectKey`. */
  readonly objects: Readonly<Record<string, InventoryObject>>;
  /** By `namespace/name`. */
  readonly workloads: Readonly<Record<string, InventoryEntry>>;
  /** By the key of the `DeclaredRelease`. */
  readonly releases?: Readonly<Record<string, ReleaseRecord>>;
}

/** Where the manifests of a `--name` come from. */
export interface SourceBinding {
  /** An early commit, by which the repository is known under any URL. */
  readonly repository: string;
  /** A digest of its host and path, for a clone that has too little history to show that commit. */
  readonly address: string;
  readonly path: string;
  /** Absent while every run has named its commit. */
  readonly branch?: string;
}

export type SourcePart = "repository" | "branch" | "path";

/** The part of the source that is another one now. */
export function changedPart(before?: SourceBinding, after?: SourceBinding): SourcePart | undefined {
  if (!before || !after) return undefined;
  if (before.repository !== after.repository) return "repository";
  if (before.branch !== undefined && before.branch !== after.branch) return "branch";
  return before.path === after.path ? undefined : "path";
}

export interface InventoryEntry {
  /** Whether it may be pruned, as its annotations last said. */
  readonly prune?: boolean;
  /** Its wave, unless that is 0. Pruning goes from the last wave to the first. */
  readonly wave?: number;
  /** Set while it is not declared. */
  readonly removal?: Removal;
  /** The source has changed since this was last as declared, so what it loses needs consent. */
  readonly rebound?: SourcePart;
  /** Those of its `Counts`, when it last had no more replicas than were declared. A gated StatefulSet has its own. */
  readonly dormant?: readonly Line[];
}

export interface InventoryObject extends InventoryEntry {
  readonly apiVersion: string;
  /** Absent until pawl has seen that it applied the object. */
  readonly uid?: string;
  /** The digest of the last apply that is known to have succeeded. */
  readonly applied?: string;
  /** The digest of an apply that may or may not have happened. */
  readonly intent?: string;
  /** The object existed before that apply, so its existence proves nothing. */
  readonly adopting?: true;
  /** For a hook Job, and a Job that expires: how it went, which has to outlast the Job. */
  readonly run?: JobRun;
  /** For one with generated values: the key of the Workload whose volumes were made with them. */
  readonly madeFor?: string;
  /** The fields that the last apply was to remove, and did not. */
  readonly stayed?: readonly { readonly field: string; readonly manager?: string }[];
}

/** Before the rest, with it, or after it. */
export type HookPhase = -1 | 0 | 1;

export interface JobRun {
  /** A digest of its manifest or, for a hook, of all that it belongs to. */
  readonly of: string;
  /** A hook is `skipped` where the change is none of its events. */
  readonly state: "due" | "started" | "succeeded" | "failed" | "skipped";
  /** The change is a first installation. */
  readonly install?: true;
  /** For a hook that lists several of the change's events: the phase of this run, and of those still to come. */
  readonly phases?: readonly HookPhase[];
  /** Why it failed. */
  readonly message?: string;
}

/**
 * A verdict is recorded because the facts behind it move: what is applied meanwhile would dilute a mass deletion, and
 * consent would be gone before a slow removal ends.
 */
export type Removal =
  /** With `consented`, a Workload may also hand its StatefulSet back in the middle of its work. */
  | { readonly verdict: "allowed"; readonly consented?: true }
  /** It stays in the cluster, and another `--name` may take it. */
  | { readonly verdict: "kept" }
  | HeldRemoval;

export interface HeldRemoval {
  readonly verdict: "held";
  /** How many things pawl owned when this one was dropped. */
  readonly of: number;
  /** It had volumes then, whether or not its Pods ran. */
  readonly running?: true;
  /** It is what is left of a mass deletion, of which a part had consent. */
  readonly remnant?: true;
}

/** By `questionKey`: what was found, with a stand-in for each secret. */
export type Findings = Readonly<Record<string, readonly JsonObject[]>>;

/** What the inventory keeps of a Helm release, so that any process renders its present revision alike. */
export interface ReleaseRecord {
  readonly revision: number;
  /** A digest of the chart and its values. The revision rises when it changes. */
  readonly inputs: string;
  /** A digest of what was rendered from them, with stand-ins. */
  readonly rendered: string;
  /** The `objectKey`s of what it renders, each with a namespace. */
  readonly objects: readonly string[];
  /** Helm made this revision, so its hooks have run. */
  readonly byHelm?: true;
  /** Helm's own record of the release still exists. */
  readonly helmRemembers?: true;
  readonly lookupNamespaces?: readonly string[];
  /** Its own objects as `lookup` found them when the revision began. What it has written since is no new answer. */
  readonly found?: Findings;
  /** By `objectKey` and pointer: a digest of the value of the chart's that a key of its own Secret was given. */
  readonly given?: StringMap;
  /** By stand-in: a digest of how a generated field was first composed. While that holds, it has no digest of its own. */
  readonly first?: StringMap;
}

export const EMPTY_INVENTORY: Inventory = { version: INVENTORY_VERSION, objects: {}, workloads: {} };

/** The `objectKey` of a Workload with the key `namespace/name`. */
export function workloadEntryKey(key: string): string {
  return `pawl.dev/Workload/${key}`;
}

export function inventoryName(key: string, { apiVersion }: InventoryObject) {
  const [, kind = "", namespace = "", ...name] = key.split("/");
  return { apiVersion, kind, namespace, name: name.join("/") };
}

/** Whether pawl has applied any of these objects and still answers for it. A hook comes before an installation. */
export function hasApplied(inventory: Inventory | undefined, keys: readonly string[]): boolean {
  return keys.some((key) => {
    const [group, kind, namespace, ...name] = key.split("/");
    if (group === "pawl.dev") return own(inventory?.workloads, `${namespace}/${name}`) !== undefined;
    const entry = own(inventory?.objects, key) ?? own(inventory?.objects, [group, kind, "", ...name].join("/"));
    return entry?.uid !== undefined && !entry.run && entry.removal?.verdict !== "kept" && !COME_FIRST.test(kind ?? "");
  });
}

/** What a pre-install hook may have brought along. */
const COME_FIRST = /^(Namespace|CustomResourceDefinition|ServiceAccount|(Cluster)?Role(Binding)?)$/;
