export const LABELS = {
  source: "pawl.dev/source",
  workload: "pawl.dev/workload",
  instance: "pawl.dev/instance",
  pool: "pawl.dev/pool",
  spread: "pawl.dev/spread",
  sharesNode: "pawl.dev/shares-node",
  revision: "pawl.dev/revision",
  role: "pawl.dev/role",
} as const;

export const ANNOTATIONS = {
  ignore: "pawl.dev/ignore",
  prune: "pawl.dev/prune",
  recreate: "pawl.dev/recreate",
  dependsOn: "pawl.dev/depends-on",
  wave: "pawl.dev/wave",
  gatedBy: "pawl.dev/gated-by",
  filesAskedAt: "pawl.dev/files-asked-at",
} as const;

/** The name of the pool that `spec.replicas` sizes. */
export const UNNAMED_POOL = "";

/** A StatefulSet with a longer name is accepted and never gets a Pod. */
export const MAX_INSTANCE_NAME = 52;

export interface Named {
  readonly namespace: string;
  readonly name: string;
}

/** `namespace/name`: how Workloads and Operations are keyed everywhere. */
export function keyOf({ namespace, name }: Named): string {
  return `${namespace}/${name}`;
}

export function parseKey(key: string): Named {
  const slash = key.indexOf("/");
  return { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** A Workload, with the StatefulSet of the user's that it gates, if it has no instances of its own. */
export interface WorkloadId extends Named {
  readonly statefulSet?: string;
}

export function podName(instance: string, workload?: Pick<WorkloadId, "statefulSet">): string {
  return workload?.statefulSet === undefined ? `${instance}-0` : instance;
}

/** An instance's DNS name: that of its own Service, or its record in the StatefulSet's. */
export function hostName(instance: string, namespace: string, service: string | undefined): string {
  return [instance, service, namespace, "svc"].filter(Boolean).join(".");
}

export function claimName(volume: string, instance: string): string {
  return `${volume}-${instance}`;
}

/** What stands before the ordinal in the names of a pool's instances. */
export function instancePrefix(workload: string, naming: "Flat" | "PerPool", pool: string): string {
  return naming === "PerPool" && pool !== UNNAMED_POOL ? `${workload}-${pool}-` : `${workload}-`;
}

/** The ordinal that `name` would have as an instance with this prefix. */
export function ordinalIn(name: string, prefix: string): number | undefined {
  const rest = name.slice(prefix.length);
  return name.startsWith(prefix) && /^(0|[1-9]\d*)$/.test(rest) ? Number(rest) : undefined;
}
