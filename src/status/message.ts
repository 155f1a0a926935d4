import { keyOf } from "../api/names.ts";
import { driftKey } from "./compose.ts";
import type { Status, StatusInput, TakenStep } from "./document.ts";
import { count, listOf, safeLine, shorten } from "./plain-text.ts";
import { describeOrigin, describeOutcome } from "./rollout-text.ts";
import {
  describeAvailability,
  describeDiagnostic,
  describeDrift,
  describeStep,
  describeSuspension,
  shortCommit,
  statusCause,
  stepTarget,
} from "./wording.ts";

const SUBJECT_WIDTH = 100;
const LINE_WIDTH = 500;
const LINES_KEPT = 200;

/** The subject has the phase, the commit and the main event, so that `git log --oneline` is the cluster's history. */
export function commitMessage(
  previous: Status | undefined,
  status: Status,
  steps: StatusInput["steps"],
  upkeep: readonly string[],
): string {
  const events = [
    ...suspensionEvents(previous, status),
    ...operationEvents(previous, status),
    ...driftEvents(previous, status),
  ];
  const arrived = previous?.commit !== status.commit;
  const troubled = status.phase === "Invalid" || status.phase === "Stalled";
  const newlyTroubled = troubled && (arrived || previous?.phase !== status.phase);
  const headline =
    (newlyTroubled ? statusCause(status) : undefined) ??
    events[0] ??
    summarise(steps) ??
    (arrived ? status.subject : upkeep[0]) ??
    (previous && statusCause(previous) === statusCause(status) ? "the cluster's state changed" : statusCause(status));
  const paragraphs = [
    [safeLine(`${status.phase} at ${shortCommit(status.commit)}: ${headline}`, SUBJECT_WIDTH)],
    [
      ...(arrived && status.subject ? [`New commit: ${status.subject}`] : []),
      ...(status.upheld ? [`Nothing of it is applied; ${shortCommit(status.upheld)} is upheld.`] : []),
      ...upkeep,
      ...events,
      ...workloadEvents(previous, status),
      ...rolloutEvents(previous, status),
    ],
    listed("Steps", steps.map(stepLine)),
    listed(
      "Waiting",
      [...status.workloads.flatMap((report) => report.waits), ...status.waits].map((wait) => wait.message),
    ),
    listed("Errors", status.diagnostics.filter((found) => found.severity === "error").map(describeDiagnostic)),
    [`Pawl-Commit: ${status.commit}`, `Pawl-Phase: ${status.phase}`],
  ];
  const body = paragraphs.filter((lines) => lines.length > 0).map((lines) => bounded(lines).map(inert).join("\n"));
  return `${body.join("\n\n")}\n`;
}

/** The page's timeline reads this back. */
function stepLine(step: TakenStep): string {
  const part = step.operation ? ` [Operation ${step.operation}]` : step.rollout ? ` [rollout ${step.rollout}]` : "";
  return shorten(describeStep(step), LINE_WIDTH - part.length) + part;
}

/** A forge notifies whoever a commit message mentions, and cross-references its issue numbers. */
function inert(line: string): string {
  return safeLine(line, LINE_WIDTH).replace(/(?<![a-z0-9])@(?=\w)|#(?=\d)/gi, "$& ");
}

function listed(heading: string, items: readonly string[]): readonly string[] {
  return items.length > 0 ? [`${heading}:`, ...items.map((item) => `- ${item}`)] : [];
}

function bounded(lines: readonly string[]): readonly string[] {
  return lines.length > LINES_KEPT ? [...lines.slice(0, LINES_KEPT), `and ${lines.length - LINES_KEPT} more`] : lines;
}

function summarise(steps: StatusInput["steps"]): string | undefined {
  const [first] = steps;
  if (!first) return undefined;
  const actions = [...new Set(steps.map((step) => step.action))];
  if (actions.length === 1) return `${first.action} ${listOf(steps.map(stepTarget), 3)}`;
  const tally = actions.map((action) => `${steps.filter((step) => step.action === action).length} ${action}`);
  return `${count(steps.length, "step")} (${tally.join(", ")})`;
}

function suspensionEvents(previous: Status | undefined, status: Status): readonly string[] {
  const only = (one: Status | undefined, other: Status | undefined) =>
    one?.suspensions.filter(({ workload }) => !other?.suspensions.some((held) => held.workload === workload)) ?? [];
  return [
    ...only(status, previous).map(describeSuspension),
    ...only(previous, status).map(({ workload }) => `${workload ?? "Everything"} is resumed`),
  ];
}

function operationEvents(previous: Status | undefined, status: Status): readonly string[] {
  const phases = new Map(previous?.operations.map((entry) => [keyOf(entry), entry.phase]));
  return status.operations
    .filter((entry) => phases.get(keyOf(entry)) !== entry.phase && !entry.archived)
    .map((entry) => {
      const why = entry.message ? `: ${entry.message}` : "";
      return `Operation ${keyOf(entry)} (${entry.type}) ${entry.phase}${why}`;
    });
}

function driftEvents(previous: Status | undefined, status: Status): readonly string[] {
  const known = new Map(previous?.drift.map((entry) => [driftKey(entry), entry]));
  return status.drift
    .filter((entry) => {
      const old = known.get(driftKey(entry));
      return old?.state !== entry.state || old.seenAt !== entry.seenAt;
    })
    .map((entry) => `Drift ${entry.state === "open" ? "found" : "corrected"}: ${describeDrift(entry)}`);
}

function workloadEvents(previous: Status | undefined, status: Status): readonly string[] {
  const stands = (of: Status | undefined) =>
    new Map(of?.workloads.map((one) => [keyOf(one), `${one.phase}, ${describeAvailability(one)}`]));
  const [before, after] = [stands(previous), stands(status)];
  return [
    ...[...after].filter(([key, stand]) => before.get(key) !== stand).map(([key, stand]) => `${key} is ${stand}`),
    ...[...before.keys()].filter((key) => !after.has(key)).map((key) => `${key} is no longer reported`),
  ];
}

function rolloutEvents(previous: Status | undefined, status: Status): readonly string[] {
  const lines = (of: Status | undefined) =>
    of?.rollouts?.map((one) => `Rollout ${one.id} of ${keyOf(one)}, ${describeOrigin(one)}: ${describeOutcome(one)}`);
  const told = new Set(lines(previous));
  return lines(status)?.filter((line) => !told.has(line)) ?? [];
}
