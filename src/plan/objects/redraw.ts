import { appliedDigest } from "../../api/bodies/object-body.ts";
import { hasConsent } from "../../api/bodies/retention.ts";
import { own } from "../../api/json.ts";
import { parseKey } from "../../api/names.ts";
import { describeObject, groupKind } from "../../api/objects.ts";
import type { Catalogue, Listed } from "./catalogue.ts";
import type { Draft } from "./draft.ts";
import { describeHold } from "./guard.ts";
import { podSpecsOf } from "./references.ts";
import type { Subject } from "./subject.ts";

/** Whether the object is in the cluster with the generated values that its manifest has now. */
function holds({ cluster, stored }: Draft, { key, object }: Listed): boolean {
  const live = own(cluster.live, key);
  return live !== undefined && !live.lostValue && own(stored.objects, key)?.applied === appliedDigest(object.body);
}

/** What has volumes that were made with the object's generated values. A new object's are new to those that run. */
function volumesOf(draft: Draft, { listed }: Catalogue, { object, entry }: Subject): string | undefined {
  const isNew = entry?.uid === undefined;
  if (!isNew && entry.madeFor !== undefined) return entry.madeFor;
  const found = listed.find(({ key, object: other }) => {
    if (other.release !== object.release) return false;
    const isLive = own(draft.cluster.live, key) !== undefined;
    // An installation may find the claims of an earlier one.
    if (draft.cluster.claimed?.includes(key)) return !isNew || (!isLive && !own(draft.stored.objects, key)?.uid);
    return !isNew && isLive && groupKind(other) === "/PersistentVolumeClaim";
  });
  return found && describeObject(found.object);
}

/**
 * Why the object may not be applied: that would draw a value again which is gone from every object, while volumes that
 * were made with it remain. One in a Pod's template lives on in the Pods, or is there to restart them.
 */
export function heldRedraw(draft: Draft, catalogue: Catalogue, subject: Subject): string | undefined {
  const { object, live, entry } = subject;
  if (!object.generated?.length || (live && !live.lostValue) || podSpecsOf(object.body).length > 0) return undefined;
  const others = catalogue.listed.filter(
    (item) => item.object.generated && item.key !== subject.key && holds(draft, item),
  );
  const isGone = object.generated.some((id) => !others.some((item) => item.object.generated?.includes(id)));
  const volumes = isGone ? volumesOf(draft, catalogue, subject) : undefined;
  const names = [object, ...(entry?.madeFor === undefined ? [] : [parseKey(entry.madeFor)])];
  if (volumes === undefined || names.some((name) => hasConsent(draft.desired.policy, name))) return undefined;
  draft.awaitConsent.push(...names);
  const reason = `the volumes of ${volumes} were made with the old value. Restore the object from a backup, give the chart that value, or delete the volumes`;
  return describeHold("has lost a generated value, and drawing a new one", { reason, names: [object] });
}
