import { annotationOf } from "../../api/bodies/object-body.ts";
import { partitionOf } from "../../api/bodies/rollouts.ts";
import type { Request, Workload } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { WorkloadSpec } from "../../api/generated/workload.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { declaredSet, gatedKey, specOf, withDeclaredSet } from "../../api/stateful-set.ts";
import type { Manifests } from "../build/manifests.ts";
import { describePlace, type Report, reporter, withoutRepeats } from "../findings/report.ts";
import { checkTargets } from "./hooks.ts";

const IN_THE_SET = "belongs in the StatefulSet";
const NEEDS_OWN_SETS = "needs a StatefulSet for each instance, which a Workload with a template has";

const REFUSED = {
  template: IN_THE_SET,
  replicas: IN_THE_SET,
  volumeClaimTemplates: IN_THE_SET,
  instanceManagementPolicy: `${IN_THE_SET}, as podManagementPolicy`,
  pools: NEEDS_OWN_SETS,
  placement: NEEDS_OWN_SETS,
  offlineInstances: NEEDS_OWN_SETS,
  naming: NEEDS_OWN_SETS,
  roleScope: NEEDS_OWN_SETS,
} as const;

/** What a Workload may not say beside `statefulSet`. */
export function checkGating({ rollout }: Workload, spec: WorkloadSpec, report: Report): void {
  const refuse = (pointer: string, what: string, why: string): void =>
    report(`/spec/${pointer}`, "NotWithStatefulSet", `${what} ${why}. Remove it, or remove statefulSet.`);
  for (const [field, why] of Object.entries(REFUSED)) if (field in spec) refuse(field, field, why);
  for (const [index, { strategy }] of rollout.rules.entries())
    if (strategy === "Progressive") refuse(`rollout/rules/${index}/strategy`, strategy, NEEDS_OWN_SETS);
  if (spec.volumeRetention?.whenDeleted === "Delete")
    refuse("volumeRetention/whenDeleted", "whenDeleted", "has no effect, since the StatefulSet is handed back whole");
}

/** The same for an Operation on such a Workload. */
export function checkGatedRequest(request: Request, report: Report): void {
  const refuse = (field: string, what: string): void =>
    report(`/spec/${field}`, "NotWithStatefulSet", `${what} ${NEEDS_OWN_SETS}.`);
  if (request.type === "HorizontalScaling" && request.fromBackup.length > 0) refuse("fromBackup", "fromBackup");
  for (const field of ["offline", "online"] as const)
    if (request.type === "HorizontalScaling" && request[field].length > 0) refuse(field, field);
  if (request.type !== "RebuildInstance") return;
  if (request.targetNodeName !== undefined) refuse("targetNodeName", "targetNodeName");
  if (!request.inPlace) refuse("inPlace", "A rebuild without inPlace");
}

/** Checks each Workload that gates a StatefulSet against the others, and against that StatefulSet if it is declared. */
export function checkGatedSets({ workloads, objects }: Manifests, diagnostics: Diagnostic[]): void {
  const holders = new Map<string, Workload>();
  for (const workload of workloads) {
    const key = gatedKey(workload);
    if (!key) continue;
    const [report, rival] = [reporter(workload.origin, diagnostics), holders.get(key)];
    if (rival && rival.name !== workload.name) {
      const message = `Workload ${rival.name} (${describePlace(rival.origin)}) gates StatefulSet ${workload.statefulSet} already. Keep one.`;
      report("/spec/statefulSet", "NameCollision", message);
    }
    holders.set(key, workload);
    const object = declaredSet(workload, objects);
    if (!object) continue;
    const missing: Diagnostic[] = [];
    checkTargets(withDeclaredSet(workload, object), reporter(workload.origin, missing));
    diagnostics.push(...withoutRepeats(missing));
    const [atSet, label] = [reporter(object.origin, diagnostics), `Workload ${workload.name} gates this StatefulSet`];
    if (annotationOf(object.body, ANNOTATIONS.dependsOn) !== undefined)
      atSet("", "NotWithStatefulSet", `${label}, so ${ANNOTATIONS.dependsOn} belongs in its spec.dependsOn.`);
    const { otherStrategy } = specOf(object.body);
    if (otherStrategy)
      atSet(
        "",
        "NotWithStatefulSet",
        `${label}, and cannot hold the update strategy ${otherStrategy}. Use RollingUpdate or OnDelete.`,
      );
    if (partitionOf(object.body) > 0)
      atSet(
        "",
        "PartitionIgnored",
        `${label} and sets its partition. To hold a rollout, use rollout.canary or rollout.paused.`,
        "warning",
      );
  }
}
