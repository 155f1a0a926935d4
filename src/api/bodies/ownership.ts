import { isObject, type Json, type JsonObject, objectAt, objectsAt, stringAt } from "../json.ts";
import { byName, isDefault } from "./object-diff.ts";

export const FIELD_MANAGER = "pawl";

/** One field manager's share of a field, from `metadata.managedFields`. */
export interface Owner {
  readonly manager: string;
  readonly subresource?: string;
  /** It uses server-side apply, so it owns what it declared and no defaults. */
  readonly applies: boolean;
  /** What it owns below the field, in Kubernetes' `FieldsV1` form. Empty if it owns the field as a whole. */
  readonly fields: JsonObject;
}

export function ownersOf(live: JsonObject): readonly Owner[] {
  return objectsAt(live, "metadata", "managedFields").map((entry) => ({
    manager: stringAt(entry, "manager") ?? "unknown",
    subresource: stringAt(entry, "subresource"),
    applies: entry.operation === "Apply",
    fields: objectAt(entry, "fieldsV1"),
  }));
}

export function isPawl({ manager, subresource }: Owner): boolean {
  return manager === FIELD_MANAGER && !subresource;
}

const PREDECESSORS = new Set([
  "kustomize-controller",
  "helm",
  "helm-controller",
  "argocd-controller",
  "argocd-application-controller",
  "kubectl",
  "kubectl-client-side-apply",
  "kubectl-last-applied",
]);

/** A tool that applies whole manifests, and whose place pawl takes when it adopts an object. */
export function isPredecessor({ manager, subresource }: Pick<Owner, "manager" | "subresource">): boolean {
  return PREDECESSORS.has(manager) && !subresource;
}

function below(owners: readonly Owner[], element: string): readonly Owner[] {
  const found: Owner[] = [];
  owners.forEach(({ manager, subresource, applies, fields: above }) => {
    const fields = above[element];
    if (isObject(fields)) found.push({ manager, subresource, applies, fields });
  });
  return found;
}

export function ownersOfField(owners: readonly Owner[], key: string): readonly Owner[] {
  return owners.length === 0 ? owners : below(owners, `f:${key}`);
}

/** Whether the parts of a map or list have owners of their own. */
export function isGranular(owners: readonly Owner[]): boolean {
  return owners.some(({ fields }) => Object.keys(fields).some((element) => element !== "."));
}

/** A list whose items are told apart by key fields, or by their whole value. */
export interface KeyedList {
  readonly keys: readonly string[];
  /** The live item that a declared one stands for. */
  match(declared: Json, live: readonly Json[]): Json | undefined;
  ownersOf(item: Json): readonly Owner[];
  label(item: Json): string;
}

/** The owners' field sets name the keys, so no schema is needed. */
export function keyedList(owners: readonly Owner[]): KeyedList {
  const elements = [...new Set(owners.flatMap(({ fields }) => Object.keys(fields)))]
    .filter((element) => /^[kv]:/.test(element))
    .map((element): { element: string; identity: Json } => ({ element, identity: JSON.parse(element.slice(2)) }));
  const keys = [...new Set(elements.flatMap(({ identity }) => (isObject(identity) ? Object.keys(identity) : [])))];
  const same = (partial: Json, whole: Json) =>
    isObject(partial) && isObject(whole)
      ? keys.every((key) => partial[key] === whole[key] || (partial[key] === undefined && isDefault(key, whole[key])))
      : partial === whole;
  const similar = (partial: Json, whole: Json) =>
    isObject(partial) && isObject(whole) && keys.every((key) => (partial[key] ?? whole[key]) === whole[key]);
  return {
    keys,
    match: (declared, live) =>
      live.find((item) => same(declared, item)) ??
      live.find((item) => similar(declared, item) && isObject(item) && item.protocol === undefined),
    ownersOf: (item) =>
      elements
        .filter(({ identity }) => same(item, identity) || same(identity, item))
        .flatMap(({ element }) => below(owners, element)),
    label: (item) =>
      isObject(item) ? (stringAt(item, "name") ?? keys.flatMap((key) => item[key] ?? []).join("/")) : String(item),
  };
}

/** For a list that nobody owns, such as a Pod's containers seen from its template: names are the only keys known. */
export function namedList(declared: readonly Json[]): KeyedList | undefined {
  if (!byName(declared)) return undefined;
  const label = (item: Json) => stringAt(item, "name") ?? "";
  return {
    keys: ["name"],
    label,
    ownersOf: () => [],
    match: (item, live) => live.find((other) => label(other) === label(item)),
  };
}
