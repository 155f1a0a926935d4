import { hasStandIn, standIn } from "../../../api/bodies/stand-ins.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import { digest, type Json, objectAt, own, type StringMap, stringAt } from "../../../api/json.ts";
import { isHook, withHookName } from "../hook-name.ts";
import { changeAt } from "../json-tree.ts";
import { type Pattern, slotsOf } from "../pattern.ts";
import type { Blank, Blanks, Document } from "../renderer.ts";
import type { Release } from "./release.ts";
import { type Compared, type Field, nameOf, valueAt } from "./trials.ts";

/** Says of a field that the record has not seen whether its live value stands for its pattern. Undefined if it has none. */
export type Inherits = (compared: Compared, field: Field) => boolean | undefined;

export interface Blanked {
  readonly documents: readonly Document[];
  readonly blanks: Blanks["documents"];
  readonly first: StringMap;
  readonly diagnostics: readonly Diagnostic[];
}

/** Changes with the text around the generated values, and with what the derived ones are made from. */
function compositionOf({ parts }: Pattern): string {
  return digest(parts.map((part) => (typeof part === "string" ? part : [part.cover])));
}

function hasText({ parts }: Pattern): boolean {
  return parts.some((part) => (typeof part === "string" ? part.trim() !== "" : part.type === "secret"));
}

/**
 * The documents with a stand-in in each field that differs between renders. A field stays `generated`, as an earlier
 * pawl or Helm left it, until its composition first changes. So taking a release over restarts nothing.
 */
export function withBlanks(
  release: Release,
  revision: number,
  all: readonly Compared[],
  known: StringMap | undefined,
  inherits: Inherits,
): Blanked {
  const first: Record<string, string> = {};
  const [kept, wild]: [string[], string[]] = [[], []];
  const results = all.map((compared) => {
    const { document, name, fields } = compared;
    const label = `${stringAt(document.value, "kind")} ${name}`;
    const identity = [release.namespace, release.name, label];
    const standInFor = (field: Field): string => {
      const { path, type, pattern } = field;
      if (type === "encrypted") return standIn("encrypted", [identity, path.at(-1), valueAt(document.value, path)]);
      const [fixed, composition] = [standIn("generated", [identity, path]), compositionOf(pattern)];
      const isBare = !hasText(pattern) && slotsOf(pattern).every(({ cover }) => cover === "");
      if (isBare || path.join("/") === "metadata/name") return fixed;
      const stands = inherits(compared, field) ?? (hasText(pattern) ? undefined : true);
      const began = own(known, fixed) ?? (stands === undefined ? undefined : stands ? composition : "");
      if (began !== undefined) first[fixed] = began;
      return began === composition ? fixed : standIn("composed", [identity, path, composition]);
    };
    const blanks = fields.map(
      (field): Blank => ({ path: field.path, standIn: standInFor(field), pattern: field.pattern }),
    );
    const value = blanked(document.value, blanks);
    const listed = (type: Field["type"], into: string[]) => {
      const names = fields.filter((field) => field.type === type).map(({ path }) => nameOf(path));
      if (names.length > 0 && !/^(Job|Pod) /.test(label)) into.push(`${names.join(", ")} of ${label}`);
    };
    listed("generated", kept);
    listed("wild", wild);
    return {
      document: { ...document, value: named(value, name, [identity, revision]) },
      blanks: { label, digest: digest(value, 20), fields: blanks },
    };
  });
  const said = (severity: Diagnostic["severity"], code: string, words: string, fields: readonly string[]) =>
    fields.length > 0
      ? [{ severity, code, message: `Chart ${release.name} ${words}: ${fields.join("; ")}.`, ...release.place }]
      : [];
  return {
    documents: results.map(({ document }) => document),
    blanks: results.map(({ blanks }) => blanks),
    first,
    diagnostics: [
      ...said("notice", "GeneratedValues", "generates values, which are drawn once and then kept, in", kept),
      ...said("warning", "MixedGeneratedValue", WILD, wild),
    ],
  };
}

const WILD = "renders these differently each time in a way that pawl cannot follow, so each is set once and kept whole";

export function blanked(value: Json, fields: readonly Blank[]): Json {
  return fields.reduce((result, { path, standIn }) => changeAt(result, path, () => standIn), value);
}

/** What has a random name wants to be a new object each time: a hook whenever it runs, and a Job for each revision. */
function named(value: Json, generateName: string, turn: unknown): Json {
  const { name, ...metadata } = objectAt(value, "metadata");
  if (!hasStandIn(name)) return withHookName(value);
  if (isHook(value)) return withHookName({ ...objectAt(value), metadata: { ...metadata, generateName } });
  return { ...objectAt(value), metadata: { ...metadata, name: generateName.slice(0, 57) + digest(turn, 5) } };
}
