import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { Download } from "./download.ts";
import { FLUSH } from "./packets.ts";
import { type ProgramContext, programFailure, startProgram } from "./program.ts";

export interface Reply {
  readonly output: Buffer;
  /** What the program said on its standard error, if it ended in failure. */
  readonly failure?: string;
}

/** A running `git upload-pack` or `git receive-pack`, here or behind ssh. It is asked one thing at a time. */
export class Conversation {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #context: ProgramContext;
  /** It says why the program failed, if it did. */
  readonly #ended: Promise<string | undefined>;

  constructor(command: readonly [string, ...string[]], context: ProgramContext, version: 1 | 2) {
    const child = startProgram(command, context, version === 2 ? { GIT_PROTOCOL: "version=2" } : {});
    let stderr = "";
    child.stderr.on("data", (chunk: Buffer) => {
      stderr += chunk.toString();
    });
    this.#ended = new Promise((resolve, reject) => {
      child.on("close", (code) => resolve(code === 0 ? undefined : stderr));
      child.on("error", (cause) => reject(programFailure(command[0], cause)));
    });
    this.#ended.catch(() => {});
    this.#child = child;
    this.#context = context;
  }

  /** Sends a request, and reads up to the next flush. With none, it reads what the program says first. */
  ask(request?: Buffer): Promise<Reply> {
    if (request) this.#child.stdin.write(request);
    return this.#read(flushFinder());
  }

  /** Sends the last request, and reads until the program ends. */
  finish(request: Buffer): Promise<Reply> {
    this.#child.stdin.end(request);
    return this.#read(() => false);
  }

  close(): void {
    this.#child.stdin.end(FLUSH);
    this.#child.stdout.resume();
  }

  #read(isLast: (piece: Buffer) => boolean): Promise<Reply> {
    const { stdout } = this.#child;
    const download = new Download(this.#context.env);
    this.#keepProcessAlive(true);
    return new Promise<Reply>((resolve, reject) => {
      stdout.on("data", (piece: Buffer) => {
        try {
          download.add(piece);
          if (isLast(piece)) resolve({ output: download.bytes });
        } catch (error) {
          reject(error);
          stdout.destroy();
          this.#child.kill();
        }
      });
      stdout.resume();
      this.#ended.then((failure) => resolve({ output: download.bytes, failure }), reject);
    }).finally(() => {
      stdout.pause().removeAllListeners("data");
      this.#keepProcessAlive(false);
    });
  }

  #keepProcessAlive(keep: boolean): void {
    const { stdin, stdout, stderr } = this.#child;
    // A child's pipes are sockets, though Node's types do not say so.
    for (const handle of [this.#child, ...([stdin, stdout, stderr] as Socket[])]) handle[keep ? "ref" : "unref"]();
  }
}

/** Follows packets through the pieces of a stream, until one is a flush or is no packet at all. */
function flushFinder(): (piece: Buffer) => boolean {
  let [header, skip] = ["", 0];
  return (piece) => {
    for (let at = skip; at < piece.length; ) {
      header += piece.toString("latin1", at, ++at);
      if (header === FLUSH || !/^[0-9a-f]*$/i.test(header)) return true;
      if (header.length === 4) [at, header] = [at + Math.max(Number.parseInt(header, 16) - 4, 0), ""];
      skip = at;
    }
    skip -= piece.length;
    return false;
  };
}
