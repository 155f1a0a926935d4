// Helm cannot say which fields hold random or encrypted values, so renders are compared. What differs between two with
// the same input is random, and what differs only once the dummies change comes from an encrypted value.

import { hasStandIn, standIn } from "../../../api/bodies/stand-ins.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import { at, digest, isList, type Json, objectAt, sameJson, stringAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { fieldName } from "../../findings/report.ts";
import { isHook, withHookName } from "../hook-name.ts";
import { changeAt, childOf, entriesOf } from "../json-tree.ts";
import { type Blanks, type Document, failed, type Output, type Revealed, unrevealed } from "../renderer.ts";
import { keyOfRelease, type Release } from "./release.ts";

type Path = readonly string[];

const PLAIN_ADVICE = "Encrypted values may only fill fields in; move any other to plain values.";

/** The first render with a stand-in wherever it differs from the second, or from the one with other dummies. */
export function withBlanks(release: Release, first: Output, again: Output, other: Output | undefined): Output {
  const refuse = (message: string): Output =>
    failed({ severity: "error", code: "UnsteadyChart", message: `Chart ${release.name} ${message}`, ...release.place });
  const random = "Set the value that it draws at random.";
  if (again.documents.length !== first.documents.length) return refuse(`renders other objects each time. ${random}`);
  if (other && other.documents.length !== first.documents.length) {
    return refuse(`renders other objects for other encrypted values. ${PLAIN_ADVICE}`);
  }
  const documents: Document[] = [];
  const blanks: Blanks["documents"][number][] = [];
  const diagnostics = [...first.diagnostics];
  const kept: string[] = [];
  for (const [index, document] of first.documents.entries()) {
    const twin = again.documents[index]?.value;
    const name = steadyName(document.value, twin);
    const label = `${stringAt(document.value, "kind")} ${name}`;
    const generated = differences(document.value, twin, []);
    const encrypted = (other ? differences(document.value, other.documents[index]?.value, []) : []).filter(
      (path) => !generated.some((known) => sameJson(known, path)),
    );
    const isFixed = (path: Path) => !isBlankable(document.value, path);
    const [unsteady, decided] = [generated.find(isFixed), encrypted.find(isFixed)];
    if (unsteady) return refuse(`renders ${nameOf(unsteady)} of ${label} differently each time. ${random}`);
    if (decided) return refuse(`lets an encrypted value decide ${nameOf(decided)} of ${label}. ${PLAIN_ADVICE}`);

    const identity = [release.namespace, release.name, label];
    const fields = [
      ...generated.map((path) => ({ path, standIn: standIn("generated", [identity, path]) })),
      ...encrypted.map((path) => ({
        path,
        standIn: standIn("encrypted", [identity, path.at(-1), valueAt(document.value, path)]),
      })),
    ];
    const value = blanked(document.value, fields);
    blanks.push({ label, digest: digest(value, 20), fields });
    documents.push({ ...document, value: withHookName(withGenerateName(value, name)) });
    if (generated.length > 0 && !(isHook(value) && /^(Job|Pod) /.test(label)))
      kept.push(`${generated.map(nameOf).join(", ")} of ${label}`);
    diagnostics.push(...generated.flatMap((path) => warnIfMixed(document, twin, path, label)));
  }
  if (kept.length > 0) {
    const message = `Chart ${release.name} renders these differently each time, so they are set once and then kept: ${kept.join("; ")}.`;
    diagnostics.push({ severity: "notice", code: "GeneratedValues", message, ...release.place });
  }
  const needed = other !== undefined || blanks.some(({ fields }) => fields.length > 0);
  const summary = { release: keyOfRelease(release), encrypted: other !== undefined, documents: blanks };
  return { documents, diagnostics, blanks: needed ? [summary] : [] };
}

/** What a real render has in the blanks. With decrypted values, it must be the planned one in all else. */
export function fillBlanks(release: Release, { documents, encrypted }: Blanks, real: Output): Revealed {
  const values = new Map<string, Json>();
  const unplanned = (what: string) =>
    unrevealed(`once decrypted, the values of Chart ${release.name} change ${what}. ${PLAIN_ADVICE.slice(0, -1)}`);
  if (real.documents.length !== documents.length) return unplanned("which objects it renders");
  for (const [index, { label, digest: planned, fields }] of documents.entries()) {
    const value = real.documents[index]?.value ?? null;
    if (encrypted && digest(blanked(value, fields), 20) !== planned) return unplanned(`more of ${label} than planned`);
    for (const { path, standIn } of fields) values.set(standIn, valueAt(value, path) ?? null);
  }
  return { values, failures: [] };
}

/** The topmost paths at which two values differ in a scalar or in their shape. */
function differences(left: Json | undefined, right: Json | undefined, path: Path): Path[] {
  if (sameJson(left, right)) return [];
  const [ours, theirs] = [entriesOf(left), entriesOf(right)];
  const alike = ours.length > 0 && ours.length === theirs.length && isList(left) === isList(right);
  if (!alike || ours.some(([key]) => childOf(right, key) === undefined)) return [path];
  return ours.flatMap(([key, member]) => differences(member, childOf(right, key), [...path, key]));
}

function isBlankable(value: Json, path: Path): boolean {
  if (path.join("/") === "metadata/name") return isHook(value);
  return (
    typeof valueAt(value, path) !== "object" && !["apiVersion", "kind", "metadata/namespace"].includes(path.join("/"))
  );
}

function valueAt(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce(childOf, value);
}

function nameOf(path: Path): string {
  return fieldName(path.reduce(pointerTo, "")) || "the fields";
}

function blanked(value: Json, fields: Blanks["documents"][number]["fields"]): Json {
  return fields.reduce((result, { path, standIn }) => changeAt(result, path, () => standIn), value);
}

/** The object's name, or the whole words that it starts with in both renders. */
function steadyName(value: Json, twin: Json | undefined): string {
  const [name = "", other = ""] = [value, twin].map((each) => stringAt(each, "metadata", "name"));
  if (name === other) return name;
  const words = name.split("-");
  const steady = words.findIndex((word, index) => word !== other.split("-")[index]);
  return `${words.slice(0, steady).join("-") || "hook"}-`;
}

/** A hook with a random name wants to be a new object each time, which is what `generateName` says. */
function withGenerateName(value: Json, generateName: string): Json {
  const { name, ...metadata } = objectAt(value, "metadata");
  return hasStandIn(name) ? { ...objectAt(value), metadata: { ...metadata, generateName } } : value;
}

/** A random value inside a file of settings freezes the other settings too. */
function warnIfMixed({ value, place }: Document, twin: Json | undefined, path: Path, label: string): Diagnostic[] {
  const encoding = at(value, "kind") === "Secret" && path[0] === "data" ? "base64" : "utf8";
  const linesOf = (render: Json | undefined) =>
    String(Buffer.from(String(valueAt(render, path)), encoding)).split("\n");
  const [ours, theirs] = [linesOf(value), new Set(linesOf(twin))];
  // Keys and certificates have steady lines too.
  if (!ours.some((line) => theirs.has(line) && /[\w"'] ?[:=] ?[^\s=]|\w \S/.test(line) && !line.startsWith("-----")))
    return [];
  const message = `${nameOf(path)} of ${label} mixes a random value with other settings. It is set once, so a change to those is not applied. Give the chart that value.`;
  return [{ severity: "warning", code: "MixedGeneratedValue", message, ...place }];
}
