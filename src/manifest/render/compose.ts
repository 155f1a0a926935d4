import { checkOf, decode, encode, SPANS, type Span } from "../../api/bodies/spans.ts";
import { type Json, type JsonObject, setAt } from "../../api/json.ts";
import { fillIn, hiddenIn } from "./hidden.ts";
import type { Kept } from "./kept.ts";
import { type Filling, fit, type Pattern, patternIn, slotsOf } from "./pattern.ts";
import type { Drawn } from "./renderer.ts";

/**
 * The object as it is applied. The real render has been given each kept value that a chart can take. What it has made
 * anew, such as a certificate or a salted hash, gives way to the kept one here. Undefined if a value is missing.
 */
export function compose(
  body: JsonObject,
  patterns: ReadonlyMap<string, Pattern>,
  real: Drawn,
  kept: Kept,
): JsonObject | undefined {
  const fields = hiddenIn(body, "").flatMap(([pointer, text]) => {
    const field = patternIn(text, patterns);
    return field ? { pointer, ...field } : [];
  });
  const keptFor = (standIn: string, id: string) => kept.local.get(`${standIn} ${id}`) ?? kept.shared.get(id);
  // A new certificate comes with a new key and a new authority.
  const renewed = new Set(
    fields.flatMap(({ standIn, pattern }) =>
      slotsOf(pattern).flatMap(({ id, type, cover }) => (type === "certificate" && !keptFor(standIn, id) ? cover : [])),
    ),
  );
  const values = new Map(real.values);
  const spans = fields.map(({ pointer, standIn, pattern }) => {
    const [fresh, depth] = [real.values.get(standIn), patterns.get(standIn)?.depth ?? 0];
    const text = decode(String(fresh), depth);
    const replacement = ({ slot: { id, type, cover, site }, value }: Filling) => {
      const old = renewed.has(cover) ? undefined : keptFor(standIn, id);
      // A value that was taken from this very field must not be escaped a second time.
      const wasGiven =
        type === "secret" ||
        (type === "drawn" && (!site || kept.local.get(`${standIn} ${id}`) !== kept.shared.get(id)));
      return old === undefined || wasGiven ? value : withBreaksOf(value, old);
    };
    const result = replaced(text, fit(pattern, text, real.chosen) ?? [], replacement, pattern.depth);
    if (result.text !== text) values.set(standIn, asTypeOf(fresh, encode(result.text, depth)));
    return [pointer, result.spans] as const;
  });
  const filled = fillIn(body, { values, failures: [] });
  const written = spans.filter(([, { length }]) => length > 0);
  if (!filled || written.length === 0) return filled;
  return setAt(filled, ["metadata", "annotations", SPANS], JSON.stringify(Object.fromEntries(written)));
}

function replaced(old: string, fillings: readonly Filling[], replacement: (one: Filling) => string, depth: number) {
  let [text, done] = ["", 0];
  const spans = fillings.map((filling): Span => {
    const [value, { type, cover, site }] = [replacement(filling), filling.slot];
    text += old.slice(done, filling.start) + value;
    done = filling.start + filling.value.length;
    const span = { depth, start: text.length - value.length, length: value.length };
    return type === "secret" ? span : { ...span, check: checkOf(value), cover, site };
  });
  return { text: text + old.slice(done), spans };
}

const BREAK = /(?:\\n|\n)[ \t]*/g;

/** A certificate may have been found indented or escaped in another way than this field has it. */
function withBreaksOf(model: string, value: string): string {
  const [own] = (model.startsWith("-----") && model.match(BREAK)) || [];
  return own === undefined ? value : value.replace(BREAK, () => own);
}

function asTypeOf(model: Json | Uint8Array | undefined, text: string): Json {
  return typeof model === "number" ? Number(text) : text;
}
