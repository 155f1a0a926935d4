import { execFileSync, spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { git } from "../../support/git.ts";
import { configured, contents, NO_FILTER, served } from "./fixture.ts";

const SIZE = 150;
const place = fc.integer({ min: 0, max: SIZE - 1 });
/** How far back a commit's parents are: mostly a line, with forks and merges. */
const parents = fc.array(fc.oneof({ weight: 5, arbitrary: fc.constant(1) }, fc.integer({ min: 2, max: 40 })), {
  minLength: 1,
  maxLength: 2,
});
const histories = fc.record({
  shape: fc.array(parents, { minLength: SIZE, maxLength: SIZE }),
  questions: fc.array(fc.tuple(place, place), { minLength: 4, maxLength: 4 }),
});

const cases = fc
  .sample(histories, { seed: 1, numRuns: 3, unbiased: true })
  .flatMap((history) => [{}, NO_FILTER].map((settings) => ({ ...history, settings })));

it.each(cases)(
  "agrees with git on random history %#, whatever it has fetched before",
  async ({ shape, questions, settings }) => {
    const { origin, open } = configured(await served(), settings);
    const script = shape.map((steps, n) => {
      const marks = n === 0 ? [] : [...new Set(steps.map((back) => Math.max(1, n + 1 - back)))];
      const links = marks.map((mark, index) => `${index === 0 ? "from" : "merge"} :${mark}\n`).join("");
      const heading = `commit refs/heads/b${n}\nmark :${n + 1}\ncommitter T <t@example.com> ${1_700_000_000 + n} +0000`;
      return `${heading}\ndata <<.\n${n}\n.\n${links}M 644 inline f${n % 4}\ndata <<.\n${n}\n.\n`;
    });
    execFileSync("git", ["fast-import", "--quiet"], { cwd: origin.bare, input: script.join("") });
    const ids = git(origin.bare, "rev-parse", ...shape.map((_, n) => `b${n}`)).split("\n");
    const range = (from: string, to: string) =>
      git(origin.bare, "rev-list", `${from}..${to}`).split("\n").filter(Boolean);

    const repo = await open();
    for (const [from, to] of questions.map((pair) => pair.map((n) => ids[n]))) {
      const [added, lost] = [range(from, to), range(to, from)];
      const forward = added.length > 0 ? "newer" : "same";
      const backward = added.length > 0 ? "unrelated" : "older";
      const relation = lost.length > 0 ? backward : forward;
      const since = (await repo.commitsSince(from, to)).map(({ id }) => id);
      expect(since.sort()).toEqual(relation === "unrelated" ? [to] : added.sort());
      expect(await repo.relation(to, from)).toBe(relation);
      expect(await contents(await repo.tree(from))).toEqual(origin.files(from));

      const byGit = spawnSync("git", ["merge-tree", "--write-tree", from, to], { cwd: origin.bare, encoding: "utf8" });
      const forks = git(origin.bare, "merge-base", "--all", from, to).split("\n");
      const merged = repo.mergeTree(from, to).then((tree) => tree.idAt(""));
      if (forks.length > 1) await expect(merged).rejects.toThrow("without git's help");
      else if (byGit.status === 0) expect(await merged).toBe(byGit.stdout.trim());
      else await expect(merged).rejects.toThrow("both changed");
    }
  },
);
