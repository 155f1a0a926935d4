import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const GIT_ENVIRONMENT = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  // Or each commit would start one more process.
  GIT_CONFIG_PARAMETERS: "'maintenance.auto=false'",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

function run(directory: string, args: readonly string[]): string {
  return execFileSync("git", args, {
    cwd: directory,
    env: { ...process.env, ...GIT_ENVIRONMENT },
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 1 << 28,
  });
}

/** Runs the real git, free of the user's configuration, and returns its trimmed output. */
export function git(directory: string, ...args: string[]): string {
  return run(directory, args).trim();
}

/** A bare repository with default branch `main`, and a user's clone that pushes to it. */
export class TestRepository {
  /** A temporary folder that holds both, and anything else that a test puts there. */
  readonly root = mkdtempSync(join(tmpdir(), "pawl-git-"));
  readonly bare = join(this.root, "origin.git");
  readonly work = join(this.root, "work");

  constructor() {
    git(this.root, "init", "-q", "--bare", "-b", "main", this.bare);
    // As on every forge.
    appendFileSync(join(this.bare, "config"), "[uploadpack]\nallowFilter = true\n[receive]\nautogc = false\n");
    git(this.root, "init", "-q", "-b", "main", this.work);
    git(this.work, "remote", "add", "origin", this.bare);
  }

  /** Writes files in the clone (null deletes one), commits, pushes the current branch, and returns the commit. */
  commit(files: Record<string, string | Uint8Array | null>, message = "Change"): string {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.work, name);
      mkdirSync(dirname(path), { recursive: true });
      if (content === null) rmSync(path, { recursive: true });
      else writeFileSync(path, content);
    }
    git(this.work, "add", "-A");
    git(this.work, "commit", "-q", "--allow-empty", "-m", message);
    return this.push();
  }

  revert(commit = "HEAD"): string {
    git(this.work, "revert", "--no-edit", commit);
    return this.push();
  }

  /** Pushes the clone's current branch, by force if need be. */
  push(): string {
    git(this.work, "push", "-q", "--force", "origin", "HEAD");
    return git(this.work, "rev-parse", "HEAD");
  }

  /** A branch's commit in the bare repository, if it has the branch. */
  tip(branch: string): string | undefined {
    return git(this.bare, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`) || undefined;
  }

  file(ref: string, path: string): string {
    return run(this.bare, ["cat-file", "blob", `${ref}:${path}`]);
  }

  files(ref: string): Record<string, string> {
    const paths = run(this.bare, ["ls-tree", "-rz", "--name-only", ref]).split("\0").filter(Boolean);
    return Object.fromEntries(paths.map((path) => [path, this.file(ref, path)]));
  }

  /** Commit subjects, newest first. */
  log(ref: string): string[] {
    return git(this.bare, "log", "--format=%s", ref).split("\n");
  }

  remove(): void {
    rmSync(this.root, { recursive: true, force: true });
  }
}
