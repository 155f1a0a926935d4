// A release that has no record yet may exist all the same: Helm, Argo CD or an earlier pawl has applied it.

import { annotationOf } from "../../../api/bodies/object-body.ts";
import { byName } from "../../../api/bodies/object-diff.ts";
import { decode } from "../../../api/bodies/spans.ts";
import { fieldAt } from "../../../api/bodies/stand-ins.ts";
import { at, isList, type Json, type JsonObject, objectAt, own, stringAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import type { HelmRelease } from "../../../api/releases.ts";
import type { Ground } from "../ground.ts";
import { isHook } from "../hook-name.ts";
import { childOf } from "../json-tree.ts";
import { isDisposable } from "../kept.ts";
import { fit, resembles, slotsOf } from "../pattern.ts";
import type { Document, Revealed } from "../renderer.ts";
import { ciphertextOf } from "../sops.ts";
import type { Inherits } from "./blanks.ts";
import type { Path } from "./concealed.ts";
import { nameIn, ownKey } from "./inquiry.ts";
import type { Release } from "./release.ts";
import type { Staged } from "./template.ts";
import { type Compared, differences, type Field, valueAt } from "./trials.ts";
import { versionOf } from "./twins.ts";
import { givenValues, withPlainText } from "./values.ts";

export function keysOf(release: Release, documents: readonly Pick<Document, "value">[]): string[] {
  return documents.map(({ value }) => ownKey(release, nameIn(objectAt(value))));
}

/** Helm's record lacks the subcharts, which the chart's version stands for. A plan cannot compare an encrypted value. */
export function hasSameInputs(staged: Staged, { version, templates, values }: HelmRelease): boolean {
  const ours = [...staged.chart.files].filter(([path]) => path.startsWith("templates/"));
  return (
    versionOf(staged) === version &&
    ours.length === Object.keys(templates).length &&
    ours.every(([path, { bytes }]) => own(templates, path) === Buffer.from(bytes).toString("base64")) &&
    differences(staged.values.merged, values, []).every((path) => ciphertextOf(valueAt(staged.values.merged, path)))
  );
}

/** Whether a decrypted value takes the place of another that Helm was given. */
export function rotatesASecret({ values: ours }: Staged, decrypted: Revealed, { values }: HelmRelease): boolean {
  const [written, theirs] = [givenValues(ours.merged), givenValues(values)];
  return [...givenValues(withPlainText(ours, decrypted))].some(
    ([pointer, text]) => ciphertextOf(written.get(pointer)) && (theirs.get(pointer) ?? text) !== text,
  );
}

/** Whether Helm's stored manifest is this render, with some values in the place of the dummies. */
export function isAsHelmLeftIt(release: Release, all: readonly Compared[], stored: readonly Document[]): boolean {
  const keys = keysOf(release, stored);
  // Helm keeps hooks apart, and `crds/` not at all.
  const ordinary = all.filter(({ document }) => {
    const isDefinition = at(document.value, "kind") === "CustomResourceDefinition";
    return !isHook(document.value) && !(isDefinition && !keys.includes(keysOf(release, [document])[0] ?? ""));
  });
  return (
    ordinary.length === stored.length &&
    ordinary.every(({ document, fields }) => {
      const theirs = stored[keys.indexOf(keysOf(release, [document])[0] ?? "")]?.value;
      return differences(document.value, theirs, []).every((path) => {
        const field = fields.find((one) => one.path.join("/") === path.join("/"));
        return field && resembles(field.pattern, String(valueAt(theirs, path)));
      });
    })
  );
}

/** The live text in the place of a document's field. The server may have added to a list, and encodes `stringData`. */
function liveText(live: JsonObject, value: Json, path: Path): string | undefined {
  if (at(value, "kind") === "Secret" && path[0] === "stringData") {
    const text = stringAt(live, "data", path[1] ?? "");
    return text && decode(text, 1);
  }
  const steps = path.map((step, index) => {
    const list = valueAt(value, path.slice(0, index));
    return (isList(list) && byName(list) && stringAt(childOf(list, step), "name")) || step;
  });
  return fieldAt(live, steps.reduce(pointerTo, ""))?.toString();
}

export interface Takeover {
  /** The chart or its values are other than those that were applied. */
  readonly changed: boolean;
  /** An earlier pawl has applied it. */
  readonly earlier: boolean;
}

/** Reads the live objects that these documents name. A snapshot, or a refusal, leaves one out. */
export async function liveObjects(release: Release, all: readonly Compared[], ground: Ground | undefined) {
  const found = all.map(async (compared) => {
    const name = nameIn(objectAt(compared.document.value));
    const answer = await ground?.lookUp?.({ ...name, namespace: name.namespace || release.namespace }, ["*"]);
    return answer && "items" in answer ? [[compared, answer.items[0]] as const] : [];
  });
  return new Map((await Promise.all(found)).flat());
}

export function isHelms(live: JsonObject | undefined, { name }: Release): boolean {
  return annotationOf(live ?? {}, "meta.helm.sh/release-name") === name;
}

/** Which of the fields that are in the cluster already stand for their patterns, and so need no apply. */
export function inheritance(
  live: ReadonlyMap<Compared, JsonObject | undefined>,
  { changed, earlier }: Takeover,
): Inherits {
  const textOf = (compared: Compared, { path }: Field) => {
    const object = live.get(compared);
    return object && liveText(object, compared.document.value, path);
  };
  // An earlier pawl drew a value anew for each field that was added. The chart is an accepted one, so it may know that.
  const copies = [...(earlier && !changed ? live.keys() : [])].flatMap((compared) =>
    compared.fields.flatMap((field) => {
      const fillings = fit(field.pattern, decode(textOf(compared, field) ?? "", field.pattern.depth)) ?? [];
      return fillings
        .filter(({ slot }) => slot.type === "drawn")
        .map(({ slot, value }) => ({ field, id: slot.id, value }));
    }),
  );
  const disagrees = (field: Field) =>
    copies.some((one) => one.field === field && copies.some(({ id, value }) => id === one.id && value !== one.value));
  return (compared, field) => {
    const [text, pointer] = [textOf(compared, field), field.path.reduce(pointerTo, "")];
    if (text === undefined && (live.has(compared) || !earlier)) return undefined;
    if (changed && slotsOf(field.pattern).some((slot) => isDisposable(slot, pointer))) return false;
    return text === undefined || (resembles(field.pattern, text) && !disagrees(field));
  };
}
