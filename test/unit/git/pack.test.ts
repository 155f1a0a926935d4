import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { Pack } from "../../../src/git/pack.ts";
import { git } from "../../support/git.ts";
import { noise, repository } from "./fixture.ts";

it.each([
  ["offsets", ["--delta-base-offset"]],
  ["ids", []],
])("finds every object of a pack whose deltas name their bases by %s", async (_, flags) => {
  const { origin } = repository();
  for (let n = 0; n < 8; n++) {
    const files = {
      empty: "",
      long: Buffer.concat([noise("a", 70_000 * n), noise("b", 200_000)]),
      text: "x\n".repeat(90 + n),
    };
    origin.commit(files, `Step ${n}`);
  }
  git(origin.bare, "tag", "-a", "v1", "-m", "Release", "main");
  const run = (input: Buffer | string, ...args: string[]) =>
    execFileSync("git", args, { cwd: origin.bare, input, maxBuffer: 2 ** 28 });
  const pack = await Pack.open(run("", "pack-objects", "--all", "--stdout", "-q", ...flags));
  const ids = git(origin.bare, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split("\n");
  expect([...pack.index.keys()].sort()).toEqual(ids);

  // Git takes the same objects back, and finds the same ids.
  const written = Pack.of(ids.map((id) => pack.read(id)));
  const [, name] = String(run(written.bytes, "index-pack", "--stdin", "--strict")).split(/\s/);
  expect(git(origin.bare, "verify-pack", "-v", `objects/pack/pack-${name}.idx`).match(/^\w{40}/gm)).toEqual(ids);
});
