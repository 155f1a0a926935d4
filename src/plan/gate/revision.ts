import type { ObservedNode } from "../../api/observed.ts";
import type { Upgrade } from "../../api/record.ts";
import type { WaitCode } from "../facts/codes.ts";
import { isOut, isParked, isUp } from "../facts/condition.ts";
import { blueprintOf, type Facts, livePodOf } from "../facts/facts.ts";
import { whyClosed, whyNowhereElse } from "../facts/room.ts";
import { hindrance, trouble, type Waiting } from "../facts/waits.ts";
import { describeWaveHold, type WaveHold } from "../objects/context.ts";
import type { Instance } from "../record/draft.ts";
import { isRestartingToMove, isStarted } from "../record/life.ts";
import { droppedData, isBrokenByRevision, neverWorked, withinCanary } from "../rollout/moves.ts";
import { beforeRolloutIsDone } from "./before-rollout.ts";
import { held, later, type Moving, type Need, type Replacing, type Verdict } from "./need.ts";
import { insideWindow, windowIsOpen } from "./window.ts";

// What an instance needs in order to get another revision, or another Pod.

const PAUSED = held("hold", "RolloutPaused", "the rollout waits: rollout.paused is set");

export const rolloutNotPaused: Need = ({ workload }) => (workload.rollout.paused ? PAUSED : undefined);

/** A revision whose trial has failed reaches no instance, until the target changes or is promoted. */
const noFailedTrial: Need<Moving> = ({ record }, { move }) => {
  const failed = record.upgrade?.failedTrial;
  if (failed?.revision !== move.target.revision) return undefined;
  return later(trialFailed(failed));
};

export function trialFailed({ revision, reason, promoted }: NonNullable<Upgrade["failedTrial"]>): Waiting {
  const remedy = `push a fix or a revert${promoted ? "" : `, or set rollout.promote to "${revision}"`}`;
  const message = `the trial of revision ${revision} failed: ${reason}; ${remedy}`;
  return { kind: "blocked", code: "TrialFailed", message };
}

const keepsItsData: Need<Moving> = (facts, { move }) => {
  const dropped = droppedData(facts, move);
  return dropped?.refused ? held("blocked", "VolumeDropped", dropped.message) : undefined;
};

const insideCanary: Need<Moving> = (facts, { move }) =>
  withinCanary(facts, facts.rollout, move) ? undefined : atCanary(facts);

export function atCanary({ workload }: Facts): Verdict {
  return held("hold", "Canary", `the rollout holds at its canary of ${workload.rollout.canary}`);
}

export function waitForWave(hold: WaveHold, waiting: string): Waiting {
  return {
    kind: hold.state === "failed" ? "blocked" : hold.state === "held" ? "hold" : "wave",
    code: "EarlierWave",
    message: `${waiting}: ${describeWaveHold(hold)}`,
  };
}

/** Exempt is a move that has begun, and the cure of what a rollout has broken: the earlier wave may need that. */
const waveHasCome: Need<Moving> = (facts, { subject, move }) => {
  if (!facts.behindWave || isRestartingToMove(subject)) return undefined;
  const reverts = move.target.revision === subject.formerRevision;
  const cures = isStarted(subject) && isOut(facts, subject) && (reverts || isBrokenByRevision(facts, move));
  return cures ? undefined : later(waitForWave(facts.behindWave, "the rollout waits"));
};

/** The objects that its next Pod refers to are applied. A move that has run `beforeRestart` goes on regardless. */
export const objectsApplied: Need = ({ pendingObject, objectWait }, { subject }) =>
  pendingObject && !isRestartingToMove(subject)
    ? held(objectWait, "ObjectPending", `the rollout waits: ${pendingObject}`)
    : undefined;

/**
 * New configuration has arrived in the middle of a reload, and is noted only once that has ended. A Pod that started or
 * reloaded meanwhile could have read either content.
 */
export const noChangeIsDeferred: Need = ({ record, pendingObject }) =>
  record.changing && !pendingObject
    ? held("hold", "Reloading", "the new configuration waits for the reload that is under way")
    : undefined;

/** Under PauseAndDrain. What this very upgrade has broken is mended at once: a dependent may need it to drain. */
const dependentsDrained: Need<Moving> = (facts, { subject, move }) => {
  const { undrained } = facts.rollout;
  if (!undrained) return undefined;
  const mends = facts.record.upgrade?.drain?.phase === "rolling" && isStarted(subject) && neverWorked(facts, move);
  return mends ? undefined : held("progress", "NotDrained", `the rollout waits: ${undrained}`);
};

/** A parked instance is not expected to run, so its wait is a `hold`. Any other stalls at the progress deadline. */
function keptByNode(facts: Facts, subject: Instance, node: ObservedNode, code: WaitCode, text: string): Verdict {
  const kind = isParked(facts, subject) ? "hold" : "progress";
  return later(trouble(subject, hindrance(code, `is not restarted: node ${node.name} ${text}`, kind)));
}

/**
 * A Pod is not replaced while its node is not ready, unless the restart is forced. The node may only be cut off from
 * the API server, with the Pod still serving. Its kubelet would learn of the deletion on its return, and kill the Pod
 * then, whatever the gate would say at that moment. If the Nodes cannot be listed, this need counts as met.
 */
export const nodeCanEndPod: Need = (facts, { subject }) => {
  const node = facts.nodes?.get(livePodOf(facts, subject)?.node ?? "");
  return node && !node.ready ? keptByNode(facts, subject, node, "NodeNotReady", "is not ready") : undefined;
};

/** A Pod that works is not exchanged for one that would stay Pending. */
export const nodeTakesItBack: Need<Replacing> = (facts, { subject, move }) => {
  const pod = livePodOf(facts, subject);
  const node = facts.nodes?.get(pod?.node ?? "");
  // A Pod that is being moved to another node does not need its own.
  if (!node || (subject.node ?? node.name) !== node.name || !isUp(facts, subject)) return undefined;
  const template = (move?.target.blueprint ?? blueprintOf(facts, pod?.revision))?.template ?? {};
  const closed = whyClosed(node, subject, template);
  const stranded = closed && whyNowhereElse(facts, subject, template);
  return stranded ? keptByNode(facts, subject, node, "NodeClosed", `${closed}, and ${stranded}`) : undefined;
};

/** Whether the instance may get the new revision at all. A move that these hold does not enter the queue. */
export const ROLLOUT: readonly Need<Moving>[] = [
  rolloutNotPaused,
  noFailedTrial,
  keepsItsData,
  insideCanary,
  insideWindow,
  waveHasCome,
  objectsApplied,
  beforeRolloutIsDone,
  dependentsDrained,
];

/** For a change that restarts every instance once it is made, and that cannot stop halfway. */
export function holdOnWholeRollout(facts: Facts): Verdict | undefined {
  const { paused, canary } = facts.workload.rollout;
  return paused ? PAUSED : canary === undefined ? windowIsOpen(facts) : atCanary(facts);
}
