import type { ErrorObject, ValidateFunction } from "ajv";
import { hasStandIn } from "../../api/bodies/stand-ins.ts";
import { at, isList, isObject, type Json, type JsonObject, stringAt } from "../../api/json.ts";
import { pointerKeys, pointerTo } from "../../api/pointer.ts";
import { isKubernetesDefinition, refName, type Schema } from "../../api/schema.ts";
import { fieldName, quote } from "../findings/report.ts";
import { alternatives, closest, suggestion } from "../findings/suggest.ts";
import { childSchema, resolve } from "./schema.ts";

/** Where a manifest departs from its schema. */
export interface SchemaFault {
  readonly pointer: string;
  readonly code: "UnknownField" | "UnknownValue" | "MissingField" | "WrongType" | "InvalidValue" | "ForeignField";
  readonly message: string;
  /** The field is Kubernetes' to define, so another release may differ. */
  readonly kubernetes: boolean;
  /** For an unknown field: the pointer of the one that was probably meant. */
  readonly meant?: string;
  /** The field that was meant is required. */
  readonly needed?: boolean;
}

/** The value that an error is about, and what surrounds it. */
interface Site {
  readonly pointer: string;
  readonly value: Json | undefined;
  readonly schema: Schema;
  readonly kubernetes: boolean;
  /** It is a member of a map, and may be left out. */
  readonly optional: boolean;
  /** Nothing of the manifest's text may be shown. */
  readonly secret: boolean;
}

export function schemaFaults(validate: ValidateFunction, root: Schema, body: JsonObject): SchemaFault[] {
  if (validate(body)) return [];
  const faults = new Map<string, SchemaFault>();
  for (const error of validate.errors ?? []) {
    const site = siteOf(root, body, error.instancePath);
    const fault = isAccepted(error, site) ? undefined : explain(error, site, body);
    if (fault && !faults.has(fault.pointer)) faults.set(fault.pointer, { ...fault, kubernetes: site.kubernetes });
  }
  const misspelt = new Set([...faults.values()].map((fault) => fault.meant));
  return [...faults.values()].filter((fault) => fault.code !== "MissingField" || !misspelt.has(fault.pointer));
}

function siteOf(root: Schema, body: JsonObject, pointer: string): Site {
  let value: Json | undefined = body;
  let schema: Schema | undefined = root;
  let kubernetes = !stringAt(body, "apiVersion")?.startsWith("pawl.dev/");
  let optional = false;
  for (const key of pointerKeys(pointer)) {
    optional = !isList(value) && !resolve(schema)?.required?.includes(key);
    value = isList(value) ? value[Number(key)] : at(value, key);
    schema = childSchema(schema, key);
    kubernetes ||= body.kind === "Workload" && isKubernetesDefinition(refName(schema));
  }
  return { pointer, value, schema: resolve(schema) ?? {}, kubernetes, optional, secret: body.kind === "Secret" };
}

/** What the API server takes although a JSON Schema does not. */
function isAccepted({ keyword }: ErrorObject, { pointer, value, schema, kubernetes, optional }: Site): boolean {
  const types = [schema.type].flat();
  if (keyword === "false schema") return false;
  if (kubernetes && hasStandIn(value)) return true;
  // A blank `replicas:` must not quietly become 1, but a list whose last item was commented out is just empty.
  if (value === null) return kubernetes ? optional || isStatus(pointer) : optional && isBlankable(schema);
  if (!kubernetes) return false;
  if (typeof value === "bigint") return types.includes("integer") || types.includes("number");
  return (keyword === "enum" && value === "") || (keyword === "required" && isStatus(pointer));
}

function isStatus(pointer: string): boolean {
  return /^\/status(\/|$)/.test(pointer);
}

function isBlankable(schema: Schema): boolean {
  // A blank list of instances would mean all of them, and a blank hook would be no hook.
  return (
    schema.minItems === undefined && !schema.properties?.exec && (schema.type === "array" || schema.type === "object")
  );
}

function subjectAt(pointer: string): string {
  return fieldName(pointer) || "The manifest";
}

type Explanation = Omit<SchemaFault, "kubernetes">;

