import { defaultPullPolicy } from "./bodies/pull-policy.ts";
import { canonicalQuantity } from "./bodies/quantity.ts";
import { partitionOf, rolloutLimit } from "./bodies/rollouts.ts";
import { HIDDEN } from "./bodies/secrecy.ts";
import { withStandIns } from "./bodies/stand-ins.ts";
import type { Workload } from "./desired.ts";
import {
  canonicalJson,
  isList,
  isObject,
  type Json,
  type JsonObject,
  numberAt,
  objectAt,
  objectsAt,
  type StringMap,
  stringAt,
  stringMapAt,
} from "./json.ts";
import { memoised } from "./memo.ts";
import type { Named, WorkloadId } from "./names.ts";
import { ordinalIn } from "./names.ts";
import { type DeclaredObject, type ObjectName, objectKey } from "./objects.ts";

/** The partition at which no Pod is updated, not even one that is added later. */
export const HELD = 2 ** 31 - 1;

export const PARTITION = ["spec", "updateStrategy", "rollingUpdate", "partition"];

/** What a StatefulSet's `spec` says, whether it is declared or live. */
export interface StatefulSetSpec {
  readonly replicas: number;
  readonly firstOrdinal: number;
  readonly ordered: boolean;
  readonly minReadySeconds: number;
  readonly service: string;
  /** `<instance>/<name>`, from the labels by which Kubernetes tells one installation of an application. */
  readonly app?: string;
  readonly selector: JsonObject;
  /** The type of its `updateStrategy`, if that is neither `RollingUpdate` nor `OnDelete`. */
  readonly otherStrategy?: string;
  /** Absent under `OnDelete`. */
  readonly partition?: number;
  /** Kubernetes itself deletes the claims of Pods that are scaled away. */
  readonly deletesClaims: boolean;
  /** Both without the server's defaults. */
  readonly template: JsonObject;
  readonly volumes: readonly JsonObject[];
}

/** The user's StatefulSet that a Workload names in `spec.statefulSet`. */
export interface ObservedStatefulSet extends StatefulSetSpec {
  readonly name: string;
  readonly uid: string;
  readonly generation: number;
  /** Its controller has seen this generation, so the two hashes are about this template. */
  readonly settled: boolean;
  readonly terminating?: true;
  /** The `controller-revision-hash` of its template, and that on which a lost Pod below the partition returns. */
  readonly updateHash: string;
  readonly currentHash: string;
  /** Why the controller cannot create a Pod. */
  readonly problem?: string;
  /** `<name>/<Workload>` of whoever holds it. */
  readonly gatedBy?: string;
  /** What owns it, such as an operator's resource. */
  readonly controller?: string;
  /** Another field manager that would set the partition again at its next apply. */
  readonly partitionDeclaredBy?: string;
  /** What the record of the Helm release that applies it client-side shows. No field manager tells that. */
  readonly release?: { readonly name: string } & (
    | { readonly partitionIn: readonly string[] }
    | { readonly unreadable: string }
  );
  /** The field managers that last set these, where that was not pawl. */
  readonly partitionSetBy?: string;
  readonly scaledBy?: string;
  /** A disruption budget of the user's covers its Pods. */
  readonly hasBudget?: true;
  /** Who last wrote its template, where that was not pawl. */
  readonly appliedBy?: Applier;
}

/** A Helm release, one of Flux's two kinds, an Application of Argo CD's, or any other field manager. */
export interface Applier {
  readonly tool: "Helm" | "HelmRelease" | "Kustomization" | "Application" | "other";
  readonly name: string;
  readonly namespace?: string;
}

function statefulSetName({ namespace }: Named, name: string): ObjectName {
  return { apiVersion: "apps/v1", kind: "StatefulSet", namespace, name };
}

export function statefulSetKey(workload: Named, name: string): string {
  return objectKey(statefulSetName(workload, name));
}

