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

type Command = readonly [string, ...string[]];

export function startProgram([program, ...args]: Command, { env, signal }: ProgramContext, extra: Environment = {}) {
  const inherited = Object.entries({ PATH: process.env.PATH, ...env }).filter(([name]) => !REDIRECTING.test(name));
  const child = spawn(program, args, { env: { ...Object.fromEntries(inherited), ...extra, LC_ALL: "C" }, signal });
  // A program that ends without reading its input says why in its own output.
  child.stdin.on("error", () => {});
  return child;
}

export function programFailure(program: string, cause: unknown): GitFailure {
  return codeOf(cause) === "ENOENT"
    ? new GitFailure("unsupported", `${program} is not installed; only an HTTP(S) repository works without it`)
    : new GitFailure("unreachable", `${program} did not finish: ${reasonOf(cause)}`, { cause });
}

export function runProgram(command: Command, context: ProgramContext): Promise<ProgramResult> {
  return new Promise((resolve, reject) => {
    const child = startProgram(command, context);
    const stdout: Buffer[] = [];
    let stderr = "";
    child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => {
      stderr += chunk.toString();
    });
    child.stdin.end();
    child.on("close", (code) => resolve({ ok: code === 0, stdout: Buffer.concat(stdout), stderr }));
    child.on("error", (cause) => reject(programFailure(command[0], cause)));
  });
}
