import {
  type Alias,
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  type Scalar,
  stringify,
  type YAMLMap,
} from "yaml";
import type { Diagnostic, Place } from "../../api/diagnostic.ts";
import { isList, isObject, type Json, type JsonObject, own, sameJson } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import { MAX_ALIASED_TEXT, MAX_ALIASED_VALUES, MAX_DEPTH, MAX_SYNTAX_ERRORS } from "../findings/limits.ts";
import { plainScalar } from "./scalar.ts";
import { explainSyntax, TEMPLATE } from "./syntax.ts";
import { decodeText } from "./text.ts";

export interface YamlDocument {
  readonly value: Json;
  readonly root: ParsedNode;
  /** Where the document starts. */
  readonly place: Place;
  /** Where each field stands, by JSON pointer. It takes a second pass, so it is left until someone asks. */
  fields(): Readonly<Record<string, Place>>;
}

export interface YamlFile {
  /** Those that are sound and not empty. */
  readonly documents: readonly YamlDocument[];
  readonly diagnostics: readonly Diagnostic[];
}

class LimitExceeded extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

function tooDeep(offset: number): LimitExceeded {
  return new LimitExceeded("TooDeep", `Values are nested deeper than the limit of ${MAX_DEPTH}.`, offset);
}

/** What a key that is repeated with another value means: an error, or as for Helm, its last value. */
export type Repeats = "error" | "last";

/** Reads every document of a text as kubectl would. No message quotes the text. */
export function readYaml(file: string, text: string, repeats: Repeats = "error"): YamlFile {
  const lines = new LineCounter();
  const diagnostics: Diagnostic[] = [];
  const documents: YamlDocument[] = [];
  const placeAt = (offset: number): Place => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const fault: Fault = (offset, code, message, severity = "error") => {
    const earlier = diagnostics.filter((diagnostic) => diagnostic.severity === severity);
    if (earlier.length < MAX_SYNTAX_ERRORS) diagnostics.push({ severity, code, message, ...placeAt(offset) });
  };
  const budget = { values: MAX_ALIASED_VALUES, text: MAX_ALIASED_TEXT };
  // Scalars, merges and duplicate keys are left to the Reader: the library's rules differ, and its key check is quadratic.
  const composer = new Composer({ schema: "failsafe", resolveKnownTags: false, uniqueKeys: false, merge: false });
  try {
    for (const { contents: root, errors } of composer.compose(tokens(text, lines), true, text.length)) {
      // Later errors of a document mostly follow from its first.
      const [error] = errors.toSorted((left, right) => left.pos[0] - right.pos[0]);
      if (error) {
        const { line } = placeAt(error.pos[0]);
        fault(error.pos[0], ...explainSyntax(error, text.slice(lines.lineStarts[line - 1], lines.lineStarts[line])));
      }
      if (error || !root) continue;
      const reader = new Reader(fault, budget, repeats);
      const value = reader.read(root, 0);
      if (value === null || !reader.sound) continue;
      documents.push({ value, root, place: placeAt(root.range[0]), fields: () => locate(root, reader, placeAt) });
    }
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    diagnostics.push({ severity: "error", code: error.code, message: error.message, ...placeAt(error.offset) });
  }
  return { documents, diagnostics };
}

/** Depth is checked here because the composer recurses. */
function* tokens(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH + 2) throw tooDeep(parser.offset);
  }
  yield* parser.end();
}

type Fault = (offset: number, code: string, message: string, severity?: Diagnostic["severity"]) => void;

const STANDARD_TAG = "tag:yaml.org,2002:";

/** Turns one document's nodes into JSON. */
class Reader {
  sound = true;
  readonly targets = new Map<Alias, ParsedNode>();
  private readonly anchors = new Map<string, ParsedNode>();
  private readonly anchored = new Map<ParsedNode, Json>();

  constructor(
    private readonly fault: Fault,
    private readonly budget: { values: number; text: number },
    private readonly repeats: Repeats,
  ) {}

  read(node: ParsedNode | null, depth: number): Json {
    if (node === null) return null;
    if (isAlias(node)) return this.alias(node, depth);
    if (node.anchor) this.anchors.set(node.anchor, node);
    if (node.tag && node.tag !== "!" && !node.tag.startsWith(STANDARD_TAG)) {
      return this.refuse(
        node,
        "UnknownTag",
        "A value has a tag that Kubernetes lacks. Quote a value that starts with !.",
      );
    }
    let value: Json;
    if (isScalar(node)) value = this.scalar(node);
    else if (isMap(node)) value = this.map(node, depth + 1);
    else value = node.items.map((item) => this.read(item, depth + 1));
    if (node.anchor) this.anchored.set(node, value);
    return value;
  }

  private scalar(node: Scalar.Parsed): Json {
    const type = node.tag?.slice(STANDARD_TAG.length);
    if (type === "binary") return Buffer.from(node.source, "base64").toString();
    const typed = type === undefined ? node.type === "PLAIN" : ["int", "float", "bool", "null"].includes(type);
    const value = typed ? plainScalar(node.source) : node.source;
    if (typeof value === "number" && !Number.isFinite(value)) {
      return this.refuse(node, "InvalidYaml", "JSON has no infinite or undefined number. Quote the value.");
    }
    if (type && typed && typeof value === "string") {
      return this.refuse(node, "InvalidYaml", `The value is no ${type}, as its tag claims.`);
    }
    return value;
  }

