import { type Command, InvalidArgumentError, Option } from "commander";
import { Failure, messageOf } from "../api/failure.ts";
import type { Address } from "../reconcile/listen.ts";
import { DEFAULT_SETTINGS, parseDuration, parseLabel, type Settings } from "../reconcile/settings.ts";

/** An Option belongs to one command, so a shared flag is a way to make one. */
export type Flag = () => Option;

export type Format = "text" | "json" | "markdown";

function parsedBy<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

function nonEmpty(text: string): string {
  if (text === "") throw new Failure("It cannot be empty.");
  return text;
}

/** `fallback` is written as the user would write it. */
export function flag(
  flags: string,
  help: string,
  fallback?: string,
  parse: (text: string) => unknown = nonEmpty,
): Flag {
  return () => {
    const option = new Option(flags, help);
    if (option.required) option.argParser(parsedBy(parse));
    return fallback === undefined ? option : option.default(parse(fallback), fallback);
  };
}

export function durationFlag(flags: string, help: string, fallback?: string): Flag {
  return flag(`${flags} <duration>`, help, fallback, parseDuration);
}

export function addressFlag(flags: string, help: string, fallback?: string): Flag {
  return flag(`${flags} <[host:]port>`, help, fallback, parseAddress);
}

/** With no host it is loopback: every interface has to be asked for by name. */
function parseAddress(text: string): Address {
  const [, bracketed, plain, port] = /^(?:(?:\[([^\]]+)\]|([^:]*)):)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) throw new Failure("Write a port or host:port, as in 0.0.0.0:8080.");
  return { host: bracketed || plain || "127.0.0.1", port: Number(port) };
}

function parseForge(text: string): string {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw new Failure("Write an https:// or http:// URL.");
  const { origin, pathname } = new URL(text);
  return origin + pathname.replace(/\/+$/, "");
}

export function choiceFlag(flags: string, help: string, choices: readonly [string, ...string[]]): Flag {
  return () => new Option(flags, help).choices(choices).default(choices[0], choices[0]);
}

export const FLAGS = {
  repo: flag("--repo <url|path>", "the git repository", DEFAULT_SETTINGS.repo),
  branch: flag("--branch <name>", "the branch to follow (default: the repository's default)"),
  path: flag("--path <folder>", "the folder of manifests in the repository", DEFAULT_SETTINGS.path),
  statusBranch: flag("--status-branch <name>", "the branch that status goes to (default: pawl-status)"),
  name: flag("--name <name>", "the owner of what is applied", DEFAULT_SETTINGS.name, parseLabel),
  namespace: flag("--namespace <name>", "for manifests that name none", DEFAULT_SETTINGS.namespace, parseLabel),
  stateNamespace: flag(
    "--state-namespace <name>",
    "where the Lease and inventory are",
    DEFAULT_SETTINGS.stateNamespace,
    parseLabel,
  ),
  kubeconfig: flag("--kubeconfig <file>", "(default: $KUBECONFIG, ~/.kube/config, or the Pod's service account)"),
  context: flag("--context <name>", "the kubeconfig's context"),
  cacheDir: flag("--cache-dir <folder>", "where fetched commits and charts are kept (default: ~/.cache/pawl)"),
  simulate: flag("--simulate", "use a model in place of a cluster, with a status branch of its own"),
  allowUnknownFields: flag("--allow-unknown-fields", "with no cluster to ask, only warn of unknown Kubernetes fields"),
  allowPrune: flag("--allow-prune", "consent to a prune that the guards would hold"),
  allowRollback: flag("--allow-rollback", "accept a commit that is older than the last one"),
  rebind: flag("--rebind", "take over the status branch of another cluster, or the name of another repository"),
  noAdvance: flag("--no-advance", "uphold the last accepted commit, and take no newer one"),
  drift: choiceFlag("--drift <mode>", "what to do about drift", ["correct", "report"]),
  forgeUrl: flag(
    "--forge-url <url>",
    "the repository's web page, for links (default: from --repo)",
    undefined,
    parseForge,
  ),
  // Not checked here, since a complaint would quote it. The variable may hold several.
  notifyUrl: () =>
    new Option("--notify-url <url>", "post each change of state here; may be repeated").argParser(
      (text, earlier: readonly string[] = []) => [...earlier, ...text.split(/\s+/).filter(Boolean)],
    ),
  output: choiceFlag("-o, --output <format>", "how to print the result", ["text", "json", "markdown"]),
  textOrJson: choiceFlag("-o, --output <format>", "how to print the result", ["text", "json"]),
} as const;

export const REPOSITORY_FLAGS = [FLAGS.repo, FLAGS.branch, FLAGS.path, FLAGS.statusBranch, FLAGS.cacheDir];
export const REAL_CLUSTER_FLAGS = [FLAGS.name, FLAGS.namespace, FLAGS.stateNamespace, FLAGS.kubeconfig, FLAGS.context];
export const CLUSTER_FLAGS = [...REAL_CLUSTER_FLAGS, FLAGS.simulate];

/**
 * Adds flags that may also be given as `PAWL_*`. Commander's own reading of the environment is not used: it takes
 * `PAWL_ALLOW_PRUNE=false` for consent, and the empty value of an unset CI variable for a value.
 */
export function withFlags(command: Command, ...flags: readonly Flag[]): Command {
  const options = flags.map((make) => make());
  for (const option of options) command.addOption(option);
  return command.hook("preAction", () => {
    for (const option of options) {
      const variable = `PAWL_${option.name().toUpperCase().replaceAll("-", "_")}`;
      const text = process.env[variable];
      if (!text || command.getOptionValueSource(option.attributeName()) === "cli") continue;
      try {
        command.setOptionValueWithSource(option.attributeName(), valueFrom(option, text), "env");
      } catch (error) {
        throw new Failure(`${variable} is invalid. ${messageOf(error)}`);
      }
    }
  });
}

function valueFrom(option: Option, text: string): unknown {
  if (option.required) return option.parseArg ? option.parseArg(text, undefined) : text;
  if (!/^(true|false|1|0)$/i.test(text)) throw new Failure("Write true or false.");
  return /^(true|1)$/i.test(text) !== option.negate;
}

export function settingsOf(options: Partial<Settings>): Settings {
  return { ...DEFAULT_SETTINGS, ...options };
}

export function withExamples(command: Command, ...examples: readonly (readonly [string, string])[]): Command {
  const lines = examples.map(([line, what]) => `  # ${what}\n  ${line}`);
  return command.addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}
