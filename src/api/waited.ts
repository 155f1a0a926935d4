import type { Named } from "./names.ts";
import type { Impasse } from "./standstill.ts";

/** How a Workload's rollout stands, as `pawl wait` sees it in the cluster. */
export interface Waited extends Named {
  readonly phase: "Converged" | "Progressing" | "Stalled" | "Held";
  /** The Pods that it should have, those that have the present template, and those that are Ready. */
  readonly replicas: number;
  readonly updated: number;
  readonly ready: number;
  /** Absent once it has converged. */
  readonly why?: Impasse;
}

export const WAIT_EXIT_CODES = { Converged: 0, Stalled: 1, Progressing: 2, Held: 2 } as const;
