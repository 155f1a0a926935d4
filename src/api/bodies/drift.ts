import { at, isList, isObject, type Json, type JsonObject, own } from "../json.ts";
import type { FieldDrift } from "../objects.ts";
import { formatPath, type Segment } from "../path.ts";
import { differences, isBlank, sameScalar } from "./object-diff.ts";
import { isGranular, isPawl, keyedList, namedList, type Owner, ownersOf, ownersOfField } from "./ownership.ts";
import { hasStandIn } from "./stand-ins.ts";

/**
 * The declared fields that differ by value in a live object, which should carry its `managedFields`. Whoever changes
 * a field takes it from its owner, so one that differs while pawl still owns it was changed during pawl's own apply,
 * by the server or a webhook, and applying again would change nothing: that is `overruled`, and no drift. `declared`
 * may be any part of a manifest.
 */
export function compareWithLive(
  declared: JsonObject,
  live: JsonObject,
): { readonly drift: readonly FieldDrift[]; readonly overruled: readonly string[] } {
  const everyOwner = ownersOf(live);
  const applied = everyOwner.some(isPawl);
  const found: FieldDrift[] = [];
  const overruled: string[] = [];

  const report = (path: readonly Segment[], owners: readonly Owner[]) => {
    const manager = owners.findLast((owner) => !isPawl(owner))?.manager;
    found.push({ field: formatPath(path), ...(manager === undefined ? {} : { manager }) });
  };

  const members = (want: JsonObject, have: JsonObject, path: readonly Segment[], owners: readonly Owner[]) => {
    for (const key of Object.keys(want)) {
      const value = own(have, key) ?? undefined;
      if (value !== want[key]) compare(want[key], value, [...path, { key }], ownersOfField(owners, key));
    }
  };

  const items = (want: readonly Json[], have: readonly Json[], path: readonly Segment[], owners: readonly Owner[]) => {
    const list = isGranular(owners) ? keyedList(owners) : namedList(want);
    if (!list && want.length !== have.length) return report(path, owners);
    // An item whose key is a chart's secret stands for the next of pawl's items that no other one does.
    const isNameless = (item: Json) => hasStandIn(item) || list?.keys.some((key) => hasStandIn(at(item, key)));
    const isSpare = (live: Json) => list?.ownersOf(live).some(isPawl) && !want.some((one) => list.match(one, [live]));
    const spare = want.some(isNameless) ? have.filter(isSpare) : [];
    for (const [index, item] of want.entries()) {
      const match = !list ? have[index] : isNameless(item) ? spare.shift() : list.match(item, have);
      const itemPath = [...path, { item: list?.label(item) ?? String(index) }];
      const itemOwners = list?.ownersOf(match ?? item) ?? [];
      if (match !== undefined) compare(item, match, itemPath, itemOwners);
      else if (!itemOwners.some(isPawl)) report(itemPath, itemOwners);
    }
  };

  const missing = (want: Json, path: readonly Segment[]) => {
    if (isObject(want) && Object.keys(want).length > 0) return members(want, {}, path, []);
    // A blank value that pawl no longer owns was removed, and `false` is not always the default. An empty list never
    // has an owner.
    if (!isBlank(want) || (applied && !isList(want))) report(path, []);
  };

  const compare = (
    want: Json | undefined,
    have: Json | undefined,
    path: readonly Segment[],
    owners: readonly Owner[],
  ): void => {
    if (want === undefined || want === null) return;
    const ours = owners.some(isPawl);
    if (have === undefined) {
      if (!ours) missing(want, path);
      else if (!isBlank(want)) overruled.push(formatPath(path));
    } else if (isObject(want) && isObject(have) && (Object.keys(have).length === 0 || !isWhole(owners))) {
      members(want, have, path, owners);
    } else if (isList(want) && isList(have) && !isWhole(owners)) {
      items(want, have, path, owners);
    } else if (!sameScalar(want, have, path)) {
      if (!ours && differsAsWhole(want, have, path)) report(path, owners);
      if (ours && differences(have, want, path).some(({ after }) => !isBlank(after))) overruled.push(formatPath(path));
    }
  };

  const { apiVersion: _version, kind: _kind, status: _status, metadata, ...content } = declared;
  const { labels, annotations, finalizers, ownerReferences } = isObject(metadata) ? metadata : ({} as JsonObject);
  const written = Object.entries({ labels, annotations, finalizers, ownerReferences }).filter(([, value]) =>
    isObject(value) ? Object.keys(value).length > 0 : value !== undefined,
  );
  members({ metadata: Object.fromEntries(written), ...content }, { metadata: {}, ...live }, [], everyOwner);
  return { drift: found, overruled };
}

export function findDrift(declared: JsonObject, live: JsonObject): readonly FieldDrift[] {
  return compareWithLive(declared, live).drift;
}

function isWhole(owners: readonly Owner[]): boolean {
  return owners.length > 0 && !isGranular(owners);
}

/** In a value that is owned as a whole, such as a selector or a list of rules, an addition or a new order counts too. */
function differsAsWhole(want: Json, have: Json, path: readonly Segment[]): boolean {
  if (isList(want) && isList(have)) {
    return (
      want.length !== have.length ||
      want.some((item, index) => differsAsWhole(item, have[index] ?? null, [...path, { item: String(index) }]))
    );
  }
  return differences(have, want, path).some(({ before, after }) => before !== undefined || !isBlank(after));
}
