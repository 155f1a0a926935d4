import type * as Written from "../../api/generated/chart.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { pointerTo } from "../../api/pointer.ts";
import type { Report } from "../findings/report.ts";
import { isExactVersion } from "../render/helm/release.ts";

/** Whether the Chart says where its chart is. What else is wrong shows when it is rendered. */
export function checkChart({ metadata, spec }: Written.Chart, report: Report): boolean {
  for (const [key, value] of Object.entries(metadata.annotations ?? {})) {
    const forObjects = key === ANNOTATIONS.ignore || key === ANNOTATIONS.recreate;
    if (!forObjects && !(key === ANNOTATIONS.prune && value === "true")) continue;
    const message = `${key}: "${value}" is for single objects. Set it through the chart's values.`;
    report(pointerTo("/metadata/annotations", key), "InvalidAnnotation", message);
  }
  const remote = ["repository", "chart", "version"] as const;
  if (spec.path !== undefined) {
    const others = [...remote, "digest" as const].filter((field) => spec[field] !== undefined);
    for (const field of others) report(`/spec/${field}`, "ForeignField", `A Chart with a path takes no ${field}.`);
    return others.length === 0;
  }
  if (remote.some((field) => spec[field] === undefined)) {
    report("/spec", "MissingField", 'A Chart needs "path", or else "repository", "chart" and "version".');
    return false;
  }
  if (isExactVersion(spec.version ?? "")) return true;
  const message = "spec.version must be exact, such as 1.2.3: a commit must say all that it applies.";
  report("/spec/version", "InvalidValue", message);
  return false;
}
