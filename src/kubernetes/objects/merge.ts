import { differences } from "../../api/bodies/object-diff.ts";
import {
  isGranular,
  isPawl,
  type KeyedList,
  keyedList,
  type Owner,
  ownersOfField,
} from "../../api/bodies/ownership.ts";
import { isList, isObject, type Json, type JsonObject, own } from "../../api/json.ts";

/** A value that the manifest does not declare and an apply leaves in place: a default, or another manager's. */
export interface Leftover {
  /** Its place in the live object, which stays the same whatever else is dropped. */
  readonly id: string;
  /** Its place in the result, with items by index. */
  readonly path: readonly string[];
  /** It is a declared item whose key someone has edited, such as a port with another number. */
  readonly rekeyed: boolean;
}

export interface Merged {
  readonly object: JsonObject;
  readonly leftovers: readonly Leftover[];
}

interface Position extends Omit<Leftover, "rekeyed"> {
  readonly owners: readonly Owner[];
}

function ownsItem({ fields }: Owner): boolean {
  return Object.keys(fields).length === 0 || "." in fields;
}

function isRekeyed(list: KeyedList, item: Json, missing: readonly Json[]): boolean {
  if (!isObject(item) || list.ownersOf(item).some(({ applies }) => applies)) return false;
  const keys = Object.fromEntries(list.keys.map((key) => [key, undefined]));
  const sameButForKeys = (declared: Json) =>
    isObject(declared) &&
    differences({ ...item, ...keys }, { ...declared, ...keys }).every(({ after }) => after === undefined);
  return missing.some(sameButForKeys);
}

/**
 * What a server-side apply of `body` makes of `live`, before defaults, less the leftovers in `dropped`. The owners'
 * field sets tell which maps and lists merge, and by which keys.
 */
export function merged(
  live: JsonObject,
  body: JsonObject,
  owners: readonly Owner[],
  dropped: ReadonlySet<string> = new Set(),
): Merged {
  const leftovers: Leftover[] = [];

  const leftover = (value: Json, { id, path }: Position, rekeyed = false): Json | undefined => {
    if (dropped.has(id)) return undefined;
    leftovers.push({ id, path, rekeyed });
    return value;
  };

  const members = (have: JsonObject, want: JsonObject, { id, path, owners: above }: Position): JsonObject => {
    const entries = [...new Set([...Object.keys(have), ...Object.keys(want)])].map((key) => {
      const position = { id: `${id}/${key}`, path: [...path, key], owners: ownersOfField(above, key) };
      return [key, merge(own(have, key) ?? undefined, own(want, key) ?? undefined, position)] as const;
    });
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };

  const items = (have: readonly Json[], want: readonly Json[], { id, path, owners: above }: Position): Json[] => {
    const list = keyedList(above);
    const matches = want.map((item) => list.match(item, have));
    const missing = want.filter((_, index) => matches[index] === undefined);
    const result: Json[] = [];
    const next = (item: Json): Position => ({
      id: `${id}/${have.indexOf(item)}`,
      path: [...path, String(result.length)],
      owners: list.ownersOf(item),
    });
    for (const [index, item] of want.entries()) {
      const match = matches[index];
      result.push(match === undefined ? item : (merge(match, item, next(match)) ?? item));
    }
    for (const item of have.filter((each) => !matches.includes(each))) {
      const position = next(item);
      const holders = position.owners.filter(ownsItem);
      if (holders.length > 0 && holders.every(isPawl)) continue;
      const kept = leftover(item, position, isRekeyed(list, item, missing));
      if (kept !== undefined) result.push(kept);
    }
    return result;
  };

  const merge = (have: Json | undefined, want: Json | undefined, position: Position): Json | undefined => {
    const { owners: here } = position;
    if (have === undefined) return want;
    if (want === undefined) {
      if (here.length > 0 && here.every(isPawl)) return undefined;
      if (!here.some(isPawl) || !isGranular(here) || dropped.has(position.id)) return leftover(have, position);
      leftover(have, position);
    }
    if (here.length > 0 && !isGranular(here)) return want;
    if (isObject(have) && isObject(want ?? {})) return members(have, isObject(want) ? want : {}, position);
    return isList(have) && isGranular(here) && isList(want ?? [])
      ? items(have, isList(want) ? want : [], position)
      : want;
  };

  return { object: members(live, body, { id: "", path: [], owners }), leftovers };
}
