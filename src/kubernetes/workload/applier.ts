import { annotationOf } from "../../api/bodies/object-body.ts";
import { FIELD_MANAGER } from "../../api/bodies/ownership.ts";
import { at, type JsonObject } from "../../api/json.ts";
import type { Applier } from "../../api/stateful-set.ts";
import { labelOf, namespaceOf, timeAt } from "../wire/resource.ts";
import { managedFieldsOf } from "./managers.ts";

/** The tool that last wrote a StatefulSet's template, unless that was pawl. */
export function applierOf(set: JsonObject): Applier | undefined {
  const writes = managedFieldsOf(set)
    .filter((entry) => at(entry, "fieldsV1", "f:spec", "f:template") !== undefined)
    .map((entry) => ({ manager: String(entry.manager), time: timeAt(entry, "time") ?? 0 }));
  const latest = Math.max(...writes.map(({ time }) => time));
  const managers = writes.filter(({ time }) => time === latest).map(({ manager }) => manager);
  const manager = managers.at(-1);
  if (manager === undefined || managers.includes(FIELD_MANAGER)) return undefined;
  return knownTool(set, manager) ?? { tool: "other", name: manager };
}

/** A tool's labels outlast an edit by hand, so the field manager has to agree with them. */
function knownTool(set: JsonObject, manager: string): Applier | undefined {
  const named = (tool: Applier["tool"], name: string | undefined, namespace?: string) =>
    name ? { tool, name, namespace } : undefined;
  const flux = (tool: Applier["tool"], group: string) =>
    named(tool, labelOf(set, `${group}/name`), labelOf(set, `${group}/namespace`));
  if (manager === "helm-controller") return flux("HelmRelease", "helm.toolkit.fluxcd.io");
  if (manager === "kustomize-controller") return flux("Kustomization", "kustomize.toolkit.fluxcd.io");
  if (manager.startsWith("argocd")) {
    const tracked = annotationOf(set, "argocd.argoproj.io/tracking-id")?.split(":")[0];
    const labelled = labelOf(set, "argocd.argoproj.io/instance") ?? labelOf(set, "app.kubernetes.io/instance");
    return named("Application", tracked ?? labelled);
  }
  if (!/helm/i.test(manager)) return undefined;
  const namespace = annotationOf(set, "meta.helm.sh/release-namespace") ?? namespaceOf(set);
  return named("Helm", annotationOf(set, "meta.helm.sh/release-name"), namespace);
}
