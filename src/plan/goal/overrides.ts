import type { Pool, Workload } from "../../api/desired.ts";
import { canonicalJson, type Json, type JsonObject, objectAt, objectsAt, sameJson, stringAt } from "../../api/json.ts";
import type { Override, OverrideField, OverrideValue } from "../../api/record.ts";
import { volumeName, volumeSize } from "./revision.ts";

function setAt(object: JsonObject, [key = "", ...rest]: readonly string[], value: Json): JsonObject {
  return { ...object, [key]: rest.length === 0 ? value : setAt(objectAt(object, key), rest, value) };
}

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

function overridePool(pool: Pool, { target, value }: Override): Pool {
  if (!("pool" in target) || target.pool !== pool.name) return pool;
  if (target.field === "replicas") return { ...pool, replicas: Number(value) };
  if (target.field === "size") {
    const resize = (volume: JsonObject): JsonObject =>
      volumeName(volume) === target.volume
        ? setAt(volume, ["spec", "resources", "requests", "storage"], value)
        : volume;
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

const overridden = new WeakMap<Workload, { readonly overrides: readonly Override[]; readonly result: Workload }>();

/** The Workload as Operations have changed it. It is the same object from plan to plan, so that memos of it hold. */
export function applyOverrides(workload: Workload, overrides: readonly Override[]): Workload {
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
