import type { ValidateFunction } from "ajv";
import type { Diagnostic } from "../../api/diagnostic.ts";
import {
  isList,
  isObject,
  type Json,
  type JsonObject,
  numberAt,
  objectAt,
  objectsAt,
  stringAt,
} from "../../api/json.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import { groupOf } from "../../api/objects.ts";
import { refTo, type Schema } from "../../api/schema.ts";
import { quote, reporter } from "../findings/report.ts";
import { closest, suggestion } from "../findings/suggest.ts";
import { schemaFaults } from "../parse/faults.ts";
import { type ReadOptions, reportFaults } from "../parse/options.ts";
import { customValidator } from "../parse/validators.ts";

export function isDefinition({ apiVersion, kind }: DeclaredObject): boolean {
  return apiVersion === "apiextensions.k8s.io/v1" && kind === "CustomResourceDefinition";
}

/** The CRDs of one commit. */
export class CustomKinds {
  private readonly specs = new Map<string, JsonObject>();
  private readonly validators = new Map<JsonObject, { schema: Schema; validate: ValidateFunction }>();

  constructor(objects: readonly DeclaredObject[]) {
    for (const { body } of objects.filter(isDefinition)) {
      const spec = objectAt(body, "spec");
      this.specs.set(`${stringAt(spec, "group")}/${stringAt(spec, "names", "kind")}`, spec);
    }
  }

  /** The object with its scope settled, if its CRD is here. */
  settle(object: DeclaredObject): DeclaredObject {
    if (!object.scopeUnknown) return object;
    const { file, line, column } = object.origin;
    const { scopeUnknown, ...settled } = { ...object, origin: { file, line, column } };
    const spec = this.specOf(object);
    if (!spec) return { ...settled, scopeUnknown };
    return spec.scope === "Cluster" ? { ...settled, namespace: "" } : settled;
  }

  async check(objects: readonly DeclaredObject[], options: ReadOptions): Promise<Diagnostic[]> {
    const diagnostics: Diagnostic[] = [];
    for (const object of objects.filter((object) => object.scopeUnknown)) {
      const report = reporter(object.origin, diagnostics);
      const group = groupOf(object.apiVersion);
      const spec = this.specOf(object);
      if (!spec) {
        const siblings = [...this.specs.values()].filter((other) => other.group === group);
        const match = closest(
          object.kind,
          siblings.map((other) => stringAt(other, "names", "kind") ?? ""),
        );
        const message = `No CRD here defines ${quote(object.kind)}. Did you mean ${quote(match ?? "")}?`;
        if (match) report("/kind", "UnknownKind", message, "warning");
        continue;
      }
      const served = objectsAt(spec, "versions").filter((version) => version.served === true);
      const version = served.find(({ name }) => `${group}/${name}` === object.apiVersion);
      if (!version) {
        const hint = suggestion(
          "",
          served.map(({ name }) => `${group}/${name}`),
        );
        report("/apiVersion", "UnknownKind", `The CRD of ${object.kind} does not serve ${object.apiVersion}.${hint}`);
        continue;
      }
      const { schema, validate } = await this.validatorOf(version);
      reportFaults(schemaFaults(validate, schema, object.body), options, report);
    }
    return diagnostics;
  }

  private specOf({ apiVersion, kind }: DeclaredObject): JsonObject | undefined {
    return this.specs.get(`${groupOf(apiVersion)}/${kind}`);
  }

  private async validatorOf(version: JsonObject) {
    const known = this.validators.get(version);
    if (known) return known;
    const schema = toSchema({
      ...objectAt(version, "schema", "openAPIV3Schema"),
      "x-kubernetes-embedded-resource": true,
    });
    const made = { schema, validate: await customValidator(schema) };
    this.validators.set(version, made);
    return made;
  }
}

const TYPES = ["object", "array", "string", "integer", "number", "boolean"];
const BOUNDS = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
const ENVELOPE = { apiVersion: { type: "string" }, kind: { type: "string" }, metadata: refTo("meta.v1.ObjectMeta") };

/**
 * A CRD's schema as the server applies it: closed unless it preserves unknown fields, and with defaults standing in
 * for required fields. Patterns (Go's dialect), formats, CEL rules and anyOf are left to the server.
 */
function toSchema(source: JsonObject): Schema {
  const type = source["x-kubernetes-int-or-string"]
    ? ["integer", "string"]
    : TYPES.filter((name) => name === source.type);
  const children = Object.entries(objectAt(source, "properties")).map(([name, child]) => [
    name,
    toSchema(objectAt(child)),
  ]);
  const { items, additionalProperties: values } = source;
  const open = source.type !== "object" || source["x-kubernetes-preserve-unknown-fields"] === true || values === true;
  const required = strings(source.required).filter(
    (name) => objectAt(source, "properties", name).default === undefined,
  );
  const limits = [
    ...BOUNDS.map((keyword) => [keyword, numberAt(source, keyword)]),
    [source.exclusiveMinimum ? "exclusiveMinimum" : "minimum", numberAt(source, "minimum")],
    [source.exclusiveMaximum ? "exclusiveMaximum" : "maximum", numberAt(source, "maximum")],
  ];
  const choices = strings(source.enum);
  return {
    ...Object.fromEntries(limits.filter(([, limit]) => limit !== undefined)),
    ...(type.length > 0 && { type: source.nullable ? [...type, "null"] : type }),
    ...(source.type === "string" && choices.length > 0 && !source.nullable && { enum: choices }),
    ...(required.length > 0 && { required }),
    ...(isObject(items) && { items: toSchema(items) }),
    ...(isObject(values) ? { additionalProperties: toSchema(values) } : !open && { additionalProperties: false }),
    properties: { ...Object.fromEntries(children), ...(source["x-kubernetes-embedded-resource"] ? ENVELOPE : {}) },
  };
}

function strings(value: Json | undefined): string[] {
  return isList(value) ? value.filter((item) => typeof item === "string") : [];
}
