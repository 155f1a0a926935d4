import { countsIn, countsOf, hasCountedClaims, type Line, lineOf, replicasIn } from "../../../api/counts.ts";
import { type Json, stringAt } from "../../../api/json.ts";
import { changeAt, entriesOf } from "../json-tree.ts";
import type { Document, Output } from "../renderer.ts";
import type { Values } from "./values.ts";

/** A value that may be where a `replicas` comes from, and what it is in the render that finds out. */
interface Suspect {
  readonly path: readonly string[];
  readonly count: number;
  readonly probe: number;
}

/** How many values are tried one by one, once a chart has refused them all together. Each try is a run of Helm. */
const SINGLE_TRIES = 8;

/**
 * Gives each document the counts that the release's own values state for it. Helm does not say where a field comes
 * from, so `render` runs the chart once more, with another number in each value that equals some count.
 */
export async function withCounts(
  output: Output,
  given: Json | undefined,
  { layers }: Values,
  render: (values: Json) => Promise<Output>,
): Promise<Output> {
  const counts = new Set(output.documents.flatMap(({ value }) => (hasCountedClaims(value) ? countsIn(value) : [])));
  const attempt = async (suspects: readonly Suspect[]) => {
    const probed = suspects.reduce<Json>((values, { path, probe }) => changeAt(values, path, () => probe), given ?? {});
    return { suspects, twins: suspects.length > 0 ? (await render(probed)).documents : [] };
  };
  const together = await attempt(suspectsIn(given, counts));
  // A chart may have a limit, or hold one value against another.
  const singly = (together.twins.length > 0 ? [] : together.suspects.slice(0, SINGLE_TRIES)).flatMap(
    ({ path, count }) => [count + 1, count + 2].map((probe) => attempt([{ path, count, probe }])),
  );
  const attempts = [together, ...(await Promise.all(singly))];
  const inForce = (document: Document): Line[] =>
    replicasIn(document.value).flatMap((count, index) => {
      const [source] = attempts.flatMap(({ suspects, twins }) => {
        const after = replicasIn(twins.find((twin) => identityOf(twin) === identityOf(document))?.value)[index];
        return suspects.filter((one) => one.count === count && one.probe === after);
      });
      return source ? lineOf(source.count, source.path) : [];
    });
  const lines = layers.flatMap((layer) => numbersIn(layer, [])).map(({ count, path }) => lineOf(count, path));
  const documents = output.documents.map((one) =>
    hasCountedClaims(one.value) ? { ...one, counts: countsOf(one.value, inForce(one), lines) } : one,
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

function numbersIn(value: Json | undefined, path: readonly string[]): Omit<Suspect, "probe">[] {
  if (typeof value === "number" || typeof value === "string")
    return /^\d+$/.test(String(value)) ? [{ path, count: Number(value) }] : [];
  return entriesOf(value).flatMap(([key, member]) => numbersIn(member, [...path, key]));
}

/** Each gets a number of its own, which is odd where the value is, since charts of quorum systems insist on that. */
function suspectsIn(values: Json | undefined, counts: ReadonlySet<number>): readonly Suspect[] {
  const suspects: Suspect[] = [];
  for (const { path, count } of numbersIn(values, []).filter((one) => counts.has(one.count))) {
    let probe = count + 2;
    while (suspects.some((other) => other.probe === probe)) probe += 2;
    suspects.push({ path, count, probe });
  }
  return suspects;
}
