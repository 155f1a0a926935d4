import type { Action, Step } from "../../api/action.ts";
import { annotationOf, ignoredPointers, isSecret } from "../../api/bodies/object-body.ts";
import type { Difference } from "../../api/bodies/object-diff.ts";
import { partitionOf, replacesAnyPod, rollsOut } from "../../api/bodies/rollouts.ts";
import { own, setAt } from "../../api/json.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import {
  type ApplyObject,
  DEFINITION,
  type DeclaredObject,
  groupKind,
  NAMESPACE,
  nameOf,
  type ObjectName,
  refusesAsImmutable,
} from "../../api/objects.ts";
import { formatPath } from "../../api/path.ts";
import { HELD } from "../../api/stateful-set.ts";
import {
  driftDiff,
  pendingDifferences,
  REPLICAS,
  SECRET_VALUES,
  scaledToZero,
  secretValuesDiffer,
  shownDiff,
} from "./change.ts";
import { lostWith } from "./contents.ts";
import type { AroundPods } from "./context.ts";
import type { Draft } from "./draft.ts";
import { holdsData, takesClaimsAlong } from "./guard.ts";
import { immutableChange, refusedField } from "./immutable.ts";
import { warnOfRestarts } from "./standing.ts";
import { type Cause, describeCause, isDrift, PAUSED, type Subject } from "./subject.ts";

export interface ApplyAction extends Action {
  readonly change: ApplyObject;
}

function changesOf({ object, live, entry, digest, paused, autoscaled }: Subject): readonly Difference[] {
  const overwritten = (live?.otherValues ?? []).map((key) => ({ ...SECRET_VALUES, path: [{ key: "data" }, { key }] }));
  const changes = [...pendingDifferences(object, live, paused || autoscaled), ...overwritten];
  const explained = changes.some(({ path: [first] }) => first && "key" in first && first.key === "data");
  const hidden =
    live &&
    isSecret(object) &&
    !explained &&
    [entry?.applied, entry?.intent].some((before) => secretValuesDiffer(before, digest));
  return hidden ? [...changes, SECRET_VALUES] : changes;
}

/** Whether Kubernetes replaces the Pods of a plain controller after the apply. */
function restartsPods({ object, live }: Subject, cause: Cause, changes: readonly Difference[]): boolean {
  if (!live || live.scale?.replicas === 0 || !rollsOut(object) || !replacesAnyPod(object.body)) return false;
  const fields =
    cause.type === "edited" ? cause.fields.map(({ field }) => field) : changes.map(({ path }) => formatPath(path));
  return fields.some((field) => field.startsWith("spec.template."));
}

/** A Workload tells of its hold on a StatefulSet itself. */
function isHold({ path, before, after }: Difference): boolean {
  return formatPath(path).startsWith("spec.updateStrategy") && JSON.stringify([before, after]).includes(String(HELD));
}

function plainApply(subject: Subject, cause: Cause, changes: readonly Difference[], restarts: boolean): ApplyAction {
  const { key, object, live, entry, digest, paused, autoscaled } = subject;
  const adopt = cause.type === "unowned" || cause.type === "replaced";
  const preserve = [...ignoredPointers(object.body), ...(paused || autoscaled ? [REPLICAS.pointer] : [])];
  const change: ApplyObject = {
    type: "ApplyObject",
    object: nameOf(object),
    body: paused && !live ? scaledToZero(object.body) : object.body,
    digest,
    ...(live && { uid: live.uid }),
    ...(live && preserve.length > 0 && { preserve }),
    ...(adopt && { adopt }),
    ...(cause.type === "edited" && { corrects: true }),
  };
  const told = cause.type === "renewed" ? [] : changes.filter((one) => !isHold(one));
  const step: Step = {
    action: !live ? "Create" : adopt ? "Adopt" : "Update",
    kind: object.kind,
    namespace: object.namespace,
    name: object.name,
    reason: describeCause(cause) + (restarts ? "; its Pods restart, and nothing gates them" : ""),
    ...(isDrift(cause) && { drift: true }),
    diff: cause.type === "edited" ? driftDiff(object, changes, cause.fields) : shownDiff(object, told),
  };
  // After a kill, a reverted refusal or a pause, pawl applies again to be sure. If nothing differs, that is no step.
  const repeated = entry?.intent === digest || entry?.applied === digest || entry?.applied === PAUSED + digest;
  const unremarkable = changes.length === 0 ? repeated || partitionOf(object.body) === HELD : changes.every(isHold);
  const silent = cause.type === "expiry" || (cause.type === "changed" && unremarkable);
  return { key: `object:apply:${key}`, token: `${digest} ${live?.uid ?? ""}`, change, ...(silent ? {} : { step }) };
}

