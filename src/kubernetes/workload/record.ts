import { canonicalJson, isList, isObject, type JsonObject, objectAt, own, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { RECORD_VERSION, type WorkloadRecord } from "../../api/record.ts";
import { decode } from "../wire/codec.ts";
import { CONFIG_MAPS, nameOf } from "../wire/resource.ts";
import { type Owner, ownerLabels } from "./ownership.ts";
import { pack, unpack } from "./packing.ts";
import { header } from "./render.ts";

const PLAIN = "record.json";
const PACKED = "record.json.gz";
/** Up to this size a record stays readable with kubectl. */
const MAX_PLAIN_BYTES = 32 * 1024;

export function recordName(workload: string): string {
  return `pawl-record-${workload}`;
}

export function renderRecord(owner: Owner, record: WorkloadRecord, resourceVersion: string | undefined): JsonObject {
  const text = canonicalJson(record);
  return {
    ...header(CONFIG_MAPS, owner, recordName(owner.workload.name), { labels: ownerLabels(owner), resourceVersion }),
    ...(text.length > MAX_PLAIN_BYTES ? { binaryData: { [PACKED]: pack(text) } } : { data: { [PLAIN]: text } }),
  };
}

export const readRecord = memoised(
  (configMap: JsonObject): { readonly record: WorkloadRecord } | { readonly unreadable: string } => {
    const text = stringAt(configMap, "data", PLAIN) ?? unpack(stringAt(configMap, "binaryData", PACKED) ?? "");
    const record = decode(text ?? "");
    const subject = `its record, ConfigMap ${nameOf(configMap)},`;
    if (typeof record?.version === "number" && record.version > RECORD_VERSION) {
      return {
        unreadable: `${subject} has version ${record.version}, and this pawl reads ${RECORD_VERSION}: upgrade pawl`,
      };
    }
    if (isRecord(record)) return { record };
    return {
      unreadable: `${subject} is damaged: delete it, and pawl rebuilds it from the instances and the status branch`,
    };
  },
);

function isRecord(value: JsonObject | undefined): value is JsonObject & WorkloadRecord {
  if (value?.version !== RECORD_VERSION || !isObject(value.revisions) || !isObject(value.probes)) return false;
  const retention = objectAt(value, "retention");
  return (
    isOneOf(value.naming, "Flat", "PerPool") &&
    isOneOf(retention.whenScaled, "Retain", "Delete") &&
    isOneOf(retention.whenDeleted, "Retain", "Delete") &&
    typeof value.declared === "string" &&
    isListOf(value.targets, (target) => hasStrings(target, "pool", "revision")) &&
    isListOf(Object.values(value.revisions), isBlueprint) &&
    isListOf(value.instances, isInstance) &&
    isListOf(value.overrides, (override) => isObject(override.target)) &&
    isListOf(value.folded ?? [], (override) => isObject(override.target)) &&
    isListOf(value.operations, (each) => hasStrings(each, "name", "type", "phase") && isList(each.participants)) &&
    isList(value.finished)
  );
}

function isBlueprint({ template, volumes, configs }: JsonObject): boolean {
  return (
    isObject(template) && isList(volumes) && isListOf(configs, (each) => hasStrings(each, "kind", "name", "digest"))
  );
}

function isInstance(instance: JsonObject): boolean {
  return (
    hasStrings(instance, "name", "pool") &&
    typeof instance.ordinal === "number" &&
    isOneOf(instance.state, "active", "leaving", "offline", "retired") &&
    isOneOf(instance.membership, "none", "possible", "joined", "left")
  );
}

function isListOf(value: unknown, test: (item: JsonObject) => boolean): boolean {
  return isList(value) && value.every((item) => isObject(item) && test(item));
}

function isOneOf(value: unknown, ...allowed: readonly unknown[]): boolean {
  return allowed.includes(value);
}

function hasStrings(object: JsonObject, ...keys: readonly string[]): boolean {
  return keys.every((key) => typeof own(object, key) === "string");
}
