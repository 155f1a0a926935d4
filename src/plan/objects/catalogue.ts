import { definedKinds, withSettledScope } from "../../api/bodies/object-body.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { placeOf } from "../../api/diagnostic.ts";
import { compareText, objectAt, stringAt } from "../../api/json.ts";
import {
  DEFINITION,
  type DeclaredObject,
  describeObject,
  groupKind,
  kindKey,
  NAMESPACE,
  namespaceKey,
  type ObservedObjects,
  objectKey,
} from "../../api/objects.ts";
import { type Hook, hookOf, isNeverApplied } from "./hooks.ts";
import { mountedBy, type Reference, referencesOf } from "./references.ts";

/** A declared object, with what the rest of its commit says about it. */
export interface Listed {
  readonly key: string;
  readonly object: DeclaredObject;
  /** It is applied once every object of an earlier stage has been tried. */
  readonly stage: number;
  /** Declared objects without which it cannot be applied, or would not work. */
  readonly needs: readonly Listed[];
  /** Others that it refers to. They go first if they can. */
  readonly follows: readonly Listed[];
  readonly hook?: Hook;
  /** The CustomResourceDefinition of this commit that serves its kind. */
  readonly definition?: Listed;
  /** The declared autoscaler that sets its replicas. */
  readonly autoscaler?: DeclaredObject;
}

export interface Catalogue {
  /** Each comes after what it needs. */
  readonly listed: readonly Listed[];
  readonly byKey: ReadonlyMap<string, Listed>;
  readonly diagnostics: readonly Diagnostic[];
}

/** What Pods and bindings are admitted against. */
const FOUNDATIONS = new Set([
  "/ConfigMap",
  "/LimitRange",
  "/ResourceQuota",
  "/Secret",
  "/ServiceAccount",
  "node.k8s.io/RuntimeClass",
  "rbac.authorization.k8s.io/ClusterRole",
  "rbac.authorization.k8s.io/Role",
  "scheduling.k8s.io/PriorityClass",
  "storage.k8s.io/StorageClass",
]);

/** These send requests to a server that the same commit may have yet to start. */
const INTERCEPTORS = new Set([
  "admissionregistration.k8s.io/MutatingWebhookConfiguration",
  "admissionregistration.k8s.io/ValidatingWebhookConfiguration",
  "apiregistration.k8s.io/APIService",
]);

export function isInterceptor(kind: string): boolean {
  return INTERCEPTORS.has(kind);
}

function stageOf(kind: string, referenced: boolean): number {
  if (kind === NAMESPACE || kind === DEFINITION) return 0;
  if (referenced || FOUNDATIONS.has(kind)) return 1;
  return isInterceptor(kind) ? 3 : 2;
}

function scaleTargetOf(object: DeclaredObject): string | undefined {
  if (object.kind !== "HorizontalPodAutoscaler" && object.kind !== "ScaledObject") return undefined;
  const target = objectAt(object.body, "spec", "scaleTargetRef");
  return objectKey({
    apiVersion: stringAt(target, "apiVersion") ?? "apps/v1",
    kind: stringAt(target, "kind") ?? "Deployment",
    namespace: object.namespace,
    name: stringAt(target, "name") ?? "",
  });
}

export function catalogueOf(
  declared: readonly DeclaredObject[],
  kinds: ObservedObjects["kinds"],
  referenced: ReadonlySet<string>,
): Catalogue {
  const diagnostics: Diagnostic[] = [];
  const objects = new Map<string, DeclaredObject>();
  const autoscalers = new Map<string | undefined, DeclaredObject>();
  const definitions = new Map<string, string>();
  for (const written of declared) {
    const object = withSettledScope(written, kinds);
    const key = objectKey(object);
    const [twin, place] = [objects.get(key), placeOf(object.origin)];
    const hook = hookOf(object.body);
    if (hook && isNeverApplied(hook)) {
      const message = `${describeObject(object)} is not applied: pawl runs no ${hook.events} hook`;
      diagnostics.push({ ...place, severity: "notice", code: "HookNotRun", message });
      continue;
    }
    if (twin) {
      const message = `${describeObject(object)} has no namespace in this cluster, so it is the same object as that at ${twin.origin.file}:${twin.origin.line}, which is applied; remove one`;
      diagnostics.push({ ...place, severity: "error", code: "DuplicateObject", message });
      continue;
    }
    objects.set(key, object);
    autoscalers.set(scaleTargetOf(object), object);
    if (groupKind(object) === DEFINITION) {
      for (const kind of Object.keys(definedKinds(object.body))) definitions.set(kind, key);
    }
  }

  const mounted = new Set([...objects.values()].flatMap(mountedBy));
  const stageAt = (key: string, object: DeclaredObject) =>
    stageOf(groupKind(object), referenced.has(key) || mounted.has(key));
  const keysByName = new Map(
    [...objects].map(([key, { kind, namespace, name }]) => [`${kind}/${namespace}/${name}`, key]),
  );
  const keyOf = ({ kind, namespace, name }: Reference) =>
    keysByName.get(`${kind}/${namespace}/${name}`) ?? keysByName.get(`${kind}//${name}`);

  const byKey = new Map<string, Listed>();
  const begun = new Set<string>();
  /** Lists what an object refers to, and then the object. In a circle, the reference that closes it is dropped. */
  const list = (key = ""): Listed | [] => {
    const object = objects.get(key);
    if (!object || begun.has(key)) return byKey.get(key) ?? [];
    begun.add(key);
    const [references, definition] = [referencesOf(object), definitions.get(kindKey(object))];
    const needed = references.filter((reference) => reference.needed).map(keyOf);
    const needs = [namespaceKey(object.namespace), definition, ...mountedBy(object), ...needed].flatMap((need) =>
      list(need),
    );
    const item = {
      key,
      object,
      stage: stageAt(key, object),
      needs,
      follows: references.filter((reference) => !reference.needed).flatMap((other) => list(keyOf(other))),
      hook: hookOf(object.body),
      definition: byKey.get(definition ?? ""),
      autoscaler: autoscalers.get(key),
    };
    byKey.set(key, item);
    return item;
  };
  const staged = [...objects].map(([key, object]) => ({ key, stage: stageAt(key, object) }));
  for (const { key } of staged.sort((a, b) => a.stage - b.stage || compareText(a.key, b.key))) list(key);
  return { listed: [...byKey.values()], byKey, diagnostics };
}
