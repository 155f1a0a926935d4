import { compareWithLive } from "../../api/bodies/drift.ts";
import { comparedBody, isBuiltIn, isSecret, withSettledScope } from "../../api/bodies/object-body.ts";
import { isPawl, ownersOf } from "../../api/bodies/ownership.ts";
import { podsCanNeed } from "../../api/bodies/pod-needs.ts";
import { pruneSettingOf } from "../../api/bodies/retention.ts";
import { hasLostValue } from "../../api/bodies/spans.ts";
import { hasStandIn, lacksValues } from "../../api/bodies/stand-ins.ts";
import { uniqueValues } from "../../api/bodies/unique.ts";
import type { Desired } from "../../api/desired.ts";
import { type Inventory, inventoryName } from "../../api/inventory.ts";
import { at, extend, isList, type Json, type JsonObject, objectAt, own, sameJson } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import {
  type DeclaredObject,
  groupKind,
  kindKey,
  type ObjectName,
  type ObservedObject,
  type ObservedObjects,
  objectKey,
} from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Lookup } from "../wire/discovery.ts";
import { isTerminating, uidOf } from "../wire/resource.ts";
import { claimedSets, ownsClaims } from "./claims.ts";
import { healthOf, outdatedPods } from "./health.ts";
import { readInventories } from "./inventory.ts";
import { memoryOf } from "./memory.ts";
import { managedBody } from "./projection.ts";
import { locate, type Reading, readKind } from "./read.ts";
import { hasSurroundings, scaleOf, type Wanted, withSurroundings } from "./surroundings.ts";
import { usersOf } from "./users.ts";
import { stillThere } from "./verify.ts";

type Kinds = NonNullable<ObservedObjects["kinds"]>;

const kindsDeclaredIn = memoised(
  (objects: readonly DeclaredObject[]) => new Map(objects.map((object) => [kindKey(object), object])),
);
const declaredKey = memoised((object: DeclaredObject) => objectKey(object));

async function discoverKinds(session: Session, desired: Desired): Promise<Kinds> {
  const found = [...kindsDeclaredIn(desired.objects)].map(async ([key, { apiVersion, kind }]) => {
    const lookup = await session.discovery.resolve(apiVersion, kind);
    if (!("resource" in lookup)) session.cache.pollSoon();
    if ("unreadable" in lookup) return [];
    return [[key, "missing" in lookup ? "Missing" : lookup.resource.namespaced ? "Namespaced" : "Cluster"] as const];
  });
  return Object.fromEntries((await Promise.all(found)).flat());
}

/** By `kindKey`, then by `objectKey`. */
function wantedByKind(
  desired: Desired,
  inventory: Inventory | undefined,
  kinds: Kinds,
): Map<string, Map<string, Wanted>> {
  const wanted = new Map<string, Wanted>();
  for (const written of desired.objects) {
    const object = withSettledScope(written, kinds);
    if (!wanted.has(declaredKey(object))) wanted.set(declaredKey(object), object);
  }
  for (const [key, entry] of Object.entries(inventory?.objects ?? {})) {
    if (!wanted.has(key)) wanted.set(key, inventoryName(key, entry));
  }
  const groups = new Map<string, Map<string, Wanted>>();
  for (const [key, name] of wanted) {
    const group = groups.get(kindKey(name)) ?? new Map<string, Wanted>();
    groups.set(kindKey(name), group.set(key, name));
  }
  return groups;
}

async function readGroup(
  session: Session,
  names: ReadonlyMap<string, Wanted>,
  inventory: Inventory | undefined,
  into: Reading,
) {
  const [kind] = names.values();
  if (!kind) return;
  const owned = [...names.keys()].some((key) => own(inventory?.objects, key));
  const lookup: Lookup = await (owned ? locate(session, kind) : session.discovery.resolve(kind.apiVersion, kind.kind));
  if ("resource" in lookup) await readKind(session, lookup.resource, names, into);
  else if ("unreadable" in lookup) for (const key of names.keys()) into.unreadable.set(key, lookup.unreadable);
}

function differingKeys(declared: JsonObject | undefined, live: JsonObject): readonly string[] {
  // Base64 has several spellings of one value, such as with line breaks.
  const bytes = (value: Json | undefined) => Buffer.from(String(value), "base64");
  const values = objectAt(live, "data");
  return Object.entries(objectAt(declared, "data"))
    .filter(([, value]) => !hasStandIn(value) && !hasStandIn(bytes(value).toString()))
    .filter(([key, value]) => own(values, key) !== undefined && !bytes(value).equals(bytes(own(values, key))))
    .map(([key]) => key);
}

