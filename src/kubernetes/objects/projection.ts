import { hiddenInLive } from "../../api/bodies/live-secrets.ts";
import {
  annotationOf,
  isBuiltIn,
  LAST_APPLIED,
  visibleBody,
  withFieldsOf,
  withStringDataEncoded,
} from "../../api/bodies/object-body.ts";
import { isBlank } from "../../api/bodies/object-diff.ts";
import {
  isGranular,
  isPawl,
  isPredecessor,
  keyedList,
  type Owner,
  ownersOf,
  ownersOfField,
} from "../../api/bodies/ownership.ts";
import { at, isList, isObject, type Json, type JsonObject, objectAt, own } from "../../api/json.ts";
import { VOID_ZEROS } from "../../api/stateful-set.ts";
import { decode } from "../wire/codec.ts";
import { isFilledIn } from "./defaults.ts";

/** What of a live value is asked for: the manifests that declare it, and the managers whose fields count. */
function project(
  live: Json,
  shapes: readonly Json[],
  owners: readonly Owner[],
  counts: (owner: Owner) => boolean,
  dropped: readonly string[],
): Json {
  if (owners.length > 0 && !isGranular(owners)) return live;
  if (isObject(live)) {
    const result: [string, Json][] = [];
    for (const key of Object.keys(live)) {
      const value = live[key];
      const below = ownersOfField(owners, key);
      const declared = shapes.map((shape) => at(shape, key)).filter((shape) => shape !== undefined);
      const isMeant = (owner: Owner) => counts(owner) && (owner.applies || !isFilledIn(live, key));
      if (value === undefined || value === null || (declared.length === 0 && !below.some(isMeant))) continue;
      result.push([key, typeof value === "object" ? project(value, declared, below, counts, dropped) : value]);
    }
    // The server drops a blank value, such as `hostNetwork: false`. It notes an owner only if that has applied it.
    const manifest = objectAt(shapes[0]);
    for (const key of Object.keys(manifest)) {
      const value = manifest[key];
      if (value === undefined || own(live, key) !== undefined || !isBlank(value)) continue;
      if (dropped.includes(key) || ownersOfField(owners, key).some(counts)) result.push([key, value]);
    }
    return Object.fromEntries(result);
  }
  if (!isList(live) || !isGranular(owners)) return live;
  const list = keyedList(owners);
  const declaredItems = shapes
    .filter(isList)
    .flat(1)
    .map((item: Json) => ({ item, match: list.match(item, live) }));
  return live.flatMap((item) => {
    const declared = declaredItems.filter(({ match }) => match === item).map((found) => found.item);
    const below = list.ownersOf(item);
    return declared.length > 0 || below.some(counts) ? [project(item, declared, below, counts, dropped)] : [];
  });
}

/**
 * The live values of the fields that are declared, and of those that the next apply would remove: pawl's own, and for
 * an object that is yet to be adopted, its predecessor's. Defaults and other managers' fields are left out.
 */
export function managedBody(
  live: JsonObject,
  declared: JsonObject | undefined,
  adopting: boolean,
  nearSecrets = false,
): JsonObject {
  // Client-side kubectl also owns every default, so its copy of the manifest tells better what it declared.
  const lastApplied = adopting ? decode(annotationOf(live, LAST_APPLIED) ?? "") : undefined;
  const inherited = (owner: Owner) => adopting && isPredecessor(owner) && (owner.applies || !lastApplied);
  const shapes = [declared, lastApplied && withStringDataEncoded(lastApplied)].filter((shape) => shape !== undefined);
  const owners = ownersOf(live).filter(({ fields }) => Object.keys(fields).length > 0);
  const dropped =
    adopting && isBuiltIn({ apiVersion: String(live.apiVersion), kind: String(live.kind) }) ? VOID_ZEROS : [];
  const owned = objectAt(project(live, shapes, owners, (owner) => isPawl(owner) || inherited(owner), dropped));
  // A Service is headless or not, whoever made it so.
  const headless = live.kind === "Service" && at(live, "spec", "clusterIP") === "None";
  const body = withFieldsOf(live, owned, headless ? ["/spec/clusterIP"] : [], "add");
  return visibleBody(
    { ...body, apiVersion: live.apiVersion, kind: live.kind },
    hiddenInLive(live, declared, nearSecrets),
  );
}
