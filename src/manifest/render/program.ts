import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { MAX_FILE_BYTES, MAX_RENDER_SECONDS } from "../findings/limits.ts";
import type { Environment } from "./renderer.ts";

export type Exit =
  | { readonly type: "done"; readonly stdout: Buffer; readonly said: string }
  | { readonly type: "failed"; readonly said: string }
  | { readonly type: "missing" };

export interface Invocation {
  readonly cwd: string;
  /** All that the program gets, apart from `PATH`. */
  readonly env: Environment;
  readonly input?: string;
  /** In bytes. Only Linux enforces it. */
  readonly memory?: number;
}

/** What a shell exits with. */
const NOT_FOUND = 127;

/** Runs one of the user's programs, within the limits of time and output. */
export function runProgram(program: string, args: readonly string[], invocation: Invocation): Promise<Exit> {
  const { cwd, env, input } = invocation;
  const memory = process.platform === "linux" ? invocation.memory : undefined;
  // Go reserves far more address space than it uses, so the limit is on data. A lower one that is in force stays.
  const limited = ["-c", `ulimit -d ${(memory ?? 0) / 1024} 2>/dev/null; exec "$@"`, "sh", program, ...args];
  // Relative entries would let a file of the repository stand in for a program.
  const PATH = process.env.PATH?.split(delimiter).filter(isAbsolute).join(delimiter);
  const limits = { maxBuffer: MAX_FILE_BYTES, timeout: MAX_RENDER_SECONDS * 1000, killSignal: "SIGKILL" } as const;
  return new Promise((resolve) => {
    const options = { ...limits, encoding: "buffer", cwd, env: { ...env, PATH } } as const;
    const child = execFile(memory ? "/bin/sh" : program, memory ? limited : args, options, (error, stdout, stderr) => {
      const said = String(stderr).replaceAll(`${cwd}/`, "").replaceAll(cwd, ".");
      if (!error) resolve({ type: "done", stdout, said });
      else if (error.code === (memory ? NOT_FOUND : "ENOENT")) resolve({ type: "missing" });
      else if (memory && /^(fatal error|runtime): .*(out of|cannot allocate) memory/m.test(said)) {
        resolve({ type: "failed", said: `It went over the limit of ${memory / 2 ** 30} GiB of memory.` });
      } else if (error.killed || error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") {
        const limit = `${MAX_RENDER_SECONDS} seconds or ${MAX_FILE_BYTES / 2 ** 20} MiB`;
        resolve({ type: "failed", said: `It went over the limit of ${limit}.` });
      } else resolve({ type: "failed", said: said || `It ended with ${error.signal ?? error.code}.` });
    });
    // A program that fails before it has read its input says why on its own.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Runs `work` in a new folder that holds just these files, and removes it afterwards. */
export async function inPrivateFolder<T>(
  files: Iterable<readonly [string, Uint8Array | string]>,
  work: (root: string) => Promise<T>,
): Promise<T> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pawl-render-")));
  try {
    for (const [path, content] of files) writeFileSync(placeIn(root, path), content, { flag: "wx" });
    return await work(root);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** The full path for a new file under `root`, whose folder then exists. */
export function placeIn(root: string, path: string): string {
  const target = join(root, path);
  if (/^\.\.([\\/]|$)/.test(relative(root, target))) throw new Error(`${path} is outside the repository`);
  mkdirSync(dirname(target), { recursive: true });
  return target;
}

export function oneLine(said: string): string {
  return said.replace(/\s+/g, " ").trim().slice(0, 2000);
}
