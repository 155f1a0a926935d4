import { type JsonObject, objectAt, own, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { ClusterView, ObservedClaim, ObservedWorkload } from "../../api/observed.ts";
import { identityOf, withoutVersion } from "../selections.ts";
import type { Session } from "../session.ts";
import type { Items, Selection } from "../wire/cache.ts";
import { VOLUMES } from "../wire/resource.ts";

const VOLUME_SELECTION: Selection = {
  trim: (volume) => ({
    metadata: identityOf(volume),
    claim: stringAt(volume, "spec", "claimRef", "uid"),
    reach: objectAt(volume, "spec", "nodeAffinity", "required"),
  }),
  significant: withoutVersion,
};

const reachByClaim = memoised(
  (volumes: Items): ReadonlyMap<unknown, JsonObject> =>
    new Map([...volumes.values()].map((volume) => [volume.claim, objectAt(volume, "reach")])),
);

/**
 * Tells which nodes can mount the claims of the Pods whose own node is cordoned or tainted, since their next Pods may
 * need another. Volumes are listed only while there is such a Pod.
 */
export async function withReach(
  { cache }: Session,
  workloads: ClusterView["workloads"],
  nodes: ClusterView["nodes"] = [],
): Promise<ClusterView["workloads"]> {
  const closed = new Set(nodes.flatMap(({ name, cordoned, taints }) => (cordoned || taints.length > 0 ? name : [])));
  const mayMove = ({ pods }: ObservedWorkload, { bound, instance = "" }: ObservedClaim): boolean =>
    bound && closed.has(own(pods, instance)?.node ?? "");
  const concerned = Object.entries(closed.size > 0 ? workloads : {}).filter(([, workload]) =>
    Object.values(workload.claims).some((claim) => mayMove(workload, claim)),
  );
  const listing = concerned.length > 0 ? await cache.list(VOLUMES, "", VOLUME_SELECTION) : undefined;
  if (!listing || !("items" in listing)) return workloads;
  const told = concerned.map(([key, workload]) => {
    const claims = Object.entries(workload.claims).map(([name, claim]) => [
      name,
      mayMove(workload, claim) ? { ...claim, reach: reachByClaim(listing.items).get(claim.uid) } : claim,
    ]);
    return [key, { ...workload, claims: Object.fromEntries(claims) }];
  });
  return { ...workloads, ...Object.fromEntries(told) };
}
