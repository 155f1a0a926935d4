import type { Command } from "commander";
import type { Settings } from "../reconcile/settings.ts";
import {
  CLUSTER_FLAGS,
  FLAGS,
  type Format,
  flag,
  REPOSITORY_FLAGS,
  settingsOf,
  withExamples,
  withFlags,
} from "./flags.ts";

interface Options extends Partial<Settings> {
  readonly exitCode?: boolean;
  readonly all?: boolean;
  readonly output: Format;
}

export function registerStatus(program: Command): void {
  const command: Command = program
    .command("status")
    .description("Show what the status branch says; needs no cluster")
    .action(async (options: Options) => {
      const named = command.getOptionValueSource("name") !== "default" || options.statusBranch !== undefined;
      await (await import("./show-status.ts")).showStatus(settingsOf(options), { ...options, named });
    });
  const exitCode = flag("--exit-code", "exit with 2 while progressing, and with 1 if stalled or invalid");
  withFlags(
    command,
    exitCode,
    flag("--all", "list every name of the repository, and nothing else"),
    FLAGS.output,
    FLAGS.repo,
    FLAGS.statusBranch,
    FLAGS.cacheDir,
    FLAGS.name,
    FLAGS.simulate,
  );
  // So that one set of flags serves every command.
  for (const option of [...REPOSITORY_FLAGS, ...CLUSTER_FLAGS].map((make) => make())) {
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option.hideHelp());
  }
  withExamples(command, ["pawl status --repo https://example.com/shop.git -o json", "For a script"]);
}
