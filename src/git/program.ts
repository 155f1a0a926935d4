import { spawn } from "node:child_process";
import { codeOf, GitFailure, reasonOf } from "./failure.ts";
import type { Environment } from "./repository.ts";

export interface ProgramContext {
  readonly env: Environment;
  readonly signal?: AbortSignal;
}

export interface ProgramResult {
  readonly ok: boolean;
  readonly stdout: Buffer;
  readonly stderr: string;
}

/** Git sets these for its hooks. They would turn a command to another repository than the one that was named. */
const REDIRECTING = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|QUARANTINE_PATH|NAMESPACE|PROTOCOL)$/;

export function runProgram(
  [program, ...args]: readonly [string, ...string[]],
  { env, signal }: ProgramContext,
  input: Buffer | string = "",
): Promise<ProgramResult> {
  const inherited = Object.entries({ PATH: process.env.PATH, ...env }).filter(([name]) => !REDIRECTING.test(name));
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { env: { ...Object.fromEntries(inherited), LC_ALL: "C" }, signal });
    const stdout: Buffer[] = [];
    let stderr = "";
    child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => {
      stderr += chunk.toString();
    });
    // A program that ends without reading its input says why in its own output.
    child.stdin.on("error", () => {}).end(input);
    child.on("close", (code) => resolve({ ok: code === 0, stdout: Buffer.concat(stdout.splice(0)), stderr }));
    child.on("error", (cause) =>
      reject(
        codeOf(cause) === "ENOENT"
          ? new GitFailure("unsupported", `${program} is not installed; only an HTTP(S) repository works without it`)
          : new GitFailure("unreachable", `${program} did not finish: ${reasonOf(cause)}`, { cause }),
      ),
    );
  });
}
