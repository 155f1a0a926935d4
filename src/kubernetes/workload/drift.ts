import { findDrift } from "../../api/bodies/drift.ts";
import { FIELD_MANAGER } from "../../api/bodies/ownership.ts";
import { compareQuantities } from "../../api/bodies/quantity.ts";
import { type JsonObject, numberAt, objectAt, objectsAt, stringAt, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS } from "../../api/names.ts";
import type { FieldDrift } from "../../api/objects.ts";
import { formatPath } from "../../api/path.ts";
import { labelOf } from "../wire/resource.ts";
import { additions, managersOf } from "./managers.ts";
import { appliedTo, type EditedTemplate, readInstanceNote } from "./note.ts";

/**
 * Where an addition is drift too: it would change the instance behind git's back. A template's added labels and
 * annotations, such as the one that `kubectl rollout restart` leaves, are let be.
 */
export function exclusivePath({ kind }: JsonObject): readonly string[] | undefined {
  if (kind === "StatefulSet") return ["spec", "template", "spec"];
  return kind === "PodDisruptionBudget" ? ["spec"] : undefined;
}

const applied = memoised(appliedTo);

/** For a StatefulSet, Service or budget. */
export const partDrift = memoised((live: JsonObject): readonly FieldDrift[] => {
  const declared = applied(live);
  if (!declared) return [];
  const changed = findDrift(declared, live);
  const path = exclusivePath(live);
  const added = path ? additions(declared, live, path) : [];
  return [...changed, ...added.filter(({ field }) => !changed.some((each) => each.field === field))];
});

export function isSettled(set: JsonObject): boolean {
  return (numberAt(set, "status", "observedGeneration") ?? 0) >= (numberAt(set, "metadata", "generation") ?? 1);
}

/** The edited templates that the set's Pod was, or may just now be, made from. */
export function editedTemplates(set: JsonObject): readonly EditedTemplate[] {
  const note = readInstanceNote(set);
  const noted = "edited" in note ? note.edited : [];
  const hash = stringAt(set, "status", "updateRevision");
  if (hash === undefined || !isSettled(set)) return noted;
  const drift = partDrift(set).filter(({ field }) => field.startsWith("spec.template"));
  const earlier = noted.filter((each) => each.hash !== hash);
  return drift.length > 0 ? [...earlier, { hash, drift }] : earlier;
}

export function templateHashOf(pod: JsonObject): string | undefined {
  return labelOf(pod, "controller-revision-hash");
}

export function podDrift(pod: JsonObject, set: JsonObject): readonly FieldDrift[] {
  const inherited = editedTemplates(set).find(({ hash }) => hash === templateHashOf(pod))?.drift ?? [];
  return [...inherited, ...edits(pod, objectAt(applied(set), "spec", "template"))];
}

interface MutableField {
  readonly field: string;
  readonly path: readonly string[];
  readonly differs: boolean;
}

/** A field that its creator still manages differs only by a webhook's doing, which a new Pod would show again. */
function edits(pod: JsonObject, template: JsonObject): readonly FieldDrift[] {
  // A Pod that has not reached the template's revision is meant to differ from it.
  if (labelOf(pod, LABELS.revision) !== labelOf(template, LABELS.revision)) return [];
  const differing = mutableFields(pod, template).filter(({ differs }) => differs);
  const creators = differing.length > 0 ? managersOf(pod, "f:spec", "f:restartPolicy") : [];
  if (creators.length === 0) return [];
  return differing.flatMap(({ field, path }) => {
    const managers = managersOf(pod, ...path);
    if (managers.some((manager) => manager === FIELD_MANAGER || creators.includes(manager))) return [];
    return [{ field, ...(managers[0] !== undefined && { manager: managers[0] }) }];
  });
}

/** What the template declares of the little that can be edited in a Pod. */
function mutableFields(pod: JsonObject, template: JsonObject): readonly MutableField[] {
  const labels = Object.entries(stringMapAt(template, "metadata", "labels"))
    .filter(([key]) => !key.startsWith("pawl.dev/"))
    .map(([key, value]) => ({
      field: formatPath([{ key: "metadata" }, { key: "labels" }, { key }]),
      path: ["f:metadata", "f:labels", `f:${key}`],
      differs: labelOf(pod, key) !== value,
    }));
  const containers = ["containers", "initContainers"].flatMap((list) =>
    objectsAt(template, "spec", list).flatMap((declared) => {
      const live = objectsAt(pod, "spec", list).find(({ name }) => name === declared.name);
      return live ? containerFields(list, declared, live) : [];
    }),
  );
  return [...labels, ...containers];
}

function containerFields(list: string, declared: JsonObject, live: JsonObject): readonly MutableField[] {
  const field = `spec.${list}[${declared.name}]`;
  const path = ["f:spec", `f:${list}`, `k:${JSON.stringify({ name: declared.name })}`];
  const resources = ["requests", "limits"].flatMap((side) =>
    Object.entries(objectAt(declared, "resources", side)).map(([resource, amount]) => ({
      field: `${field}.resources.${side}.${resource}`,
      path: [...path, "f:resources", `f:${side}`, `f:${resource}`],
      differs: compareQuantities(amount, objectAt(live, "resources", side)[resource]) !== 0,
    })),
  );
  return [
    { field: `${field}.image`, path: [...path, "f:image"], differs: declared.image !== live.image },
    ...resources,
  ];
}
