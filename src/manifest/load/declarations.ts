import type { Operation, Workload } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { DeclaredObject } from "../../api/objects.ts";

/** What one file declares, as far as that can be known without the others. */
export interface Declarations {
  readonly workloads: Workload[];
  readonly operations: Operation[];
  /** A custom resource has its `origin.fields` until it has been checked against its CRD. */
  readonly objects: DeclaredObject[];
  readonly diagnostics: Diagnostic[];
  /** The file holds something that is no Kubernetes object. */
  foreign?: true;
  /** Something was left out for its errors, so a name that is not found may yet be declared. */
  partial?: true;
}

export function noDeclarations(...diagnostics: Diagnostic[]): Declarations {
  return { workloads: [], operations: [], objects: [], diagnostics };
}
