import { memoised } from "../../api/bodies/object-body.ts";
import { type ConfigReference, configReferences, findConfig, frozenReferences } from "../../api/bodies/references.ts";
import { generatedPointers, withStandIns } from "../../api/bodies/stand-ins.ts";
import type { Pool, Rule, Workload } from "../../api/desired.ts";
import { at, digest, type JsonObject, objectAt, objectsAt, stringAt, stringMapAt } from "../../api/json.ts";
import { type DeclaredObject, objectKey } from "../../api/objects.ts";
import type { Blueprint, ConfigVersion } from "../../api/record.ts";
import { ruleFor } from "./rules.ts";

/** The commit's plain objects by `objectKey`. */
export type Catalog = ReadonlyMap<string, DeclaredObject>;

/** What a pool's instances should become. */
export interface Target {
  readonly pool: Pool;
  readonly revision: string;
  readonly blueprint: Blueprint;
}

const targets = new WeakMap<Workload, { catalog: Catalog; byPool: ReadonlyMap<string, Target> }>();

export const catalogOf = memoised(
  (objects: readonly DeclaredObject[]): Catalog => new Map(objects.map((one) => [objectKey(one), one])),
);

export function targetsOf(workload: Workload, catalog: Catalog): ReadonlyMap<string, Target> {
  const known = targets.get(workload);
  if (known?.catalog === catalog) return known.byPool;
  const byPool = new Map(workload.pools.map((pool) => [pool.name, targetOf(workload, pool, catalog)]));
  targets.set(workload, { catalog, byPool });
  return byPool;
}

function targetOf(workload: Workload, pool: Pool, catalog: Catalog): Target {
  const configs = configReferences(pool.template).flatMap((reference): ConfigVersion[] => {
    const copy = configCopy(catalog, workload.namespace, reference);
    return !copy || inPlaceRule(workload, pool.template, reference) ? [] : [{ ...reference, digest: copy.digest }];
  });
  const blueprint = { template: pool.template, volumes: pool.volumes, configs };
  return { pool, blueprint, revision: digest(blueprint) };
}

/** The rule that says that the Pods take a change to it as they run, if they read it in a way that lets them. */
export function inPlaceRule({ rollout }: Workload, template: JsonObject, reference: ConfigReference): Rule | undefined {
  const rule = ruleFor(rollout.rules, [{ key: "config" }, { item: reference.name }]);
  if (rule?.strategy !== "Direct" && rule?.strategy !== "Reload") return undefined;
  return findConfig(frozenIn(template), reference) ? undefined : rule;
}

const frozenIn = memoised(frozenReferences);

export function coreKey(kind: string, namespace: string, name: string): string {
  return objectKey({ apiVersion: "v1", kind, namespace, name });
}

export interface ConfigCopy {
  /** It goes by stand-ins, so a plan with no key knows it and nobody can test a guess against it. */
  readonly digest: string;
  /** Absent while the original cannot be decrypted. */
  readonly content?: JsonObject;
}

/** The copy of this ConfigMap or Secret; undefined if the commit has none that can be copied. */
export function configCopy(catalog: Catalog, namespace: string, reference: ConfigReference): ConfigCopy | undefined {
  const { body, withheld } = catalog.get(coreKey(reference.kind, namespace, reference.name)) ?? {};
  // Only the cluster knows the value that a chart once generated.
  if (!body || generatedPointers(body).length > 0) return undefined;
  const content = contentOf(body, reference);
  return content && { digest: digest(contentOf(withStandIns(body), reference)), ...(!withheld && { content }) };
}

function contentOf(body: JsonObject, reference: ConfigReference): JsonObject | undefined {
  const text = Object.entries(stringMapAt(body, "stringData"));
  const encoded = Object.fromEntries(text.map(([key, value]) => [key, Buffer.from(value).toString("base64")]));
  const data = { ...objectAt(body, "data"), ...encoded };
  const binaryData = objectAt(body, "binaryData");
  const type = stringAt(body, "type") ?? "Opaque";
  // An empty shell is filled by a controller, and so is a token: a copy would never get the content.
  const isShell = at(body, "data") === undefined && text.length + Object.keys(binaryData).length === 0;
  if (isShell || type === "kubernetes.io/service-account-token") return undefined;
  return reference.kind === "Secret" ? { type, data } : { data, binaryData };
}

const needs = memoised((_blueprint: Blueprint): { keys?: readonly string[] } => ({}));

/** The keys of the objects that must exist for a Pod of this blueprint to start. */
export function objectsNeeded(namespace: string, blueprint: Blueprint): readonly string[] {
  const known = needs(blueprint);
  known.keys ??= findNeeds(namespace, blueprint);
  return known.keys;
}

function findNeeds(namespace: string, blueprint: Blueprint): readonly string[] {
  const spec = objectAt(blueprint.template, "spec");
  const named = (prefix: string, name: string | undefined): string[] => (name ? [`${prefix}/${name}`] : []);
  return [
    ...configReferences(blueprint.template)
      .filter((reference) => !findConfig(blueprint.configs, reference))
      .map(({ kind, name }) => coreKey(kind, namespace, name)),
    ...named(`/ServiceAccount/${namespace}`, stringAt(spec, "serviceAccountName")),
    ...named("scheduling.k8s.io/PriorityClass/", stringAt(spec, "priorityClassName")),
    ...named("node.k8s.io/RuntimeClass/", stringAt(spec, "runtimeClassName")),
    ...objectsAt(spec, "imagePullSecrets").flatMap((secret) => named(`/Secret/${namespace}`, stringAt(secret, "name"))),
    ...objectsAt(spec, "volumes").flatMap((volume) =>
      named(`/PersistentVolumeClaim/${namespace}`, stringAt(volume, "persistentVolumeClaim", "claimName")),
    ),
    ...blueprint.volumes.flatMap((volume) =>
      named("storage.k8s.io/StorageClass/", stringAt(volume, "spec", "storageClassName")),
    ),
  ];
}

/** Those, and the originals of its copies: if the server refuses an original, its copy is no better. */
export function objectsReferred(namespace: string, byPool: ReadonlyMap<string, Target>): readonly string[] {
  return [...byPool.values()].flatMap(({ blueprint }) => [
    ...objectsNeeded(namespace, blueprint),
    ...blueprint.configs.map(({ kind, name }) => coreKey(kind, namespace, name)),
  ]);
}

/** Whether the object with this key has a say in which Pods the namespace lets in. */
export function limitsPods(key: string, namespace: string): boolean {
  return key.startsWith(`/LimitRange/${namespace}/`) || key.startsWith(`/ResourceQuota/${namespace}/`);
}

export function poolLabel({ name }: { readonly name: string }): string {
  return name === "" ? "the unnamed pool" : `pool ${name}`;
}

export function volumeName(volume: JsonObject): string {
  return stringAt(volume, "metadata", "name") ?? "";
}

export function volumeSize(volume: JsonObject): string {
  return stringAt(volume, "spec", "resources", "requests", "storage") ?? "0";
}

export function volumeClass(volume: JsonObject): string | undefined {
  return stringAt(volume, "spec", "storageClassName");
}
