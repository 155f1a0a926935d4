import type { Step, StepAction } from "../api/action.ts";
import type { Diagnostic } from "../api/diagnostic.ts";
import type { Drift, Wait } from "../api/plan.ts";
import type { OperationPhase } from "../api/record.ts";
import type { StatusPhase } from "../status/document.ts";
import { safeLine } from "../status/plain-text.ts";
import { describeDrift, diagnosticPlace, stepTarget } from "../status/wording.ts";
import { stepTags } from "./outline.ts";
import { type Line, PLAIN, page, paint, type Span, type Style, type Tone, toned } from "./style.ts";

const PHASE_TONES: Readonly<Record<StatusPhase | OperationPhase, Tone>> = {
  Converged: "green",
  Progressing: "cyan",
  Stalled: "red",
  Invalid: "red",
  Pending: "yellow",
  Running: "cyan",
  Succeeded: "green",
  Failed: "red",
  Cancelled: "dim",
};

export function phaseSpan(phase: StatusPhase | OperationPhase): Span {
  return toned(PHASE_TONES[phase], phase);
}

const CONSTRUCTIVE: readonly StepAction[] = ["Create", "Join", "Start", "Resume", "Recommission", "Adopt"];

export function actionSpan({ action, destructive }: Pick<Step, "action" | "destructive">): Span {
  return toned(destructive ? "red" : CONSTRUCTIVE.includes(action) ? "green" : "yellow", action);
}

export function reasonOf(step: Parameters<typeof stepTags>[0]): string {
  const tags = stepTags(step);
  return `${safeLine(step.reason)}${tags.length > 0 ? ` (${safeLine(tags.join(", "))})` : ""}`;
}

export function stepLine(step: Step, style: Style = PLAIN): string {
  return paint([actionSpan(step), ` ${stepTarget(step)}: ${reasonOf(step)}`], style);
}

export function waitSpans(wait: Wait, workload?: string): Line {
  const message = toned(wait.kind === "blocked" ? "red" : undefined, safeLine(wait.message));
  return [workload ? `${workload}: ` : "", message, toned("dim", ` [${wait.code}]`)];
}

export function waitLine(wait: Wait, workload?: string, style: Style = PLAIN): string {
  return paint(waitSpans(wait, workload), style);
}

export function driftLine(drift: Drift, style: Style = PLAIN): string {
  return paint([toned("yellow", "Drift"), `: ${describeDrift(drift)}`], style);
}

/** `file:line:column: severity: message`, which editors and terminals turn into a link. */
export function diagnosticSpans(diagnostic: Diagnostic): Line {
  const tones = { error: "red", warning: "yellow", notice: "cyan" } as const;
  const place = diagnosticPlace(diagnostic);
  return [
    toned("bold", place && `${place}: `),
    toned(tones[diagnostic.severity], diagnostic.severity),
    `: ${safeLine(diagnostic.message)}`,
    toned("dim", ` [${diagnostic.code}]`),
  ];
}

export function diagnosticLine(diagnostic: Diagnostic, style: Style = PLAIN): string {
  return paint(diagnosticSpans(diagnostic), style);
}

export function diagnosticsText(diagnostics: readonly Diagnostic[], style: Style = PLAIN): string {
  return page([diagnostics.map(diagnosticSpans)], style);
}
