import { structuredPatch } from "diff";
import { stringify } from "yaml";
import type { Json } from "../api/json.ts";
import type { FieldChange } from "../api/path.ts";

export interface DiffLine {
  /** `!` is a change whose values are not shown. */
  readonly sign: " " | "+" | "-" | "!";
  readonly text: string;
}

const CONTEXT = 3;
/** Finding the shortest diff is quadratic in its length. Past this, the old text and the new are shown whole. */
const MAX_EDITS = 1000;
const LONG_VALUE = 160;

export function diffLines(changes: readonly FieldChange[]): readonly DiffLine[] {
  return changes.flatMap(({ path, before, after, hidden }): readonly DiffLine[] => {
    if (hidden && before !== undefined) return [{ sign: "-", text: `${path}: removed (content not shown)` }];
    if (hidden) return [{ sign: "!", text: `${path}: changed (content not shown)` }];
    if (typeof before !== "string" || typeof after !== "string") {
      return [...side("-", path, before), ...side("+", path, after)];
    }
    if (before.includes("\n") || after.includes("\n")) {
      return [{ sign: " ", text: `${path}: |` }, ...changedLines(before, after)];
    }
    const [old, fresh] = aroundDifference(before, after);
    return [...side("-", path, old), ...side("+", path, fresh)];
  });
}

function side(sign: "+" | "-", path: string, value: Json | undefined): readonly DiffLine[] {
  if (value === undefined) return [];
  // The holder makes the library lay the value out as it would under any key.
  const options = { lineWidth: 0, compat: "yaml-1.1", blockQuote: "literal", aliasDuplicateObjects: false } as const;
  const [first = "", ...rest] = stringify({ v: value }, options).slice("v:".length, -1).split("\n");
  const lines = path === "" && first === "" ? rest.map((line) => line.slice(2)) : [`${path}:${first}`, ...rest];
  return lines.map((text) => ({ sign, text }));
}

function changedLines(before: string, after: string): readonly DiffLine[] {
  // A last line without its newline is worth a mention only when that is what changed.
  const ending = before.endsWith("\n") || after.endsWith("\n") ? "" : "\n";
  const options = { context: CONTEXT, maxEditLength: MAX_EDITS };
  const patch = structuredPatch("", "", before + ending, after + ending, "", "", options);
  if (!patch) {
    const whole = (sign: "+" | "-", text: string) => text.split("\n").map((line) => ({ sign, text: `  ${line}` }));
    return [...whole("-", before), ...whole("+", after)];
  }
  return patch.hunks.flatMap((hunk): readonly DiffLine[] => [
    ...(hunk.newStart > 1 ? [{ sign: " ", text: `  … line ${hunk.newStart}` } as const] : []),
    ...hunk.lines.map((line): DiffLine => {
      const [sign] = line;
      return { sign: sign === "+" || sign === "-" ? sign : " ", text: `  ${sign === "\\" ? line : line.slice(1)}` };
    }),
  ]);
}

/** In a long value, such as a certificate or a line of JSON, the eye needs help to find what differs. */
function aroundDifference(before: string, after: string): readonly [string, string] {
  if (Math.min(before.length, after.length) <= LONG_VALUE) return [before, after];
  const [old, fresh] = [[...before], [...after]];
  const shorter = Math.min(old.length, fresh.length);
  let head = 0;
  while (head < shorter && old[head] === fresh[head]) head++;
  let tail = 0;
  while (tail < shorter - head && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const [skipHead, skipTail] = [Math.max(0, head - 40), Math.max(0, tail - 40)];
  const excerpt = (characters: readonly string[]) =>
    `${skipHead ? "…" : ""}${characters.slice(skipHead, characters.length - skipTail).join("")}${skipTail ? "…" : ""}`;
  return [excerpt(old), excerpt(fresh)];
}
