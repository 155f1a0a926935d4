import { FIELD_MANAGER } from "../../api/bodies/ownership.ts";
import { at, type Json, type JsonObject, objectAt, objectsAt } from "../../api/json.ts";
import type { FieldDrift } from "../../api/objects.ts";
import { formatPath, type Segment } from "../../api/path.ts";
import { decode } from "../wire/codec.ts";
import { findItem, isEmpty, union } from "../wire/field-set.ts";
import { APPLIED } from "./note.ts";

export function managedFieldsOf(object: JsonObject): readonly JsonObject[] {
  return objectsAt(object, "metadata", "managedFields");
}

/** The managers of a field, whose path is spelled as in `fieldsV1`: `f:spec`, `k:{"name":"db"}`. */
export function managersOf(object: JsonObject, ...path: readonly string[]): readonly string[] {
  const owning = managedFieldsOf(object).filter((entry) => at(entry, "fieldsV1", ...path) !== undefined);
  return owning.map((entry) => String(entry.manager));
}

function isOurApply({ manager, operation }: JsonObject): boolean {
  return manager === FIELD_MANAGER && operation === "Apply";
}

/** One that wrote the whole object, as a restore does, owns its defaults too, and has added nothing. */
function wroteItAll(entry: JsonObject): boolean {
  return !isOurApply(entry) && at(entry, "fieldsV1", "f:metadata", "f:annotations", `f:${APPLIED}`) !== undefined;
}

/** What someone has added below `path` to what pawl applied. Defaults and a webhook's additions have no manager. */
export function additions(applied: JsonObject, live: JsonObject, path: readonly string[]): readonly FieldDrift[] {
  const segments = path.map((key) => ({ key }));
  return managedFieldsOf(live)
    .filter((entry) => !wroteItAll(entry))
    .flatMap((entry) => {
      const fields = objectAt(entry, "fieldsV1", ...path.map((key) => `f:${key}`));
      const by = isOurApply(entry) ? {} : { manager: String(entry.manager) };
      return undeclared(fields, at(applied, ...path), segments).map((field) => ({ field, ...by }));
    });
}

function undeclared(fields: JsonObject, declared: Json | undefined, path: readonly Segment[]): readonly string[] {
  return Object.keys(fields).flatMap((step) => {
    const member = step.slice(2);
    const keys = step.startsWith("k:") ? decode(member) : undefined;
    if (!keys && !step.startsWith("f:")) return [];
    const child = keys ? findItem(declared, keys) : at(declared, member);
    const below = [...path, keys ? { item: String(keys.name ?? Object.values(keys)[0]) } : { key: member }];
    const inner = undeclared(objectAt(fields, step), child, below);
    if (child !== undefined) return inner;
    return keys || inner.length === 0 ? [formatPath(below)] : inner;
  });
}

/** The managedFields with all that others hold below `path` handed to pawl, so that its next apply removes the surplus. */
export function takenOver(live: JsonObject, path: readonly string[]): readonly JsonObject[] {
  const steps = path.map((key) => `f:${key}`);
  const entries = managedFieldsOf(live);
  const others = entries.filter((entry) => !isOurApply(entry) && !wroteItAll(entry));
  const held = others.map((entry) => objectAt(entry, "fieldsV1", ...steps)).reduce(union, {});
  const ours: JsonObject = entries.find(isOurApply) ?? {
    manager: FIELD_MANAGER,
    operation: "Apply",
    apiVersion: live.apiVersion,
    fieldsType: "FieldsV1",
  };
  const nested = steps.reduceRight<JsonObject>((inner, step) => ({ [step]: inner }), held);
  return [
    { ...ours, fieldsV1: isEmpty(held) ? (ours.fieldsV1 ?? nested) : union(objectAt(ours, "fieldsV1"), nested) },
    ...entries.filter(wroteItAll),
    ...others.map((entry) => ({ ...entry, fieldsV1: without(objectAt(entry, "fieldsV1"), steps) })),
  ];
}

function without(fields: JsonObject, [step, ...rest]: readonly string[]): JsonObject {
  if (step === undefined) return {};
  const inner = without(objectAt(fields, step), rest);
  return { ...fields, [step]: Object.keys(inner).length > 0 ? inner : undefined };
}
