import type { Cluster } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import { keyOf } from "../../api/names.ts";
import type { Suspension } from "../../api/observed.ts";
import { withCluster } from "../cluster/connect.ts";
import { parseName, type Settings } from "../settings.ts";

/** Makes pawl leave one Workload alone, or with none named everything. It needs no commit and no Lease. */
export function suspend(settings: Settings, workload: string | undefined, reason: string): Promise<Suspension> {
  const key = workloadKey(settings, workload);
  return withCluster(settings, "write", async (cluster) => {
    await refuseUnknown(cluster, settings, key, "suspended");
    const suspension = { workload: key, reason, since: cluster.now() };
    await cluster.suspend(suspension);
    return suspension;
  });
}

/** Tells which suspensions were lifted, and which remain. */
export function resume(
  settings: Settings,
  workload: string | undefined,
): Promise<{ readonly lifted: readonly Suspension[]; readonly remaining: readonly Suspension[] }> {
  const key = workloadKey(settings, workload);
  return withCluster(settings, "write", async (cluster) => {
    const lifted = await cluster.resume(key);
    if (lifted.length === 0) await refuseUnknown(cluster, settings, key, "resumed");
    return { lifted, remaining: key === undefined ? [] : (await survey(cluster, settings)).suspensions };
  });
}

function workloadKey(settings: Settings, workload: string | undefined): string | undefined {
  return workload === undefined ? undefined : keyOf(parseName(workload, settings.namespace));
}

/** A brake that is pulled on a misspelt name holds nothing, and its user must not think that it does. */
async function refuseUnknown(
  cluster: Cluster,
  settings: Settings,
  key: string | undefined,
  verb: string,
): Promise<void> {
  const [view, progress, identity] = await Promise.all([
    survey(cluster, settings),
    cluster.readProgress(),
    cluster.identify(),
  ]);
  if (!progress && !view.objects.inventory) {
    throw new Failure(
      `Nothing was ${verb}: pawl has never run as "${settings.name}" on ${identity.description}. Check --name, --state-namespace and --context.`,
    );
  }
  const known = Object.keys(view.workloads).sort();
  if (key === undefined || known.includes(key)) return;
  const hint = known.length > 0 ? `It has ${known.slice(0, 20).join(", ")}.` : "It has none.";
  throw new Failure(`Nothing was ${verb}: "${settings.name}" has no Workload ${key} in this cluster. ${hint}`);
}

function survey(cluster: Cluster, { name }: Settings) {
  const policy = { source: name, drift: "report", allowPrune: false } as const;
  return cluster.observe({ workloads: [], operations: [], objects: [], policy });
}
