import pawl from "../../api/generated/definitions.json" with { type: "json" };
import structure from "../../api/generated/kubernetes.json" with { type: "json" };
import { own } from "../../api/json.ts";
import { type Definitions, type KubernetesStructure, refName, refTo, type Schema } from "../../api/schema.ts";

export const KUBERNETES = structure as KubernetesStructure;
export const DEFINITIONS: Definitions = { ...KUBERNETES.definitions, ...(pawl as Definitions) };

export const POD_TEMPLATE = refTo("core.v1.PodTemplateSpec");
export const CLAIM = refTo("core.v1.PersistentVolumeClaim");

export function resolve(schema: Schema | undefined): Schema | undefined {
  const name = refName(schema);
  return name === undefined ? schema : own(DEFINITIONS, name);
}

/** The schema of a member or item, as written: it may be a reference. */
export function childSchema(schema: Schema | undefined, key: string): Schema | undefined {
  const parent = resolve(schema);
  return parent?.items ?? own(parent?.properties, key) ?? (parent?.additionalProperties || undefined);
}

export function isQuantity(schema: Schema | undefined): boolean {
  return refName(schema) === "resource.Quantity";
}
