import type { Diagnostic } from "../api/diagnostic.ts";
import { compareText } from "../api/json.ts";
import { keyOf, type Named } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { Wait, WorkloadReport } from "../api/plan.ts";
import { commandFor } from "./commands.ts";
import type { OperationEntry, Rollout, Stall, Status } from "./document.ts";
import { failedOperations, healthOf, reservations, workloadHealth, worstFirst } from "./health.ts";
import { isFinished } from "./history.ts";
import { alert, blocks, bullets, code, section, table, text } from "./markdown.ts";
import { badge, instanceTable, OPERATIONS_INDEX, operationPath, operationTable, SIGNS, workloadPath } from "./pages.ts";
import { count, listOf } from "./plain-text.ts";
import { describeOrigin, describeOutcome, latestRollouts, shortOrigin } from "./rollout-text.ts";
import { stallFacts } from "./stall-text.ts";
import { stallTitle } from "./stalls.ts";
import { describeGroup, type Sequence, type Turn, turnsIn } from "./turns.ts";
import {
  describeDrift,
  describeFailure,
  describeOverride,
  describeSpares,
  describeSuspension,
  describeUpgrade,
  diagnosticPlace,
  drainFacts,
  needsDetail,
  readableTime,
  shareOf,
  shortCommit,
  stepTarget,
  workloadNotes,
} from "./wording.ts";

/** A forge renders only so much of a page. status.json has the rest. */
const ROWS = 50;
const WORKLOAD_ROWS = 500;
const DETAILED_WORKLOADS = 10;
const FINISHED_OPERATIONS = 5;

/** Links work only on the status branch itself. */
export interface DashboardPlace {
  readonly onBranch: boolean;
  readonly hasHistory?: boolean;
}

type Link = (named: Named, path: string) => string;

/** What is wrong comes first, then what is moving, then what is well. */
export function dashboard(status: Status, { onBranch, hasHistory }: DashboardPlace): string {
  const link: Link = (named, path) => (onBranch ? `[${text(keyOf(named))}](${path})` : text(keyOf(named)));
  const workloads = byUrgency(status);
  const [rollouts, turns] = [latestRollouts(status), turnsIn(status)];
  const unsettled = workloads.filter(needsDetail);
  const overrides = workloads.flatMap((report) =>
    report.overrides.map((override) => `${code(keyOf(report))}: ${text(describeOverride(override))}`),
  );
  const operations = operationTable(currentOperations(status), (entry) => link(entry, operationPath(entry)), ROWS);
  return `${blocks(
    `# ${SIGNS[healthOf(status) === "Failed" ? "Failed" : status.phase]} ${status.phase}${reservations(status)}`,
    heading(status),
    status.simulated && alert("NOTE", "This is the simulated cluster, not a real one."),
    status.phase === "Invalid" && alert("CAUTION", invalidity(status)),
    alert("WARNING", suspensions(status)),
    ...(status.stalls ?? []).slice(0, DETAILED_WORKLOADS).map(stallAlert),
    alert("CAUTION", bullets(failedOperations(status).map(describeFailure).map(text), ROWS)),
    section("## Diagnostics", bullets(diagnosticItems(status.diagnostics), ROWS)),
    ...unsettled
      .slice(0, DETAILED_WORKLOADS)
      .map((report) => workloadDetail(report, link, turns.of(report), rollouts.get(keyOf(report)))),
    ...turns.sequences.slice(0, DETAILED_WORKLOADS).map(sequenceList),
    section("## Other objects", objects(status)),
    section("## Drift", driftTable(status)),
    section("## Workloads", blocks(workloadTable(workloads, link, rollouts), text(describeSpares(status)))),
    section("## Operations", blocks(operations, hasHistory && `[Every Operation so far](${OPERATIONS_INDEX})`)),
    section("## Overrides", bullets(overrides, ROWS)),
    section("## Latest steps", stepTable(status)),
    onBranch &&
      `---\n\npawl writes this branch when something changes, so an old date means a quiet cluster or that pawl is not running. Its log is the cluster's history, and [status.json](status.json) has the same for programs. To make pawl leave the cluster alone, run ${code(commandFor(status, "suspend"))}.`,
  )}\n`;
}

export function byUrgency(status: Status): readonly WorkloadReport[] {
  return worstFirst(status.workloads, workloadHealth(status));
}

/** The unfinished ones, then the few that finished last. */
export function currentOperations({ operations }: Status): readonly OperationEntry[] {
  const finished = operations
    .filter((entry) => isFinished(entry.phase))
    .sort((a, b) => compareText(b.finishedAt ?? "", a.finishedAt ?? ""));
  return [...operations.filter((entry) => !isFinished(entry.phase)), ...finished.slice(0, FINISHED_OPERATIONS)];
}

export function diagnosticItems(diagnostics: readonly Diagnostic[]): readonly string[] {
  const signs = { error: "❌", warning: "⚠️", notice: "ℹ️" };
  return diagnostics.map((found) =>
    [signs[found.severity], code(diagnosticPlace(found)), text(found.message)].filter((part) => part).join(" "),
  );
}

function heading(status: Status): string {
  const running = status.workloads.filter((report) => !report.stopped && !report.deleted);
  const available = running.reduce((sum, report) => sum + report.available, 0);
  const wanted = running.reduce((sum, report) => sum + report.replicas, 0);
  return bullets([
    `**Commit** ${code(shortCommit(status.commit))} ${text(status.subject ?? "")}${status.author ? ` (${text(status.author)})` : ""}`.trimEnd(),
    `**Cluster** ${code(status.cluster.description)}${status.name === "default" ? "" : ` as ${code(status.name)}`}`,
    `**Running** ${count(status.workloads.length, "Workload")} with ${available} of ${count(wanted, "instance")} available, and ${count(status.objectCount, "other object")}`,
    `**Last change** ${readableTime(status.changedAt)}`,
  ]);
}

function invalidity({ commit, upheld }: Status): string {
  const meanwhile = upheld
    ? `pawl goes on upholding ${code(shortCommit(upheld))}, which the rest of this page is about.`
    : "There is no valid commit to uphold, so pawl changes nothing.";
  return `**Nothing of ${code(shortCommit(commit))} is applied.** ${meanwhile} Push a fix or a revert.`;
}

function suspensions(status: Status): string {
  if (status.suspensions.length === 0) return "";
  const held = status.suspensions.map((one) => `${text(describeSuspension(one))} (since ${readableTime(one.since)})`);
  return blocks(`**pawl changes nothing here until** ${code(commandFor(status, "resume"))}`, bullets(held, ROWS));
}

function stallAlert(stall: Stall): string {
  const facts = stallFacts(stall).map((fact) => `**${text(fact.label)}** ${(fact.literal ? code : text)(fact.text)}`);
  return alert("CAUTION", blocks(`**Stalled: ${text(stallTitle(stall))}**`, bullets(facts)));
}

function waitList(waits: readonly Wait[]): readonly string[] {
  return waits.map((wait) => `${text(wait.message)} (${code(wait.code)})`);
}

function workloadDetail(report: WorkloadReport, link: Link, present: readonly Turn[], rollout?: Rollout): string {
  const upgrade = report.upgrade ? [`Upgrade: ${text(describeUpgrade(report.upgrade))}`] : [];
  const paused = report.pausedFor?.length ? [`Paused for ${text(listOf(report.pausedFor))}`] : [];
  const change = rollout ? [`Last change: ${text(describeOrigin(rollout))}. ${describeOutcome(rollout)}`] : [];
  const troubledFirst = present.toSorted((a, b) => Number(a.available) - Number(b.available));
  const rest = report.atRisk ? ["⚠️", "at risk"] : ["⏸️", "on hold"];
  const [sign, word] = report.phase === "Converged" ? rest : [SIGNS[report.phase], report.phase];
  return blocks(
    `## ${sign} ${link(report, workloadPath(report))} is ${word}`,
    bullets([...change, ...waitList(report.waits), ...drainFacts(report).map(text), ...upgrade, ...paused], 20),
    instanceTable(present.length > 20 ? troubledFirst : present, 20),
  );
}

