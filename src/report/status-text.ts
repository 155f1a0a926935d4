import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { WorkloadReport } from "../api/plan.ts";
import { commandFor } from "../status/commands.ts";
import { byUrgency, currentOperations, dashboard } from "../status/dashboard.ts";
import type { Rollout, Stall, Status } from "../status/document.ts";
import { healthOf, reservations, worstFirst } from "../status/health.ts";
import { table, text } from "../status/markdown.ts";
import { listOf, safeLine } from "../status/plain-text.ts";
import { describeOrigin, describeOutcome, latestRollouts, shortOrigin } from "../status/rollout-text.ts";
import { stallFacts } from "../status/stall-text.ts";
import { stallTitle } from "../status/stalls.ts";
import { describeGroup, describeTurn, type Sequence, type Turn, turnsIn } from "../status/turns.ts";
import {
  describeDrift,
  describeOverride,
  describeSpares,
  describeSuspension,
  describeUpgrade,
  drainFacts,
  needsDetail,
  outputLines,
  readableTime,
  shareOf,
  shortCommit,
  statusCause,
  workloadNotes,
} from "../status/wording.ts";
import { diagnosticSpans, phaseSpan, waitSpans } from "./lines.ts";
import { aligned, type Line, PLAIN, page, type Style, titled, toned } from "./style.ts";

export function statusVerdict(status: Status): string {
  return safeLine(`${status.phase} at ${shortCommit(status.commit)}: ${statusCause(status)}`);
}

export function statusMarkdown(status: Status): string {
  return dashboard(status, { onBranch: false });
}

export function statusText(status: Status, style: Style = PLAIN): string {
  const workloads = byUrgency(status);
  const [rollouts, turns] = [latestRollouts(status), turnsIn(status)];
  const spares = describeSpares(status);
  const overrides = workloads.flatMap((report) =>
    report.overrides.map((override) => [`${keyOf(report)}: ${describeOverride(override)}`]),
  );
  const objects = status.objects.map((one) => [describeObject(one), phaseSpan(one.phase), safeLine(one.message ?? "")]);
  return page(
    [
      heading(status),
      status.diagnostics.map(diagnosticSpans),
      headed(
        ["WORKLOAD", "PHASE", "AVAILABLE", "UP TO DATE", "LAST CHANGE", "NOTES"],
        workloads.map((report) => workloadRow(report, rollouts.get(keyOf(report)))),
      ),
      spares ? [[safeLine(spares)]] : [],
      ...workloads
        .filter(needsDetail)
        .map((report) => workloadDetail(report, turns.of(report), rollouts.get(keyOf(report)))),
      ...turns.sequences.map(sequenceLines),
      titled("Other objects", [...aligned(objects), ...status.waits.map((wait) => waitSpans(wait))]),
      headed(["OPERATION", "TYPE", "WORKLOAD", "PHASE", "PARTICIPANTS", "MESSAGE"], operationRows(status)),
      ...currentOperations(status).map((entry) =>
        titled(
          `Output of ${keyOf(entry)}`,
          outputLines(entry).map((line) => [line]),
        ),
      ),
      titled("Overrides", overrides),
      titled("Drift", aligned(status.drift.map((entry) => [entry.state, describeDrift(entry)]))),
      ...(status.stalls ?? []).map(stallLines),
    ],
    style,
  );
}

function heading(status: Status): readonly Line[] {
  const cluster = status.simulated ? "the simulated cluster" : status.cluster.description;
  const meanwhile = status.upheld ? `${shortCommit(status.upheld)} is upheld` : "there is no valid commit to uphold";
  return [
    [
      phaseSpan(status.phase),
      ` at ${shortCommit(status.commit)}`,
      status.subject ? ` (${status.subject})` : "",
      toned("yellow", reservations(status)),
    ],
    [toned("dim", `On ${cluster}, last changed ${readableTime(status.changedAt)}`)],
    ...(status.phase === "Invalid" ? [[toned("red", `Nothing of this commit is applied; ${meanwhile}.`)]] : []),
    ...status.suspensions.map((held) => [
      toned("yellow", `${describeSuspension(held)} (to lift it: ${commandFor(status, "resume", held.workload)})`),
    ]),
  ];
}

function stallLines(stall: Stall): readonly Line[] {
  const facts = stallFacts(stall).map(({ label, text }) => [toned("dim", label), safeLine(text)]);
  return titled(`Stalled: ${stallTitle(stall)}`, aligned(facts));
}

/** One row for each `--name` of a repository. */
export function namesText(statuses: readonly Status[], style: Style = PLAIN): string {
  const rows = worstFirst(statuses, healthOf).map((status) => {
    const [name = "", , ...rest] = nameCells(status);
    return [name, phaseSpan(status.phase), ...rest.map((cell) => safeLine(cell))];
  });
  return page(
    [
      headed(
        NAME_HEADINGS.map((heading) => heading.toUpperCase()),
        rows,
      ),
    ],
    style,
  );
}

export function namesMarkdown(statuses: readonly Status[]): string {
  return `${table(
    NAME_HEADINGS,
    worstFirst(statuses, healthOf).map((status) => nameCells(status).map(text)),
  )}\n`;
}

const NAME_HEADINGS = ["Name", "Phase", "Commit", "Last change", "Detail"];

function nameCells(status: Status): readonly string[] {
  const name = `${status.name}${status.simulated ? " (simulated)" : ""}`;
  return [name, status.phase, shortCommit(status.commit), readableTime(status.changedAt), statusCause(status)];
}

function headed(headings: readonly string[], rows: readonly Line[]): readonly Line[] {
  return rows.length > 0 ? aligned([headings.map((name) => toned("dim", name)), ...rows], { headed: true }) : [];
}

function workloadRow(report: WorkloadReport, rollout?: Rollout): Line {
  const shares = [report.available, report.updated].map((number) => shareOf(report, number));
  return [keyOf(report), phaseSpan(report.phase), ...shares, shortOrigin(rollout), listOf(workloadNotes(report))];
}

function workloadDetail(report: WorkloadReport, turns: readonly Turn[], rollout?: Rollout): readonly Line[] {
  const instances = turns.map((instance) => [
    describeTurn(instance),
    instance.name,
    ...[instance.role, instance.pool, instance.spread, instance.node].map((value) => value ?? ""),
    instance.revision ? `${instance.revision}${instance.updated ? "" : " (old)"}` : "",
    toned(instance.available ? "green" : "yellow", safeLine(instance.condition)),
  ]);
  return titled(keyOf(report), [
    ...(rollout ? [[safeLine(`Last change: ${describeOrigin(rollout)}. ${describeOutcome(rollout)}`)]] : []),
    ...report.waits.map((wait) => waitSpans(wait)),
    ...drainFacts(report).map((fact) => [safeLine(fact)]),
    ...(report.upgrade ? [[`Upgrade: ${describeUpgrade(report.upgrade)}`]] : []),
    ...headed(["TURN", "INSTANCE", "ROLE", "POOL", "SPREAD", "NODE", "REVISION", "CONDITION"], instances),
  ]);
}

function sequenceLines(sequence: Sequence): readonly Line[] {
  return titled(describeGroup(sequence), aligned(sequence.turns.map((turn) => [describeTurn(turn), turn.name])));
}

function operationRows(status: Status): readonly Line[] {
  return currentOperations(status).map((entry) => [
    keyOf(entry),
    entry.type,
    entry.workload,
    phaseSpan(entry.phase),
    listOf(entry.participants.map(({ name, done }) => (done && entry.phase === "Running" ? `${name} (done)` : name))),
    safeLine(entry.message ?? ""),
  ]);
}
