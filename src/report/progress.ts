import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { InstanceReport, Standing, WorkloadReport } from "../api/plan.ts";
import { worstFirst } from "../status/health.ts";
import { isFinished } from "../status/history.ts";
import { safeLine, safeText, shorten } from "../status/plain-text.ts";
import { phaseSpan } from "./lines.ts";
import { type Line, paint, type Span, type Style, textOf, toned } from "./style.ts";

export interface Screen extends Style {
  readonly columns: number;
  readonly rows: number;
}

const MOST_DOTS = 20;

/** What is not at rest, in lines that do not wrap, so that the caller can erase them by their count. */
export function progressView(standing: Standing, screen: Screen): string[] {
  const busy = worstFirst(standing.workloads, ({ phase }) => phase).filter((report) => report.phase !== "Converged");
  const objects = standing.objects.filter((object) => object.phase !== "Converged");
  const settled = (all: readonly unknown[], open: readonly unknown[], noun: string) =>
    all.length > 0 ? `  ${all.length - open.length}/${all.length} ${noun}` : "";
  const lines: readonly Line[] = [
    [
      phaseSpan(standing.phase),
      toned("dim", settled(standing.workloads, busy, "Workloads") + settled(standing.objects, objects, "objects")),
    ],
    ...busy.flatMap(workloadLines),
    ...standing.operations
      .filter((operation) => !isFinished(operation.phase))
      .map(({ participants, ...operation }) => {
        const done = participants.filter((participant) => participant.done).length;
        const progress = participants.length > 0 ? ` ${done}/${participants.length}` : "";
        return [`  Operation ${keyOf(operation)} `, phaseSpan(operation.phase), progress];
      }),
    ...objects.map((object) => [`  ${describeObject(object)}: ${safeLine(object.message ?? object.phase)}`]),
    ...standing.waits.map((wait) => [`  ${safeLine(wait.message)}`]),
  ];
  // The cursor needs a row of its own, and a line that fills the last column wraps on some terminals.
  const room = Math.max(2, screen.rows - 1);
  const more = [toned("dim", `  … and ${lines.length - room + 1} more lines`)];
  const shown = lines.length > room ? [...lines.slice(0, room - 1), more] : lines;
  return shown.map((line) => paint(clip(line, screen.columns - 1), screen));
}

function workloadLines(report: WorkloadReport): readonly Line[] {
  const present = report.instances.filter(({ state }) => state === "active" || state === "leaving");
  const dots = present.length <= MOST_DOTS && present.length > 0 ? [...present.map(dot), "  "] : [];
  const counts = `${report.available}/${report.replicas} available, ${report.updated}/${report.replicas} up to date`;
  const tone = report.phase === "Stalled" ? "red" : "dim";
  return [
    [`  ${keyOf(report)}  `, ...dots, counts],
    ...report.waits.slice(0, 2).map((wait) => [toned(tone, `    ${safeLine(wait.message)}`)]),
  ];
}

/** The shapes differ as well as the colours, for a terminal that has none. */
function dot({ available, updated, state }: InstanceReport): Span {
  if (state === "leaving") return toned("yellow", "×");
  if (!available) return toned("yellow", "○");
  return updated ? toned("green", "●") : toned("dim", "◐");
}

function clip(line: Line, columns: number): Line {
  let left = columns;
  return line.map((span) => {
    // Characters that may be drawn two columns wide would make the count wrong.
    const narrow = safeText(textOf(span)).replace(/[^\u0020-\u10ff●○◐…]/gu, "?");
    const text = left > 0 ? shorten(narrow, left) : "";
    left -= text.length;
    return typeof span === "string" ? text : toned(span.tone, text);
  });
}
