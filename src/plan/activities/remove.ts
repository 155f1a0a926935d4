import { hasFailed, isOut, isUp } from "../facts/condition.ts";
import { goesTogether } from "../facts/exits.ts";
import { blocksItsSuccessor, type Facts, livePodOf, spreadOf, targetRevision } from "../facts/facts.ts";
import { hindrance, trouble, waitFor } from "../facts/waits.ts";
import { awaiting, awaitingItself, type Need, standAside } from "../gate/need.ts";
import { QUORUM, roleHandedOver, wholeIsHealthy } from "../gate/quorum.ts";
import { selectorDigest } from "../goal/nodes.ts";
import type { Instance } from "../record/draft.ts";
import { isEmptied, isMember, isStaying } from "../record/life.ts";
import type { Activity, Turn } from "../schedule/activity.ts";
import { lowest } from "../schedule/order.ts";
import { beginExit, exitsDue, isNotMissed, slotIsFree } from "./exit.ts";

/** Those that take its place are available. If they cannot even be named, it stays, unless leaving frees a name. */
const hasSuccessors: Need = (facts, { subject }) => {
  const { census, record, shortfalls, workload } = facts;
  const vacated = !census.staffed.has(subject.pool);
  const short = shortfalls.find(
    ({ cause, pool }) => cause !== "nodes" || (vacated && !(pool === subject.pool && followsNode(facts, subject))),
  );
  if (short && !subject.exit?.final && !record.instances.some((one) => blocksItsSuccessor(facts, one))) {
    const kind = short.cause === "unknown" ? "progress" : "blocked";
    return standAside(trouble(subject, hindrance("NoSuccessor", `stays: ${short.text}`, kind)));
  }
  if (!subject.exit?.replaced) return undefined;
  const emptied = census.rebuilding.find((one) => isEmptied(record, one));
  if (emptied) return standAside(waitFor(subject, emptied, hindrance("BeingRemoved", "is being rebuilt")));
  // A member that has failed keeps a joiner out, so it cannot wait for one.
  const blocksJoin = isOut(facts, subject) && workload.hooks.join !== undefined;
  const newcomer = census.newcomers.find((one) => isMember(one) || !blocksJoin);
  return awaiting(facts, subject, newcomer);
};

/** A Daemon instance whose node has changed under an unchanged manifest has no successor to wait for. */
function followsNode(facts: Facts, instance: Instance): boolean {
  const spread = spreadOf(facts, instance);
  const unchanged = instance.revision === targetRevision(facts, instance);
  return Boolean(instance.daemon) && unchanged && instance.placedBy === (spread && selectorDigest(spread));
}

/** A leaver that is starting or restarting gets the time to come up, so that it can leave in good order. */
const hasComeUp: Need = (facts, { subject }) => (isUp(facts, subject) ? undefined : awaitingItself(facts, subject));

function leavers(turn: Turn, together: boolean): Instance[] {
  const { work } = turn;
  return exitsDue(
    turn,
    (one) => one.state === "leaving" && goesTogether(work, one) === together && !isNotMissed(work, one),
  );
}

/** Takes a member that is up out of the system, one at a time. */
export const remove: Activity = {
  lane: "disrupt",
  doing: hindrance("BeingRemoved", "is being removed"),
  due: (turn) => leavers(turn, false).map((subject) => ({ subject, repairs: hasFailed(turn.work, subject) })),

  /** A leader goes after its followers if none stays to take over, or their system would elect one leaver after another. */
  first(facts, jobs) {
    const staffed = new Set(facts.record.instances.filter(isStaying).map(({ pool }) => pool));
    const leads = (one: Instance): boolean =>
      !staffed.has(one.pool) && livePodOf(facts, one)?.role === (facts.workload.roles.at(-1) ?? "");
    return lowest(jobs, ({ subject }) => (isUp(facts, subject) ? Number(leads(subject)) : -1));
  },

  needs: () => [slotIsFree, hasSuccessors, hasComeUp, ...QUORUM],
  step: (turn, { subject }) => beginExit(turn, subject),
};

/** Scales in under `Parallel` with no `decommission` hook: all at once, and even if one that stays is down. */
export const scaleIn: Activity = {
  ...remove,
  together: true,

  due(turn) {
    const subjects = leavers(turn, true).reverse();
    const repairs = subjects.some((one) => hasFailed(turn.work, one));
    return subjects.map((subject) => ({ subject, repairs }));
  },

  needs: () => [hasSuccessors, hasComeUp, wholeIsHealthy, roleHandedOver],
};
