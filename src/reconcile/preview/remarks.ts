import type { Desired, Workload } from "../../api/desired.ts";
import { type Diagnostic, placeOf } from "../../api/diagnostic.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { ClusterView } from "../../api/observed.ts";
import type { Forecast } from "../../api/plan.ts";
import { listOf } from "../../status/plain-text.ts";
import { describeDrift } from "../../status/wording.ts";
import { changesBetween, workloadDeclaration } from "../explain/changes.ts";

// A plan with no steps would pass these over in silence.

/** The fields that decide what pawl does later, and that no step shows. */
const SETTINGS =
  /^(hooks|volumeRetention|rollout|roles|roleScope|dependsOn|allowDataLoss|minReadySeconds|podManagementPolicy)\b/;

export function changesAnyManifest({ actions }: Forecast, view: ClusterView): boolean {
  return actions.some(({ change }) => {
    const before = change.type === "WriteRecord" ? own(view.workloads, keyOf(change.workload))?.record : undefined;
    return change.type === "WriteRecord" && before !== undefined && before.declared !== change.record.declared;
  });
}

export function changedSettings(base: readonly Workload[], proposed: readonly Workload[]): readonly Diagnostic[] {
  const known = new Map(base.map((workload) => [keyOf(workload), workload]));
  const settingsOf = (workload: Workload) => workloadDeclaration({ ...workload, pools: [] });
  return proposed.flatMap((workload) => {
    const before = known.get(keyOf(workload));
    const changes = before ? changesBetween(settingsOf(before), settingsOf(workload)) : [];
    const fields = changes
      .filter(({ path }) => SETTINGS.test(path))
      .map(({ path, after }) => (after === undefined || typeof after === "object" ? path : `${path} (now ${after})`));
    if (fields.length === 0) return [];
    const message = `Workload ${keyOf(workload)} changes with no step of its own: ${listOf(fields)}`;
    return { severity: "notice", code: "SettingsChanged", message, ...placeOf(workload.origin, "/spec") };
  });
}

export function driftLeft({ after }: Forecast): readonly Diagnostic[] {
  return after.drift.map((drift) => ({
    severity: "notice",
    code: "DriftLeft",
    message: `${describeDrift(drift)}, and stays so`,
  }));
}

/** What a plan that asks no cluster has taken for granted. */
export function offlineAssumptions({ workloads }: Desired, view: ClusterView, { steps }: Forecast): readonly string[] {
  const restores = Object.keys(view.volumeSnapshots).length > 0;
  const asks = steps.length > 0 && workloads.some(({ hooks }) => hooks.healthy ?? hooks.clusterHealthy);
  return [
    ...(restores ? ["A VolumeSnapshot that pawl has not seen yet is assumed to be ready."] : []),
    ...(asks ? ["The healthy and clusterHealthy hooks are assumed to pass."] : []),
  ];
}
