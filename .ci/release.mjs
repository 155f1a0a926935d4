// Tags the built package, so that neither the Action nor npm has anything to install. The tag's commit is a child of
// HEAD and on no branch. Nothing is pushed, and the checkout stays as it is.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

// npm builds a git dependency that has scripts, and the tag has no source to build.
const {
  scripts: _scripts,
  devDependencies: _tools,
  ...manifest
} = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

function run(program, args, options = {}) {
  return execFileSync(program, args, { cwd: root, encoding: "utf8", stdio: "pipe", ...options }).trim();
}

function git(...args) {
  return run("git", args);
}

/** Builds in the folder `stage`, and returns the tree of the release. */
function buildTree(stage) {
  const work = join(stage, "work");
  run(process.execPath, [".ci/build.mjs", join(work, "dist")]);
  writeFileSync(join(work, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  const env = {
    ...process.env,
    GIT_DIR: git("rev-parse", "--absolute-git-dir"),
    GIT_WORK_TREE: work,
    GIT_INDEX_FILE: join(stage, "index"),
  };
  run("git", ["add", "--force", "."], { cwd: work, env });
  const built = git("ls-tree", run("git", ["write-tree"], { cwd: work, env }));
  const sources = manifest.files.filter((name) => name !== "dist");
  const committed = git("ls-tree", "HEAD", "action.yml", "README.md", ...sources);
  return run("git", ["mktree"], { input: `${built}\n${committed}\n` });
}

function release(stage, [tag = `v${manifest.version}`, ...rest]) {
  if (rest.length > 0 || !/^\w+([.-]\w+)*$/.test(tag)) throw new Error("Name one tag, as in: npm run release -- v1");
  const changes = git("status", "--short", "--untracked-files=normal");
  if (changes) throw new Error(`A release is made from a commit. Commit or remove these changes first:\n${changes}`);
  if (git("tag", "--list", tag)) {
    throw new Error(`The tag ${tag} exists. Name another, or delete it with: git tag --delete ${tag}`);
  }
  const message = `Release ${tag}`;
  git(
    "tag",
    "--annotate",
    "--message",
    message,
    tag,
    git("commit-tree", "-p", "HEAD", "-m", message, buildTree(stage)),
  );
  console.log(`Tagged ${tag}. To publish it: git push origin ${tag}`);
}

const stage = mkdtempSync(join(tmpdir(), "pawl-release-"));
try {
  release(stage, process.argv.slice(2));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(stage, { recursive: true, force: true });
}
