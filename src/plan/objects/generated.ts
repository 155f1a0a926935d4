import { isSecret, withStringDataEncoded } from "../../api/bodies/object-body.ts";
import { podNeeds } from "../../api/bodies/pod-needs.ts";
import { hasConsent } from "../../api/bodies/retention.ts";
import { hiddenFields, isGenerated } from "../../api/bodies/stand-ins.ts";
import { type InventoryObject, inventoryName } from "../../api/inventory.ts";
import { type JsonObject, objectAt, objectsAt, own } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { keyOf, parseKey } from "../../api/names.ts";
import {
  type DeclaredObject,
  type ObjectName,
  type ObservedObject,
  type ObservedObjects,
  objectKey,
} from "../../api/objects.ts";
import { pointerTo } from "../../api/pointer.ts";
import type { Draft } from "./draft.ts";
import { describeHold, listSome } from "./guard.ts";

// A password that a chart has generated exists only in the cluster, and the volumes that were made with it need it for
// as long as they last. So it is guarded as they are, even once the Pods no longer read it.

/** The keys of a Secret whose values are generated. `body` is as it may be shown. */
export function generatedKeys(name: ObjectName, body: JsonObject | undefined): readonly string[] {
  const data = isSecret(name) ? objectAt(body, "data") : {};
  return Object.keys(data).filter((key) => isGenerated(data[key]));
}

/** By `objectKey`: the `namespace/name` of a live StatefulSet that has volumes, and whose Pods read that object. */
const readersIn = memoised((live: ObservedObjects["live"]) => {
  const entries = Object.entries(live).flatMap(([key, { body }]) => {
    if (!key.startsWith("apps/StatefulSet/")) return [];
    const set = inventoryName(key, { apiVersion: "apps/v1" });
    const needs = podNeeds(set.namespace, objectAt(body, "spec", "template", "spec")).map((need) => need.key);
    const hasClaims = objectsAt(body, "spec", "volumeClaimTemplates").length > 0;
    const hasVolumes = hasClaims || needs.some((need) => need.startsWith("/PersistentVolumeClaim/"));
    return hasVolumes ? needs.map((need) => [need, keyOf(set)] as const) : [];
  });
  return new Map(entries);
});

/**
 * The key of the Workload whose volumes were made with the object's generated values, while it has volumes. With no
 * Workload, as after a hand-back, it is that of the StatefulSet.
 */
export function madeFor(
  draft: Draft,
  key: string,
  name: ObjectName,
  entry: Pick<InventoryObject, "madeFor"> | undefined,
): string | undefined {
  if (!isSecret(name)) return undefined;
  const noted = draft.factsOf(entry?.madeFor ?? "");
  const unknown = noted && own(draft.observed.workloads, noted.key)?.unreadable !== undefined;
  if (noted?.hasVolumes || unknown) return noted?.key;
  const live = own(draft.cluster.live, key);
  if (generatedKeys(name, live?.body).length === 0) return undefined;
  const found = draft.ownersOf(key).find(({ hasVolumes }) => hasVolumes)?.key ?? readersIn(draft.cluster.live).get(key);
  // Its Pods may have stopped reading it, by the same slip that would lose it.
  const set = own(draft.cluster.live, `apps/StatefulSet/${entry?.madeFor}`);
  return found ?? (set && objectsAt(set.body, "spec", "volumeClaimTemplates").length > 0 ? entry?.madeFor : undefined);
}

/** The generated keys that the manifest drops, blanks, or leaves to a default. A value that git gives is meant. */
function lostKeys({ desired }: Draft, object: DeclaredObject, live: ObservedObject | undefined): readonly string[] {
  const [data, hidden] = [objectAt(withStringDataEncoded(object.body), "data"), hiddenFields(object.body)];
  const given = (desired.releases ?? []).flatMap(({ record }) => Object.keys(record.given ?? {}));
  const isGiven = (key: string) => given.includes(pointerTo(`${objectKey(object)}/data`, key));
  const before = generatedKeys(object, live?.body);
  // A URL follows the password that is given beside it. What is no longer a Chart's is written as it is.
  const isMeant = object.release === undefined || before.some(isGiven);
  return before.filter((key) => !own(data, key) || !(own(hidden, pointerTo("/data", key)) ?? isMeant));
}

/** Why an update of the Secret needs consent: it would take away a generated value that volumes were made with. */
export function heldLossOfValues(
  draft: Draft,
  object: DeclaredObject,
  live: ObservedObject | undefined,
  entry: InventoryObject | undefined,
): string | undefined {
  if (entry?.madeFor === undefined) return undefined;
  const [lost, owner] = [lostKeys(draft, object, live), parseKey(entry.madeFor)];
  if (lost.length === 0 || [owner, object].some((name) => hasConsent(draft.desired.policy, name))) return undefined;
  draft.awaitConsent.push(owner, object);
  const reason = `the volumes of ${entry.madeFor} were made with it, and git has no copy`;
  return describeHold(`removing the generated ${listSome(lost)}`, { reason, names: [owner] });
}
