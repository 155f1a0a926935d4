// Writes the schemas, types, validators and field reference. With --check it fails if any of them is stale.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Ajv } from "ajv";
import standalone from "ajv/dist/standalone/index.js";
import { transformSync } from "esbuild";
import { compile } from "json-schema-to-typescript";
import { type Definitions, type KubernetesStructure, refName, refTo, type Schema } from "../../src/api/schema.ts";
import { CHART } from "./chart.ts";
import { OPERATION } from "./operation.ts";
import { PROFILE } from "./profile.ts";
import { reference } from "./reference.ts";
import { WORKLOAD } from "./workload.ts";

const ROOT = new URL("../../", import.meta.url);
const GENERATED = "src/api/generated";
const BANNER = "// Written by `npm run generate` from schemas/source. Do not edit.";

const kubernetes: KubernetesStructure = JSON.parse(readFileSync(new URL(`${GENERATED}/kubernetes.json`, ROOT), "utf8"));

/** A pool's template is a patch, so what Kubernetes requires is checked after the merge, and items may carry `$patch`. */
function patchable(definitions: Definitions): Definitions {
  const merged = Object.values(definitions)
    .flatMap((schema) => Object.values(schema.properties ?? {}))
    .flatMap((field) => (field.mergeKey ? refName(field.items) : []))
    .concat("core.v1.PersistentVolumeClaim");
  const $patch = { type: "string", enum: ["delete", "replace"] };
  return Object.fromEntries(
    Object.entries(definitions).map(([name, { required: _, ...schema }]) => [
      name,
      merged.includes(name) ? { ...schema, properties: { ...schema.properties, $patch } } : schema,
    ]),
  );
}

function selfContained(kind: string, ours: Definitions): object {
  const known = { ...patchable(kubernetes.definitions), ...ours };
  const reached: Record<string, Schema> = {};
  const visit = (schema: Schema | false | undefined): void => {
    if (!schema) return;
    const name = refName(schema);
    if (name !== undefined && !reached[name]) {
      const definition = known[name];
      if (!definition) throw new Error(`${name} is not defined`);
      reached[name] = definition;
      visit(definition);
    }
    [schema.items, schema.additionalProperties, ...Object.values(schema.properties ?? {})].forEach(visit);
  };
  visit(refTo(kind));
  const { [kind]: root, ...definitions } = reached;
  return without(["mergeKey"], {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: kind,
    ...root,
    definitions,
  });
}

/** A field that is named like a keyword stays. */
function without(keywords: readonly string[], schema: object): object {
  const fieldMaps = new Set<unknown>();
  const text = JSON.stringify(schema, function (this: unknown, key, value) {
    if (fieldMaps.has(this)) return value;
    if (key === "properties") fieldMaps.add(value);
    return keywords.includes(key) ? undefined : value;
  });
  return JSON.parse(text);
}

function types(kind: string, schema: object): Promise<string> {
  // A description beside a $ref would make a second copy of the type.
  const plain = JSON.stringify(without(["allOf"], schema), (_, value) => (value?.$ref ? { $ref: value.$ref } : value));
  return compile(JSON.parse(plain), kind, { bannerComment: BANNER, ignoreMinAndMaxItems: true });
}

function validator(schema: object): string {
  const ajv = new Ajv({
    allErrors: true,
    inlineRefs: false,
    messages: false,
    strict: false,
    unicode: false,
    logger: false,
    code: { source: true, esm: true },
  });
  const source = standalone.default(ajv, ajv.compile(without(["description", "default"], schema)));
  if (source.includes("require(")) throw new Error("The validator needs Ajv at run time");
  // Diagnostics go by instancePath alone, and these strings are a fifth of what each start has to parse.
  const lean = source.replace(/schemaPath:"[^"]*",/g, "");
  return `${BANNER}\n${transformSync(lean, { minify: true, format: "esm", lineLimit: 200 }).code}`;
}

const VALIDATOR_TYPE = `${BANNER}
import type { ValidateFunction } from "ajv";

export declare const validate: ValidateFunction;
`;

const OURS = { ...WORKLOAD, ...OPERATION, ...CHART, ...PROFILE };

const outputs = new Map([
  ["docs/manifest-reference.md", reference()],
  [`${GENERATED}/definitions.json`, `${JSON.stringify(without(["description", "allOf"], OURS), null, 1)}\n`],
]);
for (const kind of ["Workload", "Operation", "Chart", "Profile"]) {
  const name = kind.toLowerCase();
  const schema = selfContained(kind, OURS);
  outputs.set(`schemas/${name}.schema.json`, `${JSON.stringify(schema, null, 2)}\n`);
  outputs.set(`${GENERATED}/${name}.ts`, await types(kind, schema));
  outputs.set(`${GENERATED}/${name}-validator.js`, validator(schema));
  outputs.set(`${GENERATED}/${name}-validator.d.ts`, VALIDATOR_TYPE);
}

for (const [path, text] of outputs) {
  const file = new URL(path, ROOT);
  if (existsSync(file) && readFileSync(file, "utf8") === text) continue;
  if (process.argv.includes("--check")) {
    console.error(`${path} is stale: run npm run generate`);
    process.exitCode = 1;
  } else {
    writeFileSync(file, text);
  }
}
