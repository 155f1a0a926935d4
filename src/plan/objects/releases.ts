import type { Inventory } from "../../api/inventory.ts";
import { hasApplied } from "../../api/inventory.ts";
import type { Draft } from "./draft.ts";

/** The records of the declared releases, and of those that are held or have left git while some of their objects stay. */
export function releaseRecords({ desired, stored }: Draft): Inventory["releases"] {
  const declared = new Set(desired.objects.map(({ release, withheld }) => withheld && release));
  const staying = Object.entries(stored.releases ?? {}).filter(
    ([key, { objects }]) => declared.has(key) || hasApplied(stored, objects),
  );
  const all = [...staying, ...(desired.releases ?? []).map(({ key, record }) => [key, record] as const)];
  return all.length > 0 ? Object.fromEntries(all) : undefined;
}
