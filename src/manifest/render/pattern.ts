// A field that holds a secret or a random value is known by its pattern: the text that git decides, and the slots in it.

import { decode, encode } from "../../api/bodies/spans.ts";
import { STAND_INS } from "../../api/bodies/stand-ins.ts";
import { digest } from "../../api/json.ts";

export interface Slot {
  /** The same wherever one render writes this value. */
  readonly id: string;
  /**
   * A `drawn` value is a random one, or one that the chart reads back from its own object. A `derived` or `salted` one
   * is made from others. A `secret` is decrypted or looked up, and so never taken from where it was last applied.
   */
  readonly type: "drawn" | "certificate" | "derived" | "salted" | "secret";
  /** A digest of all that it is made from, random values apart. A certificate's is that of all under its authority. */
  readonly cover: string;
  /** The place in the chart that draws it. */
  readonly site?: string;
  readonly length?: number;
}

export type Part = string | Slot;

export interface Pattern {
  /** How often the text is encoded in base64. */
  readonly depth: number;
  readonly parts: readonly Part[];
}

/** A text that one render had for a value, with the text of the same length that the plain render had for it. */
export interface Mark extends Slot {
  readonly plain: string;
}

export type Marks = ReadonlyMap<string, Mark>;

export function slotsOf({ parts }: Pattern): Slot[] {
  return parts.filter((part) => typeof part !== "string");
}

/** The field's stand-in and its pattern, which in a Secret's `stringData` is encoded once more by now. */
export function patternIn(text: string, patterns: ReadonlyMap<string, Pattern>) {
  const [standIn = ""] = text.match(STAND_INS) ?? [];
  const pattern = patterns.get(standIn);
  return pattern && { standIn, pattern: { ...pattern, depth: pattern.depth + Number(text.startsWith("base64(")) } };
}

