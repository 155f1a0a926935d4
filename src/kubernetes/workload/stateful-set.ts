import { annotationOf, LAST_APPLIED } from "../../api/bodies/object-body.ts";
import { FIELD_MANAGER, isPawl, ownersOf, ownersOfField } from "../../api/bodies/ownership.ts";
import { selects } from "../../api/bodies/selector.ts";
import { hiddenInLive } from "../../api/bodies/stand-ins.ts";
import { volumeName } from "../../api/bodies/volumes.ts";
import { at, extend, type JsonObject, numberAt, objectAt, objectsAt, stringAt, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { ANNOTATIONS, LABELS } from "../../api/names.ts";
import type { ObservedClaim, ObservedWorkload } from "../../api/observed.ts";
import { type ObservedStatefulSet, ordinalOf, PARTITION, specOf, withValuesHidden } from "../../api/stateful-set.ts";
import type { Items } from "../wire/cache.ts";
import { decode } from "../wire/codec.ts";
import { isTerminating, labelOf, nameOf, uidOf } from "../wire/resource.ts";
import type { Contents } from "./contents.ts";
import { isSettled, templateHashOf } from "./drift.ts";
import { workloadOf } from "./note.ts";
import type { Owner } from "./ownership.ts";
import { readClaim } from "./parts.ts";
import { readPod } from "./pod.ts";
import { claimsByWorkload, indexBy } from "./survey.ts";

const bySet = indexBy((pod) => [/^(.+)-\d+$/.exec(nameOf(pod))?.[1]]);

/** A StatefulSet of the user's, with its Pods and claims. `declared` is its manifest, if the repository has one. */
export function assembleStatefulSet(
  owner: Owner,
  name: string,
  declared: JsonObject | undefined,
  contents: Contents,
): Pick<ObservedWorkload, "statefulSet" | "pods" | "claims"> {
  const object = contents.sets.get(name);
  const pods = (bySet(contents.pods).get(name) ?? [])
    .filter((pod) => isPodOf(pod, name))
    .map((pod) => [nameOf(pod), readMember(pod)]);
  if (!object) return { statefulSet: "missing", pods: Object.fromEntries(pods), claims: {} };

  const read = declared ? readShown(declared)(object) : readHidden(object);
  const labels = stringMapAt(object, "spec", "template", "metadata", "labels");
  const hasBudget = usersBudgets(contents.budgets, owner.source).some((budget) =>
    selects(at(budget, "spec", "selector"), labels),
  );
  const claims = (claimsByWorkload(contents.claims).get(name) ?? []).flatMap((claim): [string, ObservedClaim][] => {
    const instances = read.volumes
      .map((volume) => `${volumeName(volume)}-`)
      .filter((prefix) => nameOf(claim).startsWith(prefix));
    const instance = instances
      .map((prefix) => nameOf(claim).slice(prefix.length))
      .find((rest) => ordinalOf(name, rest) !== undefined);
    return instance === undefined ? [] : [[nameOf(claim), extend(readClaim(claim), { owner: "none", instance })]];
  });
  return {
    statefulSet: hasBudget ? withBudget(read) : read,
    pods: Object.fromEntries(pods),
    claims: Object.fromEntries(claims),
  };
}

const budgetsBySource = memoised((_budgets: Items) => new Map<string, readonly JsonObject[]>());

/** Each Workload of a namespace asks, and most of the budgets there are pawl's own. */
function usersBudgets(budgets: Items, source: string): readonly JsonObject[] {
  const known = budgetsBySource(budgets);
  const found =
    known.get(source) ??
    [...budgets.values()].filter((one) => workloadOf(one, source) === undefined && !isTerminating(one));
  known.set(source, found);
  return found;
}

/** It may have outlived its StatefulSet, and so have no owner. */
export function isPodOf(pod: JsonObject, set: string): boolean {
  const owners = objectsAt(pod, "metadata", "ownerReferences").filter(({ controller }) => controller === true);
  const isOwn = owners.every(({ kind, name }) => kind === "StatefulSet" && name === set);
  return isOwn && ordinalOf(set, nameOf(pod)) !== undefined && templateHashOf(pod) !== undefined;
}

const readMember = memoised((pod: JsonObject) => ({ ...readPod(pod), revision: templateHashOf(pod) ?? "" }));
const withBudget = memoised((set: ObservedStatefulSet): ObservedStatefulSet => ({ ...set, hasBudget: true }));
const readHidden = memoised((object: JsonObject): ObservedStatefulSet => {
  const set = readSet(object, undefined);
  return { ...set, template: withValuesHidden(set.template) };
});

const readShown = memoised((declared: JsonObject) => memoised((object: JsonObject) => readSet(object, declared)));

function readSet(object: JsonObject, declared: JsonObject | undefined): ObservedStatefulSet {
  const managersOf = (path: readonly string[]) =>
    path.reduce((owners, key) => ownersOfField(owners, key), ownersOf(object));
  const lastOther = (path: readonly string[]) =>
    managersOf(path).some(isPawl) ? undefined : managersOf(path)[0]?.manager;
  const applied = decode(annotationOf(object, LAST_APPLIED) ?? "{}");
  const applier = managersOf(PARTITION).find(({ applies, manager }) => applies && manager !== FIELD_MANAGER)?.manager;
  const controller = objectsAt(object, "metadata", "ownerReferences").find((one) => one.controller === true);
  const workload = labelOf(object, LABELS.instance) && labelOf(object, LABELS.workload);
  const status = objectAt(object, "status");
  return extend(specOf(object, hiddenInLive(object, declared)), {
    name: nameOf(object),
    uid: uidOf(object),
    generation: numberAt(object, "metadata", "generation") ?? 0,
    settled: isSettled(object),
    terminating: isTerminating(object) || undefined,
    updateHash: stringAt(status, "updateRevision") ?? "",
    currentHash: stringAt(status, "currentRevision") ?? "",
    gatedBy: annotationOf(object, ANNOTATIONS.gatedBy),
    controller: controller ? `${controller.kind} ${controller.name}` : workload && `Workload ${workload}`,
    partitionDeclaredBy: applier ?? (at(applied, ...PARTITION) === undefined ? undefined : "kubectl apply"),
    partitionSetBy: lastOther(PARTITION),
    scaledBy: lastOther(["spec", "replicas"]),
  });
}