function sequenceList(sequence: Sequence): string {
  const items = sequence.turns.slice(0, ROWS).map(({ place, name, stage }) => `${place}. ${code(name)} ${stage}`);
  return section(`## ${text(describeGroup(sequence))}`, items.join("\n"));
}

function objects(status: Status): string {
  const rows = status.objects
    .toSorted((a, b) => compareText(b.phase, a.phase))
    .map((object) => [code(describeObject(object)), badge(object.phase), text(object.message ?? "")]);
  return blocks(bullets(waitList(status.waits), ROWS), table(["Object", "Phase", "Why"], rows, ROWS));
}

function driftTable({ drift }: Status): string {
  const rows = drift.map((entry) => [
    entry.state === "open" ? "⚠️&nbsp;open" : "corrected",
    text(describeDrift(entry)),
    readableTime(entry.seenAt),
  ]);
  return table(["State", "What", "Seen"], rows, ROWS);
}

function workloadTable(
  workloads: readonly WorkloadReport[],
  link: Link,
  rollouts: ReadonlyMap<string, Rollout>,
): string {
  const rows = workloads.map((report) => [
    link(report, workloadPath(report)),
    badge(report.phase),
    shareOf(report, report.available),
    shareOf(report, report.updated),
    text(shortOrigin(rollouts.get(keyOf(report)))),
    text(listOf(workloadNotes(report))),
  ]);
  return table(["Workload", "Phase", "Available", "Up to date", "Last change", "Notes"], rows, WORKLOAD_ROWS);
}

function stepTable({ steps }: Status): string {
  const rows = steps
    .slice(-10)
    .reverse()
    .map((step) => [
      readableTime(step.at),
      `${step.destructive ? `**${step.action}**` : step.action} ${code(stepTarget(step))}`,
      text(step.reason),
    ]);
  return table(["When", "Step", "Why"], rows);
}
