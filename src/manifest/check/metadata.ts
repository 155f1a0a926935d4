import { ignoredPointers } from "../../api/bodies/object-body.ts";
import { isObject, type Json, stringMapAt } from "../../api/json.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { pointerTo } from "../../api/pointer.ts";
import { SYNC_WAVE } from "../build/chart.ts";
import { quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import type { Manifest } from "../parse/manifest.ts";

const HOOK_WEIGHT = "helm.sh/hook-weight";
const ANNOTATIONS_POINTER = "/metadata/annotations";

/** The items of an annotation that is a list. */
export function listed(annotation: string | undefined): string[] {
  return annotation?.split(/[\s,]+/).filter(Boolean) ?? [];
}

/** A misspelt `pawl.dev/prune` would otherwise protect nothing, and say nothing. */
export function checkAnnotations({ apiVersion, kind, body, report }: Manifest): void {
  for (const [key, value] of Object.entries(stringMapAt(body, "metadata", "annotations"))) {
    if (!key.startsWith("pawl.dev/") && key !== SYNC_WAVE && key !== HOOK_WEIGHT) continue;
    const pointer = pointerTo(ANNOTATIONS_POINTER, key);
    const invalid = (rule: string) => report(pointer, "InvalidAnnotation", `${key} ${rule}.`);
    switch (key) {
      case ANNOTATIONS.prune:
      case ANNOTATIONS.recreate:
        if (value !== "true" && value !== "false") invalid('must be "true" or "false"');
        break;
      case ANNOTATIONS.wave:
      case SYNC_WAVE:
      case HOOK_WEIGHT:
        // Other tools take their own annotation as 0 then, and the chart may not be the user's to mend.
        if (!/^\s*[-+]?\d{1,9}\s*$/.test(value)) {
          const severity = key === ANNOTATIONS.wave ? "error" : "warning";
          report(pointer, "InvalidAnnotation", `${key} must be a whole number in quotes, such as "1".`, severity);
        }
        break;
      case ANNOTATIONS.ignore:
        if (!ignoredPointers(body).every((item) => item.startsWith("/"))) {
          invalid("must list JSON pointers, such as /spec/replicas");
        }
        break;
      case ANNOTATIONS.dependsOn:
        if (apiVersion !== "apps/v1" || !["Deployment", "StatefulSet"].includes(kind)) {
          invalid(`is for Deployments and StatefulSets${kind === "Workload" ? ". Use spec.dependsOn" : ""}`);
        } else if (!/^[^\s,]+(\s*,\s*[^\s,]+)*$/.test(value.trim())) {
          invalid("must list Workloads, as name or namespace/name, with commas between them");
        }
        break;
      default:
        report(
          pointer,
          "UnknownAnnotation",
          `pawl has no annotation ${quote(key)}.${suggestion(key, Object.values(ANNOTATIONS))}`,
        );
    }
  }
}

const LABEL_KEY = /^([a-z\d]([-a-z\d.]{0,251}[a-z\d])?\/)?[A-Za-z\d]([-\w.]{0,61}[A-Za-z\d])?$/;
const LABEL_VALUE = /^([A-Za-z\d]([-\w.]{0,61}[A-Za-z\d])?)?$/;

export function checkLabels(labels: Json | undefined, pointer: string, report: Report): void {
  for (const [key, value] of Object.entries(isObject(labels) ? labels : {})) {
    const part = LABEL_KEY.test(key) ? typeof value === "string" && !LABEL_VALUE.test(value) && "value" : "name";
    const rule = "at most 63 letters, digits, and inner hyphens, underscores and dots";
    if (part) report(pointerTo(pointer, key), "InvalidLabel", `A label's ${part} must be ${rule}.`);
  }
}
