import { groupBy } from "../api/groups.ts";
import { own } from "../api/json.ts";
import { keyOf, podName } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { ObservedWorkload } from "../api/observed.ts";
import type { Standing, WorkloadReport } from "../api/plan.ts";
import type { Impasse } from "../api/standstill.ts";
import { appliedElsewhere } from "./applied.ts";
import type { ComingStep, Rollout, Stall, Status, StatusInput, Subject, TakenStep, Unsettled } from "./document.ts";
import { commitInForce } from "./document.ts";
import { holdsBack } from "./health.ts";
import { latestRollouts } from "./rollout-text.ts";
import { revisionsOf } from "./rollouts.ts";
import { workloadKeyOf } from "./wording.ts";

const STALLS_KEPT = 50;

function subjectOf({ namespace, name }: WorkloadReport): Subject {
  return { kind: "Workload", namespace, name };
}

function unsettledIn({ workloads, objects }: Pick<Standing, "workloads" | "objects">): readonly Subject[] {
  return [
    ...workloads.filter(({ phase, waits }) => phase !== "Converged" || waits.some(holdsBack)).map(subjectOf),
    ...objects
      .filter(({ phase }) => phase !== "Converged")
      .map(({ kind, namespace, name }) => ({ kind, namespace, name })),
  ];
}

export function composeUnsettled(
  previous: Status | undefined,
  input: StatusInput,
  latest: ReadonlyMap<string, Rollout>,
): readonly Unsettled[] {
  const before = new Map<string, Unsettled>(
    (previous ? (previous.unsettled ?? unsettledIn(previous)) : []).map((one) => [describeObject(one), one]),
  );
  const lastInForce = commitInForce(previous);
  const sameCommit = lastInForce === (input.upheld ?? input.commit);
  const earlier = latestRollouts(previous ?? {});
  const stepsOf = groupBy(input.steps, workloadKeyOf);
  const targets = (of: Pick<Status, "workloads"> | undefined) =>
    new Map(of?.workloads.map((report) => [keyOf(report), revisionsOf(report).join()]));
  const [oldTargets, newTargets] = [targets(previous), targets(input.standing)];
  return (input.standing ? unsettledIn(input.standing) : []).map((subject) => {
    const known = before.get(describeObject(subject));
    const lastGood = known ? known.lastGood : lastInForce;
    if (subject.kind !== "Workload") return { ...subject, lastGood };
    const key = keyOf(subject);
    const steps = stepsOf.get(key) ?? [];
    // A forecast from the middle of a stall foresees nothing, so what an earlier run foresaw stands.
    const isSameWork = sameCommit || (latest.has(key) && earlier.get(key)?.id === latest.get(key)?.id);
    const remaining =
      input.remaining?.(key) ?? (isSameWork && known?.remaining ? withoutSteps(known.remaining, steps) : undefined);
    const goesOn = oldTargets.get(key) === newTargets.get(key);
    const taken = takenAfter(goesOn ? (known?.taken ?? []) : undefined, steps, latest.get(key)?.id);
    return { ...subject, lastGood, remaining, taken };
  });
}

/** With nothing `before`, the revisions are new, and steps that were for an earlier rollout no longer count. */
function takenAfter(
  before: readonly string[] | undefined,
  steps: readonly TakenStep[],
  latest: string | undefined,
): readonly string[] | undefined {
  const counted = before ? steps : steps.filter(({ rollout }) => rollout === undefined || rollout === latest);
  const names = new Set([...(before ?? []), ...counted.flatMap(({ instance }) => instance ?? [])]);
  return names.size > 0 ? [...names] : undefined;
}

export function withoutSteps(expected: readonly ComingStep[], taken: readonly ComingStep[]): readonly ComingStep[] {
  const left = [...expected];
  for (const { action, kind, name, instance } of taken) {
    const index = left.findIndex(
      (step) => step.action === action && step.kind === kind && step.name === name && step.instance === instance,
    );
    if (index >= 0) left.splice(index, 1);
  }
  return left;
}

export function composeStalls(
  previous: Status | undefined,
  input: StatusInput,
  unsettled: readonly Unsettled[],
): readonly Stall[] {
  const { standing } = input;
  if (standing?.phase !== "Stalled") return [];
  const lastGoods = new Map(unsettled.map((one) => [describeObject(one), one.lastGood]));
  const earlier = previous?.commit === input.commit ? (previous.stalls ?? []) : [];
  const stalls = [
    ...standing.workloads.filter(({ phase }) => phase === "Stalled").map((report) => workloadStall(report, input)),
    ...objectStalls(standing),
  ];
  return stalls.slice(0, STALLS_KEPT).map((stall) => {
    const title = stallTitle(stall);
    const known = earlier.find((old) => stallTitle(old) === title);
    const { commits, changes, heal } = input.causes?.get(title) ?? known ?? {};
    const help = input.help?.get(stall.code) ?? (known?.code === stall.code ? known.help : undefined);
    return { ...stall, lastGood: lastGoods.get(title), commits, changes, heal, help };
  });
}

/** `Workload shop/db`, or the code of a stall that has no subject. */
export function stallTitle({ kind, namespace = "", name = "", code }: Stall): string {
  return kind === undefined ? code : describeObject({ kind, namespace, name });
}

function workloadStall(report: WorkloadReport, { view }: StatusInput): Stall {
  return { ...subjectOf(report), ...impasseOf(report, own(view?.workloads, keyOf(report))) };
}

/** Of a Workload that has stalled. */
export function impasseOf(report: WorkloadReport, seen: ObservedWorkload | undefined): Impasse {
  const pods = seen?.pods;
  const down = report.instances.filter(({ name, available }) => !available && own(pods, name));
  // The one that took the change tells more than one that was down before it.
  const culprit = down.find(({ updated }) => updated) ?? down[0];
  const progress = report.waits.filter(({ kind }) => kind === "progress");
  const wait =
    report.waits.find(({ kind }) => kind === "blocked") ??
    progress.find(({ instance }) => instance === culprit?.name) ??
    progress[0];
  const at = culprit ?? report.instances.find(({ name }) => name === wait?.instance && own(pods, name));
  const pod = at && {
    name: podName(at.name, report),
    node: at.node,
    reason: own(pods, at.name)?.problem ?? at.condition,
  };
  return {
    code: wait?.code ?? "NotReady",
    message: wait?.message ?? "it makes no progress",
    pod,
    applied: seen && appliedElsewhere(seen),
  };
}

function objectStalls({ objects, waits }: Standing): readonly Stall[] {
  const unexplained = new Set(waits.filter(({ kind }) => kind === "blocked"));
  const stalled = objects.filter(({ phase }) => phase === "Stalled").slice(0, STALLS_KEPT);
  const ofObjects = stalled.map(({ kind, namespace, name, message = "it has failed" }) => {
    const wait = waits.find((one) => one.message.startsWith(`${describeObject({ kind, namespace, name })} `));
    if (wait) unexplained.delete(wait);
    return { kind, namespace, name, code: wait?.code ?? "Unhealthy", message };
  });
  const firstOfEachCode = [...unexplained].filter(
    (wait, index, all) => all.findIndex(({ code }) => code === wait.code) === index,
  );
  return [...ofObjects, ...firstOfEachCode.map(({ code, message }) => ({ code, message }))];
}
