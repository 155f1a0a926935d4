import { compareQuantities } from "../../api/bodies/quantity.ts";
import { volumeClass, volumeName, volumeSize } from "../../api/bodies/volumes.ts";
import { memoised } from "../../api/memo.ts";
import { hashOf } from "../../api/stateful-set.ts";
import { isUp } from "../facts/condition.ts";
import { blueprintOf, claimFor, type Facts, isFailing, isHalted, livePodOf } from "../facts/facts.ts";
import { whyInfeasible } from "../goal/resources.ts";
import type { Target } from "../goal/revision.ts";
import type { Instance } from "../record/draft.ts";
import { isMember, isStaying } from "../record/life.ts";
import type { Difference } from "./diff.ts";
import { type Approach, chooseApproach, chooseBlindly, fallBack } from "./strategy.ts";

/** An outdated instance, and how it gets to its pool's target. */
export interface Move {
  readonly instance: Instance;
  /** The revision that it runs, or would run if it had a Pod. */
  readonly from: string;
  readonly target: Target;
  readonly approach: Approach;
}

export interface Rollout {
  /** In ascending order. */
  readonly moves: ReadonlyMap<Instance, Move>;
  /** The instances that have moved to the target, which `canary` counts. */
  readonly moved: Set<Instance>;
  /** The fields that existing claims cannot take, each with the pointer of its pool. */
  readonly newInstancesOnly: ReadonlyMap<string, string>;
  /** Why the rollout cannot go on: its dependents have not drained. */
  readonly undrained?: string;
}

export function rolloutOf(facts: Facts): Rollout {
  const rollout = { moves: new Map<Instance, Move>(), moved: new Set<Instance>(), newInstancesOnly: new Map() };
  for (const instance of facts.record.instances) {
    if (!takesMoves(facts, instance)) continue;
    if (instance.moved) rollout.moved.add(instance);
    const target = facts.targets.get(instance.pool);
    if (!target || instance.trial || instance.revision === undefined) continue;
    const from = livePodOf(facts, instance)?.revision ?? instance.revision;
    const mismatches = mismatchesOf(facts, instance, target);
    const current = from === target.revision && !instance.resize;
    if (current && mismatches.length === 0) continue;
    const approach = approachFor(facts, from, target, mismatches);
    for (const field of approach.needsNewVolumes ? [] : approach.fixedInClaims)
      if (!rollout.newInstancesOnly.has(field)) rollout.newInstancesOnly.set(field, target.pool.pointer);
    if (current && !approach.needsNewVolumes) continue;
    const move = { instance, from, target, approach: forInstance(facts, instance, target, approach) };
    if (!instance.exit || !(needsTrial(facts, move) || isInPlace(facts, move))) rollout.moves.set(instance, move);
  }
  return rollout;
}

/** Nothing mends a leaver, unless all members are leaving and no peer is up on which to decommission one. */
export function takesMoves(facts: Facts, instance: Instance): boolean {
  const { state, exit, readyRevision } = instance;
  if (state !== "leaving") return isStaying(instance);
  if (exit?.lost || !readyRevision || !facts.workload.hooks.decommission || !isFailing(facts, instance)) return false;
  const members = facts.record.instances.filter(isMember);
  const isNoPeer = (one: Instance): boolean => !isUp(facts, one) || one.name === facts.record.slot?.instance;
  return members.length > 1 && isMember(instance) && members.every((one) => one.exit && isNoPeer(one));
}

/** A target lasts as long as the Workload that it was made from, and so as long as its rules. */
const approaches = memoised((_target: Target) => new Map<string, Approach>());

function approachFor(facts: Facts, from: string, target: Target, mismatches: readonly Difference[]): Approach {
  const before = blueprintOf(facts, from);
  const rulebook = { rules: facts.workload.rollout.rules, held: facts.record.upgrade?.held ?? [] };
  if (!before) return chooseBlindly(rulebook);
  const key = mismatches.length + rulebook.held.length > 0 ? JSON.stringify([from, mismatches, rulebook.held]) : from;
  const approach = approaches(target).get(key) ?? chooseApproach(before, target.blueprint, mismatches, rulebook);
  approaches(target).set(key, approach);
  const { restartsOnly } = facts.form;
  if (!restartsOnly || approach.method !== "Direct") return approach;
  // The difference is then in something that pawl does not keep.
  return approach.diff.length === 0 ? chooseBlindly(rulebook) : fallBack(approach, restartsOnly);
}

/** Whether a resize can be made depends on the Pod and its node. */
function forInstance(facts: Facts, instance: Instance, target: Target, chosen: Approach): Approach {
  const { resize } = instance;
  // A resize that was given up or called off has left the Pod's spec at odds with its revision.
  const approach = resize && chosen.method === "Direct" ? { ...chosen, resizes: true } : chosen;
  const pod = approach.resizes ? livePodOf(facts, instance) : undefined;
  if (!pod) return approach;
  if (resize?.failed && resize.revision === target.revision) return fallBack(approach, resize.failed);
  if (!facts.observed.canResize) return fallBack(approach, "this cluster cannot resize Pods");
  const node = facts.nodes?.get(pod.node ?? "");
  const infeasible = node && whyInfeasible(target.blueprint.template, node);
  return infeasible ? fallBack(approach, infeasible) : approach;
}

