import type { AdoptedSet } from "../../api/adoption.ts";
import type { Desired, Workload } from "../../api/desired.ts";
import { Failure } from "../../api/failure.ts";
import { numberAt, own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { type ClusterView, NO_WITNESS } from "../../api/observed.ts";
import { declaredSet, type ObservedStatefulSet } from "../../api/stateful-set.ts";
import { plan, whyDrainsAreUngated } from "../../plan/index.ts";

/** The StatefulSet that a new Workload names. It throws if a run would refuse to take it over. */
export function acceptedSet(desired: Desired, view: ClusterView, now: number, workload: Workload): ObservedStatefulSet {
  const { standing } = plan(desired, { ...view, attempts: {}, witness: NO_WITNESS }, now);
  const waits = standing.workloads.find((report) => keyOf(report) === keyOf(workload))?.waits;
  const refusal = waits?.find(({ kind }) => kind === "blocked")?.message;
  const set = own(view.workloads, keyOf(workload))?.statefulSet;
  if (!refusal && typeof set === "object") return set;
  throw new Failure(`Nothing was written: ${refusal ?? `there is no StatefulSet ${keyOf(workload)} in the cluster`}.`);
}

/** What the Workload will and will not gate of its StatefulSet. */
export function coverOf(
  objects: Desired["objects"],
  view: ClusterView,
  workload: Workload,
  set: ObservedStatefulSet,
  hasProfile: boolean,
): Pick<AdoptedSet, "outdated" | "gated" | "ungated"> {
  const [seen, declared] = [own(view.workloads, keyOf(workload)), declaredSet(workload, objects)];
  const pods = seen?.pods ?? {};
  const ungatedDrains = seen && whyDrainsAreUngated(seen, objects);
  const scales = numberAt(declared?.body, "spec", "replicas") !== undefined;
  const gated = [
    "rollouts: one Pod at a time, each only while the others are available",
    declared && "changes to the ConfigMaps and Secrets of this repository that its Pods read",
    scales && "scaling, and the growth of its claims",
    !ungatedDrains &&
      `node drains, by ${set.hasBudget ? "the disruption budget that it has" : "a disruption budget that pawl adds"}`,
  ];
  const ungated = [
    !scales && `scaling: ${declared ? "its manifest has no replicas" : "the StatefulSet is not in this repository"}`,
    set.partition === undefined && "a Pod that is lost during a rollout: under OnDelete it returns on the new template",
    ungatedDrains && `node drains: ${ungatedDrains}`,
    !hasProfile && "health beyond readiness, roles and membership, until the Workload has hooks",
  ];
  return {
    outdated: Object.keys(pods)
      .filter((name) => own(pods, name)?.revision !== set.updateHash)
      .sort(),
    gated: gated.filter((item) => typeof item === "string"),
    ungated: ungated.filter((item) => typeof item === "string"),
  };
}
