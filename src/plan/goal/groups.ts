import type { Workload } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { Observed } from "../../api/observed.ts";
import { gatedKey, specOf } from "../../api/stateful-set.ts";
import type { Catalog } from "./revision.ts";

/** The name of the Workload's group within its namespace. The default has a slash, which no `rollout.group` can have. */
export function groupOf(workload: Workload, observed: Observed, catalog: Catalog): string | undefined {
  if (workload.rollout.group !== undefined || workload.statefulSet === undefined) return workload.rollout.group;
  const [live, declared] = [
    own(observed.workloads, keyOf(workload))?.statefulSet,
    catalog.get(gatedKey(workload) ?? ""),
  ];
  return (typeof live === "object" ? live.app : undefined) ?? (declared && specOf(declared.body).app);
}
