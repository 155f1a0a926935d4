import { meets, selects } from "../../api/bodies/selector.ts";
import type { Spread, Workload } from "../../api/desired.ts";
import {
  digest,
  type JsonObject,
  objectAt,
  objectsAt,
  own,
  type StringMap,
  stringAt,
  stringMapAt,
} from "../../api/json.ts";
import type { ObservedNode, Taint } from "../../api/observed.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

export function hasLabels(node: ObservedNode, selector: StringMap): boolean {
  return Object.entries(selector).every(([key, value]) => own(node.labels, key) === value);
}

export function selectorDigest({ nodeSelector }: Spread): string {
  return digest(nodeSelector, 6);
}

export function spreadsWithNoNode(
  { pools }: Workload,
  nodes: readonly ObservedNode[] | undefined,
): ReadonlySet<Spread> {
  const empty = new Set<Spread>();
  for (const { placement, template } of pools) {
    for (const spread of placement.spreads)
      if (nodes?.every((node) => !hasLabels(node, spread.nodeSelector) || !suits(node, template))) empty.add(spread);
  }
  return empty;
}

/** Whether the template's own node selector and required affinity allow the node. */
export function suits(node: ObservedNode, template: JsonObject): boolean {
  if (!hasLabels(node, stringMapAt(template, "spec", "nodeSelector"))) return false;
  return isSelected(node, objectAt(template, "spec", "affinity", "nodeAffinity", REQUIRED));
}

/** Whether the node meets a term of a node selector. A selector with no terms stands for an absent one. */
export function isSelected(node: ObservedNode, selector: JsonObject): boolean {
  const terms = objectsAt(selector, "nodeSelectorTerms");
  const fits = (term: JsonObject): boolean =>
    objectsAt(term, "matchExpressions").every((one) => meets(own(node.labels, stringAt(one, "key") ?? ""), one)) &&
    objectsAt(term, "matchFields").every((one) => meets(node.name, one));
  return terms.length === 0 || terms.some(fits);
}

/** The node labels in which, by its required anti-affinity, no two Pods of the template may agree. */
export function keptApartBy(template: JsonObject): readonly string[] {
  return objectsAt(template, "spec", "affinity", "podAntiAffinity", REQUIRED)
    .filter((term) => selects(term.labelSelector, stringMapAt(template, "metadata", "labels")))
    .flatMap((term) => stringAt(term, "topologyKey") ?? []);
}

function covers(toleration: JsonObject, taint: Taint): boolean {
  if (toleration.effect && toleration.effect !== taint.effect) return false;
  if (toleration.operator === "Exists") return !toleration.key || toleration.key === taint.key;
  return toleration.key === taint.key && (toleration.value ?? "") === (taint.value ?? "");
}

/** The taints that keep the template's Pods off a node, apart from those by which Kubernetes marks its condition. */
export function barriers(node: ObservedNode, template: JsonObject): readonly Taint[] {
  const tolerations = objectsAt(template, "spec", "tolerations");
  return node.taints.filter(
    (taint) =>
      taint.effect !== "PreferNoSchedule" &&
      !taint.key.startsWith("node.kubernetes.io/") &&
      !tolerations.some((toleration) => covers(toleration, taint)),
  );
}
