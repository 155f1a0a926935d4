import type { WorkloadReport } from "../../api/plan.ts";
import { Output } from "../effects/output.ts";
import { diagnose, type Work } from "../effects/work.ts";
import { type ClosableBudget, closableBudget } from "../facts/budget.ts";
import { isUp } from "../facts/condition.ts";
import { deadlineMs, isHalted } from "../facts/facts.ts";
import { freshRoles } from "../facts/roles.ts";
import { drainingNodeOf } from "../facts/room.ts";
import type { Holder } from "../schedule/queue.ts";
import { isOverdue, type Margin, marginOf } from "./margin.ts";
import { cannotMark, closeBudget, marksOf, openBudget } from "./marks.ts";
import { outOfTurn } from "./turns.ts";

// A drain asks only the disruption budget, and that knows only readiness. So the budget is closed whenever the gate is.

export interface Guarded {
  /** The writes to its budget. They are not the Workload's progress, and so have an output of their own. */
  readonly out: Output;
  readonly report: Pick<WorkloadReport, "canLoseMember" | "atRisk" | "closedBudget" | "handOver">;
}

/** Closes or opens the budgets of one Workload, or of a group together. */
export function guardDrains(group: readonly Work[], holder: Holder | undefined): ReadonlyMap<Work, Guarded> {
  const isBusy = holder !== undefined && isUnderWay(holder);
  const waiting = outOfTurn(group);
  const judged = group.map((work) => {
    const budget = closableBudget(work);
    const isReserved = waiting.includes(work) || protectsRole(work, budget);
    const opens = !isReserved && marksOf(work).size > 0;
    return { work, budget, isReserved, margin: marginOf(work, { isBusy: holder !== undefined, opens }) };
  });
  const isStuck = isBusy && isOverdue(holder.turn.work);
  // A budget opens only once those that are to be closed in its place are.
  const isLeaking = judged.some(({ work, budget }) => waiting.includes(work) && budget && isOpen(work));
  const isUnsure = isLeaking || judged.some(({ margin }) => margin.is === "unknown");
  const troubles = group.flatMap(({ siblings = [] }) => siblings.flatMap(({ trouble }) => trouble ?? []));
  const isWhole = !holder && troubles.length === 0 && judged.every((one) => one.margin.is === "whole");
  const members = group.flatMap((one) => one.record.instances.filter((instance) => isUp(one, instance)));

  const guard = ({ work, budget, isReserved, margin }: (typeof judged)[number]): Guarded => {
    const out = new Output(work);
    const shorts = judged.flatMap((one) => (one.margin.is === "short" && concerns(one.margin, work) ? one.margin : []));
    const isShut = isBusy || isReserved || shorts.length > 0 || troubles.some(({ kind }) => kind !== "asking");
    const closes = isShut && budget !== undefined && !isHalted(work) && knowsMoreThan(work, budget);
    const isClosed = closes && closeBudget(work, out, budget, isStuck || shorts.some(({ fault }) => fault));
    const awaitsAnswers = (isUnsure || troubles.length > 0) && work.policy.runner !== "parting";
    const stays = !closes && budget !== undefined && awaitsAnswers;
    if (!closes && !stays) openBudget(work, out);
    const short = margin.is === "short" ? margin : shorts[0];
    return {
      out,
      report: {
        canLoseMember: (isWhole && !isHalted(work) && members.length > 1) || undefined,
        atRisk: short && { code: short.why.code, message: short.why.text, fault: short.fault },
        closedBudget: isClosed || (stays && !isOpen(work) && !cannotMark(work)) ? budget.name : undefined,
        handOver: handOverOf(work),
      },
    };
  };
  return new Map(judged.map((one) => [one.work, guard(one)]));
}

function isOpen(work: Work): boolean {
  return marksOf(work).size === 0 && !cannotMark(work) && work.record.instances.some((one) => isUp(work, one));
}

/** A job that has disturbed nothing, and is stalled, must not keep drains waiting. */
function isUnderWay({ turn: { work }, job }: Holder): boolean {
  return job?.stage === "busy" || (!work.out.kinds.has("blocked") && !isOverdue(work));
}

/** The gate would let a sole member go, however unwell it is. */
function concerns({ missing }: Extract<Margin, { is: "short" }>, work: Work): boolean {
  return !missing || work.record.instances.some((one) => one !== missing && isUp(work, one));
}

/** Where being Ready is all that the gate asks, Kubernetes' own count is the same gate. */
function knowsMoreThan({ workload, siblings }: Work, { slack }: ClosableBudget): boolean {
  const asksMore = Object.keys(workload.hooks).length > 0 || workload.minReadySeconds > 0 || siblings !== undefined;
  return slack > 1 || (slack === 1 && asksMore);
}

/**
 * `drains: HandOver`. A budget cannot spare one Pod among those that it covers, and a second budget for the leader would
 * let it go together with a follower. So the one budget is closed until a member's node is cordoned and the role is safe.
 */
function protectsRole(work: Work, budget: ClosableBudget | undefined): boolean {
  const { workload, record, observed, policy, id } = work;
  if (!workload.drains || isHalted(work)) return false;
  const tell = (severity: "error" | "notice", code: "NodesUnreadable" | "DrainUnprotected", text: string): false => {
    diagnose(work, severity, code, `drains: HandOver of ${id.name} ${text}`, "/spec/drains");
    return false;
  };
  if (observed.nodesForbidden)
    return tell("error", "NodesUnreadable", `has to see cordons: ${observed.nodesForbidden}`);
  if (!budget && (work.seen.otherBudgets || !workload.disruptionBudget))
    return tell(
      "error",
      "DrainUnprotected",
      "needs pawl's own disruption budget, or one that the repository declares for just its Pods",
    );
  if (policy.runner === "run")
    return tell("notice", "DrainUnprotected", "holds a drain back only while the daemon runs");
  if (policy.runner !== "daemon" || !work.nodes) return false;
  if (!record.instances.some((one) => drainingNodeOf(work, one))) return true;
  if (record.vacatingSince !== undefined) return work.now < record.vacatingSince + deadlineMs(work);
  return freshRoles(work, "the drain").roles === undefined;
}

function handOverOf(work: Work): WorkloadReport["handOver"] {
  const leader = work.record.vacatingSince && work.record.instances.find(({ switchover }) => switchover);
  const node = leader && drainingNodeOf(work, leader);
  return leader && node ? { instance: leader.name, node } : undefined;
}
