import type { Instance } from "../record/draft.ts";
import { isGoing, isMember, isStarted } from "../record/life.ts";
import { isUp } from "./condition.ts";
import { claimsOf, type Facts, isFailing, isHalted, livePodOf, setOf, startsAfter } from "./facts.ts";

// What kind of exit an instance makes, and what becomes of its volumes.

/** A Pod this close in age to its StatefulSet is its first. */
const FIRST_POD_MS = 2_000;

/** Scaling in under `Parallel` with no `decommission` hook does what a StatefulSet does. A replacement is no scale-in. */
export function goesTogether({ workload }: Facts, { state, exit }: Instance): boolean {
  return workload.policy === "Parallel" && !workload.hooks.decommission && state === "leaving" && !exit?.replaced;
}

/** It is a leaver that is down, and not just for the moment, so that nothing is lost by letting it go. */
export function goesAtOnce(facts: Facts, instance: Instance): boolean {
  if (isDownForGood(facts, instance)) return true;
  if (instance.state !== "leaving" || !facts.form.startsInOrder) return false;
  // Nothing mends a leaver, so one that starts behind it would never come up.
  return facts.record.instances.some(
    (lower) => lower.state === "leaving" && startsAfter(facts, instance, lower) && isDownForGood(facts, lower),
  );
}

function isDownForGood(facts: Facts, instance: Instance): boolean {
  if (isUp(facts, instance)) return false;
  // A rebuild loses data, so it skips the gate only for an instance that was down when it was asked for.
  if (instance.exit?.to === "rebuilt") return Boolean(instance.exit.final);
  // After a start, or under pawl's own restart, being down is no fault until the Pod shows one.
  const expected = !isHalted(facts) && (instance.waking || instance.restart);
  return !expected || isFailing(facts, instance) || Boolean(instance.exit?.lost);
}

export function neverWasMember(facts: Facts, instance: Instance): boolean {
  if (!isMember(instance)) return true;
  // Founders count each other as members from the start, whether or not each has run.
  const counted = instance.bootstrap === "new" && facts.workload.hooks.join !== undefined;
  if (instance.membership === "joined" || instance.join || counted || instance.readyRevision !== undefined)
    return false;
  const [pod, set] = [livePodOf(facts, instance), setOf(facts, instance)];
  if (pod?.hasRun) return false;
  if (claimsOf(facts, instance).some(({ bound }) => !bound)) return true;
  return pod ? set !== undefined && pod.createdAt - set.createdAt <= FIRST_POD_MS : !set || set.problem !== undefined;
}

/** Whether its volumes hold data that has to outlive it, unless a decommission moves that to the others. */
export function hasNeededData({ workload, shortfalls }: Facts, instance: Instance): boolean {
  const { exit, membership } = instance;
  const needed = exit?.replaced || shortfalls.length > 0 || (workload.hooks.decommission && membership === "joined");
  return Boolean(needed) && exit?.to === "retired" && isStarted(instance) && !instance.creating;
}

/** It leaves for good, and the Workload's retention lets its claims go. */
export function isScaledAway({ workload }: Facts, { exit, keepVolumes }: Instance): boolean {
  return exit?.to === "retired" && workload.retention.whenScaled === "Delete" && !keepVolumes;
}

/** Whether its claims will be deleted once it has left. */
export function losesClaims(facts: Facts, instance: Instance): boolean {
  return (
    isScaledAway(facts, instance) &&
    (facts.workload.hooks.decommission !== undefined || !hasNeededData(facts, instance))
  );
}

/**
 * In a StatefulSet that all share, its Pod can go only once all with higher ordinals have. A member that is down is
 * decommissioned out of turn, since the others' quorum would count on it while they leave.
 */
export function leavesInTurn(facts: Facts, leaver: Instance): boolean {
  if (!facts.form.contiguous || leaver.state !== "leaving" || isGoing(facts.record, leaver)) return false;
  return !facts.workload.hooks.decommission || !goesAtOnce(facts, leaver) || neverWasMember(facts, leaver);
}

/** It is down or has left, and can go no further before the leaver above it has. So it must not hold that one. */
export function awaitsExitOf(facts: Facts, lower: Instance, leaver: Instance): boolean {
  if (!facts.form.contiguous || lower.state !== "leaving" || leaver.state !== "leaving") return false;
  return (
    lower.ordinal < leaver.ordinal && (lower.exit?.cleared ?? (leavesInTurn(facts, lower) && goesAtOnce(facts, lower)))
  );
}
