import type { Workload } from "../../api/desired.ts";
import { Failure } from "../../api/failure.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import { NO_WITNESS, type ObservedWorkload } from "../../api/observed.ts";
import type { ObservedStatefulSet } from "../../api/stateful-set.ts";
import { plan } from "../../plan/index.ts";
import { withCluster } from "../cluster/connect.ts";
import type { Settings } from "../settings.ts";

/** Reads the StatefulSet that a new Workload names. It throws if a run would refuse to take it over. */
export function inspectStatefulSet(
  settings: Settings,
  workload: Workload,
  object: DeclaredObject | undefined,
): Promise<{ readonly set: ObservedStatefulSet; readonly seen: ObservedWorkload }> {
  return withCluster(settings, "read", async (cluster) => {
    const policy = { source: settings.name, drift: "report", allowPrune: false } as const;
    const desired = { workloads: [workload], operations: [], objects: object ? [object] : [], policy };
    const view = await cluster.observe(desired);
    const { standing } = plan(desired, { ...view, attempts: {}, witness: NO_WITNESS }, cluster.now());
    const waits = standing.workloads.find((report) => keyOf(report) === keyOf(workload))?.waits;
    const refusal = waits?.find(({ kind }) => kind === "blocked")?.message;
    const seen = own(view.workloads, keyOf(workload));
    if (!refusal && typeof seen?.statefulSet === "object") return { set: seen.statefulSet, seen };
    throw new Failure(
      `Nothing was written: ${refusal ?? `there is no StatefulSet ${keyOf(workload)} in the cluster`}.`,
    );
  });
}
