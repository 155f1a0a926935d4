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
  return outcomeOf(await writer.apply(address, { ...head, data: { [KEY]: canonicalJson(standstill) } }));
}

export const readStandstill = memoised((configMap: JsonObject): Standstill | undefined => {
  const value = decode(stringAt(configMap, "data", KEY) ?? "");
  return isStandstill(value) ? value : undefined;
});

function isStandstill(value: JsonObject | undefined): value is JsonObject & Standstill {
  const hasTexts = [value?.basis, value?.code, value?.message].every((text) => typeof text === "string");
  return hasTexts && (value?.phase === "Stalled" || value?.phase === "Held");
}
