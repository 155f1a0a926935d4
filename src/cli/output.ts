import type { Style } from "../report/index.ts";
import { formatJson } from "../status/json-text.ts";
import { safeText } from "../status/plain-text.ts";

export function print(text: string): void {
  process.stdout.write(text);
}

/** The lines may hold anyone's text. */
export function printLines(lines: readonly string[]): void {
  print(lines.map((line) => `${safeText(line)}\n`).join(""));
}

export function printJson(document: object): void {
  print(formatJson(document));
}

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

/** One line on a terminal that says what a command is busy with. Elsewhere it is silent. */
export function activity(first: string): { say(text: string): void; end(): void } {
  const { stderr } = process;
  const show = (text: string) => void (isTerminal(stderr) && stderr.write(`\r\x1b[K${text}`));
  const say = (text: string) => show(`${safeText(text).slice(0, (stderr.columns || 80) - 2)}…`);
  say(first);
  return { say, end: () => show("") };
}

export function styleOf(stream: NodeJS.WriteStream): Style {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  if (NO_COLOR) return { color: false };
  return { color: FORCE_COLOR ? FORCE_COLOR !== "0" && FORCE_COLOR !== "false" : isTerminal(stream) };
}

/** A reader that has gone, as `head` does, must not kill a rollout or leave its Lease behind. */
export function outliveReaders(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code === "EPIPE" || error.code === "EIO") return;
      process.exitCode = 1;
      if (stream === process.stdout) process.stderr.write(`pawl: cannot write the output: ${error.message}\n`);
    });
  }
}

/** Exits once all output is written, whatever connection or timer is still open. */
export async function exit(): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  await new Promise(setImmediate);
  process.exit();
}

/** Aborts at the first SIGINT or SIGTERM. A second one has its usual effect. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    controller.abort();
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}

export function whenAborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener("abort", resolve)));
}
