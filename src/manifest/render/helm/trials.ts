// Helm cannot say which fields hold random or secret values, so renders with different dummies are compared.

import type { Diagnostic } from "../../../api/diagnostic.ts";
import { at, canonicalJson, digest, isList, type Json, sameJson, stringAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import type { Footing } from "../../../api/releases.ts";
import { fieldName, hasErrors } from "../../findings/report.ts";
import { isHook } from "../hook-name.ts";
import { childOf, entriesOf } from "../json-tree.ts";
import { type Pattern, patternOf, slotsOf } from "../pattern.ts";
import type { Document, Output } from "../renderer.ts";
import type { Path } from "./concealed.ts";
import { Dummies, type Mode } from "./dummies.ts";
import type { Inquiry } from "./inquiry.ts";
import { TAP } from "./taps.ts";
import { type Staged, template } from "./template.ts";
import { withDummies } from "./values.ts";

export interface Setting {
  readonly staged: Staged;
  readonly inquiry: Inquiry;
  readonly footing: Footing;
  readonly deep: boolean;
}

export interface Trial extends Output {
  readonly dummies: Dummies;
}

/** One render with dummies. `values` take the place of the release's. */
export async function trial({ staged, inquiry, footing, deep }: Setting, mode: Mode, values?: Json): Promise<Trial> {
  const fresh = () => new Dummies(mode, inquiry, footing, staged.values);
  let dummies = fresh();
  const output = await template(staged, {
    values: values ?? withDummies(staged.values, dummies.variant),
    revision: footing.revision,
    tapping: "dummy",
    deep,
    dummies: values !== undefined || staged.values.encrypted.length > 0,
    responder: () => {
      dummies = fresh();
      return dummies;
    },
  });
  return { ...output, dummies };
}

/** A field that differs between renders. */
export interface Field {
  readonly path: Path;
  /** A `wild` one differs although nothing that pawl knows of was drawn for it. */
  readonly type: "encrypted" | "generated" | "wild";
  readonly pattern: Pattern;
}

export interface Compared {
  readonly document: Document;
  /** The object's name, or the whole words that it starts with in every render. */
  readonly name: string;
  readonly fields: readonly Field[];
}

export const PLAIN_ADVICE = "Encrypted and looked-up secrets may only fill fields in; give any other as a plain value";

/** What is secret or random in each document of the plain render, or else why the release cannot be planned. */
export async function compare(
  setting: Setting,
  plain: Trial,
  marked: Trial,
): Promise<readonly Compared[] | Diagnostic[]> {
  const { release } = setting.staged;
  const { hasSecrets, hasDraws } = plain.dummies;
  const varied = hasSecrets ? await trial(setting, "varied") : plain;
  const broken = [marked, varied].find(({ diagnostics }) => hasErrors(diagnostics));
  if (broken) return [...broken.diagnostics];
  const refuse = (message: string): Diagnostic[] => [
    { severity: "error", code: "UnsteadyChart", message: `Chart ${release.name} ${message}.`, ...release.place },
  ];
  const random = "Set the value that it draws at random";
  if (marked.documents.length !== varied.documents.length) return refuse(`renders other objects each time. ${random}`);
  if (varied.documents.length !== plain.documents.length)
    return refuse(`renders other objects for other secret values. ${PLAIN_ADVICE}`);

  const [marks, secrets] = [marked.dummies.marks(plain.dummies), varied.dummies.marks(plain.dummies)];
  const result: Compared[] = [];
  let again: Trial | undefined;
  for (const [index, document] of plain.documents.entries()) {
    const [value, other, twin] = [plain, varied, marked].map(({ documents }) => documents[index]?.value);
    const name = steadyName(other, twin);
    const label = `${stringAt(value, "kind")} ${name}`;
    const generated = differences(other, twin, []);
    const encrypted = differences(value, other, []).filter((path) => !generated.some((known) => sameJson(known, path)));
    const [unsteady, decided] = [generated, encrypted].map((paths) => paths.find((path) => !isBlankable(value, path)));
    if (unsteady) return refuse(`renders ${nameOf(unsteady)} of ${label} differently each time. ${random}`);
    if (decided) return refuse(`lets a secret value decide ${nameOf(decided)} of ${label}. ${PLAIN_ADVICE}`);

    const patternAt = (path: Path, second: Json | undefined, unknown: "derived" | "secret") =>
      patternOf([String(valueAt(value, path)), String(valueAt(second, path))], unknown === "secret" ? secrets : marks, {
        scope: setting.inquiry.key,
        encoded: path[0] === (at(value, "kind") === "Secret" ? "data" : "binaryData"),
        unknown,
      });
    const fields = encrypted.map(
      (path): Field => ({ path, type: "encrypted", pattern: patternAt(path, other, "secret") }),
    );
    for (const path of generated) {
      const pattern = patternAt(path, twin, "derived");
      // What no mark explains is derived from a generated value, if another render that marks nothing gives the same.
      const repeats = (one?: Trial) =>
        one !== undefined && one !== plain && valueAt(one.documents[index]?.value, path) === valueAt(value, path);
      const isExplained = slotsOf(pattern).every(({ type }) => type !== "derived") || repeats(varied);
      if (!isExplained && hasDraws) again ??= await trial(setting, "plain");
      const isSteady = isExplained || repeats(again);
      const whole = { id: digest([setting.inquiry.key, label, path]), type: "derived", cover: "" } as const;
      fields.push(
        isSteady
          ? { path, type: "generated", pattern }
          : { path, type: "wild", pattern: { depth: 0, parts: ["", whole, ""] } },
      );
    }
    result.push({ document, name, fields });
  }
  return result;
}

export function isCompared(result: readonly Compared[] | Diagnostic[]): result is readonly Compared[] {
  return result.every((one) => "fields" in one);
}

/** Whether a tap has ended in the output, in a text that the chart took for no template. */
export function showsTaps({ documents }: Output): boolean {
  return documents.some(({ value }) => canonicalJson(value).includes(TAP.apiVersion));
}

/** The topmost paths at which two values differ in a scalar or in their shape. */
export function differences(left: Json | undefined, right: Json | undefined, path: Path): Path[] {
  if (sameJson(left, right)) return [];
  const [ours, theirs] = [entriesOf(left), entriesOf(right)];
  const alike = ours.length > 0 && ours.length === theirs.length && isList(left) === isList(right);
  if (!alike || ours.some(([key]) => childOf(right, key) === undefined)) return [path];
  return ours.flatMap(([key, member]) => differences(member, childOf(right, key), [...path, key]));
}

function isBlankable(value: Json | undefined, path: Path): boolean {
  if (path.join("/") === "metadata/name") return isHook(value) || at(value, "kind") === "Job";
  return (
    typeof valueAt(value, path) !== "object" && !["apiVersion", "kind", "metadata/namespace"].includes(path.join("/"))
  );
}

export function valueAt(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce(childOf, value);
}

export function nameOf(path: Path): string {
  return fieldName(path.reduce(pointerTo, "")) || "the fields";
}

function steadyName(value: Json | undefined, twin: Json | undefined): string {
  const [name = "", other = ""] = [value, twin].map((each) => stringAt(each, "metadata", "name"));
  if (name === other) return name;
  const words = name.split("-");
  const steady = words.findIndex((word, index) => word !== other.split("-")[index]);
  return `${words.slice(0, steady).join("-") || "hook"}-`;
}
