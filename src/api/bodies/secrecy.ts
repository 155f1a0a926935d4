import type { Handler, Hooks } from "../desired.ts";
import { type JsonObject, objectAt } from "../json.ts";

export const HIDDEN = "(hidden)";

/** A shorter value is also an everyday word or number, so it is hidden only on request, and where it stands alone. */
const DISTINCTIVE = 6;
/** Where a text was cut in the middle of a value, a start of this length is hidden too. */
const TELLING_START = 10;

const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const CONTROLS: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };

/** Programs differ in which characters they escape, so a text is also searched with each kind of escape undone. */
const ESCAPES: readonly (readonly [RegExp, (escaped: string) => string])[] = [
  [/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString()],
  [
    /\\(?:u[0-9a-f]{4}|x[0-9a-f]{2}|.)/gi,
    (one) =>
      one.length > 2
        ? String.fromCharCode(Number.parseInt(one.slice(2), 16))
        : (CONTROLS[one.slice(1)] ?? one.slice(1)),
  ],
  [
    /&(?:amp|lt|gt|quot|apos|#\d{1,5}|#x[0-9a-f]{1,4});/g,
    (one) => ENTITIES[one.slice(1, -1)] ?? String.fromCharCode(Number(`0${one.slice(2, -1)}`)),
  ],
];

type Range = readonly [start: number, end: number];

/** The values that no output may hold. */
export class Mask {
  readonly #known = new Set<string>();
  /** Most runs mask nothing, so spellings are worked out at the first use. */
  #unspelled: Buffer[] = [];
  /** By their first characters, so that a text is read once however many values there are. */
  readonly #long = new Map<string, Set<string>>();
  readonly #short = new Set<string>();

  learn(value: string | Buffer): void {
    const bytes = Buffer.from(value);
    const key = bytes.toString("latin1");
    if (this.#known.has(key)) return;
    this.#known.add(key);
    this.#unspelled.push(bytes);
  }

  /** A manifest or a live object. Its `data` may not be base64 at all, and the server then quotes it as it is. */
  learnSecret(secret: JsonObject): void {
    for (const field of ["data", "stringData"]) {
      for (const value of Object.values(objectAt(secret, field))) {
        const text = typeof value === "object" ? "" : String(value);
        this.learn(text);
        if (field === "data") this.learn(Buffer.from(text, "base64"));
      }
    }
  }

  /** `short` hides the short values too. It is for a text that is likely to quote one. */
  hide(text: string, { short = false } = {}): string {
    const ranges = this.#find(text, short).sort(([a], [b]) => a - b);
    let [result, done] = ["", 0];
    for (const [start, end] of ranges) {
      if (start > done || result === "") result += text.slice(done, start) + HIDDEN;
      done = Math.max(done, end);
    }
    return result + text.slice(done);
  }

  #find(text: string, short: boolean): Range[] {
    this.#spell();
    if (this.#known.size === 0) return [];
    const unescaped = ESCAPES.flatMap(([pattern, undo]) => {
      if (text.search(pattern) < 0) return [];
      const { plain, sources } = withoutEscapes(text, pattern, undo);
      return this.#rangesIn(plain, short).map(([start, end]): Range => {
        return [sources[start]?.[0] ?? 0, sources[end - 1]?.[1] ?? text.length];
      });
    });
    return [...this.#rangesIn(text, short), ...unescaped];
  }

  #rangesIn(text: string, short: boolean): Range[] {
    const ranges: Range[] = [];
    for (let start = 0; start + DISTINCTIVE <= text.length; start++) {
      for (const spelling of this.#long.get(text.slice(start, start + DISTINCTIVE)) ?? []) {
        let length = DISTINCTIVE;
        while (length < spelling.length && text[start + length] === spelling[length]) length++;
        const isCut = length >= TELLING_START && /^(…|\.\.\.|$)/.test(text.slice(start + length, start + length + 3));
        if (length === spelling.length || isCut) ranges.push([start, start + length]);
      }
    }
    for (const value of short ? this.#short : []) {
      for (let start = text.indexOf(value); start >= 0; start = text.indexOf(value, start + 1)) {
        const end = start + value.length;
        if (!/\w/.test(`${text[start - 1] ?? ""}${text[end] ?? ""}`)) ranges.push([start, end]);
      }
    }
    return ranges;
  }

  #spell(): void {
    for (const bytes of this.#unspelled) {
      const whole = bytes.toString().trim();
      if (whole !== "" && whole.length < DISTINCTIVE) this.#short.add(whole);
      for (const spelling of spellingsOf(bytes).filter(({ length }) => length >= DISTINCTIVE)) {
        const start = spelling.slice(0, DISTINCTIVE);
        this.#long.set(start, (this.#long.get(start) ?? new Set<string>()).add(spelling));
      }
    }
    this.#unspelled = [];
  }
}

