import { HIDDEN_FIELDS, hasStandIn, STAND_INS, shownFor } from "../../api/bodies/stand-ins.ts";
import { isList, type Json, type JsonObject, objectAt, stringAt } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import { entriesOf, mapText } from "./json-tree.ts";
import type { Revealed } from "./renderer.ts";

/** Stands for the base64 of a text that has stand-ins. */
export function encodedStandIn(text: string): string {
  return `base64(${text})`;
}

/** The object with the annotation that lists the fields where it has stand-ins. */
export function markHidden(written: JsonObject): JsonObject {
  const body = written.kind === "Secret" ? withStandInsInData(written) : written;
  const fields = hiddenIn(body, "").map(([pointer, text]) => [pointer, shownFor(text)]);
  if (fields.length === 0) return written;
  const metadata = objectAt(body, "metadata");
  const annotations = {
    ...objectAt(metadata, "annotations"),
    [HIDDEN_FIELDS]: JSON.stringify(Object.fromEntries(fields)),
  };
  return { ...body, metadata: { ...metadata, annotations } };
}

/** The annotation has to name the fields as the server stores them. */
function withStandInsInData(secret: JsonObject): JsonObject {
  const entries = Object.entries(objectAt(secret, "stringData"));
  const moved = entries.flatMap(([key, text]) => (hasStandIn(text) ? [[key, encodedStandIn(text)]] : []));
  if (moved.length === 0) return secret;
  const stringData = Object.fromEntries(entries.filter(([, text]) => !hasStandIn(text)));
  return { ...secret, stringData, data: { ...objectAt(secret, "data"), ...Object.fromEntries(moved) } };
}

/** Each field that has a stand-in, sorted. An item goes by its name, which holds even if the cluster adds another. */
export function hiddenIn(value: Json | undefined, pointer: string): [pointer: string, text: string][] {
  if (hasStandIn(value)) return [[pointer, value]];
  const names = isList(value) ? value.map((item) => stringAt(item, "name")) : [];
  const named = new Set(names).size === names.length && !names.some(hasStandIn);
  return entriesOf(value)
    .flatMap(([key, member]) => hiddenIn(member, pointerTo(pointer, (named && names[Number(key)]) || key)))
    .sort(([left], [right]) => (left < right ? -1 : 1));
}

/** The object with the real values in place of its stand-ins; undefined if one is missing. */
export function fillIn(body: JsonObject, { values }: Revealed): JsonObject | undefined {
  let complete = true;
  const fill = (text: string): Json | Uint8Array => {
    const whole = values.get(text);
    if (whole !== undefined) return whole;
    return text.replace(STAND_INS, (name) => {
      complete &&= values.has(name);
      return String(bytesOf(values.get(name) ?? ""));
    });
  };
  const filled = mapText(body, (text) => {
    if (!hasStandIn(text)) return text;
    const [, inner] = /^base64\((.*)\)$/s.exec(text) ?? [];
    if (inner !== undefined) return bytesOf(fill(inner)).toString("base64");
    const value = fill(text);
    return value instanceof Uint8Array ? String(bytesOf(value)) : value;
  });
  return complete ? objectAt(filled) : undefined;
}

function bytesOf(value: Json | Uint8Array): Buffer {
  return value instanceof Uint8Array ? Buffer.from(value) : Buffer.from(String(value));
}
