import { stringMapAt } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import type { ObservedPod } from "../../api/observed.ts";
import { moveStep } from "../effects/steps.ts";
import { type Work, write } from "../effects/work.ts";
import { WRITES } from "../facts/attempt.ts";
import { blueprintOf, deadlineMs, isRestartPending, livePodOf, resizeToken, wasResized } from "../facts/facts.ts";
import { resourcesOf } from "../goal/resources.ts";
import type { Host } from "../hosts/host.ts";
import { labelPod } from "../hosts/pods.ts";
import { assign, setResize } from "../record/life.ts";
import { changesPod, isInPlace, type Move, type Rollout } from "../rollout/moves.ts";
import { Gate } from "./ask-gate.ts";
import { beginMove } from "./upgrade.ts";

/** Makes the Direct moves: labels and annotations all at once, resizes one at a time. */
export function updateInPlace(work: Work, host: Host, rollout: Rollout): void {
  const moves = [...rollout.moves.values()].filter((move) => isInPlace(work, move));
  if (moves.length === 0) return;
  const gate = new Gate(work, rollout);
  let busy = moves.find(({ instance }) => instance.resize)?.instance;
  for (const move of moves.reverse()) {
    const { instance: subject, approach, target } = move;
    const pod = livePodOf(work, subject);
    if (!pod || isRestartPending(work, subject) || (!subject.resize && !gate.allowsMove(move))) continue;
    const allowed = gate.allows({ disruption: approach.resizes ? "resize" : "relabel", subject, move, busy });
    if (approach.resizes) busy ??= subject;
    if (!allowed) continue;
    beginMove(work, rollout, move);
    assign(subject, target.revision);
    if (approach.resizes && subject.resize?.revision !== target.revision)
      setResize(subject, { podUid: pod.uid, revision: target.revision, since: work.now });
    // The StatefulSet changes first, so that an eviction at any point keeps the change.
    if (host.isPrepared(subject) && (!approach.resizes || resize(work, move, pod))) relabel(work, move, pod);
  }
}

/** True once the containers have the target's resources. */
function resize(work: Work, move: Move, pod: ObservedPod): boolean {
  const { name, resize: begun } = move.instance;
  const { template } = move.target.blueprint;
  const giveUp = (failed: string): void => setResize(move.instance, begun && { ...begun, failed });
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

/** The revision label changes last and in the same write as the rest, since it is what says that the move is done. */
function relabel(work: Work, move: Move, pod: ObservedPod): void {
  const { instance, from, target, approach } = move;
  if (from === target.revision) {
    setResize(instance, undefined);
    return;
  }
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
