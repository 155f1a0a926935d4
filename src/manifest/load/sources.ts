import { posix } from "node:path";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { messageOf } from "../../api/failure.ts";
import { stringAt } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { type DeclaredObject, type ObjectName, objectKey } from "../../api/objects.ts";
import type { Chart } from "../build/chart.ts";
import { declaredTwice, fileError, hasErrors } from "../findings/report.ts";
import { isDoubt, type ReadOptions } from "../parse/options.ts";
import type { Selection } from "../read/select.ts";
import { decodeText } from "../read/text.ts";
import { atOnce, childPath, IGNORE_FILE, type Tree, type TreeEntry } from "../read/tree.ts";
import type { Rendering, Surroundings } from "../render/renderer.ts";
import type { ManifestCache } from "./cache.ts";
import { type Declarations, noDeclarations } from "./declarations.ts";
import { withDefinitionsOnce } from "./definitions.ts";

export interface SourceOptions extends ReadOptions {
  readonly cache?: ManifestCache;
}

/** A file or a rendering, with what it declares. */
export interface Source {
  /** What identifies its content, if anything does. */
  readonly key?: string;
  readonly found: Declarations;
  /** What finding its inputs showed, which is not remembered. */
  readonly diagnostics?: readonly Diagnostic[];
  readonly decrypt?: Rendering["decrypt"];
  readonly draw?: Rendering["draw"];
}

// The parser and the renderers are imported only when something needs them, since start-up is most of a short run.

/** Files and kustomizations come first, because they declare the Charts. */
export async function readSources(
  selection: Selection,
  options: SourceOptions,
  outer: Omit<Surroundings, "declared">,
): Promise<Source[]> {
  const files = new Map<string, Source>();
  const rendered: Source[] = [];
  const soFar = (): Surroundings => {
    const objects = [...files.values(), ...rendered].flatMap(({ found }) => found.objects);
    return { ...outer, declared: (name) => declaredIn(objects, name) };
  };
  const around = soFar();
  for (const entry of selection.files) files.set(entry.path, await fromFile(entry, options, around));

  const inputs = new Set<string>();
  const render = async (rendering: Rendering, chart?: Chart) => {
    for (const input of rendering.inputs) inputs.add(input);
    rendered.push(await fromRendering(rendering, options, chart));
  };
  if (selection.kustomizations.length > 0) {
    const { kustomizeRenderings } = await import("../render/kustomize/index.ts");
    for (const rendering of await kustomizeRenderings(selection.kustomizations, around)) await render(rendering);
  }
  const charts = [...files.values(), ...rendered].flatMap(({ found }) => found.charts);
  if (selection.ownChart !== undefined) charts.push(await withDefaults(selection.ownChart, around));
  if (around.repository.tree.expect) {
    await atOnce(charts, async (chart) =>
      (await import("../render/helm/index.ts")).readAhead(chart, around.repository),
    );
  }
  // A chart may look up what one of an earlier wave declares.
  for (const chart of charts.toSorted((a, b) => (a.wave ?? 0) - (b.wave ?? 0))) {
    const first = charts.find((other) => keyOf(other) === keyOf(chart)) ?? chart;
    if (first !== chart) rendered.push(refused([declaredTwice(`Chart ${keyOf(first)}`, first.place, chart.place)]));
    else await render(await (await import("../render/helm/index.ts")).helmRendering(chart, soFar()), chart);
  }

  const sources = [...[...files].flatMap(([path, source]) => (inputs.has(path) ? [] : source)), ...rendered];
  // A Chart that was left out for its errors may have named the folder.
  const unused = sources.some(({ found }) => found.partial) ? [] : selection.charts.filter((each) => !inputs.has(each));
  return [...withDefinitionsOnce(sources), ...unused.map((folder) => refused([unusedChart(folder)]))];
}

export function declaredIn(objects: readonly DeclaredObject[], name: ObjectName): DeclaredObject | undefined {
  return objects.find((object) => object.name === name.name && objectKey(object) === objectKey(name));
}

export async function remembered(
  key: string | undefined,
  options: SourceOptions,
  read: () => Promise<Declarations>,
  confidential = false,
  holds?: (found: Declarations) => Promise<boolean>,
): Promise<Declarations> {
  if (key === undefined || !options.cache) return read();
  // A run and an offline plan differ in what they let pass, and share a reading wherever that made no difference.
  const { unknownFields } = options;
  const marked = async () => {
    const found = await read();
    return found.diagnostics.some(isDoubt) ? { ...found, unknownFields } : found;
  };
  const fits = async (found: Declarations) =>
    (found.unknownFields ?? unknownFields) === unknownFields && ((await holds?.(found)) ?? true);
  return options.cache.remember(`${options.namespace} ${key}`, marked, confidential, fits);
}

class Unreadable extends Error {}

async function read(tree: Tree, path: string): Promise<Uint8Array> {
  try {
    return await tree.read(path);
  } catch (cause) {
    throw new Unreadable(messageOf(cause), { cause });
  }
}

async function fromFile({ path, id }: TreeEntry, options: SourceOptions, around: Surroundings): Promise<Source> {
  const { tree } = around.repository;
  const key = id && `${id} ${path}`;
  const decrypt = async () => {
    const { revealValues } = await import("../render/sops.ts");
    return revealValues(path, String(decodeText(path, await tree.read(path))), around.env);
  };
  try {
    const declare = async () => (await import("./declare.ts")).declareFile(path, await read(tree, path), options);
    return { key, found: await remembered(key, options, declare), decrypt };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return refused([fileError(path, "Unreadable", `The file cannot be read: ${error.message}`)]);
  }
}

async function fromRendering(rendering: Rendering, options: SourceOptions, chart?: Chart): Promise<Source> {
  const { fingerprint: key, diagnostics, decrypt, draw } = rendering;
  if (hasErrors(diagnostics)) return refused(diagnostics);
  const declare = async () => (await import("./declare.ts")).declareOutput(await rendering.run(), options, chart);
  const found = await remembered(key, options, declare, true, ({ releases = [] }) => rendering.holds(releases));
  const outputs = found.releases?.map(({ record }) => record.rendered) ?? [];
  return { key: [key, ...outputs].join(" "), found, diagnostics, decrypt, draw };
}

function refused(diagnostics: readonly Diagnostic[]): Source {
  return { found: { ...noDeclarations(...diagnostics), partial: true } };
}

/** The release for a `--path` that is a chart. It has the chart's own name. */
async function withDefaults(folder: string, { repository, namespace }: Surroundings): Promise<Chart> {
  const { readYamlBytes } = await import("../read/yaml.ts");
  const place = { file: childPath(folder, "Chart.yaml"), line: 1, column: 1 };
  const target = await repository.resolve("", place.file);
  const bytes = target.type === "file" && (await repository.tree.read(target.path));
  const [metadata] = bytes ? readYamlBytes(place.file, bytes, "last").documents : [];
  const name = stringAt(metadata?.value, "name") ?? posix.basename(folder);
  return { name, namespace, place, chart: { path: ".", from: folder, place }, values: [] };
}

/** Skipping it would hide a Chart's file that was lost, and with it prune the release. */
function unusedChart(folder: string): Diagnostic {
  const message = `This folder is a Helm chart that nothing here uses. Declare a Chart with its path, or list the folder in ${IGNORE_FILE}.`;
  return fileError(childPath(folder, "Chart.yaml"), "HelmChart", message);
}
