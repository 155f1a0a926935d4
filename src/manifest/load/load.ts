import type { Capabilities } from "../../api/capabilities.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { Findings } from "../../api/inventory.ts";
import { compareText, digest } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { type DeclaredObject, objectKey } from "../../api/objects.ts";
import type { Manifests } from "../build/manifests.ts";
import type { Profile } from "../build/profile.ts";
import { checkCommit } from "../check/commit.ts";
import { CustomKinds, isDefinition } from "../check/custom-resources.ts";
import { withProblems } from "../check/operation-problems.ts";
import { hasErrors, quote } from "../findings/report.ts";
import { Folders } from "../read/folders.ts";
import { selectFiles } from "../read/select.ts";
import { childPath, type Tree, treePath } from "../read/tree.ts";
import { Consultation, type Ground } from "../render/ground.ts";
import type { Environment, Surroundings } from "../render/renderer.ts";
import { type Declarations, noDeclarations } from "./declarations.ts";
import { notDecrypted, withRealValues } from "./reveal.ts";
import { readSources, remembered, type Source, type SourceOptions } from "./sources.ts";

export interface LoadOptions extends SourceOptions {
  /** The folder or file to read, from the repository's root. */
  readonly path: string;
  /** Objects get their decrypted and random values. Only a run that applies them may ask for this. */
  readonly reveal?: boolean;
  /** Called at most once, and only if there is a chart. */
  readonly capabilities?: () => Promise<Capabilities | undefined>;
  /** What charts look things up in, and find their past in. With none, each is an installation that finds nothing. */
  readonly ground?: Ground;
  /** The folder that keeps downloaded charts. */
  readonly downloads?: string;
  readonly env?: Environment;
}

export interface Loaded {
  /** Absent if any diagnostic is an error. */
  readonly manifests?: Manifests;
  readonly diagnostics: Diagnostic[];
  /** The repository's own Profiles, also where something else is invalid. */
  readonly profiles?: readonly Profile[];
  /** What its charts were rendered for. */
  readonly capabilities?: Capabilities;
  /** By the release's key: what its charts have looked up, with no secret. */
  readonly findings?: Readonly<Record<string, Findings>>;
  /** Asks the cluster whether anything that a chart was told has changed since. Absent if there is no chart. */
  readonly isOutdated?: () => Promise<boolean>;
  /** A download or decryption failed, so loading the same files again may give more. */
  readonly worthRetrying?: true;
}

const TRANSIENT = ["DownloadFailed", "HelmMissing", "KustomizeMissing"];

/** Reads and validates everything under a path. It throws only if the tree or the capabilities cannot be read. */
export async function loadManifests(tree: Tree, options: LoadOptions): Promise<Loaded> {
  const consultation = new Consultation(options.ground);
  const loaded = await load(tree, options, consultation);
  if (!consultation.isUsed) return loaded;
  if (await consultation.recordsMoved()) return loadManifests(tree, options);
  return { ...loaded, findings: consultation.findings, isOutdated: () => consultation.hasChanged() };
}

async function load(tree: Tree, options: LoadOptions, consultation: Consultation): Promise<Loaded> {
  const repository = new Folders(tree);
  let asked: Promise<Capabilities | undefined> | undefined;
  const around: Omit<Surroundings, "declared"> = {
    repository,
    consultation,
    applies: options.reveal === true,
    namespace: options.namespace,
    env: options.env ?? process.env,
    downloads: options.downloads,
    capabilities: () => {
      asked ??= options.capabilities?.() ?? Promise.resolve(undefined);
      return asked;
    },
  };
  const selection = await selectFiles(repository, options.path);
  const sources = await readSources(selection, options, around);

  const all = sources.map((source) => source.found);
  const written = all.flatMap((found) => found.objects);
  const custom = new CustomKinds(written);
  const settled = (objects: readonly DeclaredObject[]) =>
    sortedBy(
      objects.map((object) => custom.settle(object)),
      objectKey,
    );
  const partial = hasErrors(selection.diagnostics) || all.some((found) => found.partial);
  const profiles = all.flatMap((found) => found.profiles);
  const profiled =
    profiles.length > 0 || all.some(({ profileUsers }) => profileUsers.length > 0)
      ? await (await import("./profiles.ts")).resolveProfiles(all, partial, options)
      : { workloads: [], diagnostics: [] };
  const declared: Manifests = {
    workloads: sortedBy([...all.flatMap((found) => found.workloads), ...profiled.workloads], keyOf),
    operations: sortedBy(
      all.flatMap((found) => found.operations),
      keyOf,
    ),
    objects: settled(written),
  };
  const diagnostics = [
    ...selection.diagnostics,
    ...sources.flatMap((source) => [...(source.diagnostics ?? []), ...source.found.diagnostics]),
    ...profiled.diagnostics,
    ...(await checkCustomResources(sources, custom, options)),
    ...checkCommit(declared, partial),
  ];
  options.cache?.settle();
  if (!hasErrors(diagnostics) && Object.values(declared).every((list) => list.length === 0)) {
    diagnostics.push(await nothingDeclared(repository, options.path, all));
  }
  if (hasErrors(diagnostics)) {
    const transient = diagnostics.some(({ code }) => TRANSIENT.includes(code));
    return {
      diagnostics: diagnostics.sort(byPlace),
      ...(profiles.length > 0 && { profiles }),
      ...(transient && { worthRetrying: true }),
    };
  }

  const capabilities = await asked;
  if (asked && options.capabilities && !capabilities) diagnostics.push(UNKNOWN_CLUSTER);
  if (!options.reveal) diagnostics.push(...sources.flatMap(notDecrypted));
  const reveals = options.reveal && all.some(({ encrypted, blanks }) => encrypted?.length || blanks);
  const real = reveals
    ? await withRealValues(sources, consultation)
    : all.map(({ objects }) => ({ objects, faults: [] }));
  const faults = real.flatMap((one) => one.faults);
  if (faults.length > 0) return { diagnostics: [...diagnostics, ...faults].sort(byPlace) };
  const objects = reveals ? settled(real.flatMap((one) => one.objects)) : declared.objects;
  // The revision of a release that is held does not begin.
  const releases = all
    .flatMap(({ releases }, index) =>
      !releases || real[index]?.objects.some(({ withheld }) => withheld) ? [] : releases,
    )
    .map(({ key, place, record, questions }) => ({ key, place, record, questions }));
  return {
    manifests: { ...declared, objects, operations: withProblems(declared), ...(releases.length > 0 && { releases }) },
    diagnostics: diagnostics.sort(byPlace),
    ...(profiles.length > 0 && { profiles }),
    ...(capabilities && { capabilities }),
    ...(objects.some(({ withheld }) => withheld) && { worthRetrying: true }),
  };
}

const UNKNOWN_CLUSTER: Diagnostic = {
  severity: "notice",
  code: "CapabilitiesAssumed",
  message: "The cluster's version and APIs are not known yet, so charts are rendered for Kubernetes with no add-ons.",
};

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
    const checked = await remembered(
      key && definitions && digest([key, definitions], 40),
      options,
      async () => noDeclarations(...(await custom.check(found.objects, options))),
      true,
    );
    diagnostics.push(...checked.diagnostics);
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