function spellingsOf(bytes: Buffer): string[] {
  const text = bytes.toString().trim();
  const lines = text.split("\n").map((line) => line.trim());
  // A file of settings, a URL or a Redis ACL holds its password among other things, and a program prints just the password.
  const passwords = [
    ...text.matchAll(
      /(?:pass|pwd|secret|token|key|auth)\w*["']?[ \t]*[=: ][ \t]*["']?([^\s"',;]+)|:\/\/[^\s:/]*:([^\s/@]+)@|\s>(\S+)/gi,
    ),
  ].map(([, setting, inUrl, inAcl]) => setting ?? inUrl ?? inAcl ?? "");
  const parts = [...new Set([text, ...lines, ...passwords])];
  const encoded = [bytes, ...[...new Set([text, ...passwords])].map((part) => Buffer.from(part))].flatMap(encodingsOf);
  return [...parts.flatMap((part) => [part, part.replaceAll(" ", "+"), part.replace(/\s+/g, " ")]), ...encoded];
}

function encodingsOf(bytes: Buffer): string[] {
  if (bytes.length < DISTINCTIVE) return [bytes.toString("base64")];
  // Inside a longer text, such as the `user:password` of basic authentication, it begins at any of three offsets.
  const inside = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  const hex = bytes.toString("hex");
  return [
    ...[bytes, ...inside].flatMap((part) => [part.toString("base64"), part.toString("base64url")]),
    hex,
    hex.toUpperCase(),
  ];
}

/** `sources` tells where in `text` each character of `plain` came from. */
function withoutEscapes(text: string, pattern: RegExp, undo: (escaped: string) => string) {
  const sources: Range[] = [];
  let done = 0;
  const keepUpTo = (end: number) => {
    for (; done < end; done++) sources.push([done, done + 1]);
  };
  const plain = text.replace(pattern, (escaped, start: number) => {
    const meant = undo(escaped);
    keepUpTo(start);
    done += escaped.length;
    for (let left = meant.length; left > 0; left--) sources.push([start, done]);
    return meant;
  });
  keepUpTo(text.length);
  return { plain, sources };
}

/** The values of a hook's headers, which is where an HTTP hook has its credentials. */
export function headerValues(handler: Handler): readonly string[] {
  const headers = Object.entries((handler.type === "http" && handler.headers) || {});
  return headers
    .filter(([name]) => !/^(accept|content-type)$/i.test(name))
    .flatMap(([, value]) => [value, value.replace(/^\w+ /, "")]);
}

/** Hooks as the record and the snapshot keep them. A plan takes the headers from the last accepted commit. */
export function withHeadersHidden(hooks: Hooks): Hooks {
  const entries = Object.entries(hooks).map(([name, hook]) => {
    if (hook?.handler.type !== "http" || !hook.handler.headers) return [name, hook];
    const headers = Object.fromEntries(Object.keys(hook.handler.headers).map((header) => [header, HIDDEN]));
    return [name, { ...hook, handler: { ...hook.handler, headers } }];
  });
  return Object.fromEntries(entries);
}