const WORD = /[^\s"'`,;:@<>(){}[\]&?\\]+/g;
const PEM = /-----BEGIN [^-]+-----[^-]+-----END [^-]+-----/y;
const DEEPEST = 2;

interface Range {
  readonly start: number;
  readonly end: number;
  readonly slot: Slot;
}

/** The words in which two texts differ, less the `name=` or the `/path` that both have around them. */
function differingWords(left: string, right: string): (readonly [start: number, end: number, other: string])[] {
  if (left === right) return [];
  if (left.replace(WORD, "w") !== right.replace(WORD, "w")) return [[0, left.length, right]];
  const others = right.match(WORD) ?? [];
  return [...left.matchAll(WORD)].flatMap(({ 0: word, index }, place) => {
    const other = others[place] ?? "";
    if (word === other) return [];
    const shared = (text: string, twin: string) =>
      text.slice(
        0,
        [...text].findIndex((sign, at) => sign !== twin[at]),
      );
    const reversed = (text: string) => [...text].reverse().join("");
    const head = /^.*[=/._-]/.exec(shared(`${word}\0`, other))?.[0].length ?? 0;
    const tail =
      /^.*[/._-]/.exec(shared(`${reversed(word.slice(head))}\0`, reversed(other.slice(head))))?.[0].length ?? 0;
    return [[index + head, index + word.length - tail, other.slice(head, other.length - tail)] as const];
  });
}

/** Compares a field of the plain render with that of a marked one. `unknown` is the type of what no mark explains. */
export function patternOf(
  [plain, marked]: readonly [string, string],
  marks: Marks,
  { scope, encoded, unknown }: { scope: unknown; encoded: boolean; unknown: "derived" | "secret" },
): Pattern {
  const search = new RegExp([...marks.keys(), "(?!)"].join("|"), "g");
  const depths = Array.from({ length: DEEPEST + 1 }, (_, depth) => depth);
  const isText = (text: string) => encode(decode(text, 1), 1) === text;
  const depth =
    depths.find((each) => decode(marked, each).search(search) >= 0) ??
    Number(encoded && isText(plain) && isText(marked));
  const text = decode(marked, depth);
  const known = [...text.matchAll(search)].flatMap(({ 0: found, index }): Range[] => {
    const { plain: _plain, ...slot } = marks.get(found) ?? {};
    return "id" in slot ? [{ start: index, end: index + found.length, slot }] : [];
  });
  const unmarked = text.replace(search, (found) => marks.get(found)?.plain ?? found);
  const derived = differingWords(unmarked, decode(plain, depth)).map(([start, end, other]): Range => {
    const slot = { id: digest([scope, text.slice(start, end)]), type: unknown, cover: digest(other) };
    return { start, end, slot };
  });
  const isApart = (one: Range) => derived.every(({ start, end }) => one.end <= start || one.start >= end);
  const parts: Part[] = [];
  let done = 0;
  for (const { start, end, slot } of [...known.filter(isApart), ...derived].sort((a, b) => a.start - b.start)) {
    parts.push(text.slice(done, start), slot);
    done = end;
  }
  return { depth, parts: [...parts, text.slice(done)] };
}

export interface Filling {
  readonly slot: Slot;
  readonly start: number;
  readonly value: string;
}

/** What stands in each slot, if the decoded text has the pattern. `expected` gives the values that are known. */
export function fit(
  { parts }: Pattern,
  text: string,
  expected?: ReadonlyMap<string, string>,
): readonly Filling[] | undefined {
  const fillings: Filling[] = [];
  let at = 0;
  for (const [index, part] of parts.entries()) {
    if (typeof part === "string") {
      // A real certificate brings a line break of its own.
      const isLoose = fillings.at(-1)?.value.endsWith("-----");
      if (isLoose) at += /^(\s|\\n)*/.exec(text.slice(at))?.[0].length ?? 0;
      const literal = isLoose ? part.replace(/^(\s|\\n)*/, "") : part;
      if (!text.startsWith(literal, at)) return undefined;
      at += literal.length;
      continue;
    }
    const [next, isLast] = [String(parts[index + 1]), index === parts.length - 2];
    const ends = (length = 0) =>
      length > 0 && text.startsWith(next, at + length) && (!isLast || at + length + next.length === text.length);
    const known = expected?.get(part.id);
    PEM.lastIndex = at;
    let end = isLast ? text.length - next.length : text.indexOf(next, at + 1);
    if (part.type === "certificate" && PEM.test(text)) end = PEM.lastIndex;
    else if (known && text.startsWith(known, at) && ends(known.length)) end = at + known.length;
    else if (ends(part.length)) end = at + (part.length ?? 0);
    if (end <= at) return undefined;
    fillings.push({ slot: part, start: at, value: text.slice(at, end) });
    at = end;
  }
  return at === text.length ? fillings : undefined;
}

/**
 * Whether the text could have been rendered from the pattern. It compares whole words alone, since a pull request could
 * otherwise find out a live password letter by letter.
 */
export function resembles({ depth, parts }: Pattern, encoded: string): boolean {
  const coarse = parts.map((part, index) => {
    if (typeof part !== "string") return { ...part, length: undefined };
    const words = [...part.matchAll(WORD)];
    const [first, last] = [words[0], words.at(-1)];
    const start = index > 0 && first?.index === 0 ? first[0].length : 0;
    const end =
      index < parts.length - 1 && last && last.index + last[0].length === part.length ? last.index : undefined;
    return part.slice(start, end);
  });
  return fit({ depth, parts: coarse }, decode(encoded, depth)) !== undefined;
}

/** The words of a text, and what follows the `=` in each, with where they start. */
export function wordsIn(text: string): readonly (readonly [start: number, word: string])[] {
  return [...text.matchAll(WORD)].flatMap(({ 0: word, index }) => {
    const value = word.search(/(?<==)[^=]/);
    return [[index, word] as const, ...(value > 0 ? [[index + value, word.slice(value)] as const] : [])];
  });
}
