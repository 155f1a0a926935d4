import { type Diagnostic, type Origin, type Place, placeOf } from "../../api/diagnostic.ts";
import { at, isList, isObject, type Json, type JsonObject, stringAt } from "../../api/json.ts";
import { hasErrors, pointerTo, quote, type Report } from "../findings/report.ts";
import { closest } from "../findings/suggest.ts";
import { decodeText } from "../read/text.ts";
import { readYaml, type YamlDocument } from "../read/yaml.ts";

/** One object of a file: a document, or an item of a list. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly body: JsonObject;
  readonly place: Place;
  /** The place with its fields, which takes a second pass over the document. */
  origin(): Origin;
  readonly report: Report;
}

/** The objects of one file. Their `report` adds to `diagnostics`. */
export interface ParsedFile {
  readonly manifests: Manifest[];
  readonly diagnostics: Diagnostic[];
  /** The file holds something that is no Kubernetes object. */
  foreign?: true;
  /** Something was left out for its errors. */
  partial?: true;
}

/** With `rendered`, the bytes are a renderer's output for `file`, and their lines mean nothing to the user. */
export function parseFile(file: string, bytes: Uint8Array, rendered = false): ParsedFile {
  const text = decodeText(file, bytes);
  if (typeof text !== "string") return { manifests: [], diagnostics: [text], partial: true };
  const yaml = readYaml(file, text);
  if (
    hasErrors(yaml.diagnostics) &&
    !/apiVersion|\bkind["']?\s*:/i.test(text) &&
    !/^(metadata|spec|data):/m.test(text)
  ) {
    return skipped({ file, message: "Skipped: this file is not valid YAML, and has no apiVersion or kind." });
  }
  const found: ParsedFile = { manifests: [], diagnostics: [...yaml.diagnostics] };
  if (hasErrors(yaml.diagnostics)) found.partial = true;
  const [first] = yaml.documents;
  // Beside real objects, a stray document is likely the rest of one, cut off by a misplaced ---.
  if (first && !found.partial && !yaml.documents.some(({ value }) => resemblesObject(value))) {
    return skipped({ ...first.place, message: "Skipped: this is no Kubernetes object." });
  }
  for (const document of yaml.documents) {
    for (const manifest of manifestsOf(rendered ? placeless(document) : document, found, rendered)) {
      found.manifests.push(manifest);
    }
  }
  return found;
}

function skipped(notice: Omit<Diagnostic, "severity" | "code">): ParsedFile {
  return { manifests: [], diagnostics: [{ severity: "notice", code: "NotKubernetes", ...notice }], foreign: true };
}

function placeless(document: YamlDocument): YamlDocument {
  return { ...document, place: { ...document.place, line: 1, column: 1 }, fields: () => ({}) };
}

function manifestsOf(document: YamlDocument, found: ParsedFile, rendered: boolean): Manifest[] {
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
    const origin = () => ({ ...place, fields: base === "" ? fields() : fieldsUnder(fields(), base) });
    return [{ apiVersion, kind, body: value, place, origin, report }];
  };
  return unwrap(document.value, "");
}

function fieldsUnder(fields: Readonly<Record<string, Place>>, base: string): Record<string, Place> {
  const inside = Object.entries(fields).filter(([pointer]) => pointer.startsWith(`${base}/`));
  return Object.fromEntries(inside.map(([pointer, place]) => [pointer.slice(base.length), place]));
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

function isEncrypted(value: Json | undefined): boolean {
  return at(value, "sops", "mac") !== undefined;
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
  if (isEncrypted(value)) {
    const message =
      "The file is encrypted with SOPS, which pawl cannot read. Apply it another way, and list it in .pawlignore.";
    report("/sops", "Encrypted", message);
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
