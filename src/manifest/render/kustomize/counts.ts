import { posix } from "node:path";
import { countsIn, countsOf, hasCountedClaims, type Line, lineOf } from "../../../api/counts.ts";
import { isList, isObject, type Json, numberAt, stringAt } from "../../../api/json.ts";
import { readYaml } from "../../read/yaml.ts";
import type { Document } from "../renderer.ts";
import { fieldOf, itemsOf, type Kustomization, type Layer, layersOf } from "./gather.ts";
import type { Input } from "./inputs.ts";

/** What a resource, a patch, a chart or an entry of `replicas` says. It may leave open which object it is about. */
interface Statement {
  readonly kind?: string;
  readonly name?: string;
  /** Those that may have decided the count. */
  readonly lines: readonly Line[];
  /** Set for a chart's document, whose count may be the chart's default. */
  readonly dormant?: readonly Line[];
}

/** Gives each built document the counts that the kustomization's files, and the values of its `charts`, state for it. */
export function withCounts(
  built: readonly Document[],
  kustomization: Kustomization,
  inputs: readonly Input[],
  charts: readonly Document[],
): readonly Document[] {
  if (!built.some(({ value }) => hasCountedClaims(value))) return built;
  const layers = layersOf(kustomization);
  const patchFiles = new Set(layers.flatMap((layer) => patchesOf(layer).flatMap(({ file }) => file ?? [])));
  const statements: readonly Statement[] = [
    ...inputs.flatMap(({ path, documents = [] }) => (patchFiles.has(path) ? [] : documents.map(statementIn))),
    ...layers.flatMap((layer) => statementsOfLayer(layer, inputs)),
    ...charts.flatMap(({ value, counts }) =>
      counts ? { ...statementIn(value), lines: counts.inForce, dormant: counts.dormant } : [],
    ),
  ].filter((one: Statement) => one.lines.length > 0 || one.dormant);
  const names = built.map(({ value }) => statementIn(value));
  // An overlay may have given the object a prefix or a suffix. The name with the least added to it is the one.
  const subjects = statements.map(({ kind, name = "" }) => {
    const fitting = names.filter(
      (one) => (kind ?? one.kind) === one.kind && one.name?.includes(name) && (kind || one.lines.length > 0),
    );
    const least = Math.min(...fitting.map((one) => one.name?.length ?? 0));
    return name === "" ? fitting : fitting.filter((one) => one.name?.length === least);
  });
  return built.map((document, index) => {
    if (!hasCountedClaims(document.value)) return document;
    const about = statements.filter((_, at) => subjects[at]?.some((one) => one === names[index]));
    const lines = about.flatMap((one) => one.lines);
    // With no chart, a count that came by a replacement or a transformer is the repository's all the same.
    const inForce = countsIn(document.value).flatMap(
      (count) =>
        lines.findLast((line) => line.startsWith(`${count}@`)) ??
        (about.some((one) => one.dormant) ? [] : lineOf(count)),
    );
    const all = [...lines, ...about.flatMap(({ dormant = [] }) => dormant)];
    return { ...document, counts: countsOf(document.value, inForce, all) };
  });
}

/** Of an object, a strategic merge patch, or a JSON patch. */
function statementIn(value: Json): Statement {
  const steps = isList(value) ? value : [];
  const sets = steps.filter((step) => stringAt(step, "op") !== "test" && stringAt(step, "path")?.endsWith("/replicas"));
  const counts = [...countsIn(value), ...sets.flatMap((step) => numberAt(step, "value") ?? [])];
  return {
    kind: stringAt(value, "kind"),
    name: stringAt(value, "metadata", "name"),
    lines: counts.map((count) => lineOf(count)),
  };
}

function patchesOf({ folder, fields }: Layer) {
  return ["patches", "patchesJson6902", "patchesStrategicMerge"]
    .flatMap((list) => itemsOf(fields, list))
    .map((patch) => {
      const path = fieldOf(patch, "path");
      const file = typeof path === "string" ? posix.join(folder, path) : undefined;
      return { file, text: isObject(patch) ? fieldOf(patch, "patch") : patch, target: fieldOf(patch, "target") };
    });
}

function statementsOfLayer(layer: Layer, inputs: readonly Input[]): readonly Statement[] {
  const entries = itemsOf(layer.fields, "replicas").map((entry) => ({
    name: String(fieldOf(entry, "name")),
    lines: [lineOf(Number(fieldOf(entry, "count")))],
  }));
  const patches = patchesOf(layer).flatMap(({ file, text, target }) => {
    const inline =
      typeof text === "string" ? readYaml(layer.origin.file, text).documents.map(({ value }) => value) : [];
    const statements = (inputs.find(({ path }) => path === file)?.documents ?? inline).map(statementIn);
    if (target === undefined) return statements;
    // A target's name is a regular expression. One that is more than a name may be about any object.
    const [kind, name] = [stringAt(target, "kind"), /^[\w.-]+$/.exec(stringAt(target, "name") ?? "")?.[0]];
    return statements.map(({ lines }) => ({ kind, name, lines }));
  });
  return [...entries, ...patches];
}
