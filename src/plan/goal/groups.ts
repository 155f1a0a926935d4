import type { Desired, Workload } from "../../api/desired.ts";
import { append } from "../../api/groups.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { ClusterView } from "../../api/observed.ts";
import { gatedKey, specOf } from "../../api/stateful-set.ts";
import { type Catalog, catalogOf } from "./revision.ts";

export interface Group {
  /** A Workload that is in no group stands alone, under no name. */
  readonly name: string | undefined;
  readonly members: readonly Workload[];
}

/** The Workloads that share each gate. */
export function groupsOf(
  { workloads, objects }: Pick<Desired, "workloads" | "objects">,
  observed: ClusterView,
  catalog = catalogOf(objects),
): readonly Group[] {
  const groups = new Map<string, Workload[]>();
  for (const workload of workloads) {
    const group = groupOf(workload, observed, catalog);
    append(groups, group === undefined ? keyOf(workload) : `${workload.namespace} ${group}`, workload);
  }
  return [...groups].map(([key, members]) => ({ name: key.split(" ")[1], members }));
}

/** The name of the Workload's group within its namespace. The default has a slash, which no `rollout.group` can have. */
function groupOf(workload: Workload, observed: ClusterView, catalog: Catalog): string | undefined {
  if (workload.rollout.group !== undefined || workload.statefulSet === undefined) return workload.rollout.group;
  const [live, declared] = [
    own(observed.workloads, keyOf(workload))?.statefulSet,
    catalog.get(gatedKey(workload) ?? ""),
  ];
  return (typeof live === "object" ? live.app : undefined) ?? (declared && specOf(declared.body).app);
}
