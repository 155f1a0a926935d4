import { randomUUID } from "node:crypto";
import { appendFile } from "node:fs/promises";
import type { Diagnostic } from "../api/diagnostic.ts";
import type { Environment } from "../git/index.ts";
import { count, safeText } from "../status/plain-text.ts";

/** A step shows ten annotations of each severity. The others are for the verdict, and for what went wrong beside it. */
const MOST_DIAGNOSTICS = 7;
/** GitHub drops a larger summary whole. */
export const SUMMARY_BYTES = 1024 * 1024;

const SEVERITIES = ["error", "warning", "notice"] as const;

/** The ways in which a step speaks to an Actions runner. */
export class Runner {
  readonly #env: Environment;
  readonly #write: (text: string) => void;

  constructor(env: Environment, write: (text: string) => void) {
    this.#env = env;
    this.#write = write;
  }

  log(text: string): void {
    this.#write(`${safeText(text.trimEnd())}\n`);
  }

  say(severity: Diagnostic["severity"], message: string): void {
    this.#annotate({ severity, code: "", message });
  }

  annotate(diagnostics: readonly Diagnostic[]): void {
    for (const severity of SEVERITIES) {
      const found = diagnostics.filter((one) => one.severity === severity);
      for (const diagnostic of found.slice(0, MOST_DIAGNOSTICS)) this.#annotate(diagnostic);
      const more = found.length - MOST_DIAGNOSTICS;
      if (more > 0) this.say(severity, `The log and the job summary have ${count(more, `more ${severity}`)}.`);
    }
  }

  #annotate({ severity, code, message, file, line, column }: Diagnostic): void {
    const properties = Object.entries({ file, line, col: column, title: `pawl ${code}`.trim() })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${String(value).replace(/[%\r\n:,]/g, encodeURIComponent)}`);
    this.#write(
      `::${severity} ${properties.join(",")}::${safeText(message).replace(/[%\r\n]/g, encodeURIComponent)}\n`,
    );
  }

  async setOutputs(outputs: Readonly<Record<string, string | boolean>>): Promise<void> {
    const end = randomUUID();
    const blocks = Object.entries(outputs).map(([name, value]) => `${name}<<${end}\n${value}\n${end}\n`);
    if (this.#env.GITHUB_OUTPUT) await appendFile(this.#env.GITHUB_OUTPUT, blocks.join(""));
  }

  async summarize(markdown: string): Promise<void> {
    if (this.#env.GITHUB_STEP_SUMMARY) await appendFile(this.#env.GITHUB_STEP_SUMMARY, markdown);
  }
}
