import type { Counts } from "../../api/counts.ts";
import { type Diagnostic, type Origin, originAt, type Place, placeOf } from "../../api/diagnostic.ts";
import { at, isList, isObject, type Json, type JsonObject, objectAt, stringAt } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import { hasErrors, quote, type Report } from "../findings/report.ts";
import { closest } from "../findings/suggest.ts";
import { decodeText } from "../read/text.ts";
import { readYaml } from "../read/yaml.ts";
import { withHookName } from "../render/hook-name.ts";
import type { Document, Output } from "../render/renderer.ts";
import { checkEncrypted, isEncrypted, withoutCiphertext } from "../render/sops.ts";

/** One object of a file: a document, or an item of a list. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly body: JsonObject;
  readonly place: Place;
  readonly counts?: Counts;
  /** The place with its fields, which takes a second pass over the document. */
  origin(): Origin;
  readonly report: Report;
}

/** The objects of one file or rendering. Their `report` adds to `diagnostics`. */
export interface Parsed {
  readonly manifests: Manifest[];
  readonly diagnostics: Diagnostic[];
  readonly encrypted?: readonly string[];
  /** The file holds something that is no Kubernetes object. */
  foreign?: true;
  /** Something was left out for its errors. */
  partial?: true;
}

/** Past this size, a file is parsed only if it may hold an object: parsing takes seconds for each megabyte. */
const LARGE_FILE = 100_000;

export function parseFile(file: string, bytes: Uint8Array): Parsed {
  const text = decodeText(file, bytes);
  if (typeof text !== "string") return { manifests: [], diagnostics: [text], partial: true };
  const noObject = "Skipped: this is no Kubernetes object.";
  if (text.length > LARGE_FILE && !mayHoldObject(text)) return skipped({ file, line: 1, column: 1, message: noObject });
  const yaml = readYaml(file, text);
  const broken = hasErrors(yaml.diagnostics);
  if (broken && !/apiVersion|\bkind["']?\s*:/i.test(text) && !/^(metadata|spec|data):/m.test(text)) {
    return skipped({ file, message: "Skipped: this file is not valid YAML, and has no apiVersion or kind." });
  }
  const [first] = yaml.documents;
  if (!first && !broken) {
    const message = "This file declares nothing.";
    return { manifests: [], diagnostics: [{ severity: "notice", code: "EmptyFile", message, file }] };
  }
  // Beside real objects, a stray document is likely the rest of one, cut off by a misplaced ---.
  if (first && !broken && !yaml.documents.some(({ value }) => resemblesObject(value))) {
    return skipped({ ...first.place, message: noObject });
  }
  const refusals = yaml.documents.map(checkEncrypted);
  const documents = yaml.documents
    .filter((_, index) => refusals[index]?.length === 0)
    .map((document) => ({ ...document, value: withoutCiphertext(document.value) }));
  const encrypted = yaml.documents.some(({ value }) => isEncrypted(value)) ? [file] : undefined;
  return parseDocuments({ documents, diagnostics: [...yaml.diagnostics, ...refusals.flat()], encrypted }, false);
}

/** With `rendered`, each message names its object, since a line may stand for many. */
export function parseDocuments({ documents, diagnostics, encrypted }: Output, rendered: boolean): Parsed {
  const found: Parsed = { manifests: [], diagnostics: [...diagnostics], ...(encrypted && { encrypted }) };
  if (hasErrors(diagnostics)) found.partial = true;
  for (const document of documents) {
    for (const manifest of manifestsOf(document, found, rendered)) found.manifests.push(manifest);
  }
  return found;
}

function mayHoldObject(text: string): boolean {
  try {
    return resemblesObject(JSON.parse(text));
  } catch {
    return /apiVersion|\bkind["']?\s*:|^ *["']?(metadata|spec|data|sops)["']?:/im.test(text);
  }
}

function skipped(notice: Omit<Diagnostic, "severity" | "code">): Parsed {
  return { manifests: [], diagnostics: [{ severity: "notice", code: "NotKubernetes", ...notice }], foreign: true };
}

function manifestsOf(document: Document, found: Parsed, rendered: boolean): Manifest[] {
  let located: Readonly<Record<string, Place>> | undefined;
  const fields = () => {
    located ??= document.fields();
    return located;
  };

  const unwrap = (value: Json | undefined, base: string): Manifest[] => {
    const place = base === "" ? document.place : (fields()[base] ?? document.place);
    const subject = rendered ? `${stringAt(value, "kind")} ${stringAt(value, "metadata", "name")}: ` : "";
    const report: Report = (pointer, code, message, severity = "error") => {
      const where = placeOf({ ...place, fields: fields() }, base + pointer);
      found.diagnostics.push({ severity, code, message: subject + message, ...where });
    };
    const type = typeOf(value, report);
    if (!type || !isObject(value)) {
      found.partial = true;
      return [];
    }
    const { apiVersion, kind } = type;
    if (stringAt(value, "metadata", "annotations", "config.kubernetes.io/local-config") === "true") {
      report("", "LocalConfig", "Skipped: it is annotated config.kubernetes.io/local-config.", "notice");
      return [];
    }
    const items = kind.endsWith("List") ? value.items : undefined;
    if (items === null || isList(items)) {
      // The items of a typed list, as the server writes it, do not repeat their type.
      const implied = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
      return (items ?? []).flatMap((item, index) =>
        unwrap(isObject(item) ? { ...implied, ...item } : item, `${base}/items/${index}`),
      );
    }
    const origin = () => originAt({ ...document.place, fields: fields() }, base);
    return [{ apiVersion, kind, body: objectAt(withHookName(value)), place, counts: document.counts, origin, report }];
  };
  return unwrap(document.value, "");
}

/** A damaged manifest must be an error: skipping it would prune what it declares. */
function resemblesObject(value: Json | undefined): boolean {
  if (typeof value === "string") return value.includes("apiVersion");
  if (isList(value))
    return value.some((item) => at(item, "apiVersion") !== undefined && at(item, "metadata") !== undefined);
  const signs = [["apiVersion"], ["kind"], ["metadata", "name"], ["spec"], ["items"], ["data"], ["stringData"]];
  const [apiVersion, kind, name, ...content] = signs.map((path) => at(value, ...path) !== undefined);
  const parts = [apiVersion, kind, name, content.includes(true)].filter(Boolean).length;
  const keys = isObject(value) ? Object.keys(value) : [];
  return parts >= 2 || isEncrypted(value) || (keys.length === 1 && apiVersion === true);
}

function typeOf(value: Json | undefined, report: Report): { apiVersion: string; kind: string } | undefined {
  if (!isObject(value)) {
    report(
      "",
      "WrongType",
      `A manifest must be a map. ${isList(value) ? "Separate objects with a line of ---, or wrap them in a List." : "Put a colon and a space after each key."}`,
    );
    return undefined;
  }
  const [apiVersion, kind] = ["apiVersion", "kind"].map((key) => {
    const text = stringAt(value, key);
    if (text && /^[\w.-]+(\/\w+)?$/.test(text)) return text;
    const slip = closest(key, Object.keys(value));
    if (slip === key)
      report(`/${key}`, "InvalidValue", `${key} must be a name such as ${key === "kind" ? "Service" : "apps/v1"}.`);
    else if (slip)
      report(pointerTo("", slip), "UnknownField", `The manifest has no field ${quote(slip)}. Did you mean "${key}"?`);
    else
      report(
        "",
        "MissingField",
        `The manifest needs "${key}". Check for a stray ---, or list the file in .pawlignore.`,
      );
    return undefined;
  });
  return apiVersion && kind ? { apiVersion, kind } : undefined;
}
