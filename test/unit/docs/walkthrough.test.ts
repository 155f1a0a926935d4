import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { blocksOf, guide, read } from "../../support/guides/pages.ts";
import { Terminal } from "../../support/guides/terminal.ts";
import { ROOT } from "../../support/pawl.ts";

it("the guide that needs no cluster runs as written, and prints what it shows", async () => {
  const terminal = await Terminal.open(expect);
  await terminal.follow(guide("simulation"));
  expect(await terminal.run("pawl status --simulate")).toContain("Converged");
});

it("every guide is followed by a test", () => {
  const tests = read("test/cluster/guides.test.ts") + read("test/unit/docs/walkthrough.test.ts");
  const isFollowed = (file) => tests.includes(`.follow(guide("${file.replace(".md", "")}")`);
  expect(readdirSync(join(ROOT, "docs/guides")).filter((file) => !isFollowed(file))).toEqual([]);
});

it("the README's plan is the first guide's, which is checked against a cluster", () => {
  const [plan] = blocksOf(read("README.md")).filter(({ language }) => language === "text");
  expect(blocksOf(guide("helm-release"))).toContainEqual(plan);
});

it.for([
  ["a command that fails", "```sh\nfalse && true\ntrue\n```\n"],
  ["another exit code", "```sh\ntrue   # exits with 1\n```\n"],
  ["other output", "```sh\necho a; echo b; echo c\n```\n```text\na\nc\n```\n"],
  ["output in another order", "```sh\necho a; echo b\n```\n```text\nb\n…\na\n```\n"],
])("a page with %s would not pass", async ([, page]) => {
  const strict = Object.assign((...args) => expect(...args), { soft: expect });
  await expect((await Terminal.open(strict)).follow(page)).rejects.toThrow(/expected/);
});
