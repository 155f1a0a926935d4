import type { Ajv, FuncKeywordDefinition, ValidateFunction } from "ajv";
import { refName, type Schema } from "../../api/schema.ts";
import { DEFINITIONS } from "./schema.ts";

// Everything here is loaded or compiled when a manifest first needs it, because start-up is most of a short run.

export async function workloadValidator(): Promise<ValidateFunction> {
  return (await import("../../api/generated/workload-validator.js")).validate;
}

export async function operationValidator(): Promise<ValidateFunction> {
  return (await import("../../api/generated/operation-validator.js")).validate;
}

export async function chartValidator(): Promise<ValidateFunction> {
  return (await import("../../api/generated/chart-validator.js")).validate;
}

export async function profileValidator(): Promise<ValidateFunction> {
  return (await import("../../api/generated/profile-validator.js")).validate;
}

const compiled = new Map<string, ValidateFunction>();
let shared: Promise<Ajv> | undefined;

async function compiler(): Promise<Ajv> {
  const { Ajv } = (await import("ajv")).default;
  const ajv = new Ajv({
    allErrors: true,
    messages: false,
    strict: false,
    meta: false,
    validateSchema: false,
    unicodeRegExp: false,
    logger: false,
    code: { optimize: false },
  });
  // Ajv's own $ref compiles all that a kind could hold. This one compiles the definitions that manifests do reach.
  ajv.removeKeyword("$ref");
  ajv.addKeyword({
    keyword: "$ref",
    compile: ($ref: string) => {
      const check: Pick<ValidateFunction, "errors"> & ((...input: Parameters<ValidateFunction>) => boolean) = (
        data,
        context,
      ) => {
        const validate = definitionValidator(ajv, refName({ $ref }) ?? "");
        const valid = validate(data, context);
        check.errors = validate.errors;
        return valid;
      };
      return check as ReturnType<NonNullable<FuncKeywordDefinition["compile"]>>;
    },
  });
  return ajv;
}

function definitionValidator(ajv: Ajv, name: string): ValidateFunction {
  const validate = compiled.get(name) ?? ajv.compile(DEFINITIONS[name] ?? {});
  compiled.set(name, validate);
  return validate;
}

export async function builtInValidator(definition: string): Promise<ValidateFunction> {
  shared ??= compiler();
  return definitionValidator(await shared, definition);
}

/** For a schema that comes from a commit, and so must not be kept for the life of the process. */
export async function customValidator(schema: Schema): Promise<ValidateFunction> {
  return (await compiler()).compile(schema);
}