function explain({ keyword, params }: ErrorObject, site: Site, body: JsonObject): Explanation | undefined {
  const { pointer, value, schema } = site;
  const name = subjectAt(site.secret ? pointer.replace(/^(\/(?:data|stringData))\/.*/, "$1/…") : pointer);
  const invalid = (rule: string): Explanation => ({ pointer, code: "InvalidValue", message: `${name} ${rule}.` });
  const instead = site.secret || typeof value !== "string" ? "" : `, not ${quote(value)}`;
  switch (keyword) {
    case "if":
      return undefined;
    case "additionalProperties":
      return unknownField(String(params.additionalProperty), site);
    case "required": {
      const missing = String(params.missingProperty);
      return {
        pointer: pointerTo(pointer, missing),
        code: "MissingField",
        message: `${name} needs ${quote(missing)}.`,
      };
    }
    case "type":
      return { pointer, code: "WrongType", message: `${name} must be ${wrongType(schema, value)}` };
    case "enum": {
      const choices = (schema.enum ?? []).map(String);
      const match = site.secret ? undefined : closest(String(value), choices);
      const hint = match === undefined ? "" : ` Did you mean ${quote(match)}?`;
      return { pointer, code: "UnknownValue", message: `${name} must be ${alternatives(choices)}${instead}.${hint}` };
    }
    case "false schema": {
      const message = `${name} does not belong to an Operation of type ${stringAt(body, "spec", "type")}. Remove it.`;
      return { pointer, code: "ForeignField", message };
    }
    case "pattern":
      return invalid(
        `must ${schema.patternErrorMessage ? `be ${schema.patternErrorMessage}` : `match ${schema.pattern}`}${instead}`,
      );
    case "minimum":
    case "maximum":
    case "exclusiveMinimum":
    case "exclusiveMaximum":
      return invalid(`must be ${COMPARISONS[keyword]} ${params.limit}`);
    case "minLength":
    case "minItems":
    case "minProperties":
      return invalid(params.limit === 1 ? "must not be empty" : `must have a length of at least ${params.limit}`);
    case "maxLength":
    case "maxItems":
    case "maxProperties":
      return invalid(`must have a length of at most ${params.limit}`);
    case "uniqueItems":
      return { ...invalid("lists this item twice"), pointer: pointerTo(pointer, Math.max(params.i, params.j)) };
    default:
      return invalid(`breaks the schema's ${keyword} rule`);
  }
}

const COMPARISONS = { minimum: "at least", maximum: "at most", exclusiveMinimum: "over", exclusiveMaximum: "under" };

function unknownField(key: string, { pointer, schema, secret }: Site): Explanation {
  const known = Object.keys(schema.properties ?? {});
  const match = closest(key, known);
  const below = known.find((name) => {
    const child = resolve(childSchema(schema, name));
    return Object.hasOwn(child?.properties ?? {}, key);
  });
  const hint = match === undefined && below ? ` Did you mean to put it under ${quote(below)}?` : suggestion(key, known);
  return {
    pointer: pointerTo(pointer, key),
    code: "UnknownField",
    // In a Secret, a badly indented value can turn into a key.
    message: `${subjectAt(pointer)} has no ${secret && !match ? "such field" : `field ${quote(key)}`}.${hint}`,
    ...(match !== undefined && { meant: pointerTo(pointer, match), needed: schema.required?.includes(match) }),
  };
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "text",
  integer: "a whole number",
  number: "a number",
  bigint: "a number this large",
  boolean: "true or false",
  array: "a list",
  object: "a map",
};

function wrongType(schema: Schema, value: Json | undefined): string {
  const types = [schema.type ?? []].flat();
  const expected = types.map((type) => TYPE_NAMES[type] ?? type).join(" or ");
  if (value === null) return `${expected}, but is blank.`;
  if (isList(value) || isObject(value)) return `${expected}, not ${isList(value) ? "a list" : "a map"}.`;
  if (typeof value === "string") {
    return `${expected}, not text.${/^(\d+|true|false)$/.test(value) ? " Remove the quotes." : ""}`;
  }
  const actual = typeof value === "boolean" ? "a boolean (as yes, no, on, off, y and n are)" : TYPE_NAMES[typeof value];
  const fraction = typeof value === "number" && types.includes("integer");
  return `${expected}, not ${fraction ? "a fraction" : actual}.${types.includes("string") ? " Put it in quotes." : ""}`;
}
