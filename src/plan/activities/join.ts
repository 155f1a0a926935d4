import { advance } from "../effects/hooks.ts";
import { noteProgress } from "../effects/progress.ts";
import { instanceStep } from "../effects/steps.ts";
import { isAvailable, isParked, isUp } from "../facts/condition.ts";
import {
  blueprintOf,
  type Facts,
  isHalted,
  isResizing,
  otherRequester,
  startsAfter,
  targetRevision,
} from "../facts/facts.ts";
import { operationOn } from "../facts/operations.ts";
import { hindrance, noPodBefore, waitFor } from "../facts/waits.ts";
import { backupIsReady } from "../gate/backups.ts";
import { awaiting, awaitingItself, decide, held, later, type Need } from "../gate/need.ts";
import { answerAfresh } from "../gate/quorum.ts";
import { noChangeIsDeferred, ROLLOUT, waitForWave } from "../gate/revision.ts";
import type { Eligibility } from "../hosts/host.ts";
import type { Instance } from "../record/draft.ts";
import { announce, isGoing, isMember, isStarted, isStaying, start } from "../record/life.ts";
import type { Move } from "../rollout/moves.ts";
import type { Activity, Job } from "../schedule/activity.ts";
import { countMoved } from "../steps/upgrade.ts";

interface JoinJob extends Job {
  /** What the newcomers of one plan share. */
  readonly all: {
    readonly eligible: Eligibility;
    /** The one whose `join` hook has begun. */
    joining?: Instance;
    /** By pool: a move whose old revision a newcomer could get. */
    readonly outdated: ReadonlyMap<string, Move>;
  };
}

/** A Pod that started now would run while the Workload is stopped, or at work in the middle of an upgrade's pause. */
const mayRun: Need = (facts) => {
  const { workload, record, rollout, id } = facts;
  if (workload.stopped) return held("hold", "Stopped", `new instances wait until ${id.name} runs again`);
  const other = otherRequester(facts, facts.pauses.requestersOf(id));
  if (other || isHalted(facts))
    return held("hold", "Paused", `new instances wait: ${id.name} is paused${other ? ` for ${other}` : ""}`);
  // It would get the old revision, only to be paused and restarted.
  const isPausing = record.upgrade?.drain?.phase === "pausing";
  return isPausing ? held("progress", "NotDrained", `new instances wait: ${rollout.undrained}`) : undefined;
};

/** Exempt is one that has begun to join, and one that an Operation asks for. */
const waveAdmitsNewcomer: Need = (facts, { subject }) => {
  const { behindWave } = facts;
  if (!behindWave || subject.join || operationOn(facts, subject)) return undefined;
  return later(waitForWave(behindWave, "new instances wait"));
};

/** The objects that its Pod refers to are applied. Behind a wave it gets the old revision, and so needs no new ones. */
const newcomersObjectsApplied: Need = ({ pendingObject, objectWait, behindWave }) =>
  pendingObject && !behindWave ? held(objectWait, "ObjectPending", `new instances wait: ${pendingObject}`) : undefined;

/** It is asked for each newcomer in turn, since the one before may have been cleared in this very plan. */
const hostHasItsPlace: Need<JoinJob> = (facts, { subject, all }) => {
  const objection = all.eligible.toStart(facts, subject);
  // The ordinal below may be waiting for a removal.
  return objection?.go === "later" ? { ...objection, standsAside: true } : undefined;
};

/** Under `OrderedReady` the lower ordinals of its pool come first. With a `join` hook, founders start together and others one by one. */
const earlierOnesAvailable: Need<JoinJob> = (facts, { subject, all: { joining } }) => {
  const { policy, hooks } = facts.workload;
  const joins = hasToJoin(facts, subject);
  const isOrderedByHost = facts.form.contiguous && subject.bootstrap === "new";
  const ordered = policy === "OrderedReady" && !subject.trial && !subject.join && (joins || !hooks.join);
  const first = ordered && !isOrderedByHost ? facts.census.firstMissed.get(subject.pool) : undefined;
  const earlier = first && first.ordinal < subject.ordinal ? first : joins && joining !== subject ? joining : undefined;
  if (!earlier || isStarted(earlier)) return awaiting(facts, subject, earlier);
  return later(waitFor(subject, earlier, hindrance("NotStarted", "has not started")));
};

