import type { OrdinalRange, Pool, Workload } from "../../api/desired.ts";
import { append } from "../../api/groups.ts";
import { extend } from "../../api/json.ts";
import { instancePrefix, ordinalIn } from "../../api/names.ts";
import type { Work } from "../effects/work.ts";
import { claimsOf } from "../facts/facts.ts";
import type { Instance } from "../record/draft.ts";
import { isMember, revive } from "../record/life.ts";

export interface Location {
  readonly spread?: string;
  readonly node?: string;
}

export function inRanges(ordinal: number, ranges: readonly OrdinalRange[]): boolean {
  return ranges.some(({ first, last }) => ordinal >= first && ordinal <= last);
}

/** A pool's ordinals in ascending order: its own ranges, or all outside those that it shares names with. */
function* ordinalsOf(workload: Workload, pool: Pool): Generator<number> {
  for (const { first, last } of pool.ordinals) for (let ordinal = first; ordinal <= last; ordinal++) yield ordinal;
  if (pool.ordinals.length > 0) return;
  const reserved = workload.naming === "Flat" ? workload.pools.flatMap(({ ordinals }) => ordinals) : [];
  for (let ordinal = 0; ; ordinal++) {
    const range = reserved.find((one) => inRanges(ordinal, [one]));
    if (range) ordinal = range.last;
    else yield ordinal;
  }
}

function locationKey({ spread, node }: Location): string {
  return node === undefined ? `spread ${spread ?? ""}` : `node ${node}`;
}

/**
 * The one allocator of names. Each call of the result adds the instance with the pool's lowest free ordinal to the
 * record, or gives undefined if none is free. With `reuse`, a retired instance may come back to its volumes, provided
 * that they were made for the same pool and place and their member was not decommissioned.
 */
export function allocator(work: Work, pool: Pool, reuse: boolean): (location: Location) => Instance | undefined {
  const { workload, record } = work;
  const prefix = instancePrefix(work.form.baseName, workload.naming, pool.name);
  const offline = new Set(workload.offlineInstances);
  const known = new Set(record.instances.map(({ name }) => name));
  // Volumes that the record does not know may be those of a decommissioned member.
  const shunsVolumes = !reuse || (workload.hooks.decommission !== undefined && record.instances.some(isMember));
  const reusable = new Map<string, Instance[]>();
  for (const instance of reuse ? record.instances : []) {
    if (instance.state !== "retired" || instance.pool !== pool.name || instance.membership === "left") continue;
    if (offline.has(instance.name) || (pool.ordinals.length > 0 && !inRanges(instance.ordinal, pool.ordinals)))
      continue;
    append(reusable, locationKey(instance.daemon ? instance : { spread: instance.spread }), instance);
  }

  const ordinals = ordinalsOf(workload, pool);
  const nextFree = (): number | undefined => {
    for (let next = ordinals.next(); !next.done; next = ordinals.next()) {
      const name = prefix + next.value;
      if (!known.has(name) && !offline.has(name) && !(shunsVolumes && claimsOf(work, { name }).length > 0))
        return next.value;
    }
    return undefined;
  };

  let lowest = nextFree();
  return (location) => {
    const returning = reusable.get(locationKey(location)) ?? [];
    const old = returning[0];
    if (old && (location.node !== undefined || lowest === undefined || old.ordinal < lowest)) {
      returning.shift();
      return revive(old);
    }
    if (lowest === undefined) return undefined;
    const instance: Instance = extend(newIdentity(prefix + lowest, lowest, pool), { state: "active", creating: true });
    record.instances.push(instance);
    lowest = nextFree();
    return instance;
  };
}

function newIdentity(name: string, ordinal: number, pool: Pool): Omit<Instance, "state"> {
  return { name, ordinal, pool: pool.name, membership: "none", bootstrap: "existing" };
}

/** An entry for a name that is listed as offline and never existed, in the pool that would give that name out. */
export function offlineIdentity(workload: Workload, name: string): Instance | undefined {
  const owners = workload.pools.flatMap((pool) => {
    const ordinal = ordinalIn(name, instancePrefix(workload.name, workload.naming, pool.name));
    return ordinal === undefined ? [] : [{ pool, ordinal }];
  });
  const open = owners.filter(({ pool }) => pool.ordinals.length === 0);
  const owner =
    owners.find(({ pool, ordinal }) => inRanges(ordinal, pool.ordinals)) ??
    open.find(({ pool }) => pool.replicas > 0) ??
    owners[0];
  return owner && { ...newIdentity(name, owner.ordinal, owner.pool), state: "offline" };
}
