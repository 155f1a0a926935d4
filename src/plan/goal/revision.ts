import { type ConfigReference, configReferences, findConfig, frozenReferences } from "../../api/bodies/references.ts";
import { hiddenPointers, isGenerated, withStandIns } from "../../api/bodies/stand-ins.ts";
import type { Pool, Rule, Workload } from "../../api/desired.ts";
import { at, digest, type JsonObject, objectAt, stringAt, stringMapAt } from "../../api/json.ts";
import { Latest, memoised } from "../../api/memo.ts";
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

const targets = new Latest<ReadonlyMap<string, Target>>();

export const catalogOf = memoised(
  (objects: readonly DeclaredObject[]): Catalog => new Map(objects.map((one) => [objectKey(one), one])),
);

export function targetsOf(workload: Workload, catalog: Catalog): ReadonlyMap<string, Target> {
  return targets.get(
    workload,
    [catalog],
    () => new Map(workload.pools.map((pool) => [pool.name, targetOf(workload, pool, catalog)])),
  );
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
  if (!body || hiddenPointers(body, isGenerated).length > 0) return undefined;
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

export function poolLabel({ name }: { readonly name: string }): string {
  return name === "" ? "the unnamed pool" : `pool ${name}`;
}
