import { cpSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { openCache } from "../../../src/git/cache.ts";
import { parseTree } from "../../../src/git/objects.ts";
import { addCommits, configured, contents, NO_FILTER, noise, repository, served } from "./fixture.ts";

const cached = (cacheDir: string) =>
  readdirSync(join(cacheDir, "git-v2")).map((name) => join(cacheDir, "git-v2", name));

it.each([
  ["a filter", {}],
  ["no filter", NO_FILTER],
])("fetches only what is new, and nothing for a commit that it holds, with %s", async (_, settings) => {
  const { origin, open, server } = configured(await served(), settings);
  origin.commit({ big: noise("a") });
  await contents(await (await open()).tree(addCommits(origin, 40)[39]));
  for (const count of [1, 3]) {
    const tip = addCommits(origin, count)[count - 1];
    server.requests.length = 0;
    await contents(await (await open()).tree(tip));
    expect(server.requests.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(3000);

    server.requests.length = 0;
    expect(await (await (await open()).tree(tip)).read("big")).toHaveLength(100_000);
    expect(server.requests).toEqual([]);
  }
});

it.each([
  ["cut short", (file: string) => truncateSync(file, 100)],
  ["emptied", (file: string) => truncateSync(file, 0)],
  ["changed", (file: string) => writeFileSync(file, readFileSync(file).fill(0, 200, 204))],
])("rebuilds a cache that was %s", async (_, damage) => {
  const { origin, open, cacheDir, server } = await served();
  const commit = origin.commit({ a: "1" });
  await contents(await (await open()).tree(commit));
  const { length } = server.requests;
  damage(cached(cacheDir)[0]);
  expect(await contents(await (await open()).tree(commit))).toEqual({ a: "1" });
  await contents(await (await open()).tree(commit));
  expect(server.requests).toHaveLength(2 * length);
});

it("works when the cache cannot be written", async () => {
  const { origin, open, cacheDir } = repository();
  writeFileSync(cacheDir, "a file is in the way");
  expect(await contents(await (await open()).tree(origin.commit({ a: "1" })))).toEqual({ a: "1" });
});

it("holds nothing that can be read without the key, which is elsewhere", async () => {
  const { origin, open, cacheDir, server, url } = await served();
  // Deflate leaves random bytes as they are, so a plain pack would show them.
  const secret = noise("secret", 2000);
  const commit = origin.commit({ secret });
  await contents(await (await open()).tree(commit));
  const [file] = cached(cacheDir);
  expect(readFileSync(file).includes(secret.subarray(500, 516))).toBe(false);
  const modes = [join(cacheDir, "git-v2"), file, join(origin.root, ".local/state/pawl/cache.key")];
  expect(modes.map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600]);

  server.intercept = (_, response) => Boolean(response.writeHead(401).end());
  await (await open()).tree(commit);
  await expect((await open(url, { PAWL_CACHE_KEY: "another" })).tree(commit)).rejects.toThrow("not allowed");
});

it("is shared by readers that fetch at the same time", async () => {
  const { origin, open, cacheDir } = repository();
  const commits = addCommits(origin, 6);
  const trees = await Promise.all(commits.map(async (commit) => contents(await (await open()).tree(commit))));
  expect(trees).toEqual(commits.map((_, n) => ({ step: `${n}\n` })));
  expect(cached(cacheDir)).toHaveLength(1);
});

it("starts afresh before it grows large, and keeps recent trees meanwhile", async () => {
  const { origin, open, cacheDir } = repository();
  const first = origin.commit({ big: noise("a") });
  origin.commit({ big: null });
  const repo = await open();
  for (const commit of addCommits(origin, 70)) {
    await (await repo.tree(first)).read("big");
    await repo.tree(commit);
  }
  expect(statSync(cached(cacheDir)[0]).size).toBeLessThan(50_000);
  origin.remove();
  expect(await (await repo.tree(first)).read("big")).toHaveLength(100_000);
});

it("drops what has not been used for two weeks", async () => {
  const { origin, open, cacheDir } = repository();
  const commit = origin.commit({ a: "1" });
  await (await open()).tree(commit);
  const [old] = cached(cacheDir);
  utimesSync(old, 0, 0);
  await (await open(origin.work)).tree(commit);
  expect(cached(cacheDir)).toEqual([expect.not.stringContaining(old)]);
});

// The second holds a commit that was fetched, and one that pawl wrote on top of it.
it.each([
  ["git-v1", "fixture", { a: "1" }],
  ["git-v1", "written", { a: "1", b: "2" }],
  ["git-v2", "written", { a: "1", b: "2" }],
])("opens the format %s: %s", async (version, name, files) => {
  const { cacheDir } = repository();
  cpSync(new URL(`../../fixtures/formats/git-cache/${version}`, import.meta.url), join(cacheDir, version), {
    recursive: true,
  });
  const store = await openCache(cacheDir, { PAWL_CACHE_KEY: "fixture" })(name).load();
  const root = parseTree(store.read(store.commit(store.latest).tree).bytes);
  expect(Object.fromEntries([...root].map(([path, { id }]) => [path, String(store.read(id).bytes)]))).toEqual(files);
  expect(cached(cacheDir)).toHaveLength(1);
});
