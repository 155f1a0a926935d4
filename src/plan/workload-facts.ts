import type { Workload } from "../api/desired.ts";
import { objectsAt, own } from "../api/json.ts";
import { parseKey } from "../api/names.ts";
import type { ObservedWorkload } from "../api/observed.ts";
import { gatedKey, withDeclaredSet } from "../api/stateful-set.ts";
import type { World } from "./facts/facts.ts";
import { owesReload } from "./facts/reloads.ts";
import { belongingsOf } from "./goal/belongings.ts";
import type { Catalog } from "./goal/revision.ts";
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

export function isOutdated({ record, pods, statefulSet: set }: ObservedWorkload): boolean {
  const targets = new Map(record?.targets.map(({ pool, revision }) => [pool, revision]));
  const isBehind = (record?.instances ?? []).some((instance) => {
    const pod = own(pods, instance.name);
    if (instance.state !== "active" || instance.revision === undefined) return false;
    const behindSet = typeof set === "object" && pod !== undefined && pod.revision !== set.updateHash;
    return behindSet || instance.revision !== targets.get(instance.pool) || owesReload(instance);
  });
  // What is stopped starts on its target.
  return isBehind && Object.keys(pods).length > 0;
}

/** While all are Ready, more are about to come, or else the Workload is settled. */
function hasStarted({ pods }: ObservedWorkload): boolean {
  const all = Object.values(pods);
  return (
    all.some(({ readySince }) => readySince === undefined) && all.every(({ hasRun, problem }) => hasRun || problem)
  );
}

function hasVolumes({ claims, statefulSet }: ObservedWorkload): boolean {
  // A chart for one replica often mounts a claim by its name.
  const mounted = typeof statefulSet === "object" ? objectsAt(statefulSet.template, "spec", "volumes") : [];
  if (mounted.some(({ persistentVolumeClaim }) => persistentVolumeClaim)) return true;
  return Object.values(claims).some(({ owner, instance }) => (statefulSet ? instance !== undefined : owner === "ours"));
}

function shrinks(declared: Workload, seen: ObservedWorkload | undefined, catalog: Catalog): boolean {
  const { pools } = withDeclaredSet(declared, catalog.get(gatedKey(declared) ?? ""));
  const active = seen?.record?.instances.filter(({ state }) => state === "active");
  // Before its takeover, only the StatefulSet tells.
  const present = (pool: string): number =>
    active?.filter((one) => one.pool === pool).length ??
    (typeof seen?.statefulSet === "object" ? seen.statefulSet.replicas : 0);
  return pools.some(({ name, replicas }) => present(name) > replicas);
}

/** What the planner of plain objects is told of a Workload. It runs first, so this goes by the stored record. */
export function workloadFacts(
  { observed, catalog }: World,
  key: string,
  declared: Workload | undefined,
): WorkloadFacts {
  const seen = own(observed.workloads, key);
  const facts = {
    key,
    declared: declared !== undefined,
    exists: seen !== undefined && exists(seen),
    hasVolumes: seen !== undefined && hasVolumes(seen),
    suspended: observed.suspensions.some(({ workload }) => workload === key),
    belongings: belongingsOf(parseKey(key), declared, observed, catalog),
  };
  if (!declared) return facts;
  const changed = seen?.record?.declared !== manifestDigest(declared, catalog);
  return Object.assign(facts, {
    changed,
    settled: !changed && seen?.record?.progressAt === undefined,
    outdated: seen !== undefined && isOutdated(seen),
    started: seen !== undefined && hasStarted(seen),
    midRollout: seen !== undefined && isMidRollout(seen),
    refers: objectsOf(declared, catalog),
    shrinks: shrinks(declared, seen, catalog),
  });
}