function describe(name: Wanted, live: JsonObject, adopting: boolean): ObservedObject {
  const declared = name.body && comparedBody(name.body);
  const { drift = [], overruled = [] } = declared && !adopting ? compareWithLive(declared, live) : {};
  const [occupies, outdated] = [uniqueValues(live), outdatedPods(name, live)];
  const otherValues = adopting && isSecret(name) ? differingKeys(declared, live) : [];
  const [health, scale] = [healthOf(name, live), scaleOf(name, live)];
  const finalizers = [
    at(live, "metadata", "finalizers"),
    name.kind === "Namespace" ? at(live, "spec", "finalizers") : [],
  ];
  return {
    uid: uidOf(live),
    body: managedBody(live, declared, adopting, name.nearSecrets),
    ...(ownersOf(live).some(isPawl) && { managed: true }),
    ...(drift.length > 0 && { drift }),
    ...(overruled.length > 0 && !lacksValues(name.body ?? {}) && { overruled }),
    ...(occupies.length > 0 && { occupies }),
    ...(outdated && { outdated }),
    ...(health && { health }),
    ...(scale && { scale }),
    ...(isTerminating(live) && { terminating: finalizers.filter(isList).flat().map(String) }),
    ...(pruneSettingOf(live) === false && { keep: true }),
    ...(hasLostValue(live) && { lostValue: true }),
    ...(otherValues.length > 0 && { otherValues }),
  };
}

const descriptions = new WeakMap<JsonObject, { declared?: JsonObject; adopting: boolean; object: ObservedObject }>();

function described(name: Wanted, live: JsonObject, adopting: boolean): ObservedObject {
  const known = descriptions.get(live);
  if (known && known.declared === name.body && known.adopting === adopting) return known.object;
  const object = describe(name, live, adopting);
  descriptions.set(live, { declared: name.body, adopting, object });
  return object;
}

async function withUsers(session: Session, name: ObjectName, object: ObservedObject) {
  const usedBy = await usersOf(session, name);
  if ("unreadable" in usedBy) return { unreadable: usedBy.unreadable };
  return usedBy.length > 0 ? { ...object, usedBy } : object;
}

/** The earlier value if the new one equals it, so that the planner's memos hold. */
function unchanged<Value>(before: Value | undefined, after: Value): Value {
  return before !== undefined && sameJson(before, after) ? before : after;
}

/** Reads the inventories and every object that is declared or in ours, with requests in proportion to their kinds. */
export async function observeObjects(session: Session, desired: Desired): Promise<ObservedObjects> {
  const memory = memoryOf(session);
  const before = memory.last?.objects;
  // Taken first, so that an apply which ends meanwhile is not credited to an object that was read before it.
  const applied = new Map(memory.applied);
  const [inventories, kinds] = await Promise.all([readInventories(session), discoverKinds(session, desired)]);
  const { inventory } = inventories;
  const groups = [...wantedByKind(desired, inventory, kinds).values()];
  const reading: Reading = { live: new Map(), unreadable: new Map() };
  await Promise.all(groups.map((names) => readGroup(session, names, inventory, reading)));

  const live: Record<string, ObservedObject> = {};
  for (const [key, name] of groups.flatMap((names) => [...names])) {
    const found = reading.live.get(key);
    if (!found) continue;
    const [entry, done] = [own(inventory?.objects, key), applied.get(key)];
    const confirms = done !== undefined && done.uid === uidOf(found) && done.digest === entry?.intent;
    const ours = entry?.uid === uidOf(found) || confirms || (entry?.intent !== undefined && !entry.adopting);
    const plain = described(name, found, !ours);
    let object: ObservedObject | { readonly unreadable: string } = plain;
    if (hasSurroundings(name, plain, found)) object = await withSurroundings(session, name, plain, found);
    else if (!name.body && entry?.prune !== false && podsCanNeed(groupKind(name))) {
      object = await withUsers(session, name, plain);
    }
    const owning = name.namespace !== "" && !isBuiltIn(name) && (await ownsClaims(session, name.namespace, plain.uid));
    if (owning) object = owning === true ? { ...object, ownsClaims: true } : { unreadable: owning.unreadable };
    const stayed = stillThere((confirms ? done.stayed : entry?.uid === plain.uid && entry.stayed) || [], found);
    if (stayed.length > 0) object = { ...object, stayed };
    if ("unreadable" in object) reading.unreadable.set(key, object.unreadable);
    else live[key] = unchanged(own(before?.live, key), confirms ? extend(object, { applied: done.digest }) : object);
    if (reading.unwatched && (plain.health || plain.terminating)) session.cache.pollSoon();
  }

  const claimed = await claimedSets(session, desired, live);
  const objects = unchanged(before, {
    ...inventories,
    live,
    kinds: unchanged(before?.kinds, kinds),
    ...(reading.unreadable.size > 0 && { unreadable: Object.fromEntries(reading.unreadable) }),
    ...(claimed.length > 0 && { claimed }),
    stateNamespace: session.stateNamespace,
  });
  memory.last = { desired, objects, live: reading.live };
  return objects;
}
