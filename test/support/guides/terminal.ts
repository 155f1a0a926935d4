import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { GIT_ENVIRONMENT } from "../git.ts";
import { builtCommand, scratch } from "../pawl.ts";
import { blocksOf } from "./pages.ts";

/** A command that hangs is ended before its test is, so that the failure shows what it printed. */
const HUNG = "200s";

const literal = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

/** Without what differs from run to run: ids, times, durations, and so the width of columns. */
function steady(text: string): string {
  return text
    .replace(/\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*|\b\d\d:\d\d:\d\d\b|\b\d{8}-\d{6}\b/g, "TIME")
    .replace(/\b[\d.]+ ?m?s\b/g, "DURATION")
    .replace(/\b[0-9a-f]{7,}\b/g, "ID")
    .replace(/[ \t]+/g, " ")
    .replace(/^ | $/gm, "");
}

/** An excerpt is whole lines that follow each other. `…` stands for any text, or on a line of its own for any lines. */
function patternOf(excerpt: string): RegExp {
  const lines = steady(excerpt).trimEnd().split("\n");
  const parts = lines.map((line) => (line === "…" ? "(?:.*\\n)*?" : `${literal(line).replaceAll("…", ".*")}\\n`));
  return new RegExp(`^${parts.join("")}`, "m");
}

function swap(text: string, pairs: string[][]): string {
  if (pairs.length === 0) return text;
  const words = new Map(pairs.map(([from, to]) => [from, to]));
  const any = [...words.keys()].sort((a, b) => b.length - a.length).map(literal);
  return text.replace(new RegExp(`(?<!\\w)(?:${any.join("|")})(?!\\w)`, "g"), (word) => words.get(word));
}

/** A reader's shell, with the built command on its PATH, an empty home, and none of our environment. */
export class Terminal {
  readonly home = scratch("reader");
  cwd = this.home;
  env: Record<string, string> = { ...GIT_ENVIRONMENT, HOME: this.home, TMPDIR: this.home };
  /** What the page's example names, such as a namespace or a host, stand for in this test. */
  names: Record<string, string> = {};

  static async open(expect): Promise<Terminal> {
    const [terminal, bin] = [new Terminal(expect), scratch("bin")];
    const script = `#!/bin/sh\nexec '${process.execPath}' '${await builtCommand()}' "$@"\n`;
    writeFileSync(join(bin, "pawl"), script, { mode: 0o755 });
    terminal.env.PATH = bin + delimiter + process.env.PATH;
    return terminal;
  }

  constructor(readonly expect) {}

  /** Every line must succeed, unless the last is followed by `# exits with N`. Returns what they print. */
  async run(commands: string): Promise<string> {
    const where = join(scratch("shell"), "cwd");
    const lines = commands.trimEnd().split("\n");
    const code = Number(/# exits with (\d+)$/.exec(lines.at(-1))?.[1] ?? 0);
    const preamble = `exec 2>&1; trap 'pwd > ${where}' EXIT\n`;
    const script = preamble + swap(lines.join("\n[ $? = 0 ] || exit 99\n"), Object.entries(this.names));
    const result = await new Promise<{ code: unknown; output: string }>((resolve) => {
      const options = { cwd: this.cwd, env: this.env };
      const done = (error, output) => resolve({ code: error ? error.code : 0, output });
      execFile("timeout", [HUNG, "bash", "-c", script], options, done).stdin.end();
    });
    this.expect(result.code, `${commands}\n${result.output}`).toBe(code);
    this.cwd = readFileSync(where, "utf8").trim();
    const examples = Object.entries(this.names).map((pair) => pair.reverse());
    return swap(result.output, examples);
  }

  edit(file: string, before: string, after: string): void {
    const text = readFileSync(join(this.cwd, file), "utf8");
    this.expect(text).toContain(before);
    writeFileSync(
      join(this.cwd, file),
      text.replace(before, () => after),
    );
  }

  /**
   * Does what a page says. An `sh` block is run, and a `text` block must be an excerpt of what that printed. A `yaml` or
   * `diff` block that begins with `# FILE` is written into that file. `<!-- meanwhile: NAME -->` calls one of `events`,
   * for what the page only describes, such as a fault.
   */
  async follow(markdown: string, events = {}): Promise<void> {
    let [commands, output] = ["", ""];
    for (const { language, text } of blocksOf(markdown)) {
      const [, file, body] = /^# (\S+\.yaml)\n(.*)/s.exec(text) ?? [];
      const side = (sign: string) => body.replace(new RegExp(`^[^ \\n${sign}].*\\n`, "gm"), "").replace(/^./gm, "");
      if (language === "sh") [commands, output] = [text, await this.run(text)];
      else if (language === "comment") await events[text.replace("meanwhile: ", "")]();
      else if (language === "diff") this.edit(file, side("-"), side("+"));
      else if (file) writeFileSync(join(this.cwd, file), swap(body, Object.entries(this.names)));
      else if (language === "text")
        this.expect
          .soft(patternOf(text).test(steady(output)), `${commands}printed\n${output}and not\n${text}`)
          .toBe(true);
    }
  }
}
