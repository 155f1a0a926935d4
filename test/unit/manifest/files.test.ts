import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { directoryTree, loadManifests, ManifestCache } from "../../../src/manifest/index.ts";
import { Folders } from "../../../src/manifest/read/folders.ts";
import { gatherChart } from "../../../src/manifest/render/helm/gather.ts";
import { ROOT, scratch } from "../../support/pawl.ts";
import { configMap, object, said, treeOf, valid, workload, yaml } from "./load.ts";

const OPTIONS = { path: ".", namespace: "default", unknownFields: "error" };
const names = async (files, options = {}) => (await valid(files, options)).objects.map(({ name }) => name);

it("reads the three endings in any case, and skips dot-folders and what .pawlignore lists", async () => {
  const read = ["a.YAML", "b/b.yml", "b/c/c.Json", "b/keep.draft.yaml"];
  const skipped = [".github/x.yaml", "x.txt", "old/x.yaml", "b/x.draft.yaml", "b/c/x.yaml"];
  const files = Object.fromEntries([...read, ...skipped].map((path, index) => [path, configMap(`n${index}`)]));
  const rules = {
    ".pawlignore": "\ufeff# drafts\r\n*.draft.yaml\r\n/old/\r\n",
    "b/.pawlignore": "!keep.draft.yaml\nc/x.yaml",
  };
  expect(await names({ ...files, ...rules })).toEqual(["n0", "n1", "n2", "n3"]);
  expect(await names({ ...files, ...rules }, { path: "./b/" })).toEqual(["n1", "n2", "n3"]);
});

it("skips what is no Kubernetes object, with a notice", async () => {
  const files = { "a.yaml": configMap("a"), "package.json": '{"name":"a"}', "ci.yml": "a: !reference [b]\n" };
  expect(await said(files)).toEqual([
    expect.stringContaining("ci.yml notice NotKubernetes"),
    expect.stringContaining("package.json:1:1 notice"),
  ]);
});

it("follows links inside the repository, and reads each file once", async () => {
  const files = {
    "shared/a.yaml": configMap("a"),
    "shared/more/b.yaml": configMap("b"),
    "prod/a.yaml": { link: "../shared/a.yaml" },
    "prod/again.yaml": { link: "a.yaml" },
    "prod/more": { link: "../shared/more" },
    "prod/self": { link: "." },
  };
  expect(await names(files, { path: "prod" })).toEqual(["a", "b"]);
});

it.each([
  [{ "x.yaml": { link: "../x.yaml" } }, "x.yaml error LinkOutside"],
  [{ x: { link: "/srv/manifests" } }, "x error LinkOutside"],
  [{ "x.yaml": { link: "gone.yaml" } }, "x.yaml error BrokenLink"],
  [{ "x.yaml": { link: "x.yaml" } }, "x.yaml error BrokenLink"],
  [{ x: { submodule: true } }, "x error Submodule"],
  [{ "x/Chart.yaml": "name: x", "x/templates/a.yaml": "kind: {{ .a }}" }, "x/Chart.yaml error HelmChart"],
])("refuses %j, unless it is ignored", async (files, expected) => {
  expect(await said({ ...files, "a.yaml": configMap("a") })).toEqual([expect.stringContaining(expected)]);
  expect(await said({ ...files, "a.yaml": configMap("a"), ".pawlignore": "x*" })).toEqual([]);
});

describe("never an empty result by mistake", () => {
  const files = { "prod/a.yaml": configMap("a"), "docs/a.md": "", "docs/b.json": "{}", "bare/.gitkeep": "" };
  it.each([
    ["prd", 'error PathNotFound: The path "prd" does not exist or has no files. Did you mean "prod"?'],
    ["../prod", "error PathNotFound"],
    ["/prod", "error PathNotFound"],
    ["docs", "error NothingDeclared"],
    ["bare", "warning NothingDeclared"],
  ])("for the path %s", async (path, expected) => expect((await said(files, { path }))[0]).toContain(expected));

  it("for a file that cannot be read", async () => {
    const read = () => Promise.reject(new Error("the disk is gone"));
    expect(await loadManifests({ ...treeOf({ "a.yaml": "" }), read }, OPTIONS)).toEqual({
      diagnostics: [
        { severity: "error", code: "Unreadable", file: "a.yaml", message: "The file cannot be read: the disk is gone" },
      ],
    });
  });
});

