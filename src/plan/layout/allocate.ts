import type { Pool } from "../../api/desired.ts";
import { append } from "../../api/groups.ts";
import { instancePrefix } from "../../api/names.ts";
import { diagnose, type Work } from "../effects/work.ts";
import {
  blocksItsSuccessor,
  claimsOf,
  type Facts,
  instanceNamed,
  livePodOf,
  poolOf,
  type Shortfall,
  setOf,
} from "../facts/facts.ts";
import { poolLabel } from "../goal/revision.ts";
import { listSome } from "../objects/guard.ts";
import { type Instance, sortInstances } from "../record/draft.ts";
import {
  amendExit,
  isEmptied,
  isGoing,
  isMember,
  isStarted,
  leave,
  markLeft,
  revive,
  setAway,
  stay,
} from "../record/life.ts";
import { allocator, inRanges, offlineIdentity } from "./identity.ts";
import { type Share, seat } from "./placement.ts";

export interface Allocation {
  readonly added: Instance[];
  readonly removed: Instance[];
}

/** Decides who exists: which instances stay, which leave, and which are new. It only changes the record. */
export function allocate(work: Work, { freshVolumes = false } = {}): Allocation {
  const { record, workload } = work;
  const offline = new Set(workload.offlineInstances);
  const allocation: Allocation = { added: [], removed: [] };
  work.shortfalls = [];
  noteOffline(work, offline);

  const byPool = new Map<string, Instance[]>();
  for (const instance of record.instances) {
    if (instance.state !== "retired" && !instance.trial) append(byPool, instance.pool, instance);
  }
  for (const pool of workload.pools) {
    fillPool(work, pool, byPool.get(pool.name) ?? [], offline, allocation, !freshVolumes);
    byPool.delete(pool.name);
  }
  for (const instance of [...byPool.values()].flat()) dismiss(work, instance, offline, allocation);

  const hasMembers = record.instances.some(isMember);
  for (const instance of record.instances) if (!hasMembers && instance.state === "active") instance.bootstrap = "new";
  const isGrowth = (one: Instance): boolean =>
    isEmptied(record, one) ||
    (one.state === "active" && one.creating === true && !one.trial && one.bootstrap === "existing");
  const adds = allocation.added.length > 0 || work.shortfalls.some(({ cause }) => cause !== "nodes");
  const removed = new Set(allocation.removed);
  for (const instance of adds ? record.instances : removed.size > 0 && record.instances.some(isGrowth) ? removed : []) {
    if (instance.state !== "leaving" || instance.exit?.cleared || instance.exit?.final) continue;
    amendExit(instance, { replaced: true });
    // Whoever asks for fresh volumes knows that they are.
    if (freshVolumes || !removed.has(instance) || workload.hooks.decommission) continue;
    const message = `new instances of ${work.id.name} take the place of others, and with no decommission hook no data is copied to them; the old volumes are kept`;
    if (claimsOf(work, instance).some(({ bound }) => bound))
      diagnose(work, "warning", "DataNotCopied", message, "/spec");
  }
  sortInstances(record);
  return allocation;
}

/** Gives every offline name an entry, and forgets those of which nothing is left. */
function noteOffline(work: Work, offline: ReadonlySet<string>): void {
  const { record, workload } = work;
  for (const instance of record.instances) {
    if (instance.state === "retired" && offline.has(instance.name)) setAway(instance, "offline");
  }
  record.instances = record.instances.filter((one) => one.state !== "retired" || claimsOf(work, one).length > 0);
  const known = new Set(offline.size > 0 ? record.instances.map(({ name }) => name) : []);
  for (const name of offline) {
    const entry = known.has(name) ? undefined : offlineIdentity(workload, name);
    if (!entry) continue;
    record.instances.push(entry);
    const message = `offlineInstances lists ${name}, which is no instance of ${workload.name}; that only reserves the name`;
    if (work.seen.record) diagnose(work, "warning", "UnknownOffline", message, "/spec/offlineInstances");
  }
}

