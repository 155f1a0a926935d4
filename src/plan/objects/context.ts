import type { Action } from "../../api/action.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { SourcePart } from "../../api/inventory.ts";
import type { Named } from "../../api/names.ts";
import type { ObjectReport } from "../../api/objects.ts";
import type { Drift, Wait } from "../../api/plan.ts";

/** What belongs to a Workload, by `objectKey`. */
export interface Belongings {
  /** The StatefulSet that it gates, which is also among the `needed`. */
  readonly set?: string;
  readonly needed: readonly string[];
  /** Its Pods read these, and would start without them. */
  readonly optional: readonly string[];
}

export interface WorkloadFacts {
  readonly key: string;
  readonly declared: boolean;
  /** A record or any part of it remains. */
  readonly exists: boolean;
  readonly hasVolumes: boolean;
  readonly suspended?: boolean;
  readonly belongings?: Belongings;
  /** The rest is told only of one that is declared. Its manifest is not the one that was last reconciled. */
  readonly changed?: boolean;
  /** There is nothing that pawl could do for it now. */
  readonly settled?: boolean;
  /** Some instance runs an earlier revision. If it is `settled` all the same, its rollout is held. */
  readonly outdated?: boolean;
  /** It has Pods, each of which has run or has a reason not to. */
  readonly started?: boolean;
  /** A rollout has begun and not ended well. */
  readonly midRollout?: boolean;
  /** The `objectKey`s of what its next Pods are made of. */
  readonly refers?: readonly string[];
  /** Some pool has more instances than are declared. */
  readonly shrinks?: boolean;
}

/** A gated StatefulSet with Pods is never deleted like a plain object. Its Workload has it created again around them. */
export interface AroundPods {
  /** An immutable field that changes for certain, although its Workload will not do that. */
  readonly field?: string;
  /** Why it cannot, whatever the annotations say. */
  readonly obstacle?: string;
}

/** What plain objects need to know of the Workloads. The sets hold `objectKey`s. */
export interface ObjectContext {
  /** Declared and observed ones. */
  readonly workloads: readonly WorkloadFacts[];
  /** Workloads refer to these, so they are applied early. */
  readonly referenced: ReadonlySet<string>;
  /** A pause owns their replicas: 0 is no drift, and an apply leaves them at 0. */
  readonly scaledByPause: ReadonlySet<string>;
  /** The StatefulSets whose Pods a Workload gates, each with that Workload's key. */
  readonly gated?: ReadonlyMap<string, string>;
  /** The replicas to create each of those with. Its Workload sets them from then on. */
  readonly createWith?: ReadonlyMap<string, number>;
  /** Those of them that have Pods. */
  readonly aroundPods?: ReadonlyMap<string, AroundPods>;
  /** Why nothing may be pruned now. */
  readonly holdPruning?: string;
}

/** What an earlier wave has yet to finish. */
export interface WaveHold {
  /** For people: `Job shop/backup`. */
  readonly label: string;
  /** What is `held` rests where it was asked to, so what waits for it is on hold too, and no failure. */
  readonly state: "working" | "held" | "failed";
}

const WAVE_STATES = { working: "is not done", held: "is on hold", failed: "has failed" };

export function describeWaveHold({ label, state }: WaveHold): string {
  return `${label} comes first, and ${WAVE_STATES[state]}`;
}

export interface ObjectPlan {
  /** The write of the inventory. If it fails, none of the actions may run. */
  readonly first?: Action;
  readonly actions: readonly Action[];
  readonly reports: readonly ObjectReport[];
  readonly waits: readonly Wait[];
  readonly drift: readonly Drift[];
  readonly diagnostics: readonly Diagnostic[];
  /** By `objectKey`: why it is not applied yet, worded to follow its name, as in "is being created". */
  readonly pending: ReadonlyMap<string, string>;
  /** Those of the `pending` that wait for something on hold. */
  readonly onHold: ReadonlySet<string>;
  /** The `objectKey`s of those whose replicas an autoscaler sets. */
  readonly autoscaled: ReadonlySet<string>;
  /** Keys of the Workloads that the stored inventory holds. The engine touches no other. */
  readonly enrolled: ReadonlySet<string>;
  /** Keys of the undeclared Workloads whose removal has passed the guards. */
  readonly removable: ReadonlySet<string>;
  /** What the guard holds for want of consent. */
  readonly awaitConsent: readonly Named[];
  /** By Workload key: what its changes wait for. */
  readonly behindWave: ReadonlyMap<string, WaveHold>;
  /** By Workload key: the part of the source that has changed since it was last as declared. */
  readonly rebound: ReadonlyMap<string, SourcePart>;
  /** Waiting is of use, for some other reason than a Workload in an earlier wave. */
  readonly moving: boolean;
  readonly wakeAt?: number;
}

/** How a Workload waits for this pending object. */
export function objectWait({ onHold }: ObjectPlan, key = ""): "objects" | "hold" {
  return onHold.has(key) ? "hold" : "objects";
}
