import { createHash } from "node:crypto";
import { atOnce } from "../../read/tree.ts";
import { helmRendering, readAhead } from "../helm/index.ts";
import { type Rendering, type Surroundings, together } from "../renderer.ts";
import type { LayerChart } from "./build.ts";
import { checkReleases, releasesOf } from "./charts.ts";
import { gather, type Kustomization, layersOf } from "./gather.ts";

/** The renderings of the kustomizations in these folders. A base is applied only through its overlays. */
export async function kustomizeRenderings(folders: readonly string[], around: Surroundings): Promise<Rendering[]> {
  if (around.repository.tree.expect) await atOnce(folders, (folder) => readLayersAhead(folder, around));
  const gathered = await Promise.all(folders.map((folder) => gather(around.repository, folder)));
  // Two that include each other are left for kustomize to refuse.
  const outermost = gathered.filter(
    (inner) => !gathered.some((outer) => outer.layers.has(inner.folder) && !inner.layers.has(outer.folder)),
  );
  return Promise.all(outermost.map((each) => (each.component ? unusedComponent(each) : renderingOf(each, around))));
}

async function readLayersAhead(folder: string, { repository, namespace }: Surroundings): Promise<void> {
  await atOnce(layersOf(await gather(repository, folder, atOnce)), async (layer) =>
    atOnce(await releasesOf(layer, repository, namespace), (release) => readAhead(release, repository)),
  );
}

function unusedComponent({ file }: Kustomization): Rendering {
  const message = "Skipped: no kustomization here uses this component.";
  return {
    diagnostics: [],
    fingerprint: file,
    inputs: [],
    run: async () => ({ documents: [], diagnostics: [{ severity: "notice", code: "UnusedComponent", message, file }] }),
    holds: async () => true,
    decrypt: async () => together([]),
    draw: async () => together([]),
  };
}

async function renderingOf(kustomization: Kustomization, around: Surroundings): Promise<Rendering> {
  const charts: LayerChart[] = [];
  for (const layer of layersOf(kustomization)) {
    for (const release of await releasesOf(layer, around.repository, around.namespace)) {
      charts.push({ layer, rendering: await helmRendering(release, around) });
    }
  }
  const renderings = charts.map(({ rendering }) => rendering);
  const { folder, links, files } = kustomization;
  const hash = createHash("sha256");
  hash.update(JSON.stringify([folder, [...links], renderings.map(({ fingerprint }) => fingerprint)]));
  for (const [path, bytes] of files) hash.update(JSON.stringify([path, bytes.length])).update(bytes);
  return {
    diagnostics: [
      ...[kustomization, ...renderings].flatMap(({ diagnostics }) => diagnostics),
      ...layersOf(kustomization).flatMap(checkReleases),
    ],
    fingerprint: hash.digest("hex"),
    inputs: renderings.flatMap(({ inputs }) => inputs),
    // The rest is loaded only for a kustomization that is not in the cache.
    run: async () => (await import("./build.ts")).build(kustomization, charts, around.namespace),
    holds: async (releases) => !(await Promise.all(renderings.map((one) => one.holds(releases)))).includes(false),
    decrypt: async () => {
      const parts = [await (await import("./inputs.ts")).revealInputs(kustomization, around.env)];
      for (const rendering of renderings) parts.push(await rendering.decrypt());
      return together(parts);
    },
    draw: async (blanks, means) => together(await Promise.all(renderings.map((one) => one.draw(blanks, means)))),
  };
}
