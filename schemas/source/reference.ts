import { type Definitions, isKubernetesDefinition, refName, type Schema } from "../../src/api/schema.ts";
import { CHART } from "./chart.ts";
import { OPERATION, OPERATION_TYPES } from "./operation.ts";
import { PROFILE } from "./profile.ts";
import { WORKLOAD } from "./workload.ts";

const INTRODUCTION = `<!-- Written by \`npm run generate\` from schemas/source. -->

# Manifest reference

Every field of a [Workload](#workload), an [Operation](#operation), a [Chart](#chart) and a [Profile](#profile).
Any other field is an error, and a capitalised type with no link is Kubernetes' own.
Each has \`apiVersion: pawl.dev/v1\`, its \`kind\`, \`metadata\` and \`spec\`. \`metadata.namespace\` defaults to \`--namespace\`,
\`metadata.labels\` are for your own tools, and \`metadata.annotations\` may have [pawl's](objects.md).

For completion in an editor, point it at \`schemas/workload.schema.json\` or another kind's in the
package, for instance with a first line \`# yaml-language-server: $schema=PATH\`.`;

function code(values: readonly unknown[]): string {
  return values.map((value) => `\`${value}\``).join(", ");
}

function typeOf(schema: Schema): string {
  const name = refName(schema);
  if (name) return isKubernetesDefinition(name) ? (name.split(".").at(-1) ?? name) : link(name);
  if (schema.enum) return code(schema.enum);
  if (schema.type === "array" && schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  return [schema.type].flat().join(" or ");
}

function link(name: string): string {
  return `[${name}](#${name.toLowerCase()})`;
}

function rows(schema: Schema): string[] {
  return Object.entries(schema.properties ?? {}).map(([name, field]) => {
    const fallback = field.default === undefined ? "" : `; default ${code([field.default])}`;
    const needed = schema.required?.includes(name) ? "; required" : fallback;
    return `- \`${name}\` (${typeOf(field)}${needed}): ${field.description}`;
  });
}

/** A definition that has all the fields of the one before it lists only the rest. */
function section([name, schema]: [string, Schema], [baseName, base]: [string, Schema]): string[] {
  const [own, shared] = [rows(schema), rows(base)];
  if (!shared.every((row) => own.includes(row))) return [`### ${name}`, schema.description ?? "", own.join("\n")];
  const text = `${schema.description} It has the fields of a ${link(baseName)}, and:`;
  return [`### ${name}`, text, own.filter((row) => !shared.includes(row)).join("\n")];
}

/** The first definition is the kind, whose envelope the introduction describes. */
function sections(definitions: Definitions): string[] {
  const entries = Object.entries(definitions);
  return entries.flatMap((entry, index) => {
    const before = entries[index - 1];
    if (before) return section(entry, before);
    const [kind, { description, properties }] = entry;
    return [`## ${kind}`, `${description} \`metadata.name\`: ${properties?.metadata?.properties?.name?.description}`];
  });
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
    ...sections(PROFILE),
  ];
  return `${blocks.join("\n\n")}\n`;
}
