import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { ROOT } from "../pawl.ts";

/**
 * Bundles the simulation, which then runs much faster than under the test runner, and gives its URL to `use`.
 * Each of the `edits` replaces the text `guard` in one `file` of the source by `broken`.
 */
export async function withBundle(use, edits = []) {
  const sources = new Map();
  for (const { file, guard, broken } of edits) {
    const path = join(ROOT, "src", file);
    const source = sources.get(path) ?? readFileSync(path, "utf8");
    if (source.split(guard).length !== 2) throw new Error(`${file} no longer has this guard exactly once: ${guard}`);
    sources.set(path, source.replace(guard, broken));
  }
  const edited = {
    name: "edited",
    setup: (bundle) =>
      bundle.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        sources.has(path) ? { contents: sources.get(path), loader: "ts" } : undefined,
      ),
  };
  // From here the bundle finds the packages that it leaves out.
  const cache = join(ROOT, "node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "pawl-explorer-"));
  const outfile = join(folder, "explore.mjs");
  try {
    await build({
      entryPoints: [join(ROOT, "test/support/simulation/bundled.ts")],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      packages: "external",
      loader: { ".yaml": "text" },
      plugins: [edited],
      logLevel: "error",
    });
    return await use(pathToFileURL(outfile).href);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