/** The fields in which an instance's claims can never be made to match the target. */
function mismatchesOf(facts: Facts, instance: Instance, target: Target): readonly Difference[] {
  const found: Difference[] = [];
  for (const volume of target.blueprint.volumes) {
    const claim = claimFor(facts, volumeName(volume), instance);
    if (!claim?.bound || claim.terminating) continue;
    const note = (before: string | undefined, after: string, ...keys: string[]): void => {
      const path = [{ key: "volumeClaimTemplates" }, { item: volumeName(volume) }, ...keys.map((key) => ({ key }))];
      found.push({ path, before, after });
    };
    const [wanted, size] = [volumeClass(volume), volumeSize(volume)];
    if (wanted !== undefined && wanted !== (claim.storageClass ?? ""))
      note(claim.storageClass, wanted, "spec", "storageClassName");
    if (size !== claim.requested && compareQuantities(size, claim.requested) < 0)
      note(claim.requested, size, "spec", "resources", "requests", "storage");
  }
  return found;
}

/** It has been Ready on its template. The Pod of a gated StatefulSet takes new configuration with any restart. */
export function hasWorked({ instance: { readyRevision }, from }: Move): boolean {
  return readyRevision !== undefined && hashOf(readyRevision) === hashOf(from);
}

/** It is down and has never been Ready on its template, or fails on new configuration: replacing it takes nothing away. */
export function neverWorked(facts: Facts, move: Move): boolean {
  const { instance, from } = move;
  return (
    !isUp(facts, instance) && (!hasWorked(move) || (isFailing(facts, instance) && instance.readyRevision !== from))
  );
}

/** It has never worked, and is not merely starting on a template that has worked for another, as a held newcomer is. */
export function isBrokenByRevision(facts: Facts, move: Move): boolean {
  if (!neverWorked(facts, move)) return false;
  return (
    isFailing(facts, move.instance) || !facts.record.instances.some((instance) => hasWorked({ ...move, instance }))
  );
}

export function withinCanary(facts: Facts, { moved }: Rollout, move: Move): boolean {
  const { canary } = facts.workload.rollout;
  if (canary === undefined || move.instance.moved || moved.size < canary) return true;
  // What has never worked and is failing is no canary's concern. One that is merely starting may be a held newcomer.
  return isFailing(facts, move.instance) && neverWorked(facts, move);
}

/** Whether the move is made under the running Pod. A Pod that is down is replaced rather than resized. */
export function isInPlace(facts: Facts, { instance, approach }: Move): boolean {
  if (approach.method !== "Direct" || !livePodOf(facts, instance)) return false;
  return !approach.resizes || isUp(facts, instance);
}

/** A Progressive move has no trial where that could protect nothing, or could not even join. */
export function needsTrial(facts: Facts, move: Move): boolean {
  const { instance, approach, target } = move;
  if (approach.method !== "Progressive") return false;
  if (dropsUsedVolume(facts, move) || isHalted(facts)) return true;
  const failing = isFailing(facts, instance);
  // The template's fix goes in first, since no trial may be able to join while it is down.
  if (approach.needsNewVolumes) return !(failing && move.from !== target.revision && neverWorked(facts, move));
  if (neverWorked(facts, move)) return !failing && instance.waking === true;
  const untried = facts.record.upgrade?.failedTrial?.revision !== target.revision;
  return !(failing && untried && facts.workload.hooks.join);
}

/** One that came with a revision on which it never worked is not in use. */
function dropsUsedVolume(facts: Facts, { instance, approach }: Move): boolean {
  return approach.droppedVolumes.some(
    (dropped) => blueprintOf(facts, instance.readyRevision)?.volumes.some((one) => volumeName(one) === dropped) ?? true,
  );
}

/** A move that concerns only the volumes is no step of the instance's. */
export function changesPod({ approach }: Move): boolean {
  return approach.diff.some(({ path }) => path.startsWith("template."));
}

/**
 * Tells of a move that unmounts a volume with data. It is `refused` where it also brings an empty one, as a rename
 * does: a member that came back empty could found a second system.
 */
export function droppedData(
  facts: Facts,
  { instance, approach }: Move,
): { refused: boolean; message: string } | undefined {
  const dropped =
    approach.method === "Rolling" && approach.droppedVolumes.find((one) => claimFor(facts, one, instance)?.bound);
  if (!dropped) return undefined;
  const empty = approach.addedVolumes.find((volume) => !claimFor(facts, volume, instance));
  const change = `${facts.id.name} stops using volume ${dropped}${empty ? `, and ${empty} starts empty` : ""}`;
  const { join, decommission } = facts.workload.hooks;
  if (!empty || !(join || decommission))
    return { refused: false, message: `${change}; no data is copied, and the old claims are kept` };
  const remedy = "revert that, or add a Progressive rule on volumeClaimTemplates";
  return { refused: true, message: `${change}, so its members would lose their data; ${remedy}` };
}
