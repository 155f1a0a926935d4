import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openRepository, type Tree } from "../../../src/git/index.ts";
import { git, TestRepository } from "../../support/git.ts";
import { type GitServerOptions, serveGit } from "../../support/servers/git-server.ts";

export function repository() {
  const origin = new TestRepository();
  onTestFinished(() => origin.remove());
  const cacheDir = join(origin.root, "cache");
  const open = (location = origin.bare, env: Record<string, string> = {}) =>
    openRepository({ location, cacheDir, env: { HOME: origin.root, ...env } });
  return { origin, cacheDir, open };
}

export async function served(options?: GitServerOptions) {
  const local = repository();
  const server = await serveGit(local.origin.root, options);
  onTestFinished(() => server.close());
  const url = `${server.url}/origin.git`;
  return { ...local, server, url, open: (location = url, env = {}) => local.open(location, env) };
}

export async function contents(tree: Tree) {
  const files: Record<string, string> = {};
  for (const { path, type } of tree.entries) {
    if (type !== "submodule") files[path] = Buffer.from(await tree.read(path)).toString();
  }
  return files;
}

/** Adds commits to a branch of the bare repository in one go, and returns them oldest first. */
export function addCommits(origin: TestRepository, count: number, branch = "main") {
  const tip = origin.tip(branch);
  const commits = Array.from(
    { length: count },
    (_, n) =>
      `commit refs/heads/${branch}\ncommitter Test <test@example.com> ${1_700_000_000 + n} +0000\n` +
      `data <<.\nStep ${n}\n.\n${n === 0 && tip ? `from ${tip}\n` : ""}M 644 inline step\ndata <<.\n${n}\n.\n`,
  );
  execFileSync("git", ["fast-import", "--quiet"], { cwd: origin.bare, input: commits.join("") });
  return git(origin.bare, "rev-list", "--reverse", `-${count}`, branch).split("\n");
}

export const setting = (path: string, text: string) => (current: ReadonlyMap<string, string>) => ({
  files: new Map(current).set(path, text),
  message: `Set ${path}`,
});
