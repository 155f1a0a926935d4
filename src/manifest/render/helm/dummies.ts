// What a chart is told in the renders that a plan is made of. No secret and nothing random is in them, so the same files
// and answers always give the same output.

import { createHash } from "node:crypto";
import { decode, encode } from "../../../api/bodies/spans.ts";
import { canonicalJson, digest, type Json, type JsonObject } from "../../../api/json.ts";
import { type Footing, type Question, questionKey } from "../../../api/releases.ts";
import type { Mark, Marks } from "../pattern.ts";
import { type Concealed, dummyLength, isEncoded, mapConcealed, type Path } from "./concealed.ts";
import { type Inquiry, nameIn, ownKey, type Told } from "./inquiry.ts";
import type { Responder } from "./server.ts";
import { type Call, CERTIFICATES, DRAWS, SALTED } from "./taps.ts";
import { dummyFor, givenValues, pointerOfGiven, type Values, withDummies } from "./values.ts";

/**
 * The `plain` render has the same text for every generated value, so its output changes only with what git or a secret
 * decides. The `varied` one has other dummies for the secrets. The `marked` one has those too, and a text of its own for
 * each generated value. Any two differ in every character, so that no part of a value can pass for a constant.
 */
export type Mode = "plain" | "varied" | "marked";

/** Tells the calls of one render apart. Their order within one place of a template does not hang on their results. */
export class Calls {
  readonly #counts = new Map<string, number>();

  constructor(private readonly scope: string) {}

  idOf([name, site]: Call): string {
    const count = this.#counts.get(`${site} ${name}`) ?? 0;
    this.#counts.set(`${site} ${name}`, count + 1);
    return digest([this.scope, site, name, count]);
  }
}

export function idOfOwn(inquiry: Inquiry, item: JsonObject, path: Path): string {
  return digest([inquiry.key, ownKey(inquiry.release, nameIn(item)), path]);
}

function spelled(seed: unknown, outputLength: number, alphabet: string): string {
  const noise = createHash("shake256", { outputLength }).update(canonicalJson(seed)).digest();
  return Array.from(noise, (byte) => alphabet[byte % alphabet.length]).join("");
}

const LENGTHS: Readonly<Record<string, (argument: unknown) => number>> = {
  uuidv4: () => 36,
  shuffle: (text) => String(text).length,
  randBytes: (count) => 4 * Math.ceil(Number(count) / 3),
};
const LONG = 64;

/** A text that was given out, less what only the plain render knows of it. */
type Given = Omit<Mark, "plain" | "cover"> & { readonly text: string; readonly args?: readonly unknown[] };

export class Dummies implements Responder {
  readonly asked = new Map<string, { readonly question: Question; readonly told: Told }>();
  readonly #given = new Map<string, Given>();
  readonly #calls: Calls;
  /** Some answer depends on the variant of the dummies. */
  hasSecrets: boolean;
  /** Some answer depends on whether the render is the marked one. */
  hasDraws = false;

  constructor(
    private readonly mode: Mode,
    private readonly inquiry: Inquiry,
    private readonly footing: Footing,
    private readonly values: Values,
  ) {
    this.#calls = new Calls(inquiry.key);
    this.hasSecrets = values.encrypted.length > 0;
  }

  get variant(): 0 | 1 {
    return this.mode === "plain" ? 0 : 1;
  }

