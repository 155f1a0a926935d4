import type { Step } from "../../api/action.ts";
import type { ObservedPod } from "../../api/observed.ts";
import type { Instance } from "../record/draft.ts";

/** `evict` honours the disruption budget, and `deleteIfDown` spares a Pod that has recovered meanwhile. */
export type Replacement = "evict" | "deleteIfDown" | "delete";

/**
 * How a form of Workload carries out what the gate has allowed. Each method asks for the next write that is due, and is
 * called again in every plan until the cluster shows the result.
 */
export interface Host {
  /** Whether a Pod created now would be the one that the record asks for. */
  isPrepared(instance: Instance): boolean;
  /** Ends its Pod, so that the next has the revision in the record. */
  replacePod(instance: Instance, pod: ObservedPod, how: Replacement, step: Step): void;
  /** Makes it exist as the record says. `moveStep` is for a move with no Pod to replace. */
  provide(instance: Instance, moveStep: Step | undefined, createStep: () => Step): void;
  /** Takes away an instance whose exit is cleared. True once it is gone. */
  dismantle(instance: Instance, step: () => Step): boolean;
  isDismantled(instance: Instance): boolean;
  /** Makes what the instances share exist, once each has been provided for. */
  provideShared(): void;
}
