import { stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { Command } from "commander";
import { Failure } from "../api/failure.ts";
import { chartsDirOf } from "../reconcile/settings.ts";
import { count } from "../status/plain-text.ts";
import { FLAGS, type Format, settingsOf, withExamples, withFlags } from "./flags.ts";
import { print, styleOf } from "./output.ts";

const VALIDATION_VERSION = 1;

interface Options {
  readonly path: string;
  readonly namespace: string;
  readonly cacheDir?: string;
  readonly allowUnknownFields?: boolean;
  readonly output: Format;
}

export function registerValidate(program: Command): void {
  const command = program
    .command("validate")
    .description("Check manifests, with no git and no cluster")
    .argument("[path]", "the folder of manifests (default: --path)")
    .action((path: string | undefined, options: Options) => validate(path ?? options.path, options));
  withFlags(command, FLAGS.path, FLAGS.namespace, FLAGS.cacheDir, FLAGS.allowUnknownFields, FLAGS.output);
  withExamples(command, ["pawl validate clusters/prod", "Every error at once, each with its file and line"]);
}

async function validate(given: string, options: Options): Promise<void> {
  const [{ ignoredPaths }, { directoryTree, loadManifests }] = await Promise.all([
    import("../git/ignored.ts"),
    import("../manifest/index.ts"),
  ]);
  const folder = resolve(given);
  const found = await stat(folder).catch(() => undefined);
  if (!found) throw new Failure(`There is no folder ${given}.`);
  if (!found.isDirectory())
    throw new Failure(`${given} is a file. Manifests are checked together, so name their folder.`);
  const root = await rootOf(folder);
  const path = relative(root, folder).replaceAll(sep, "/") || ".";
  const unknownFields = options.allowUnknownFields ? "warn" : "error";
  const loaded = await loadManifests(await directoryTree(root, path, await ignoredPaths(root)), {
    path,
    namespace: options.namespace,
    unknownFields,
    downloads: chartsDirOf(settingsOf({ cacheDir: options.cacheDir })),
  });
  const { manifests } = loaded;
  // With no cluster, nothing shows whether an Operation has finished, and a finished one is not checked again.
  const doubts = (manifests?.operations ?? []).flatMap(({ problems }) => problems);
  const diagnostics = [...loaded.diagnostics, ...doubts].map((each) =>
    each.file === undefined ? each : { ...each, file: shown(join(root, each.file)) },
  );
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  const valid = manifests !== undefined && errors === 0;
  const counts = manifests && {
    workloads: manifests.workloads.length,
    operations: manifests.operations.length,
    objects: manifests.objects.length,
  };
  const summary =
    valid && counts
      ? `Valid: ${count(counts.workloads, "Workload")}, ${count(counts.operations, "Operation")} and ${count(counts.objects, "other object")}.\n`
      : `Invalid: ${count(errors, "error")}.\n`;
  if (!valid) process.exitCode = 1;
  if (options.output === "text" && diagnostics.length === 0) return print(summary);
  const report = await import("../report/index.ts");
  if (options.output === "json")
    print(report.formatJson({ version: VALIDATION_VERSION, valid, ...counts, diagnostics }));
  else if (options.output === "markdown") print(`${summary}\n${report.diagnosticsMarkdown(diagnostics)}`);
  else print(report.diagnosticsText(diagnostics, styleOf(process.stdout)) + summary);
}

/** Links, `.pawlignore` and a kustomization's bases reach as far as the repository does, as they will in a commit. */
async function rootOf(folder: string): Promise<string> {
  for (let each = folder; each !== dirname(each); each = dirname(each)) {
    // No tree enters such a folder, and the examples of an installed pawl are in one.
    if (basename(each) === "node_modules") return folder;
    if (await stat(join(each, ".git")).catch(() => undefined)) return each;
  }
  return isBelowHere(folder) ? process.cwd() : folder;
}

function isBelowHere(path: string): boolean {
  return relative(".", path).split(sep, 1)[0] !== "..";
}

/** A path that an editor or a terminal can open from here. */
function shown(file: string): string {
  return isBelowHere(file) ? relative(".", file) : file;
}
