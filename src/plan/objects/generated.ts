import { comparedBody, isSecret, visibleBody } from "../../api/bodies/object-body.ts";
import { hasConsent } from "../../api/bodies/retention.ts";
import { isGenerated } from "../../api/bodies/stand-ins.ts";
import type { InventoryObject } from "../../api/inventory.ts";
import { type JsonObject, objectAt, own } from "../../api/json.ts";
import { parseKey } from "../../api/names.ts";
import type { DeclaredObject, ObjectName, ObservedObject } from "../../api/objects.ts";
import type { Draft } from "./draft.ts";
import { describeHold, listSome } from "./guard.ts";

// A password that a chart has generated exists only in the cluster, and the volumes that were made with it need it for
// as long as they last. So it is guarded as they are, even once the Pods no longer read it.

/** The keys of a Secret whose values are generated. `body` is as it may be shown. */
export function generatedKeys(name: ObjectName, body: JsonObject | undefined): readonly string[] {
  const data = isSecret(name) ? objectAt(body, "data") : {};
  return Object.keys(data).filter((key) => isGenerated(data[key]));
}

/** The key of the Workload whose volumes were made with the object's generated values, while it has volumes. */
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
  const hasGenerated = generatedKeys(name, own(draft.cluster.live, key)?.body).length > 0;
  return hasGenerated ? draft.ownersOf(key).find(({ hasVolumes }) => hasVolumes)?.key : undefined;
}

/** Why an update of the Secret needs consent: it would take away a generated value that volumes were made with. */
export function heldLossOfValues(
  draft: Draft,
  object: DeclaredObject,
  live: ObservedObject | undefined,
  entry: InventoryObject | undefined,
): string | undefined {
  if (entry?.madeFor === undefined) return undefined;
  const declared = objectAt(visibleBody(comparedBody(object.body)), "data");
  const written = objectAt(object.body, "data");
  const lost = generatedKeys(object, live?.body).filter(
    (key) => (own(declared, key) ?? own(written, key)) === undefined,
  );
  const owner = parseKey(entry.madeFor);
  if (lost.length === 0 || [owner, object].some((name) => hasConsent(draft.desired.policy, name))) return undefined;
  draft.awaitConsent.push(owner, object);
  const reason = `the volumes of Workload ${entry.madeFor} were made with it, and git has no copy`;
  return describeHold(`removing the generated ${listSome(lost)}`, { reason, names: [owner] });
}
