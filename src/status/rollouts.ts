import { groupBy } from "../api/groups.ts";
import { digest, sameJson } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import type { WorkloadReport } from "../api/plan.ts";
import {
  commitInForce,
  formatTime,
  type LastPass,
  type Rollout,
  type Status,
  type StatusInput,
  type TakenStep,
} from "./document.ts";
import { rolloutState } from "./health.ts";
import { workloadKeyOf } from "./wording.ts";

/** For each Workload. The branch's log has the rest. */
const ROLLOUTS_KEPT = 5;

export interface Followed {
  readonly rollouts: readonly Rollout[];
  /** Those of the input, each with the rollout that it is part of. */
  readonly steps: readonly TakenStep[];
}

/** What a rollout's `commits` follow from. */
export function spanOf(rollout: Rollout): string {
  return `${keyOf(rollout)} ${rollout.since} ${rollout.commit}`;
}

export function revisionsOf({ pools }: WorkloadReport): readonly string[] {
  return pools.map(({ revision }) => revision);
}

/** Carries the last status's rollouts through each commit that has been in force since. */
export function followRollouts(previous: Status | undefined, input: StatusInput): Followed {
  if (!input.standing) return { rollouts: previous?.rollouts ?? [], steps: input.steps };
  const last = { now: input.now, commit: input.upheld ?? input.commit, workloads: input.standing.workloads };
  const all = [...(input.earlier ?? []), last];
  let since = commitInForce(previous);
  // A push whose answer was lost has told of some of these already.
  const told = all.findLastIndex(({ commit }) => commit === since);
  const passes = all.slice(Math.max(0, told));
  const passOf = ({ commit }: TakenStep) => passes.findLast((pass) => pass.commit === commit) ?? last;
  const known = new Map(groupBy(previous?.rollouts ?? [], keyOf));
  const ids = new Map<TakenStep, string>();
  let reports = new Map(previous?.workloads.map((report) => [keyOf(report), report]));

  for (const pass of passes) {
    const planned = input.steps.filter((step) => passOf(step) === pass && !step.operation && !step.drift);
    const stepsOf = groupBy(planned, workloadKeyOf);
    for (const report of pass.workloads) {
      const key = keyOf(report);
      const [before = [], steps = []] = [known.get(key), stepsOf.get(key)];
      const after = follow(before, { pass, since, report, was: reports.get(key), hasSteps: steps.length > 0 });
      const latest = after.at(-1);
      // One that had already ended is the same object, and has no more steps.
      if (latest && latest !== before.at(-1)) for (const step of steps) ids.set(step, latest.id);
      known.set(key, after);
    }
    [since, reports] = [pass.commit, new Map(pass.workloads.map((report) => [keyOf(report), report]))];
  }
  const credited = (rollout: Rollout): Rollout =>
    rollout.commits || !rollout.since ? rollout : { ...rollout, commits: input.credits?.get(spanOf(rollout)) };
  return {
    rollouts: last.workloads.flatMap((report) => known.get(keyOf(report))?.slice(-ROLLOUTS_KEPT) ?? []).map(credited),
    steps: input.steps.map((step) => ({ ...step, rollout: ids.get(step) })),
  };
}

interface Sighting {
  readonly pass: LastPass;
  /** The commit that was in force before this pass, and the Workload's report under that. */
  readonly since: string | undefined;
  readonly was: WorkloadReport | undefined;
  readonly report: WorkloadReport;
  readonly hasSteps: boolean;
}

function follow(rollouts: readonly Rollout[], sighting: Sighting): readonly Rollout[] {
  const { pass, report } = sighting;
  const [latest, now, state] = [rollouts.at(-1), formatTime(pass.now), rolloutState(report)];
  const { namespace, name, declared, updated, replicas } = report;
  const standing = { declared, state, updated, replicas, endedAt: state === "Converged" ? now : undefined };
  const origin = latest ? changeSince(latest, sighting) : firstChange(sighting);
  if (!origin && latest?.endedAt) return rollouts;
  if (!origin && latest) return rollouts.with(-1, { ...latest, ...standing });
  const id = digest([namespace, name, latest?.id, pass.commit], 6);
  return [
    ...rollouts.map((one) => (one.endedAt ? one : { ...one, endedAt: now })),
    { namespace, name, id, commit: pass.commit, ...origin, startedAt: now, ...standing },
  ];
}

type Origin = Pick<Rollout, "since" | "commits">;

/** An earlier release kept no rollouts, so what it has reported counts as changed only if there is work to do. */
function firstChange({ pass, since, was, report, hasSteps }: Sighting): Origin {
  const isChanged = !was || hasSteps || rolloutState(report) !== "Converged";
  return since !== pass.commit && isChanged ? { since } : {};
}

function changeSince(latest: Rollout, { pass, since, was, report }: Sighting): Origin | undefined {
  const isRedeclared = latest.declared !== report.declared;
  if (isRedeclared && since !== pass.commit) return { since };
  // A commit's revisions, and the passwords that its chart draws, may show only some passes after the commit.
  if (!latest.endedAt && latest.commits?.length !== 0 && was?.phase === "Progressing") return undefined;
  const [before, after] = [was ? revisionsOf(was) : [], revisionsOf(report)];
  const isRetargeted = before.length > 0 && after.length > 0 && !sameJson(before, after);
  // Only a gated StatefulSet takes its template from another tool. An Operation's change is told as that Operation.
  const isUpgraded = isRetargeted && report.statefulSet !== undefined && sameJson(was?.overrides, report.overrides);
  return isRedeclared || isUpgraded ? { since: pass.commit, commits: [] } : undefined;
}
