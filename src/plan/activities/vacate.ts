import { noteJobDone, noteProgress } from "../effects/progress.ts";
import { diagnose, type Work } from "../effects/work.ts";
import { isOut, isUp } from "../facts/condition.ts";
import { deadlineMs, isHalted } from "../facts/facts.ts";
import { chooseCandidate, freshRoles, leadersOf } from "../facts/roles.ts";
import { drainingNodeOf, exposureOf } from "../facts/room.ts";
import { hindrance } from "../facts/waits.ts";
import { QUORUM } from "../gate/quorum.ts";
import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import type { Activity } from "../schedule/activity.ts";

/** A system that picks the successor itself may keep the role on the drained node, however often it is moved. */
const MOST_HAND_OVERS = 2;

/**
 * `drains: HandOver`: moves the last role off a node that is about to be drained. It restarts nothing. While
 * `vacatingSince` is set and the deadline has not passed, the budget stays closed, and so the drain waits.
 */
export const vacate: Activity = {
  lane: "disrupt",
  doing: hindrance("RoleNotMoved", "is handing its role over for a drain"),
  due({ work }) {
    const { record, workload, out } = work;
    const threatened =
      workload.drains && !isHalted(work) ? record.instances.filter((one) => isThreatened(work, one)) : [];
    // A Pod that comes back on another node may be the successor that was missing.
    if (threatened.length === 0 || record.instances.some((one) => isStaying(one) && !isUp(work, one)))
      record.vacated &&= undefined;
    const begun = threatened.find(({ switchover }) => switchover);
    // While a member is out the budget is closed anyway, and that time is not the hand-over's.
    if (threatened.length === 0 || (!begun && record.instances.some((one) => isStaying(one) && isOut(work, one)))) {
      record.vacatingSince &&= undefined;
      return [];
    }
    if (record.vacatingSince !== undefined && out.reached(record.vacatingSince + deadlineMs(work))) {
      warn(work, `no other member has taken over within ${workload.rollout.progressDeadlineSeconds}s`);
      return [];
    }
    const subject = begun ?? leaderAmong(work, threatened);
    if (subject && record.vacatingSince === undefined) noteProgress(work);
    if (subject !== "unsure") record.vacatingSince = subject && (record.vacatingSince ?? work.now);
    return typeof subject === "object" ? [{ subject, resumes: true }] : [];
  },
  needs: () => QUORUM,
  step({ work }, { subject }) {
    if (subject.switchover) work.record.vacated = [...(work.record.vacated ?? []), subject.name];
    subject.switchover &&= undefined;
    noteJobDone(work);
  },
};

function isThreatened(work: Work, instance: Instance): boolean {
  return isStaying(instance) && isUp(work, instance) && drainingNodeOf(work, instance) !== undefined;
}

/** One that has the last role and a successor on another node. A role that stays `unknown` counts towards the deadline. */
function leaderAmong(work: Work, threatened: readonly Instance[]): Instance | "unknown" | "unsure" | undefined {
  const { roles, waits } = work.out.note(freshRoles(work, "the drain"));
  if (!roles) return waits?.every(({ kind }) => kind === "asking") ? "unsure" : "unknown";
  const leaders = leadersOf(work, roles).filter((one) => threatened.includes(one));
  if (leaders.length > 0 && work.record.instances.some((one) => isChecked(work, one))) return "unsure";
  const leader = leaders.find((one) => {
    const heir = chooseCandidate(work, one, roles);
    return heir && exposureOf(work, heir) < exposureOf(work, one) && !keepsRole(work, one);
  });
  const isKept = leaders.some((one) => keepsRole(work, one));
  if (leaders.length > 0 && !leader)
    warn(work, isKept ? "the system keeps giving the role back" : "no member on an open node can take over");
  return leader;
}

function keepsRole({ record: { vacated = [] } }: Work, { name }: Instance): boolean {
  return vacated.filter((one) => one === name).length >= MOST_HAND_OVERS;
}

function isChecked(work: Work, { name }: Instance): boolean {
  return work.conditions.get(name)?.is === "checking";
}

function warn(work: Work, why: string): void {
  const message = `A drain may evict the ${work.workload.roles.at(-1)} of ${work.id.name} with no hand-over: ${why}`;
  diagnose(work, "warning", "DrainUnprotected", message, "/spec/drains");
}
