import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { git } from "../../support/git.ts";
import { addCommits, configured, contents, NO_FILTER, noise, noSshd, overSsh, repository, served } from "./fixture.ts";

const MIB = 2 ** 20;
const FILES = { "deploy/prod/a.yaml": "1", "deploy/prod/more/b.yaml": "2" };
/** A large file, and many small ones in many folders. */
const OTHERS = {
  "deploy/video": noise("video", 2 * MIB),
  ...Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`src/${n}/file`, `${n}`])),
};

const held = (cacheDir: string) =>
  readdirSync(join(cacheDir, "git-v2")).reduce((sum, name) => sum + statSync(join(cacheDir, "git-v2", name)).size, 0);

describe("a fetch leaves out what is not read", () => {
  const older = async () =>
    configured(await overSsh({ protocolVersion: 1 }), { "uploadpack.allowAnySHA1InWant": "true" });
  const onlyBlobs = { "uploadpackfilter.tree.allow": "false" };
  const cases = [
    ["from a path", async () => configured(repository(), NO_FILTER), 3000],
    ["over http", served, 3000],
    ["over ssh", overSsh, 3000],
    ["over ssh with the older protocol", older, 3000],
    ["over http, where only files can be left out", async () => configured(await served(), onlyBlobs), 60_000],
    ["over ssh, where only files can be left out", async () => configured(await overSsh(), onlyBlobs), 60_000],
  ] as const;

  for (const [name, setUp, most] of cases) {
    it.skipIf(name.includes("ssh") && noSshd)(name, async () => {
      const { origin, open, cacheDir } = await setUp();
      const first = origin.commit({ ...FILES, ...OTHERS });
      // Forges answer from bitmaps, which is another way through git.
      git(origin.bare, "repack", "-adbq");
      expect(await contents(await (await open()).tree(first), "deploy/prod")).toEqual(FILES);
      const next = origin.commit({ "deploy/prod/a.yaml": "3", "deploy/video": noise("other", 2 * MIB) });
      const tree = await (await open()).tree(next);
      expect(await contents(tree, "deploy/prod")).toEqual({ ...FILES, "deploy/prod/a.yaml": "3" });
      expect(held(cacheDir)).toBeLessThan(most);
      expect(noise("other", 2 * MIB).equals(await tree.read("deploy/video"))).toBe(true);
    });
  }

  it("in a merge", async () => {
    const { origin, open, cacheDir } = await served();
    origin.commit({ ...FILES, ...OTHERS });
    git(origin.work, "checkout", "-q", "-b", "topic");
    const head = origin.commit({ "deploy/prod/a.yaml": "3", "deploy/video": noise("other", 2 * MIB) });
    git(origin.work, "checkout", "-q", "main");
    const base = origin.commit({ "deploy/prod/c.yaml": "4", "src/1/file": "changed" });
    const merged = await contents(await (await open()).mergeTree(base, head), "deploy/prod");
    expect(merged).toEqual({ ...FILES, "deploy/prod/a.yaml": "3", "deploy/prod/c.yaml": "4" });
    expect(held(cacheDir)).toBeLessThan(5000);
  });

  it("in telling a pull request from its base, however long their shared history is", async () => {
    const { origin, open, cacheDir } = await served();
    const fork = addCommits(origin, 3000).at(-1);
    const head = git(origin.bare, "commit-tree", "-p", fork, "-m", "Propose", `${fork}^{tree}`);
    git(origin.bare, "branch", "topic", head);
    expect(await (await open()).relation(head, addCommits(origin, 2)[1])).toBe("unrelated");
    expect(held(cacheDir)).toBeLessThan(50_000);
  });

  it("in the log of a branch that pawl writes, however long that is", async () => {
    const { origin, open, server } = await served();
    const cost = async (branch: string, length: number) => {
      addCommits(origin, length, branch);
      server.requests.length = 0;
      const repo = await open();
      const { commit } = await repo.readBranch(branch);
      expect(await repo.branchLog(branch, commit, 50)).toHaveLength(50);
      await repo.updateBranch(branch, () => ({ files: new Map([["step", "next"]]), message: "Next" }));
      return server.requests.filter(({ method }) => method === "POST").reduce((sum, { bytes }) => sum + bytes, 0);
    };
    expect(await cost("long", 5000)).toBeLessThan(1.2 * (await cost("short", 60)));
  });
});

it.skipIf(noSshd)("logs in to ssh once for a commit and its files, and again if that was cut off", async () => {
  const { origin, open, sshd } = await overSsh();
  const tree = await (await open()).tree(origin.commit({ ...FILES, late: "3" }));
  await contents(tree, "deploy");
  expect(sshd.logins()).toBe(1);
  sshd.dropConnections();
  expect(String(await tree.read("late"))).toBe("3");
  expect(sshd.logins()).toBe(2);
});

