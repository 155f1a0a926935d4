import { inventoryName } from "../../api/inventory.ts";
import { own, stringAt } from "../../api/json.ts";
import { parseKey } from "../../api/names.ts";
import { describeObject, groupKind, NAMESPACE, type ObjectName, objectKey } from "../../api/objects.ts";
import type { Catalogue } from "./catalogue.ts";
import type { Draft } from "./draft.ts";
import { stayingController } from "./users.ts";

export interface Contents {
  readonly label: string;
  /** It is being pruned itself, so waiting is enough. */
  readonly leaving: boolean;
}

function membership(draft: Draft, container: ObjectName): (name: ObjectName) => boolean {
  if (groupKind(container) === NAMESPACE) return ({ namespace }) => namespace === container.name;
  const group = container.name.slice(container.name.indexOf(".") + 1);
  const kind = stringAt(own(draft.cluster.live, objectKey(container))?.body, "spec", "names", "kind");
  return (name) => groupKind(name) === `${group}/${kind ?? name.kind}`;
}

function workloadsIn(draft: Draft, namespace: string): readonly Contents[] {
  return [...draft.workloads]
    .filter(([key]) => parseKey(key).namespace === namespace)
    .map(([key, { removal }]) => {
      if (removal?.verdict !== "allowed") return { label: `Workload ${key}`, leaving: false };
      const { record, claims = {} } = own(draft.observed.workloads, key) ?? {};
      const retained =
        record?.retention.whenDeleted !== "Delete" || record.deleted === true
          ? Object.values(claims).some(({ owner, terminating }) => owner === "ours" && !terminating)
          : false;
      return retained
        ? { label: `the retained volumes of Workload ${key}`, leaving: false }
        : { label: `Workload ${key}`, leaving: true };
    });
}

function foreignIn({ cluster, stored }: Draft, holds: (name: ObjectName) => boolean): string | undefined {
  const kept = Object.entries(cluster.foreignKept ?? {}).filter(([key]) => !own(stored.objects, key));
  for (const [key, owner] of [...Object.entries(cluster.foreign ?? {}), ...kept]) {
    const name = inventoryName(key, { apiVersion: `${key.slice(0, key.indexOf("/"))}/v1` });
    if (holds(name)) return `${describeObject(name)} of --name ${owner}`;
  }
  return undefined;
}

/** A resource of this definition that pawl would not create again with it, or must not delete. */
export function lostWith(draft: Draft, definition: ObjectName): string | undefined {
  if (draft.cluster.foreignUnreadable !== undefined) return "whatever another --name has of that kind";
  const holds = membership(draft, definition);
  for (const [key, entry] of Object.entries(draft.stored.objects)) {
    const [name, live] = [inventoryName(key, entry), own(draft.cluster.live, key)];
    const protectedOne = entry.prune === false || live?.keep || (entry.removal && entry.removal.verdict !== "allowed");
    if (live && holds(name) && protectedOne) return `${describeObject(name)}, which is not to be pruned,`;
  }
  return foreignIn(draft, holds);
}

/** Something known to pawl that deleting a Namespace or a CustomResourceDefinition would take along. */
export function contentsOf(draft: Draft, catalogue: Catalogue, container: ObjectName): Contents | undefined {
  const isNamespace = groupKind(container) === NAMESPACE;
  if (isNamespace && container.name === draft.cluster.stateNamespace) {
    return { label: "pawl's own inventory", leaving: false };
  }
  const holds = membership(draft, container);
  const found: Contents[] = isNamespace ? [...workloadsIn(draft, container.name)] : [];
  for (const { object } of catalogue.listed) {
    if (holds(object)) return { label: `${describeObject(object)}, which is declared,`, leaving: false };
  }
  const foreign = foreignIn(draft, holds);
  if (foreign) return { label: foreign, leaving: false };
  for (const [key, entry] of draft.objects) {
    const name = inventoryName(key, entry);
    const leaving = entry.removal?.verdict === "allowed" && stayingController(draft, key) === undefined;
    if (holds(name)) found.push({ label: describeObject(name), leaving });
  }
  return found.find(({ leaving }) => !leaving) ?? found[0];
}