function canStay(facts: Facts, pool: Pool, instance: Instance): boolean {
  if (pool.ordinals.length > 0 && !inRanges(instance.ordinal, pool.ordinals)) return false;
  if (instance.state !== "leaving") return true;
  if (instance.exit?.final || instance.exit?.cleared || instance.exit?.lost) return false;
  return !isGoing(facts.record, instance) || facts.workload.hooks.recommission !== undefined;
}

function wasGivenUp(facts: Facts, instance: Instance): boolean {
  const isHeir = ({ replaces, state }: Instance): boolean => replaces === instance.name && state === "active";
  return (
    claimsOf(facts, instance).length > 0 && (instance.membership === "left" || facts.record.instances.some(isHeir))
  );
}

/** Lower ranks keep their place. Within a rank the lower ordinal does. */
function rank(facts: Facts, instance: Instance): number {
  // Tidying a name out of `offlineInstances` must not trade a healthy member for one whose volumes were given up.
  if (instance.state === "offline") return instance.readyRevision === undefined || wasGivenUp(facts, instance) ? 4 : 0;
  if (instance.state === "leaving")
    return isGoing(facts.record, instance) ? 3 : instance.exit?.to === "offline" ? 0 : 2;
  // Undoing growth takes back the newcomer, not a member that holds data and has a higher ordinal.
  return instance.creating && instance.bootstrap === "existing" ? 1 : 0;
}

function fillPool(
  work: Work,
  pool: Pool,
  instances: readonly Instance[],
  offline: ReadonlySet<string>,
  allocation: Allocation,
  reuse: boolean,
): void {
  const { out, declared } = work;
  const candidates = instances
    .filter((instance) => !offline.has(instance.name) && canStay(work, pool, instance))
    .sort((a, b) => rank(work, a) - rank(work, b) || a.ordinal - b.ordinal);
  const fallsShort = (cause: Shortfall["cause"], text: string): void => {
    work.shortfalls = [...work.shortfalls, { pool: pool.name, cause, text: `${poolLabel(pool)} ${text}` }];
  };
  const seating = seat(work, pool, candidates);
  if (typeof seating === "string") {
    fallsShort("unknown", `cannot be placed: ${seating}`);
    out.wait(
      work.workload.stopped ? "hold" : "progress",
      "PlacementUnknown",
      `placing ${poolLabel(pool)} waits: ${seating}`,
    );
    return;
  }
  for (const instance of instances) {
    const share = seating.seated.get(instance);
    if (share) keep(work, instance, share, allocation);
    else dismiss(work, instance, offline, allocation);
  }
  const next = seating.vacant.length > 0 ? allocator(work, pool, reuse) : undefined;
  for (const share of seating.vacant) {
    const instance = next?.({ spread: share.spread?.name, node: share.node });
    if (!instance) {
      fallsShort("ordinals", "has no free ordinal");
      reportNoOrdinal(work, pool);
      break;
    }
    settle(work, instance, share);
    allocation.added.push(instance);
  }
  if (pool.replicas > 0 && seating.seated.size + seating.vacant.length === 0) {
    fallsShort("nodes", "has no node");
    const message = `no node suits ${poolLabel(pool)} of ${declared.name}`;
    if (pool.placement.spreads.length === 0)
      diagnose(work, "warning", "PoolHasNoNode", message, `${pool.pointer}/placement`);
  }
  for (const [index, spread] of pool.placement.spreads.entries()) {
    if (pool.replicas === 0 || !work.emptySpreads.has(spread)) continue;
    const message = `no node matches spread ${spread.name} of ${declared.name}`;
    diagnose(work, "warning", "SpreadHasNoNode", message, `${pool.pointer}/placement/spreads/${index}`);
  }
}

