import { keyOf } from "../../api/names.ts";
import type { Standing } from "../../api/plan.ts";
import { diagnosticLine, driftLine, type Style, safeText, stepLine, waitLine } from "../../report/index.ts";
import { outputLines, shortCommit } from "../../status/wording.ts";
import type { Listener, ReconcileEvent } from "../events.ts";
import { Unseen } from "../unseen.ts";

/** Tells a run as plain lines. `waits` is false where a live view shows them. */
export function logProgress(write: (line: string) => void, style: Style, waits = true): Listener {
  const states = new Unseen();
  const told = new Map<string, string>();
  const once = (subject: string, line: string) => {
    if (told.get(subject) === line) return [];
    told.set(subject, line);
    return [safeText(line)];
  };
  const running = new Set<string>();
  const endings = ({ operations }: Standing): string[] =>
    operations.flatMap((operation) => {
      const { phase, message } = operation;
      if (phase === "Running") running.add(keyOf(operation));
      if (phase === "Running" || phase === "Pending" || !running.delete(keyOf(operation))) return [];
      const printed = outputLines(operation).map((line) => `  ${line}`);
      return [safeText(`Operation ${keyOf(operation)}: ${phase}${message ? `, ${message}` : ""}`), ...printed];
    });
  const linesOf = (event: ReconcileEvent): readonly string[] => {
    switch (event.type) {
      case "commit": {
        const upheld = event.upheld ? `Upholding ${shortCommit(event.upheld)}.` : "Nothing is applied.";
        const heading = `Commit ${shortCommit(event.commit)}: ${event.subject}`;
        return [safeText(event.valid ? heading : `${heading}\nIt is invalid. ${upheld}`)];
      }
      case "round":
        return [...states.of(standingLines(event.standing, style), (line) => line), ...endings(event.standing)];
      case "wait":
        return waits ? [waitLine(event.wait, event.workload, style)] : [];
      case "step":
        return [stepLine(event.step, style)];
      case "role":
        return [safeText(`${keyOf(event.workload)}: ${event.instance} is now ${event.role}`)];
      case "setback":
        return event.status === "conflict"
          ? []
          : once(event.action, `${event.action} ${event.status}: ${event.output}`);
      case "stall":
      case "published":
        return [];
      case "notice":
        return [safeText(event.message)];
      case "trouble":
        return once(event.part, `warning: ${event.message}`);
    }
  };
  return (event) => {
    for (const line of linesOf(event)) write(line);
  };
}

function standingLines(standing: Standing, style: Style): string[] {
  return [
    ...standing.diagnostics.map((diagnostic) => diagnosticLine(diagnostic, style)),
    ...standing.drift.map((drift) => driftLine(drift, style)),
  ];
}
