import { digest, isList, isObject, type Json, objectsAt } from "./json.ts";

// A scale-in deletes claims with no consent only if an edit of the repository asks for the new count. A count can also
// show through: from a chart's defaults, or from a line that was there all along, and that another used to override.

/** A number in one of the repository's files, with a digest of its key: `2@1f0c3e`. */
export type Line = string;

/** The lines that could be the `replicas` of one StatefulSet or Workload. A chart's own defaults are none. */
export interface Counts {
  readonly inForce: readonly Line[];
  /** Those that have no say now, and would give no more replicas if they had. The inventory remembers them. */
  readonly dormant: readonly Line[];
}

export function lineOf(count: number, key: readonly string[] = []): Line {
  return `${count}@${digest(key, 6)}`;
}

/** `all` has each line of the repository, and so also those in force. */
export function countsOf(manifest: Json, inForce: readonly Line[], all: readonly Line[]): Counts {
  const most = Math.max(1, ...countsIn(manifest));
  const rest = inForce.reduce(
    (left, line) => (left.includes(line) ? left.toSpliced(left.indexOf(line), 1) : left),
    all,
  );
  return { inForce, dormant: rest.filter((line) => Number.parseInt(line, 10) <= most).sort() };
}

/** Whether a line in force gives `count`, and is none of those that were dormant while there were more replicas. */
export function isAskedFor(count: number, { inForce, dormant }: Counts, wereDormant: readonly Line[]): boolean {
  const times = (line: Line, lines: readonly Line[]): number => lines.filter((one) => one === line).length;
  return inForce.some((line) => line.startsWith(`${count}@`) && times(line, dormant) + 1 > times(line, wereDormant));
}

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

export function countsIn(manifest: Json | undefined): readonly number[] {
  return replicasIn(manifest).filter((count) => count !== undefined);
}

/** Whether the manifest is of a kind whose claims can go with its replicas. */
export function hasCountedClaims(manifest: Json | undefined): boolean {
  if (!isObject(manifest) || (manifest.kind !== "StatefulSet" && manifest.kind !== "Workload")) return false;
  return sized(manifest).some((part) => isObject(part) && isList(part.volumeClaimTemplates));
}
