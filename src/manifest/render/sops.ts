import { tmpdir } from "node:os";
import { standIn } from "../../api/bodies/stand-ins.ts";
import { type Diagnostic, placeOf } from "../../api/diagnostic.ts";
import { at, isObject, type Json, objectAt } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import { readYaml } from "../read/yaml.ts";
import { childOf, entriesOf, mapText } from "./json-tree.ts";
import { oneLine, runProgram } from "./program.ts";
import { type Document, type Environment, type Revealed, unrevealed } from "./renderer.ts";

export type Format = "yaml" | "json" | "dotenv" | "ini" | "binary";

export interface Ciphertext {
  readonly type: string;
  /** Of the plain text, in bytes. */
  readonly length: number;
}

export function ciphertextOf(value: Json | undefined): Ciphertext | undefined {
  const pattern = /^ENC\[AES256_GCM,data:([^,]*),iv:[^,]+,tag:[^,]+,type:(\w+)\]$/;
  const [, data = "", type] = (typeof value === "string" && pattern.exec(value)) || [];
  return type === undefined ? undefined : { type, length: Buffer.byteLength(data, "base64") };
}

export function isEncrypted(document: Json | undefined): boolean {
  return at(document, "sops", "mac") !== undefined;
}

/** How sops stored this file, if it did. It goes by the content, since such files are often renamed. */
export function encryptedFormat(file: string, text: string): Format | undefined {
  if (!text.includes("ENC[AES256_GCM,")) return undefined;
  if (/^sops_mac=/m.test(text)) return "dotenv";
  if (/^\[sops\]$/m.test(text)) return "ini";
  const [first] = readYaml(file, text).documents;
  if (!isEncrypted(first?.value)) return undefined;
  if (!text.trimStart().startsWith("{")) return "yaml";
  return Object.keys(objectAt(first?.value)).join() === "data,sops" && !/\.json$/i.test(file) ? "binary" : "json";
}

/** The document without sops's own metadata, and without the comments that it stores as items of lists. */
export function contentOf(document: Json): Json {
  if (!isObject(document) || !isEncrypted(document)) return document;
  const { sops: _metadata, ...content } = document;
  return mapText(content, (text) => (ciphertextOf(text)?.type === "comment" ? undefined : text)) ?? null;
}

export function withoutCiphertext(document: Json): Json {
  if (!isEncrypted(document)) return document;
  return mapText(contentOf(document), (text) => (ciphertextOf(text) ? standIn("encrypted", text) : text)) ?? null;
}

/** What must be wrong with an encrypted manifest, whatever its values turn out to be. */
export function checkEncrypted({ value, place, fields }: Document): Diagnostic[] {
  if (!isEncrypted(value)) return [];
  const error = (pointer: string, code: string, message: string): Diagnostic => ({
    severity: "error",
    code,
    message,
    ...placeOf({ ...place, fields: fields() }, pointer),
  });
  const identity = [["apiVersion"], ["kind"], ["metadata", "name"], ["metadata", "namespace"]];
  const unreadable = identity.find((path) => ciphertextOf(at(value, ...path)));
  if (unreadable) {
    const message = `A plan has no key, so ${unreadable.join(".")} must not be encrypted. Encrypt the file with --encrypted-regex '^(data|stringData)$'.`;
    return [error(`/${unreadable.join("/")}`, "Encrypted", message)];
  }
  return (at(value, "kind") === "Secret" ? ["data", "stringData"] : []).flatMap((field) =>
    entriesOf(at(value, field))
      .filter(([, member]) => (ciphertextOf(member)?.type ?? "str") !== "str")
      .map(([key]) =>
        error(pointerTo(`/${field}`, key), "WrongType", "A Secret's value must be text. Quote it with sops edit."),
      ),
  );
}

/** An encrypted env file's variables, with their ciphertext. */
export function variablesOf(text: string): Readonly<Record<string, string>> {
  const lines = [...text.matchAll(/^(?!#|sops_)([^=\n]+)=(.*)$/gm)];
  return Object.fromEntries(lines.map(([, name, value]) => [name, value]));
}

/** The plain text passes through pipes alone. sops gets the whole environment, for its keys and cloud credentials. */
async function decrypt(file: string, text: string, formats: readonly [Format, Format], env: Environment) {
  const args = ["decrypt", "--input-type", formats[0], "--output-type", formats[1]];
  const exit = await runProgram("sops", args, { cwd: tmpdir(), env, input: text });
  if (exit.type === "done") return exit.stdout;
  if (exit.type === "missing")
    return `${file} needs sops, which is not on PATH; install it from getsops.io, as in "Charts and encrypted files" in the manual`;
  // This one goes on to print a checksum of the plain text.
  if (exit.said.includes("MAC mismatch")) return `${file} was edited without sops, so its checksum is wrong`;
  return `sops could not decrypt ${file}: ${oneLine(exit.said.replace(/^\s*(- )?\||Recovery failed[\s\S]*/gm, ""))}`;
}

/** Each value of an encrypted YAML, JSON or env file, by its stand-in. */
export async function revealValues(file: string, text: string, env: Environment): Promise<Revealed> {
  const isEnv = encryptedFormat(file, text) === "dotenv";
  const plain = await decrypt(file, text, isEnv ? ["dotenv", "json"] : ["yaml", "yaml"], env);
  if (typeof plain === "string") return unrevealed(plain);
  const documentsOf = (yaml: string) => readYaml(file, yaml).documents.map(({ value }) => contentOf(value));
  const values = new Map<string, Json>();
  const pair = (encrypted: Json | undefined, decrypted: Json | undefined): void => {
    if (ciphertextOf(encrypted) && decrypted !== undefined) values.set(standIn("encrypted", encrypted), decrypted);
    for (const [key, member] of entriesOf(encrypted)) pair(member, childOf(decrypted, key));
  };
  pair(isEnv ? [variablesOf(text)] : documentsOf(text), documentsOf(String(plain)));
  return { values, failures: [] };
}

/** sops stores a binary file as the one member of a JSON object. */
function wrapsFile(file: string, json: string): boolean {
  const { data, ...others } = objectAt(readYaml(file, json).documents[0]?.value);
  return Object.keys(others).length === 0 && typeof data === "string" && /^\s*[[{]/.test(data);
}

/** An encrypted file that is one value. */
export async function revealFile(file: string, text: string, env: Environment): Promise<Revealed> {
  const format = encryptedFormat(file, text) ?? "binary";
  const plain = await decrypt(file, text, [format, format], env);
  if (typeof plain === "string") return unrevealed(plain);
  if (format === "json" && wrapsFile(file, String(plain))) {
    return unrevealed(
      `${file} was encrypted as binary, although its name says JSON. Encrypt it again with --input-type json`,
    );
  }
  return { values: new Map([[standIn("encrypted", text), plain]]), failures: [] };
}
