import { comparedBody, withFieldsOf } from "../../api/bodies/object-body.ts";
import { differences } from "../../api/bodies/object-diff.ts";
import { isPawl, keyedList, type Owner, ownersOf, ownersOfField } from "../../api/bodies/ownership.ts";
import { isList, isObject, type Json, type JsonObject, own, sameJson, stringAt } from "../../api/json.ts";
import type { ApplyObject, FieldDrift } from "../../api/objects.ts";
import { formatPath, parsePath, type Segment, segmentName } from "../../api/path.ts";
import type { Session } from "../session.ts";
import type { Address } from "../wire/resource.ts";
import { managedBody } from "./projection.ts";
import { createOnTrial, sendable, withMetadata } from "./trial.ts";

/** The server picks these where a manifest does not, and any value is as good as another. */
const ALLOCATED = new Set(["clusterIP", "clusterIPs", "healthCheckNodePort", "nodePort"]);

interface Field {
  readonly value?: Json;
  readonly owners: readonly Owner[];
}

function fieldAt(object: JsonObject, path: readonly Segment[]): Field {
  return path.reduce<Field>(
    ({ value, owners }, segment) => {
      const step = segmentName(segment) ?? "";
      if (isObject(value)) return { value: own(value, step), owners: ownersOfField(owners, step) };
      const item = isList(value)
        ? (value.find((each) => stringAt(each, "name") === step) ?? value[Number(step)])
        : undefined;
      return { value: item, owners: item === undefined ? [] : keyedList(owners).ownersOf(item) };
    },
    { value: object, owners: ownersOf(object) },
  );
}

/** The fields that the plan showed as removed, and that the object still has although a new one would not. */
export async function stayedFields(
  session: Session,
  address: Address,
  change: ApplyObject,
  before: JsonObject,
  after: JsonObject,
): Promise<readonly FieldDrift[]> {
  const declared = comparedBody(change.body);
  const managed = withFieldsOf(undefined, managedBody(before, declared, change.adopt === true), change.preserve ?? []);
  const shrinks = (old?: Json, next?: Json) =>
    next === undefined || (isList(old) && isList(next) && next.length < old.length);
  const stayed = differences(managed, declared)
    .filter(({ path, before: old, after: next }) => shrinks(old, next) && !ALLOCATED.has(formatPath(path.slice(-1))))
    .map(({ path }) => ({ path, ...fieldAt(after, path) }))
    .filter(({ path, value }) => value !== undefined && sameJson(value, fieldAt(before, path).value));
  if (stayed.length === 0) return [];
  const fresh = await createOnTrial(
    session,
    address,
    withMetadata(sendable(change), { name: undefined, generateName: "trial-" }),
  );
  return stayed.flatMap(({ path, value, owners }) => {
    const manager = owners.find((owner) => !isPawl(owner))?.manager;
    const isDefault = fresh.ok ? sameJson(value, fieldAt(fresh.body, path).value) : manager === undefined;
    return isDefault ? [] : [{ field: formatPath(path), ...(manager && { manager }) }];
  });
}

export function stillThere(stayed: readonly FieldDrift[], live: JsonObject): readonly FieldDrift[] {
  return stayed.filter(({ field }) => fieldAt(live, parsePath(field) ?? []).value !== undefined);
}
