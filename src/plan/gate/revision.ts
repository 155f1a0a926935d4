import type { ObservedNode } from "../../api/observed.ts";
import type { WaitCode } from "../facts/codes.ts";
import {
  blueprintOf,
  type Facts,
  isRestartPending,
  isResting,
  livePodOf,
  otherRequester,
  startsAfter,
  wasResized,
} from "../facts/facts.ts";
import { healthOf, isParked, isSurelyFaulty, isUp } from "../facts/health.ts";
import { operationOn } from "../facts/operations.ts";
import { whyClosed, whyNowhereElse } from "../facts/room.ts";
import { hindrance, trouble, type Waiting, waitBecause, waitFor } from "../facts/waits.ts";
import { describeWaveHold, type WaveHold } from "../objects/context.ts";
import type { Instance } from "../record/draft.ts";
import { isRestartingToMove, isStarted } from "../record/life.ts";
import { droppedData, isBrokenByRevision, neverWorked, withinCanary } from "../rollout/moves.ts";
import { awaiting, held, later, type Need, type Verdict } from "./intent.ts";
import { answerAfresh } from "./quorum.ts";

// What an instance needs in order to get another revision, or another Pod.

export const rolloutNotPaused: Need = ({ workload }) =>
  workload.rollout.paused ? held("hold", "RolloutPaused", "the rollout waits: rollout.paused is set") : undefined;

/** The Workload says `TrialFailed` meanwhile. */
export const noFailedTrial: Need<"move"> = ({ record }, { move }) =>
  record.upgrade?.failedTrial?.revision === move.target.revision ? later() : undefined;

export const keepsItsData: Need<"move"> = (facts, { move }) => {
  const dropped = droppedData(facts, move);
  return dropped?.refused ? held("blocked", "VolumeDropped", dropped.message) : undefined;
};

export const insideCanary: Need<"move"> = (facts, { move }) =>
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
export const waveHasCome: Need<"move"> = (facts, { subject, move }) => {
  if (!facts.behindWave || isRestartingToMove(subject)) return undefined;
  const reverts = move.target.revision === subject.formerRevision;
  const cures = isStarted(subject) && isSurelyFaulty(facts, subject) && (reverts || isBrokenByRevision(facts, move));
  return cures ? undefined : later(waitForWave(facts.behindWave, "the rollout waits"));
};

/** Exempt is one that has begun to join, and one that an Operation asks for. */
export const waveAdmitsNewcomer: Need<"create"> = (facts, { subject }) => {
  const { behindWave } = facts;
  if (!behindWave || subject.join || operationOn(facts, subject)) return undefined;
  return later(waitForWave(behindWave, "new instances wait"));
};

/**
 * What its next Pod refers to is in place. A move that has run `beforeRestart` goes on regardless, and so does a newcomer
 * that its wave admits: it gets the old revision.
 */
export const objectsApplied: Need = ({ pendingObject, objectWait, behindWave }, { disruption, subject }) => {
  if (!pendingObject || isRestartingToMove(subject) || (disruption === "create" && behindWave)) return undefined;
  const waiting = disruption === "create" ? "new instances wait" : "the rollout waits";
  return held(objectWait, "ObjectPending", `${waiting}: ${pendingObject}`);
};

/** Under PauseAndDrain. What this very upgrade has broken is mended at once: a dependent may need it to drain. */
export const dependentsDrained: Need<"move"> = (facts, { subject, move }) => {
  const { undrained } = facts.rollout;
  if (!undrained) return undefined;
  const mends = facts.record.upgrade?.drain?.phase === "rolling" && isStarted(subject) && neverWorked(facts, move);
  return mends ? undefined : held("progress", "NotDrained", `the rollout waits: ${undrained}`);
};

function keptByNode(facts: Facts, subject: Instance, node: ObservedNode, code: WaitCode, text: string): Verdict {
  const kind = isParked(facts, subject) ? "hold" : "progress";
  return later(trouble(subject, hindrance(code, `is not restarted: node ${node.name} ${text}`, kind)));
}

/** A node that is only cut off goes on serving. Its deleted Pods would all be killed, with no gate, on its return. */
export const nodeCanEndPod: Need = (facts, { subject }) => {
  const node = facts.nodes?.get(livePodOf(facts, subject)?.node ?? "");
  return node && !node.ready ? keptByNode(facts, subject, node, "NodeNotReady", "is not ready") : undefined;
};

