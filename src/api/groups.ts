export function append<Key, Value>(groups: Map<Key, Value[]>, key: Key, value: Value): void {
  groups.get(key)?.push(value) ?? groups.set(key, [value]);
}

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(items: readonly T[], keyFor: (item: T) => Key): ReadonlyMap<Key, readonly T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) append(groups, keyFor(item), item);
  return groups;
}
