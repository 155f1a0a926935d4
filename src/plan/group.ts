import { compareText } from "../api/json.ts";
import { ACTIVITIES } from "./activities/table.ts";
import { guardDrains } from "./drains/guard.ts";
import { trackDrains } from "./drains/wanted.ts";
import type { Sibling } from "./facts/facts.ts";
import { type Hindrance, hindrance } from "./facts/waits.ts";
import { isStaying } from "./record/life.ts";
import type { Turn } from "./schedule/activity.ts";
import { runQueue } from "./schedule/queue.ts";
import { finishWorkload, type WorkloadPlan } from "./workload.ts";

/** Plans the Workloads that share a gate. Most are alone. One that is left alone has its plan already. */
export function planGroup(
  members: readonly (Turn | WorkloadPlan)[],
  name: string | undefined,
): readonly WorkloadPlan[] {
  const turns = members.filter((one) => "work" in one).sort(byRightOfWay);
  const idle = members.filter((one) => "report" in one);
  for (const [index, { work }] of members.length > 1 ? turns.entries() : []) {
    work.siblings = [
      ...turns.flatMap((other, at) =>
        at === index ? [] : { id: other.work.id, facts: other.work, goesFirst: at < index },
      ),
      ...idle.map((other): Sibling => ({ id: other.report, goesFirst: false, trouble: troubleOf(other) })),
    ];
  }
  for (const { work } of turns) trackDrains(work);
  const holder = runQueue(turns, ACTIVITIES);
  const guarded = guardDrains(
    turns.map(({ work }) => work),
    holder,
  );
  const plans = [...turns.map((turn) => finishWorkload(turn, guarded.get(turn.work))), ...idle];
  return members.length > 1 ? plans.map((plan, place) => inGroup(plan, name, place)) : plans;
}

/** Waves come first. Then the larger goes first, so that a lone primary goes last. */
function byRightOfWay({ work: a }: Turn, { work: b }: Turn): number {
  const size = ({ record }: typeof a): number => record.instances.filter(isStaying).length;
  return Number(!!a.behindWave) - Number(!!b.behindWave) || size(b) - size(a) || compareText(a.id.name, b.id.name);
}

/** No hook of a Workload that is left alone is asked, so only its Pods tell. */
function troubleOf({ report, moving }: WorkloadPlan): Hindrance | undefined {
  const absent = report.stopped ? undefined : report.instances.find((one) => one.state === "active" && !one.available);
  if (absent) return hindrance("NotReady", `${absent.name} is not available (${absent.condition})`);
  // Its controller has yet to see a change, which may be the one that ends a Pod.
  return moving ? hindrance("Starting", `${report.name} is being changed`, "asking") : undefined;
}

function inGroup(plan: WorkloadPlan, group: string | undefined, groupPlace: number): WorkloadPlan {
  const lane = { ...plan.lane, group: `${plan.report.namespace}/${group}` };
  return { ...plan, lane, report: { ...plan.report, group, groupPlace } };
}
