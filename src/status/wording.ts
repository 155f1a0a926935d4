import type { Step } from "../api/action.ts";
import type { Diagnostic } from "../api/diagnostic.ts";
import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { Drift, OperationReport, UpgradeReport, WorkloadReport } from "../api/plan.ts";
import type { Override, OverrideField } from "../api/record.ts";
import type { OperationEntry, Status, SuspensionEntry } from "./document.ts";
import { failedOperations, holdsBack, waitsOf } from "./health.ts";
import { count, listOf, safeLine } from "./plain-text.ts";

// These return plain text that may hold anything a user wrote. Whoever shows it escapes it.

type StepName = Pick<Step, "action" | "kind" | "namespace" | "name" | "workload"> & {
  readonly instance?: string | null;
};

export function shortCommit(commit: string): string {
  return /^[0-9a-f]{40,}$/.test(commit) ? commit.slice(0, 7) : commit;
}

export function readableTime(time: string): string {
  return time.replace("T", " ").replace("Z", " UTC");
}

export function workloadKeyOf({ kind, namespace, name, workload }: StepName): string | undefined {
  const owner = workload ?? (kind === "Workload" ? name : undefined);
  return owner === undefined ? undefined : keyOf({ namespace, name: owner });
}

/** `shop/db-2` for an instance, and `Service shop/db` for anything else. */
export function stepTarget(step: StepName): string {
  return step.kind === "Workload" && step.instance ? `${step.namespace}/${step.instance}` : describeObject(step);
}

/** `Rolling, decided by <field> (rule <path>)`. */
export function describeStrategy({ name, field, rule }: NonNullable<Step["strategy"]>): string {
  return `${name}, decided by ${field} (${rule === undefined ? "its default" : `rule ${rule}`})`;
}

export function describeUpgrade({ strategy, field, rule, drain, trial }: UpgradeReport): string {
  const dependents = listOf(drain?.dependents ?? []) || "no dependent";
  const stage = {
    pausing: `pausing ${dependents}`,
    rolling: `rolling out with ${dependents} paused`,
    resuming: `resuming ${dependents}`,
  };
  const parts = [describeStrategy({ name: strategy, field, rule }), drain && stage[drain.phase]];
  return [...parts, trial && `${trial} is on trial`].filter((part) => part).join("; ");
}

/** What is special about a Workload, in a few words each. */
export function workloadNotes(report: WorkloadReport): readonly string[] {
  const notes = [
    report.suspended !== undefined && "suspended",
    report.deleted && "removed from git",
    report.stopped && "stopped",
    report.atRisk && "cannot lose a member",
    report.handOver && `${report.handOver.instance} hands over for a drain`,
    report.group !== undefined && `group ${report.group}`,
    report.drifted && `${listOf(report.drifted, 3)} drifted`,
    report.pausedFor?.length && `paused for ${listOf(report.pausedFor)}`,
    report.upgrade && `${report.upgrade.strategy} upgrade`,
    ...report.instances
      .filter((instance) => instance.state === "leaving" || instance.state === "offline")
      .map((instance) => `${instance.name} ${instance.state}`),
    report.overrides.length > 0 && count(report.overrides.length, "override"),
  ];
  return notes.filter((note) => typeof note === "string");
}

/** What a node's drain, or its loss, would meet. It says nothing of what pawl has not judged. */
export function drainFacts({ atRisk, canLoseMember, closedBudget, handOver }: WorkloadReport): readonly string[] {
  const facts = [
    atRisk && `It cannot lose a member now: ${atRisk.message}`,
    canLoseMember && "It could lose a member now",
    handOver && `${handOver.instance} is handing its role over, because node ${handOver.node} is about to be drained`,
    closedBudget && `Its disruption budget ${closedBudget} is closed, so a drain has to wait`,
  ];
  return facts.filter((fact) => typeof fact === "string");
}

/** Empty if none could. */
export function describeSpares({ workloads }: Status): string {
  const keys = workloads.filter(({ canLoseMember }) => canLoseMember).map(keyOf);
  return keys.length > 0 ? `Could lose a member now: ${listOf(keys)}` : "";
}

/** It is worth more than a row of a table. */
export function needsDetail({ phase, waits, atRisk, handOver }: WorkloadReport): boolean {
  return phase !== "Converged" || waits.length > 0 || atRisk !== undefined || handOver !== undefined;
}

/** A Workload that git no longer has wants no instances, though it may still have some. */
export function describeAvailability({ deleted, available, replicas }: WorkloadReport): string {
  return deleted ? `${available || "none"} still available` : `${available} of ${replicas} available`;
}

