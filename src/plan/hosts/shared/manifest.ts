import { comparedBody } from "../../../api/bodies/object-body.ts";
import { rolloutLimit } from "../../../api/bodies/rollouts.ts";
import type { Desired } from "../../../api/desired.ts";
import { type JsonObject, numberAt, objectAt, own, setAt } from "../../../api/json.ts";
import { Latest } from "../../../api/memo.ts";
import { keyOf } from "../../../api/names.ts";
import { type DeclaredObject, objectKey } from "../../../api/objects.ts";
import type { Override } from "../../../api/record.ts";
import { gatedKey, HELD, ordinalOf, PARTITION, specOf } from "../../../api/stateful-set.ts";
import type { World } from "../../facts/facts.ts";
import { withOverrides } from "../../goal/overrides.ts";
import { declaresReplicas } from "../../objects/change.ts";
import type { AroundPods } from "../../objects/context.ts";
import { changeOfFixed, type Fixed, fixedIn, renewalFor, withFixedFields } from "./renewal.ts";

/** What the plain objects' lane is told of the StatefulSets that Workloads gate. */
export interface GatedObjects {
  /** The commit's objects, with each of those StatefulSets as it is to be applied. */
  readonly objects: readonly DeclaredObject[];
  /** By `objectKey`: the key of its Workload, and the replicas to create it with. */
  readonly gated: ReadonlyMap<string, string>;
  readonly createWith: ReadonlyMap<string, number>;
  readonly aroundPods: ReadonlyMap<string, AroundPods>;
}

const rewritten = new Latest<readonly DeclaredObject[]>();

/**
 * pawl applies a gated StatefulSet like any object, with three differences. Its partition is at its highest, so no
 * template arrives unheld. Its replicas are left to the host. And it has the overrides of Operations.
 */
export function gatedObjects(desired: Desired, { observed, catalog }: World): GatedObjects {
  const [gated, createWith] = [new Map<string, string>(), new Map<string, number>()];
  const aroundPods = new Map<string, AroundPods>();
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
    const overrides = seen?.record?.overrides ?? [];
    const isRenewed = live && renewalFor(live, overridden(object.body, overrides)) !== undefined;
    changes.set(key, { overrides, fixed: isRenewed ? fixedIn(live) : undefined, firstOrdinal: live?.firstOrdinal });
    if (Object.keys(seen?.pods ?? {}).length > 0)
      aroundPods.set(key, !live || isRenewed ? {} : changeOfFixed(live, specOf(object.body)));
    // Pods that outlived their StatefulSet would be deleted by one with fewer replicas.
    const ordinals = Object.keys(seen?.pods ?? {}).map((pod) => ordinalOf(object.name, pod) ?? 0);
    const running =
      Math.max(-1, ...ordinals.map((ordinal) => ordinal - (numberAt(object.body, "spec", "ordinals", "start") ?? 0))) +
      1;
    createWith.set(key, Math.max(running, declaresReplicas(comparedBody(object.body)) ? 0 : 1));
  }
  if (gated.size === 0) return { objects: desired.objects, gated, createWith, aroundPods };
  const objects = rewritten.get(desired.objects, [JSON.stringify([...changes])], () =>
    desired.objects.map((object) => {
      const change = changes.get(objectKey(object));
      return change ? { ...object, written: object.body, body: asApplied(object.body, change) } : object;
    }),
  );
  return { objects, gated, createWith, aroundPods };
}

const bodies = new Latest<JsonObject>();

/** The StatefulSet's manifest as Operations have changed it. It is the same object from plan to plan. */
export function overridden(body: JsonObject, overrides: readonly Override[]): JsonObject {
  return overrides.length === 0
    ? body
    : bodies.get(body, [JSON.stringify(overrides)], () => withOverrides(body, overrides));
}

interface Changes {
  readonly overrides: readonly Override[];
  /** Those of the live StatefulSet, while it is due to be created again. */
  readonly fixed?: Fixed;
  readonly firstOrdinal?: number;
}

function asApplied(declared: JsonObject, { overrides, fixed, firstOrdinal }: Changes): JsonObject {
  let body = overridden(declared, overrides);
  if (fixed) body = withFixedFields(body, fixed);
  if (rolloutLimit(body) !== "OnDelete") body = setAt(body, PARTITION, HELD);
  // Another first ordinal would have Kubernetes replace Pods by itself. The Workload says that it is refused.
  if (firstOrdinal !== undefined && firstOrdinal !== specOf(declared).firstOrdinal)
    body = setAt(body, ["spec", "ordinals", "start"], firstOrdinal);
  const { replicas: _replicas, ...spec } = objectAt(body, "spec");
  return { ...body, spec };
}
