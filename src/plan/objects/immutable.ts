import type { Difference } from "../../api/bodies/object-diff.ts";
import type { JsonObject } from "../../api/json.ts";
import { groupKind, type ObjectName } from "../../api/objects.ts";
import { formatPath, isWithin, parsePath, type Segment } from "../../api/path.ts";

/** So that a plan with no cluster can name them. The server has the last word on all others. */
const IMMUTABLE: Readonly<Record<string, readonly string[]>> = {
  "/PersistentVolumeClaim": ["spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.volumeName"],
  "/Secret": ["type"],
  "apiextensions.k8s.io/CustomResourceDefinition": ["spec.scope", "spec.names.kind"],
  "apps/DaemonSet": ["spec.selector"],
  "apps/Deployment": ["spec.selector"],
  "apps/ReplicaSet": ["spec.selector"],
  "apps/StatefulSet": ["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"],
  "batch/Job": [
    "spec.selector",
    "spec.completionMode",
    "spec.template.spec.containers",
    "spec.template.spec.initContainers",
    "spec.template.spec.volumes",
    "spec.template.spec.restartPolicy",
  ],
  "networking.k8s.io/IngressClass": ["spec.controller"],
  "node.k8s.io/RuntimeClass": ["handler"],
  "rbac.authorization.k8s.io/ClusterRoleBinding": ["roleRef"],
  "rbac.authorization.k8s.io/RoleBinding": ["roleRef"],
  "scheduling.k8s.io/PriorityClass": ["value", "preemptionPolicy"],
  "storage.k8s.io/StorageClass": ["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"],
};

/** Under these the server fills in no default, so a field that comes or goes is a change for certain. */
const WITHOUT_DEFAULTS = /^(spec\.selector|parameters|data|binaryData)\b/;

export interface ImmutableChange {
  readonly field: string;
  /** Otherwise a default may make it no change at all. */
  readonly certain: boolean;
  /** The server would accept the update, and keep the old value. */
  readonly unrefused?: true;
}

function patternsOf(name: ObjectName, live: JsonObject): readonly (readonly Segment[])[] {
  const kind = groupKind(name);
  const frozen = live.immutable === true && (kind === "/ConfigMap" || kind === "/Secret");
  const paths = [...(IMMUTABLE[kind] ?? []), ...(frozen ? ["data", "binaryData", "immutable"] : [])];
  return paths.map((path) => parsePath(path) ?? []);
}

export function immutableChange(
  name: ObjectName,
  live: JsonObject,
  changes: readonly Difference[],
): ImmutableChange | undefined {
  const address = groupKind(name) === "/Service" && changes.find(({ path }) => formatPath(path) === "spec.clusterIP");
  const becomesAlias = changes.some(({ after }) => after === "ExternalName");
  if (address && address.before === "None" && !address.after && !becomesAlias) {
    return { field: "spec.clusterIP", certain: true, unrefused: true };
  }
  const patterns = patternsOf(name, live);
  const found = changes
    .filter(({ path }) => patterns.some((pattern) => isWithin(path, pattern)))
    .map(({ path, before, after }) => {
      const field = formatPath(path);
      return { field, certain: (before !== undefined && after !== undefined) || WITHOUT_DEFAULTS.test(field) };
    });
  return found.find(({ certain }) => certain) ?? found[0];
}

/** The field that the server's refusal names. */
export function refusedField(message: string): string {
  return /is invalid: \[?([^\s:]+):/.exec(message)?.[1] ?? "a field";
}
