import { uniqueValues } from "../../api/bodies/unique.ts";
import { own } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { ObservedObjects } from "../../api/objects.ts";
import type { Catalogue, Listed } from "./catalogue.ts";
import type { Draft } from "./draft.ts";

/** Another of the name's objects that has a value which only one may have, and that this commit takes from it. */
export interface Rival {
  readonly key: string;
  /** For people: `node port 30080`. */
  readonly value: string;
}

const occupants = memoised(
  (live: ObservedObjects["live"]) =>
    new Map(Object.entries(live).flatMap(([key, { occupies = [] }]) => occupies.map((value) => [value, key] as const))),
);

export function rivalOf({ cluster }: Draft, { byKey }: Catalogue, { key, object }: Listed): Rival | undefined {
  for (const value of uniqueValues(object.body)) {
    const occupant = occupants(cluster.live).get(value);
    if (occupant === undefined || own(cluster.live, key)?.occupies?.includes(value)) continue;
    const declared = byKey.get(occupant)?.object;
    if (!declared || !uniqueValues(declared.body).includes(value)) return { key: occupant, value };
  }
  return undefined;
}
