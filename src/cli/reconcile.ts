import type { Command } from "commander";
import type { Reconciled, ReconcileOptions } from "../reconcile/run/once.ts";
import type { Settings } from "../reconcile/settings.ts";
import {
  CLUSTER_FLAGS,
  durationFlag,
  FLAGS,
  type Format,
  flag,
  REPOSITORY_FLAGS,
  settingsOf,
  withExamples,
  withFlags,
} from "./flags.ts";
import { interruption, print } from "./output.ts";

interface Options extends Partial<Settings>, ReconcileOptions {
  readonly output: Format;
}

export function registerReconcile(program: Command): void {
  const command = program
    .command("reconcile")
    .description("Follow the branch until the cluster has converged or stalled")
    .action(async (options: Options) => {
      const { exitCode } = await reconcileAloud(
        settingsOf(options),
        { ...options, signal: interruption() },
        options.output,
      );
      process.exitCode = exitCode;
    });
  withFlags(
    command,
    durationFlag("--timeout", "stop waiting after this long (default: 15m, or more for a longer progress deadline)"),
    flag("--no-wait", "do what can be done now, and do not wait for the cluster"),
    flag("--ref <ref>", "apply exactly this branch, tag or commit"),
    FLAGS.notifyUrl,
    FLAGS.allowRollback,
    FLAGS.noAdvance,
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
    ["pawl reconcile --repo https://example.com/shop.git --timeout 30m", "Roll out the tip, and wait for it"],
    ["pawl reconcile --no-advance --drift=report", "Record drift, with no new commit and no correction"],
    ["pawl reconcile --simulate", "Try this repository's last commit on the model"],
  );
}

/** Progress shares standard output with the result only when both are text. */
async function reconcileAloud(settings: Settings, options: ReconcileOptions, format: Format): Promise<Reconciled> {
  const [{ reconcile }, { showProgress }, { printStatus }] = await Promise.all([
    import("../reconcile/run/once.ts"),
    import("./live.ts"),
    import("./show-status.ts"),
  ]);
  const progress = showProgress(format === "text" ? process.stdout : process.stderr);
  if (settings.simulate)
    progress.listener({ type: "notice", message: "Simulated: this runs on a model, and touches no cluster." });
  const result = await reconcile(settings, options, progress.listener).finally(progress.end);
  if (format === "text") print("\n");
  printStatus(result.status, format);
  return result;
}
