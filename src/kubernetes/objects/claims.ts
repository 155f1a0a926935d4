import { objectAt, objectsAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { Session } from "../session.ts";
import type { Items, Selection, Unreadable } from "../wire/cache.ts";
import { CLAIMS } from "../wire/resource.ts";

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
