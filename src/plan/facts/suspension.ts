import { own } from "../../api/json.ts";
import { keyOf, type Named } from "../../api/names.ts";
import type { Observed, Suspension } from "../../api/observed.ts";

/** The suspension of everything comes before a Workload's own, which may keep the gate. */
export function suspensionOf({ suspensions }: Observed, id: Named): Suspension | undefined {
  if (suspensions.length === 0) return undefined;
  return suspensions.find((one) => one.workload === undefined) ?? suspensions.find((one) => one.workload === keyOf(id));
}

/**
 * The suspension under which a StatefulSet is edited by hand, and still rolls through the gate. Its objects are left as
 * under any other, so the live StatefulSet takes the place of the commit's.
 */
export function keptGate(observed: Observed, id: Named): Suspension | undefined {
  const suspension = suspensionOf(observed, id);
  return suspension?.keepGate && own(observed.workloads, keyOf(id))?.record?.statefulSet ? suspension : undefined;
}
