import { describe, expect, it } from "vitest";
import type { Commit } from "../../../src/git/index.ts";
import { git } from "../../support/git.ts";
import { addCommits, contents, repository, served } from "./fixture.ts";

const subjects = (commits: readonly Commit[]) => commits.map(({ message }) => message.trim());

describe("history", () => {
  it("is fetched as far as a question needs", async () => {
    const { origin, open } = await served();
    const commits = addCommits(origin, 200);
    const repo = await open();
    expect(subjects(await repo.commitsSince(commits[197], commits[199]))).toEqual(["Step 199", "Step 198"]);
    expect(await repo.relation(commits[3], commits[199])).toBe("older");
    expect(await repo.relation(commits[199], commits[3])).toBe("newer");
    expect(await repo.relation(commits[3], commits[3])).toBe("same");
    expect(await repo.commitsSince(commits[3], commits[199])).toHaveLength(196);
    expect(await repo.commitsSince(commits[199], commits[3])).toEqual([]);
    expect(subjects(await repo.commitsSince(undefined, commits[9]))).toEqual(["Step 9"]);
  });

  it("counts a merged branch's commits, and none from before it forked", async () => {
    const { origin, open } = await served();
    addCommits(origin, 30);
    git(origin.work, "pull", "-q", "origin", "main");
    git(origin.work, "checkout", "-q", "-b", "topic");
    origin.commit({ topic: "1" }, "On the topic");
    const applied = addCommits(origin, 100)[99];
    git(origin.work, "checkout", "-q", "main");
    git(origin.work, "pull", "-q", "origin", "main");
    git(origin.work, "merge", "-m", "Merge", "topic");
    expect(subjects(await (await open()).commitsSince(applied, origin.push()))).toEqual(["Merge", "On the topic"]);
  });

  it.each(["still there", "collected"])("offers only the tip after a force-push, with the old one %s", async (fate) => {
    const { origin, open } = await served();
    const root = origin.commit({ a: "1" });
    const applied = origin.commit({ a: "2" }, "Consent");
    git(origin.work, "reset", "-q", "--hard", root);
    origin.commit({ a: "3" }, "Consent");
    const tip = origin.commit({ a: "4" }, "Tip");
    if (fate === "collected") git(origin.bare, "gc", "-q", "--prune=now");
    for (const repo of [await open(), await open(origin.bare)]) {
      expect(await repo.relation(tip, applied)).toBe("unrelated");
      expect(subjects(await repo.commitsSince(applied, tip))).toEqual(["Tip"]);
    }
  });

  it("does not guess beyond the end of a shallow clone", async () => {
    const { origin, open } = repository();
    const commits = addCommits(origin, 5);
    git(origin.root, "clone", "-q", "--depth=2", `file://${origin.bare}`, "shallow");
    const repo = await open(`${origin.root}/shallow`);
    expect(await repo.relation(commits[4], commits[3])).toBe("newer");
    expect(await repo.relation(commits[4], commits[0])).toBe("unknown");
    expect(subjects(await repo.commitsSince(commits[0], commits[4]))).toEqual(["Step 4"]);
  });
});

describe("a merge", () => {
  const lines = (first: string, last: string) => `${first}\n2\n3\n4\n5\n${last}\n`;

  async function forked(ours: Record<string, string | null>, theirs: Record<string, string | null>, ahead = 1) {
    const { origin, open } = await served();
    origin.commit({ both: lines("1", "6"), "old/a": "a", "old/b": "b", kept: "k" });
    git(origin.work, "checkout", "-q", "-b", "topic");
    const head = origin.commit(theirs, "Theirs");
    git(origin.work, "checkout", "-q", "main");
    origin.commit(ours, "Ours");
    const base = addCommits(origin, ahead)[ahead - 1];
    const byGit = () => origin.files(git(origin.bare, "merge-tree", "--write-tree", base, head));
    return { byGit, merge: async () => contents(await (await open()).mergeTree(base, head)) };
  }

  it.each([
    ["edits to one file", { both: lines("x", "6") }, { both: lines("1", "y"), "new/c": "c" }, 80],
    ["a removed folder", { kept: "l" }, { old: null }, 1],
    ["a folder emptied from both sides", { "old/a": null }, { "old/b": null }, 1],
    ["a file added to a removed folder", { old: null }, { "old/c": "c" }, 1],
    ["a folder added on both sides", { "new/a": "a" }, { "new/b": "b", "new/a": "a" }, 1],
    ["names that git sorts in its own way", { kept: "l" }, { old: null, "a.b": "c", "a/b": "c" }, 1],
    ["text with no last newline", { both: lines("é", "6") }, { both: lines("1", "y").trimEnd() }, 1],
    ["a removed file", { both: "x" }, { kept: null, "old/a": "z" }, 1],
  ])("gives what git gives for %s", async (_, ours, theirs, ahead) => {
    const { merge, byGit } = await forked(ours, theirs, ahead);
    expect(await merge()).toEqual(byGit());
  });

  it("does not follow a rename, and says so instead of dropping the edit", async () => {
    const { merge } = await forked({ both: null, moved: lines("1", "6") }, { both: lines("1", "y") });
    await expect(merge()).rejects.toThrow("both changed both; merge or rebase the branch first");
  });

  it.each([
    ["a file and a folder of one name", { new: "a" }, { "new/a": "a" }, "new"],
    ["an edit in a removed folder", { old: null }, { "old/a": "z" }, "old/a"],
    ["two files of one name", { new: "a" }, { new: "b" }, "new"],
    ["edits to a binary file", { both: lines("\0", "6") }, { both: lines("1", "y") }, "both"],
  ])("finds a conflict in %s", async (_, ours, theirs, file) => {
    const { merge, byGit } = await forked(ours, theirs);
    expect(byGit).toThrow();
    await expect(merge()).rejects.toThrow(`both changed ${file};`);
  });

  it("names the files in conflict", async () => {
    const { merge } = await forked({ both: lines("x", "6"), kept: null }, { both: lines("y", "6"), kept: "l" });
    await expect(merge()).rejects.toThrow("both changed both, kept");
  });
});
