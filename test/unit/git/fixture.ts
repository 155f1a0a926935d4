import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openRepository, type Tree } from "../../../src/git/index.ts";
import { git, TestRepository } from "../../support/git.ts";
import { type GitServerOptions, SSHD, serveGit, serveSsh } from "../../support/servers/git-server.ts";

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

export const noSshd = !existsSync(SSHD) && process.env.CI !== "true";

export async function overSsh(options?: Parameters<typeof serveSsh>[1]) {
  const local = repository();
  const sshd = await serveSsh(local.origin.root, options);
  onTestFinished(sshd.close);
  const url = sshd.url + local.origin.bare;
  const open = (at = url, command = sshd.command(), env = {}) => local.open(at, { GIT_SSH_COMMAND: command, ...env });
  return { ...local, sshd, url, open };
}

export function configured<T extends { origin: TestRepository }>(site: T, settings: Record<string, string>): T {
  for (const [name, value] of Object.entries(settings)) git(site.origin.bare, "config", name, value);
  return site;
}

export const NO_FILTER = { "uploadpack.allowFilter": "false" };

/** Each takes another way through the protocol. */
export const SERVERS = {
  http: served,
  "http with no filter": async () => configured(await served(), NO_FILTER),
  ssh: overSsh,
  "ssh with the older protocol": () => overSsh({ protocolVersion: 1 }),
};

/** Bytes that do not compress. */
export const noise = (seed: string, size = 100_000) =>
  createHash("shake256", { outputLength: size }).update(seed).digest();

export async function contents(tree: Tree, folder = "") {
  const files: Record<string, string> = {};
  for (const { path, type } of await tree.list(folder)) {
    if (type === "folder") Object.assign(files, await contents(tree, path));
    else if (type !== "submodule") files[path] = Buffer.from(await tree.read(path)).toString();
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
