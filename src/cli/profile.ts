import type { Command } from "commander";
import { withExamples } from "./flags.ts";

export function registerProfile(program: Command): void {
  const command = program
    .command("profile")
    .description("List the profiles that pawl ships, or print one")
    .argument("[name]", "the profile to print, with its parameters and hooks")
    .action(async (name: string | undefined) => {
      const { listProfiles, showProfile } = await import("./show-profile.ts");
      await (name === undefined ? listProfiles() : showProfile(name));
    });
  withExamples(command, ["pawl profile", "Each one's name and system"], ["pawl profile etcd", "What it would run"]);
}
