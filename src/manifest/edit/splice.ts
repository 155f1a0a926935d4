// Edits YAML as text. Writing a parsed document out again would reindent and requote lines that nobody asked about.
import { isMap, isScalar, isSeq, type ParsedNode, type YAMLMap, type YAMLSeq } from "yaml";
import { at, isList, isObject, type Json, type JsonObject, sameJson } from "../../api/json.ts";
import { keyText, toYaml } from "../read/yaml.ts";

/** A map's key, or the item of a list that is or contains `item`. */
export type Step = string | { readonly item: Json };

/** A node of `text`, and what it reads as. */
export interface Spot {
  readonly text: string;
  readonly node: ParsedNode;
  readonly value: Json | undefined;
  /** The file must stay JSON. */
  readonly json: boolean;
}

/** The text with `value` at `path`. What is missing on the way is added, and an alias on the way is written out. */
export function setIn(spot: Spot, path: readonly Step[], value: Json): string {
  const [step, ...rest] = path;
  const { node } = spot;
  const child = step === undefined ? undefined : descend(spot, step);
  if (child) return setIn(child, rest, value);
  if (typeof step === "string" && isMap(node)) {
    return append(spot, node, { [step]: withValue(at(spot.value, step), rest, value) });
  }
  if (typeof step === "object" && isSeq(node)) return append(spot, node, [withValue(step.item, rest, value)]);
  return replace(spot, withValue(spot.value, path, value));
}

/** The text without those items of the list at `path` that `unwanted` picks. */
export function removeFrom(spot: Spot, path: readonly string[], unwanted: (item: Json) => boolean): string {
  const items = at(spot.value, ...path);
  if (!isList(items)) return spot.text;
  const kept = items.filter((item) => !unwanted(item));
  const list = path.reduce<Spot | undefined>((parent, key) => parent && descend(parent, key), spot)?.node;
  if (!isSeq(list) || list.flow) return kept.length < items.length ? setIn(spot, path, kept) : spot.text;
  let { text } = spot;
  for (const [index, node] of [...list.items.entries()].reverse()) {
    if (!unwanted(items[index] ?? null)) continue;
    const start = lineStart(text, text.lastIndexOf("-", node.range[0] - 1));
    const blank =
      kept.length === 0 && index === 0 ? `${" ".repeat(columnOf(text, list.range[0]) + 1)}[]${newline(text)}` : "";
    text = text.slice(0, start) + blank + text.slice(nextLine(text, endOf(node)));
  }
  return text;
}

/** The text without the document whose content starts at `offset`, and without the comments above that content. */
export function removeDocument(text: string, offset: number): string {
  const markers = [...text.matchAll(/^---(?=\s|$)/gm)].map((match) => match.index);
  const start = markers.findLast((marker) => marker <= offset);
  const end = markers.find((marker) => marker > offset) ?? text.length;
  if (start !== undefined) return text.slice(0, start) + text.slice(end);
  return (text.startsWith("\ufeff") ? "\ufeff" : "") + text.slice(end).replace(/^---[ \t]*\r?\n/, "");
}

export function descend(spot: Spot, step: Step): Spot | undefined {
  const { node, value } = spot;
  if (typeof step === "string") {
    const child = isMap(node) ? node.items.find((pair) => keyText(pair.key) === step)?.value : undefined;
    return child ? { ...spot, node: child, value: at(value, step) } : undefined;
  }
  if (!isSeq(node) || !isList(value)) return undefined;
  const index = value.findIndex((item) => contains(item, step.item));
  const child = node.items[index];
  return child && { ...spot, node: child, value: value[index] };
}

function contains(value: Json | undefined, part: Json | undefined): boolean {
  return isObject(part) ? Object.keys(part).every((key) => contains(at(value, key), part[key])) : sameJson(value, part);
}

function withValue(old: Json | undefined, [step, ...rest]: readonly Step[], value: Json): Json {
  if (step === undefined) return value;
  if (typeof step === "string") return { ...(isObject(old) ? old : {}), [step]: withValue(at(old, step), rest, value) };
  const items = isList(old) ? old : [];
  const index = items.findIndex((item) => contains(item, step.item));
  return index < 0
    ? [...items, withValue(step.item, rest, value)]
    : items.with(index, withValue(items[index], rest, value));
}

function replace({ text, node, json }: Spot, value: Json): string {
  const [start, end] = node.range;
  if (start < end) return text.slice(0, start) + inline(value, json) + text.slice(end);
  const colon = text.lastIndexOf(":", start - 1) + 1;
  return `${text.slice(0, colon)} ${inline(value, json)}${text.slice(colon)}`;
}

function append(
  { text, json }: Spot,
  node: YAMLMap.Parsed | YAMLSeq.Parsed,
  added: JsonObject | readonly Json[],
): string {
  if (node.flow) {
    const last = lastChild(node);
    const offset = last ? last.range[1] : node.range[0] + 1;
    return `${text.slice(0, offset)}${last ? ", " : ""}${inline(added, json).slice(1, -1)}${text.slice(offset)}`;
  }
  const indent = " ".repeat(columnOf(text, node.range[0]));
  const lines = toYaml(added).trimEnd().split("\n");
  const offset = nextLine(text, endOf(node));
  const before = text.slice(0, offset);
  const block = lines.map((line) => indent + line + newline(text)).join("");
  return before + (before.endsWith("\n") ? "" : newline(text)) + block + text.slice(offset);
}

function inline(value: Json, json: boolean): string {
  return json ? JSON.stringify(value) : toYaml([value], true).trimEnd().slice(1, -1);
}

function lastChild(node: ParsedNode): ParsedNode | undefined {
  if (isSeq(node)) return node.items.at(-1);
  const pair = isMap(node) ? node.items.at(-1) : undefined;
  const blank = isScalar(pair?.value) && pair.value.range[0] === pair.value.range[1];
  return (blank ? undefined : pair?.value) ?? pair?.key;
}

/** A block's own range takes in the comments after it, which are about what follows. */
function endOf(node: ParsedNode): number {
  const last = (isMap(node) || isSeq(node)) && !node.flow ? lastChild(node) : undefined;
  return last ? endOf(last) : node.range[1];
}

function lineStart(text: string, offset: number): number {
  return text.lastIndexOf("\n", offset - 1) + 1;
}

function columnOf(text: string, offset: number): number {
  return offset - lineStart(text, offset);
}

function nextLine(text: string, end: number): number {
  return text.indexOf("\n", end - 1) + 1 || text.length;
}

function newline(text: string): string {
  return text.includes("\r\n") ? "\r\n" : "\n";
}