export function reportNoOrdinal(work: Work, pool: Pool): void {
  const prefix = instancePrefix(work.form.baseName, work.workload.naming, pool.name);
  const stale = [...work.claims].flatMap(([name, claims]) =>
    inRanges(Number(name.slice(prefix.length)), pool.ordinals) && !isStarted(instanceNamed(work, name) ?? {})
      ? claims
      : [],
  );
  const obstacle =
    stale.length > 0
      ? `onto the data of a member that has left; delete ${listSome(stale.map(({ name }) => `claim ${name}`))}`
      : "until the member that had its next ordinal has gone";
  const message = work.form.contiguous
    ? `${work.id.name} cannot grow ${obstacle}`
    : `${poolLabel(pool)} has no free ordinal; widen its ordinals, or delete the claims of instances that have left`;
  // An instance that is going frees its ordinal if it leaves no volume.
  const freeing = work.record.instances.some((one) => isGoing(work.record, one) || blocksItsSuccessor(work, one));
  work.out.wait(freeing ? "progress" : "blocked", "NoFreeOrdinal", message);
  if (!freeing)
    diagnose(work, "error", "NoFreeOrdinal", message, work.form.contiguous ? "/spec" : `${pool.pointer}/ordinals`);
}

function settle(work: Work, instance: Instance, share: Share): void {
  const node = share.node ?? (instance.daemon ? undefined : instance.node);
  const pod = livePodOf(work, instance);
  const spaced = setOf(work, instance)?.stamp.onePerNode === true;
  const moves =
    spaced !== poolOf(work, instance)?.placement.onePerNode ||
    node !== instance.node ||
    share.placedBy !== (instance.placedBy ?? (instance.spread && share.placedBy));
  // A Pod that waits for a node goes on asking for the old place until it is made anew.
  if (moves && pod && pod.node === undefined) instance.stale = { podUid: pod.uid, reason: "its placement changed" };
  instance.spread = share.spread?.name;
  instance.placedBy = share.placedBy;
  instance.node = node;
  instance.daemon = share.node === undefined ? undefined : true;
}

function keep(work: Work, instance: Instance, share: Share, allocation: Allocation): void {
  const { record } = work;
  settle(work, instance, share);
  if (instance.state === "offline") {
    if (wasGivenUp(work, instance)) {
      const message = `${instance.name} comes back on the volumes that it left with; to start it empty, rebuild it in place instead`;
      diagnose(work, "warning", "StaleVolumes", message, "/spec/offlineInstances");
    }
    allocation.added.push(revive(instance));
  } else if (record.slot?.instance === instance.name && instance.state === "leaving") {
    record.slot = { ...record.slot, recommission: record.slot.recommission ?? { since: work.now } };
  } else if (instance.state === "leaving") {
    stay(instance);
  }
}

function dismiss(work: Work, instance: Instance, offline: ReadonlySet<string>, allocation: Allocation): void {
  const { record } = work;
  const to = offline.has(instance.name) ? "offline" : "retired";
  if (instance.exit?.to === "rebuilt" && isGoing(work.record, instance)) return;
  if (instance.state === "active") allocation.removed.push(instance);
  // Going offline promised to keep the volumes; dropping the name from the list is no consent to delete them.
  if (to === "retired" && (instance.state === "offline" || instance.exit?.to === "offline"))
    instance.keepVolumes = true;
  if (instance.state === "offline" && wasGivenUp(work, instance)) markLeft(instance);
  if (!isStarted(instance) && !isMember(instance) && !instance.exit?.cleared) {
    setAway(instance, to);
    return;
  }
  leave(instance, instance.state === "leaving" ? { ...instance.exit, to } : { to, lost: instance.exit?.lost });
  // With the record lost, an Operation's override may have been lost too.
  if (!work.seen.record) instance.keepVolumes = true;
  // A recommission may have undone the hook's work, so the decommission begins again.
  if (record.slot?.instance === instance.name && record.slot.recommission) {
    record.slot = { instance: instance.name, decommission: { since: work.now } };
  }
}
