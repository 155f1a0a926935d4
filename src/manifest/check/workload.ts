import type { Workload } from "../../api/desired.ts";
import { at } from "../../api/json.ts";
import type { WorkloadManifest } from "../build/workload.ts";
import type { Report } from "../findings/report.ts";
import { checkHooks } from "./hooks.ts";
import { checkOrdinalUse } from "./pod-names.ts";
import { checkPools } from "./pools.ts";
import { checkReload, checkRules } from "./rules.ts";
import { checkGating } from "./stateful-set.ts";
import { checkTemplates } from "./templates.ts";
import { checkWindows } from "./windows.ts";

/** What is wrong with a Workload whatever the other files say. `newFields` are those that the schemas lack. */
export function checkWorkload(
  workload: Workload,
  { written, body }: WorkloadManifest,
  newFields: readonly string[],
  report: Report,
): void {
  if (workload.statefulSet === undefined) {
    checkTemplates(workload, body, report);
    for (const field of ["template", "pools"]) checkOrdinalUse(at(body, "spec", field), `/spec/${field}`, report);
    checkPools(workload, written.spec, report);
  } else {
    checkGating(workload, written.spec, report);
  }
  checkWindows(workload, report);
  // With a profile, hooks and rules are checked once they have been merged with its own.
  if (written.spec.profile !== undefined) return;
  checkHooks(workload, written.spec, report);
  checkReload(workload, report);
  checkRules(workload, newFields, report);
}
