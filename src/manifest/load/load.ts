import type { Diagnostic } from "../../api/diagnostic.ts";
import { messageOf } from "../../api/failure.ts";
import { compareText, digest } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { objectKey } from "../../api/objects.ts";
import type { Manifests } from "../build/manifests.ts";
import { checkCommit } from "../check/commit.ts";
import { CustomKinds, isDefinition } from "../check/custom-resources.ts";
import { withProblems } from "../check/operation-problems.ts";
import { fileError, hasErrors, quote } from "../findings/report.ts";
import type { ReadOptions } from "../parse/options.ts";
import { Folders } from "../read/folders.ts";
import { selectFiles } from "../read/select.ts";
import { childPath, type Tree, type TreeEntry, treePath } from "../read/tree.ts";
import type { Rendering } from "../render/renderer.ts";
import type { ManifestCache } from "./cache.ts";
import { type Declarations, noDeclarations } from "./declarations.ts";

export interface LoadOptions extends ReadOptions {
  /** The folder or file to read, from the repository's root. */
  readonly path: string;
  readonly cache?: ManifestCache;
}

export interface Loaded {
  /** Absent if any diagnostic is an error. */
  readonly manifests?: Manifests;
  readonly diagnostics: Diagnostic[];
}

/** A file or a rendered folder, with what identifies its content, if anything does. */
interface Source {
  readonly key: string | undefined;
  readonly found: Declarations;
}

/** Reads and validates everything under a path. It throws only if the tree cannot be read. */
export async function loadManifests(tree: Tree, options: LoadOptions): Promise<Loaded> {
  const folders = new Folders(tree);
  const selection = await selectFiles(folders, options.path);
  const sources: Source[] = [];
  for (const entry of selection.files) sources.push(await fromFile(tree, entry, options));
  if (selection.kustomizations.length > 0) {
    const { kustomizations } = await import("../render/kustomize.ts");
    for (const rendering of await kustomizations(folders, selection.kustomizations)) {
      sources.push(await fromRendering(rendering, options));
    }
  }

  const all = sources.map((source) => source.found);
  const custom = new CustomKinds(all.flatMap((found) => found.objects));
  const declared: Manifests = {
    workloads: sortedBy(
      all.flatMap((found) => found.workloads),
      keyOf,
    ),
    operations: sortedBy(
      all.flatMap((found) => found.operations),
      keyOf,
    ),
    objects: sortedBy(
      all.flatMap((found) => found.objects.map((object) => custom.settle(object))),
      objectKey,
    ),
  };
  const partial = hasErrors(selection.diagnostics) || all.some((found) => found.partial);
  const diagnostics = [
    ...selection.diagnostics,
    ...all.flatMap((found) => found.diagnostics),
    ...(await checkCustomResources(sources, custom, options)),
    ...checkCommit(declared, partial),
  ];
  options.cache?.settle();
  if (!hasErrors(diagnostics) && Object.values(declared).every((list) => list.length === 0)) {
    diagnostics.push(await nothingDeclared(folders, options.path, all));
  }
  diagnostics.sort(byPlace);
  if (hasErrors(diagnostics)) return { diagnostics };
  return { manifests: { ...declared, operations: withProblems(declared) }, diagnostics };
}

async function remembered(
  key: string | undefined,
  options: LoadOptions,
  read: () => Promise<Declarations>,
): Promise<Source> {
  if (key === undefined || !options.cache) return { key, found: await read() };
  return { key, found: await options.cache.remember(`${options.namespace} ${options.unknownFields} ${key}`, read) };
}

/** The YAML parser is loaded only once a file is not in the cache. */
async function parse(file: string, bytes: Uint8Array, options: ReadOptions, rendered?: boolean): Promise<Declarations> {
  return (await import("./declare.ts")).declare(file, bytes, options, rendered);
}

async function fromFile(tree: Tree, { path, id }: TreeEntry, options: LoadOptions): Promise<Source> {
  try {
    return await remembered(id && `${id} ${path}`, options, async () => parse(path, await read(tree, path), options));
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return refused([fileError(path, "Unreadable", `The file cannot be read: ${error.message}`)]);
  }
}

class Unreadable extends Error {}

async function read(tree: Tree, path: string): Promise<Uint8Array> {
  try {
    return await tree.read(path);
  } catch (cause) {
    throw new Unreadable(messageOf(cause), { cause });
  }
}

function refused(diagnostics: readonly Diagnostic[]): Source {
  return { key: undefined, found: { ...noDeclarations(...diagnostics), partial: true } };
}

async function fromRendering(rendering: Rendering, options: LoadOptions): Promise<Source> {
  if (hasErrors(rendering.diagnostics)) return refused(rendering.diagnostics);
  const { key, found } = await remembered(rendering.fingerprint, options, async () => {
    const output = await rendering.run();
    return Array.isArray(output) ? refused(output).found : parse(rendering.file, output, options, true);
  });
  return { key, found: { ...found, diagnostics: [...rendering.diagnostics, ...found.diagnostics] } };
}

async function checkCustomResources(
  sources: readonly Source[],
  custom: CustomKinds,
  options: LoadOptions,
): Promise<Diagnostic[]> {
  const definitionKeys = sources.filter(({ found }) => found.objects.some(isDefinition)).map(({ key }) => key);
  if (definitionKeys.length === 0) return [];
  const definitions = definitionKeys.includes(undefined) ? undefined : digest(definitionKeys, 40);
  const diagnostics: Diagnostic[] = [];
  for (const { key, found } of sources.filter(({ found }) => found.objects.some((object) => object.scopeUnknown))) {
    const checked = await remembered(key && definitions && `${key} against ${definitions}`, options, async () =>
      noDeclarations(...(await custom.check(found.objects, options))),
    );
    diagnostics.push(...checked.found.diagnostics);
  }
  return diagnostics;
}

/** An empty Desired asks for everything to be pruned, so a folder that only happens to exist must not give one. */
async function nothingDeclared(folders: Folders, path: string, all: readonly Declarations[]): Promise<Diagnostic> {
  const folder = treePath(path) ?? "";
  const kept = (await folders.resolve(folder, ".gitkeep")).type === "file";
  const message = `The path ${quote(path)} has no Kubernetes objects.`;
  if (folder === "" || kept || all.some((found) => !found.foreign)) {
    return { severity: "warning", code: "NothingDeclared", message };
  }
  const remedy = `Check the path. If it is meant to declare nothing, add ${childPath(folder, ".gitkeep")}.`;
  return { severity: "error", code: "NothingDeclared", message: `${message} ${remedy}` };
}

function sortedBy<T>(items: readonly T[], key: (item: T) => string): T[] {
  const keyed = items.map((item) => [key(item), item] as const);
  return keyed.sort(([left], [right]) => compareText(left, right)).map(([, item]) => item);
}

function byPlace(left: Diagnostic, right: Diagnostic): number {
  return (
    compareText(left.file ?? "", right.file ?? "") ||
    (left.line ?? 0) - (right.line ?? 0) ||
    (left.column ?? 0) - (right.column ?? 0)
  );
}
