import type { Command } from "commander";
import type { PreviewOptions } from "../reconcile/preview/preview.ts";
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
import { print, styleOf } from "./output.ts";

interface Options extends Partial<Settings>, PreviewOptions {
  readonly exitCode?: boolean;
  readonly output: Format;
}

export function registerPlan(program: Command): void {
  const command = program
    .command("plan")
    .description("Show the steps that the manifests would take; write nothing")
    .action(plan);
  withFlags(
    command,
    flag("--ref <ref>", "plan this branch, tag or commit in place of the work tree"),
    flag("--merge-into <ref>", "plan what merging --ref into this branch would give"),
    flag("--offline", "use the status branch's snapshot in place of the cluster"),
    flag("--exit-code", "exit with 2 if there are changes"),
    FLAGS.allowPrune,
    FLAGS.drift,
    FLAGS.rebind,
    FLAGS.allowUnknownFields,
    FLAGS.output,
    ...REPOSITORY_FLAGS,
    ...CLUSTER_FLAGS,
  );
  withExamples(
    command,
    ["pawl plan", "The work tree against the cluster"],
    [
      "pawl plan --offline --ref my-branch --merge-into main -o markdown",
      "A pull request, with no cluster credentials",
    ],
  );
}

async function plan(options: Options): Promise<void> {
  const [{ previewPlan }, report] = await Promise.all([
    import("../reconcile/preview/preview.ts"),
    import("../report/index.ts"),
  ]);
  const document = await previewPlan(settingsOf(options), options);
  if (options.output === "json") print(report.formatJson(document));
  else if (options.output === "markdown") print(report.planMarkdown(document));
  else print(report.planText(document, styleOf(process.stdout)));
  if (document.verdict.blocked) process.exitCode = 1;
  else if (options.exitCode && document.verdict.changes) process.exitCode = 2;
}
