import type { ObservedPod } from "../../api/observed.ts";
import { noteJobDone, noteProgress } from "../effects/progress.ts";
import { moveStep } from "../effects/steps.ts";
import { type Work, write } from "../effects/work.ts";
import { WRITES } from "../facts/attempt.ts";
import { hasFailed } from "../facts/condition.ts";
import { deadlineMs, resizeToken, wasResized } from "../facts/facts.ts";
import { hindrance } from "../facts/waits.ts";
import { nextPodAdmitted } from "../gate/admission.ts";
import { awaiting, type Need } from "../gate/need.ts";
import { answerAfresh, othersAnswerAfresh, othersAvailable } from "../gate/quorum.ts";
import { resourcesOf } from "../goal/resources.ts";
import type { Instance } from "../record/draft.ts";
import { setResize } from "../record/life.ts";
import type { Move } from "../rollout/moves.ts";
import type { Activity } from "../schedule/activity.ts";
import { assignTarget } from "./new-pod.ts";
import { type InPlaceJob, inPlaceJobs, labelAsMoved } from "./relabel.ts";

/** A size that has hurt one instance goes to no second, not even to one that has failed: that may be the first one's doing. */
const sizeHasHurtNobody: Need<InPlaceJob> = (facts, { subject, move: { target } }) => {
  if (subject.resize) return undefined;
  const hasSize = (one: Instance): boolean => one.state === "active" && one.revision === target.revision;
  const hurt = facts.census.missed.find((one) => one !== subject && hasSize(one));
  return awaiting(facts, subject, hurt) ?? answerAfresh(facts, subject, hasSize);
};

/** Changes CPU and memory under the running Pod, one instance at a time. */
export const resize: Activity<InPlaceJob> = {
  lane: "disrupt",
  inPlace: true,
  doing: hindrance("Resizing", "is being resized"),

  due: (turn) =>
    inPlaceJobs(turn, true).map(({ subject, move, pod }) => {
      const stage = subject.resize && (wasResized(turn.work, subject, move.target) ? "busy" : "begun");
      return { subject, move, pod, stage, repairs: hasFailed(turn.work, subject) };
    }),

  // The leader keeps its role, so roles do not matter.
  first: (_facts, jobs) => jobs.at(-1),

  needs({ stage, repairs }) {
    if (stage === "busy") return [];
    return repairs ? [nextPodAdmitted, sizeHasHurtNobody] : [nextPodAdmitted, othersAvailable, othersAnswerAfresh];
  },

  step(turn, { subject, move, pod }) {
    const { work, host } = turn;
    const { revision } = move.target;
    assignTarget(turn, move);
    if (subject.resize?.revision !== revision) setResize(subject, { podUid: pod.uid, revision, since: work.now });
    // The StatefulSet changes first, so that an eviction at any point keeps the change.
    if (!host.isPrepared(subject) || !askForSize(work, move, pod)) return;
    if (move.from !== revision) return labelAsMoved(work, move, pod);
    setResize(subject, undefined);
    noteJobDone(work);
  },
};

/** True once the containers have the target's resources. */
function askForSize(work: Work, move: Move, pod: ObservedPod): boolean {
  const { name, resize: begun } = move.instance;
  const { template } = move.target.blueprint;
  const giveUp = (failed: string): void => {
    setResize(move.instance, begun && { ...begun, failed });
    noteProgress(work);
  };
  if (!wasResized(work, move.instance, move.target)) {
    const change = { type: "ResizePod", instance: name, uid: pod.uid, resources: resourcesOf(template) } as const;
    const failure = write(work, WRITES.resize(name), change, {
      step: moveStep(work, "Resize", move),
      token: resizeToken(move.instance),
      optional: true,
    });
    if (failure?.refused) giveUp(`the server refused (${failure.output})`);
    return false;
  }
  if (!pod.resizing) return true;
  const { state, message } = pod.resizing;
  const detail = message ? ` (${message})` : "";
  if (state === "Infeasible") giveUp(`its node found it infeasible${detail}`);
  else if (work.out.reached((begun?.since ?? 0) + deadlineMs(work)))
    giveUp(`its node had not done it by the deadline${detail}`);
  work.out.wait(
    "timer",
    "Resizing",
    `${name} is being resized${state === "Deferred" ? `: deferred${detail}` : ""}`,
    name,
  );
  return false;
}