  async lookUp(question: Question): Promise<readonly JsonObject[]> {
    const told = await this.inquiry.tell(question, this.footing);
    this.asked.set(questionKey(question), { question, told });
    const filled = (item: JsonObject, fill: (secret: Concealed, path: Path) => string) =>
      mapConcealed(item, (secret, path) => encode(fill(secret, path), Number(isEncoded(item, path))));
    return [
      ...told.others.map((item) => filled(item, (secret) => this.#secret(secret))),
      ...told.own.map((item) => filled(item, (secret, path) => this.#own(secret, idOfOwn(this.inquiry, item, path)))),
    ];
  }

  draw(call: Call): Json {
    const [[name, written, ...args], id, isMarked] = [call, this.#calls.idOf(call), this.mode === "marked"];
    const site = digest([this.inquiry.key, written]);
    this.hasDraws = true;
    if (DRAWS.includes(name)) {
      const length = (LENGTHS[name] ?? Number)(args[0]);
      return length > 0 ? this.#generated({ id, type: "drawn", site, length }, dummyLength(length)) : "";
    }
    const part = (field: string) =>
      this.#generated({ id: id + field, type: "certificate", site: site + field, args }, LONG);
    if (name === "genPrivateKey") return part("");
    if (CERTIFICATES.includes(name)) return { Cert: part("Cert"), Key: part("Key") };
    if (name === "buildCustomCert") return { Cert: decode(String(args[0]), 1), Key: decode(String(args[1]), 1) };
    if (SALTED.includes(name)) {
      const hash = this.#generated({ id, type: "salted", site }, 60, spelled(args, 60, "abcdef"));
      return name === "htpasswd" ? `${args[0]}:${hash}` : hash;
    }
    if (name === "now") return isMarked ? "2111-12-23T14:25:36Z" : "2100-01-02T03:04:07Z";
    const [from = 0, to = 0] = args.map(Number);
    if (name === "randInt")
      return isMarked ? from + Math.min(1 + (Number.parseInt(id, 16) % (to - from - 1) || 0), to - from - 1) : from;
    return spelled(id, Math.min(Math.max(from || 0, 0), 2 ** 16), isMarked ? "23456789" : "1");
  }

  /** What this render's texts stand for. `plain` is the one that it is compared with. */
  marks(plain: Dummies): Marks {
    const families = this.#families();
    const given = [...this.#given.values()].flatMap(({ text, args: _args, ...slot }): [string, Mark][] => {
      const twin = plain.#given.get(slot.id)?.text;
      if (twin === undefined || twin === text) return [];
      const made = families.get(slot.id)?.map((id) => canonicalJson(plain.#given.get(id)?.args));
      const cover = slot.type === "drawn" ? "" : digest(made ? [...new Set(made)].sort() : twin);
      return [[text, { ...slot, plain: twin, cover }]];
    });
    const [before, after] = [0, 1].map((variant) => givenValues(withDummies(this.values, variant)));
    const encrypted = [...(after ?? [])].flatMap(([pointer, text]): [string, Mark][] => {
      const twin = before?.get(pointer) ?? text;
      return twin === text ? [] : [[text, { id: pointer, type: "secret", plain: twin, cover: digest(twin) }]];
    });
    return new Map([...given, ...encrypted]);
  }

  /** By id: the certificates and keys that were made together, or from one another. */
  #families(): ReadonlyMap<string, readonly string[]> {
    const families = new Map<string, string[]>();
    const made = [...this.#given.values()].filter(({ type }) => type === "certificate");
    for (const [index, { id, args }] of made.entries()) {
      const from = canonicalJson(args);
      const kin = made.slice(0, index).filter((other) => other.args === args || from.includes(other.text));
      const family = [...new Set([id, ...kin.flatMap((other) => families.get(other.id) ?? [])])];
      for (const member of family) families.set(member, family);
    }
    return families;
  }

  #generated(slot: Omit<Given, "text">, length: number, plain = "z".repeat(length)): string {
    const text = this.mode === "marked" ? spelled(slot.id, length, "ghijklmnopqrstuvwxy") : plain;
    this.#given.set(slot.id, { ...slot, text });
    this.hasDraws = true;
    return text;
  }

  #secret({ token, length }: Concealed): string {
    const text = dummyFor(token, length, this.variant);
    this.#given.set(token, { id: token, type: "secret", text });
    this.hasSecrets = true;
    return text;
  }

  /** What the chart once took from its values, and now reads back, is that value again. The rest counts as generated. */
  #own({ token, length }: Concealed, id: string): string {
    const pointer = pointerOfGiven(this.values, token);
    const given = pointer && givenValues(withDummies(this.values, this.variant)).get(pointer);
    return given || this.#generated({ id, type: "drawn", length }, length);
  }
}
