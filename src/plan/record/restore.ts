import { volumeName } from "../../api/bodies/volumes.ts";
import type { Workload } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import { claimName } from "../../api/names.ts";
import type { ObservedSet, ObservedWorkload } from "../../api/observed.ts";
import { RECORD_VERSION, type WorkloadRecord } from "../../api/record.ts";
import { type Draft, draftOf, type Instance, sortInstances } from "./draft.ts";
import { afterLoss, amendExit, assign, isMember, markLeft } from "./life.ts";

function emptyRecord({ naming, retention }: Pick<Workload, "naming" | "retention">): WorkloadRecord {
  const lists = { targets: [], instances: [], overrides: [], operations: [], finished: [] };
  return { version: RECORD_VERSION, naming, retention, probes: {}, declared: "", revisions: {}, ...lists };
}

export function fromSet(name: string, { stamp, start }: ObservedSet): Instance {
  const { ordinal, pool, revision, spread, node, daemon } = stamp;
  const { bootstrap, replaces } = start;
  // It may have been Ready unseen, and assuming so keeps it from being replaced outside the gate.
  const life = { state: "active", membership: "possible", revision, readyRevision: revision } as const;
  return { name, ordinal, pool, spread, node, daemon, bootstrap, replaces, ...life };
}

/**
 * The record to plan from. Where the cluster has none, the status branch's stands in for it, corrected by the
 * instances: it may be behind, and so gives no consent to delete anything.
 */
export function recordFor(
  workload: Pick<Workload, "naming" | "retention">,
  seen: ObservedWorkload,
  witnessed: WorkloadRecord | undefined,
): Draft {
  if (seen.record && knowsEverySet(seen.record, seen)) return draftOf(seen.record);
  const sets = Object.entries(seen.sets).filter(([, set]) => !set.terminating);
  const hasClaims = Object.values(seen.claims).some(({ owner }) => owner === "ours");
  const usable = witnessed?.deleted && !hasClaims && sets.length === 0 ? undefined : witnessed;
  const draft = draftOf(seen.record ?? usable ?? emptyRecord(workload));
  if (!seen.record) {
    draft.naming = sets[0]?.[1].stamp.naming ?? draft.naming;
    for (const instance of draft.instances) catchUp(instance, seen, sets.length > 0);
  }
  const started = new Set(draft.instances.filter(({ revision }) => revision).map(({ name }) => name));
  const known = new Set(seen.record ? draft.instances.map(({ name }) => name) : started);
  const found = sets.filter(([name]) => !known.has(name)).map(([name, set]) => fromSet(name, set));
  if (found.length > 0) {
    const names = new Set(found.map(({ name }) => name));
    draft.instances = [...draft.instances.filter(({ name }) => !names.has(name)), ...found];
    sortInstances(draft);
  }
  return draft;
}

function knowsEverySet({ instances }: WorkloadRecord, { sets }: ObservedWorkload): boolean {
  return instances.filter(({ name }) => own(sets, name)).length === Object.keys(sets).length;
}

function catchUp(instance: Instance, seen: ObservedWorkload, othersExist: boolean): void {
  const set = own(seen.sets, instance.name);
  if (set && instance.revision !== undefined) assign(instance, set.stamp.revision);
  // Gone while others remain: it was removed after the status branch was written, and may have been decommissioned.
  if (set || !othersExist || instance.state !== "leaving") return;
  markLeft(instance);
  amendExit(instance, { cleared: true });
}

/**
 * Where nothing at all is left of a system, as in a rebuilt cluster, there is nobody to join. Its instances keep
 * their names and found it anew.
 */
export function refoundIfEmpty(draft: Draft, seen: ObservedWorkload, { pools }: Workload): void {
  if ([seen.sets, seen.pods].some((parts) => Object.keys(parts).length > 0)) return;
  // A deletion that took the members' volumes ended the system, whatever it kept of those who had left.
  const owners = draft.deleted ? draft.instances.filter(isMember) : draft.instances;
  const volumes = [...pools, ...Object.values(draft.revisions)].flatMap((one) => one.volumes.map(volumeName));
  const instances = new Set(owners.map(({ name }) => name));
  const names = new Set(owners.flatMap(({ name }) => volumes.map((volume) => claimName(volume, name))));
  // A claim that was restored from a backup may have lost its labels, and a neighbour's may end in an instance's name.
  const hasVolumes = Object.entries(seen.claims).some(
    ([name, { owner, instance = "", terminating }]) =>
      !(draft.deleted && terminating) &&
      (owner === "ours" ? instances.has(instance) : owner === "none" && names.has(name)),
  );
  if (hasVolumes || !draft.instances.some(({ membership }) => membership === "joined")) return;
  draft.slot = undefined;
  draft.instances = draft.instances.map(afterLoss);
}
