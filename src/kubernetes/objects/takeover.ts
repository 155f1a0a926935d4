import { FIELD_MANAGER, isPredecessor } from "../../api/bodies/ownership.ts";
import {
  at,
  isList,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
  objectsAt,
  own,
  sameJson,
  stringAt,
} from "../../api/json.ts";
import { findItem, isEmpty, union } from "../wire/field-set.ts";

function isOurs(entry: JsonObject): boolean {
  return entry.manager === FIELD_MANAGER && entry.operation === "Apply" && !entry.subresource;
}

/** A predecessor may also be the object's controller, and keeps what it set as such. */
function split(fields: JsonObject): { readonly declared: JsonObject; readonly controlled: JsonObject } {
  const { "f:status": status, "f:metadata": metadata, ...content } = fields;
  const { "f:finalizers": finalizers, "f:ownerReferences": references, ...written } = objectAt(metadata);
  const kept = {
    ...(finalizers !== undefined && { "f:finalizers": finalizers }),
    ...(references !== undefined && { "f:ownerReferences": references }),
  };
  return {
    declared: { ...content, ...(!isEmpty(written) && { "f:metadata": written }) },
    controlled: { ...(status !== undefined && { "f:status": status }), ...(!isEmpty(kept) && { "f:metadata": kept }) },
  };
}

function inherit(entries: readonly JsonObject[], apiVersion: string): readonly JsonObject[] {
  const ours = entries.find(isOurs);
  let fields = ours && objectAt(ours, "fieldsV1");
  const others = entries.flatMap((entry) => {
    const manager = { manager: stringAt(entry, "manager") ?? "", subresource: stringAt(entry, "subresource") };
    if (!isPredecessor(manager)) return entry === ours ? [] : [entry];
    const { declared, controlled } = split(objectAt(entry, "fieldsV1"));
    if (!isEmpty(declared)) fields = union(fields ?? {}, declared);
    return isEmpty(controlled) ? [] : [{ ...entry, fieldsV1: controlled }];
  });
  if (!fields || fields === ours?.fieldsV1) return entries;
  return [
    { manager: FIELD_MANAGER, operation: "Apply", apiVersion, fieldsType: "FieldsV1", ...ours, fieldsV1: fields },
    ...others,
  ];
}

/** Others may have entries of their own in these, which outlive pawl's. */
const SHARED_MAPS = new Set(["f:metadata", "f:labels", "f:annotations", "f:data", "f:binaryData"]);

function declaredAt(body: Json | undefined, element: string): Json | undefined {
  return element.startsWith("f:") ? at(body, element.slice(2)) : findItem(body, JSON.parse(element.slice(2)));
}

/** `theirs` without the fields that pawl owns too, and that `body` no longer declares. */
function release(theirs: JsonObject, ours: JsonObject, body: Json | undefined): JsonObject {
  const kept = Object.entries(theirs).flatMap(([element, value]) => {
    const [below, shared] = [objectAt(value), own(ours, element)];
    if (!/^[fkv]:/.test(element) || !isObject(shared)) return [[element, below]];
    const declared = declaredAt(body, element);
    if (declared === undefined && !isList(body) && !SHARED_MAPS.has(element) && !holdsItems(below)) return [];
    if (declared === undefined && !element.startsWith("f:")) return [];
    const rest = release(below, shared, declared);
    return isEmpty(rest) && !isEmpty(below) ? [] : [[element, rest]];
  });
  return Object.fromEntries(kept);
}

function holdsItems(fields: JsonObject): boolean {
  return Object.keys(fields).some((element) => /^[kv]:/.test(element));
}

/**
 * The `managedFields` that make an apply of `body` remove what git no longer has; undefined if they do so already.
 * The server removes a field only if nobody else owns it, and applying the value that a field has already leaves its
 * earlier owner in place: the tool that applied the object before pawl, or the command that once created it.
 */
export function takenOver(live: JsonObject, body: JsonObject, adopt: boolean): readonly JsonObject[] | undefined {
  const before = objectsAt(live, "metadata", "managedFields");
  const entries = adopt ? inherit(before, stringAt(live, "apiVersion") ?? "") : before;
  const ours = objectAt(entries.find(isOurs), "fieldsV1");
  const after = entries.flatMap((entry) => {
    if (entry.operation !== "Update" || entry.subresource) return [entry];
    const fieldsV1 = release(objectAt(entry, "fieldsV1"), ours, body);
    return isEmpty(fieldsV1) ? [] : [{ ...entry, fieldsV1 }];
  });
  return sameJson(before, after) ? undefined : after;
}
