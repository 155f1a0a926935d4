import type { Slot, Task } from "../../api/record.ts";
import { advance, isComplete } from "../effects/hooks.ts";
import { exitStep, instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { isActing, taskResult } from "../facts/answers.ts";
import { claimsOf, deadlineMs, type Facts, instanceNamed, isFailing, isHalted, podOf } from "../facts/facts.ts";
import { isUp } from "../facts/health.ts";
import { exitIntents, goesAtOnce, hasNeededData, isScaledAway, neverWasMember } from "../gate/order.ts";
import type { Instance } from "../record/draft.ts";
import { amendExit, clearExit, isMember, phaseOf, stay } from "../record/life.ts";
import type { Rollout } from "../rollout/moves.ts";
import { Gate } from "./ask-gate.ts";

/** Takes instances that leave, or are rebuilt, through the gate and their hooks, until their Pods may go. */
export function dismissLeavers(work: Work, rollout: Rollout): void {
  const { record } = work;
  const leavers = record.instances.filter(({ exit }) => exit && !exit.cleared).reverse();
  if (leavers.length === 0) return;
  const gate = new Gate(work, rollout);
  const holder = instanceNamed(work, record.slot?.instance);
  if (holder) decommission(work, gate, holder);

  const waiting = leavers.filter((subject) => {
    const phase = phaseOf(record, subject);
    if (!("exit" in phase) || phase.is === "dismantling" || !gate.allows({ disruption: "leave", subject }))
      return false;
    if (phase.is === "forcingOut" || (goesAtOnce(work, subject) && isForced(work, subject)))
      forceRemove(work, gate, subject);
    else if (phase.is !== "leaving") return false;
    // A rebuild takes its turn even if the instance never was a member, since it loses data.
    else if (phase.exit.to === "rebuilt" || !neverWasMember(work, subject)) return true;
    else if (gate.allows({ disruption: "removeNonMember", subject })) clear(work, subject, false);
    return false;
  });
  for (const intent of exitIntents(work, waiting)) if (gate.allows(intent)) beginExit(work, gate, intent.subject);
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
  const staysDown = (one: Instance): boolean =>
    !isUp(facts, one) && (one.exit?.lost ?? (one.state === "leaving" && !one.readyRevision && isFailing(facts, one)));
  return facts.record.instances.some((one) => one !== instance && isMember(one) && !staysDown(one) && !neverRan(one));
}

/** The last member has nobody to tell, and nowhere to move its data, so its volumes stay. */
function isLast(facts: Facts, instance: Instance): boolean {
  return facts.workload.hooks.decommission?.runOn === "Peer" && !hasPeers(facts, instance);
}

/** It was declared lost, and there is a hook to tell the others so, or nobody to tell. */
function isForced(facts: Facts, instance: Instance): boolean {
  return instance.exit?.lost === true && (facts.workload.hooks.forceRemove !== undefined || !hasPeers(facts, instance));
}

function beginExit(work: Work, gate: Gate, subject: Instance): void {
  if (isUp(work, subject) && !subject.exit?.lost) subject.switchover &&= undefined;
  if (isForced(work, subject)) {
    forceRemove(work, gate, subject);
  } else if (!work.workload.hooks.decommission || neverWasMember(work, subject) || isLast(work, subject)) {
    clear(work, subject, false);
  } else if (gate.allows({ disruption: "decommission", subject })) {
    work.record.slot = { instance: subject.name, decommission: { since: work.now } };
    decommission(work, gate, subject);
  }
}

function decommission(work: Work, gate: Gate, subject: Instance): void {
  const phase = phaseOf(work.record, subject);
  if (phase.is !== "decommissioning" || isHalted(work)) return;
  const { slot } = phase;
  if (slot.recommission) {
    recommission(work, subject, slot, slot.recommission);
    return;
  }
  // One that has worked waits for a newcomer to take its data.
  if (subject.state === "leaving" && !subject.readyRevision && isLast(work, subject) && !isActing(work, subject)) {
    clear(work, subject, false);
    return;
  }
  const step = exitStep(work, "Decommission", subject);
  const isSafe = (): boolean => gate.allows({ disruption: "decommission", subject });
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
  } else if (!out.working && !isActing(work, subject) && out.reached(begun.since + deadlineMs(work))) {
    record.slot = { instance: subject.name, decommission: { since: work.now } };
    amendExit(subject, { final: true });
  } else {
    record.slot = { ...slot, recommission: task };
  }
}

function forceRemove(work: Work, gate: Gate, subject: Instance): void {
  if (!gate.allows({ disruption: "forceRemove", subject })) return;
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
  const dataMoved = decommissioned && !exit.lost;
  if (hasNeededData(work, instance) && !dataMoved) instance.keepVolumes = true;
  const claims =
    isScaledAway(work, instance) || exit.to === "rebuilt" ? claimsOf(work, instance).map(({ uid }) => uid) : undefined;
  clearExit(instance, decommissioned || (exit.to === "rebuilt" ? membership === "left" : exit.final === true), claims);
  if (record.slot?.instance === instance.name) record.slot = undefined;
}
