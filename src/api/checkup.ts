import type { HookName, ProbeHookName } from "./desired.ts";
import type { Named } from "./names.ts";
import type { Wait } from "./plan.ts";

/** What `pawl check` found of one Workload. schemas/check.schema.json describes each field. */
export interface Checkup extends Named {
  readonly ok: boolean;
  readonly instances: readonly InstanceCheckup[];
  readonly programs: readonly ProgramCheck[];
  readonly gate: GateAnswer;
  readonly ungatedDrains?: string;
}

export interface InstanceCheckup {
  readonly name: string;
  readonly pod: string;
  readonly ready: boolean;
  readonly problem?: string;
  readonly hooks: readonly HookAnswer[];
}

export interface HookAnswer {
  readonly hook: ProbeHookName;
  readonly ok: boolean;
  readonly value?: string;
  readonly output: string;
  readonly milliseconds: number;
}

export interface ProgramCheck {
  readonly hook: HookName;
  readonly program: string;
  readonly pod: string;
  readonly state: "found" | "missing" | "invalid" | "unchecked";
  readonly message?: string;
}

export interface GateAnswer {
  readonly open: boolean;
  /** The one that would go first. */
  readonly instance?: string;
  readonly waits: readonly Wait[];
}
