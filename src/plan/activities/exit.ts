import type { Slot, Task } from "../../api/record.ts";
import { advance, isComplete } from "../effects/hooks.ts";
import { noteJobDone, noteProgress } from "../effects/progress.ts";
import { exitStep, instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { isActing, peerBehind, peerFor, taskResult } from "../facts/answers.ts";
import { isUp } from "../facts/condition.ts";
import { goesAtOnce, hasNeededData, isScaledAway, neverWasMember } from "../facts/exits.ts";
import { claimsOf, deadlineMs, type Facts, instanceNamed, isFailing, isHalted, podOf } from "../facts/facts.ts";
import { hindrance, trouble, waitBecause, waitFor } from "../facts/waits.ts";
import { notLastCopy } from "../gate/backups.ts";
import { later, type Need, standAside } from "../gate/need.ts";
import { stayersAreUp } from "../gate/quorum.ts";
import type { Instance } from "../record/draft.ts";
import { amendExit, clearExit, isGoing, isMember, phaseOf, stay } from "../record/life.ts";
import type { Turn } from "../schedule/activity.ts";

// The way out, which `dismiss`, `remove` and `rebuild` share: the hooks that run before a member's Pod may go.

/** An exit that takes a hook or a successor cannot be made while the Workload is stopped. */
const othersAreRunning: Need = (facts, { subject }) => {
  const { decommission, forceRemove } = facts.workload.hooks;
  if (!isHalted(facts) || !(subject.exit?.replaced || ((decommission || forceRemove) && isMember(subject))))
    return undefined;
  return later(trouble(subject, hindrance("Stopped", `leaves once ${facts.id.name} runs again`, "hold")));
};

/** One member is decommissioned at a time, whether it is up or down. */
export const slotIsFree: Need = ({ record: { slot } }, { subject }) =>
  slot && standAside(waitBecause(subject, hindrance("SlotTaken", `${slot.instance} is being decommissioned`)));

/**
 * Where several members leave and none is there to run the hook, nobody takes the slot yet. The holder might be the first
 * to come up, and would then keep out the very member that only it could decommission.
 */
const peerIsReady: Need = (facts, { subject }) => {
  const hook = facts.workload.hooks.decommission;
  if (hook?.runOn !== "Peer" || peerFor(facts, subject, 0)) return undefined;
  // The hook then says that it needs a member that Kubernetes starts only after this one.
  if (peerBehind(facts, hook, subject)?.state === "active") return undefined;
  const others = facts.record.instances.some((one) => one !== subject && one.state === "leaving" && isMember(one));
  const why = hindrance("HookCannotRun", "its decommission hook cannot run: no other member is Ready");
  return others ? later(waitBecause(subject, why)) : undefined;
};

/** A dead member needs no slot: it holds nothing to drain, and the drain that has the slot may be stuck on it. */
const oneForcedAtATime: Need = ({ record }, { subject }) => {
  const other = record.instances.find((one) => phaseOf(record, one).is === "forcingOut");
  return other && later(waitFor(subject, other, hindrance("BeingRemoved", "is being removed")));
};

/** The instances that are due to leave or to be rebuilt, and that `fit`, unless something holds their exit. */
export function exitsDue({ work, gate, host }: Turn, fit: (instance: Instance) => boolean): Instance[] {
  const due = work.record.instances.filter((one) => one.exit && !isGoing(work.record, one) && fit(one)).reverse();
  const isFree = (subject: Instance): boolean => {
    if (!gate.allows([notLastCopy, othersAreRunning], { subject })) return false;
    const objection = host.eligible.toLeave(gate.facts, subject);
    return !(objection && work.out.note(objection));
  };
  return due.filter(isFree).reverse();
}

/** The system loses nothing by its exit, since it is down or provably never ran. */
export function isNotMissed(facts: Facts, instance: Instance): boolean {
  // A rebuild takes its turn even if the instance never was a member, since it loses data.
  return goesAtOnce(facts, instance) || (instance.exit?.to !== "rebuilt" && neverWasMember(facts, instance));
}

/** For an instance that has passed the gate. */
export function beginExit(turn: Turn, subject: Instance): void {
  const { work, gate } = turn;
  if (isUp(work, subject) && !subject.exit?.lost) subject.switchover &&= undefined;
  if (isForced(work, subject)) {
    if (gate.allows([oneForcedAtATime], { subject })) forceRemove(work, subject);
  } else if (!work.workload.hooks.decommission || neverWasMember(work, subject) || isLast(work, subject)) {
    clear(work, subject, false);
  } else if (gate.allows([slotIsFree, stayersAreUp, peerIsReady], { subject })) {
    work.record.slot = { instance: subject.name, decommission: { since: work.now } };
    noteProgress(work);
    decommission(turn, subject);
  }
}

/** Carries on with the exits whose hooks have begun. */
export function followExits(turn: Turn): void {
  const { work, gate } = turn;
  const holder = instanceNamed(work, work.record.slot?.instance);
  if (holder) decommission(turn, holder);
  for (const subject of work.record.instances) {
    if (!subject.exit || subject.exit.cleared || !isGoing(work.record, subject)) continue;
    if (!gate.allows([othersAreRunning], { subject })) continue;
    // A member may be declared lost in the middle of its drain.
    const isLost = goesAtOnce(work, subject) && isForced(work, subject);
    if (subject.exit.forceRemove || (isLost && gate.allows([oneForcedAtATime], { subject })))
      forceRemove(work, subject);
  }
  if (holder) gate.recount();
}

function hasPeers(facts: Facts, instance: Instance): boolean {
  // Kubernetes starts no Pod behind one that is down, and a newcomer that has never had one knows nothing.
  const neverRan = (one: Instance): boolean =>
    Boolean(facts.form.startsInOrder && one.creating) &&
    !one.join &&
    !one.readyRevision &&
    !podOf(facts, one) &&
    !claimsOf(facts, one).some(({ bound }) => bound);
  // Nothing mends a leaver, so one that has failed from the first will never run a hook.
  const neverComesUp = (one: Instance): boolean =>
    !isUp(facts, one) && (one.exit?.lost ?? (one.state === "leaving" && !one.readyRevision && isFailing(facts, one)));
  return facts.record.instances.some(
    (one) => one !== instance && isMember(one) && !neverComesUp(one) && !neverRan(one),
  );
}

/** The last member has nobody to tell, and nowhere to move its data, so its volumes stay. */
function isLast(facts: Facts, instance: Instance): boolean {
  return facts.workload.hooks.decommission?.runOn === "Peer" && !hasPeers(facts, instance);
}

/** It was declared lost, and there is a hook to tell the others so, or nobody to tell. */
export function isForced(facts: Facts, instance: Instance): boolean {
  return instance.exit?.lost === true && (facts.workload.hooks.forceRemove !== undefined || !hasPeers(facts, instance));
}

function decommission({ work, gate }: Turn, subject: Instance): void {
  const phase = phaseOf(work.record, subject);
  if (phase.is !== "decommissioning" || isHalted(work)) return;
  const { slot } = phase;
  if (slot.recommission) {
    recommission(work, subject, slot, slot.recommission);
    return;
  }
  // Its last peer has gone since it began. If it has worked, it waits for a newcomer to take its data, should one be due.
  const hasHeir = subject.readyRevision && work.record.instances.some(({ state }) => state === "active");
  if (subject.state === "leaving" && !hasHeir && isLast(work, subject) && !isActing(work, subject)) {
    clear(work, subject, false);
    return;
  }
  const step = exitStep(work, "Decommission", subject);
  const isSafe = (): boolean => gate.allows([stayersAreUp], { subject });
  // With the hook gone from the manifest, the user has chosen to go on without it.
  const task = advance(work, "decommission", subject, slot.decommission, { step, isSafe });
  work.record.slot = { ...slot, decommission: task };
  if (task.done) clear(work, subject, true);
}

/** Calls back a member that is wanted again, unless it has left already. If that fails for too long, it leaves. */
function recommission(work: Work, subject: Instance, slot: Slot, begun: Task): void {
  const { record, out } = work;
  const complete = begun.accepted ? false : isComplete(work, "decommission", subject, begun.since);
  const accepted = slot.decommission.accepted ?? taskResult(work, "decommission", subject, slot.decommission)?.ok;
  if (complete || (accepted && !work.workload.hooks.decommission?.until)) {
    clear(work, subject, true);
    return;
  }
  const step = instanceStep(work, "Recommission", subject.name, "is wanted again");
  const task = complete === false ? advance(work, "recommission", subject, begun, { step }) : begun;
  if (task.done) {
    record.slot = undefined;
    stay(subject);
    noteJobDone(work);
  } else if (!out.working && !isActing(work, subject) && out.reached(begun.since + deadlineMs(work))) {
    record.slot = { instance: subject.name, decommission: { since: work.now } };
    amendExit(subject, { final: true });
    noteProgress(work);
  } else {
    record.slot = { ...slot, recommission: task };
  }
}

function forceRemove(work: Work, subject: Instance): void {
  if (!subject.exit?.forceRemove) noteProgress(work);
  const step = { ...exitStep(work, "ForceRemove", subject), reason: "was declared lost" };
  const begun = subject.exit?.forceRemove ?? { since: work.now };
  const needed = isMember(subject) && hasPeers(work, subject);
  const task: Task = needed ? advance(work, "forceRemove", subject, begun, { step }) : { ...begun, done: true };
  amendExit(subject, { forceRemove: task, final: true });
  if (task.done) clear(work, subject, true);
}

/** Lets its Pod go. Which claims go with it is fixed now, by UID. */
function clear(work: Work, instance: Instance, decommissioned: boolean): void {
  const { record } = work;
  const { exit, membership } = instance;
  if (!exit) return;
  noteJobDone(work);
  const dataMoved = decommissioned && !exit.lost;
  if (hasNeededData(work, instance) && !dataMoved) instance.keepVolumes = true;
  const claims =
    isScaledAway(work, instance) || exit.to === "rebuilt" ? claimsOf(work, instance).map(({ uid }) => uid) : undefined;
  clearExit(instance, decommissioned || (exit.to === "rebuilt" ? membership === "left" : exit.final === true), claims);
  if (record.slot?.instance === instance.name) record.slot = undefined;
}
