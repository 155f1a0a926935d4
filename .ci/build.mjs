// Bundles the command into dist/, or into the folder given as the first argument.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { noticesFor } from "./bundle/notices.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(root, process.argv[2] ?? "dist");

// The kubeconfig reader's imports would add 1.4 MB and some 100 ms to every start. pawl never calls what needs UNUSED,
// and few kubeconfigs need RARE, so each of those is a file of its own that is loaded at its first call.
const UNUSED = ["./gen/index.js", "node-fetch", "js-yaml"];
const RARE = {
  "socks-proxy-agent": ["SocksProxyAgent"],
  "jsonpath-plus": ["JSONPath"],
  "openid-client": ["discovery", "refreshTokenGrant"],
};
const NOTHING = "export let Headers, createConfiguration, ServerConfiguration; export default {};";
const onFirstCall = (library) => (name) =>
  `export function ${name}(...args) {
    const real = globalThis.require("./${library}.cjs").${name};
    return new.target ? new real(...args) : real(...args);
  }`;
const leanKubeconfig = {
  name: "lean-kubeconfig",
  setup(bundler) {
    const names = [...UNUSED, ...Object.keys(RARE)];
    const unseen = new Set(names);
    bundler.onResolve({ filter: new RegExp(`^(${names.join("|")})$`) }, ({ path, importer }) => {
      if (!/client-node[\\/]dist[\\/]\w+\.js$/.test(importer)) return undefined;
      unseen.delete(path);
      return { path, namespace: "lean" };
    });
    bundler.onLoad({ filter: /./, namespace: "lean" }, ({ path }) => ({
      contents: RARE[path]?.map(onFirstCall(path)).join("\n") ?? NOTHING,
    }));
    bundler.onEnd(() => ({
      errors: [...unseen].map((path) => ({
        text: `The kubeconfig reader no longer imports ${path}. Revise the build.`,
      })),
    }));
  },
};

// The YAML package's build for Node asks the environment at every token whether to print it. That is slow, and would
// print Secrets. Its default export is the same parser without that.
const yamlPackage = import.meta.resolve("yaml/package.json");
const { exports: yamlExports } = JSON.parse(readFileSync(new URL(yamlPackage), "utf8"));
const yaml = fileURLToPath(new URL(yamlExports["."].default, yamlPackage));

// V8 reads a large value faster from a string than from its literal.
const jsonAsText = {
  name: "json-as-text",
  setup(bundler) {
    bundler.onLoad({ filter: /generated[\\/]\w+\.json$/ }, ({ path }) => {
      const compact = JSON.stringify(JSON.parse(readFileSync(path, "utf8")));
      return { contents: `export default JSON.parse(${JSON.stringify(compact)});` };
    });
  },
};

rmSync(outdir, { recursive: true, force: true });
const command = await build({
  absWorkingDir: root,
  metafile: true,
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
  inject: [".ci/bundle/require.mjs"],
  // isomorphic-git prefers a browser's ways to hash and compress. They cost several turns of the event loop for each
  // object, and load `fetch`.
  define: { CompressionStream: "undefined", DecompressionStream: "undefined", "crypto.subtle": "undefined" },
  alias: { yaml, pako: "./.ci/bundle/pako.cjs" },
  plugins: [leanKubeconfig, jsonAsText],
  logLevel: "warning",
  // Such as a function that RARE does not list.
  logOverride: { "import-is-undefined": "error" },
});

const rare = await build({
  absWorkingDir: root,
  metafile: true,
  entryPoints: Object.fromEntries(Object.keys(RARE).map((library) => [library, library])),
  outdir,
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node20",
  logLevel: "warning",
});

// The page runs in a browser. The command reads these files when it serves them.
const page = await build({
  absWorkingDir: root,
  metafile: true,
  entryPoints: ["index.html", "icon.svg", "style.css", "main.tsx"].map((file) => `src/ui/page/${file}`),
  outdir: resolve(outdir, "page"),
  bundle: true,
  minify: true,
  loader: { ".html": "copy", ".svg": "copy" },
  format: "esm",
  logLevel: "warning",
});

// A stall on the page links to the manual.
cpSync(resolve(root, "docs"), resolve(outdir, "page/docs"), {
  recursive: true,
  filter: (path) => !path.endsWith(".png"),
});

const bundled = [command, rare, page].flatMap(({ metafile }) => Object.keys(metafile.inputs));
// The generated validators hold code of ajv's.
writeFileSync(resolve(outdir, "NOTICES.txt"), noticesFor(root, [...bundled, "node_modules/ajv/package.json"]));
