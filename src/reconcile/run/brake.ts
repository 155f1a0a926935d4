import type { Cluster } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import { own } from "../../api/json.ts";
import type { ClusterView, Suspension } from "../../api/observed.ts";
import { withCluster } from "../cluster/connect.ts";
import { survey, workloadKey } from "../cluster/survey.ts";
import type { Settings } from "../settings.ts";

/** Makes pawl leave one Workload alone, or with none named everything. It needs no commit and no Lease. */
export function suspend(
  settings: Settings,
  workload: string | undefined,
  { reason, keepGate }: Pick<Suspension, "reason" | "keepGate">,
): Promise<Suspension> {
  const key = workloadKey(settings, workload);
  return withCluster(settings, "write", async (cluster) => {
    const view = await refuseUnknown(cluster, settings, key, "suspended");
    if (keepGate) refuseUngated(view, key);
    const suspension = { workload: key, reason, since: cluster.now(), ...(keepGate && { keepGate }) };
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

/** A brake that is pulled on a misspelt name holds nothing, and its user must not think that it does. */
async function refuseUnknown(
  cluster: Cluster,
  settings: Settings,
  key: string | undefined,
  verb: string,
): Promise<ClusterView> {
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
  if (key === undefined || known.includes(key)) return view;
  const hint = known.length > 0 ? `It has ${known.slice(0, 20).join(", ")}.` : "It has none.";
  throw new Failure(`Nothing was ${verb}: "${settings.name}" has no Workload ${key} in this cluster. ${hint}`);
}

function refuseUngated({ workloads, suspensions }: ClusterView, key: string | undefined): void {
  const refuse = (why: string) => new Failure(`Nothing was suspended: ${why}.`);
  if (key === undefined) throw refuse("--keep-gate needs the name of a Workload");
  if (!own(workloads, key)?.record?.statefulSet)
    throw refuse(`${key} gates no StatefulSet that you could edit. Commit the fix, or leave --keep-gate out`);
  if (suspensions.some(({ workload }) => workload === undefined))
    throw refuse("everything is suspended already, so no gate would open. Run `pawl resume` first");
}
