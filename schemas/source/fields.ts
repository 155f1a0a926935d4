import { type Definitions, refTo, type Schema } from "../../src/api/schema.ts";

export const LABEL_NAME: Schema = {
  type: "string",
  pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
  patternErrorMessage: "lower-case letters, digits and inner hyphens",
  maxLength: 63,
};

export const OBJECT_NAME: Schema = {
  type: "string",
  pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$",
  patternErrorMessage: "lower-case letters, digits, and inner hyphens and dots",
  maxLength: 253,
};

export const LABEL_VALUE: Schema = {
  type: "string",
  pattern: "^[A-Za-z0-9]([-\\w.]*[A-Za-z0-9])?$",
  patternErrorMessage: "letters, digits, and inner hyphens, underscores and dots",
  maxLength: 63,
};

export const TEXT: Schema = { type: "string" };
export const STRING_MAP: Schema = { type: "object", additionalProperties: TEXT };

const INT32 = 2 ** 31 - 1;

export function object(description: string, properties: Definitions, required: readonly string[] = []): Schema {
  return {
    description,
    type: "object",
    properties,
    additionalProperties: false,
    ...(required.length > 0 && { required }),
  };
}

export function field(description: string, schema: Schema): Schema {
  return { description, ...schema };
}

export function ref(description: string, definition: string): Schema {
  return field(description, refTo(definition));
}

export function flag(description: string, fallback = false): Schema {
  return { description, type: "boolean", default: fallback };
}

export function count(description: string, minimum: number, fallback?: number): Schema {
  return { description, type: "integer", minimum, maximum: INT32, default: fallback };
}

export function replicas(description: string, fallback?: number): Schema {
  return { ...count(description, 0, fallback), maximum: 10_000 };
}

export function choice(description: string, values: readonly string[], fallback?: string): Schema {
  return { description, type: "string", enum: values, default: fallback };
}

export function list(description: string, items: Schema): Schema {
  return { description, type: "array", items };
}

export function set(description: string, items: Schema): Schema {
  return { ...list(description, items), uniqueItems: true };
}

/** The envelope that all our kinds share. */
export function manifest(kind: string, description: string, name: Schema): Schema {
  const metadata = {
    name,
    namespace: field("Left out, it is the value of `--namespace`.", LABEL_NAME),
    labels: field("For your own tools. Pods get the labels of their template.", STRING_MAP),
    annotations: field("Such as `pawl.dev/prune`.", STRING_MAP),
  };
  const properties = {
    apiVersion: choice("The version of this format.", ["pawl.dev/v1"]),
    kind: choice("The kind of manifest.", [kind]),
    metadata: object("Its name.", metadata, ["name"]),
    spec: ref("What is asked for.", `${kind}Spec`),
  };
  return object(description, properties, Object.keys(properties));
}
