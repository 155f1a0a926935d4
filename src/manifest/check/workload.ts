import type { Workload } from "../../api/desired.ts";
import type { WorkloadManifest } from "../build/workload.ts";
import type { Report } from "../findings/report.ts";
import { checkHooks } from "./hooks.ts";
import { checkPools } from "./pools.ts";
import { checkRules } from "./rules.ts";
import { checkTemplates } from "./templates.ts";

/** What is wrong with a Workload whatever the other files say. `newFields` are those that the schemas lack. */
export function checkWorkload(
  workload: Workload,
  { written, body }: WorkloadManifest,
  newFields: readonly string[],
  report: Report,
): void {
  checkTemplates(workload, body, report);
  checkPools(workload, written.spec, report);
  checkHooks(workload, written.spec, report);
  checkRules(workload, newFields, report);
}
