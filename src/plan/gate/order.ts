import { claimsOf, type Facts, isFailing, isHalted, livePodOf, setOf, startsAfter } from "../facts/facts.ts";
import { isAvailable, isFaulty, isUp } from "../facts/health.ts";
import { freshRoles, rankOf } from "../facts/roles.ts";
import type { Remarks } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { isMember, isStarted, isStaying } from "../record/life.ts";
import type { Intent } from "./intent.ts";

// Who is put to the gate first, and under which row.

/** A Pod this close in age to its StatefulSet is its first. */
const FIRST_POD_MS = 2_000;

/**
 * Of the candidates for a restart or a trial, in ascending order, the one that goes first: one that is faulty, or else
 * the lowest role, where the host lets pawl choose, and then the highest ordinal. There is none until that can be told.
 */
export function firstToGo(
  facts: Facts,
  candidates: readonly Instance[],
  waiting: string,
): { readonly first?: Instance } & Remarks {
  const faulty = candidates.findLast((instance) => isFaulty(facts, instance));
  if (faulty || candidates.length < 2) return { first: faulty ?? candidates[0] };
  // One that has yet to answer may turn out to be unwell, and so first.
  if (!candidates.every((instance) => isAvailable(facts, instance))) return {};
  if (facts.form.movesByOrdinal) return { first: candidates.at(-1) };
  const { roles, waits, questions } = freshRoles(facts, waiting);
  const first = roles && candidates.reduceRight((a, b) => (rankOf(facts, roles, b) < rankOf(facts, roles, a) ? b : a));
  return { first, waits, questions };
}

/** The intents of leavers that have not passed the gate, given from the highest ordinal down, in the order to ask. */
export function exitIntents(facts: Facts, leavers: readonly Instance[]): readonly Intent[] {
  const down = leavers.filter((one) => goesAtOnce(facts, one));
  // A leader goes after its followers if none stays to take over, or their system would elect one leaver after another.
  const staffed = new Set(facts.record.instances.filter(isStaying).map(({ pool }) => pool));
  const leads = (one: Instance): boolean =>
    !staffed.has(one.pool) && livePodOf(facts, one)?.role === (facts.workload.roles.at(-1) ?? "");
  // Whoever the others would wait for at the gate stands ahead of them: the faulty, and then removals before rebuilds.
  const place = (one: Instance): number =>
    4 * Number(!isFaulty(facts, one)) + 2 * Number(one.state === "active") + Number(leads(one));
  const line = leavers.filter((one) => !goesAtOnce(facts, one)).sort((a, b) => place(a) - place(b));
  return [
    ...down.map((subject): Intent => ({ disruption: "removeDown", subject })),
    ...line.map((subject): Intent => {
      const ahead = subject === line[0] ? undefined : line[0];
      if (subject.state === "active") return { disruption: "rebuild", subject, ahead };
      return goesTogether(facts, subject)
        ? { disruption: "removeTogether", subject }
        : { disruption: "remove", subject, ahead };
    }),
  ];
}

export function goesTogether({ workload }: Facts, { state, exit }: Instance): boolean {
  return workload.policy === "Parallel" && !workload.hooks.decommission && state === "leaving" && !exit?.replaced;
}

/** It is down, and not just for the moment. */
export function goesAtOnce(facts: Facts, instance: Instance): boolean {
  if (staysDown(facts, instance)) return true;
  if (instance.state !== "leaving" || !facts.form.startsInOrder) return false;
  // Nothing mends a leaver, so one that starts behind it would never come up.
  return facts.record.instances.some(
    (lower) => lower.state === "leaving" && startsAfter(facts, instance, lower) && staysDown(facts, lower),
  );
}

function staysDown(facts: Facts, instance: Instance): boolean {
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
