import { type JsonObject, stringAt } from "../json.ts";

// A volume is a claim template.

export function volumeName(volume: JsonObject): string {
  return stringAt(volume, "metadata", "name") ?? "";
}

export function volumeSize(volume: JsonObject): string {
  return stringAt(volume, "spec", "resources", "requests", "storage") ?? "0";
}

export function volumeClass(volume: JsonObject): string | undefined {
  return stringAt(volume, "spec", "storageClassName");
}
