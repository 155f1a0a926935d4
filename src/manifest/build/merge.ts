import { at, isList, isObject, type Json, type JsonObject, own, stringAt } from "../../api/json.ts";
import { refName, type Schema } from "../../api/schema.ts";
import { CLAIM, childSchema, POD_TEMPLATE } from "../parse/schema.ts";

/** Items that hold exactly one source: a patch that names another replaces the inherited one. */
const ONE_SOURCE = ["core.v1.Volume", "core.v1.EnvVar", "core.v1.PodResourceClaim"];

export function mergeTemplate(base: JsonObject, patch: JsonObject): JsonObject {
  return mergeObject(base, patch, POD_TEMPLATE);
}

export function mergeClaims(base: readonly JsonObject[], patch: readonly JsonObject[]): readonly JsonObject[] {
  return mergeList(base, patch, CLAIM, (old, item) => claimTemplateName(old) === claimTemplateName(item));
}

export function claimTemplateName(claim: Json | undefined): string {
  return stringAt(claim, "metadata", "name") ?? "";
}

function mergeObject(base: JsonObject, patch: JsonObject, schema: Schema | undefined): JsonObject {
  const { $patch, ...changes } = patch;
  const replacesSource = ONE_SOURCE.includes(refName(schema) ?? "") && Object.keys(changes).length > 1;
  const inherited = Object.entries($patch === "replace" ? {} : base);
  const merged = new Map(inherited.filter(([key]) => !replacesSource || Object.hasOwn(changes, key)));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined) merged.delete(key);
    else merged.set(key, mergeValue(merged.get(key), value, childSchema(schema, key)));
  }
  return Object.fromEntries(merged);
}

function mergeValue(base: Json | undefined, patch: Json, schema: Schema | undefined): Json {
  if (isObject(patch)) return mergeObject(isObject(base) ? base : {}, patch, schema);
  const key = schema?.mergeKey;
  if (!isList(patch) || key === undefined) return patch;
  const items = isList(base) ? base.filter(isObject) : [];
  return mergeList(items, patch.filter(isObject), schema?.items, (old, item) => isSameItem(old, item, key));
}

/** One port number may be listed for both TCP and UDP. */
function isSameItem(old: JsonObject, item: JsonObject, key: string): boolean {
  return own(old, key) === own(item, key) && (at(old, "protocol") ?? "TCP") === (at(item, "protocol") ?? "TCP");
}

/** New items go last, because a variable can refer only to those before it, and the first container is the default. */
function mergeList(
  base: readonly JsonObject[],
  patch: readonly JsonObject[],
  schema: Schema | undefined,
  matches: (old: JsonObject, item: JsonObject) => boolean,
): JsonObject[] {
  const items = patch.filter((item) => item.$patch !== "replace" || Object.keys(item).length > 1);
  const inherited = items.length < patch.length ? [] : base;
  const kept = inherited.flatMap((old): JsonObject[] => {
    const changes = items.filter((item) => matches(old, item));
    if (changes.some((item) => item.$patch === "delete")) return [];
    return [changes.reduce((merged, item) => mergeObject(merged, item, schema), old)];
  });
  const added = items.filter((item) => item.$patch !== "delete" && !inherited.some((old) => matches(old, item)));
  return [...kept, ...added.map((item) => mergeObject({}, item, schema))];
}
