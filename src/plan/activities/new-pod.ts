import { extend } from "../../api/json.ts";
import { instanceStep, moveStep } from "../effects/steps.ts";
import { isOut } from "../facts/condition.ts";
import { livePodOf } from "../facts/facts.ts";
import { nodeCanEndPod, nodeTakesItBack } from "../gate/revision.ts";
import type { Replacement } from "../hosts/host.ts";
import type { Instance } from "../record/draft.ts";
import { assign, isStarted, setRestart } from "../record/life.ts";
import { isInPlace, type Move, needsTrial, takesMoves } from "../rollout/moves.ts";
import type { Job, Turn } from "../schedule/activity.ts";
import { beginMove } from "../steps/upgrade.ts";

// What `heal` and `restart` have in common.

/** An instance that is due for a new Pod: for a move that takes one, because its Pod is stale, or both. */
export interface NewPod extends Job {
  readonly move?: Move;
}

const NODE = [nodeCanEndPod, nodeTakesItBack];

/** A working instance behind a higher ordinal is simply later in the rollout, and the one in turn speaks for it. */
function isEligible({ work, gate, host }: Turn, subject: Instance): boolean {
  const objection = host.eligible.toMove(gate.facts, subject);
  if (objection && isOut(work, subject)) work.out.note(objection);
  return !objection;
}

/** Nothing if it needs no new Pod, or may not have one now. A Pod that goes for another cause keeps a held revision. */
export function newPodFor(turn: Turn, subject: Instance): NewPod | undefined {
  const { work, rollout, gate } = turn;
  const planned = rollout.moves.get(subject);
  if ((!planned && !subject.stale) || !takesMoves(work, subject) || !isStarted(subject)) return undefined;
  // A Pod that goes anyway takes a change in place along.
  const carried =
    planned &&
    ((subject.stale && planned.approach.method === "Direct") ||
      (!needsTrial(work, planned) && !isInPlace(work, planned)));
  const move = carried && gate.allowsMove(planned) && isEligible(turn, subject) ? planned : undefined;
  if (!move && !(subject.stale && livePodOf(work, subject))) return undefined;
  const job = { subject, move };
  return subject.stale?.force || gate.allows(NODE, job) ? job : undefined;
}

export function assignTarget({ work, rollout }: Turn, move: Move): void {
  beginMove(work, rollout, move);
  assign(move.instance, move.target.revision);
}

export function takeDown(turn: Turn, { subject, move }: NewPod, how: Replacement): void {
  const { work, host } = turn;
  const [pod, { stale }] = [livePodOf(work, subject), subject];
  setRestart(subject, { podUid: pod?.uid ?? "", node: pod?.node, before: subject.restart?.before });
  if (move) assignTarget(turn, move);
  if (!pod) return;
  const cause = move && !(stale && move.approach.method === "Direct") ? move : undefined;
  const step = cause
    ? moveStep(work, "Replace", cause)
    : instanceStep(work, "Replace", subject.name, stale?.reason ?? "");
  const [operation, drift] = [stale?.operation ?? step.operation, cause ? undefined : stale?.drift];
  host.replacePod(subject, pod, how, extend(step, { operation, drift }));
}