/** The value of `pawl.dev/gated-by`. */
export function gateHolder(source: string, workload: Named): string {
  return `${source}/${workload.name}`;
}

export function specOf(body: JsonObject, hidden?: StringMap): StatefulSetSpec {
  return hidden ? readSpec(body, hidden) : declaredSpec(body);
}

const declaredSpec = memoised((body: JsonObject) => readSpec(body));

function readSpec(body: JsonObject, hidden?: StringMap): StatefulSetSpec {
  const spec = objectAt(withStandIns(body, hidden), "spec");
  const strategy = stringAt(spec, "updateStrategy", "type") || "RollingUpdate";
  return {
    ...(strategy !== "RollingUpdate" && strategy !== "OnDelete" && { otherStrategy: strategy }),
    replicas: numberAt(spec, "replicas") ?? 1,
    firstOrdinal: numberAt(spec, "ordinals", "start") ?? 0,
    ordered: spec.podManagementPolicy !== "Parallel",
    minReadySeconds: numberAt(spec, "minReadySeconds") ?? 0,
    service: stringAt(spec, "serviceName") ?? "",
    ...appIn(body, objectAt(spec, "template")),
    selector: objectAt(spec, "selector"),
    partition: rolloutLimit(body) === "OnDelete" ? undefined : partitionOf(body),
    deletesClaims: stringAt(spec, "persistentVolumeClaimRetentionPolicy", "whenScaled") === "Delete",
    template: withoutDefaults(objectAt(spec, "template")),
    volumes: objectsAt(spec, "volumeClaimTemplates").map(({ metadata, spec }) => withoutDefaults({ metadata, spec })),
  };
}

/** Some charts label only the Pods. */
function appIn(set: JsonObject, template: JsonObject): Pick<StatefulSetSpec, "app"> {
  const labels = { ...stringMapAt(template, "metadata", "labels"), ...stringMapAt(set, "metadata", "labels") };
  const [instance, name] = [labels["app.kubernetes.io/instance"], labels["app.kubernetes.io/name"]];
  return instance && name ? { app: `${instance}/${name}` } : {};
}

/** What the server fills in, by the field's name. */
const DEFAULTS = new Map<string, Json>(
  Object.entries({
    apiVersion: "v1",
    defaultMode: 420,
    divisor: "0",
    dnsPolicy: "ClusterFirst",
    expirationSeconds: 3600,
    failureThreshold: 3,
    periodSeconds: 10,
    protocol: "TCP",
    schedulerName: "default-scheduler",
    scheme: "HTTP",
    successThreshold: 1,
    terminationGracePeriodSeconds: 30,
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
    timeoutSeconds: 1,
    volumeMode: "Filesystem",
  }),
);
/** For these the server takes `false` or 0 to mean that nothing is set. Others, such as `runAsUser`, keep that value. */
export const VOID_ZEROS = [
  ...["hostIPC", "hostNetwork", "hostPID", "stdin", "stdinOnce", "tty", "readOnly", "hostPort", "partition"],
  ...["failureThreshold", "initialDelaySeconds", "periodSeconds", "successThreshold", "timeoutSeconds"],
  ...["chapAuthDiscovery", "chapAuthSession", "sslEnabled", "divisor"],
];
const USER_MAPS = ["labels", "annotations", "matchLabels", "nodeSelector", "volumeAttributes"];
const MEANINGFUL_BLANKS = ["emptyDir", "labelSelector", "namespaceSelector", "storageClassName"];

function isDefault(parent: JsonObject, key: string, value: Json): boolean {
  if (key === "imagePullPolicy") return value === defaultPullPolicy(parent);
  if (key === "restartPolicy") return value === "Always" && parent.containers !== undefined;
  if (key === "serviceAccount") return true;
  if (value === null) return key !== "emptyDir";
  const blank = value === "" || (typeof value === "object" && Object.keys(value).length === 0);
  if (value === false || value === 0) return VOID_ZEROS.includes(key);
  if (key === "path" && value === "/") return parent.port !== undefined;
  return blank ? !MEANINGFUL_BLANKS.includes(key) : DEFAULTS.get(key) === value;
}

