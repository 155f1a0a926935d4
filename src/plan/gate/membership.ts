import { hasAvailablePeer, whyBackupIsUnusable } from "../facts/backups.ts";
import {
  blocksItsSuccessor,
  claimsOf,
  type Facts,
  isFailing,
  isHalted,
  otherRequester,
  podOf,
  setOf,
  spreadOf,
  targetRevision,
} from "../facts/facts.ts";
import { healthOf, isSurelyFaulty, isUp } from "../facts/health.ts";
import { asDependent, dependentId } from "../facts/pauses.ts";
import { hindrance, trouble, waitBecause, waitFor } from "../facts/waits.ts";
import { selectorDigest } from "../goal/nodes.ts";
import type { Instance } from "../record/draft.ts";
import { isEmptied, isGoing, isMember, isStarted, isStaying, phaseOf } from "../record/life.ts";
import { awaiting, held, later, type Need } from "./intent.ts";
import { neverWasMember } from "./order.ts";

// What an instance needs in order to come or go.

export const runsAndIsNotPaused: Need = (facts) => {
  if (facts.workload.stopped) return later();
  const other = otherRequester(facts, facts.pauses.requestersOf(facts.id));
  if (!other && !isHalted(facts)) return undefined;
  return held("hold", "Paused", `new instances wait: ${facts.id.name} is paused${other ? ` for ${other}` : ""}`);
};

/** One that started while dependents are pausing would get the old revision, only to be paused and restarted. */
export const startsOnNewRevision: Need = ({ record, rollout }) =>
  record.upgrade?.drain?.phase === "pausing"
    ? held("progress", "NotDrained", `new instances wait: ${rollout.undrained}`)
    : undefined;

/** Under `OrderedReady` the lower ordinals of its pool come first. With a `join` hook, founders start together and others one by one. */
export const earlierOnesAvailable: Need<"create"> = (facts, { subject, busy }) => {
  const { policy, hooks } = facts.workload;
  // A StatefulSet that they share starts its founders in its own order.
  if (facts.form.contiguous && subject.bootstrap === "new") return undefined;
  const joins = hasToJoin(facts, subject);
  const ordered = policy === "OrderedReady" && !subject.trial && !subject.join && (joins || !hooks.join);
  const first = ordered ? facts.census.firstMissed.get(subject.pool) : undefined;
  const earlier = first && first.ordinal < subject.ordinal ? first : joins && busy !== subject ? busy : undefined;
  if (!earlier || isStarted(earlier)) return awaiting(facts, subject, earlier);
  return later(waitFor(subject, earlier, hindrance("NotStarted", "has not started")));
};

/** Where every member is about to go with nothing to hand on, a newcomer waits for that, and is then a founder. */
export const hasSomeoneToJoin: Need = (facts, { subject }) => {
  if (subject.bootstrap !== "existing" || facts.census.members.size === 0) return undefined;
  const isNobody = (one: Instance): boolean =>
    one.state === "leaving" && (neverWasMember(facts, one) || (one.exit?.lost === true && !isUp(facts, one)));
  return facts.record.instances.some((one) => isMember(one) && !isNobody(one)) ? undefined : later();
};

export function hasToJoin({ workload }: Facts, { bootstrap }: Instance): boolean {
  return bootstrap === "existing" && workload.hooks.join !== undefined;
}

export const backupIsReady: Need = (facts, intent) => {
  const why = whyBackupIsUnusable(
    facts,
    intent.disruption === "restore" ? intent.fromBackup : intent.subject.fromBackup,
  );
  return why && later(waitBecause(intent.subject, why));
};

/** No member is left to write past the moment of the backup, or to read a volume as it goes. */
export const allAreStopped: Need = (facts, { subject }) => {
  const running = facts.record.instances.find((one) => podOf(facts, one) ?? setOf(facts, one)?.replicas);
  return running && later(waitFor(subject, running, hindrance("Terminating", "has not stopped yet", "transit")));
};

export const hasNode: Need = (facts, { subject }) => {
  const health = healthOf(facts, subject);
  return health.state === "parked" ? later(trouble(subject, health.why)) : undefined;
};

/** There is something to fill the new volumes of a rebuild from: a backup, or another instance. */
export const notLastCopy: Need = (facts, { disruption, subject }) => {
  const wipes = disruption === "wipe";
  if (subject.exit?.to !== "rebuilt" || (!wipes && isGoing(facts.record, subject))) return undefined;
  const text = "no instance that stays is available, so its volumes may hold the last copy of the data";
  const alone = !subject.fromBackup && claimsOf(facts, subject).length > 0 && !hasAvailablePeer(facts, subject);
  const why = alone
    ? hindrance("LastCopy", text, isHalted(facts) ? "hold" : "progress")
    : whyBackupIsUnusable(facts, subject.fromBackup);
  if (!why) return undefined;
  const wait = waitBecause(subject, why);
  return later(wipes ? { ...wait, message: `the volumes of ${subject.name} stay: ${why.text}` } : wait);
};

