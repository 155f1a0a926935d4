import type { FieldChange } from "./path.ts";

/** Why a Workload goes no further. */
export interface Impasse {
  readonly code: string;
  readonly message: string;
  /** The Pod that is down, or else the one that waits. */
  readonly pod?: { readonly name: string; readonly node?: string; readonly reason: string };
  /** Set where the template that is being rolled out did not come from git. */
  readonly applied?: AppliedElsewhere;
}

export interface AppliedElsewhere {
  /** For people: `Helm release shop/db`. */
  readonly by: string;
  /** Since the last template that was Ready. Empty if they are all in values that pawl does not store. */
  readonly changes: readonly FieldChange[];
  /** That tool's way back. */
  readonly undo: string;
}

/**
 * What the writer leaves beside a Workload's record while its rollout is stalled or on hold, for `pawl wait`, which has
 * no manifest to plan with. It counts only while the cluster still has its `basis`.
 */
export interface Standstill extends Impasse {
  readonly phase: "Stalled" | "Held";
  readonly basis: string;
  /** A Workload that is refused has no record to name its StatefulSet. */
  readonly statefulSet?: string;
}
