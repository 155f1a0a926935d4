import type { Standing } from "../api/plan.ts";
import type { Listener } from "../reconcile/events.ts";
import { logProgress } from "../reconcile/publish/progress.ts";
import { progressView } from "../report/index.ts";
import { isTerminal, styleOf } from "./output.ts";

const FRAME_TIME = 100;

export interface Progress {
  readonly listener: Listener;
  /** Takes the live view off the screen. */
  end(): void;
}

/** Plain lines as things happen, and on a terminal, below them, a view that is redrawn. Trouble goes to standard error. */
export function showProgress(stream: NodeJS.WriteStream): Progress {
  const style = styleOf(stream);
  const live = isTerminal(stream);
  let standing: Standing | undefined;
  let height = 0;
  let frame: NodeJS.Timeout | undefined;

  const erase = () => {
    if (height > 0) stream.write(`\x1b[${height}F\x1b[J`);
    height = 0;
  };
  const draw = () => {
    frame = undefined;
    if (!standing) return;
    const lines = progressView(standing, { ...style, columns: stream.columns || 80, rows: (stream.rows || 24) - 2 });
    erase();
    stream.write(lines.map((line) => `${line}\n`).join(""));
    height = lines.length;
  };
  const above = (target: NodeJS.WriteStream) => (line: string) => {
    erase();
    target.write(`${line}\n`);
  };
  const lines = logProgress(above(stream), style, !live);
  const warnings = logProgress(above(process.stderr), styleOf(process.stderr));
  return {
    listener(event) {
      (event.type === "trouble" ? warnings : lines)(event);
      if (event.type === "round") standing = event.standing;
      if (live) frame ??= setTimeout(draw, FRAME_TIME);
    },
    end() {
      clearTimeout(frame);
      standing = undefined;
      erase();
    },
  };
}
