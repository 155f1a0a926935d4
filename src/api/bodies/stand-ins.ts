// A value that is encrypted in git, or that a chart draws at random or finds in a Secret, is loaded as a stand-in: text that follows from
// the commit alone. Plans, digests and the status branch go by stand-ins, so they need no key and hold no such value.
// Only a run puts the real values in their place, and an annotation remembers which fields those are.

import {
  at,
  digest,
  isList,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
  type StringMap,
  stringAt,
  stringMapAt,
} from "../json.ts";
import { pointerKeys, pointerTo } from "../pointer.ts";

/** A JSON map from each such field to what is shown for it. In its pointers, a list's item goes by its name. */
export const HIDDEN_FIELDS = "pawl.dev/hidden";
export const GENERATED = "(generated)";

export const STAND_INS = /pawl-(?:encrypted|generated|composed)-[0-9a-f]{16}/g;

/**
 * An `encrypted` field follows its ciphertext, or the Secret that it was looked up in. A `generated` one never changes.
 * A `composed` one has generated values among text, or is derived from them, and changes with all else that it covers.
 */
type StandInType = "encrypted" | "generated" | "composed";

/** What is shown for a field with this stand-in. */
export function shownFor(text: string): string {
  if (text.includes("pawl-generated-")) return GENERATED;
  return `(${text.includes("pawl-composed-") ? "generated" : "encrypted"} ${digest(text)})`;
}

/** Whether a field that is shown like this holds a generated value, alone or not. */
export function isGenerated(shown: Json | undefined): boolean {
  return typeof shown === "string" && /^\(generated( \w+)?\)$/.test(shown);
}

export function standIn(type: StandInType, identity: unknown): string {
  return `pawl-${type}-${digest(identity, 16)}`;
}

export function hasStandIn(value: Json | undefined): value is `${string}pawl-${string}` {
  return typeof value === "string" && value.search(STAND_INS) >= 0;
}

export function hiddenFields(body: JsonObject | undefined): StringMap {
  const annotation = stringAt(body, "metadata", "annotations", HIDDEN_FIELDS);
  try {
    return annotation === undefined ? {} : stringMapAt(JSON.parse(annotation));
  } catch {
    // Someone has edited it in the cluster. The declared object still says what to hide.
    return {};
  }
}

interface Found {
  readonly path: readonly string[];
  readonly value: Json;
}

/** The field at one of the annotation's pointers, with each item by its index. */
function find(body: JsonObject, pointer: string): Found | undefined {
  const path: string[] = [];
  let value: Json | undefined = body;
  for (const step of pointerKeys(pointer)) {
    const named: number = isList(value) ? value.findIndex((item) => stringAt(item, "name") === step) : -1;
    const key: string = named < 0 ? step : String(named);
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    value = isList(value) ? value[Number(key)] : value[key];
    path.push(key);
  }
  return value === undefined ? undefined : { path, value };
}

export function pathTo(body: JsonObject, pointer: string): readonly string[] | undefined {
  return find(body, pointer)?.path;
}

export function fieldAt(body: JsonObject, pointer: string): Json | undefined {
  return find(body, pointer)?.value;
}

function replaced(value: Json | undefined, [key, ...rest]: readonly string[], next: Json): Json {
  if (key === undefined) return next;
  if (isList(value)) return value.with(Number(key), replaced(value[Number(key)], rest, next));
  return isObject(value) ? { ...value, [key]: replaced(value[key], rest, next) } : next;
}

/** The object as it may be shown, stored or hashed. It is the same before and after its real values are put in. */
export function withStandIns(body: JsonObject, fields = hiddenFields(body)): JsonObject {
  let result: Json = body;
  for (const [pointer, shown] of Object.entries(fields)) {
    const found = find(body, pointer);
    if (found) result = replaced(result, found.path, shown);
  }
  return isObject(result) ? result : body;
}

/** The object with what `real` has in its hidden fields. The two have their lists in the same order. */
export function withValuesOf(real: JsonObject, body: JsonObject): JsonObject {
  const fields = Object.keys(hiddenFields(body)).flatMap((pointer) => find(body, pointer) ?? []);
  const child = (value: Json | undefined, key: string) => (isList(value) ? value[Number(key)] : at(value, key));
  return objectAt(
    fields.reduce<Json>((result, { path }) => replaced(result, path, path.reduce(child, real) ?? null), body),
  );
}

/** What a declared or live object has in its hidden fields. */
export function hiddenValues(body: JsonObject): readonly Json[] {
  return Object.keys(hiddenFields(body)).flatMap((pointer) => find(body, pointer)?.value ?? []);
}

/** Whether stand-ins of this type are still in the object, which must then not reach a cluster. */
export function lacksValues(body: JsonObject, type?: StandInType): boolean {
  return hiddenValues(body).some((value) => hasStandIn(value) && (!type || value.includes(`pawl-${type}-`)));
}

/** The JSON pointers of the hidden fields that are shown in some way, each list's item by its index. */
export function hiddenPointers(body: JsonObject, isWanted: (shown: string) => boolean = () => true): readonly string[] {
  return Object.entries(hiddenFields(body)).flatMap(
    ([pointer, shown]) => (isWanted(shown) ? pathTo(body, pointer)?.reduce(pointerTo, "") : undefined) ?? [],
  );
}
