import { comparedBody } from "../../api/bodies/object-body.ts";
import { configReferences, findConfig } from "../../api/bodies/references.ts";
import { withStandIns } from "../../api/bodies/stand-ins.ts";
import type { Workload } from "../../api/desired.ts";
import { digest, type JsonObject } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { ConfigVersion } from "../../api/record.ts";
import { type Catalog, coreKey, inPlaceRule, type Target } from "./revision.ts";

// The ConfigMaps and Secrets that Pods read in the original, and not through a copy.

export const referencesOf = memoised(configReferences);

export const contentDigest = memoised((body: JsonObject): string => {
  const { data, binaryData } = comparedBody(withStandIns(body));
  return digest({ data, binaryData });
});

/** The commit's configuration that these targets read under a Reload rule. */
export function reloadableOf(
  workload: Workload,
  targets: ReadonlyMap<string, Target>,
  catalog: Catalog,
): readonly ConfigVersion[] {
  const found: ConfigVersion[] = [];
  if (!workload.rollout.rules.some(({ strategy }) => strategy === "Reload")) return found;
  for (const { template } of [...targets.values()].map(({ blueprint }) => blueprint)) {
    for (const reference of referencesOf(template)) {
      const object = catalog.get(coreKey(reference.kind, workload.namespace, reference.name));
      if (object && !findConfig(found, reference) && inPlaceRule(workload, template, reference)?.strategy === "Reload")
        found.push({ ...reference, digest: contentDigest(object.body) });
    }
  }
  return found;
}
