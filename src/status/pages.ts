import { keyOf, type Named } from "../api/names.ts";
import type { InstanceReport, WorkloadReport } from "../api/plan.ts";
import type { OperationPhase } from "../api/record.ts";
import type { OperationEntry, Rollout, StatusPhase } from "./document.ts";
import { alert, blocks, bullets, code, fenced, section, table, text } from "./markdown.ts";
import { listOf } from "./plain-text.ts";
import { describeOrigin, describeOutcome } from "./rollout-text.ts";
import { describeTurn, type Turn } from "./turns.ts";
import {
  describeAvailability,
  describeUpgrade,
  drainFacts,
  overrideField,
  readableTime,
  shortCommit,
} from "./wording.ts";

export const OPERATIONS_INDEX = "operations/README.md";

export const SIGNS: Readonly<Record<StatusPhase | OperationPhase, string>> = {
  Converged: "✅",
  Progressing: "🔄",
  Stalled: "🛑",
  Invalid: "❌",
  Pending: "⏳",
  Running: "🔄",
  Succeeded: "✅",
  Failed: "❌",
  Cancelled: "🚫",
};

export function badge(phase: StatusPhase | OperationPhase): string {
  return `${SIGNS[phase]}&nbsp;${phase}`;
}

/** Valid names pass unchanged. Any other stays inside its folder, and inside a link. */
function pagePath({ namespace, name }: Named): string {
  const segment = (part: string) => part.replace(/^\.|[^a-z0-9.-]/g, (odd) => `_${odd.charCodeAt(0).toString(16)}`);
  return `${segment(namespace) || "_"}/${segment(name)}.md`;
}

export function workloadPath(workload: Named): string {
  return `workloads/${pagePath(workload)}`;
}

export function operationPath(operation: Named): string {
  return `operations/${pagePath(operation)}`;
}

export function workloadPage(report: WorkloadReport, rollouts: readonly Rollout[] = []): string {
  const facts = [
    report.deleted && "Its manifest is gone. Its record stays while any of its volumes does.",
    ...drainFacts(report).map((fact) => `${text(fact)}.`),
    report.group && `It shares its gate with the group ${code(report.group)}.`,
    report.drifted && `${text(listOf(report.drifted))} drifted.`,
    report.stopped && "It is stopped. Its instances keep their names and volumes.",
    report.pausedFor?.length && `It is paused for ${text(listOf(report.pausedFor))}.`,
    report.upgrade && `Upgrade: ${text(describeUpgrade(report.upgrade))}.`,
  ];
  const pools = report.pools
    .filter((pool) => pool.name !== "" || pool.replicas > 0)
    .map((pool) => [
      pool.name ? code(pool.name) : "(unnamed)",
      pool.mode,
      `${pool.replicas}`,
      code(pool.revision),
      text(pool.spreads.map((spread) => `${spread.name}: ${spread.replicas}`).join(", ")),
    ]);
  const overrides = report.overrides.map(({ target, value, base, operation }) => [
    text(overrideField(target)),
    code(`${value}`),
    base === null ? "not set" : code(`${base}`),
    `[${text(operation)}](../../${operationPath({ namespace: report.namespace, name: operation })})`,
  ]);
  const changes = rollouts.map((one) => [readableTime(one.startedAt), text(describeOrigin(one)), describeOutcome(one)]);
  return `${blocks(
    `# Workload ${text(keyOf(report))}`,
    `${badge(report.phase)} · ${describeAvailability(report)} · ${report.updated} up to date · [dashboard](../../README.md)`,
    report.suspended !== undefined && alert("WARNING", `**Suspended.** ${text(report.suspended)}`),
    bullets(facts.filter((fact) => typeof fact === "string")),
    section("## Waiting", bullets(report.waits.map((wait) => `${text(wait.message)} (${code(wait.code)})`))),
    section("## Instances", instanceTable(report.instances)),
    section("## Latest changes", table(["Began", "Made by", "Rollout"], changes.reverse())),
    section("## Pools", table(["Pool", "Placement", "Replicas", "Target revision", "Spreads"], pools)),
    section("## Overrides", table(["Field", "In force", "Manifest", "Operation"], overrides)),
  )}\n`;
}

export function instanceTable(instances: readonly (InstanceReport & Partial<Turn>)[], limit?: number): string {
  const rows = instances.map((instance) => [
    text(describeTurn(instance)),
    code(instance.name),
    `${instanceSign(instance)} ${text(instance.condition)}`,
    instance.state === "active" ? "" : instance.state,
    instance.revision ? `${code(instance.revision)}${instance.updated ? "" : " (old)"}` : "",
    ...[instance.role, instance.pool, instance.spread, instance.node].map((value) => text(value ?? "")),
    code(instance.memberId ?? ""),
  ]);
  return table(
    ["Turn", "Instance", "Condition", "State", "Revision", "Role", "Pool", "Spread", "Node", "Member"],
    rows,
    limit,
  );
}

function instanceSign({ state, available, condition }: InstanceReport): string {
  if (state === "leaving") return "🟡";
  if (available) return "🟢";
  return state === "active" && condition !== "stopped" ? "🔴" : "⚪";
}

/** A name has more than one run only if the witness was out of reach when it was used again. */
export function operationPage(name: Named, runs: readonly OperationEntry[]): string {
  const parts = { add: "added", remove: "removed", change: "changed" };
  const describe = (run: OperationEntry) => {
    const facts = [
      `Commit: ${code(shortCommit(run.commit))}`,
      run.startedAt && `Started: ${readableTime(run.startedAt)}`,
      run.finishedAt && `Finished: ${readableTime(run.finishedAt)}`,
      run.archived && "Its details had left the cluster's record before they could be written here.",
    ];
    const participants = run.participants.map((one) => [
      code(one.name),
      parts[one.part],
      one.done ? "yes" : "no",
      text(one.condition),
    ]);
    return blocks(
      `${badge(run.phase)} · ${run.type} of ${code(run.workload)} · [all Operations](../README.md)`,
      text(run.message ?? ""),
      bullets(facts.filter((fact) => typeof fact === "string")),
      table(["Participant", "To be", "Done", "Condition"], participants),
      ...run.participants.map(
        ({ name, output }) => output && `Output on ${code(name)}:\n\n${fenced("text", [output])}`,
      ),
    );
  };
  const latestFirst = runs.toReversed().map(describe).join("\n\n## An earlier run\n\n");
  return `# Operation ${text(keyOf(name))}\n\n${latestFirst}\n`;
}

export function operationsIndex(history: readonly OperationEntry[]): string {
  const listing = operationTable(history.toReversed(), (entry) => `[${text(keyOf(entry))}](${pagePath(entry)})`);
  const lead = "Every Operation, latest first, as it was last seen. Back to the [dashboard](../README.md).";
  return `${blocks("# Operations", lead, listing)}\n`;
}

export function operationTable(
  entries: readonly OperationEntry[],
  label: (entry: OperationEntry) => string,
  limit?: number,
): string {
  const rows = entries.map((entry) => [
    label(entry),
    `${entry.type} of ${code(entry.workload)}`,
    badge(entry.phase),
    text(listOf(entry.participants.map(({ name, done }) => (done && entry.phase === "Running" ? `${name} ✓` : name)))),
    readableTime(entry.finishedAt ?? entry.startedAt ?? ""),
    text(entry.message ?? ""),
  ]);
  return table(["Operation", "What", "Phase", "Participants", "When", "Message"], rows, limit);
}
