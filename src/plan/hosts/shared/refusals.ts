import type { Workload } from "../../../api/desired.ts";
import { own } from "../../../api/json.ts";
import { keyOf } from "../../../api/names.ts";
import type { DeclaredObject } from "../../../api/objects.ts";
import type { ObservedWorkload } from "../../../api/observed.ts";
import { gateHolder, type ObservedStatefulSet, specOf, statefulSetKey } from "../../../api/stateful-set.ts";
import { diagnose, type Work } from "../../effects/work.ts";
import type { WaitCode } from "../../facts/codes.ts";
import type { World } from "../../facts/facts.ts";
import type { WaitKind } from "../../facts/waits.ts";
import { type ObjectPlan, objectWait } from "../../objects/context.ts";
import type { Obstacle } from "../host.ts";

// What keeps pawl from gating a StatefulSet.

export function refusal(code: WaitCode, message: string, pointer = "/spec/statefulSet"): Obstacle {
  return { kind: "blocked", code, message, pointer };
}

/** The StatefulSet, or why the Workload is left alone in this plan. */
export function usableSet(
  { policy, observed }: World,
  manifest: Workload,
  raw: ObservedWorkload,
  object: DeclaredObject | undefined,
  objects: ObjectPlan,
): ObservedStatefulSet | Obstacle {
  const set = raw.statefulSet;
  const label = `StatefulSet ${manifest.statefulSet}`;
  const wait = (kind: WaitKind, code: WaitCode, text: string): Obstacle => ({
    kind,
    code,
    message: `${manifest.name} waits: ${label} ${text}`,
  });
  const key = statefulSetKey(manifest, manifest.statefulSet ?? "");
  if (object && typeof set !== "object")
    return wait(objectWait(objects, key), "ObjectPending", objects.pending.get(key) ?? "is not applied yet");
  if (set === undefined)
    return wait("hold", "NoStatefulSet", "is not in the snapshot yet, so only a live plan shows its steps");
  if (set === "missing")
    return refusal(
      "NoStatefulSet",
      `there is no ${label} in namespace ${manifest.namespace}, and the commit declares none`,
    );
  if (set.controller)
    return refusal("OwnedElsewhere", `${label} belongs to ${set.controller}, which would undo pawl's hold`);
  if (set.otherStrategy)
    return refusal(
      "UnknownStrategy",
      `${label} has the update strategy ${set.otherStrategy}, which pawl cannot hold; use RollingUpdate or OnDelete`,
    );
  const byRelease = object || set.gatedBy ? undefined : declaredByRelease(set);
  if (byRelease) return refusal("PartitionDeclared", byRelease);
  if (set.partitionDeclaredBy && !object) {
    const message = `${set.partitionDeclaredBy} declares the partition of ${label}, and would lift pawl's hold at its next apply; remove spec.updateStrategy.rollingUpdate.partition from what it applies`;
    return refusal("PartitionDeclared", message);
  }
  if (set.gatedBy !== undefined && set.gatedBy !== gateHolder(policy.source, manifest)) {
    const [source, name = ""] = set.gatedBy.split("/");
    const former =
      source === policy.source && own(observed.workloads, keyOf({ ...manifest, name }))?.record?.statefulSet;
    if (former) return wait("transit", "Terminating", `is being handed back by Workload ${name}`);
    if (source !== policy.source)
      return refusal("OwnedElsewhere", `${label} is gated by Workload ${name} of --name ${source}`);
  }
  if (object && specOf(object.body).firstOrdinal !== set.firstOrdinal)
    return refusal(
      "NamingChanged",
      `ordinals.start of ${label} is ${set.firstOrdinal} and cannot change, since Kubernetes would replace Pods with no gate`,
    );
  if (set.terminating) return wait("transit", "Terminating", "is terminating");
  return set.settled ? set : wait("transit", "Starting", "has a change that its controller has not seen");
}

/** Helm puts back a declared partition with each upgrade and rollback, in the same write as the new template. */
function declaredByRelease({ name, release }: ObservedStatefulSet): string | undefined {
  if (!release || !("partitionIn" in release)) return undefined;
  const remedy =
    release.partitionIn.length > 0
      ? `upgrade it with ${release.partitionIn.map((value) => `${value} set to null`).join(" and ")}`
      : "upgrade it with values, or a chart, that leave spec.updateStrategy.rollingUpdate.partition out";
  return `Helm release ${release.name} declares the partition of StatefulSet ${name}, and would lift pawl's hold at its next upgrade; ${remedy}`;
}

/** A release that has come to declare the partition is still held: leaving it alone would let its rollout run on. */
export function warnOfRelease(work: Work, set: ObservedStatefulSet, object: DeclaredObject | undefined): void {
  if (object || !set.release) return;
  const message = declaredByRelease(set);
  if (message) {
    work.out.wait("blocked", "PartitionDeclared", message);
    diagnose(work, "error", "PartitionDeclared", message, "/spec/statefulSet");
  } else if ("unreadable" in set.release) {
    const doubt = `pawl cannot tell whether Helm release ${set.release.name} declares the partition of StatefulSet ${set.name}, with which an upgrade would pass the gate by: ${set.release.unreadable}`;
    diagnose(work, "warning", "ReleaseUnreadable", doubt, "/spec/statefulSet");
  }
}
