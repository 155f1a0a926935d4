import { hasConsent } from "../../api/bodies/retention.ts";
import { type InventoryEntry, inventoryName, type Removal, workloadEntryKey } from "../../api/inventory.ts";
import { own } from "../../api/json.ts";
import { ANNOTATIONS, parseKey } from "../../api/names.ts";
import { describeObject, type ObjectName, type ObservedObject } from "../../api/objects.ts";
import type { Catalogue } from "./catalogue.ts";
import type { WorkloadFacts } from "./context.ts";
import { confirmed, type Draft } from "./draft.ts";
import { generatedKeys, madeFor } from "./generated.ts";
import {
  describeHold,
  holdsData,
  listSome,
  objectionToPrune,
  objectionToSize,
  type Pruning,
  takesClaimsAlong,
} from "./guard.ts";

/** Something of the inventory that is no longer declared, and is to go. */
export interface Dropped {
  readonly key: string;
  readonly name: ObjectName;
  /** As it is stored. */
  readonly entry: InventoryEntry;
  /** Absent for a Workload, which the engine removes. */
  readonly live?: ObservedObject;
  readonly workload?: WorkloadFacts;
}

function whyKept(name: ObjectName, entry: InventoryEntry, live?: ObservedObject): string | undefined {
  if (entry.prune === false || live?.keep) {
    return `it is annotated ${ANNOTATIONS.prune}: "false", or with another tool's word for that`;
  }
  if (!holdsData(name) || entry.prune) return undefined;
  return `a ${name.kind} is deleted only if it was last declared with ${ANNOTATIONS.prune}: "true"`;
}

function keep(draft: Draft, name: ObjectName, reason: string): void {
  const message = `${describeObject(name)} is no longer declared, and stays: ${reason}`;
  draft.diagnostics.push({ severity: "notice", code: "NotPruned", message });
}

/** Carries the undeclared entries over, without those whose object is gone or is no longer the one that pawl applied. */
export function droppedObjects(draft: Draft, catalogue: Catalogue): readonly Dropped[] {
  const { cluster } = draft;
  const undeclared = Object.entries(draft.stored.objects).filter(([key]) => !catalogue.byKey.has(key));
  if (undeclared.length === 0) return [];
  // A few kinds are served under two API groups.
  const declaredUids = new Set(catalogue.listed.map(({ key }) => own(cluster.live, key)?.uid));
  return undeclared.flatMap(([key, stored]) => {
    const [name, live, unreadable] = [inventoryName(key, stored), own(cluster.live, key), own(cluster.unreadable, key)];
    const entry = draft.noteRebinding({ ...confirmed(stored, live), madeFor: madeFor(draft, key, name, stored) });
    if (unreadable !== undefined) {
      draft.objects.set(key, entry);
      draft.wait(name, "blocked", "Unreadable", `is no longer declared, and could not be read: ${unreadable}`);
      draft.unfinished ??= `${describeObject(name)} could not be read`;
      return [];
    }
    if (!live || live.uid !== entry.uid || declaredUids.has(live.uid) || own(cluster.foreign, key)) return [];
    const kept = whyKept(name, entry, live);
    draft.objects.set(key, kept ? { ...entry, removal: { verdict: "kept" } } : entry);
    if (kept) keep(draft, name, kept);
    return kept ? [] : [{ key, name, entry, live }];
  });
}

export function droppedWorkloads(draft: Draft): readonly Dropped[] {
  return draft.context.workloads.flatMap((workload) => {
    const { key, declared, exists } = workload;
    const stored = own(draft.stored.workloads, key);
    if (!stored || declared || own(draft.cluster.foreign, workloadEntryKey(key))) return [];
    if (!exists && !own(draft.observed.workloads, key)?.unreadable) return [];
    const name = inventoryName(workloadEntryKey(key), { apiVersion: "pawl.dev/v1" });
    const entry = draft.noteRebinding(stored);
    const kept = whyKept(name, entry);
    draft.workloads.set(key, kept ? { ...entry, removal: { verdict: "kept" } } : entry);
    if (kept) keep(draft, name, kept);
    return kept ? [] : [{ key, name, entry, workload }];
  });
}

/** Such a Workload shows neither its volumes nor what its instances use. */
function unreadableWorkload({ context, observed }: Draft): string | undefined {
  const found = context.workloads.find(({ key }) => own(observed.workloads, key)?.unreadable !== undefined);
  return found && `Workload ${found.key} could not be read`;
}

/** What holds every deletion, even of something that stands in the way of a declared object. */
export function whyNothingGoes(draft: Draft): string | undefined {
  return draft.context.holdPruning ?? draft.cluster.foreignUnreadable ?? unreadableWorkload(draft);
}

type Candidate = Dropped & Pruning;

/** The Workload whose consent covers it: one that leaves with it, gates it, or has volumes that were made with it. */
function ownerOf(draft: Draft, { key, name }: Dropped): string | undefined {
  const owners = name.namespace === "" ? [] : draft.ownersOf(key);
  const owner = owners.find(({ belongings }) => belongings?.set === key) ?? owners.find(({ declared }) => !declared);
  return madeFor(draft, key, name, draft.objects.get(key)) ?? owner?.key;
}

