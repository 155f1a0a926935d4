import { isList, isObject, type Json, objectsAt } from "./json.ts";

// A scale-in deletes claims with no consent only if a line of the repository asks for the new count. A count can also
// show through from below: from a chart's defaults, or from a base or a values file that another file used to override.

/**
 * Each number that a file of the repository writes as the `replicas` of one StatefulSet or Workload, whether or not
 * another file overrides it. A chart's own defaults are not among them.
 */
export type Counts = readonly number[];

/** The parts of a manifest that have a `replicas`: its `spec`, and a Workload's pools. */
function sized(manifest: Json | undefined): readonly (Json | undefined)[] {
  return isObject(manifest) ? [manifest.spec, ...objectsAt(manifest, "spec", "pools")] : [];
}

/** The `replicas` of each of those parts, in a fixed order. */
export function replicasIn(manifest: Json | undefined): readonly (number | undefined)[] {
  return sized(manifest).map((part) =>
    isObject(part) && typeof part.replicas === "number" ? part.replicas : undefined,
  );
}

export function countsIn(manifest: Json | undefined): Counts {
  return replicasIn(manifest).filter((count) => count !== undefined);
}

/** `counts` less one of each of `others`. */
export function without(counts: Counts, others: Counts): Counts {
  return others.reduce((rest, count) => (rest.includes(count) ? rest.toSpliced(rest.indexOf(count), 1) : rest), counts);
}

/** Whether a line asks for `count`, other than the lines that were `overridden` while there were more replicas. */
export function isWritten(count: number, counts: Counts, overridden: Counts = []): boolean {
  return without(counts, overridden).includes(count);
}

/** Whether the manifest is of a kind whose claims can go with its replicas. */
export function hasCountedClaims(manifest: Json | undefined): boolean {
  if (!isObject(manifest) || (manifest.kind !== "StatefulSet" && manifest.kind !== "Workload")) return false;
  return sized(manifest).some((part) => isObject(part) && isList(part.volumeClaimTemplates));
}
