import { type Definitions, isKubernetesDefinition, refName, type Schema } from "../../src/api/schema.ts";
import { CHART } from "./chart.ts";
import { OPERATION, OPERATION_TYPES } from "./operation.ts";
import { WORKLOAD } from "./workload.ts";

const INTRODUCTION = `<!-- Written by \`npm run generate\` from schemas/source. -->

# Manifest reference

Every field of a [Workload](#workload), an [Operation](#operation) and a [Chart](#chart). Any other field is an error.
[Files](files.md) says which files are read and what else is checked.

For completion in an editor, point it at \`schemas/workload.schema.json\` or another kind's in the
package, for instance with a first line \`# yaml-language-server: $schema=PATH\`.`;

function code(values: readonly unknown[]): string {
  return values.map((value) => `\`${value}\``).join(", ");
}

function typeOf(schema: Schema): string {
  const name = refName(schema);
  if (name) return isKubernetesDefinition(name) ? `Kubernetes ${name.split(".").at(-1)}` : link(name);
  if (schema.enum) return code(schema.enum);
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  return [schema.type].flat().join(" or ");
}

function link(name: string): string {
  return `[${name}](#${name.toLowerCase()})`;
}

function rows(schema: Schema, prefix = ""): string[] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    if (field.properties) return rows(field, `${name}.`);
    const fallback = field.default === undefined ? "" : code([field.default]);
    const needed = schema.required?.includes(name) ? "required" : fallback;
    return `| \`${prefix}${name}\` | ${typeOf(field)} | ${needed} | ${field.description} |`;
  });
}

function sections(definitions: Definitions): string[] {
  return Object.entries(definitions).flatMap(([name, schema], index) => [
    `${index === 0 ? "##" : "###"} ${name}`,
    schema.description ?? "",
    ["| Field | Type | Default | Meaning |", "|---|---|---|---|", ...rows(schema)].join("\n"),
  ]);
}

export function reference(): string {
  const types = Object.entries(OPERATION_TYPES).map(
    ([type, { fields, required = [] }]) => `| \`${type}\` | ${code(fields)} | ${code(required)} |`,
  );
  const blocks = [
    INTRODUCTION,
    ...sections(WORKLOAD),
    ...sections(OPERATION),
    "### Fields by type",
    "Every type takes `workload`, `after`, `timeoutSeconds` and `cancel`. A field of another type is an error.",
    ["| Type | Takes | Requires |", "|---|---|---|", ...types].join("\n"),
    ...sections(CHART),
  ];
  return `${blocks.join("\n\n")}\n`;
}
