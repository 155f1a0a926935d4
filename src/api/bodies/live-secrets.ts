import { isList, isObject, type Json, type JsonObject, type StringMap, stringAt } from "../json.ts";
import { pointerTo } from "../pointer.ts";
import { isBuiltIn, withStringDataEncoded } from "./object-body.ts";
import { byName } from "./object-diff.ts";
import { isGranular, isPawl, keyedList, type Owner, ownersOf, ownersOfField } from "./ownership.ts";
import { HIDDEN } from "./secrecy.ts";
import { GENERATED, hiddenFields } from "./stand-ins.ts";

/** Where one of Kubernetes' own kinds has free text, and so may have a password. */
const FREE_TEXT = /^\/(data|binaryData)\/|\/(value|args\/\d+|command\/\d+)$/;

/**
 * The fields to hide in a live object, with what is shown for each. What its manifest hides is hidden even before pawl
 * has applied it. A generated value then stays as it is, and of an encrypted one a plan cannot know that.
 * `nearSecrets` says that the object comes from a chart that has some, in whichever of its objects.
 */
export function hiddenInLive(live: JsonObject, declared: JsonObject | undefined, nearSecrets = false): StringMap {
  const applied = hiddenFields(live);
  const coming = Object.entries(hiddenFields(declared)).map(([pointer, shown]) => [
    pointer,
    shown === GENERATED ? shown : (applied[pointer] ?? HIDDEN),
  ]);
  const known: StringMap = { ...applied, ...Object.fromEntries(coming) };
  if (live.kind === "Secret" || (!nearSecrets && Object.keys(known).length === 0)) return known;
  return { ...Object.fromEntries(unvouched(live, declared, known).map((pointer) => [pointer, HIDDEN])), ...known };
}

/**
 * The annotation says where pawl put a secret, and not where another tool did or a person has moved it since. A plan
 * has no key to know it by. So of the texts that pawl did not write, it shows only those that the manifest has too.
 */
function unvouched(live: JsonObject, declared: JsonObject | undefined, known: StringMap): string[] {
  const plain = new Set(textsIn(declared && withStringDataEncoded(declared)));
  const anyPosition = (pointer: string) => pointer.replace(/\/\d+(?=\/|$)/g, "/*");
  const areas = new Set(Object.keys(known).map(anyPosition));
  const isCustom = !isBuiltIn({ apiVersion: stringAt(live, "apiVersion") ?? "", kind: stringAt(live, "kind") ?? "" });
  const visit = (value: Json | undefined, pointer: string, owners: readonly Owner[], isOurs: boolean): string[] => {
    const ours = isOurs || (owners.some(isPawl) && !isGranular(owners));
    if (typeof value === "string") {
      const isFree = isCustom || FREE_TEXT.test(pointer) || areas.has(anyPosition(pointer));
      return isFree && !ours && value !== "" && !plain.has(value) ? [pointer] : [];
    }
    if (isObject(value)) {
      return Object.entries(value).flatMap(([key, member]) =>
        visit(member, pointerTo(pointer, key), ownersOfField(owners, key), ours),
      );
    }
    if (!isList(value)) return [];
    const [list, names] = [keyedList(owners), [...(byName(value)?.keys() ?? [])]];
    return value.flatMap((item, index) =>
      visit(item, pointerTo(pointer, names[index] ?? index), list.ownersOf(item), ours),
    );
  };
  const { apiVersion: _version, kind: _kind, metadata: _metadata, status: _status, ...content } = live;
  return visit(content, "", ownersOf(live), false);
}

function textsIn(value: Json | undefined): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
