import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { pipeline } from "node:stream/promises";
import { git, type TestRepository } from "../support/git.ts";
import { scaled } from "./measure.ts";

/** Four status commits for each of a hundred commits on each working day. */
export const YEAR = scaled(100_000);
const SMALL_FILE_BYTES = 5 * 2 ** 10;
const FILES_PER_FOLDER = 20;

type Script = Iterable<string | Buffer>;

async function importInto({ bare }: TestRepository, script: Script) {
  const child = spawn("git", ["-c", "core.compression=1", "fast-import", "--quiet"], {
    cwd: bare,
    stdio: ["pipe", "ignore", "inherit"],
  });
  const [[code]] = await Promise.all([once(child, "close"), pipeline(script, child.stdin)]);
  assert.equal(code, 0);
}

function* data(content: string | Buffer): Script {
  yield `data ${Buffer.byteLength(content)}\n`;
  yield content;
}

function* commit(branch: string, message: string, from?: string): Script {
  yield `commit refs/heads/${branch}\ncommitter Test <test@example.com> ${Math.floor(Date.now() / 1000)} +0000\n`;
  yield* data(message);
  if (from) yield `from ${from}\n`;
}

function* file(path: string, content: string | Buffer): Script {
  yield `M 644 inline ${path}\n`;
  yield* data(content);
}

/** Adds so many MiB that do not compress: half in files of 1 MiB, and half in files of 5 KiB, twenty to a folder. */
export function addFiles(repository: TestRepository, mebibytes: number) {
  const half = scaled(mebibytes / 2);
  function* script() {
    yield* commit("main", "Add what pawl does not read", repository.tip("main"));
    for (let n = 0; n < half; n++) yield* file(`assets/${n}.bin`, randomBytes(2 ** 20));
    for (let n = 0; n < (half * 2 ** 20) / SMALL_FILE_BYTES; n++) {
      const folder = Math.floor(n / FILES_PER_FOLDER);
      yield* file(`services/${folder % 100}/${folder}/${n}.dat`, randomBytes(SMALL_FILE_BYTES));
    }
  }
  return importInto(repository, script());
}

/** Adds commits that each change one file, and a branch at every tenth. */
export function addHistory(repository: TestRepository, commits: number) {
  function* script() {
    for (let n = 0; n < commits; n++) {
      yield* commit("main", `Change ${n}`, n === 0 ? repository.tip("main") : undefined);
      yield* file(`notes/${n % 50}.txt`, `${n}`);
      if (n % 10 === 0) yield `reset refs/heads/topic-${n}\nfrom refs/heads/main\n`;
    }
  }
  return importInto(repository, script());
}

/** Repeats the last commit of a status branch, each time with another `status.json`, and ends on the files it had. */
export function addStatusCommits(repository: TestRepository, branch: string, commits: number) {
  const [message, status] = [
    git(repository.bare, "log", "-1", "--format=%B", branch),
    repository.file(branch, "status.json"),
  ];
  function* script() {
    for (let left = commits - 1; left >= 0; left--) {
      yield* commit(branch, message, left === commits - 1 ? repository.tip(branch) : undefined);
      yield* file("status.json", left === 0 ? status : `${status}${left}`);
    }
  }
  return importInto(repository, script());
}
