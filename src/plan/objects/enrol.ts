import { pruneSetting } from "../../api/bodies/retention.ts";
import { workloadEntryKey } from "../../api/inventory.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { Draft } from "./draft.ts";
import { dormantLines } from "./guard.ts";
import { waveOfWorkload } from "./waves.ts";

/** Enters the declared Workloads, unless another `--name` has them. */
export function enrol(draft: Draft): void {
  for (const workload of draft.desired.workloads) {
    const key = keyOf(workload);
    const owner = own(draft.cluster.foreign, workloadEntryKey(key)) ?? own(draft.observed.workloads, key)?.ownedBy;
    const stored = own(draft.stored.workloads, key);
    if (owner === undefined || (stored && !stored.removal)) {
      const rebound = stored && draft.factsOf(key)?.settled === false ? draft.noteRebinding(stored).rebound : undefined;
      const dormant = dormantLines(workload.counts, draft.factsOf(key)?.shrinks === true, stored);
      draft.workloads.set(key, {
        prune: pruneSetting(workload.annotations),
        rebound,
        wave: waveOfWorkload(workload) || undefined,
        ...(dormant && { dormant }),
      });
    } else {
      const message = `Workload ${key} belongs to --name ${owner}; declare it in one place only`;
      draft.waits.push({ code: "OwnedByOther", kind: "blocked", message });
      draft.diagnose(workload.origin, "error", "OwnedByOther", message);
      draft.unfinished ??= `Workload ${key} belongs to --name ${owner}`;
    }
  }
}
