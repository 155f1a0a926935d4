import { annotationOf } from "../../api/bodies/object-body.ts";
import { at, isObject, type Json, type JsonObject, objectAt, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { ObservedStatefulSet } from "../../api/stateful-set.ts";
import { latestRecord, readRelease } from "../helm-records.ts";
import type { Session } from "../session.ts";
import { nameOf, namespaceOf } from "../wire/resource.ts";
import { managedFieldsOf } from "./managers.ts";

type Release = ObservedStatefulSet["release"];

/** By record, and then by the name of a StatefulSet. A record is read once. */
const verdicts = memoised((_head: JsonObject) => new Map<string, Release>());

/**
 * What the Helm release that applies this StatefulSet says of its partition, if that is a concern. A client-side apply
 * leaves no mark of the fields that it declares, so only Helm's own record tells.
 */
export async function releaseOf(session: Session, set: JsonObject): Promise<Release> {
  const name = annotationOf(set, "meta.helm.sh/release-name");
  if (name === undefined) return undefined;
  const isServerSide = managedFieldsOf(set).some(
    ({ manager, operation }) => operation === "Apply" && /helm/.test(String(manager)),
  );
  const doubt = (unreadable: string): Release => (isServerSide ? undefined : { name, unreadable });
  const namespace = annotationOf(set, "meta.helm.sh/release-namespace") ?? namespaceOf(set);
  const latest = await latestRecord(session, { namespace, name });
  if ("unreadable" in latest) return doubt(latest.unreadable);
  if (!latest.head) return doubt(`namespace ${namespace} has no Secret with its record`);
  const known = verdicts(latest.head);
  if (known.has(nameOf(set))) return known.get(nameOf(set));
  const read = await readRelease(session, latest.head);
  if ("unreadable" in read) return doubt(read.unreadable);
  const declares = await declaresPartition(stringAt(read.release, "manifest") ?? "", nameOf(set));
  const verdict = declares ? { name, partitionIn: partitionValues(read.release) } : undefined;
  known.set(nameOf(set), verdict);
  return verdict;
}

/** A null counts, since Helm then removes the field. */
async function declaresPartition(manifest: string, set: string): Promise<boolean> {
  const suspects = manifest
    .split(/^---/m)
    .filter((text) => text.includes("StatefulSet") && text.includes("updateStrategy"));
  if (suspects.length === 0) return false;
  const { parseDocument } = await import("yaml");
  return suspects.some((text) => {
    const object: Json = parseDocument(text, { uniqueKeys: false }).toJS();
    if (at(object, "kind") !== "StatefulSet" || at(object, "metadata", "name") !== set) return false;
    const rollingUpdate = at(object, "spec", "updateStrategy", "rollingUpdate");
    const isRolling = at(object, "spec", "updateStrategy", "type") !== "OnDelete";
    return isRolling && (rollingUpdate === null || at(rollingUpdate, "partition") !== undefined);
  });
}

/** The values in force that are named like a partition of a rolling update, as `--set` spells them. */
function partitionValues(release: JsonObject): readonly string[] {
  const pathsIn = (value: Json | undefined, path: readonly string[]): (readonly string[])[] =>
    isObject(value)
      ? Object.entries(value).flatMap(([key, member]) => pathsIn(member, [...path, key]))
      : /^partition$|(update|strategy).*partition$/i.test(path.join(".")) && value !== null && value !== ""
        ? [path]
        : [];
  const given = objectAt(release, "config");
  const defaults = pathsIn(at(release, "chart", "values"), []).filter((path) => at(given, ...path) !== null);
  return [...new Set([...pathsIn(given, []), ...defaults].map((path) => path.join(".")))];
}
