import type { Counts } from "./counts.ts";
import type { Origin } from "./diagnostic.ts";
import { type Inventory, inventoryName } from "./inventory.ts";
import type { JsonObject, StringMap } from "./json.ts";

export interface ObjectName {
  readonly apiVersion: string;
  readonly kind: string;
  /** Empty for an object outside any namespace. */
  readonly namespace: string;
  readonly name: string;
}

/** A Kubernetes object of the commit that is neither a Workload nor an Operation. */
export interface DeclaredObject extends ObjectName {
  /**
   * The commit does not show whether the kind has namespaces, so `namespace` is a guess that the cluster settles:
   * a custom resource whose CRD is elsewhere.
   */
  readonly scopeUnknown?: true;
  /** Exactly as written. */
  readonly body: JsonObject;
  readonly origin: Origin;
  /** The Chart that it was rendered from, as `namespace/name`, and that Chart's wave. */
  readonly release?: string;
  readonly wave?: number;
  /** For a gated StatefulSet, whose `body` is as it is to be applied just now: the manifest itself. */
  readonly written?: JsonObject;
  /** Absent where its own `replicas` is all that is written. */
  readonly counts?: Counts;
  /** Why its real values cannot be had. It is not applied. */
  readonly withheld?: { readonly code: "NotDecrypted" | "Unreadable" | "ValuesRefused"; readonly why: string };
  /** Its chart has secret or generated values, which another tool may have left in any of its objects. */
  readonly nearSecrets?: true;
  /** Set if it holds generated values: the ids of those that could not be made again, the same in each such object. */
  readonly generated?: readonly string[];
  /** The body with a chart's real values in place of their stand-ins. */
  readonly generate?: () => Promise<JsonObject>;
  /** The decrypted values that its chart was given. */
  readonly secrets?: () => readonly string[];
}

/** Empty for the core group. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** `<group>/<kind>/<namespace>/<name>`: the same object under every version of its API. */
export function objectKey({ apiVersion, kind, namespace, name }: ObjectName): string {
  return `${groupOf(apiVersion)}/${kind}/${namespace}/${name}`;
}

/** A declared field that differs in the cluster. It carries no values, so it is safe for a Secret. */
export interface FieldDrift {
  readonly field: string;
  /** The field manager that changed it, where the cluster shows one. */
  readonly manager?: string;
}

/** `<apiVersion>/<kind>`: what the API server has to serve before such an object can be applied. */
export function kindKey({ apiVersion, kind }: Pick<ObjectName, "apiVersion" | "kind">): string {
  return `${apiVersion}/${kind}`;
}

/** `<group>/<kind>`: how `objectKey` begins. */
export function groupKind({ apiVersion, kind }: Pick<ObjectName, "apiVersion" | "kind">): string {
  return `${groupOf(apiVersion)}/${kind}`;
}

export function nameOf({ apiVersion, kind, namespace, name }: ObjectName): ObjectName {
  return { apiVersion, kind, namespace, name };
}

/** `ConfigMap shop/settings`. */
export function describeObject({ kind, namespace, name }: Omit<ObjectName, "apiVersion">): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

export function describeKey(key: string): string {
  return describeObject(inventoryName(key, { apiVersion: "" }));
}

export const NAMESPACE = "/Namespace";
export const DEFINITION = "apiextensions.k8s.io/CustomResourceDefinition";

export function namespaceKey(namespace: string): string {
  return `${NAMESPACE}//${namespace}`;
}

export type Scope = "Namespaced" | "Cluster";

export interface ObservedObjects {
  /** By `objectKey`: those that are declared or in the inventory, and exist. */
  readonly live: Readonly<Record<string, ObservedObject>>;
  readonly inventory?: Inventory;
  /** The token for the inventory's compare-and-swap. */
  readonly inventoryVersion?: string;
  /** By `kindKey`: how the server serves each kind that was asked about. Any other is taken to be served. */
  readonly kinds?: Readonly<Record<string, Scope | "Missing">>;
  /** By `objectKey`: why it is not known whether the object exists. */
  readonly unreadable?: StringMap;
  /** By `objectKey` or `workloadEntryKey`: the other `--name` whose inventory holds it. */
  readonly foreign?: StringMap;
  /** The same for what another `--name` no longer declares, and has kept. It may be adopted, but not lost. */
  readonly foreignKept?: StringMap;
  /** Why `foreign` may be incomplete. Nothing is adopted or pruned meanwhile. */
  readonly foreignUnreadable?: string;
  /** While an object with generated values is missing: the keys of its release's StatefulSets that have claims. */
  readonly claimed?: readonly string[];
  /** Where the inventory itself is kept. */
  readonly stateNamespace?: string;
}

