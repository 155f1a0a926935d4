import { numberAt, own } from "../api/json.ts";
import type { DeclaredObject } from "../api/objects.ts";
import type { ObservedWorkload } from "../api/observed.ts";
import type { ObservedStatefulSet } from "../api/stateful-set.ts";

/** What a Workload with no hooks will and will not gate of this StatefulSet. `declared` is its manifest, if any. */
export function adoptionText(
  set: ObservedStatefulSet,
  { pods }: ObservedWorkload,
  declared: DeclaredObject | undefined,
): string {
  const outdated = Object.keys(pods).filter((name) => own(pods, name)?.revision !== set.updateHash);
  const scales = numberAt(declared?.body, "spec", "replicas") !== undefined;
  const gated = [
    "rollouts: one Pod at a time, each only while the others are available",
    declared && "changes to the ConfigMaps and Secrets of this repository that its Pods read",
    scales && "scaling, and the growth of its claims",
    `evictions, by ${set.hasBudget ? "the disruption budget that it has" : "a disruption budget that pawl adds"}`,
  ];
  const ungated = [
    !scales && `scaling: ${declared ? "its manifest has no replicas" : "the StatefulSet is not in this repository"}`,
    set.partition === undefined && "a Pod that is lost during a rollout: under OnDelete it returns on the new template",
    "health beyond readiness, roles and membership, until the Workload has hooks",
  ];
  const list = (items: readonly (string | false | undefined)[]): string[] =>
    items.flatMap((item) => (item ? `  - ${item}` : []));
  const rollout =
    outdated.length > 0 ? ` Its rollout then goes on through the gate, for ${outdated.sort().join(", ")}.` : "";
  return [
    `Once that is committed, pawl takes over StatefulSet ${set.name} and restarts nothing for it.${rollout}`,
    "Gated:",
    ...list(gated),
    "Not gated:",
    ...list(ungated),
    "To hand it back, delete the file.\n",
  ].join("\n");
}
