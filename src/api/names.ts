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

export function podName(instance: string): string {
  return `${instance}-0`;
}

export function claimName(volume: string, instance: string): string {
  return `${volume}-${instance}`;
}

/** What stands before the ordinal in the names of a pool's instances. */
export function instancePrefix(workload: string, naming: "Flat" | "PerPool", pool: string): string {
  return naming === "PerPool" && pool !== UNNAMED_POOL ? `${workload}-${pool}-` : `${workload}-`;
}
