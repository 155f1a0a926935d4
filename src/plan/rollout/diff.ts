import { isList, isObject, type Json, own, sameJson, stringAt } from "../../api/json.ts";
import type { FieldChange } from "../../api/path.ts";
import { formatPath, type Segment } from "../../api/path.ts";
import type { Blueprint } from "../../api/record.ts";

/** The topmost field that differs, or that one side lacks. */
export interface Difference {
  readonly path: readonly Segment[];
  readonly before: Json | undefined;
  readonly after: Json | undefined;
}

/** The differences between two blueprints, under the paths that rules use. */
export function diffBlueprints(before: Blueprint, after: Blueprint): readonly Difference[] {
  const configs = (blueprint: Blueprint, name: string): string | undefined =>
    blueprint.configs
      .filter((config) => config.name === name)
      .map((config) => config.digest)
      .join(" ") || undefined;
  const configNames = new Set([...before.configs, ...after.configs].map((config) => config.name));
  return [
    ...diff([{ key: "template" }], before.template, after.template),
    ...diff([{ key: "volumeClaimTemplates" }], before.volumes, after.volumes),
    ...[...configNames].flatMap((name) =>
      diff([{ key: "config" }, { item: name }], configs(before, name), configs(after, name)),
    ),
  ];
}

/** A list's items by name, if each has one of its own. */
function byName(list: readonly Json[]): ReadonlyMap<string, Json> | undefined {
  const items = new Map(list.map((item) => [stringAt(item, "name") ?? stringAt(item, "metadata", "name") ?? "", item]));
  return items.size === list.length && !items.has("") ? items : undefined;
}

function diff(path: readonly Segment[], before: Json | undefined, after: Json | undefined): readonly Difference[] {
  if (sameJson(before, after)) return [];
  if (isObject(before) && isObject(after)) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
    return keys.flatMap((key) => diff([...path, { key }], own(before, key), own(after, key)));
  }
  if (!isList(before) || !isList(after)) return [{ path, before, after }];
  const [old, next] = [byName(before), byName(after)];
  if (old && next) {
    const names = [...new Set([...old.keys(), ...next.keys()])];
    const items = names.flatMap((item) => diff([...path, { item }], old.get(item), next.get(item)));
    const [oldOrder, nextOrder] = [[...old.keys()], [...next.keys()]];
    const reordered = !sameJson(
      oldOrder.filter((name) => next.has(name)),
      nextOrder.filter((name) => old.has(name)),
    );
    return reordered ? [{ path, before: oldOrder, after: nextOrder }, ...items] : items;
  }
  if (before.length !== after.length || !before.every(isObject)) return [{ path, before, after }];
  return before.flatMap((item, index) => diff([...path, { item: String(index) }], item, after[index]));
}

/** The paths of the scalars in a difference. Rules are matched against these. */
export function leavesOf({ path, before, after }: Difference): readonly (readonly Segment[])[] {
  return [...(before === undefined ? [] : leaves(path, before)), ...(after === undefined ? [] : leaves(path, after))];
}

function leaves(path: readonly Segment[], value: Json): readonly (readonly Segment[])[] {
  let below: readonly (readonly Segment[])[] = [];
  if (isObject(value)) {
    below = Object.entries(value).flatMap(([key, child]) => leaves([...path, { key }], child ?? null));
  } else if (isList(value) && value.every(isObject)) {
    const items = byName(value) ?? new Map(value.map((item, index) => [String(index), item]));
    below = [...items].flatMap(([item, child]) => leaves([...path, { item }], child));
  }
  return below.length > 0 ? below : [path];
}

export function fieldChange({ path, before, after }: Difference): FieldChange {
  const isConfig = formatPath(path.slice(0, 1)) === "config";
  return isConfig ? { path: formatPath(path), hidden: true } : { path: formatPath(path), before, after };
}