  private map(node: YAMLMap.Parsed, depth: number): JsonObject {
    const members: Record<string, Json | undefined> = {};
    const written = new Set<string>();
    for (const { key, value } of node.items) {
      if (isMergeKey(key)) {
        this.merge(members, written, key, this.read(value, depth - 1));
        continue;
      }
      const name = this.read(key, depth);
      if (typeof name === "object") {
        if (isMap(key) && key.flow && node.flow) this.refuse(node, ...TEMPLATE);
        else this.refuse(key ?? node, "InvalidYaml", "A key must be text. Quote it.");
        continue;
      }
      const member = this.read(value, depth);
      if (written.has(String(name))) this.repeat(key, String(name), sameJson(own(members, String(name)), member));
      written.add(String(name));
      define(members, String(name), member);
    }
    return members;
  }

  private repeat(key: ParsedNode, name: string, same: boolean): void {
    const warn = (message: string) => this.fault(key.range[0], "DuplicateKey", message, "warning");
    if (this.repeats === "last") warn("A key is repeated in one map, and its last value counts.");
    else if (name === "apiVersion" || name === "kind") {
      this.refuse(key, "DuplicateKey", `The key "${name}" is repeated. Put a line of --- between two objects.`);
    } else if (same) warn("This key is already in the same map, with the same value. Remove one of the two.");
    else this.refuse(key, "DuplicateKey", "This key is already in the same map. Keep one of the two.");
  }

  private merge(members: Record<string, Json | undefined>, written: Set<string>, key: ParsedNode, value: Json): void {
    for (const source of isList(value) ? value.toReversed() : [value]) {
      if (!isObject(source)) {
        if (this.sound) this.refuse(key, "InvalidYaml", "A merge key (<<) takes a map or a list of maps.");
        return;
      }
      if (Object.keys(source).some((name) => written.has(name))) {
        const message = "As in kubectl, this merge key overrides a key written above it. Put << first in its map.";
        this.fault(key.range[0], "MergeOverrides", message, "warning");
      }
      for (const [name, member] of Object.entries(source)) define(members, name, member);
    }
  }

  private alias(node: Alias.Parsed, depth: number): Json {
    const target = this.anchors.get(node.source);
    if (!target) {
      return this.refuse(node, "UnknownAlias", "No anchor above has this name. Quote a value that starts with *.");
    }
    const value = this.anchored.get(target);
    if (value === undefined) return this.refuse(node, "CircularAlias", "An alias stands inside its own anchor.");
    this.targets.set(node, target);
    this.charge(value, depth, node.range[0]);
    return value;
  }

  private charge(value: Json | undefined, depth: number, offset: number): void {
    if (depth > MAX_DEPTH) throw tooDeep(offset);
    if (typeof value === "string") this.budget.text -= value.length;
    if (--this.budget.values < 0 || this.budget.text < 0) {
      const limit = `${MAX_ALIASED_VALUES} values or ${MAX_ALIASED_TEXT / 2 ** 20} MiB`;
      throw new LimitExceeded("TooManyAliases", `Aliases expand to more than the limit of ${limit}.`, offset);
    }
    if (typeof value !== "object" || value === null) return;
    for (const [key, member] of Object.entries(value)) {
      this.budget.text -= key.length;
      this.charge(member, depth + 1, offset);
    }
  }

  private refuse(node: ParsedNode, code: string, message: string): null {
    this.sound = false;
    this.fault(node.range[0], code, message);
    return null;
  }
}

function isMergeKey(key: ParsedNode | null): boolean {
  return isScalar(key) && key.type === "PLAIN" && key.source === "<<";
}

function define(members: Record<string, Json | undefined>, key: string, value: Json | undefined): void {
  if (key === "__proto__") Object.defineProperty(members, key, { value, enumerable: true, writable: true });
  else members[key] = value;
}

/** The key as `readYaml` spells it; undefined if the node is no scalar. */
export function keyText(key: unknown): string | undefined {
  if (!isScalar(key) || key.source === undefined) return undefined;
  return key.type === "PLAIN" && !key.tag ? String(plainScalar(key.source)) : key.source;
}

function locate(root: ParsedNode, reader: Reader, placeAt: (offset: number) => Place): Record<string, Place> {
  const fields: Record<string, Place> = {};
  const visit = (written: ParsedNode | null, pointer: string, merging = false): void => {
    const node = isAlias(written) ? reader.targets.get(written) : written;
    if (!node || isScalar(node) || isAlias(node)) return;
    if (isMap(node)) {
      for (const { key, value } of node.items) {
        const child = isMergeKey(key) ? pointer : pointerTo(pointer, keyText(key) ?? "");
        if (child !== pointer) fields[child] = placeAt(key.range[0]);
        visit(value, child, child === pointer);
      }
    } else if (merging) {
      for (const item of node.items.toReversed()) visit(item, pointer);
    } else {
      node.items.forEach((item, index) => {
        fields[`${pointer}/${index}`] = placeAt(item.range[0]);
        visit(item, `${pointer}/${index}`);
      });
    }
  };
  visit(root, "");
  return fields;
}

/** Quoted so that kubectl reads it the same. */
export function toYaml(value: unknown, flow = false): string {
  return stringify(value, {
    compat: "yaml-1.1",
    lineWidth: 0,
    aliasDuplicateObjects: false,
    flowCollectionPadding: false,
    collectionStyle: flow ? "flow" : "any",
  });
}

export function readYamlBytes(file: string, bytes: Uint8Array, repeats?: "last"): YamlFile {
  const text = decodeText(file, bytes);
  return typeof text === "string" ? readYaml(file, text, repeats) : { documents: [], diagnostics: [text] };
}
