import { stringMapAt } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import type { ObservedPod } from "../../api/observed.ts";
import { moveStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { blueprintOf, isRestartPending, livePodOf } from "../facts/facts.ts";
import { labelPod } from "../hosts/pods.ts";
import { changesPod, isInPlace, type Move } from "../rollout/moves.ts";
import type { Activity, Job, Turn } from "../schedule/activity.ts";
import { assignTarget } from "./new-pod.ts";

export interface InPlaceJob extends Job {
  readonly move: Move;
  readonly pod: ObservedPod;
}

/** The moves that are made under a running Pod, with or without a resize. One that has begun is not held any more. */
export function inPlaceJobs({ work, rollout, gate }: Turn, resizes: boolean): InPlaceJob[] {
  const jobs: InPlaceJob[] = [];
  for (const move of rollout.moves.values()) {
    if (move.approach.resizes !== resizes || !isInPlace(work, move)) continue;
    const [subject, pod] = [move.instance, livePodOf(work, move.instance)];
    if (pod && !isRestartPending(work, subject) && (subject.resize || gate.allowsMove(move)))
      jobs.push({ subject, move, pod });
  }
  return jobs;
}

/** Changes labels and annotations, which disturbs no process, on all Pods at once. */
export const relabel: Activity<InPlaceJob> = {
  lane: "none",
  due: (turn) => inPlaceJobs(turn, false).reverse(),
  needs: () => [],

  step(turn, { subject, move, pod }) {
    assignTarget(turn, move);
    // The StatefulSet changes first, so that an eviction at any point keeps the change.
    if (turn.host.isPrepared(subject)) labelAsMoved(turn.work, move, pod);
  },
};

/** The revision label changes last and in the same write as the rest, since it is what says that the move is done. */
export function labelAsMoved(work: Work, move: Move, pod: ObservedPod): void {
  const { instance, from, target, approach } = move;
  const patch = (key: string): Record<string, string | null> => {
    const before = Object.keys(stringMapAt(blueprintOf(work, from)?.template, "metadata", key));
    return {
      ...Object.fromEntries(before.map((name) => [name, null])),
      ...stringMapAt(target.blueprint.template, "metadata", key),
    };
  };
  const labels = { ...patch("labels"), [LABELS.revision]: target.revision };
  const step = !approach.resizes && changesPod(move) ? moveStep(work, "Update", move) : undefined;
  labelPod(work, "update the Pod", instance, pod, { labels, annotations: patch("annotations"), step });
}
