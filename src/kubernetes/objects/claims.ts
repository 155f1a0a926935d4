import { volumeName } from "../../api/bodies/volumes.ts";
import type { Desired } from "../../api/desired.ts";
import { objectAt, objectsAt, own } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { claimName, ordinalIn } from "../../api/names.ts";
import { type ObservedObjects, objectKey } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Items, Selection, Unreadable } from "../wire/cache.ts";
import { CLAIMS, isTerminating, nameOf } from "../wire/resource.ts";

const OWNERS: Selection = {
  metadataOnly: true,
  significant: (claim) => objectAt(claim, "metadata").ownerReferences,
};

const ownersIn = memoised(
  (claims: Items) =>
    new Set(
      [...claims.values()].flatMap((claim) => objectsAt(claim, "metadata", "ownerReferences").map(({ uid }) => uid)),
    ),
);

/**
 * Whether Kubernetes would delete a claim along with the object, as it does those that an operator made for a custom
 * resource. A role that forbids the list is taken at its word.
 */
export async function ownsClaims({ cache }: Session, namespace: string, uid: string): Promise<boolean | Unreadable> {
  const listing = await cache.list(CLAIMS, namespace, OWNERS);
  if ("items" in listing) return ownersIn(listing.items).has(uid);
  return listing.status === 403 ? false : listing;
}

const generating = memoised((objects: Desired["objects"]) => objects.filter(({ generated }) => generated?.length));

/** The declared StatefulSets that have claims, in the releases where a generated value may be gone. They may be gone too. */
export async function claimedSets(
  { cache }: Session,
  { objects }: Desired,
  live: ObservedObjects["live"],
): Promise<string[]> {
  const lacking = generating(objects).filter((object) => {
    const found = own(live, objectKey(object));
    return !found || found.lostValue;
  });
  const releases = new Set(lacking.map(({ release }) => release));
  const sets =
    releases.size > 0 ? objects.filter(({ kind, release }) => kind === "StatefulSet" && releases.has(release)) : [];
  const found = sets.map(async (set) => {
    const prefixes = objectsAt(set.body, "spec", "volumeClaimTemplates").map((one) =>
      claimName(volumeName(one), `${set.name}-`),
    );
    if (prefixes.length === 0) return [];
    const listing = await cache.list(CLAIMS, set.namespace, OWNERS);
    // Where claims cannot be listed, a StatefulSet that exists is taken to have them.
    if (!("items" in listing)) return own(live, objectKey(set)) ? objectKey(set) : [];
    const names = [...listing.items.values()].filter((claim) => !isTerminating(claim)).map(nameOf);
    return names.some((name) => prefixes.some((prefix) => ordinalIn(name, prefix) !== undefined)) ? objectKey(set) : [];
  });
  return (await Promise.all(found)).flat();
}
