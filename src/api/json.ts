import { createHash, randomUUID } from "node:crypto";

/** An integer beyond 2^53 is a bigint, so that it reaches the cluster exactly as written. */
export type Json = null | boolean | number | bigint | string | readonly Json[] | JsonObject;

export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

export type StringMap = Readonly<Record<string, string>>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is readonly Json[] {
  return Array.isArray(value);
}

/** A map's own entry. Keys come from users, and `constructor` is a valid Kubernetes name. */
export function own<T>(map: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  const found = map?.[key];
  // One look is enough for the rest, since all else that an object inherits is a function.
  const mayBeInherited = typeof found === "function" || key === "__proto__";
  return mayBeInherited && !Object.hasOwn(map ?? {}, key) ? undefined : found;
}

/**
 * `{ ...base, ...more }` for code that runs for each instance or object. Node 20 gives a new hidden class to every
 * object that begins with a spread and then gains a field, which slows all that reads it. Not for keys from users.
 */
export function extend<Base extends object, const More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}

/** Most runs end before V8 has optimised anything, and until then an iterator or a spread costs more than the walk. */
function walk(value: Json | undefined, path: readonly string[]): Json | undefined {
  let current = value;
  for (let index = 0; index < path.length; index++) {
    if (!isObject(current)) return undefined;
    current = own(current, path[index] ?? "");
  }
  return current;
}

export function at(value: Json | undefined, ...path: readonly string[]): Json | undefined {
  return walk(value, path);
}

export function objectAt(value: Json | undefined, ...path: readonly string[]): JsonObject {
  const found = walk(value, path);
  return isObject(found) ? found : {};
}

export function objectsAt(value: Json | undefined, ...path: readonly string[]): readonly JsonObject[] {
  const found = walk(value, path);
  return isList(found) ? found.filter(isObject) : [];
}

export function stringAt(value: Json | undefined, ...path: readonly string[]): string | undefined {
  const found = walk(value, path);
  return typeof found === "string" ? found : undefined;
}

export function numberAt(value: Json | undefined, ...path: readonly string[]): number | undefined {
  const found = walk(value, path);
  return typeof found === "number" ? found : undefined;
}

export function stringMapAt(value: Json | undefined, ...path: readonly string[]): StringMap {
  const found = walk(value, path);
  if (!isObject(found)) return {};
  const entries = Object.entries(found);
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

const NEEDS_ESCAPE = /[^ !#-[\]-~]/;

/** As `JSON.stringify` writes it. That takes longer to start than most texts take to check. */
export function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

/** JSON with sorted keys and no spaces. Revisions are hashes of it, so its output must never change. */
export function canonicalJson(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "bigint") return value.toString();
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? "null";
  let members = "";
  for (const key of Object.keys(value).sort()) {
    const member = value[key];
    if (member !== undefined) members += `${members ? "," : ""}${quoted(key)}:${canonicalJson(member)}`;
  }
  return `{${members}}`;
}

const MAY_OVERFLOW = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Reads a member beyond 2^53 as a bigint. Node 20 shows a reviver no source text, so those pass as marked strings. */
export function parseJson(text: string): unknown {
  if (!MAY_OVERFLOW.test(text)) return JSON.parse(text);
  const mark = randomUUID();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

export function digest(value: unknown, length = 10): string {
  return createHash("sha256").update(canonicalJson(value)).digest("hex").slice(0, length);
}

/** Deep equality in which key order does not matter and an undefined member counts as absent. */
export function sameJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) return Array.isArray(right) && sameItems(left, right);
  if (!isObject(left) || !isObject(right)) return false;
  let surplus = 0;
  for (const key in left) {
    if (left[key] === undefined) continue;
    if (!sameJson(left[key], own(right, key))) return false;
    surplus++;
  }
  for (const key in right) if (right[key] !== undefined) surplus--;
  return surplus === 0;
}

function sameItems(left: readonly unknown[], right: readonly unknown[]): boolean {
  return left.length === right.length && left.every((item, index) => sameJson(item, right[index]));
}

/** Orders by code unit, the same in every locale. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : left > right ? 1 : 0;
}

export function setAt(object: JsonObject, [key = "", ...rest]: readonly string[], value: Json): JsonObject {
  return { ...object, [key]: rest.length === 0 ? value : setAt(objectAt(object, key), rest, value) };
}
