import type { Command } from "commander";
import type { Suspension } from "../api/observed.ts";
import { maskCredentials } from "../git/failure.ts";
import type { Resumption } from "../reconcile/preview/resumption.ts";
import { DEFAULT_SETTINGS, type Settings } from "../reconcile/settings.ts";
import { commandLine } from "../status/commands.ts";
import {
  CLUSTER_FLAGS,
  FLAGS,
  type Flag,
  type Format,
  flag,
  REPOSITORY_FLAGS,
  settingsOf,
  withExamples,
  withFlags,
} from "./flags.ts";
import { activity, print, printLines, styleOf } from "./output.ts";

const BRAKE_VERSION = 1;
const WORKLOAD = ["[workload]", "name or namespace/name (default: everything)"] as const;

interface Options extends Partial<Settings> {
  readonly output: Format;
}

export function registerBrake(program: Command): void {
  const suspending = program
    .command("suspend")
    .description("Make pawl leave a Workload, or everything, alone")
    .argument(...WORKLOAD)
    .action(suspend);
  withFlags(
    suspending,
    flag("--reason <text>", "shown in status", "no reason given"),
    flag("--keep-gate", "leave edits by hand to its StatefulSet in place, and roll them out through the gate"),
    FLAGS.output,
    ...CLUSTER_FLAGS,
    // The repository matters only to --simulate, which keeps one model for each.
    ...hidden(REPOSITORY_FLAGS),
  );
  withExamples(
    suspending,
    ['pawl suspend shop/db --reason "restoring by hand"', "No commit is needed"],
    ["pawl suspend shop/db --keep-gate", "Before a hot fix with kubectl"],
  );

  const resuming = program
    .command("resume")
    .description("Show what git would put back, and lift a Workload's suspension, or all of them")
    .argument(...WORKLOAD)
    .action(resume);
  withFlags(
    resuming,
    flag("--dry-run", "only show what git would put back"),
    FLAGS.output,
    FLAGS.repo,
    ...CLUSTER_FLAGS,
    ...hidden(REPOSITORY_FLAGS.filter((make) => make !== FLAGS.repo)),
  );
  withExamples(
    resuming,
    ["pawl resume shop/db --dry-run", "Would git undo the hot fix?"],
    ["pawl resume shop/db", "The next pass carries on where it stopped"],
  );
}

function hidden(flags: readonly Flag[]): readonly Flag[] {
  return flags.map((make) => () => make().hideHelp());
}

async function suspend(
  workload: string | undefined,
  options: Options & Pick<Suspension, "reason" | "keepGate">,
): Promise<void> {
  const brake = await import("../reconcile/run/brake.ts");
  const suspension = await brake.suspend(settingsOf(options), workload, options);
  const undo = resumeCommand(options, suspension.workload);
  const lines = [`Suspended ${subject(suspension)}, until \`${undo}\`.`];
  if (suspension.keepGate)
    lines.push("Edits to its StatefulSet stay, and roll out through the gate. Commit them before you resume.");
  await tell(options, { suspended: [suspension] }, lines);
}

async function resume(workload: string | undefined, options: Options & { readonly dryRun?: boolean }): Promise<void> {
  const brake = await import("../reconcile/run/brake.ts");
  const outlook = await showOutlook(workload, options);
  if (options.dryRun) {
    if (outlook?.planError !== undefined) process.exitCode = 1;
    const line = outlook ? "Nothing was resumed: this is a dry run." : "There is no such suspension to lift.";
    return tell(options, { resumed: [], ...outlook }, [line]);
  }
  const { lifted, remaining } = await brake.resume(settingsOf(options), workload);
  const lines = lifted.map((each) => `Resumed ${subject(each)}.`);
  if (lifted.length === 0)
    lines.push(workload === undefined ? "Nothing was suspended." : `${workload} had no suspension of its own.`);
  if (remaining.some((each) => each.workload === undefined)) {
    lines.push(`Everything is still suspended, until \`${resumeCommand(options)}\`.`);
    process.exitCode = 1;
  }
  await tell(options, { resumed: lifted, suspended: remaining, ...outlook }, lines);
}

async function showOutlook(workload: string | undefined, options: Options): Promise<Resumption | undefined> {
  const [{ previewResumption }, { planText }] = await Promise.all([
    import("../reconcile/preview/resumption.ts"),
    import("../report/index.ts"),
  ]);
  const busy = activity("Working out what git would put back");
  const outlook = await previewResumption(settingsOf(options), workload).finally(busy.end);
  if (options.output === "json") return outlook;
  if (outlook?.plan) print(`What git would put back:\n\n${planText(outlook.plan, styleOf(process.stdout))}\n`);
  else if (outlook) printLines([`What git would put back is not shown. ${outlook.planError}`]);
  return outlook;
}

/** With the flags that led to this cluster and this name. */
function resumeCommand(options: Options, workload?: string): string {
  const flags = ["name", "stateNamespace", "kubeconfig", "context"] as const;
  const given = [...flags, ...(options.simulate ? (["simulate", "repo", "cacheDir"] as const) : [])]
    .filter((flag) => options[flag] !== DEFAULT_SETTINGS[flag])
    .map((flag) => [flag, options[flag]]);
  return maskCredentials(commandLine(["pawl", "resume", workload], Object.fromEntries(given)));
}

function subject({ workload }: Suspension): string {
  return workload ?? "everything";
}

async function tell(options: Options, result: object, lines: readonly string[]): Promise<void> {
  const { formatJson } = await import("../report/index.ts");
  const simulated = options.simulate === true;
  if (options.output === "json") print(formatJson({ version: BRAKE_VERSION, simulated, ...result }));
  else for (const line of lines) print(`${simulated ? "Simulated: " : ""}${line}\n`);
}
