import { canonicalJson, isObject, type Json, type JsonObject, parseJson } from "../../api/json.ts";

/** The JSON object in `text`, with integers beyond 2^53 as bigints; undefined if there is none. */
export function decode(text: string): JsonObject | undefined {
  try {
    const value = parseJson(text);
    return isObject(value) ? value : undefined;
  } catch {
    // The parser's message quotes the text, which may be a Secret.
    return undefined;
  }
}

/** The server reads an apply as YAML, which refuses or folds these characters unless they are escaped. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

export function encode(value: Json): string {
  return canonicalJson(value).replace(UNSAFE_IN_YAML, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
