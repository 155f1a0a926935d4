import { createHash } from "node:crypto";
import { canonicalJson } from "../../../api/json.ts";
import { quote } from "../../findings/report.ts";
import { DEAD_ENDS } from "../../read/folders.ts";
import { type Rendering, type Surroundings, together } from "../renderer.ts";
import { gatherChart } from "./gather.ts";
import { type InlineValues, keyOfRelease, type Release } from "./release.ts";
import type { ValuesFile } from "./values.ts";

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

  const hash = createHash("sha256").update(canonicalJson([release, capabilities, [...sources.remotes]]));
  const add = (name: string, content: Uint8Array | string) => hash.update(`${name} ${content.length}:`).update(content);
  for (const { file, bytes } of valuesFiles) add(file, bytes);
  for (const [name, { path, id }] of sources.files) add(`${name} ${path}`, id ?? (await repository.tree.read(path)));

  const job = { release, sources, layers, capabilities, surroundings };
  return {
    diagnostics,
    fingerprint: hash.digest("hex"),
    inputs: [...sources.folders, ...valuesFiles.map(({ file }) => file)],
    // The rest is loaded only for a release that is not in the cache.
    run: async () => (await import("./render.ts")).renderWithStandIns(job),
    reveal: async (all) => {
      const { renderForReal } = await import("./render.ts");
      const own = all.filter((blanks) => blanks.release === keyOfRelease(release));
      return together(await Promise.all(own.map((blanks) => renderForReal(job, blanks))));
    },
  };
}
