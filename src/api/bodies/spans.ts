// An object that a chart has written secret or random values into says where in its fields each of them stands. So a
// later run finds a generated value again, and the mask learns a password that is only a part of some text.

import { digest, isList, type Json, type JsonObject, numberAt, objectAt, stringAt, stringMapAt } from "../json.ts";
import { fieldAt, GENERATED, hiddenFields, hiddenValues, isGenerated } from "./stand-ins.ts";

/** A JSON map from pointers, as those of `pawl.dev/hidden`, to spans. It is written as the object is applied. */
export const SPANS = "pawl.dev/spans";

export interface Span {
  /** How often the field is decoded from base64 before it is counted. */
  readonly depth: number;
  readonly start: number;
  readonly length: number;
  /** These three are a generated value's. A decrypted one has no checksum that a guess could be tested against. */
  readonly check?: string;
  readonly cover?: string;
  readonly site?: string;
}

export function decode(text: string, depth: number): string {
  return depth > 0 ? decode(String(Buffer.from(text, "base64")), depth - 1) : text;
}

export function encode(text: string, depth: number): string {
  return depth > 0 ? encode(Buffer.from(text).toString("base64"), depth - 1) : text;
}

export function spansOf(body: JsonObject): readonly (readonly [pointer: string, span: Span])[] {
  let written: Json;
  try {
    written = JSON.parse(stringAt(body, "metadata", "annotations", SPANS) ?? "{}");
  } catch {
    // Someone has edited it in the cluster. The values are then found by the text around them.
    return [];
  }
  return Object.entries(objectAt(written)).flatMap(([pointer, spans]) =>
    (isList(spans) ? spans : []).map((span) => {
      const [depth = 0, start = 0, length = 0] = ["depth", "start", "length"].map((field) => numberAt(span, field));
      return [pointer, { ...stringMapAt(span), depth: Math.min(depth, 3), start, length }] as const;
    }),
  );
}

export function valueIn(field: Json | undefined, { depth, start, length }: Span): string {
  return decode(String(field ?? ""), depth).slice(start, start + length);
}

export function checkOf(value: string): string {
  return digest(value, 8);
}

/** Where the span's generated value stands in this field, also after someone has edited the text before it. */
export function located(field: Json | undefined, span: Span): Span | undefined {
  const text = decode(String(field ?? ""), span.depth);
  const holds = (start: number) => checkOf(text.slice(start, start + span.length)) === span.check;
  if (holds(span.start)) return span;
  const start = [...text.matchAll(/(?<![A-Za-z\d])\S/g)].find(({ index }) => holds(index))?.index;
  return start === undefined ? undefined : { ...span, start };
}

/** Whether a generated value has been taken out by hand. A field that holds nothing else may be given another. */
export function hasLostValue(live: JsonObject): boolean {
  const generated = Object.entries(hiddenFields(live)).filter(([, shown]) => isGenerated(shown));
  if (generated.length === 0) return false;
  const spans = spansOf(live).filter(([, { check }]) => check !== undefined);
  const isThere = (span: Span, own: string) =>
    [own, ...generated.map(([pointer]) => pointer)].some((pointer) => located(fieldAt(live, pointer), span));
  return generated.some(([pointer, shown]) => {
    if (!fieldAt(live, pointer)) return true;
    return shown !== GENERATED && spans.some(([at, span]) => at === pointer && span.cover === "" && !isThere(span, at));
  });
}

/** A shorter generated value is a number or the part of a date. */
const TELLING = 8;

/** Each hidden field of the object, and each value in those. */
export function secretsIn(body: JsonObject): readonly string[] {
  const spans = spansOf(body).filter(([, { check, length }]) => check === undefined || length >= TELLING);
  return [...hiddenValues(body).map(String), ...spans.map(([pointer, span]) => valueIn(fieldAt(body, pointer), span))];
}
