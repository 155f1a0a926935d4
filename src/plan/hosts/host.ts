import type { Step } from "../../api/action.ts";
import type { Workload } from "../../api/desired.ts";
import type { ObservedPod, ObservedWorkload } from "../../api/observed.ts";
import type { Work } from "../effects/work.ts";
import type { Form } from "../facts/facts.ts";
import type { Waiting } from "../facts/waits.ts";
import type { GateFacts, Verdict } from "../gate/need.ts";
import type { Draft, Instance } from "../record/draft.ts";

/** `evict` honours the disruption budget, and `deleteIfDown` spares a Pod that has recovered meanwhile. */
export type Replacement = "evict" | "deleteIfDown" | "delete";

/** Each says why the instance has to wait for another ordinal, if it has to. */
export interface Eligibility {
  toStart(facts: GateFacts, newcomer: Instance): Verdict | undefined;
  toLeave(facts: GateFacts, leaver: Instance): Verdict | undefined;
  toMove(facts: GateFacts, outdated: Instance): Verdict | undefined;
}

/**
 * How a form of Workload carries out what the gate has allowed. Each method asks for the next write that is due, and is
 * called again in every plan until the cluster shows the result.
 */
export interface Host {
  /** Which instances Kubernetes' ordinals let come, go or move now. The host knows of no other reason to wait. */
  readonly eligible: Eligibility;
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

/** What keeps a Workload from being planned at all. `pointer` is the field of its manifest that is at fault. */
export interface Obstacle extends Waiting {
  readonly pointer?: string;
}

/** One form of Workload, as the engine meets it at the start of a plan. */
export interface Hosting {
  /** The manifest and the cluster, in the engine's terms. */
  readonly declared: Workload;
  readonly seen: ObservedWorkload;
  readonly form: Form;
  /** Writes into the record what this form knows better than the record does. */
  correct(record: Draft): void;
  hostFor(work: Work): Host;
}
