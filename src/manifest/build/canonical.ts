// Revisions are hashes of what this file returns. Any change to it restarts every instance that it affects.

import { canonicalQuantity } from "../../api/bodies/quantity.ts";
import { isList, isObject, type Json, type JsonObject } from "../../api/json.ts";
import type { Schema } from "../../api/schema.ts";
import { CLAIM, childSchema, isQuantity, POD_TEMPLATE, resolve } from "../parse/schema.ts";

// These are listed because other empty values have a meaning: `emptyDir: {}`, `labelSelector: {}`,
// `storageClassName: ""`, `automountServiceAccountToken: false`.
const VOID_OBJECTS = new Set([
  "metadata",
  "resources",
  "securityContext",
  "capabilities",
  "lifecycle",
  "affinity",
  "nodeAffinity",
  "podAffinity",
  "podAntiAffinity",
]);
const MEANINGFUL_BLANKS = new Set(["storageClassName", "volumeAttributesClassName", "apiGroup", "signerName"]);
const VOID_FALSE = new Set(["readOnly", "hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty"]);

export function canonicalTemplate(template: JsonObject): JsonObject {
  return canonicalObject(template, POD_TEMPLATE);
}

/** A claim template copied from a live StatefulSet has three more fields, which say nothing. */
export function canonicalClaim({ apiVersion: _, kind: _kind, status: _status, ...claim }: JsonObject): JsonObject {
  return canonicalObject(claim, CLAIM);
}

function canonicalObject(object: JsonObject, schema: Schema | undefined): JsonObject {
  const { additionalProperties: entries, required = [] } = resolve(schema) ?? {};
  const members: [string, Json][] = [];
  for (const key of Object.keys(object).sort()) {
    const child = childSchema(schema, key);
    const value = canonical(object[key] ?? null, child);
    // The server reads a blank entry of a map as empty text.
    if (entries && !isQuantity(entries)) members.push([key, value ?? ""]);
    else if (value !== null && (required.includes(key) || !isVoid(key, value, child))) members.push([key, value]);
  }
  return Object.fromEntries(members);
}

function canonical(value: Json, schema: Schema | undefined): Json {
  if (isList(value)) return value.map((item) => canonical(item, schema?.items));
  if (isObject(value)) return canonicalObject(value, schema);
  return isQuantity(schema) ? (canonicalQuantity(value) ?? value) : value;
}

function isVoid(key: string, value: Json, schema: Schema | undefined): boolean {
  if (schema === undefined) return false;
  if (isList(value)) return value.length === 0;
  if (isObject(value)) {
    return Object.keys(value).length === 0 && (VOID_OBJECTS.has(key) || Boolean(schema.additionalProperties));
  }
  return value === "" ? !MEANINGFUL_BLANKS.has(key) : value === false && VOID_FALSE.has(key);
}
