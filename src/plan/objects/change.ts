import { comparedBody, ignoredPointers, isSecret, visibleBody, withFieldsOf } from "../../api/bodies/object-body.ts";
import { type Difference, differences } from "../../api/bodies/object-diff.ts";
import { HIDDEN } from "../../api/bodies/secrecy.ts";
import { withStandIns } from "../../api/bodies/stand-ins.ts";
import { type JsonObject, numberAt, objectAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import type { DeclaredObject, FieldDrift, ObservedObject } from "../../api/objects.ts";
import type { FieldChange } from "../../api/path.ts";
import { formatPath } from "../../api/path.ts";

export const REPLICAS = { pointer: "/spec/replicas", field: "spec.replicas" } as const;

/** pawl writes this beside its applies, which leave it as it is. */
const GATED_BY = formatPath(["metadata", "annotations", ANNOTATIONS.gatedBy].map((key) => ({ key })));

const NOTHING: JsonObject = { metadata: {} };

const differencesFrom = memoised((declared: JsonObject) => {
  const shown = visibleBody(comparedBody(withStandIns(declared)));
  return memoised((live: JsonObject) => {
    const { apiVersion: _version, kind: _kind, ...after } = shown;
    const {
      apiVersion: _liveVersion,
      kind: _liveKind,
      ...before
    } = withFieldsOf(undefined, live, ignoredPointers(declared));
    return differences(before, after).filter(({ path }) => formatPath(path) !== GATED_BY);
  });
});

/** What an apply would change. A Secret's values are blank on both sides, so only keys that come or go show. */
export function pendingDifferences(
  object: DeclaredObject,
  live: ObservedObject | undefined,
  replicasAreOthers: boolean,
): readonly Difference[] {
  const all = differencesFrom(object.body)(live?.body ?? NOTHING);
  return replicasAreOthers && live ? all.filter(({ path }) => formatPath(path) !== REPLICAS.field) : all;
}

/** Stands for the values of a Secret's remaining keys, of which only a digest tells that some changed. */
export const SECRET_VALUES: Difference = { path: [{ key: "data" }], before: "", after: "" };

export function secretValuesDiffer(applied: string | undefined, digest: string): boolean {
  return applied !== undefined && applied.split(".")[1] !== digest.split(".")[1];
}

const withValues = memoised((changes: readonly Difference[]): readonly FieldChange[] =>
  changes.map(({ path, ...values }) => ({ path: formatPath(path), ...values })),
);

export function shownDiff(object: DeclaredObject, changes: readonly Difference[]): readonly FieldChange[] {
  if (!isSecret(object)) return withValues(changes);
  return changes.map(({ path, after }) => ({
    path: formatPath(path),
    hidden: true,
    ...(after === undefined && { before: HIDDEN }),
  }));
}

function isAtOrBelow(path: string, above: string): boolean {
  return path === above || path.startsWith(`${above}.`) || path.startsWith(`${above}[`);
}

/** The diff of a correction: the drifted fields alone, since a webhook's changes will come back. */
export function driftDiff(
  object: DeclaredObject,
  changes: readonly Difference[],
  drift: readonly FieldDrift[],
): readonly FieldChange[] {
  if (isSecret(object)) return drift.map(({ field }) => ({ path: field, hidden: true }));
  const below = (field: string) => withValues(changes).filter(({ path }) => isAtOrBelow(path, field));
  // Drift names a list's item by its keys, and a diff by its name or place.
  const found = drift.flatMap(({ field }) =>
    below(field).length > 0 ? below(field) : below(field.replace(/\[.*/, "")),
  );
  return [...new Set(found)];
}

export function declaresReplicas(body: JsonObject): boolean {
  return numberAt(body, "spec", "replicas") !== undefined;
}

export function scaledToZero(body: JsonObject): JsonObject {
  return { ...body, spec: { ...objectAt(body, "spec"), replicas: 0 } };
}
