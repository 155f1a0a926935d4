import { hiddenInLive } from "../../api/bodies/live-secrets.ts";
import { annotationOf, LAST_APPLIED } from "../../api/bodies/object-body.ts";
import { FIELD_MANAGER, isPawl, ownersOf, ownersOfField } from "../../api/bodies/ownership.ts";
import { volumeName } from "../../api/bodies/volumes.ts";
import { at, extend, type JsonObject, numberAt, objectAt, objectsAt, stringAt, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { ANNOTATIONS, LABELS } from "../../api/names.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import type { ObservedClaim, ObservedWorkload } from "../../api/observed.ts";
import { type ObservedStatefulSet, ordinalOf, PARTITION, specOf, withValuesHidden } from "../../api/stateful-set.ts";
import { decode } from "../wire/codec.ts";
import { isTerminating, labelOf, nameOf, uidOf } from "../wire/resource.ts";
import { applierOf } from "./applier.ts";
import { otherBudgetsOver } from "./budgets.ts";
import type { Contents } from "./contents.ts";
import { isSettled, templateHashOf } from "./drift.ts";
import type { Owner } from "./ownership.ts";
import { readClaim } from "./parts.ts";
import { readPod } from "./pod.ts";
import { claimsByWorkload, indexBy } from "./survey.ts";

const bySet = indexBy((pod) => [/^(.+)-\d+$/.exec(nameOf(pod))?.[1]]);

/** A StatefulSet of the user's, with its Pods and claims. `declared` is its manifest, if the repository has one. */
export function assembleStatefulSet(
  owner: Owner,
  name: string,
  declared: DeclaredObject | undefined,
  contents: Contents,
): Pick<ObservedWorkload, "statefulSet" | "pods" | "claims" | "otherBudgets"> {
  const object = contents.sets.get(name);
  const members = (bySet(contents.pods).get(name) ?? []).filter((pod) => isPodOf(pod, name));
  const pods = members.map((pod) => [nameOf(pod), readMember(pod)]);
  if (!object) return { statefulSet: "missing", pods: Object.fromEntries(pods), claims: {} };

  const read = declared ? readShown(declared)(object) : readHidden(object);
  const labels = stringMapAt(object, "spec", "template", "metadata", "labels");
  const { otherBudgets } = otherBudgetsOver(members, labels, contents, owner.source);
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
    statefulSet: otherBudgets ? withBudget(read) : read,
    ...(otherBudgets && { otherBudgets }),
    pods: Object.fromEntries(pods),
    claims: Object.fromEntries(claims),
  };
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

const readShown = memoised((declared: DeclaredObject) => memoised((object: JsonObject) => readSet(object, declared)));

/** Some operators set no owner reference, so that a slip with their resource leaves the database alone. */
function controllerOf(set: JsonObject): string | undefined {
  const owner = objectsAt(set, "metadata", "ownerReferences").find((one) => one.controller === true);
  if (owner) return `${owner.kind} ${owner.name}`;
  const workload = labelOf(set, LABELS.instance) && labelOf(set, LABELS.workload);
  if (workload) return `Workload ${workload}`;
  const cluster =
    labelOf(set, "application") === "spilo" && labelOf(set, "team") !== undefined && labelOf(set, "cluster-name");
  if (cluster) return `Zalando's postgres-operator, as cluster ${cluster}`;
  // Tools that only deliver manifests apply them server-side, or are Helm.
  const writer = ownersOfField(ownersOfField(ownersOf(set), "spec"), "selector").find(
    ({ manager, applies }) => !applies && /operator/i.test(manager) && !/helm/i.test(manager),
  );
  return writer && `the operator ${writer.manager}`;
}

function readSet(object: JsonObject, declared: DeclaredObject | undefined): ObservedStatefulSet {
  const managersOf = (path: readonly string[]) =>
    path.reduce((owners, key) => ownersOfField(owners, key), ownersOf(object));
  const lastOther = (path: readonly string[]) =>
    managersOf(path).some(isPawl) ? undefined : managersOf(path)[0]?.manager;
  const applied = decode(annotationOf(object, LAST_APPLIED) ?? "{}");
  const applier = managersOf(PARTITION).find(({ applies, manager }) => applies && manager !== FIELD_MANAGER)?.manager;
  const status = objectAt(object, "status");
  return extend(specOf(object, hiddenInLive(object, declared?.body, declared?.nearSecrets)), {
    name: nameOf(object),
    uid: uidOf(object),
    generation: numberAt(object, "metadata", "generation") ?? 0,
    settled: isSettled(object),
    terminating: isTerminating(object) || undefined,
    updateHash: stringAt(status, "updateRevision") ?? "",
    currentHash: stringAt(status, "currentRevision") ?? "",
    gatedBy: annotationOf(object, ANNOTATIONS.gatedBy),
    controller: controllerOf(object),
    partitionDeclaredBy: applier ?? (at(applied, ...PARTITION) === undefined ? undefined : "kubectl apply"),
    partitionSetBy: lastOther(PARTITION),
    scaledBy: lastOther(["spec", "replicas"]),
    appliedBy: applierOf(object),
  });
}
