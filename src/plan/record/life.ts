import type { Exit, Resize, Restart, Slot, Task, Trial, WorkloadRecord } from "../../api/record.ts";
import { amend, type Instance } from "./draft.ts";

/**
 * Where an instance is in its life, and every way in which that changes.
 *
 *     away ─▶ unstarted ─▶ running ⇄ restarting, resizing
 *      ▲          │           ▲ │
 *      │          └▶ onTrial ─┘ └▶ leaving ─▶ decommissioning, forcingOut ─▶ dismantling ─┐
 *      └──────────────────────────────────────────────────────────────────────────────────┘
 *
 * One that is rebuilt in place takes the way out too, and comes back as `unstarted`.
 */
export type InstancePhase =
  | { readonly is: "away" | "unstarted" | "onTrial" | "running" | "restarting" | "resizing" }
  /** `leaving` has yet to pass the gate, and the other three are past it. */
  | { readonly is: "leaving" | "forcingOut" | "dismantling"; readonly exit: Exit }
  | { readonly is: "decommissioning"; readonly exit: Exit; readonly slot: Slot };

export function phaseOf({ slot }: WorkloadRecord, instance: Instance): InstancePhase {
  const { exit } = instance;
  if (isAway(instance)) return { is: "away" };
  if (exit?.cleared) return { is: "dismantling", exit };
  if (exit?.forceRemove) return { is: "forcingOut", exit };
  if (exit) return slot?.instance === instance.name ? { is: "decommissioning", exit, slot } : { is: "leaving", exit };
  if (instance.trial) return { is: "onTrial" };
  if (instance.resize) return { is: "resizing" };
  return { is: instance.restart ? "restarting" : isStarted(instance) ? "running" : "unstarted" };
}

export function isAway({ state }: Instance): boolean {
  return state === "offline" || state === "retired";
}

export function isMember({ membership }: Instance): boolean {
  return membership === "possible" || membership === "joined";
}

/** It has been cleared to start, and is not gone. */
export function isStarted(instance: Pick<Instance, "revision">): boolean {
  return instance.revision !== undefined;
}

export function isStaying(instance: Instance): boolean {
  return instance.state === "active" && !instance.exit;
}

/** Its exit is past the gate. */
export function isGoing({ slot }: WorkloadRecord, { exit, name }: Instance): boolean {
  return Boolean(exit?.cleared || exit?.forceRemove) || slot?.instance === name;
}

/** It is being rebuilt in place, and holds no data that the others could count on. */
export function isEmptied(record: WorkloadRecord, instance: Instance): boolean {
  const rebuilt = instance.state === "active" && instance.exit?.to === "rebuilt";
  return rebuilt && (isGoing(record, instance) || !isStarted(instance));
}

/** What identifies an instance, without its work in progress. */
export function identityOf(instance: Instance): Instance {
  const { name, ordinal, pool, state, membership, bootstrap, spread, placedBy, node, daemon, adopted, keepVolumes } =
    instance;
  return { name, ordinal, pool, state, membership, bootstrap, spread, placedBy, node, daemon, adopted, keepVolumes };
}

// Coming

/** An offline or retired instance is wanted again, on the volumes that it has. */
export function revive(instance: Instance): Instance {
  return amend(instance, { state: "active", bootstrap: "existing", creating: true, keepVolumes: undefined });
}

/** The members may know of it from the first attempt at `join`, since a failed answer may hide a success. */
export function announce(instance: Instance, join: Task): void {
  amend(instance, { membership: "possible", join });
}

export function start(instance: Instance, revision: string | undefined, afterJoin: Task | undefined): void {
  amend(instance, { membership: "possible", revision, afterJoin: afterJoin ?? instance.afterJoin });
}

/** It has joined once `afterJoin` is complete and its Pod is Ready. */
export function advanceJoining(instance: Instance, afterJoin: Task | undefined, ready: boolean): void {
  amend(instance, { afterJoin: afterJoin?.done ? undefined : afterJoin });
  if (ready && !instance.afterJoin) amend(instance, { membership: "joined", join: undefined });
}

