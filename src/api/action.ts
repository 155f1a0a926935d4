import type { Handler, HookName } from "./desired.ts";
import type { JsonObject, StringMap } from "./json.ts";
import type { WorkloadId } from "./names.ts";
import type { ObjectChange } from "./objects.ts";
import type { Budget, Stamp, Start } from "./observed.ts";
import type { FieldChange } from "./path.ts";
import type { Blueprint, ConfigVersion, WorkloadRecord } from "./record.ts";

/** One thing to do now. The actions of one plan do not depend on each other, so they may run together. */
export interface Action {
  /** The same for each attempt at the same thing. */
  readonly key: string;
  /** Differs when an earlier attempt under the same key says nothing about this one. */
  readonly token: string;
  readonly change: Change;
  /** What a person is told once it has succeeded. Bookkeeping has none. */
  readonly step?: Step;
}

export type Change = WorkloadChange | ObjectChange;

/** Each names its Workload. A deletion applies only to the object with that UID, and succeeds if it is gone. */
export type WorkloadChange = { readonly workload: WorkloadId } & (
  | { readonly type: "WriteRecord"; readonly record: WorkloadRecord; readonly expectedVersion?: string }
  | { readonly type: "DeleteRecord"; readonly expectedVersion: string }
  /** `content` has the `data`, `binaryData` and `type` of the immutable copy. It may hold Secret values. */
  | { readonly type: "CreateCopy"; readonly config: ConfigVersion; readonly name: string; readonly content: JsonObject }
  | { readonly type: "DeleteCopy"; readonly kind: "ConfigMap" | "Secret"; readonly name: string; readonly uid: string }
  | { readonly type: "ApplyBudget"; readonly budget: Budget }
  | { readonly type: "DeleteBudget"; readonly uid: string }
  /** Leaves exactly these of pawl's `BudgetMarks`. With none, the budget is open. */
  | {
      readonly type: "MarkBudget";
      readonly name: string;
      readonly instances: readonly string[];
      readonly until: number;
    }
  | { readonly type: "ApplyService"; readonly instance: string }
  | { readonly type: "DeleteService"; readonly instance: string; readonly uid: string }
  | {
      readonly type: "CreateClaim";
      readonly instance: string;
      readonly name: string;
      readonly template: JsonObject;
      readonly snapshot?: string;
    }
  | { readonly type: "AdoptClaim"; readonly instance: string; readonly name: string; readonly uid: string }
  | { readonly type: "GrowClaim"; readonly name: string; readonly uid: string; readonly size: string }
  /** With `ifUnbound`, it fails if the claim has been bound meanwhile. */
  | { readonly type: "DeleteClaim"; readonly name: string; readonly uid: string; readonly ifUnbound?: true }
  | {
      readonly type: "ApplySet";
      readonly instance: string;
      readonly stamp: Stamp;
      readonly start: Start;
      readonly blueprint: Blueprint;
      readonly replicas: 0 | 1;
    }
  /** A dry run: would the server let in the Pod that such a StatefulSet makes? It is `refused` if not. */
  | { readonly type: "CheckPod"; readonly instance: string; readonly stamp: Stamp; readonly blueprint: Blueprint }
  /** Leaves the template as it is. */
  | { readonly type: "ScaleSet"; readonly instance: string; readonly uid: string; readonly replicas: 0 | 1 }
  | { readonly type: "DeleteSet"; readonly instance: string; readonly uid: string }
  /**
   * These three are about the user's StatefulSet. Steering it fails if it has changed since `generation`, or if the
   * disruption budget would not let the Pod go that a lower partition `evicts`.
   */
  | {
      readonly type: "SteerSet";
      readonly uid: string;
      readonly generation: number;
      readonly replicas: number;
      readonly partition?: number;
      readonly currentHash?: string;
      readonly evicts?: Eviction;
    }
  | { readonly type: "ReleaseSet"; readonly uid: string; readonly partition?: number }
  /** Deletes it, and leaves its Pods running. */
  | { readonly type: "OrphanSet"; readonly uid: string }
  /** Through the Eviction API. It fails, without being refused, while a budget forbids it. */
  | ({ readonly type: "EvictPod" } & Eviction)
  /** With `ifDown`, it fails if the Pod has turned Ready meanwhile. */
  | { readonly type: "DeletePod"; readonly instance: string; readonly uid: string; readonly ifDown?: true }
  /** A null removes the key. */
  | {
      readonly type: "LabelPod";
      readonly instance: string;
      readonly uid: string;
      readonly labels: Readonly<Record<string, string | null>>;
      readonly annotations: Readonly<Record<string, string | null>>;
      /** The last of the roles, if that is what the label now says. */
      readonly took?: string;
    }
  /** `resources` is shaped like `ObservedPod.resources`. */
  | { readonly type: "ResizePod"; readonly instance: string; readonly uid: string; readonly resources: JsonObject }
  | { readonly type: "RunHook"; readonly call: HookCall }
);

export interface Eviction {
  readonly instance: string;
  readonly uid: string;
  /** The one budget over the Pod. The marks that pawl has put on it do not count against this eviction. */
  readonly budget?: string;
}

export interface HookCall {
  /** `run` is the command of an Operation. */
  readonly hook: HookName | "run";
  /** `until` is the probe that decides a hook's completion, and `files` the check before a `reload`. */
  readonly part: "hook" | "until" | "files";
  /** For an `until`: the hook itself has succeeded. */
  readonly accepted?: true;
  /** The instance that it is about, and the one that it runs on. */
  readonly subject: string;
  readonly host: string;
  readonly candidate?: string;
  /** With every `$(NAME)` expanded. An exec with no container runs in the Pod's first. */
  readonly handler: Handler;
  readonly timeoutSeconds: number;
  readonly output?: string;
  readonly values?: StringMap;
  /** Its output is wanted even if it passes. */
  readonly verbose?: true;
}

export type StepAction =
  | "Create"
  | "Update"
  | "Adopt"
  | "Recreate"
  | "Replace"
  | "Resize"
  | "Reload"
  | "Run"
  | "Expand"
  | "Join"
  | "Switchover"
  | "Decommission"
  | "Recommission"
  | "ForceRemove"
  | "Pause"
  | "Resume"
  | "Stop"
  | "Start"
  | "Delete";

/** A step on an instance has the kind `Workload`, the name of the Workload, and an `instance`. */
export interface Step {
  readonly action: StepAction;
  readonly kind: string;
  /** Empty for an object outside any namespace. */
  readonly namespace: string;
  readonly name: string;
  readonly instance?: string;
  readonly reason: string;
  /** For a step on a claim, a Service or a budget, which has that kind and name: the Workload that it belongs to. */
  readonly workload?: string;
  /** `data` deletes a volume or a member's data; `object` deletes something else. */
  readonly destructive?: "data" | "object";
  /** The strategy that carries the change, and the field and rule that decided it. */
  readonly strategy?: { readonly name: string; readonly field: string; readonly rule?: string };
  readonly revision?: string;
  readonly operation?: string;
  /** It corrects drift, and follows from no commit. */
  readonly drift?: true;
  readonly diff?: readonly FieldChange[];
}

/** The name of a Workload's immutable copy of a ConfigMap or Secret. */
export function copyName(workload: string, config: ConfigVersion): string {
  return `${`${workload}-${config.name}`.slice(0, 240).replace(/[.-]+$/, "")}-${config.digest}`;
}

export type ChangeOf<Type> = Extract<WorkloadChange, { readonly type: Type }>;
