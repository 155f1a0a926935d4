import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { STAND_INS } from "../../../api/bodies/stand-ins.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import { at, type Json } from "../../../api/json.ts";
import { fileError, hasErrors } from "../../findings/report.ts";
import { decodeText } from "../../read/text.ts";
import { readYaml } from "../../read/yaml.ts";
import { encodedStandIn } from "../hidden.ts";
import { inPrivateFolder, oneLine, placeIn, runProgram } from "../program.ts";
import { failed, type Output, type Rendering } from "../renderer.ts";
import { withChartPathsFrom } from "./charts.ts";
import { privateCopy } from "./copy.ts";
import { withCounts } from "./counts.ts";
import { itemsOf, type Kustomization, type Layer, layersOf } from "./gather.ts";
import { readInputs } from "./inputs.ts";
import { followRenames } from "./renames.ts";
import { withoutStrayFields } from "./workloads.ts";

const PROGRAMS = [
  ["kustomize", "build"],
  ["kubectl", "kustomize"],
] as const;

export interface LayerChart {
  readonly layer: Layer;
  readonly rendering: Rendering;
}

export async function build(
  kustomization: Kustomization,
  layerCharts: readonly LayerChart[],
  namespace: string,
): Promise<Output> {
  const inputs = readInputs(kustomization);
  const outputs: Output[] = [];
  const charts = new Map<Layer, Json[]>();
  for (const { layer, rendering } of layerCharts) {
    const output = await rendering.run();
    outputs.push(output);
    charts.set(layer, [...(charts.get(layer) ?? []), ...output.documents.map(({ value }) => value)]);
  }
  const diagnostics = [...inputs, ...outputs].flatMap((each) => each.diagnostics);
  if (hasErrors(diagnostics)) return failed(...diagnostics);

  const given = [...inputs.flatMap(({ documents = [] }) => documents), ...[...charts.values()].flat()];
  const hasOwnKinds = given
    .flatMap((object) => [object, ...itemsOf(object, "items")])
    .some((object) => at(object, "apiVersion") === "pawl.dev/v1");
  const files = privateCopy(kustomization, { inputs, charts, hasOwnKinds });
  const text = await run(kustomization, files);
  if (typeof text !== "string") return failed(...diagnostics, text);

  const place = { file: kustomization.file, line: 1, column: 1 };
  const yaml = readYaml(place.file, withEncodedStandIns(text, files));
  const setsReplicas = layersOf(kustomization).some(({ fields }) => itemsOf(fields, "replicas").length > 0);
  const built = yaml.documents.map(({ value }) => value);
  const objects = (hasOwnKinds ? followRenames(built, namespace) : built)
    .map((object) => withoutStrayFields(object, setsReplicas))
    .map((object) => withChartPathsFrom(kustomization.folder, inputs, object));
  const documents = objects.map((value) => ({ value, place, fields: () => ({}) }));
  const rendered = outputs.flatMap((output) => output.documents);
  return {
    documents: withCounts(documents, kustomization, inputs, rendered),
    diagnostics: [...diagnostics, ...yaml.diagnostics.map((diagnostic) => ({ ...diagnostic, ...place }))],
    encrypted: [
      ...inputs.flatMap(({ path, encrypted }) => (encrypted ? path : [])),
      ...outputs.flatMap(({ encrypted = [] }) => encrypted),
    ],
    blanks: outputs.flatMap(({ blanks = [] }) => blanks),
    releases: outputs.flatMap(({ releases = [] }) => releases),
  };
}

type Files = ReadonlyMap<string, Uint8Array | string>;

function run(kustomization: Kustomization, files: Files): Promise<string | Diagnostic> {
  const { file, folder, links } = kustomization;
  return inPrivateFolder(files, async (root) => {
    const placed = [...links].map(([path, target]) => [join(root, target), placeIn(root, path)] as const);
    for (const [target, path] of placed) symlinkSync(target, path);
    for (const [program, verb] of PROGRAMS) {
      const exit = await runProgram(program, [verb, join(root, folder)], {
        cwd: root,
        env: { HOME: join(root, ".git") },
      });
      if (exit.type === "done") return decodeText(file, exit.stdout);
      if (exit.type === "failed") return explain(kustomization, files, exit.said);
    }
    return fileError(file, "KustomizeMissing", "Rendering this needs kustomize or kubectl, and neither is on PATH.");
  });
}

/** kustomize quotes what it could not read, so its words are shown only where no input could be a Secret. */
function explain({ file, folder }: Kustomization, files: Files, said: string): Diagnostic {
  const secret = [...files].some(
    ([path, content]) =>
      !path.endsWith(".pawl/fields.json") &&
      /secretGenerator|\bSecret(Generator)?\b/.test(String(Buffer.from(content)).replaceAll("\0", "")),
  );
  const detail = secret
    ? `Its message may quote a Secret, so it is not shown. Run: kustomize build ${folder || "."}`
    : oneLine(said.replace(/^# Warning.*$/gm, ""));
  return fileError(file, "KustomizeFailed", `kustomize could not render this. ${detail}`);
}

/** A `secretGenerator` encodes the stand-ins that it is given. */
function withEncodedStandIns(output: string, files: Files): string {
  const given = [...files.values()].flatMap(
    (content) => (typeof content === "string" && content.match(STAND_INS)) || [],
  );
  const encoded = new Map(given.map((standIn) => [Buffer.from(standIn).toString("base64"), encodedStandIn(standIn)]));
  return given.length === 0 ? output : output.replace(/[\w+/]+=*/g, (word) => encoded.get(word) ?? word);
}
