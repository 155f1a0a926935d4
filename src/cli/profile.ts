import type { Command } from "commander";
import { Failure } from "../api/failure.ts";
import { own } from "../api/json.ts";
import { DEFAULT_SETTINGS } from "../reconcile/settings.ts";
import { safeText } from "../status/plain-text.ts";
import { withExamples } from "./flags.ts";
import { print } from "./output.ts";

export function registerProfile(program: Command): void {
  const command = program
    .command("profile")
    .description("List the profiles that pawl ships, or print one")
    .argument("[name]", "the profile to print, with its parameters and hooks")
    .action((name: string | undefined) => (name === undefined ? list() : show(name)));
  withExamples(command, ["pawl profile", "Each one's name and system"], ["pawl profile etcd", "What it would run"]);
}

async function list(): Promise<void> {
  const [{ SHIPPED }, { shippedProfile }] = await Promise.all([
    import("../manifest/load/shipped.ts"),
    import("../manifest/load/profiles.ts"),
  ]);
  const names = Object.keys(SHIPPED).sort();
  const width = Math.max(...names.map((name) => name.length));
  for (const name of names) {
    const profile = await shippedProfile(name, { namespace: DEFAULT_SETTINGS.namespace, unknownFields: "error" });
    print(`${name.padEnd(width)}  ${profile?.spec.description}\n`);
  }
}

async function show(name: string): Promise<void> {
  const [{ SHIPPED }, { quote }, { suggestion }] = await Promise.all([
    import("../manifest/load/shipped.ts"),
    import("../manifest/findings/report.ts"),
    import("../manifest/findings/suggest.ts"),
  ]);
  const file = await own(SHIPPED, name)?.();
  if (!file) {
    throw new Failure(safeText(`pawl ships no profile ${quote(name)}.${suggestion(name, Object.keys(SHIPPED))}`));
  }
  print(file.default);
}
