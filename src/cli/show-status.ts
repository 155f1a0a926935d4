import { Failure } from "../api/failure.ts";
import { repositoryOf } from "../reconcile/commits/source.ts";
import { readStatus, statusBranchOf } from "../reconcile/commits/status-branch.ts";
import type { Settings } from "../reconcile/settings.ts";
import { followedTip, StatusBranches } from "../reconcile/watch/branches.ts";
import { formatJson, namesMarkdown, namesText, safeText, statusMarkdown, statusText } from "../report/index.ts";
import type { Status } from "../status/index.ts";
import { branchAhead } from "../status/wording.ts";
import type { Format } from "./flags.ts";
import { print, styleOf } from "./output.ts";

const NAMES_VERSION = 1;

interface Options {
  /** A `--name` or a `--status-branch` was given. */
  readonly named: boolean;
  readonly all?: boolean;
  readonly exitCode?: boolean;
  readonly output: Format;
}

/** `pawl status`. With no name it shows the default one, if there is that, and lists the others. */
export async function showStatus(settings: Settings, { named, all, exitCode, output }: Options): Promise<void> {
  const repository = await repositoryOf(settings);
  // A program that names nothing goes on getting the default name's document, or an error.
  const lists = all || (!named && output !== "json");
  const found = lists ? await new StatusBranches(repository, settings.statusBranch).read() : [];
  const branches = found.filter(
    ({ branch, status }) => (status?.simulated ?? branch.endsWith("-simulated")) === settings.simulate,
  );
  const others = branches.filter(({ branch }) => all || branch !== statusBranchOf(settings));
  const hasOwn = !all && (others.length === 0 || others.length < branches.length);
  const own = hasOwn ? await readStatus(settings) : undefined;
  if (!own && others.length === 0)
    throw new Failure(`${repository.location} has no status branch. pawl reconcile creates one.`);

  if (own) {
    const tip = output === "json" ? undefined : await followedTip(repository, own);
    printStatus({ ...own, diagnostics: [...own.diagnostics, ...branchAhead(own.commit, tip)] }, output);
  }
  const listed = (others.length > 0 ? branches : []).flatMap(({ status }) => status ?? []);
  if (listed.length > 0 || all) print(`${own ? "\n" : ""}${namesIn(output, listed)}`);
  const unreadable = others.filter(({ problem }) => problem !== undefined);
  for (const { branch, problem } of unreadable) process.stderr.write(safeText(`pawl: ${branch}: ${problem}\n`));

  const phases = (own ? [own] : listed).map(({ phase }) => phase);
  if (!own && unreadable.length > 0) process.exitCode = 1;
  else if (exitCode && phases.some((phase) => phase === "Stalled" || phase === "Invalid")) process.exitCode = 1;
  else if (exitCode && phases.includes("Progressing")) process.exitCode = 2;
}

function namesIn(format: Format, statuses: readonly Status[]): string {
  if (format === "json") return formatJson({ version: NAMES_VERSION, names: statuses });
  return format === "markdown" ? namesMarkdown(statuses) : namesText(statuses, styleOf(process.stdout));
}

export function printStatus(status: Status, format: Format): void {
  if (format === "json") print(formatJson(status));
  else if (format === "markdown") print(statusMarkdown(status));
  else print(statusText(status, styleOf(process.stdout)));
}
