import { Failure } from "../api/failure.ts";
import { own } from "../api/json.ts";
import { quote } from "../manifest/findings/report.ts";
import { suggestion } from "../manifest/findings/suggest.ts";
import { shippedProfile } from "../manifest/load/profiles.ts";
import { SHIPPED } from "../manifest/load/shipped.ts";
import { DEFAULT_SETTINGS } from "../reconcile/settings.ts";
import { safeText } from "../status/plain-text.ts";
import { print } from "./output.ts";

export async function listProfiles(): Promise<void> {
  const names = Object.keys(SHIPPED).sort();
  const width = Math.max(...names.map((name) => name.length));
  for (const name of names) {
    const profile = await shippedProfile(name, { namespace: DEFAULT_SETTINGS.namespace, unknownFields: "error" });
    print(`${name.padEnd(width)}  ${profile?.spec.description}\n`);
  }
}

export async function showProfile(name: string): Promise<void> {
  const file = await own(SHIPPED, name)?.();
  if (!file) {
    throw new Failure(safeText(`pawl ships no profile ${quote(name)}.${suggestion(name, Object.keys(SHIPPED))}`));
  }
  print(file.default);
}
