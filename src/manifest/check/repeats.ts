import { placeOf } from "../../api/diagnostic.ts";
import { at, isList, isObject, type Json } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import type { Schema } from "../../api/schema.ts";
import { describePlace, fieldName, quote } from "../findings/report.ts";
import type { Manifest } from "../parse/manifest.ts";
import { childSchema } from "../parse/schema.ts";

/** What tells two items apart beside the list's merge key, with its default. */
const SECOND_KEYS = [
  ["protocol", "TCP"],
  ["whenUnsatisfiable", ""],
] as const;

/** `kubectl apply` takes two items of a list with one key, such as two variables of one name. Server-side apply does not. */
export function checkRepeats(manifest: Manifest, root: Schema, except: readonly string[] = []): void {
  const visit = (value: Json | undefined, schema: Schema | undefined, pointer: string): void => {
    if (!schema || pointer === "/status") return;
    if (isList(value) && schema.mergeKey) checkList(manifest, value, schema.mergeKey, pointer);
    if (typeof value !== "object" || value === null) return;
    for (const [key, member] of Object.entries(value)) {
      if (typeof member !== "object") continue;
      const child = childSchema(schema, key);
      visit(member, except.includes(key) ? { ...child, mergeKey: undefined } : child, pointerTo(pointer, key));
    }
  };
  visit(manifest.body, root, "");
}

function checkList({ origin, report }: Manifest, items: readonly Json[], key: string, pointer: string): void {
  const seen = new Map<string, number>();
  for (const [index, item] of items.entries()) {
    if (!isObject(item) || item.$patch !== undefined || at(item, key) === undefined) continue;
    const identity = [at(item, key), ...SECOND_KEYS.map(([name, fallback]) => item[name] ?? fallback)].join(" ");
    const first = seen.get(identity);
    seen.set(identity, first ?? index);
    if (first === undefined) continue;
    const [earlier, later] = [first, index].map((each) => describePlace(placeOf(origin(), pointerTo(pointer, each))));
    const where = earlier === later ? "" : `: at ${earlier} and at ${later}`;
    const message = `${fieldName(pointer)} has the ${key} ${quote(String(at(item, key)))} twice${where}. Keep one.`;
    report(pointerTo(pointer, index), "DuplicateName", message);
  }
}
