import type { Step } from "../api/action.ts";
import type { Diagnostic } from "../api/diagnostic.ts";
import type { Named } from "../api/names.ts";
import type { Standing } from "../api/plan.ts";
import type { Stall } from "../status/index.ts";
import type { PlacedWait } from "./unseen.ts";

/** What a reconciler tells as it works. The terminal, the log, the metrics and Kubernetes Events all come from these. */
export type ReconcileEvent =
  | {
      readonly type: "commit";
      readonly commit: string;
      readonly subject: string;
      readonly valid: boolean;
      /** The commit that stays in force while this one is invalid. */
      readonly upheld?: string;
      readonly diagnostics: readonly Diagnostic[];
    }
  | { readonly type: "round"; readonly standing: Standing; readonly seconds: number }
  | ({ readonly type: "wait" } & PlacedWait)
  | { readonly type: "step"; readonly step: Step }
  /** The `role` hook shows a new holder of the last role, who need not be the candidate of a switchover. */
  | { readonly type: "role"; readonly workload: Named; readonly instance: string; readonly role: string }
  /** A write failed or was refused. The standing that follows says what that means. */
  | { readonly type: "setback"; readonly action: string; readonly status: string; readonly output: string }
  /** A stall that no run has told of, with its explanation. */
  | { readonly type: "stall"; readonly stall: Stall }
  | { readonly type: "published"; readonly branch: string; readonly commit: string }
  | { readonly type: "notice"; readonly message: string }
  | { readonly type: "trouble"; readonly part: "git" | "status" | "cluster" | "notify"; readonly message: string };

export type Listener = (event: ReconcileEvent) => void;
