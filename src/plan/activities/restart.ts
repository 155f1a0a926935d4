import type { Restart } from "../../api/record.ts";
import { advance } from "../effects/hooks.ts";
import { noteDisruption, noteJobDone, noteProgress } from "../effects/progress.ts";
import { taskResult } from "../facts/answers.ts";
import { hasFailed, isAvailable, isOut, isUp } from "../facts/condition.ts";
import { isHalted, isRestartPending, livePodOf, otherRequester } from "../facts/facts.ts";
import { hindrance } from "../facts/waits.ts";
import { nextPodAdmitted } from "../gate/admission.ts";
import { budgetCanAllow } from "../gate/budgets.ts";
import { held, type Need } from "../gate/need.ts";
import { othersAnswerAfresh, othersAvailable, QUORUM, roleHandedOver, wholeIsHealthy } from "../gate/quorum.ts";
import { hasSiblingOut } from "../gate/siblings.ts";
import type { Instance } from "../record/draft.ts";
import { assign, isStarted, isStaying, setRestart } from "../record/life.ts";
import type { Activity, Turn } from "../schedule/activity.ts";
import { beginMove } from "../steps/upgrade.ts";
import { type NewPod, newPodFor, takeDown } from "./new-pod.ts";

/** A hand-over that takes longer may be stuck on something that a resize or a reload would mend. */
const HAND_OVER_MS = 30_000;

/** A restarted Pod would come back running, in the middle of another Workload's upgrade. */
const notPausedForAnother: Need = (facts) => {
  const other = otherRequester(facts, facts.record.pause?.requesters);
  return other ? held("hold", "Paused", `restarts wait: ${facts.id.name} is paused for ${other}`) : undefined;
};

const HOLDS = [notPausedForAnother];

/** `beforeRestart` may switch on a maintenance mode that fails `clusterHealthy`, so that is not asked after it. */
const wholeIsHealthyOrInMaintenance: Need = (facts, job) =>
  facts.workload.hooks.beforeRestart ? undefined : wholeIsHealthy(facts, job);

/** Restarts an instance that is up: `switchover`, `beforeRestart`, the eviction, and `afterRestart` once it is back. */
export const restart: Activity<NewPod> = {
  lane: "disrupt",
  doing: hindrance("Restarting", "is restarting"),

  follow(turn) {
    for (const instance of turn.work.record.instances) if (instance.restart) follow(turn, instance, instance.restart);
  },

  due(turn) {
    const { work, rollout, gate } = turn;
    const jobs: NewPod[] = [];
    for (const subject of work.record.instances) {
      if (!(subject.restart ?? subject.stale ?? rollout.moves.has(subject))) continue;
      const wanted = isUp(work, subject) && !subject.stale?.force ? newPodFor(turn, subject) : undefined;
      if (!isUp(work, subject) || isHalted(work)) continue;
      const job = wanted && gate.allows(HOLDS, wanted) ? wanted : undefined;
      const { restart, switchover } = subject;
      const [pending, repairs] = [isRestartPending(work, subject), hasFailed(work, subject)];
      // If `afterRestart` fails on the new Pod, a further commit may be the fix, and restarts this instance again.
      const isStuck = restart?.after && taskResult(work, "afterRestart", subject, restart.after)?.ok === false;
      if (job && (pending ? !restart?.after : isStuck)) jobs.push({ ...job, stage: "busy" });
      else if (restart && (pending || !repairs)) jobs.push({ subject, stage: "busy", watching: true });
      else if (job && switchover)
        jobs.push({ ...job, repairs, resumes: true, givesWayAt: switchover.since + HAND_OVER_MS });
      else if (job) jobs.push({ subject, move: job.move, repairs });
    }
    return jobs;
  },

  needs: ({ subject, stage }) =>
    stage === "busy" && !subject.restart?.after
      ? [othersAvailable, othersAnswerAfresh, wholeIsHealthyOrInMaintenance, roleHandedOver]
      : [nextPodAdmitted, budgetCanAllow, ...QUORUM],

  step(turn, job) {
    const { work } = turn;
    const { subject, move } = job;
    const podUid = livePodOf(work, subject)?.uid ?? "";
    const begun = isRestartPending(work, subject) ? subject.restart?.before : undefined;
    // To try again what was called off is no progress.
    if (!begun && subject.calledOff !== podUid) noteProgress(work);
    subject.switchover &&= undefined;
    const before = advance(work, "beforeRestart", subject, begun ?? { since: work.now });
    setRestart(subject, { podUid, node: livePodOf(work, subject)?.node, before });
    if (move) beginMove(work, turn.rollout, move);
    if (before.done) takeDown(turn, job, "evict");
  },
};

/** Sees a recorded restart to its end. If another member of its group fails before the Pod has gone, the restart is called off. */
function follow(turn: Turn, instance: Instance, restart: Restart): void {
  const { work, gate } = turn;
  const [pod, up] = [livePodOf(work, instance), isUp(work, instance)];
  const isOldPod = restart.podUid === pod?.uid;
  if (pod && isOldPod) {
    const isRival = (one: Instance): boolean =>
      one !== instance && isStarted(one) && isStaying(one) && isOut(work, one);
    const due = newPodFor(turn, instance);
    const calledOff =
      up &&
      !instance.stale?.force &&
      (!restart.before ||
        restart.after ||
        gate.facts.census.missed.some(isRival) ||
        (hasSiblingOut(work) && !hasFailed(work, instance)));
    if (due && !calledOff) return;
    if (due) instance.calledOff = pod.uid;
    // The Pod stays for now, so its StatefulSet goes back: an eviction must not carry the revision past the gate.
    assign(instance, pod.revision);
    gate.recount();
  }
  if (isHalted(work) && !restart.before) setRestart(instance, undefined);
  if (!up || isHalted(work)) return;
  const task = restart.after ?? { since: work.now };
  const after = restart.before && advance(work, "afterRestart", instance, task, { undoes: isOldPod });
  // A leaver's `afterJoin` does not run, so one that has not joined is as far back as it will come.
  const isBack = isAvailable(work, instance) || (instance.state === "leaving" && instance.membership !== "joined");
  const finished = (!after || after.done) && (isOldPod || isBack);
  setRestart(instance, finished ? undefined : { ...restart, after: work.workload.hooks.afterRestart && after });
  if (finished) (isOldPod ? noteDisruption : noteJobDone)(work);
}
