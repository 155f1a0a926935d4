import { moveStep } from "../effects/steps.ts";
import { conditionOf, isParked, isUp } from "../facts/condition.ts";
import { isHalted, isRestartPending, isResting, livePodOf, startsAfter } from "../facts/facts.ts";
import { hindrance, waitFor } from "../facts/waits.ts";
import { nextPodAdmitted } from "../gate/admission.ts";
import { later, type Need } from "../gate/need.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import { changesPod, neverWorked } from "../rollout/moves.ts";
import type { Activity } from "../schedule/activity.ts";
import { assignTarget, type NewPod, newPodFor, takeDown } from "./new-pod.ts";

interface HealJob extends NewPod {
  /** By revision: the instance that this plan has just healed onto it. */
  readonly healed: Map<string, Instance>;
}

/**
 * A revision that is failing on one instance goes to no second. Exempt is one that has nothing to lose, because it is
 * stopped or has never worked, one whose restart has begun, and one that goes back to the revision that it last had.
 */
const revisionNotFailing: Need<HealJob> = (facts, { subject, move, healed }) => {
  if (!move || isResting(facts, subject) || neverWorked(facts, move) || isRestartPending(facts, subject))
    return undefined;
  const { revision } = move.target;
  if (revision === subject.formerRevision) return undefined;
  const failing =
    facts.census.missedOn.get(revision)?.find((one) => one !== subject && !startsAfter(facts, one, subject)) ??
    healed.get(revision);
  if (!failing) return undefined;
  const text = `is on the new revision and ${conditionOf(facts, failing).why?.text}`;
  return later(waitFor(subject, failing, hindrance("RevisionFailing", text)));
};

/** Replaces a Pod with no hooks and no eviction: because it is down anyway, or because an Operation says `force`. */
export const heal: Activity<HealJob> = {
  lane: "none",

  due(turn) {
    const { work } = turn;
    const healed = new Map<string, Instance>();
    const wanting = work.record.instances.filter((one) => one.stale ?? turn.rollout.moves.has(one));
    const down = wanting.filter((one) => !isUp(work, one)).reverse();
    // One that has never worked has nothing to lose, so it tries the revision for the others.
    const hasWorked = (one: Instance): number => Number(one.readyRevision === one.revision);
    const forced = wanting.filter((one) => one.stale?.force && isUp(work, one) && !isHalted(work));
    const jobs: HealJob[] = [];
    for (const subject of [...down.sort((a, b) => hasWorked(a) - hasWorked(b)), ...forced]) {
      const job = newPodFor(turn, subject);
      if (job) jobs.push({ subject, move: job.move, healed });
    }
    return jobs;
  },

  needs: ({ subject }) => (subject.stale?.force ? [] : [revisionNotFailing, nextPodAdmitted]),

  step(turn, job) {
    const { work } = turn;
    const { subject, move, healed } = job;
    if (isUp(work, subject)) return takeDown(turn, job, "delete");
    const [resting, direct] = [isResting(work, subject), move?.approach.method === "Direct"];
    if (move && !livePodOf(work, subject) && (!direct || changesPod(move)))
      turn.podless.set(subject, moveStep(work, resting || direct ? "Update" : "Replace", move));
    if (move && resting) assignTarget(turn, move);
    else takeDown(turn, job, "deleteIfDown");
    if (!move || healed.has(move.target.revision) || isParked(work, subject) || work.conditions.size === 0) return;
    // If all are down, they go together: there is nothing left to protect.
    if (work.record.instances.some((one) => one.state === "active" && isStarted(one) && isUp(work, one)))
      healed.set(move.target.revision, subject);
  },
};
