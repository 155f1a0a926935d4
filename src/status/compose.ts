import type { Diagnostic } from "../api/diagnostic.ts";
import { canonicalJson, compareText } from "../api/json.ts";
import type { Drift } from "../api/plan.ts";
import { type DriftEntry, formatTime, STATUS_VERSION, type Status, type StatusInput } from "./document.ts";
import { composeGroups } from "./groups.ts";
import { latestRollouts } from "./rollout-text.ts";
import { composeStalls, composeUnsettled } from "./stalls.ts";
import { unsettledWorkloads } from "./turns.ts";

const STEPS_KEPT = 30;
const CORRECTED_DRIFT_KEPT = 100;

export function composeStatus(
  previous: Status | undefined,
  input: StatusInput,
  { operations, rollouts }: Pick<Status, "operations" | "rollouts">,
): Status {
  const { standing, now } = input;
  const steps = input.steps.map(({ diff: _diff, commit: _commit, at, ...step }) => ({
    ...step,
    at: formatTime(at ?? now),
  }));
  const unsettled = composeUnsettled(previous, input, latestRollouts({ rollouts }));
  return {
    version: STATUS_VERSION,
    commit: input.commit,
    subject: input.subject,
    author: input.author,
    upheld: input.invalid ? input.upheld : undefined,
    phase: input.invalid || !standing ? "Invalid" : standing.phase,
    name: input.name,
    flags: input.flags,
    cluster: input.cluster,
    simulated: input.simulated ?? false,
    changedAt: formatTime(now),
    diagnostics: distinctDiagnostics([...input.diagnostics, ...(standing?.diagnostics ?? [])]),
    drift: composeDrift(previous, input),
    suspensions: (input.view?.suspensions ?? []).map((held) => ({ ...held, since: formatTime(held.since) })),
    workloads: standing?.workloads ?? [],
    operations,
    objectCount: standing?.objects.length ?? 0,
    objects: standing?.objects.filter((object) => object.phase !== "Converged") ?? [],
    waits: standing?.waits ?? [],
    steps: [...(previous?.steps ?? []), ...steps].slice(-STEPS_KEPT),
    unsettled,
    stalls: composeStalls(previous, input, unsettled),
    rollouts,
    groups: composeGroups(previous, input, unsettledWorkloads({ unsettled })),
  };
}

const SEVERITIES = ["error", "warning", "notice"];

/** Errors first, then by place, so that the order does not depend on who found them. */
export function distinctDiagnostics(diagnostics: readonly Diagnostic[]): readonly Diagnostic[] {
  return [...new Map(diagnostics.map((found) => [canonicalJson(found), found])).values()].sort(
    (a, b) =>
      SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
      compareText(a.file ?? "", b.file ?? "") ||
      (a.line ?? 0) - (b.line ?? 0) ||
      (a.column ?? 0) - (b.column ?? 0) ||
      compareText(a.message, b.message),
  );
}

export function driftKey({ kind, namespace, name, change, fields }: Drift): string {
  return canonicalJson([kind, namespace, name, change, fields.map(({ field }) => field).sort()]);
}

/** Corrected drift stays listed until the next commit: dropping it would make the next quiet pass write. */
function composeDrift(previous: Status | undefined, input: StatusInput): readonly DriftEntry[] {
  const open = new Set(input.standing?.drift.map(driftKey));
  const entries = new Map<string, DriftEntry>();
  for (const entry of previous?.drift ?? []) {
    if (entry.state === "open" || previous?.commit === input.commit) entries.set(driftKey(entry), entry);
  }
  for (const drift of [...input.drift, ...(input.standing?.drift ?? [])]) {
    const key = driftKey(drift);
    if (entries.get(key)?.state === "open") continue;
    entries.delete(key);
    entries.set(key, { ...drift, state: "open", seenAt: formatTime(input.now) });
  }
  const all = [...entries].map(
    ([key, entry]): DriftEntry => ({ ...entry, state: open.has(key) ? "open" : "corrected" }),
  );
  return [
    ...all.filter((entry) => entry.state === "open"),
    ...all.filter((entry) => entry.state === "corrected").slice(-CORRECTED_DRIFT_KEPT),
  ];
}