/** Whether volumes go with it, or lose what makes them of use. A Workload that gates a StatefulSet just hands it back. */
function hasVolumes(draft: Draft, { key, name, live, workload }: Dropped): boolean {
  if (workload) return workload.hasVolumes && workload.belongings?.set === undefined;
  return (
    takesClaimsAlong(name, live) ||
    draft.ownersOf(key).some((owner) => owner.hasVolumes && owner.belongings?.set === key) ||
    (generatedKeys(name, live?.body).length > 0 && madeFor(draft, key, name, draft.objects.get(key)) !== undefined)
  );
}

function candidatesOf(draft: Draft, dropped: readonly Dropped[]): readonly Candidate[] {
  const { stored } = draft;
  const owned = [...Object.values(stored.objects), ...Object.values(stored.workloads)].filter(
    ({ removal }) => removal === undefined || removal.verdict === "held",
  ).length;
  return dropped.map((item) => {
    const { entry } = item;
    const before = entry.removal?.verdict === "held" ? entry.removal : ({ verdict: "held", of: owned } as const);
    const owner = item.workload ? undefined : ownerOf(draft, item);
    const removal = hasVolumes(draft, item) ? { ...before, running: true as const } : before;
    return { ...item, owner: owner === undefined ? undefined : parseKey(owner), rebound: entry.rebound, removal };
  });
}

function record(draft: Draft, { key, workload, entry }: Dropped, removal: Removal): void {
  const object = draft.objects.get(key);
  if (workload) draft.workloads.set(key, { ...entry, removal });
  else if (object) draft.objects.set(key, { ...object, removal });
}

/** Records the verdict on things that were dropped together, and returns those that are held. */
function judgeTogether(draft: Draft, prune: readonly Candidate[], declared: number): readonly Candidate[] {
  const { policy } = draft.desired;
  const isMass = objectionToSize(prune) !== undefined;
  const unconsented = prune.filter(({ name, owner = name }) => !hasConsent(policy, name) && !hasConsent(policy, owner));
  // Consent to one name must not bring the others under the limit.
  const rest = unconsented.map(
    (item): Candidate =>
      isMass && unconsented.length < prune.length ? { ...item, removal: { ...item.removal, remnant: true } } : item,
  );
  const objection = objectionToPrune(rest, declared);
  // With a part of the cluster unknown, the guard has not seen the whole prune.
  const partial =
    (draft.context.holdPruning ?? unreadableWorkload(draft)) !== undefined ||
    Object.keys(draft.cluster.unreadable ?? {}).length > 0;
  for (const item of prune) record(draft, item, { verdict: "allowed" });
  if (objection || partial) for (const item of rest) record(draft, item, item.removal);
  if (!objection) return [];

  const message = describeHold(`pruning of ${listSome(rest.map(({ name }) => describeObject(name)))}`, objection);
  draft.awaitConsent.push(...rest.flatMap(({ name, owner }) => (owner ? [name, owner] : name)));
  draft.waits.push({ code: "PruneHeld", kind: "blocked", message });
  draft.diagnostics.push({ severity: "error", code: "PruneHeld", message });
  for (const { name, live } of rest) {
    if (live) draft.report(name, "Stalled", "is no longer declared, and its pruning is held");
  }
  return rest;
}

/** Takes what has no verdict yet to the guard, and returns what is not held. */
export function judge(draft: Draft, dropped: readonly Dropped[]): readonly Dropped[] {
  const open = dropped.filter(({ entry }) => entry.removal?.verdict !== "allowed");
  const held = open.length > 0 ? heldAmong(draft, open) : undefined;
  // Whether a hand-back needs consent shows only once its turn has come, which may be long after the consent is spent.
  for (const item of dropped)
    if (
      item.workload?.belongings?.set &&
      hasConsent(draft.desired.policy, item.name) &&
      draft.workloads.get(item.key)?.removal?.verdict === "allowed"
    )
      record(draft, item, { verdict: "allowed", consented: true });
  return held ? dropped.filter(({ key }) => !held.has(key)) : dropped;
}

function heldAmong(draft: Draft, open: readonly Dropped[]): ReadonlySet<string> {
  const declared = draft.desired.objects.length + draft.desired.workloads.length;
  const all = candidatesOf(draft, open);
  const earlier = all.filter(({ entry }) => entry.removal?.verdict === "held");
  const fresh = all.filter(({ entry }) => entry.removal?.verdict !== "held");
  // A prune that is held does not hold a later one to which the guard has no objection.
  const apart = objectionToPrune(earlier, declared) && !objectionToPrune(fresh, declared);
  const prunes = apart ? [earlier, fresh] : [all];
  return new Set(prunes.flatMap((prune) => judgeTogether(draft, prune, declared)).map(({ key }) => key));
}