/** It has been available, and so is no newcomer any more. */
export function establish(instance: Instance): void {
  amend(instance, { creating: undefined, fromBackup: undefined });
}

export function setTrial(instance: Instance, trial: Trial): void {
  amend(instance, { trial });
}

export function passTrial(instance: Instance, old: Instance): void {
  amend(instance, { trial: undefined, moved: true });
  leave(old, { to: "retired", replaced: true, final: true });
}

export function dropTrial(instance: Instance): void {
  amend(instance, { trial: undefined });
  leave(instance, { to: "retired", final: true });
}

// Running

/** The revision that its next Pod is to have. */
export function assign(instance: Instance, revision: string | undefined): void {
  amend(instance, { revision });
}

export function setRestart(instance: Instance, restart: Restart | undefined): void {
  amend(instance, { restart });
}

/** Its restart has begun, and for the target. One for an Operation or drift opens no way for a revision that is held. */
export function isRestartingToMove({ restart, moved }: Instance): boolean {
  return Boolean(restart?.before && moved);
}

export function setResize(instance: Instance, resize: Resize | undefined): void {
  amend(instance, { resize });
}

/** Between `stop` and `wake`, being down is no fault. */
export function stop(instance: Instance): void {
  amend(instance, { waking: true });
}

export function wake(instance: Instance): void {
  if (instance.waking) amend(instance, { waking: undefined });
}

// Going

export function leave(instance: Instance, exit: Exit): void {
  amend(instance, { state: "leaving", exit });
}

export function orderRebuild(instance: Instance, exit: Exit): void {
  amend(instance, { state: "active", exit, creating: isStarted(instance) ? instance.creating : undefined });
}

export function amendExit(instance: Instance, change: Partial<Exit>): void {
  if (instance.exit) amend(instance, { exit: { ...instance.exit, ...change } });
}

/** Calls its exit off. One whose Pod may have gone already starts again. */
export function stay(instance: Instance): void {
  if (instance.exit?.cleared) amend(instance, { waking: true, membership: isStarted(instance) ? "possible" : "none" });
  amend(instance, { state: "active", exit: undefined });
}

/** For one with no Pod and no membership, which has nothing to undo. */
export function setAway(instance: Instance, state: "offline" | "retired"): void {
  amend(instance, { state, creating: undefined, fromBackup: undefined, replaces: undefined, exit: undefined });
}

/** Its volumes are stale: the members have gone on without it. */
export function markLeft(instance: Instance): void {
  amend(instance, { membership: "left" });
}

/** Its Pod may go, and it cannot come back as it was. `claims` are the UIDs of those that go with it. */
export function clearExit(instance: Instance, left: boolean, claims: readonly string[] | undefined): void {
  amendExit(instance, { cleared: true, claims });
  const membership = left ? "left" : "none";
  amend(instance, { membership, restart: undefined, resize: undefined, stale: undefined, switchover: undefined });
}

/** What it is once it has been taken away. */
export function afterExit(instance: Instance): Instance {
  const { exit, fromBackup, readyRevision } = instance;
  if (exit?.to === "offline") return { ...identityOf(instance), state: "offline", readyRevision };
  if (exit?.to !== "rebuilt") return { ...identityOf(instance), state: "retired" };
  const node = exit.node ?? (instance.daemon ? instance.node : undefined);
  return revive({ ...identityOf(instance), node, fromBackup });
}

/** What it is once the whole system has gone. */
export function afterLoss(instance: Instance): Instance {
  const fresh = { ...identityOf(instance), membership: "none" } as const;
  if (instance.state === "active" && !instance.trial) return { ...fresh, creating: true };
  return { ...fresh, state: instance.state === "offline" || instance.exit?.to === "offline" ? "offline" : "retired" };
}
