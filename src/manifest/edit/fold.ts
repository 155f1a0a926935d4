import type { Operation, Pool, Workload } from "../../api/desired.ts";
import { Failure } from "../../api/failure.ts";
import { at, type Json, type JsonObject, objectAt, objectsAt, sameJson } from "../../api/json.ts";
import { keyOf, UNNAMED_POOL } from "../../api/names.ts";
import { objectKey } from "../../api/objects.ts";
import { declaredSet, gatedKey, withDeclaredSet } from "../../api/stateful-set.ts";
import type { Manifests } from "../build/manifests.ts";
import { claimTemplateName } from "../build/merge.ts";
import type { Draft } from "./draft.ts";
import type { Step } from "./splice.ts";
import { type Declared, removeItem, removeManifest, setField } from "./written.ts";

const REFUSAL = "Nothing was changed, because the edited files would be invalid:";

/**
 * Edits the draft until it declares the `wanted` Workloads in place of their namesakes, and none of the `finished`
 * Operations. It throws unless reading the result back gives exactly that.
 */
export async function fold(
  draft: Draft,
  before: Manifests,
  wanted: readonly Workload[],
  finished: readonly Operation[],
): Promise<void> {
  const targets = new Map(wanted.map((workload) => [keyOf(workload), workload]));
  const pairs = (manifests: Manifests) =>
    workloadsInFull(manifests).flatMap((current) => {
      const target = targets.get(keyOf(current));
      return target ? [{ current, target }] : [];
    });

  for (const { current, target } of pairs(before)) {
    await foldSpec(draft, current, target);
    const holder = declaredSet(current, before.objects) ?? declared(current);
    await foldPools(draft, holder, current, target, (pool) => pool.name === UNNAMED_POOL);
  }
  // Named pools have just inherited those edits, so what they need shows only now.
  for (const { current, target } of pairs(await draft.load(REFUSAL))) {
    await foldPools(draft, declared(current), current, target, (pool) => pool.name !== UNNAMED_POOL);
  }
  for (const operation of finished) await removeManifest(draft, { ...operation, kind: "Operation" });

  const expected = {
    workloads: workloadsInFull(before).map((workload) => targets.get(keyOf(workload)) ?? workload),
    operations: before.operations.filter((operation) => !finished.includes(operation)),
    objects: before.objects,
  };
  const after = await draft.load(REFUSAL);
  // What a gated StatefulSet says is compared as part of its Workload.
  const edited = new Set(wanted.map(gatedKey));
  const objects = after.objects.map((one, index) => (edited.has(objectKey(one)) && before.objects[index]) || one);
  verify(expected, { ...after, workloads: workloadsInFull(after), objects });
}

export function workloadsInFull({ workloads, objects }: Manifests): readonly Workload[] {
  return workloads.map((workload) => withDeclaredSet(workload, declaredSet(workload, objects)));
}

function declared(workload: Workload): Declared {
  return { ...workload, kind: "Workload" };
}

async function foldSpec(draft: Draft, current: Workload, target: Workload): Promise<void> {
  const offline = ["spec", "offlineInstances"];
  if (current.stopped !== target.stopped) await setField(draft, declared(current), ["spec", "stopped"], target.stopped);
  for (const item of target.offlineInstances.filter((name) => !current.offlineInstances.includes(name))) {
    await setField(draft, declared(current), [...offline, { item }], item);
  }
  for (const item of current.offlineInstances.filter((name) => !target.offlineInstances.includes(name))) {
    await removeItem(draft, declared(current), offline, item);
  }
}

async function foldPools(
  draft: Draft,
  holder: Declared,
  current: Workload,
  target: Workload,
  picks: (pool: Pool) => boolean,
): Promise<void> {
  for (const [index, pool] of current.pools.entries()) {
    const base: Step[] = pool.name === UNNAMED_POOL ? ["spec"] : ["spec", "pools", { item: { name: pool.name } }];
    for (const [path, value] of picks(pool) ? differences(pool, target.pools[index] ?? pool) : []) {
      await setField(draft, holder, [...base, ...path], value);
    }
  }
}

type Edit = readonly [path: readonly Step[], value: Json];

/** Over the fields that an Operation can decide. A null keeps a pool from inheriting one. */
function differences(current: Pool, target: Pool): Edit[] {
  const edits: Edit[] = current.replicas === target.replicas ? [] : [[["replicas"], target.replicas]];
  const compare = (item: readonly Step[], old: JsonObject, next: JsonObject | undefined, ...map: string[]) => {
    for (const key of Object.keys({ ...objectAt(old, ...map), ...objectAt(next, ...map) })) {
      const value = at(next, ...map, key);
      if (at(old, ...map, key) !== value) edits.push([[...item, ...map, key], value ?? null]);
    }
  };
  objectsAt(current.template, "spec", "containers").forEach((container, index) => {
    const item = ["template", "spec", "containers", { item: { name: container.name } }];
    const next = objectsAt(target.template, "spec", "containers")[index];
    for (const side of ["requests", "limits"]) compare(item, container, next, "resources", side);
  });
  current.volumes.forEach((claim, index) => {
    const item = ["volumeClaimTemplates", { item: { metadata: { name: claimTemplateName(claim) } } }];
    compare(item, claim, target.volumes[index], "spec", "resources", "requests");
  });
  return edits;
}

function verify(expected: Manifests, actual: Manifests): void {
  const meaning = (item: object | undefined) => ({ ...item, origin: undefined, problems: undefined });
  for (const list of ["workloads", "operations", "objects"] as const) {
    const length = Math.max(expected[list].length, actual[list].length);
    for (let index = 0; index < length; index++) {
      const item = expected[list][index] ?? actual[list][index];
      if (!item || sameJson(meaning(expected[list][index]), meaning(actual[list][index]))) continue;
      throw new Failure(
        `${item.origin.file}: nothing was changed, because ${item.name} would not read back as intended. An anchor or a kustomize patch may decide the same field; edit the file yourself.`,
      );
    }
  }
}
