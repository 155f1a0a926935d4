// Bundles the command into dist/, or into the folder given as the first argument.
import { readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(root, process.argv[2] ?? "dist");

// The kubeconfig reader imports the generated API classes and node-fetch for methods that pawl never calls. They would
// add 1 MB and some 50 ms to every start.
const UNUSED = ["./gen/index.js", "node-fetch"];
const leanKubeconfig = {
  name: "lean-kubeconfig",
  setup(bundler) {
    const unseen = new Set(UNUSED);
    bundler.onResolve({ filter: /gen\/index\.js$|^node-fetch$/ }, ({ path, importer }) => {
      if (!UNUSED.includes(path) || !/client-node[\\/]dist[\\/]config\.js$/.test(importer)) return undefined;
      unseen.delete(path);
      return { path, namespace: "unused" };
    });
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({
      contents: "export let Headers, createConfiguration, ServerConfiguration;",
    }));
    bundler.onEnd(() => ({
      errors: [...unseen].map((path) => ({ text: `The kubeconfig reader no longer imports ${path}. Revise UNUSED.` })),
    }));
  },
};

// The YAML package's build for Node asks the environment at every token whether to print it. That is slow, and would
// print Secrets. Its default export is the same parser without that.
const yamlPackage = import.meta.resolve("yaml/package.json");
const { exports: yamlExports } = JSON.parse(readFileSync(new URL(yamlPackage), "utf8"));
const yaml = fileURLToPath(new URL(yamlExports["."].default, yamlPackage));

rmSync(outdir, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: { pawl: "src/cli/main.ts" },
  outdir,
  bundle: true,
  // Each dynamic import becomes a chunk, so a command loads only what it uses.
  splitting: true,
  // The command carries the profiles, the demo the examples that it deploys, and a stall quotes the manual.
  loader: { ".yaml": "text", ".md": "text" },
  format: "esm",
  platform: "node",
  target: "node20",
  // Bundled CommonJS dependencies require Node's built-in modules.
  banner: {
    js: 'import { createRequire as pawlRequire } from "node:module"; const require = pawlRequire(import.meta.url);',
  },
  alias: { yaml },
  plugins: [leanKubeconfig],
  logLevel: "warning",
});

// The page runs in a browser. The command reads these files when it serves them.
await build({
  absWorkingDir: root,
  entryPoints: ["index.html", "icon.svg", "style.css", "main.tsx"].map((file) => `src/ui/page/${file}`),
  outdir: resolve(outdir, "page"),
  bundle: true,
  minify: true,
  loader: { ".html": "copy", ".svg": "copy" },
  format: "esm",
  logLevel: "warning",
});
