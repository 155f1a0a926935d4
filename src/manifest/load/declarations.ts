import type { Operation, Workload } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import type { Chart } from "../build/chart.ts";
import type { Profile, ProfileUser } from "../build/profile.ts";
import type { ReadOptions } from "../parse/options.ts";
import type { Blanks, RenderedRelease } from "../render/renderer.ts";

/** What one file or rendering declares, as far as that can be known without the others. It holds no decrypted value. */
export interface Declarations {
  readonly workloads: Workload[];
  /** The Workloads that name a profile are here instead. */
  readonly profileUsers: ProfileUser[];
  readonly profiles: Profile[];
  readonly operations: Operation[];
  /** A custom resource has its `origin.fields` until it has been checked against its CRD. */
  readonly objects: DeclaredObject[];
  readonly charts: Chart[];
  readonly diagnostics: Diagnostic[];
  /** The encrypted files that went into it. */
  readonly encrypted?: readonly string[];
  readonly blanks?: readonly Blanks[];
  readonly releases?: readonly RenderedRelease[];
  /** What it was read with, if another setting could give other diagnostics. */
  readonly unknownFields?: ReadOptions["unknownFields"];
  /** The file holds something that is no Kubernetes object. */
  foreign?: true;
  /** Something was left out for its errors, so a name that is not found may yet be declared. */
  partial?: true;
}

export function noDeclarations(...diagnostics: Diagnostic[]): Declarations {
  return { workloads: [], profileUsers: [], profiles: [], operations: [], objects: [], charts: [], diagnostics };
}
