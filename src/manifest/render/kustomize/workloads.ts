// kustomize knows where a StatefulSet has its Pod template, and how that merges. This tells it the same of a Workload.
import kubernetes from "../../../api/generated/kubernetes.json" with { type: "json" };
import { at, canonicalJson, type Json, type JsonObject, objectAt, own } from "../../../api/json.ts";
import { type KubernetesStructure, refName, refTo, type Schema } from "../../../api/schema.ts";
import { changeAt } from "../json-tree.ts";

const WORKLOAD = { group: "pawl.dev", kind: "Workload" };

/** Each path of a Workload's `spec`, and the same in each pool. */
function everywhere(...paths: readonly string[]): JsonObject[] {
  return paths.flatMap((path) => [`spec/${path}`, `spec/pools/${path}`]).map((path) => ({ ...WORKLOAD, path }));
}

function inPod(...paths: readonly string[]): JsonObject[] {
  return everywhere(...paths.map((path) => `template/spec/${path}`));
}

function inContainers(...paths: readonly string[]): JsonObject[] {
  return inPod(...paths.flatMap((path) => [`containers/${path}`, `initContainers/${path}`]));
}

/** Pools inherit the map from the template, so theirs is changed only if they have one. */
function metadata(field: string): JsonObject[] {
  return everywhere(`template/metadata/${field}`).map((spec, index) => ({ ...spec, create: index === 0 }));
}

const TEMPLATE_LABELS = [
  ...metadata("labels"),
  ...everywhere("volumeClaimTemplates[]/metadata/labels").map(({ path }) => ({
    ...WORKLOAD,
    path: String(path).replace("pools/", "pools[]/"),
    create: true,
  })),
];

const SELECTORS = ["podAffinity", "podAntiAffinity"]
  .flatMap((side) => [
    `affinity/${side}/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm`,
    `affinity/${side}/requiredDuringSchedulingIgnoredDuringExecution`,
  ])
  .concat("topologySpreadConstraints")
  .map((path) => `${path}/labelSelector/matchLabels`);

const REFERENCES = {
  ConfigMap: [
    ...inPod("volumes/configMap/name", "volumes/projected/sources/configMap/name"),
    ...inContainers("env/valueFrom/configMapKeyRef/name", "envFrom/configMapRef/name"),
  ],
  Secret: [
    ...inPod("volumes/secret/secretName", "volumes/projected/sources/secret/name", "imagePullSecrets/name"),
    ...inContainers("env/valueFrom/secretKeyRef/name", "envFrom/secretRef/name"),
  ],
  ServiceAccount: inPod("serviceAccountName"),
  PersistentVolumeClaim: inPod("volumes/persistentVolumeClaim/claimName"),
  PriorityClass: inPod("priorityClassName"),
  StorageClass: everywhere("volumeClaimTemplates/spec/storageClassName"),
  StatefulSet: [{ ...WORKLOAD, path: "spec/statefulSet" }],
};

/** A file for `configurations`. */
export const FIELDS = canonicalJson({
  commonLabels: [...TEMPLATE_LABELS, ...inPod(...SELECTORS)],
  templateLabels: TEMPLATE_LABELS,
  commonAnnotations: metadata("annotations"),
  replicas: [{ ...WORKLOAD, path: "spec/replicas", create: true }],
  nameReference: Object.entries(REFERENCES).map(([kind, fieldSpecs]) => ({ kind, fieldSpecs })),
  varReference: inContainers("args", "command", "env/value", "volumeMounts/mountPath"),
});

const POD_TEMPLATE = "io.k8s.api.core.v1.PodTemplateSpec";

/** A file for `openapi`. With the user's own, which takes the place of kustomize's, it is that and a Workload. */
export function schemaWithWorkload(users: JsonObject | undefined): string {
  const known = users === undefined || at(users, "definitions", POD_TEMPLATE) !== undefined;
  const template = known ? { $ref: `#/definitions/${POD_TEMPLATE}` } : mergeKeysOf(refTo("core.v1.PodTemplateSpec"));
  const pools = mergedBy("name", { properties: { template } });
  const workload = {
    "x-kubernetes-group-version-kind": [{ ...WORKLOAD, version: "v1" }],
    properties: { spec: { properties: { template, pools } } },
  };
  return canonicalJson({
    ...users,
    definitions: { "dev.pawl.v1.Workload": workload, ...objectAt(users, "definitions") },
  });
}

function mergedBy(key: string, items: JsonObject): JsonObject {
  return { type: "array", items, "x-kubernetes-patch-merge-key": key, "x-kubernetes-patch-strategy": "merge" };
}

function mergeKeysOf(schema: Schema | undefined): JsonObject {
  if (schema?.mergeKey) return mergedBy(schema.mergeKey, mergeKeysOf(schema.items));
  const { properties = {} } = own((kubernetes as KubernetesStructure).definitions, refName(schema) ?? "") ?? {};
  return {
    properties: Object.fromEntries(Object.entries(properties).map(([key, field]) => [key, mergeKeysOf(field)])),
  };
}

/**
 * kustomize drops its own schemas for a custom one, unless it has already used them. So this is listed first: it makes
 * kustomize merge a patch, which deletes its only object.
 */
export const WARM_UP = {
  "kustomization.yaml": canonicalJson({ resources: ["object.yaml"], patches: [{ path: "patch.yaml" }] }),
  "object.yaml": "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: pawl-warm-up}\n",
  "patch.yaml": "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: pawl-warm-up}\n$patch: delete\n",
};

/** Labels and counts are meant for the StatefulSet that a Workload names, and `FIELDS` gave them to the Workload too. */
export function withoutStrayFields(object: Json, setsReplicas: boolean): Json {
  if (at(object, "kind") !== "Workload" || at(object, "spec", "statefulSet") === undefined) return object;
  const bare = changeAt(object, ["spec", "template"], (template) => (at(template, "spec") ? template : undefined));
  return setsReplicas ? changeAt(bare, ["spec", "replicas"], () => undefined) : bare;
}
