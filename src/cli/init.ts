import type { Command } from "commander";
import { Failure } from "../api/failure.ts";
import type { DaemonChoice } from "../install/daemon.ts";
import type { Scaffolded } from "../install/files.ts";
import type { Scaffold } from "../install/scaffold.ts";
import type { Settings } from "../reconcile/settings.ts";
import { FLAGS, type Format, flag, settingsOf, withExamples, withFlags } from "./flags.ts";
import { print, printJson, printLines } from "./output.ts";

const INIT_VERSION = 1;

interface Options extends Omit<Scaffold, "directory">, DaemonChoice, Partial<Omit<Settings, "path" | "name">> {
  readonly daemon?: boolean;
  readonly output: Format;
}

export function registerInit(program: Command): void {
  const command: Command = program
    .command("init")
    .description("Write a sample Workload and the GitHub workflows, or the daemon's manifests")
    .argument("[directory]", "the repository's root", ".")
    .action(async (directory: string, options: Options) => {
      const isPathGiven = command.getOptionValueSource("path") !== "default";
      const { files, todo } = await (options.daemon
        ? forDaemon(directory, options, isPathGiven)
        : forAction(directory, options));
      if (options.output === "json") return printJson({ version: INIT_VERSION, files, todo });
      printLines(files.map(({ path, written }) => (written ? `wrote  ${path}` : `kept   ${path} (it exists)`)));
      print("\nNext:\n");
      printLines(todo.map((item, n) => `  ${n + 1}. ${item}`));
    });
  withFlags(
    command,
    flag("--path <folder>", "the folder for manifests; with --daemon, the root by default", "deploy"),
    FLAGS.branch,
    FLAGS.name,
    flag("--action <owner/repo@ref>", "the copy of pawl that the workflows use"),
    flag("--daemon", "write the daemon's manifests, with the Roles that this repository needs"),
    flag("--image <image>", "for --daemon: your image of pawl"),
    flag("--remote <url>", "for --daemon: the repository's address (default: that of origin)"),
    FLAGS.namespace,
    FLAGS.stateNamespace,
    FLAGS.kubeconfig,
    FLAGS.context,
    FLAGS.cacheDir,
    FLAGS.textOrJson,
  );
  withExamples(
    command,
    ["pawl init --action acme/pawl@v1", "Set up the repository in this folder"],
    ["pawl init --name staging --path clusters/staging", "Add a second cluster"],
    ["pawl init --daemon --image example.com/pawl:1", "Run pawl in the cluster"],
  );
}

async function forAction(directory: string, options: Options): Promise<Scaffolded> {
  if (options.image !== undefined || options.remote !== undefined)
    throw new Failure("--image and --remote need --daemon.");
  return (await import("../install/scaffold.ts")).scaffold({ ...options, directory });
}

/** The manifests exist already, so they are where every other command looks for them. */
async function forDaemon(directory: string, { path, ...options }: Options, isPathGiven: boolean): Promise<Scaffolded> {
  const settings = settingsOf({ ...options, repo: directory, ...(isPathGiven && { path }) });
  return (await import("../install/daemon.ts")).scaffoldDaemon(settings, options);
}
