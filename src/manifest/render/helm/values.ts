import { createHash } from "node:crypto";
import { standIn } from "../../../api/bodies/stand-ins.ts";
import type { Diagnostic, Origin } from "../../../api/diagnostic.ts";
import { digest, isObject, type Json, type JsonObject, objectAt, own } from "../../../api/json.ts";
import { memoised } from "../../../api/memo.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { fieldName } from "../../findings/report.ts";
import { decodeText } from "../../read/text.ts";
import { readYaml } from "../../read/yaml.ts";
import { entriesOf, mapText } from "../json-tree.ts";
import { type Environment, type Revealed, together } from "../renderer.ts";
import { ciphertextOf, contentOf, encryptedFormat, isEncrypted, revealValues } from "../sops.ts";
import type { InlineValues } from "./release.ts";

export interface ValuesFile {
  readonly file: string;
  readonly bytes: Uint8Array;
}

export interface Values {
  /** It may hold ciphertext. */
  readonly merged: JsonObject;
  /** What went into it. */
  readonly layers: readonly JsonObject[];
  /** Where each layer was written, last first. */
  readonly origins: readonly Origin[];
  readonly encrypted: readonly { readonly file: string; readonly text: string }[];
  readonly diagnostics: readonly Diagnostic[];
}

/** They are merged here and piped to Helm, so that decrypted ones are never in a file. */
export function readValues(layers: readonly (ValuesFile | InlineValues)[]): Values {
  const diagnostics: Diagnostic[] = [];
  const encrypted: { file: string; text: string }[] = [];
  const all = layers.flatMap((layer): InlineValues[] => {
    if ("values" in layer) return [layer];
    const text = decodeText(layer.file, layer.bytes);
    const yaml = typeof text === "string" ? readYaml(layer.file, text, "last") : { documents: [], diagnostics: [text] };
    diagnostics.push(...yaml.diagnostics);
    if (yaml.documents.length + yaml.diagnostics.length === 0) {
      diagnostics.push({
        severity: "notice",
        code: "EmptyFile",
        message: "This file sets no value.",
        file: layer.file,
      });
    }
    if (typeof text === "string" && isEncrypted(yaml.documents[0]?.value)) encrypted.push({ file: layer.file, text });
    return yaml.documents.map(({ value, place, fields }) => {
      if (!isObject(value)) {
        diagnostics.push({ severity: "error", code: "WrongType", message: "Values must be a map.", ...place });
      }
      const origin = { ...place, fields: fields() };
      const values = objectAt(contentOf(value));
      if (typeof text === "string" && encryptedFormat(layer.file, text) === "binary") {
        const message = "sops has encrypted this file as one value. Encrypt it again with --input-type yaml.";
        diagnostics.push({ severity: "error", code: "Encrypted", message, ...place });
      }
      diagnostics.push(...checkCiphertext(values, "", origin, isEncrypted(value)));
      return { values, origin };
    });
  });
  const parts = all.map(({ values }) => values);
  return {
    merged: parts.reduce(mergeValues, {}),
    layers: parts,
    origins: all.map(({ origin }) => origin).reverse(),
    encrypted,
    diagnostics,
  };
}

function checkCiphertext(value: Json | undefined, pointer: string, origin: Origin, decryptable: boolean): Diagnostic[] {
  const type = ciphertextOf(value)?.type;
  const place = own(origin.fields, pointer) ?? { file: origin.file };
  if (type && !decryptable) {
    const message = "This value is ciphertext, but the file lacks the sops section that decrypting it needs.";
    return [{ severity: "error", code: "Encrypted", message, ...place }];
  }
  if (type === "bool") {
    const message = `${fieldName(pointer)} is an encrypted switch, which a plan takes to be unset. If that changes the output, the run holds the chart. Move it to plain values.`;
    return [{ severity: "warning", code: "EncryptedSwitch", message, ...place }];
  }
  return entriesOf(value).flatMap(([key, item]) => checkCiphertext(item, pointerTo(pointer, key), origin, decryptable));
}

/** As Helm merges them: maps by key, and anything else replaced. A null stays, to remove the chart's default. */
function mergeValues(base: JsonObject, layer: JsonObject): JsonObject {
  const members = Object.entries(layer).map(([key, value]) => {
    const old = own(base, key);
    return [key, isObject(old) && isObject(value) ? mergeValues(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(members) };
}

function noiseOf(seed: string, outputLength: number): Buffer {
  return createHash("shake256", { outputLength }).update(seed).digest();
}

/** The two variants differ in every character. */
export function dummyFor(seed: string, length: number, variant: number): string {
  return Array.from(noiseOf(seed, length), (byte) => "abcdef"[(byte + variant) % 6]).join("");
}

/**
 * The values with a dummy for each encrypted one. It follows from the ciphertext, and has the plain text's length if
 * that is long enough to tell dummies apart.
 */
export function withDummies({ merged }: Values, variant: number): Json | undefined {
  return mapText(merged, (text) => {
    const ciphertext = ciphertextOf(text);
    if (!ciphertext) return text;
    if (ciphertext.type === "bool") return undefined;
    const isNumber = ciphertext.type === "int" || ciphertext.type === "float";
    if (isNumber) return 1024 + (noiseOf(text, 2).readUInt16BE() >> 1) + variant;
    return dummyFor(text, Math.max(12, ciphertext.length), variant);
  });
}

/** Each text among the values, by its pointer. */
export function givenValues(
  value: Json | undefined,
  pointer = "",
  into = new Map<string, string>(),
): Map<string, string> {
  if (typeof value === "string") into.set(pointer, value);
  for (const [key, member] of entriesOf(value)) givenValues(member, pointerTo(pointer, key), into);
  return into;
}

/** By which the record knows a value again. Like any digest there, it covers only what the repository has. */
export function tokenOfGiven(text: string): string {
  return digest(["given", text], 16);
}

const pointersByToken = memoised(
  (values: Values) =>
    new Map([...givenValues(withDummies(values, 0))].map(([pointer, text]) => [tokenOfGiven(text), pointer])),
);

export function pointerOfGiven(values: Values, token: string): string | undefined {
  return pointersByToken(values).get(token);
}

export function withPlainText({ merged }: Values, { values }: Revealed): Json | undefined {
  return mapText(merged, (text) => {
    const plain = ciphertextOf(text) ? values.get(standIn("encrypted", text)) : text;
    return plain instanceof Uint8Array ? undefined : plain;
  });
}

export async function decryptValues(
  layers: readonly (ValuesFile | InlineValues)[],
  env: Environment,
): Promise<Revealed> {
  return together(
    await Promise.all(readValues(layers).encrypted.map(({ file, text }) => revealValues(file, text, env))),
  );
}
