import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { scratch } from "../support/pawl.ts";
import { times } from "./measure.ts";

// Bundled as the command is: tsx names every closure as it is made, which would be a good part of what is measured.
const outfile = join(scratch(), "product.mjs");
await build({
  entryPoints: [fileURLToPath(new URL("product.ts", import.meta.url))],
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  loader: { ".yaml": "text" },
  banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
});
export const { emptyCluster, forecast, loadManifests, Model, modelNode, NO_WITNESS, plan, renderRecord, takeSnapshot } =
  await import(pathToFileURL(outfile).href);

export async function desiredOf(files: Record<string, string>) {
  const entries = Object.keys(files).map((path) => ({ path, type: "file" }));
  const tree = { entries, read: async (path) => Buffer.from(files[path]) };
  const options = { path: ".", namespace: "default", unknownFields: "error" };
  const { manifests, diagnostics } = await loadManifests(tree, options);
  assert(manifests, JSON.stringify(diagnostics));
  return { ...manifests, policy: { source: "bench", drift: "correct", allowPrune: false } };
}

/** The engine's inputs at each stage of a cluster's life, made by running it against the model. */
export class Modelled {
  readonly model;

  constructor(nodes?: number) {
    const state = emptyCluster(Date.UTC(2026, 0));
    if (nodes) state.nodes = times(nodes, (index) => modelNode(`node-${String(index).padStart(5, "0")}`));
    this.model = new Model(state, {});
  }

  /** The arguments of `plan` and `forecast`. */
  inputs(desired) {
    return [desired, { ...this.model.observe(desired), attempts: {}, witness: NO_WITNESS }, this.model.state.now];
  }

  /** Performs plans until there is nothing to do but wait. */
  act(desired) {
    for (;;) {
      const { lanes, standing } = plan(...this.inputs(desired));
      const actions = lanes.flatMap(({ first, actions }) => (first ? [first, ...actions] : actions));
      if (actions.length === 0) return standing;
      const outcomes = this.model.perform(actions.map(({ change }) => change));
      assert.deepEqual(
        outcomes.filter(({ status }) => status !== "done"),
        [],
      );
    }
  }

  converge(desired): this {
    let standing = this.act(desired);
    while (this.model.tick()) standing = this.act(desired);
    assert.equal(standing.phase, "Converged");
    return this;
  }
}
