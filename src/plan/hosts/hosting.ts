import type { Workload } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import { keyOf, type WorkloadId } from "../../api/names.ts";
import type { ObservedWorkload } from "../../api/observed.ts";
import type { WorkloadRecord } from "../../api/record.ts";
import { gatedKey } from "../../api/stateful-set.ts";
import type { Work } from "../effects/work.ts";
import type { Form, Known, World } from "../facts/facts.ts";
import { applyOverrides } from "../goal/overrides.ts";
import { targetsOf } from "../goal/revision.ts";
import type { ObjectPlan } from "../objects/context.ts";
import type { Hosting, Obstacle } from "./host.ts";
import { dismantleAll, PerInstanceHost } from "./per-instance.ts";
import { handBack } from "./shared/hand-back.ts";
import { sharedHosting } from "./shared/view.ts";

/** The Workload's identity. What the cluster has counts for more than the manifest, since the form cannot change. */
export function idOf(seen: ObservedWorkload, declared: Workload | undefined): WorkloadId {
  const { namespace, name, record } = seen;
  const statefulSet = record ? record.statefulSet?.name : declared?.statefulSet;
  return statefulSet === undefined ? { namespace, name } : { namespace, name, statefulSet };
}

/** The status branch's copy of the record, unless that is of an earlier Workload of the same name. */
export function witnessedRecord({ observed }: World, id: WorkloadId): WorkloadRecord | undefined {
  const record = own(observed.witness.records, keyOf(id));
  const handedBack = record?.statefulSet && record.deleted;
  return record?.statefulSet?.name === id.statefulSet && !handedBack ? record : undefined;
}

/** The one place that tells the forms apart. */
export function hostingOf(
  world: World,
  declared: Workload,
  seen: ObservedWorkload,
  objects: ObjectPlan,
): Hosting | Obstacle {
  const had = seen.record?.statefulSet?.name;
  if (declared.statefulSet !== had && (seen.record || Object.keys(seen.sets).length > 0)) {
    const form = had === undefined ? "has instances of its own" : `gates StatefulSet ${had}`;
    const message = `${declared.name} ${form}, and spec.statefulSet cannot change that; revert it, or give the new Workload another name`;
    return { kind: "blocked", code: "FormChanged", message, pointer: "/spec/statefulSet" };
  }
  if (declared.statefulSet !== undefined)
    return sharedHosting(world, declared, seen, seen.record ?? witnessedRecord(world, declared), objects);
  const goal: Form["goal"] = (overrides) => {
    const workload = applyOverrides(declared, overrides);
    return { workload, targets: targetsOf(workload, world.catalog) };
  };
  return {
    declared,
    seen,
    form: { goal, baseName: declared.name },
    correct: () => {},
    hostFor: (work) => new PerInstanceHost(work),
  };
}

/** Takes away what is pawl's of a Workload that is no longer declared, but for its volumes. True once that is gone. */
export function vacate(work: Work<Known>, declared: readonly Workload[]): boolean {
  const key = gatedKey(work.id);
  return key
    ? handBack(
        work,
        declared.some((one) => gatedKey(one) === key),
      )
    : dismantleAll(work);
}