/** `2/3`, for a cell of a table. */
export function shareOf({ deleted, replicas }: WorkloadReport, number: number): string {
  return deleted ? `${number}` : `${number}/${replicas}`;
}

export function describeFailure(entry: OperationEntry): string {
  return `Operation ${keyOf(entry)} has failed${entry.message ? `: ${entry.message}` : ""}`;
}

export function describeDrift(drift: Drift): string {
  const fields = drift.fields.map(({ field, manager }) => (manager ? `${field} (by ${manager})` : field));
  return `${describeObject(drift)} was ${drift.change}${fields.length > 0 ? `: ${listOf(fields)}` : ""}`;
}

export function describeSuspension({ workload, reason, keepGate }: SuspensionEntry): string {
  return `${workload ?? "Everything"} is suspended${keepGate ? ", with its gate kept" : ""}${reason ? `: ${reason}` : ""}`;
}

export function overrideField(target: OverrideField): string {
  const pool = "pool" in target && target.pool !== "" ? ` in pool ${target.pool}` : "";
  switch (target.field) {
    case "stopped":
      return "stopped";
    case "replicas":
      return `replicas${pool}`;
    case "offline":
      return `${target.instance} offline`;
    case "request":
    case "limit":
      return `${target.resource} ${target.field} of ${target.container}${pool}`;
    case "size":
      return `size of ${target.volume}${pool}`;
  }
}

export function describeOverride({ target, value, base, operation }: Override): string {
  const manifest = base === null ? "sets none" : `says ${base}`;
  return `${overrideField(target)} is ${value} by Operation ${operation} (the manifest ${manifest})`;
}

export function diagnosticPlace({ file, line, column }: Diagnostic): string {
  return file === undefined ? "" : [file, line, column].filter((part) => part !== undefined).join(":");
}

export function describeDiagnostic(diagnostic: Diagnostic): string {
  const place = diagnosticPlace(diagnostic);
  return `${place && `${place}: `}${diagnostic.message}`;
}

export function describeStep(step: Step): string {
  return `${step.action} ${stepTarget(step)}: ${step.reason}`;
}

export function branchAhead(commit: string, tip: string | undefined): readonly Diagnostic[] {
  if (tip === undefined || tip === commit) return [];
  const message = `The branch is at ${shortCommit(tip)}, and this status is about ${shortCommit(commit)}`;
  return [{ severity: "notice", code: "BranchAhead", message }];
}

/** Why the status is what it is, without the phase or the commit. */
export function statusCause(status: Status): string {
  const error = status.diagnostics.find((found) => found.severity === "error");
  if (status.phase === "Invalid") return error ? describeDiagnostic(error) : "the manifests cannot be read";
  const [suspension] = status.suspensions;
  if (status.phase === "Converged") {
    const [failed] = failedOperations(status);
    if (failed) return describeFailure(failed);
    const exposed = status.workloads.find(({ atRisk }) => atRisk?.fault);
    if (exposed) return `${keyOf(exposed)} cannot lose a member: ${exposed.atRisk?.message}`;
    if (suspension) return describeSuspension(suspension);
    const all = `${count(status.workloads.length, "Workload")} and ${count(status.objectCount, "other object")}`;
    const hold = waitsOf(status).find(holdsBack) ?? waitsOf(status)[0];
    const drifted = status.drift.filter((entry) => entry.state === "open").length;
    return [all, drifted > 0 && `${drifted} drifted`, hold?.message].filter((part) => part).join("; ");
  }
  const workload = status.workloads.find((report) => report.phase === status.phase);
  if (workload) {
    const wait =
      workload.waits.find(({ kind }) => kind === "blocked") ??
      workload.waits.find(({ kind }) => kind === "progress") ??
      workload.waits[0];
    return `${keyOf(workload)}: ${wait?.message ?? describeAvailability(workload)}`;
  }
  const object = status.objects.find((report) => report.phase === status.phase);
  if (object) return `${describeObject(object)}: ${object.message ?? object.phase}`;
  const wait = status.waits.find(({ kind }) => kind === "blocked") ?? status.waits[0];
  if (wait) return wait.message;
  if (error) return describeDiagnostic(error);
  if (suspension) return describeSuspension(suspension);
  const operation = status.operations.find(({ phase }) => phase === "Running" || phase === "Pending");
  return operation ? `Operation ${keyOf(operation)} is ${operation.phase}` : "work is under way";
}

/** What a Run's command printed, each line after the name of its instance. */
export function outputLines({ participants }: Pick<OperationReport, "participants">): readonly string[] {
  return participants.flatMap(({ name, output }) =>
    (output ? output.split("\n") : []).map((line) => `${name}: ${safeLine(line)}`),
  );
}
