import { comparedBody } from "../../../api/bodies/object-body.ts";
import { compareQuantities } from "../../../api/bodies/quantity.ts";
import { rolloutLimit } from "../../../api/bodies/rollouts.ts";
import { volumeSize } from "../../../api/bodies/volumes.ts";
import type { Desired } from "../../../api/desired.ts";
import { type JsonObject, numberAt, objectAt, objectsAt, own, setAt } from "../../../api/json.ts";
import { Latest } from "../../../api/memo.ts";
import { keyOf } from "../../../api/names.ts";
import { type DeclaredObject, objectKey } from "../../../api/objects.ts";
import type { Override } from "../../../api/record.ts";
import { gatedKey, HELD, ordinalOf, PARTITION, specOf } from "../../../api/stateful-set.ts";
import type { World } from "../../facts/facts.ts";
import { STORAGE, withOverrides } from "../../goal/overrides.ts";
import { declaresReplicas } from "../../objects/change.ts";

/** What the plain objects' lane is told of the StatefulSets that Workloads gate. */
export interface GatedObjects {
  /** The commit's objects, with each of those StatefulSets as it is to be applied. */
  readonly objects: readonly DeclaredObject[];
  /** By `objectKey`: the key of its Workload, and the replicas to create it with. */
  readonly gated: ReadonlyMap<string, string>;
  readonly createWith: ReadonlyMap<string, number>;
}

const rewritten = new Latest<readonly DeclaredObject[]>();

/**
 * pawl applies a gated StatefulSet like any object, with three differences. Its partition is at its highest, so no
 * template arrives unheld. Its replicas are left to the host. And it has the overrides of Operations.
 */
export function gatedObjects(desired: Desired, { observed, catalog }: World): GatedObjects {
  const [gated, createWith] = [new Map<string, string>(), new Map<string, number>()];
  const changes = new Map<string, Changes>();
  // One that is being handed back stays held until its record says that it may go.
  const leaving = Object.values(observed.workloads).flatMap(({ namespace, name, record }) =>
    record?.statefulSet && !record.deleted ? { namespace, name, statefulSet: record.statefulSet.name } : [],
  );
  for (const workload of [...leaving, ...desired.workloads]) {
    const key = gatedKey(workload) ?? "";
    const [object, seen] = [catalog.get(key), own(observed.workloads, keyOf(workload))];
    if (!object) continue;
    const live =
      seen?.statefulSet === "missing" || seen?.statefulSet?.name !== object.name ? undefined : seen.statefulSet;
    gated.set(key, keyOf(workload));
    changes.set(key, {
      overrides: seen?.record?.overrides ?? [],
      sizes: live?.volumes.map(volumeSize),
      firstOrdinal: live?.firstOrdinal,
    });
    // Pods that outlived their StatefulSet would be deleted by one with fewer replicas.
    const ordinals = Object.keys(seen?.pods ?? {}).map((pod) => ordinalOf(object.name, pod) ?? 0);
    const running =
      Math.max(-1, ...ordinals.map((ordinal) => ordinal - (numberAt(object.body, "spec", "ordinals", "start") ?? 0))) +
      1;
    createWith.set(key, Math.max(running, declaresReplicas(comparedBody(object.body)) ? 0 : 1));
  }
  if (gated.size === 0) return { objects: desired.objects, gated, createWith };
  const objects = rewritten.get(desired.objects, [JSON.stringify([...changes])], () =>
    desired.objects.map((object) => {
      const change = changes.get(objectKey(object));
      return change ? { ...object, body: asApplied(object.body, change) } : object;
    }),
  );
  return { objects, gated, createWith };
}

interface Changes {
  readonly overrides: readonly Override[];
  /** Those of the live StatefulSet. */
  readonly sizes?: readonly string[];
  readonly firstOrdinal?: number;
}

function asApplied(declared: JsonObject, { overrides, sizes, firstOrdinal }: Changes): JsonObject {
  let body = withOverrides(declared, overrides);
  if (rolloutLimit(body) !== "OnDelete") body = setAt(body, PARTITION, HELD);
  // Another first ordinal would have Kubernetes replace Pods by itself. The Workload says that it is refused.
  if (firstOrdinal !== undefined && firstOrdinal !== specOf(declared).firstOrdinal)
    body = setAt(body, ["spec", "ordinals", "start"], firstOrdinal);
  const { replicas: _replicas, ...spec } = objectAt(body, "spec");
  // Claim templates are immutable. Each keeps its size until the host has the StatefulSet created again.
  const volumes = objectsAt(spec, "volumeClaimTemplates").map((volume, index) => {
    const size = sizes?.[index];
    return size !== undefined && compareQuantities(volumeSize(volume), size) !== 0
      ? setAt(volume, STORAGE, size)
      : volume;
  });
  return { ...body, spec: volumes.length > 0 ? { ...spec, volumeClaimTemplates: volumes } : spec };
}
