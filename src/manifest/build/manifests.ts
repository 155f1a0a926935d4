import type { Operation, Workload } from "../../api/desired.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import type { DeclaredRelease } from "../../api/releases.ts";

/** `Desired` without what the command line adds. */
export interface Manifests {
  readonly workloads: readonly Workload[];
  readonly operations: readonly Operation[];
  readonly objects: readonly DeclaredObject[];
  readonly releases?: readonly DeclaredRelease[];
}
