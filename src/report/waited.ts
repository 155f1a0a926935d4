import { keyOf } from "../api/names.ts";
import type { Waited } from "../api/waited.ts";
import { stallFacts } from "../status/stall-text.ts";
import { indented, type Line, PLAIN, page, type Style, toned } from "./style.ts";

const ENDINGS = {
  Converged: ["green", "has converged"],
  Stalled: ["red", "has stalled"],
  Held: ["yellow", "is on hold"],
  Progressing: ["yellow", "is not done, and the wait is over"],
} as const;

function counts({ replicas, updated, ready }: Waited): string {
  return `${updated}/${replicas} updated, ${ready}/${replicas} ready`;
}

/** For while it is under way. */
export function waitingLine(waited: Waited): string {
  return `${keyOf(waited)}: ${counts(waited)}; ${waited.why?.message}`;
}

export function waitedText(waited: Waited, style: Style = PLAIN): string {
  const [tone, words] = ENDINGS[waited.phase];
  const head = [toned(tone, `Workload ${keyOf(waited)} ${words}`), `: ${counts(waited)}.`];
  return page([[head, ...indented(reasons(waited))]], style);
}

function reasons({ phase, why }: Waited): readonly Line[] {
  if (!why) return [];
  if (phase === "Stalled") return stallFacts(why).map(({ label, text }) => [`${label}: ${text}`]);
  const doubt = why.code === "NotSeen" ? ". Is `pawl run` running, or has `pawl reconcile` run since?" : "";
  return [[`Why: ${why.message}${doubt}`]];
}
