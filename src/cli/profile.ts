import type { Command } from "commander";
import type { Settings } from "../reconcile/settings.ts";
import { FLAGS, settingsOf, withExamples, withFlags } from "./flags.ts";

export function registerProfile(program: Command): void {
  const command = program
    .command("profile")
    .description("List the profiles of pawl and of this repository, or print one")
    .argument("[name]", "the profile to print, with its parameters and hooks")
    .action(async (name: string | undefined, options: Partial<Settings>) => {
      const { listProfiles, showProfile } = await import("./show-profile.ts");
      await (name === undefined ? listProfiles(settingsOf(options)) : showProfile(settingsOf(options), name));
    });
  withFlags(command, FLAGS.repo, FLAGS.path, FLAGS.namespace, FLAGS.cacheDir);
  withExamples(command, ["pawl profile", "Each one's name and system"], ["pawl profile etcd", "What it would run"]);
}
