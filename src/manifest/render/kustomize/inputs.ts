import { standIn } from "../../../api/bodies/stand-ins.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import type { Json } from "../../../api/json.ts";
import { fileError } from "../../findings/report.ts";
import { decodeText } from "../../read/text.ts";
import { readYaml, toYaml } from "../../read/yaml.ts";
import { type Environment, type Revealed, together } from "../renderer.ts";
import {
  checkEncrypted,
  ciphertextOf,
  encryptedFormat,
  isEncrypted,
  revealFile,
  revealValues,
  variablesOf,
  withoutCiphertext,
} from "../sops.ts";
import type { Kustomization, Role } from "./gather.ts";

/** One file as kustomize is to see it. */
export interface Input {
  readonly path: string;
  /** Absent if it is to see the file as it is. */
  readonly rewritten?: string;
  readonly encrypted?: boolean;
  readonly documents?: readonly Json[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Checks the files as if they stood alone, and puts stand-ins where they are encrypted. kustomize never sees a secret. */
export function readInputs({ files, roles }: Kustomization): Input[] {
  return [...roles].map(([path, role]) => {
    const text = decodeText(path, files.get(path) ?? new Uint8Array());
    if (typeof text === "string") return { path, ...READERS[role](path, text) };
    // A generator's file may be binary, or hold what looks like a conflict.
    const matters = role !== "content" || ["Encrypted", "LfsPointer"].includes(text.code);
    return { path, diagnostics: matters ? [text] : [] };
  });
}

export async function revealInputs({ files, roles }: Kustomization, env: Environment): Promise<Revealed> {
  const parts: Revealed[] = [];
  for (const [path, role] of roles) {
    const text = decodeText(path, files.get(path) ?? new Uint8Array());
    if (typeof text !== "string" || !encryptedFormat(path, text)) continue;
    parts.push(await (role === "content" ? revealFile : revealValues)(path, text, env));
  }
  return together(parts);
}

export function toStream(documents: readonly Json[]): string {
  return documents.map((document) => toYaml(document)).join("---\n");
}

type Reader = (file: string, text: string) => Omit<Input, "path">;

const READERS: Readonly<Record<Role, Reader>> = {
  resource: readObjects,
  patch: readObjects,
  variables: readVariables,
  content: (file, text) =>
    encryptedFormat(file, text)
      ? { rewritten: standIn("encrypted", text), encrypted: true, diagnostics: [] }
      : { diagnostics: [] },
};

function readObjects(file: string, text: string): Omit<Input, "path"> {
  const yaml = readYaml(file, text);
  const documents = yaml.documents.map(({ value }) => withoutCiphertext(value));
  const diagnostics = [...yaml.diagnostics, ...yaml.documents.flatMap(checkEncrypted)];
  if (documents.length + diagnostics.length === 0) {
    diagnostics.push({ severity: "notice", code: "EmptyFile", message: "This file declares nothing.", file });
  }
  const encrypted = yaml.documents.some(({ value }) => isEncrypted(value));
  // kustomize refuses a repeated key even where both values are the same.
  const rewrite = encrypted || diagnostics.some(({ code }) => code === "DuplicateKey");
  return { documents, diagnostics, encrypted, ...(rewrite && { rewritten: toStream(documents) }) };
}

function readVariables(file: string, text: string): Omit<Input, "path"> {
  const format = encryptedFormat(file, text);
  if (format === undefined) return { rewritten: text, diagnostics: checkVariables(file, text.split("\n")) };
  if (format !== "dotenv") {
    const message = "A plan has no key, so it must see this file's names. Encrypt it with --input-type dotenv.";
    return { diagnostics: [fileError(file, "Encrypted", message)] };
  }
  const lines = Object.entries(variablesOf(text)).map(
    ([name, value]) => `${name}=${ciphertextOf(value) ? standIn("encrypted", value) : value}`,
  );
  return { rewritten: lines.join("\n"), encrypted: true, diagnostics: checkVariables(file, text.split("\n")) };
}

/** kustomize makes a key of whatever starts a line, so a slip would publish a value as a key. Nothing is quoted. */
function checkVariables(file: string, lines: readonly string[]): Diagnostic[] {
  for (const [index, line] of lines.map((line) => line.trimStart()).entries()) {
    if (line === "" || line.startsWith("#")) continue;
    const refuse = (message: string) => [{ ...fileError(file, "InvalidEnvFile", message), line: index + 1, column: 1 }];
    if (!/^[-\w.]+(=|$)/.test(line)) {
      return refuse("A line of an env file must be NAME=value, with no space, colon or export before the =.");
    }
    const [, mark] = /^[^=]*=(["'])(?!.*\1)/.exec(line) ?? [];
    const closes = (later: string) => mark && later.trimEnd().endsWith(mark) && later.split(mark).length === 2;
    if (lines.slice(index + 1).some(closes)) {
      return refuse("A value in an env file cannot span lines. Put it in a file of its own, under files.");
    }
  }
  const line = lines.findIndex((line) => /^\s*[-\w.]+=((["']).*\2$|.*\s$|.*\s#)/.test(line)) + 1;
  const message = "kustomize keeps quotes, comments and spaces at the end as part of the value, unlike a shell.";
  return line > 0 ? [{ severity: "warning", code: "LiteralValue", message, file, line, column: 1 }] : [];
}
