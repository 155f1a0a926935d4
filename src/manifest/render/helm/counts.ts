import { countsIn, hasCountedClaims, replicasIn } from "../../../api/counts.ts";
import { type Json, stringAt } from "../../../api/json.ts";
import { changeAt, childOf, entriesOf } from "../json-tree.ts";
import type { Document, Output } from "../renderer.ts";
import type { Values } from "./values.ts";

/** A value that may be where a `replicas` comes from, and what it is in the render that finds out. */
interface Suspect {
  readonly path: readonly string[];
  readonly probe: number;
}

/**
 * Gives each document the counts that the release's own values state for it. Helm does not say where a field comes
 * from, so `render` runs the chart once more, with another number in each value that equals some count. A count that
 * does not follow, also because the chart refuses those numbers, is the chart's default.
 */
export async function withCounts(
  output: Output,
  given: Json | undefined,
  { layers }: Values,
  render: (values: Json) => Promise<Output>,
): Promise<Output> {
  const counts = new Set(output.documents.flatMap(({ value }) => (hasCountedClaims(value) ? countsIn(value) : [])));
  const suspects = suspectsIn(given, counts);
  const probed = suspects.reduce<Json>((values, { path, probe }) => changeAt(values, path, () => probe), given ?? {});
  const twins = suspects.length > 0 ? (await render(probed)).documents : [];
  const stated = (document: Document): number[] => {
    const after = replicasIn(twins.find((twin) => identityOf(twin) === identityOf(document))?.value);
    return replicasIn(document.value).flatMap((count, index) => {
      const path = after[index] === count ? undefined : suspects.find(({ probe }) => probe === after[index])?.path;
      return path ? layers.flatMap((layer) => asCount(path.reduce<Json | undefined>(childOf, layer)) ?? []) : [];
    });
  };
  const documents = output.documents.map((one) =>
    hasCountedClaims(one.value) ? { ...one, counts: stated(one) } : one,
  );
  return { ...output, documents };
}

function identityOf({ value }: Document): string {
  return [
    stringAt(value, "kind"),
    stringAt(value, "metadata", "namespace"),
    stringAt(value, "metadata", "name"),
  ].join();
}

function asCount(value: Json | undefined): number | undefined {
  return (typeof value === "number" || typeof value === "string") && /^\d+$/.test(String(value))
    ? Number(value)
    : undefined;
}

/** Each gets a number of its own, which is odd where the value is, since charts of quorum systems insist on that. */
function suspectsIn(values: Json | undefined, counts: ReadonlySet<number>): readonly Suspect[] {
  const suspects: Suspect[] = [];
  const visit = (value: Json | undefined, path: readonly string[]): void => {
    let probe = asCount(value);
    if (probe !== undefined && counts.has(probe)) {
      do probe += 2;
      while (suspects.some((other) => other.probe === probe));
      suspects.push({ path, probe });
    }
    for (const [key, member] of entriesOf(value)) visit(member, [...path, key]);
  };
  visit(values, []);
  return suspects;
}