/** So that a declared template and the live one that the server makes of it read alike. */
function withoutDefaults(object: JsonObject, name = ""): JsonObject {
  if (USER_MAPS.includes(name)) return object;
  const plain = (value: Json, key: string): Json => {
    if (isList(value)) return value.map((item) => plain(item, key));
    if (isObject(value)) return withoutDefaults(value, key);
    return (
      (name === "requests" || name === "limits" || key === "sizeLimit" ? canonicalQuantity(value) : undefined) ?? value
    );
  };
  // The server fills each of the two names of the account from the other.
  const named = object.containers && object.serviceAccount && !object.serviceAccountName;
  const members = Object.entries(named ? { ...object, serviceAccountName: object.serviceAccount } : object).map(
    ([key, value]) => [key, plain(value ?? null, key)] as const,
  );
  return Object.fromEntries(members.filter(([key, value]) => !isDefault(object, key, value)));
}

/** A template that is not in the repository may hold passwords, and pawl stores and shows only its shape. */
export function withValuesHidden(object: JsonObject): JsonObject {
  const hide = (value: Json | undefined, key: string): Json | undefined => {
    if (key === "value" || key === "command" || key === "args" || key === "path") return HIDDEN;
    if (isList(value)) return value.map((item) => (isObject(item) ? withValuesHidden(item) : item));
    if (!isObject(value)) return value;
    return key === "annotations"
      ? Object.fromEntries(Object.keys(value).map((name) => [name, HIDDEN]))
      : withValuesHidden(value);
  };
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, hide(value, key)]));
}

export function hasHiddenValues(template: JsonObject): boolean {
  return canonicalJson(template).includes(`"${HIDDEN}"`);
}

/** The ordinal of the StatefulSet's Pod with this name, if it is one. */
export function ordinalOf(set: string, pod: string): number | undefined {
  return ordinalIn(pod, `${set}-`);
}

/** In this form a revision is the Pod's `controller-revision-hash`, and then a digest of the configuration that it read. */
export function hashOf(revision: string): string {
  return revision.split("+", 1)[0] ?? "";
}

/** The Workload with what its StatefulSet says in place of a template, replicas and volumes. */
export function withSpec(manifest: Workload, spec: StatefulSetSpec): Workload {
  const { template, volumes, replicas } = spec;
  return {
    ...manifest,
    pools: manifest.pools.map((pool) => ({ ...pool, template, volumes, replicas })),
    // Members come and go one at a time, whatever the StatefulSet would allow.
    policy: "OrderedReady",
    minReadySeconds: Math.max(manifest.minReadySeconds, spec.minReadySeconds),
    retention: { whenScaled: spec.deletesClaims ? "Delete" : manifest.retention.whenScaled, whenDeleted: "Retain" },
    uncounted: undefined,
  };
}

/** The `objectKey` of the StatefulSet that a Workload gates. */
export function gatedKey(workload: WorkloadId): string | undefined {
  return workload.statefulSet && statefulSetKey(workload, workload.statefulSet);
}

const joined = memoised((manifest: Workload) =>
  memoised(
    (object: DeclaredObject): Workload => ({ ...withSpec(manifest, specOf(object.body)), counts: object.counts }),
  ),
);

/** The Workload as the commit has it: with its StatefulSet, if that is declared too. */
export function withDeclaredSet(manifest: Workload, object: DeclaredObject | undefined): Workload {
  return object ? joined(manifest)(object) : manifest;
}

export function declaredSet(workload: WorkloadId, objects: readonly DeclaredObject[]): DeclaredObject | undefined {
  const key = gatedKey(workload);
  return key ? objects.find((object) => object.name === workload.statefulSet && objectKey(object) === key) : undefined;
}
