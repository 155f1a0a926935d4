import { volumeName, volumeSize } from "../../api/bodies/volumes.ts";
import type { Pool, Workload } from "../../api/desired.ts";
import { canonicalJson, type JsonObject, objectAt, objectsAt, sameJson, setAt, stringAt } from "../../api/json.ts";
import { UNNAMED_POOL } from "../../api/names.ts";
import type { Override, OverrideField, OverrideValue } from "../../api/record.ts";

export const STORAGE = ["spec", "resources", "requests", "storage"];

/** What a Workload says about a field: null if it leaves it out, undefined if its pool, container or volume is gone. */
export function declaredValue(workload: Workload, target: OverrideField): OverrideValue | null | undefined {
  if (target.field === "stopped") return workload.stopped;
  if (target.field === "offline") return workload.offlineInstances.includes(target.instance);
  const pool = workload.pools.find(({ name }) => name === target.pool);
  if (!pool || target.field === "replicas") return pool?.replicas;
  if (target.field === "size") {
    const volume = pool.volumes.find((one) => volumeName(one) === target.volume);
    return volume && volumeSize(volume);
  }
  const container = objectsAt(pool.template, "spec", "containers").find(({ name }) => name === target.container);
  return container && (stringAt(container, "resources", `${target.field}s`, target.resource) ?? null);
}

function overridePool<T extends Pick<Pool, "name" | "template" | "volumes">>(pool: T, { target, value }: Override): T {
  if (!("pool" in target) || target.pool !== pool.name) return pool;
  if (target.field === "replicas") return { ...pool, replicas: Number(value) };
  if (target.field === "size") {
    const resize = (volume: JsonObject): JsonObject =>
      volumeName(volume) === target.volume ? setAt(volume, STORAGE, value) : volume;
    return { ...pool, volumes: pool.volumes.map(resize) };
  }
  const path = ["resources", `${target.field}s`, target.resource];
  const containers = objectsAt(pool.template, "spec", "containers").map((container) =>
    container.name === target.container ? setAt(container, path, value) : container,
  );
  return { ...pool, template: setAt(pool.template, ["spec", "containers"], containers) };
}

function applyOverride(workload: Workload, override: Override): Workload {
  const { target, value } = override;
  if (target.field === "stopped") return { ...workload, stopped: Boolean(value) };
  if (target.field !== "offline") {
    return { ...workload, pools: workload.pools.map((pool) => overridePool(pool, override)) };
  }
  const others = workload.offlineInstances.filter((name) => name !== target.instance);
  return { ...workload, offlineInstances: value ? [...others, target.instance].sort() : others };
}

/** A StatefulSet's manifest as Operations have changed it, but for its replicas. */
export function withOverrides(body: JsonObject, overrides: readonly Override[]): JsonObject {
  const before = {
    name: UNNAMED_POOL,
    template: objectAt(body, "spec", "template"),
    volumes: objectsAt(body, "spec", "volumeClaimTemplates"),
  };
  const { template, volumes } = overrides.reduce(overridePool, before);
  const changed = template === before.template ? body : setAt(body, ["spec", "template"], template);
  return volumes === before.volumes ? changed : setAt(changed, ["spec", "volumeClaimTemplates"], volumes);
}

const overridden = new WeakMap<Workload, { readonly overrides: readonly Override[]; readonly result: Workload }>();

/** The Workload as Operations have changed it. It is the same object from plan to plan, so that memos of it hold. */
export function applyOverrides(workload: Workload, overrides: readonly Override[]): Workload {
  if (overrides.length === 0) return workload;
  const known = overridden.get(workload);
  if (known && sameJson(known.overrides, overrides)) return known.result;
  const result = overrides.reduce(applyOverride, workload);
  overridden.set(workload, { overrides, result });
  return result;
}

/**
 * The overrides that still decide their field. An edit of the field ends one, and so does agreement with the
 * Workload, once its Operation has no more need of it.
 */
export function standingOverrides(
  workload: Workload,
  overrides: readonly Override[],
  isRunning: (operation: string) => boolean,
): readonly Override[] {
  return overrides.flatMap((override) => {
    const declared = declaredValue(workload, override.target);
    if (declared === override.value) return isRunning(override.operation) ? [{ ...override, base: declared }] : [];
    return declared === override.base ? [override] : [];
  });
}

export function sameField(left: Override, right: Override): boolean {
  return canonicalJson(left.target) === canonicalJson(right.target);
}
