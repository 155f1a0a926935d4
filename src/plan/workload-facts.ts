import type { Workload } from "../api/desired.ts";
import { own } from "../api/json.ts";
import type { ObservedWorkload } from "../api/observed.ts";
import type { World } from "./facts/facts.ts";
import { manifestDigest, objectsOf } from "./goal/written.ts";
import type { WorkloadFacts } from "./objects/index.ts";

export function exists(seen: ObservedWorkload): boolean {
  const parts = [seen.sets, seen.pods, seen.services, seen.copies];
  return Boolean(seen.record ?? seen.unreadable ?? seen.budget) || parts.some((part) => Object.keys(part).length > 0);
}

/** A rollout has begun and not ended well, so the next commit may be its cure. */
function isMidRollout({ record, pods }: ObservedWorkload): boolean {
  if (record?.progressAt === undefined) return false;
  const revisions = new Map<string, string>();
  return record.instances.some(({ name, pool, revision, readyRevision, formerRevision }) => {
    if (revision === undefined) return false;
    const [pod, others] = [own(pods, name), revisions.get(pool) ?? revision];
    revisions.set(pool, revision);
    const fellOver = formerRevision !== undefined && pod !== undefined && pod.readySince === undefined;
    return revision !== readyRevision || revision !== others || fellOver;
  });
}

/** What the planner of plain objects is told of a Workload. It runs first, so this goes by the stored record. */
export function workloadFacts(
  { observed, catalog }: World,
  key: string,
  declared: Workload | undefined,
): WorkloadFacts {
  const seen = own(observed.workloads, key);
  const present = seen !== undefined && exists(seen);
  if (!declared) {
    const hasVolumes = Object.values(seen?.claims ?? {}).some(({ owner }) => owner === "ours");
    return { key, declared: false, exists: present, hasVolumes };
  }
  const changed = seen?.record?.declared !== manifestDigest(declared, catalog);
  return {
    key,
    declared: true,
    exists: present,
    hasVolumes: false,
    changed,
    settled: !changed && seen?.record?.progressAt === undefined,
    midRollout: seen !== undefined && isMidRollout(seen),
    refers: objectsOf(declared, catalog),
  };
}