it("reads a folder as it reads a commit", async () => {
  const root = scratch();
  for (const folder of ["prod", "shared", "prod/node_modules", "vendor"]) mkdirSync(join(root, folder));
  writeFileSync(join(root, "shared/a.yaml"), configMap("a"));
  writeFileSync(join(root, "prod/node_modules/b.yaml"), configMap("b"));
  writeFileSync(join(root, "vendor/.git"), "gitdir: ../.git/modules/vendor");
  symlinkSync("../shared/a.yaml", join(root, "prod/a.yaml"));
  const load = async (path) => loadManifests(await directoryTree(root, path), { ...OPTIONS, path });
  expect((await load("prod")).manifests.objects).toMatchObject([{ name: "a", origin: { file: "shared/a.yaml" } }]);
  expect((await load(".")).diagnostics).toMatchObject([{ code: "Submodule", file: "vendor" }]);
  await expect(directoryTree(join(root, "gone"), ".")).rejects.toThrow("Cannot list");
});

it("lists the rest of a folder only where a chart leads, and finds no empty or ignored folder there", async () => {
  const root = scratch();
  for (const folder of ["prod", "app/charts/empty", "app/templates", "app/out", "other/deep"])
    mkdirSync(join(root, folder), { recursive: true });
  for (const file of ["prod/a.yaml", "app/Chart.yaml", "app/templates/a.yaml", "app/out/a", "other/deep/a"])
    writeFileSync(join(root, file), "name: app");
  const tree = await directoryTree(root, "prod", new Set(["app/out"]));
  expect(tree.entries.map(({ path }) => path).sort()).toEqual(["app", "other", "prod/a.yaml"]);
  const { files, diagnostics } = await gatherChart(new Folders(tree), { from: "prod", path: "../app" });
  expect([[...files.keys()], diagnostics]).toEqual([["Chart.yaml", "templates/a.yaml"], []]);
});

describe("the cache", () => {
  const secret = yaml(object("v1", "Secret", "s", { stringData: { password: "hunter2" } }));
  const files = {
    "a.yaml": yaml(workload()),
    "b.yaml": yaml(object("a.example/v1", "A", "a", { n: 2n ** 60n })),
    "s.yaml": secret,
  };
  const run = async (cache, files, options = {}) => {
    const tree = treeOf(files);
    return { ...(await loadManifests(tree, { ...OPTIONS, ...options, cache })), reads: tree.reads };
  };

  it("reads only what changed, and forgets what is gone", async () => {
    const cache = new ManifestCache();
    const first = await run(cache, files);
    expect(await run(cache, files)).toEqual({ ...first, reads: [] });
    expect((await run(cache, { ...files, "b.yaml": configMap("b") })).reads).toEqual(["b.yaml"]);
    expect((await run(cache, files)).reads).toEqual(["b.yaml"]);
    expect((await run(cache, files, { namespace: "shop" })).manifests.workloads[0].namespace).toBe("shop");
  });

  it("serves an offline plan with what a run has read, unless the two would judge it differently", async () => {
    const cache = new ManifestCache();
    const doubts = {
      "field.yaml": yaml(object("v1", "ConfigMap", "a", { future: true })),
      "kind.yaml": yaml(object("apps/v1", "Future", "a")),
      "version.yaml": yaml(object("apps/v9", "Deployment", "a")),
      "missing.yaml": yaml(object("v1", "Service", "a", { spec: { ports: [{ name: "a" }] } })),
    };
    await run(cache, { ...files, ...doubts }, { unknownFields: "server" });
    for (const unknownFields of ["error", "warn", "server"]) {
      const { reads, ...loaded } = await run(cache, { ...files, ...doubts }, { unknownFields });
      expect(reads).toEqual(Object.keys(doubts).sort());
      expect(await run(undefined, { ...files, ...doubts }, { unknownFields })).toMatchObject(loaded);
    }
  });

  it("outlasts the process, but not with a Secret, and not when damaged", async () => {
    const folder = scratch();
    const first = await run(new ManifestCache(folder), files);
    expect(await run(new ManifestCache(folder), files)).toEqual({ ...first, reads: ["s.yaml"] });
    const stored = readFileSync(join(folder, "manifests.cache"), "latin1");
    expect([stored.includes("db:1"), stored.includes("hunter2")]).toEqual([true, false]);
    writeFileSync(join(folder, "manifests.cache"), stored.replace("db:1", "db:2"), "latin1");
    expect(await run(new ManifestCache(folder), files)).toEqual(first);
  });
});

it("has generated files that are not stale", () => {
  expect(execFileSync("npm", ["run", "-s", "generate", "--", "--check"], { cwd: ROOT, encoding: "utf8" })).toBe("");
});
