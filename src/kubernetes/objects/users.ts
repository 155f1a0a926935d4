import { podNeeds } from "../../api/bodies/pod-needs.ts";
import { isList, type JsonObject, numberAt, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS } from "../../api/names.ts";
import { type ObjectName, objectKey } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Items, Selection } from "../wire/cache.ts";
import {
  hasFinished,
  isTerminating,
  labelOf,
  nameOf,
  namespaceOf,
  PODS,
  REPLICA_SETS,
  type Resource,
} from "../wire/resource.ts";

/** The `objectKey` of what a Pod or ReplicaSet belongs to. A Deployment's ReplicaSets are named for it and a hash. */
export function controllerOf(object: JsonObject, itself: Pick<ObjectName, "apiVersion" | "kind">): string {
  const owner = objectsAt(object, "metadata", "ownerReferences").find(({ controller }) => controller);
  const [namespace, hash] = [namespaceOf(object), labelOf(object, "pod-template-hash")];
  if (!owner) return objectKey({ ...itself, namespace, name: nameOf(object) });
  const [apiVersion = "", kind = "", name = ""] = ["apiVersion", "kind", "name"].map((key) => stringAt(owner, key));
  return kind === "ReplicaSet" && hash
    ? objectKey({ apiVersion, kind: "Deployment", namespace, name: name.slice(0, -hash.length - 1) })
    : objectKey({ apiVersion, kind, namespace, name });
}

/** `specOf` gives nothing for one that will start no container again. */
function needsOf(resource: Resource, specOf: (object: JsonObject) => JsonObject | undefined): Selection {
  return {
    trim: (object) => {
      const { name, namespace, uid, resourceVersion } = objectAt(object, "metadata");
      const needs = podNeeds(namespaceOf(object), (!isTerminating(object) && specOf(object)) || {});
      return {
        metadata: { name, namespace, uid, resourceVersion },
        controller: controllerOf(object, resource),
        source: labelOf(object, LABELS.source),
        needs: needs.filter(({ optional }) => !optional).map(({ key }) => key),
      };
    },
    significant: ({ needs }) => needs,
  };
}

const USERS: readonly (readonly [Resource, Selection])[] = [
  [PODS, needsOf(PODS, (pod) => (hasFinished(pod) ? undefined : objectAt(pod, "spec")))],
  [
    REPLICA_SETS,
    needsOf(REPLICA_SETS, (set) =>
      numberAt(set, "spec", "replicas") === 0 ? undefined : objectAt(set, "spec", "template", "spec"),
    ),
  ],
];

const byNeed = memoised((items: Items) => {
  const users = new Map<unknown, Set<JsonObject>>();
  for (const item of items.values()) {
    for (const key of isList(item.needs) ? item.needs : []) users.set(key, (users.get(key) ?? new Set()).add(item));
  }
  return users;
});

/**
 * The controllers of the Pods and live ReplicaSets that need an object, apart from this name's own instances, which
 * the engine knows. A role that forbids a list is taken at its word, or it could never prune.
 */
export async function usersOf(
  { cache, source }: Session,
  name: ObjectName,
): Promise<readonly string[] | { readonly unreadable: string }> {
  const found = new Set<string>();
  for (const [resource, selection] of USERS) {
    const listing = await cache.list(resource, name.namespace, selection);
    if ("unreadable" in listing && listing.status !== 403) return listing;
    for (const user of "items" in listing ? (byNeed(listing.items).get(objectKey(name)) ?? []) : []) {
      if (user.source !== source) found.add(String(user.controller));
    }
  }
  return [...found].sort();
}
