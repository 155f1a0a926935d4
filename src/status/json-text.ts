import { isList, isObject, quoted } from "../api/json.ts";

/**
 * Indented JSON in which a bigint is a plain number. Values deeper than `depth` take one line each. It is safe in a
 * terminal or a CI log: what they would obey is written as an escape, which parses to the same string.
 */
export function formatJson(value: unknown, depth = Number.POSITIVE_INFINITY): string {
  const escapeUnit = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const obeyed = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|#(?=#\[)/g;
  return `${write(value, "", depth).replace(obeyed, escapeUnit)}\n`;
}

function write(value: unknown, indent: string, depth: number): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "bigint") return value.toString();
  // Written out in full, it would be read back as a bigint.
  if (typeof value === "number" && Number.isInteger(value) && !Number.isSafeInteger(value))
    return value.toExponential();
  if (!isObject(value) && !isList(value)) return JSON.stringify(value) ?? "null";
  const inner = `${indent}  `;
  const enclose = (open: string, items: readonly string[], close: string) =>
    depth > 0 && items.length > 0
      ? `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`
      : `${open}${items.join(", ")}${close}`;
  if (isObject(value)) {
    const members = Object.keys(value)
      .filter((key) => value[key] !== undefined)
      .map((key) => `${quoted(key)}: ${write(value[key], inner, depth - 1)}`);
    return enclose("{", members, "}");
  }
  return enclose(
    "[",
    value.map((item) => write(item, inner, depth - 1)),
    "]",
  );
}
