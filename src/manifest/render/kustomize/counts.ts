import { type Counts, countsIn, hasCountedClaims, without } from "../../../api/counts.ts";
import { isList, isObject, type Json, numberAt, stringAt } from "../../../api/json.ts";
import { readYaml } from "../../read/yaml.ts";
import type { Document } from "../renderer.ts";
import { fieldOf, itemsOf, type Kustomization, layersOf } from "./gather.ts";
import type { Input } from "./inputs.ts";

/** What a resource, a patch or an entry of `replicas` says. It may leave open which object it is about. */
interface Statement {
  readonly kind?: string;
  readonly name?: string;
  readonly counts: Counts;
}

/** Gives each built document the counts that the kustomization's files, and the values of its `charts`, state for it. */
export function withCounts(
  built: readonly Document[],
  kustomization: Kustomization,
  inputs: readonly Input[],
  charts: readonly Document[],
): readonly Document[] {
  if (!built.some(({ value }) => hasCountedClaims(value))) return built;
  const fromCharts = charts.map(({ value, counts = [] }) => ({ ...statementIn(value), counts }));
  const statements = [
    ...inputs.flatMap(({ documents = [] }) => documents.map(statementIn)),
    ...layersOf(kustomization).flatMap(({ fields }) => statementsOfLayer(fields, kustomization.file)),
    ...fromCharts,
  ];
  return built.map((document) => {
    if (!hasCountedClaims(document.value)) return document;
    const { kind, name = "", counts: result } = statementIn(document.value);
    // An overlay may have given it a prefix or a suffix.
    const isAbout = (one: Statement): boolean => (one.kind ?? kind) === kind && name.includes(one.name ?? "");
    const counts = statements.filter(isAbout).flatMap((one) => one.counts);
    // With no chart, a count that came by a replacement or a transformer is the repository's all the same.
    return { ...document, counts: fromCharts.some(isAbout) ? counts : [...counts, ...without(result, counts)] };
  });
}

/** Of an object, a strategic merge patch, or a JSON patch. */
function statementIn(value: Json): Statement {
  if (!isList(value))
    return { kind: stringAt(value, "kind"), name: stringAt(value, "metadata", "name"), counts: countsIn(value) };
  const sets = value.filter((step) => stringAt(step, "op") !== "test" && stringAt(step, "path")?.endsWith("/replicas"));
  return { counts: sets.flatMap((step) => numberAt(step, "value") ?? []) };
}

function statementsOfLayer(fields: Json, file: string): readonly Statement[] {
  const entries = itemsOf(fields, "replicas").map((entry) => ({
    name: String(fieldOf(entry, "name")),
    counts: [Number(fieldOf(entry, "count"))],
  }));
  const inline = ["patches", "patchesJson6902", "patchesStrategicMerge"]
    .flatMap((list) => itemsOf(fields, list))
    .map((patch) => (isObject(patch) ? fieldOf(patch, "patch") : patch))
    .flatMap((text) => (typeof text === "string" ? readYaml(file, text).documents : []));
  return [...entries, ...inline.map(({ value }) => statementIn(value))];
}
