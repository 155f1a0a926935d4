// Traces what Helm says, and what it prints, back to the line that the user can edit.

import { type Diagnostic, type Place, placeOf } from "../../../api/diagnostic.ts";
import { isList, type Json, own } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { entriesOf } from "../json-tree.ts";
import { oneLine } from "../program.ts";
import type { AssembledChart } from "./assemble.ts";
import type { Release } from "./release.ts";
import type { Values } from "./values.ts";

/** The repository's file behind a template as Helm names it: `bus/templates/service.yaml`. */
export function templateFile(chart: AssembledChart, name: string): { file: string; text: string } | undefined {
  const found = chart.files.get(name.slice(name.indexOf("/") + 1));
  return found?.source === undefined ? undefined : { file: found.source, text: Buffer.from(found.bytes).toString() };
}

export function explainFailure(said: string, release: Release, chart: AssembledChart, values: Values): Diagnostic[] {
  const error = (message: string, place: Place): Diagnostic => ({
    severity: "error",
    code: "HelmFailed",
    message: `Chart ${release.name}: ${withoutPasswords(message, values.merged)}`,
    ...place,
  });
  const violations = [...said.matchAll(/^- at '(.*?)': (.*)$/gm)].map(([, pointer = "", fault]) => {
    const origin = values.origins.find(({ fields }) => own(fields, pointer));
    const message = `the values break its schema at ${pointer || "the top"}: ${fault}.`;
    return error(message, origin ? placeOf(origin, pointer) : release.place);
  });
  if (violations.length > 0) return violations;

  // The last that is named is the innermost.
  const places = [...said.matchAll(/([\w.-]+(?:\/[\w.-]+)+):(?:(\d+)(?::(\d+))?)?/g)].flatMap(
    ([, name, line, column]) => {
      const file = templateFile(chart, name ?? "")?.file;
      return file === undefined ? [] : { file, line: Number(line ?? 1), column: Number(column ?? 0) + 1 };
    },
  );
  const words = oneLine(said.replace(/^Error: |^Use --debug.*|^level=.*/gm, ""));
  const ofOutput = words.includes("YAML parse error") ? " (That line is of the template's output.)" : "";
  const dummies =
    values.encrypted.length > 0 ? " It was given dummies for its encrypted values, as in every plan." : "";
  return [error(words + ofOutput + dummies, places.at(-1) ?? release.place)];
}

/** Helm quotes the values that it refuses, and cannot know which will end in a Secret. */
function withoutPasswords(message: string, values: Json | undefined, secret = false): string {
  if (secret && typeof values === "string" && values.length > 3) return message.replaceAll(values, "(hidden)");
  return entriesOf(values).reduce(
    (text, [key, value]) => withoutPasswords(text, value, secret || /pass|secret|token|key|auth|credential/i.test(key)),
    message,
  );
}

/** Where the fields of a rendered object were probably written: at the next line of the template that has their key. */
export function fieldsInTemplate(value: Json, start: Place, template: string): Record<string, Place> {
  const lines = template.split("\n");
  const fields: Record<string, Place> = {};
  // It returns the line after the last that it used, where a list's next item starts.
  const visit = (parent: Json | undefined, pointer: string, from: number): number => {
    if (isList(parent))
      return parent.reduce<number>((next, item, index) => visit(item, `${pointer}/${index}`, next), from);
    const ends = entriesOf(parent).map(([key, member]) => {
      const index = lines.findIndex(
        (line, index) => index >= from && line.replace(/^[\s-]*/, "").startsWith(`${key}:`),
      );
      if (index < 0) return from;
      fields[pointerTo(pointer, key)] = {
        file: start.file,
        line: index + 1,
        column: (lines[index]?.indexOf(key) ?? 0) + 1,
      };
      return visit(member, pointerTo(pointer, key), index + 1);
    });
    return Math.max(from, ...ends);
  };
  visit(value, "", start.line - 1);
  return fields;
}