/** An exit that takes a hook or a successor cannot be made while the Workload is stopped. */
export const othersAreRunning: Need = (facts, { subject }) => {
  const { decommission, forceRemove } = facts.workload.hooks;
  if (!isHalted(facts) || !(subject.exit?.replaced || ((decommission || forceRemove) && isMember(subject))))
    return undefined;
  return later(trouble(subject, hindrance("Stopped", `leaves once ${facts.id.name} runs again`, "hold")));
};

export const firstInLine: Need<"remove" | "rebuild"> = (_facts, { subject, ahead }) =>
  ahead && later(waitBecause(subject, hindrance("Queued", `${ahead.name} goes first`, "hold")));

/** One member is decommissioned at a time. */
export const slotIsFree: Need = ({ record: { slot } }, { subject }) =>
  slot && slot.instance !== subject.name
    ? later(waitBecause(subject, hindrance("SlotTaken", `${slot.instance} is being decommissioned`)))
    : undefined;

export const oneForcedAtATime: Need = ({ record }, { subject }) => {
  const other = subject.exit?.forceRemove
    ? undefined
    : record.instances.find((one) => phaseOf(record, one).is === "forcingOut");
  return other && later(waitFor(subject, other, hindrance("BeingRemoved", "is being removed")));
};

/** Those that take its place are available. If they cannot even be named, it stays, unless leaving frees a name. */
export const hasSuccessors: Need = (facts, { subject }) => {
  const { census, record, shortfalls, workload } = facts;
  const vacated = !census.staffed.has(subject.pool);
  const short = shortfalls.find(
    ({ cause, pool }) => cause !== "nodes" || (vacated && !(pool === subject.pool && followsNode(facts, subject))),
  );
  if (short && !subject.exit?.final && !record.instances.some((one) => blocksItsSuccessor(facts, one))) {
    const kind = short.cause === "unknown" ? "progress" : "blocked";
    return later(trouble(subject, hindrance("NoSuccessor", `stays: ${short.text}`, kind)));
  }
  if (!subject.exit?.replaced) return undefined;
  const emptied = census.rebuilding.find((one) => isEmptied(record, one));
  if (emptied) return later(waitFor(subject, emptied, hindrance("BeingRemoved", "is being rebuilt")));
  // A member that is faulty keeps a joiner out, so it cannot wait for one.
  const blocksJoin = isSurelyFaulty(facts, subject) && workload.hooks.join !== undefined;
  return awaiting(
    facts,
    subject,
    census.newcomers.find((one) => isMember(one) || !blocksJoin),
  );
};

/** A Daemon instance whose node has changed under an unchanged manifest has no successor to wait for. */
function followsNode(facts: Facts, instance: Instance): boolean {
  const spread = spreadOf(facts, instance);
  const unchanged = instance.revision === targetRevision(facts, instance);
  return Boolean(instance.daemon) && unchanged && instance.placedBy === (spread && selectorDigest(spread));
}

/** A leaver that is starting or restarting gets the time to come up, so that it can leave in good order. */
export const hasComeUp: Need = (facts, { subject }) => {
  const { why } = healthOf(facts, subject);
  return why && !isUp(facts, subject) ? later(trouble(subject, why)) : undefined;
};

/**
 * With the last member gone, its successors would have nobody to join. So it gets the time to come up, and once one of
 * them has been announced it stays until it is mended or declared lost.
 */
export const leavesSomeoneToJoin: Need = (facts, { subject }) => {
  const { exit, membership } = subject;
  if (!facts.workload.hooks.join || !exit?.replaced || exit.lost || membership !== "joined") return undefined;
  const others = facts.record.instances.filter((one) => one !== subject && isMember(one));
  if (others.some((one) => one.membership === "joined")) return undefined;
  const { state, why } = healthOf(facts, subject);
  const isAwaited = others.some(isStaying) || (state === "down" && !isFailing(facts, subject));
  return why && isAwaited ? later(trouble(subject, why)) : undefined;
};

export const outerLinksDrained: Need<"pause"> = ({ pauses, id }) => {
  const first = pauses.pausesBefore(id);
  return first && held("hold", "PauseOrder", `pausing ${id.name} waits: ${dependentId(first)} drains first`);
};

export const innerLinksResumed: Need<"resume"> = ({ pauses, id }) => {
  const first = pauses.resumesBefore(asDependent(id));
  return first ? held("hold", "ResumeOrder", `${id.name} stays paused: ${first} resumes first`) : undefined;
};
