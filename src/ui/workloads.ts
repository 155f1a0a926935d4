import { keyOf } from "../api/names.ts";
import type { WorkloadReport } from "../api/plan.ts";
import { failedOperations, workloadHealth, workloadOf } from "../status/health.ts";
import type { ComingStep, Status } from "../status/index.ts";
import { latestRollouts } from "../status/rollout-text.ts";
import { type Turn, type Turns, unsettledWorkloads } from "../status/turns.ts";
import {
  describeAvailability,
  describeFailure,
  describeOverride,
  describeUpgrade,
  drainFacts,
  workloadNotes,
} from "../status/wording.ts";
import { rolloutView } from "./timeline.ts";
import type { InstanceView, StepView, WorkloadView } from "./view.ts";

export function workloadViews(status: Status, turns: Turns): readonly WorkloadView[] {
  const [unsettled, rollouts, healthOf] = [unsettledWorkloads(status), latestRollouts(status), workloadHealth(status)];
  const failures = new Map(failedOperations(status).map((entry) => [workloadOf(entry), describeFailure(entry)]));
  return status.workloads.map((report) => {
    const key = keyOf(report);
    const [progress, rollout, health] = [unsettled.get(key), rollouts.get(key), healthOf(report)];
    const { available, updated, waits, drifted = [] } = report;
    const notes = workloadNotes(report);
    return {
      key,
      health,
      available,
      availability: describeAvailability(report),
      updated: report.deleted ? undefined : updated,
      detail:
        (health === "Failed" ? failures.get(key) : health === "AtRisk" ? drainFacts(report)[0] : waits[0]?.message) ??
        notes.join(", "),
      notes,
      drifted,
      canLoseMember: report.atRisk ? false : report.canLoseMember,
      drainFacts: drainFacts(report),
      lastChange: rollout && rolloutView(rollout),
      upgrade: report.upgrade && describeUpgrade(report.upgrade),
      instances: instanceViews(report, turns.of(report)),
      waits,
      remaining: progress?.remaining?.map(stepView),
      overrides: report.overrides.map(describeOverride),
    };
  });
}

function stepView({ action, kind, name, instance, reason, destructive }: ComingStep): StepView {
  return {
    action,
    target: kind === "Workload" && instance ? instance : `${kind} ${name}`,
    reason,
    destructive: destructive !== undefined,
  };
}

function instanceViews({ waits }: WorkloadReport, turns: readonly Turn[]): readonly InstanceView[] {
  return turns.map(({ state: _state, membership: _membership, spread: _spread, memberId: _id, ...turn }, index) => {
    const lead = `${turn.name} waits: `;
    const own = waits.find(({ message }) => message.startsWith(lead))?.message.slice(lead.length);
    // The engine gives a wait to one of a queue only.
    const before = turn.stage === "waiting" && turn.place !== undefined ? turns[index - 1] : undefined;
    return { ...turn, wait: own ?? (before && before.stage !== "done" ? `${before.name} goes first` : undefined) };
  });
}
