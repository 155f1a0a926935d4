import type { Consent } from "../desired.ts";
import { type JsonObject, own, type StringMap, stringMapAt } from "../json.ts";
import { memoised } from "../memo.ts";
import { ANNOTATIONS, keyOf, type Named } from "../names.ts";

/** How Argo CD, Flux and Helm are told to keep an object. */
const KEEP_MARKS: readonly (readonly [key: string, value: RegExp])[] = [
  ["argocd.argoproj.io/sync-options", /(^|,)\s*(Prune|Delete)=false\s*(,|$)/i],
  ["kustomize.toolkit.fluxcd.io/prune", /^disabled$/i],
  ["helm.sh/resource-policy", /^\s*keep\s*$/i],
];

/**
 * Whether an object may be pruned; undefined where it does not say. pawl's own annotation has the last word, and
 * anything but "true" keeps the object, so that a misspelt "false" deletes nothing. Flux also reads labels.
 */
export function pruneSetting(annotations: StringMap, labels: StringMap = {}): boolean | undefined {
  const ours = own(annotations, ANNOTATIONS.prune);
  if (ours !== undefined) return ours === "true";
  const kept = KEEP_MARKS.some(([key, value]) => value.test(own(annotations, key) ?? own(labels, key) ?? ""));
  return kept ? false : undefined;
}

export const pruneSettingOf = memoised((body: JsonObject): boolean | undefined =>
  pruneSetting(stringMapAt(body, "metadata", "annotations"), stringMapAt(body, "metadata", "labels")),
);

/** How a `Pawl-Allow-Prune` line names a Workload or an object. */
export function consentName(name: Named): string {
  return name.namespace ? keyOf(name) : name.name;
}

export function hasConsent({ allowPrune, allowPruneOf }: Consent, name: Named): boolean {
  return allowPrune === true || allowPruneOf?.includes(consentName(name)) === true;
}
