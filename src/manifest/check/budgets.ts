import type { Diagnostic } from "../../api/diagnostic.ts";
import { at, isObject, stringAt } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import type { Manifests } from "../build/manifests.ts";
import { reporter } from "../findings/report.ts";
import { maySelect } from "./selector.ts";

const REMEDY = "Remove this one, or set disruptionBudget: false.";

export function checkBudgets({ workloads, objects }: Manifests, diagnostics: Diagnostic[]): void {
  for (const { kind, namespace, name, body, origin } of objects) {
    if (kind !== "PodDisruptionBudget") continue;
    const report = reporter(origin, diagnostics);
    const selector = at(body, "spec", "selector");
    for (const workload of workloads.filter(
      (each) => each.namespace === namespace && each.disruptionBudget && !each.statefulSet,
    )) {
      const two = `Workload ${workload.name} has a budget of its own, and a Pod under two cannot be evicted`;
      if (workload.name === name) {
        report("", "NameCollision", `Workload ${name} has a budget of its own by this name. ${REMEDY}`);
      } else if (stringAt(selector, "matchLabels", LABELS.workload) === workload.name) {
        report("", "TwoBudgets", `${two}. ${REMEDY}`);
      } else if (isObject(selector) && maySelect(selector, workload)) {
        // The budget may be there for other Pods, and only this Workload's restarts suffer.
        const exclusion = `{key: ${LABELS.workload}, operator: DoesNotExist}`;
        const message = `Budget ${name} also selects the Pods of ${workload.name}, so its restarts will block: ${two}. Add ${exclusion} to this one's matchExpressions, or set disruptionBudget: false.`;
        report("", "TwoBudgets", message, "warning");
      }
    }
  }
}