export interface ObservedObject {
  readonly uid: string;
  /** For a Deployment or StatefulSet: the replicas that it asks for, and the Pods that it has, terminating ones too. */
  readonly scale?: { readonly replicas: number; readonly pods: number };
  /** The live values of the fields that are declared or that an apply would remove, with a Secret's values blanked. */
  readonly body?: JsonObject;
  /** The field manager `pawl` has applied it, under this `--name` or another. */
  readonly managed?: true;
  /** The digest of an apply that has succeeded, until the inventory has recorded it. */
  readonly applied?: string;
  /** Against the manifest that it was observed with, so it is drift only if that is what was last applied. */
  readonly drift?: readonly FieldDrift[];
  /** Absent while it is healthy. */
  readonly health?: Health;
  /** The finalizers that hold up its deletion, once that has begun. */
  readonly terminating?: readonly string[];
  /** An autoscaler was the last to set its replicas. */
  readonly autoscaled?: true;
  /** It is annotated in the cluster as not to be pruned. */
  readonly keep?: true;
  /** For one that is no longer declared: the `objectKey`s of the controllers whose Pods need it. */
  readonly usedBy?: readonly string[];
  /** A custom resource owns claims, which would go with it. */
  readonly ownsClaims?: true;
  /** For a Secret that is yet to be adopted: the declared keys that have another value. */
  readonly otherValues?: readonly string[];
  /** A generated value has been taken out of it by hand. */
  readonly lostValue?: true;
  /** Its `uniqueValues`. */
  readonly occupies?: readonly string[];
  /** Declared fields that the server or a webhook changed during pawl's own apply. */
  readonly overruled?: readonly string[];
  /** Fields that the last apply was to remove, and that are still there. */
  readonly stayed?: readonly FieldDrift[];
  /** How many of its Pods its strategy leaves on an earlier template, and why. */
  readonly outdated?: string;
}

export interface Health {
  readonly phase: "Progressing" | "Stalled";
  readonly message: string;
  /** When it counts as Stalled if nothing changes. */
  readonly stallsAt?: number;
  /** It has no Pod yet, or one that is merely on its way to running. */
  readonly starting?: true;
}

export const NO_OBJECTS: ObservedObjects = { live: {} };

export type ObjectChange =
  /** Pauses or resumes a dependent Deployment or StatefulSet. */
  | { readonly type: "ScaleObject"; readonly object: ObjectName; readonly uid: string; readonly replicas: number }
  | { readonly type: "WriteInventory"; readonly inventory: Inventory; readonly expectedVersion?: string }
  | ApplyObject
  /** It applies only to the object with that UID, and succeeds if that is gone. */
  | { readonly type: "DeleteObject"; readonly object: ObjectName; readonly uid: string };

export interface ApplyObject {
  readonly type: "ApplyObject";
  readonly object: ObjectName;
  /** It may hold Secret values. */
  readonly body: JsonObject;
  readonly digest: string;
  /** The object that it is meant for; absent for a creation. */
  readonly uid?: string;
  /** JSON pointers to the fields that keep their live values. */
  readonly preserve?: readonly string[];
  /** The fields of the tool that applied it until now become pawl's. */
  readonly adopt?: true;
  /** If the server refuses to change an immutable field, the object is deleted and created again. */
  readonly recreate?: true;
  /** It is, without asking: the server would accept the update and keep the old value. */
  readonly mustRecreate?: true;
  /** It undoes drift, so a list item that is missing may be there under an edited key. */
  readonly corrects?: true;
}

const OBJECT_CHANGES: ReadonlySet<string> = new Set<ObjectChange["type"]>([
  "ScaleObject",
  "WriteInventory",
  "ApplyObject",
  "DeleteObject",
]);

export function isObjectChange(change: { readonly type: string }): change is ObjectChange {
  return OBJECT_CHANGES.has(change.type);
}

/** Whether the server's refusal says that a field cannot be changed. It has no code for that, only wording. */
export function refusesAsImmutable(message: string): boolean {
  return /immutable|cannot change|may not change|updates to .* are forbidden|may not be changed/i.test(message);
}

/** How a plain object stands. */
export interface ObjectReport extends ObjectName {
  readonly phase: "Converged" | "Progressing" | "Stalled";
  readonly message?: string;
}
