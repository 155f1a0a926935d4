import type { Cluster } from "../../api/cluster.ts";
import { keyOf } from "../../api/names.ts";
import type { ClusterView } from "../../api/observed.ts";
import { parseName, type Settings } from "../settings.ts";

/** What the cluster has of a `--name`, for a command that has no manifests. */
export function survey(cluster: Cluster, { name }: Settings): Promise<ClusterView> {
  const policy = { source: name, drift: "report", allowPrune: false } as const;
  return cluster.observe({ workloads: [], operations: [], objects: [], policy });
}

/** Undefined stands for everything. */
export function workloadKey(settings: Settings, workload: string | undefined): string | undefined {
  return workload === undefined ? undefined : keyOf(parseName(workload, settings.namespace));
}
