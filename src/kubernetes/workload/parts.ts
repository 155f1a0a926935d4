import { annotationOf } from "../../api/bodies/object-body.ts";
import { FIELD_MANAGER } from "../../api/bodies/ownership.ts";
import { canonicalQuantity, compareQuantities } from "../../api/bodies/quantity.ts";
import { at, extend, isList, type JsonObject, numberAt, objectsAt, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS } from "../../api/names.ts";
import type { FieldDrift } from "../../api/objects.ts";
import type { ObservedBudget, ObservedClaim, ObservedPart, ObservedSet } from "../../api/observed.ts";
import { conditionOf, isTerminating, timeAt, uidOf } from "../wire/resource.ts";
import { isSettled, partDrift } from "./drift.ts";
import { managersOf } from "./managers.ts";
import { readInstanceNote } from "./note.ts";
import { problem } from "./warnings.ts";

export function readPart(object: JsonObject, drift: readonly FieldDrift[] = []): ObservedPart {
  return {
    uid: uidOf(object),
    ...(isTerminating(object) && { terminating: true }),
    ...(drift.length > 0 && { drift }),
  };
}

export const readSet = memoised((set: JsonObject): ObservedSet | { readonly unreadable: string } => {
  const note = readInstanceNote(set);
  if ("unreadable" in note) return note;
  const managers = managersOf(set, "f:spec", "f:replicas");
  const scaledBy = managers.includes(FIELD_MANAGER) ? undefined : (managers[0] ?? "unknown");
  return extend(readPart(set, partDrift(set)), {
    stamp: note.stamp,
    start: note.start,
    replicas: numberAt(set, "spec", "replicas") ?? 1,
    ...(scaledBy !== undefined && { scaledBy }),
    settled: isSettled(set),
    createdAt: timeAt(set, "metadata", "creationTimestamp") ?? 0,
  });
});

export const readService = memoised((service: JsonObject) => readPart(service, partDrift(service)));

export const readBudget = memoised((budget: JsonObject): ObservedBudget => {
  const expressions = objectsAt(budget, "spec", "selector", "matchExpressions");
  const pools = expressions.find(({ key, operator }) => key === LABELS.pool && operator === "NotIn")?.values;
  return {
    ...readPart(budget, partDrift(budget)),
    minAvailable: numberAt(budget, "spec", "minAvailable") ?? 0,
    exceptPools: isList(pools) ? pools.map(String) : [],
  };
});

/** A lost volume counts too: the claim has held data. */
export function hasBeenBound(claim: JsonObject): boolean {
  const phase = stringAt(claim, "status", "phase") ?? "Pending";
  return phase !== "Pending" || annotationOf(claim, "pv.kubernetes.io/bind-completed") !== undefined;
}

/** All of a claim that does not depend on which Workload is asking. */
export const readClaim = memoised((claim: JsonObject): Omit<ObservedClaim, "owner"> => {
  const storageClass = stringAt(claim, "spec", "storageClassName");
  const capacity = canonicalQuantity(at(claim, "status", "capacity", "storage"));
  const why = claimProblem(claim);
  return extend(readPart(claim), {
    bound: hasBeenBound(claim),
    ...(storageClass !== undefined && { storageClass }),
    requested: canonicalQuantity(at(claim, "spec", "resources", "requests", "storage")) ?? "0",
    ...(capacity !== undefined && { capacity }),
    ...(why !== undefined && { problem: why }),
  });
});

export function isPending({ bound, requested, capacity }: Omit<ObservedClaim, "owner">): boolean {
  return !bound || compareQuantities(capacity, requested) < 0;
}

function claimProblem(claim: JsonObject): string | undefined {
  if (stringAt(claim, "status", "phase") === "Lost") return "Lost: its volume no longer exists";
  for (const type of ["ControllerResizeError", "NodeResizeError", "FileSystemResizePending"]) {
    const condition = conditionOf(claim, type);
    if (condition?.status === "True") return problem(type, stringAt(condition, "message"));
  }
  return undefined;
}
