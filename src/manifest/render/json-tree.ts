import { at, isList, isObject, type Json } from "../../api/json.ts";

/** The value with each text in it replaced. A member that becomes undefined is dropped. */
export function mapText(value: Json, change: (text: string) => Json | undefined): Json | undefined {
  if (typeof value === "string") return change(value);
  const below = (member: Json | undefined) => (member === undefined ? undefined : mapText(member, change));
  if (isList(value)) return value.map(below).filter((item) => item !== undefined);
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([key, member]) => [key, below(member)] as const);
  return Object.fromEntries(members.filter(([, member]) => member !== undefined));
}

/** A map's member or a list's item. */
export function childOf(value: Json | undefined, key: string): Json | undefined {
  return isList(value) ? value[Number(key)] : at(value, key);
}

export function entriesOf(value: Json | undefined): [string, Json | undefined][] {
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}

/** The value with what is at `path` changed, if anything is there. */
export function changeAt(value: Json, path: readonly string[], change: (old: Json) => Json | undefined): Json {
  const [key, ...rest] = path;
  const old = key === undefined ? undefined : childOf(value, key);
  if (key === undefined || old === undefined) return value;
  const next = rest.length === 0 ? change(old) : changeAt(old, rest, change);
  if (isList(value)) return value.with(Number(key), next ?? null);
  const members = entriesOf(value).map(([name, member]) => [name, name === key ? next : member] as const);
  return Object.fromEntries(members.filter(([, member]) => member !== undefined));
}
