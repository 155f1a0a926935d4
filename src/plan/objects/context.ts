import type { Action } from "../../api/action.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { SourcePart } from "../../api/inventory.ts";
import type { Named } from "../../api/names.ts";
import type { ObjectReport } from "../../api/objects.ts";
import type { Drift, Wait } from "../../api/plan.ts";

export interface WorkloadFacts {
  readonly key: string;
  readonly declared: boolean;
  /** These four are told only of one that is declared. Its manifest is not the one that was last reconciled. */
  readonly changed?: boolean;
  /** It is as its manifest says, with no work left. */
  readonly settled?: boolean;
  /** A rollout has begun and not ended well. */
  readonly midRollout?: boolean;
  /** The `objectKey`s of what its templates refer to. */
  readonly refers?: readonly string[];
  /** Told only of one that is not declared. */
  readonly hasVolumes: boolean;
  /** A record or any part of it remains. */
  readonly exists: boolean;
}

/** What plain objects need to know of the Workloads. The sets hold `objectKey`s. */
export interface ObjectContext {
  /** Declared and observed ones. */
  readonly workloads: readonly WorkloadFacts[];
  /** Workloads refer to these, so they are applied early. */
  readonly referenced: ReadonlySet<string>;
  /** Running revisions still refer to these, so they are not pruned yet. */
  readonly inUse: ReadonlySet<string>;
  /** A pause owns their replicas: 0 is no drift, and an apply leaves them at 0. */
  readonly scaledByPause: ReadonlySet<string>;
  /** The StatefulSets whose Pods a Workload gates, each with that Workload's key. */
  readonly gated?: ReadonlyMap<string, string>;
  /** The replicas to create each of those with. Its Workload sets them from then on. */
  readonly createWith?: ReadonlyMap<string, number>;
  /** Why nothing may be pruned now. */
  readonly holdPruning?: string;
}

/** What an earlier wave has yet to finish. */
export interface WaveHold {
  /** For people: `Job shop/backup`. */
  readonly label: string;
  readonly failed: boolean;
}

export function describeWaveHold({ label, failed }: WaveHold): string {
  return `${label} comes first, and ${failed ? "has failed" : "is not done"}`;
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
