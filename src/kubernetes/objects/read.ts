import { type JsonObject, objectsAt, stringAt } from "../../api/json.ts";
import { groupOf, type ObjectName, objectKey } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Listing } from "../wire/cache.ts";
import type { Lookup } from "../wire/discovery.ts";
import { withWritesToo } from "../wire/forbidden.ts";
import { objectPath, type Resource } from "../wire/resource.ts";

type Kind = Pick<ObjectName, "apiVersion" | "kind">;

/** The kind in its version or, since an object outlives the version that it was applied in, in any that is served. */
export async function locate({ client, discovery }: Session, { apiVersion, kind }: Kind): Promise<Lookup> {
  const exact = await discovery.resolve(apiVersion, kind);
  const group = groupOf(apiVersion);
  if (!("missing" in exact) || group === "") return exact;
  const reply = await client.request({ method: "GET", path: `/apis/${encodeURIComponent(group)}` });
  if (!reply.ok && reply.status !== 404) return { unreadable: `cannot discover ${group}: ${reply.message}` };
  for (const version of objectsAt(reply.body, "versions")) {
    const other = await discovery.resolve(stringAt(version, "groupVersion") ?? "", kind);
    if (!("missing" in other)) return other;
  }
  return exact;
}

/** What was read, by `objectKey`. An object that is in neither map does not exist. */
export interface Reading {
  readonly live: Map<string, JsonObject>;
  readonly unreadable: Map<string, string>;
  /** Some objects were read one by one, so no watch follows them. */
  unwatched?: true;
}

/** Up to so many objects of a kind are read by name where listing it is forbidden. */
const FEW = 20;

async function readByName(
  session: Session,
  resource: Resource,
  name: ObjectName,
  why: string,
  into: Reading,
): Promise<void> {
  const reply = await session.client.request({ method: "GET", path: objectPath({ resource, ...name }) });
  if (reply.ok) into.live.set(objectKey(name), reply.body);
  else if (reply.status !== 404) into.unreadable.set(objectKey(name), why);
  into.unwatched = true;
}

/** Reads objects of one kind with one list for each namespace. */
export async function readKind(
  session: Session,
  resource: Resource,
  names: ReadonlyMap<string, ObjectName>,
  into: Reading,
): Promise<void> {
  const listings = await session.cache.listIn(
    resource,
    [...names.values()].map(({ namespace }) => namespace),
  );
  const hasStatus = (status: number) => (listing: Listing | undefined) =>
    listing && "status" in listing && listing.status === status;
  if ([...listings.values()].some(hasStatus(404))) {
    session.discovery.forget(resource.apiVersion);
    if ("missing" in (await locate(session, resource))) return;
  }
  const forbidden = [...names.values()].filter(({ namespace }) => hasStatus(403)(listings.get(namespace))).length;
  const single: Promise<void>[] = [];
  for (const [key, name] of names) {
    const listing = listings.get(name.namespace) ?? { unreadable: "it was not listed", status: 0 };
    const found = "items" in listing ? listing.items.get(name.name) : undefined;
    if (found) into.live.set(key, found);
    if ("items" in listing) continue;
    const why = withWritesToo(listing.unreadable);
    if (listing.status === 403 && forbidden <= FEW) single.push(readByName(session, resource, name, why, into));
    else into.unreadable.set(key, why);
  }
  await Promise.all(single);
}
