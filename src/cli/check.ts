import type { Command } from "commander";
import type { Settings } from "../reconcile/settings.ts";
import { FLAGS, type Format, REAL_CLUSTER_FLAGS, settingsOf, withExamples, withFlags } from "./flags.ts";
import { activity, print, printJson, styleOf } from "./output.ts";

const CHECK_VERSION = 1;

interface Options extends Partial<Settings> {
  readonly output: Format;
}

export function registerCheck(program: Command): void {
  const command = program
    .command("check")
    .description("Try the work tree's hooks on the live Pods, and say whether one could go down; write nothing")
    .argument("[workload]", "name or namespace/name (default: all)")
    .action(check);
  withFlags(command, FLAGS.textOrJson, FLAGS.repo, FLAGS.path, FLAGS.cacheDir, ...REAL_CLUSTER_FLAGS);
  withExamples(command, ["pawl check shop/db", "Before you commit a hook, and before a node upgrade"]);
}

async function check(name: string | undefined, options: Options): Promise<void> {
  const [{ check }, { checkupText }] = await Promise.all([
    import("../reconcile/check/check.ts"),
    import("../report/checkup.ts"),
  ]);
  const busy = activity("Reading the work tree and the cluster");
  const workloads = await check(settingsOf(options), name, (key) => busy.say(`Running the hooks of ${key}`)).finally(
    busy.end,
  );
  const ok = workloads.every((one) => one.ok);
  if (options.output === "json") printJson({ version: CHECK_VERSION, ok, workloads });
  else print(checkupText(workloads, styleOf(process.stdout)));
  if (!ok) process.exitCode = 1;
}
