import { createHash } from "node:crypto";
import { canonicalJson } from "../../../api/json.ts";
import { quote } from "../../findings/report.ts";
import { DEAD_ENDS, type Folders } from "../../read/folders.ts";
import { atOnce } from "../../read/tree.ts";
import { type Rendering, type Surroundings, together } from "../renderer.ts";
import { gatherChart } from "./gather.ts";
import { stillHolds } from "./history.ts";
import { Inquiry } from "./inquiry.ts";
import { type InlineValues, idOfRelease, type Release } from "./release.ts";
import type { ValuesFile } from "./values.ts";

/** Has the files of a release fetched, in as few requests as their depth allows. */
export async function readAhead({ chart, values }: Release, repository: Folders): Promise<void> {
  const files = atOnce(values, async (layer) => {
    const target = "values" in layer ? undefined : await repository.resolve(layer.from, layer.path);
    if (target?.type === "file") await repository.tree.expect?.([target.path]);
  });
  await Promise.all([gatherChart(repository, chart), files]);
}

export async function helmRendering(release: Release, surroundings: Surroundings): Promise<Rendering> {
  const { repository } = surroundings;
  const [sources, capabilities] = await Promise.all([
    gatherChart(repository, release.chart),
    surroundings.capabilities(),
  ]);
  const { diagnostics } = sources;
  const layers: (ValuesFile | InlineValues)[] = [];
  for (const layer of release.values) {
    const target = "values" in layer ? undefined : await repository.resolve(layer.from, layer.path);
    if ("values" in layer) layers.push(layer);
    else if (target?.type === "file")
      layers.push({ file: target.path, bytes: await repository.tree.read(target.path) });
    else {
      const message = `${quote(layer.path)} ${target && !("path" in target) ? DEAD_ENDS[target.type] : "is a folder"}.`;
      diagnostics.push({ severity: "error", code: "HelmChart", message, ...layer.place });
    }
  }
  const valuesFiles = layers.filter((layer) => "file" in layer);

  const job = { release, sources, layers, capabilities, surroundings, inquiry: new Inquiry(release, surroundings) };
  const hash = createHash("sha256");
  hash.update(canonicalJson([release, capabilities, [...sources.remotes], job.inquiry.isGrounded]));
  const add = (name: string, content: Uint8Array | string) => hash.update(`${name} ${content.length}:`).update(content);
  for (const { file, bytes } of valuesFiles) add(file, bytes);
  for (const [name, { path, id }] of sources.files) add(`${name} ${path}`, id ?? (await repository.tree.read(path)));

  const id = idOfRelease(release);
  return {
    diagnostics,
    fingerprint: hash.digest("hex"),
    inputs: [...sources.folders, ...valuesFiles.map(({ file }) => file)],
    holds: async (releases) => {
      const rendered = releases.find((one) => one.id === id);
      return rendered !== undefined && stillHolds(rendered, job.inquiry, surroundings);
    },
    // The rest is loaded only for a release that is not in the cache, or has something to apply.
    run: async () => (await import("./render.ts")).renderWithStandIns(job),
    decrypt: async () => (await import("./values.ts")).decryptValues(layers, surroundings.env),
    draw: async (all, means) => {
      const blanks = all.find((one) => one.release === id);
      return blanks ? (await import("./real.ts")).renderForReal(job, blanks, means) : together([]);
    },
  };
}