/** A Pod that works is not exchanged for one that would stay Pending. */
export const nodeTakesItBack: Need<"replace"> = (facts, { subject, move }) => {
  const pod = livePodOf(facts, subject);
  const node = facts.nodes?.get(pod?.node ?? "");
  // A Pod that is being moved to another node does not need its own.
  if (!node || (subject.node ?? node.name) !== node.name || !isUp(facts, subject)) return undefined;
  const template = (move?.target.blueprint ?? blueprintOf(facts, pod?.revision))?.template ?? {};
  const closed = whyClosed(node, subject, template);
  const stranded = closed && whyNowhereElse(facts, subject, template);
  return stranded ? keptByNode(facts, subject, node, "NodeClosed", `${closed}, and ${stranded}`) : undefined;
};

/** A restarted Pod would come back running, in the middle of another Workload's upgrade. */
export const notPausedForAnother: Need = (facts) => {
  const other = otherRequester(facts, facts.record.pause?.requesters);
  return other ? held("hold", "Paused", `restarts wait: ${facts.id.name} is paused for ${other}`) : undefined;
};

/**
 * A revision that is failing on one instance goes to no second. Exempt is one that has nothing to lose, because it is
 * stopped or has never worked, one whose restart has begun, and one that goes back to the revision that it last had.
 */
export const revisionNotFailing: Need<"heal"> = (facts, { subject, move, alongside }) => {
  if (!move || isResting(facts, subject) || neverWorked(facts, move) || isRestartPending(facts, subject))
    return undefined;
  const { revision } = move.target;
  if (revision === subject.formerRevision) return undefined;
  const failing =
    facts.census.missedOn.get(revision)?.find((one) => one !== subject && !startsAfter(facts, one, subject)) ??
    alongside;
  if (!failing) return undefined;
  const text = `is on the new revision and ${healthOf(facts, failing).why?.text}`;
  return later(waitFor(subject, failing, hindrance("RevisionFailing", text)));
};

/** Only the instance that is `busy` shows a wait. */
export const oneResizeAtATime: Need<"resize"> = (_facts, { subject, busy }) =>
  busy && busy !== subject ? later() : undefined;

/** A hand-over that takes longer may be stuck on something that a change in place would cure. */
const HAND_OVER_MS = 30_000;

/** A change in place must not get ahead of a restart that is still asking, or handing a role over. */
export const restartsGoFirst: Need = ({ earlierAsks, record, now }, { disruption, subject }) => {
  if (disruption === "resize" ? subject.resize : subject.reload?.task) return undefined;
  if (earlierAsks) return later();
  const since = record.instances.find(({ switchover }) => switchover)?.switchover?.since;
  const dueAt = since === undefined ? now : since + HAND_OVER_MS;
  const why = hindrance("Queued", "a role is being handed over", "timer");
  return now < dueAt ? { ...later(waitBecause(subject, why)), questions: [{ dueAt }] } : undefined;
};

/**
 * A size that has hurt one instance goes to no second, and a resize does not cross a restart. A resize that has been
 * asked for goes on, and so does one that puts a hurt instance back.
 */
export const sizeHasHurtNobody: Need<"resize"> = (facts, { subject, move: { target } }) => {
  if (subject.resize && (isSurelyFaulty(facts, subject) || wasResized(facts, subject, target))) return undefined;
  // A forced restart asks nobody, and may take its Pod down in this very plan.
  const forced = facts.record.instances.find(
    (one) => one !== subject && one.stale?.force && isRestartPending(facts, one),
  );
  if (forced) return later(waitFor(subject, forced, hindrance("Restarting", "is restarting")));
  const hasSize = (one: Instance): boolean => one.state === "active" && one.revision === target.revision;
  const hurt = facts.census.missed.find((one) => one !== subject && (one.restart !== undefined || hasSize(one)));
  return awaiting(facts, subject, hurt) ?? answerAfresh(facts, subject, hasSize);
};

/** Just after a start, being down shows no fault. The instance says `Starting` meanwhile. */
export const notWaking: Need = (facts, { subject }) => (subject.waking && !isUp(facts, subject) ? later() : undefined);
