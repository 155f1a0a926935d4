import { createHash } from "node:crypto";
import { decode } from "../../../api/bodies/spans.ts";
import type { ReleaseRecord } from "../../../api/inventory.ts";
import { at, canonicalJson, digest, type StringMap, stringMapAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { questionKey } from "../../../api/releases.ts";
import type { Document } from "../renderer.ts";
import type { Blanked } from "./blanks.ts";
import { nameIn, ownKey } from "./inquiry.ts";
import type { Release } from "./release.ts";
import type { Revision } from "./revision.ts";
import { keysOf } from "./takeover.ts";
import type { Staged } from "./template.ts";
import { pointerOfGiven, tokenOfGiven } from "./values.ts";

/** The revision rises when this changes. Where the files lie, and how the values are written, is no part of it. */
export function inputsOf({ chart, values }: Staged): string {
  const hash = createHash("sha256").update(canonicalJson(values.merged));
  for (const path of [...chart.files.keys()].sort()) {
    const bytes = chart.files.get(path)?.bytes ?? new Uint8Array();
    hash.update(`${path} ${bytes.length}:`).update(bytes);
  }
  return hash.digest("hex").slice(0, 16);
}

/** The keys of its Secrets that hold one of its values as it is. */
function givenIn({ release, values }: Staged, documents: readonly Document[]): StringMap {
  const secrets = documents.filter(({ value }) => at(value, "kind") === "Secret");
  const entries = secrets.flatMap((document) => {
    const texts = [
      ...Object.entries(stringMapAt(document.value, "data")).map(([key, text]) => [key, decode(text, 1)] as const),
      ...Object.entries(stringMapAt(document.value, "stringData")),
    ];
    const data = `${keysOf(release, [document])}/data`;
    return texts.map(([key, text]) => [pointerTo(data, key), tokenOfGiven(text)] as const);
  });
  return Object.fromEntries(entries.filter(([, token]) => pointerOfGiven(values, token) !== undefined));
}

/** What the revision's record keeps of its questions. What it has once rendered and still asks for stays its own. */
function askedIn(
  release: Release,
  { plain, setting }: Revision,
  documents: readonly Document[],
): Pick<ReleaseRecord, "objects" | "found"> {
  const asked = [...plain.dummies.asked.values()];
  const named = asked.flatMap(({ question, told }) =>
    [question, ...told.own.map(nameIn)].map((one) => ownKey(release, one)),
  );
  const kept = named.filter((key) => setting.footing.objects.includes(key));
  const objects = [...new Set([...keysOf(release, documents), ...kept])].sort();
  const aboutOwn = asked.filter(({ question }) => question.name === "" || objects.includes(ownKey(release, question)));
  return {
    objects,
    found: unlessEmpty(Object.fromEntries(aboutOwn.map((one) => [questionKey(one.question), one.told.own]))),
  };
}

function unlessEmpty<Map extends object>(map: Map): Map | undefined {
  return Object.keys(map).length > 0 ? map : undefined;
}

/** What the inventory is to keep of the revision. Rendering it again from this record gives the same record. */
export function recordOf(revision: Revision, blanked: Blanked, inputs: string, helmRemembers: boolean): ReleaseRecord {
  const { staged, footing } = revision.setting;
  return {
    revision: footing.revision,
    inputs,
    rendered: digest(
      blanked.blanks.map((one) => one.digest),
      16,
    ),
    ...askedIn(staged.release, revision, blanked.documents),
    byHelm: revision.byHelm,
    helmRemembers: helmRemembers || undefined,
    lookupNamespaces: staged.release.lookupNamespaces,
    given: unlessEmpty(givenIn(staged, revision.plain.documents)),
    first: unlessEmpty(blanked.first),
  };
}