/** What brings the object in line with its manifest, or why an immutable field stands in the way. */
export function actionFor(draft: Draft, subject: Subject, cause: Cause): ApplyAction | { readonly immutable: string } {
  const { object, live } = subject;
  const changes = changesOf(subject);
  const restarts = !draft.context.gated?.has(subject.key) && restartsPods(subject, cause, changes);
  if (restarts) warnOfRestarts(draft, subject);
  const action = plainApply(subject, cause, changes, restarts);
  // A Namespace has no immutable field. A policy may say so of a label, and that must not cost all that is in it.
  if (!live || groupKind(object) === NAMESPACE || cause.type === "expiry") return action;
  const token = `${action.token} recreate`;
  const failure = draft.failureOf(action);
  const refusal = failure?.refused && refusesAsImmutable(failure.output) ? failure.output : undefined;
  const aroundPods = draft.context.aroundPods?.get(subject.key);
  const known = aroundPods?.field
    ? { field: aroundPods.field, certain: true }
    : immutableChange(object, live.body ?? {}, changes);
  const begun = own(draft.observed.attempts, action.key)?.token === token;
  if (!known && refusal === undefined && !begun) return action;

  const field = known?.field ?? refusedField(refusal ?? "");
  const losesData = holdsData(object) || takesClaimsAlong(object, live);
  const consents = [ANNOTATIONS.recreate, ...(losesData ? [ANNOTATIONS.prune] : [])];
  const lost = groupKind(object) === DEFINITION ? lostWith(draft, object) : undefined;
  if (!lost && !aroundPods && consents.every((consent) => annotationOf(object.body, consent) === "true")) {
    const step: Step = {
      action: "Recreate",
      kind: object.kind,
      namespace: object.namespace,
      name: object.name,
      reason: `${field} cannot be changed, so it is deleted and created again`,
      destructive: losesData ? "data" : "object",
      ...(isDrift(cause) && { drift: true }),
      diff: shownDiff(object, changes),
    };
    // With no count, Kubernetes would start a Pod of a gated StatefulSet that is stopped.
    const replicas = subject.paused ? 0 : draft.context.createWith?.get(subject.key);
    const body = replicas === undefined ? object.body : setAt(object.body, ["spec", "replicas"], replicas);
    return {
      key: action.key,
      token,
      change: { ...action.change, body, recreate: true, ...(known?.unrefused && { mustRecreate: true }) },
      step,
    };
  }
  if (refusal === undefined && !known?.certain) return action;
  let advice = `undo that, or annotate it ${ANNOTATIONS.recreate}: "true" to have it deleted and created again`;
  if (losesData) advice = `undo that, or list the field in ${ANNOTATIONS.ignore}`;
  if (aroundPods) advice = adviceAroundPods(object, aroundPods);
  if (lost) advice = `it is not created again, because ${lost} would go with it`;
  return { immutable: `changes ${field}, which is immutable; ${advice}${refusal ? ` (${refusal})` : ""}` };
}

function adviceAroundPods({ body }: DeclaredObject, { obstacle }: AroundPods): string {
  const annotate = `annotate it ${ANNOTATIONS.recreate}: "true"`;
  const isAnnotated = annotationOf(body, ANNOTATIONS.recreate) === "true";
  if (!obstacle && !isAnnotated) return `undo that, or ${annotate} to have it created again around its running Pods`;
  const why = obstacle ?? "pawl cannot tell that Kubernetes would keep them";
  return `it cannot be created again around its running Pods, because ${why}; undo that, or stop its Workload${isAnnotated ? "" : ` and ${annotate}`}`;
}

export function deleteAction(key: string, name: ObjectName, uid: string): Action {
  return { key: `object:delete:${key}`, token: uid, change: { type: "DeleteObject", object: nameOf(name), uid } };
}
