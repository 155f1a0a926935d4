import type { Outcome } from "../../api/cluster.ts";
import { canonicalJson, type JsonObject, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { Standstill } from "../../api/standstill.ts";
import { decode } from "../wire/codec.ts";
import { CONFIG_MAPS } from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { type Owner, ownerLabels } from "./ownership.ts";
import { header } from "./render.ts";

const KEY = "standstill.json";
/** One of another version counts as none, since the next pass writes it anew. */
const VERSION = 1;

export function standstillName(workload: string): string {
  return `pawl-standstill-${workload}`;
}

/** A ConfigMap of its own, so that writing it never costs the record's compare-and-swap a turn. */
export async function writeStandstill(
  writer: Writer,
  owner: Owner,
  standstill: Standstill | undefined,
): Promise<Outcome> {
  const name = standstillName(owner.workload.name);
  const address = { resource: CONFIG_MAPS, namespace: owner.workload.namespace, name };
  if (!standstill) return outcomeOf(await writer.remove(address, {}));
  const head = header(CONFIG_MAPS, owner, name, { labels: ownerLabels(owner) });
  return outcomeOf(
    await writer.apply(address, { ...head, data: { [KEY]: canonicalJson({ ...standstill, version: VERSION }) } }),
  );
}

export const readStandstill = memoised((configMap: JsonObject): Standstill | undefined => {
  const { version, ...value } = decode(stringAt(configMap, "data", KEY) ?? "") ?? {};
  return version === VERSION && isStandstill(value) ? value : undefined;
});

function isStandstill(value: JsonObject): value is JsonObject & Standstill {
  const hasTexts = [value.basis, value.code, value.message].every((text) => typeof text === "string");
  return hasTexts && (value.phase === "Stalled" || value.phase === "Held");
}
