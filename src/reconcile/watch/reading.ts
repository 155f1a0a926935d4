import { own } from "../../api/json.ts";
import { keyOf, podName } from "../../api/names.ts";
import { basisOf, type ObservedPod, type ObservedWorkload } from "../../api/observed.ts";
import type { Impasse } from "../../api/standstill.ts";
import { hashOf } from "../../api/stateful-set.ts";
import type { Waited } from "../../api/waited.ts";
import type { Glance } from "../../kubernetes/workload/glance.ts";
import { isOutdated } from "../../plan/workload-facts.ts";

/**
 * Reads what the engine has concluded, and checks only that it was concluded of the cluster as it is now. A stall or a
 * hold is the writer's standstill, and success is a record with no work left.
 */
export function readingOf({ seen, suspensions }: Glance): Waited {
  const { namespace, name, standstill } = seen;
  const pods = Object.entries(seen.pods).filter(([, pod]) => !pod.terminating);
  const counts = {
    namespace,
    name,
    replicas: replicasOf(seen),
    updated: pods.filter(([instance, pod]) => isUpdated(seen, instance, pod)).length,
    ready: pods.filter(([, pod]) => pod.readySince !== undefined).length,
  };
  const left = workLeft(seen);
  if (standstill?.basis === basisOf(seen) && (left || standstill.phase === "Stalled")) {
    const { phase, basis: _basis, statefulSet: _set, ...why } = standstill;
    return { ...counts, phase, why };
  }
  if (!left) return { ...counts, phase: "Converged" };
  const brake = suspensions.find(({ workload = keyOf(seen), keepGate }) => workload === keyOf(seen) && !keepGate);
  if (!brake) return { ...counts, phase: "Progressing", why: left };
  const message = `${brake.workload ? name : "everything"} is suspended (${brake.reason})`;
  return { ...counts, phase: "Held", why: { code: "Suspended", message } };
}

function replicasOf({ statefulSet: set, sets }: ObservedWorkload): number {
  return typeof set === "object" ? set.replicas : Object.values(sets).filter(({ replicas }) => replicas > 0).length;
}

function isUpdated({ statefulSet: set, record }: ObservedWorkload, instance: string, pod: ObservedPod): boolean {
  if (typeof set === "object") return set.settled && pod.revision === set.updateHash;
  const pool = record?.instances.find(({ name }) => name === instance)?.pool;
  return record?.targets.some((target) => target.pool === pool && target.revision === pod.revision) ?? false;
}

function workLeft(seen: ObservedWorkload): Impasse | undefined {
  const { record, statefulSet: set, pods, name } = seen;
  const unseen = (what: string) => ({ code: "NotSeen", message: `pawl has yet to see ${what}` });
  if (!record || record.deleted) return unseen(`a Workload ${name} in git`);
  if (set === "missing") return { code: "NoStatefulSet", message: "its StatefulSet is missing" };
  if (set && !(set.settled && record.targets.every(({ revision }) => hashOf(revision) === set.updateHash)))
    return unseen(`the present template of StatefulSet ${set.name}`);
  for (const [instance, { terminating, readySince, problem }] of Object.entries(pods)) {
    const state = terminating
      ? "terminating"
      : readySince === undefined && `not ready${problem ? ` (${problem})` : ""}`;
    if (state) return { code: "NotReady", message: `${podName(instance, { statefulSet: set?.name })} is ${state}` };
  }
  const known = record.instances.filter((one) => one.state === "active" && own(pods, one.name));
  if (record.progressAt !== undefined || isOutdated(seen)) return { code: "UnderWay", message: "pawl has work left" };
  const isWhole = known.length === replicasOf(seen) && known.length === Object.keys(pods).length;
  return isWhole ? undefined : unseen("that the number of Pods has changed");
}
