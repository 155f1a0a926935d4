import type { Command } from "commander";
import type { Settings } from "../reconcile/settings.ts";
import type { Status } from "../status/index.ts";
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
import { print, styleOf } from "./output.ts";

interface Options extends Partial<Settings> {
  readonly exitCode?: boolean;
  readonly output: Format;
}

export function registerStatus(program: Command): void {
  const command = program
    .command("status")
    .description("Show what the status branch says; needs no cluster")
    .action(async (options: Options) => {
      const { readStatus } = await import("../reconcile/publish/journal.ts");
      const status = await readStatus(settingsOf(options));
      await printStatus(status, options.output);
      if (options.exitCode && status.phase !== "Converged") process.exitCode = status.phase === "Progressing" ? 2 : 1;
    });
  const exitCode = flag("--exit-code", "exit with 2 while progressing, and with 1 if stalled or invalid");
  withFlags(
    command,
    exitCode,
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

export async function printStatus(status: Status, format: Format): Promise<void> {
  const report = await import("../report/index.ts");
  if (format === "json") print(report.formatJson(status));
  else if (format === "markdown") print(report.statusMarkdown(status));
  else print(report.statusText(status, styleOf(process.stdout)));
}