/** A member that cannot run would count towards the quorum for good. */
const hasNode: Need = (facts, { subject }) => (isParked(facts, subject) ? awaitingItself(facts, subject) : undefined);

/**
 * A joiner counts towards the quorum before it runs, so it is added only where a majority stands without it. That
 * majority does not rest on a member that a new size may hurt, nor, at the hook, on an old answer.
 */
const majorityStands: Need = (facts, { subject }) => {
  const { census, record } = facts;
  const members = census.members.size - Number(census.members.has(subject));
  const isMajority = (absent: number): boolean => members - absent > (members + 1) / 2;
  const missed = census.missedMembers.filter((one) => one !== subject);
  const first =
    missed.find((one) => one.exit && !isUp(facts, one)) ??
    missed.find((one) => (one.creating && isStaying(one)) || (!isMajority(missed.length) && !isGoing(record, one)));
  if (first && !first.exit && startsAfter(facts, first, subject)) {
    const text = `is needed for a majority, and ${noPodBefore(subject)}`;
    return later(waitFor(subject, first, hindrance("StartsInOrder", text, "transit")));
  }
  if (first) return awaiting(facts, subject, first);
  const counts = (one: Instance): boolean => isMember(one) && isAvailable(facts, one);
  const resizing = record.instances.filter((one) => counts(one) && isResizing(facts, one));
  if (resizing[0] && !isMajority(missed.length + resizing.length))
    return later(waitFor(subject, resizing[0], hindrance("Resizing", "is being resized")));
  return subject.join && answerAfresh(facts, subject, counts);
};

function hasToJoin({ workload }: Facts, { bootstrap }: Instance): boolean {
  return bootstrap === "existing" && workload.hooks.join !== undefined;
}

/** Announces new instances to the members, and clears them to start. */
export const join: Activity<JoinJob> = {
  lane: "admit",
  doing: hindrance("BeingCreated", "is being created"),

  due({ work, rollout, host }) {
    const waiting = work.record.instances.filter((one) => isStaying(one) && !isStarted(one));
    if (waiting.length === 0) return [];
    // The last member has been dismissed in this very plan. With nobody to join, the next plan makes them founders.
    if (waiting.some(({ bootstrap }) => bootstrap === "existing") && !work.record.instances.some(isMember)) return [];
    const outdated = new Map<string, Move>();
    for (const move of [...rollout.moves.values()].reverse())
      if (blueprintOf(work, move.from)) outdated.set(move.instance.pool, move);
    const all = { eligible: host.eligible, joining: waiting.find(({ join }) => join), outdated };
    return waiting.map((subject) => ({ subject, all }));
  },

  needs: () => [
    mayRun,
    waveAdmitsNewcomer,
    newcomersObjectsApplied,
    noChangeIsDeferred,
    hostHasItsPlace,
    earlierOnesAvailable,
    backupIsReady,
  ],

  step({ work, gate, rollout }, { subject, all }) {
    if (subject.join || hasToJoin(work, subject)) {
      // A retry may come long after the first attempt, so this is asked before each.
      const isSafe = (): boolean => gate.allows([hasNode, majorityStands], { subject });
      if (!subject.join && !isSafe()) return;
      if (!subject.join) noteProgress(work);
      all.joining = subject;
      const task = subject.join ?? { since: work.now };
      const step = instanceStep(work, "Join", subject.name, "is announced to the members");
      announce(subject, task);
      announce(subject, advance(work, "join", subject, task, { step, isSafe }));
      if (!subject.join?.done) return;
    }
    // While its pool may not move to the target, a newcomer gets what the others have.
    const other = subject.trial ? undefined : all.outdated.get(subject.pool);
    const move = other && { ...other, instance: subject };
    const moves = move && decide(gate.facts, ROLLOUT, { subject, move }).go === "now";
    if (moves) countMoved(rollout, subject);
    const hasAfterJoin = subject.bootstrap === "existing" && work.workload.hooks.afterJoin;
    start(
      subject,
      move && !moves ? move.from : targetRevision(work, subject),
      hasAfterJoin ? { since: work.now } : undefined,
    );
    noteProgress(work);
  },
};