it.each([["http", served], ...(noSshd ? [] : [["ssh", () => overSsh({ protocolVersion: 1 })] as const])])(
  "completes what it holds once a server over %s has stopped filtering",
  async (_, setUp) => {
    const site = configured(await setUp(), { "uploadpack.allowAnySHA1InWant": "true" });
    const { origin, open } = site;
    const old = origin.commit(FILES);
    await (await open()).tree(old);
    configured(site, { ...NO_FILTER, "uploadpack.allowAnySHA1InWant": "false" });
    const tip = origin.commit({ new: "3" });
    origin.commit({ newer: "4" });
    expect(await contents(await (await open()).tree(tip))).toEqual({ ...FILES, new: "3" });
    expect(await contents(await (await open()).tree(old))).toEqual(FILES);
  },
);

it("does without a filter where the server offers them and allows none", async () => {
  const { origin, open } = configured(await served(), { "uploadpackfilter.allow": "false" });
  expect(await contents(await (await open()).tree(origin.commit(FILES)))).toEqual(FILES);
});

it("says that a commit is gone whose files were collected before they were read", async () => {
  const { origin, open } = await served();
  const tree = await (await open()).tree(origin.commit(FILES));
  git(origin.work, "update-ref", "-d", "HEAD");
  origin.commit({ deploy: null, other: "1" });
  git(origin.bare, "gc", "-q", "--prune=now");
  await expect(tree.list("deploy")).rejects.toMatchObject({ problem: "no-ref" });
});

it("refuses a tree with a name that leads out of its folder", async () => {
  const { origin, open } = await served();
  origin.commit(FILES);
  const input = Buffer.concat([
    Buffer.from("40000 ..\0"),
    Buffer.from(git(origin.bare, "rev-parse", "main:deploy"), "hex"),
  ]);
  const tree = execFileSync("git", "hash-object -w -t tree --literally --stdin".split(" "), {
    cwd: origin.bare,
    input,
  });
  const commit = git(origin.bare, "commit-tree", "-m", "Malformed", String(tree).trim());
  await expect((await open()).tree(commit)).rejects.toThrow(/^cannot read .*: a tree is malformed/);
});

describe("with no filter", () => {
  const LIMIT = { PAWL_GIT_MAX_MIB: "1" };
  const REFUSAL = /larger than the limit of 1 MiB.*offers no filter.*uploadpack\.allowFilter.*PAWL_GIT_MAX_MIB/;

  it("refuses a pack past the limit, and does not download it again at the next poll", async () => {
    const { origin, open, url, server } = configured(await served(), NO_FILTER);
    const commit = origin.commit({ ...FILES, ...OTHERS });
    const repo = await open(url, LIMIT);
    await expect(repo.tree(commit)).rejects.toThrow(REFUSAL);
    server.requests.length = 0;
    await expect(repo.tree(commit)).rejects.toThrow(REFUSAL);
    expect(server.requests).toEqual([]);
    await expect((await open(url, { PAWL_GIT_MAX_MIB: "1G" })).tree(commit)).rejects.toThrow("a whole number of MiB");
  });

  it.skipIf(noSshd)("refuses it over ssh too", async () => {
    const { origin, open } = configured(await overSsh(), NO_FILTER);
    await expect((await open(undefined, undefined, LIMIT)).tree(origin.commit(OTHERS))).rejects.toThrow(REFUSAL);
  });

  it("does not guess about history that lies past the limit", async () => {
    const { origin, open, url } = configured(await served(), NO_FILTER);
    const first = origin.commit({ a: "1" });
    origin.commit({ video: noise("video", 2 * MIB) });
    origin.commit({ video: null });
    const tip = addCommits(origin, 20)[19];
    const repo = await open(url, LIMIT);
    expect(await repo.relation(tip, first)).toBe("unknown");
    expect(await repo.commitsSince(first, tip)).toMatchObject([{ id: tip }]);
  });

  it("reads large files and their deltas from a pack of several megabytes", async () => {
    const { origin, open } = configured(await served(), NO_FILTER);
    const versions = [0, 1, 2].map((n) => noise("video", 5 * MIB).fill(n, n * MIB, n * MIB + 500));
    const commits = versions.map((video) => origin.commit({ video }));
    git(origin.bare, "repack", "-adq");
    const repo = await open();
    for (const n of [2, 1, 0]) expect(versions[n].equals(await (await repo.tree(commits[n])).read("video"))).toBe(true);
  });
});
