import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { FieldChange } from "../api/path.ts";
import { safeLine } from "../status/plain-text.ts";
import { stepTarget } from "../status/wording.ts";
import { diffLines } from "./diff.ts";
import { actionSpan, diagnosticSpans, phaseSpan, reasonOf, waitSpans } from "./lines.ts";
import {
  caveats,
  describeParticipants,
  describePlanOverride,
  foldCommand,
  OVERRIDE_ADVICE,
  outline,
  planVerdict,
  provenance,
  type Rollout,
} from "./outline.ts";
import type { OperationOutlook, PlanDocument, PlanStep } from "./plan.ts";
import { aligned, indented, type Line, PLAIN, page, type Style, titled, toned } from "./style.ts";

/** A terminal shows the end of its output, so here what matters most comes last. */
export function planText(plan: PlanDocument, style: Style = PLAIN): string {
  const { rollouts, objects } = outline(plan);
  const overrides = plan.overrides.map((override) => [describePlanOverride(override)]);
  const destroyed = (what: PlanStep["destructive"]) =>
    plan.steps
      .filter((step) => step.destructive === what)
      .map((step) => [actionSpan(step), ` ${stepTarget(step)}: ${reasonOf(step)}`]);
  const alarming = plan.verdict.blocked || plan.verdict.dataLoss || plan.verdict.unreliable;
  return page(
    [
      [provenance(plan), ...caveats(plan)].map((sentence) => [toned("dim", sentence)]),
      titled(rollouts.length > 0 ? "Other objects" : "Objects", objectLines(objects)),
      ...rollouts.map(rolloutLines),
      titled("Operations", plan.operations.map(operationLine)),
      titled(
        "Overrides",
        overrides.length > 0 ? [...overrides, [toned("dim", `${OVERRIDE_ADVICE}: ${foldCommand(plan)}`)]] : [],
      ),
      titled(
        plan.steps.length > 0 ? "Still waiting after the last step" : "Waiting",
        plan.waits.map((wait) => waitSpans(wait, wait.workload)),
      ),
      plan.diagnostics.map(diagnosticSpans),
      titled("Destructive", destroyed("object")),
      titled("LOSS OF DATA", destroyed("data")),
      [[toned(alarming ? "red" : "bold", planVerdict(plan))]],
    ],
    style,
  );
}

function waveOf(step: PlanStep): Line[number] {
  return toned("dim", `${step.wave}.`);
}

function objectLines(steps: readonly PlanStep[]): readonly Line[] {
  const rows = aligned(steps.map((step) => [waveOf(step), actionSpan(step), describeObject(step), reasonOf(step)]));
  return rows.flatMap((row, index) => [row, ...indented(changeLines(steps[index]?.diff ?? []), 4)]);
}

function rolloutLines({ key, summary, strategies, steps, diffs }: Rollout): readonly Line[] {
  const rows = steps.map(({ step, target, place }) => [
    waveOf(step),
    actionSpan(step),
    place ? `${target} (${place})` : target,
    reasonOf(step),
  ]);
  return [
    [toned("bold", `Workload ${key}`), `: ${summary}`],
    ...indented([
      ...strategies.map((strategy) => [`Strategy: ${strategy}`]),
      ...aligned(rows),
      ...diffs.flatMap(({ title, changes }) => [
        [toned("dim", `Changes to ${title}:`)],
        ...indented(changeLines(changes)),
      ]),
    ]),
  ];
}

function changeLines(changes: readonly FieldChange[]): readonly Line[] {
  const tones = { "+": "green", "-": "red", "!": "yellow", " ": undefined } as const;
  return diffLines(changes).map(({ sign, text }) => [toned(tones[sign], `${sign} ${text}`)]);
}

function operationLine(operation: OperationOutlook): Line {
  const participants = describeParticipants(operation);
  return [
    `${keyOf(operation)}: ${operation.type} of ${operation.workload}${participants && ` ${participants}`}; expected outcome: `,
    phaseSpan(operation.phase),
    operation.message ? `: ${safeLine(operation.message)}` : "",
  ];
}
