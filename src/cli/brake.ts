import type { Command } from "commander";
import type { Suspension } from "../api/observed.ts";
import { maskCredentials } from "../git/failure.ts";
import { DEFAULT_SETTINGS, type Settings } from "../reconcile/settings.ts";
import { commandLine } from "../status/commands.ts";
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
import { print } from "./output.ts";

const BRAKE_VERSION = 1;
const WORKLOAD = ["[workload]", "name or namespace/name (default: everything)"] as const;

interface Options extends Partial<Settings> {
  readonly output: Format;
}

export function registerBrake(program: Command): void {
  // The repository matters only to --simulate, which keeps one model for each.
  const shared = [FLAGS.output, ...CLUSTER_FLAGS, ...REPOSITORY_FLAGS.map((make) => () => make().hideHelp())];
  const suspending = program
    .command("suspend")
    .description("Make pawl leave a Workload, or everything, alone")
    .argument(...WORKLOAD)
    .action(suspend);
  withFlags(suspending, flag("--reason <text>", "shown in status", "no reason given"), ...shared);
  withExamples(suspending, ['pawl suspend shop/db --reason "restoring by hand"', "No commit is needed"]);

  const resuming = program
    .command("resume")
    .description("Lift a Workload's suspension, or all of them")
    .argument(...WORKLOAD)
    .action(resume);
  withFlags(resuming, ...shared);
  withExamples(resuming, ["pawl resume shop/db", "The next pass carries on where it stopped"]);
}

async function suspend(workload: string | undefined, options: Options & { readonly reason: string }): Promise<void> {
  const brake = await import("../reconcile/run/brake.ts");
  const suspension = await brake.suspend(settingsOf(options), workload, options.reason);
  const undo = resumeCommand(options, suspension.workload);
  await tell(options, { suspended: [suspension] }, [`Suspended ${subject(suspension)}, until \`${undo}\`.`]);
}

async function resume(workload: string | undefined, options: Options): Promise<void> {
  const brake = await import("../reconcile/run/brake.ts");
  const { lifted, remaining } = await brake.resume(settingsOf(options), workload);
  const lines = lifted.map((each) => `Resumed ${subject(each)}.`);
  if (lifted.length === 0)
    lines.push(workload === undefined ? "Nothing was suspended." : `${workload} had no suspension of its own.`);
  if (remaining.some((each) => each.workload === undefined)) {
    lines.push(`Everything is still suspended, until \`${resumeCommand(options)}\`.`);
    process.exitCode = 1;
  }
  await tell(options, { resumed: lifted, suspended: remaining }, lines);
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
