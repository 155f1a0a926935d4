import type { Report } from "../findings/report.ts";
import type { SchemaFault } from "./faults.ts";

export interface ReadOptions {
  /** For manifests that name none. */
  readonly namespace: string;
  /** What Kubernetes fields that the schemas lack are: errors, or warnings that are left to the user or the server. */
  readonly unknownFields: "error" | "warn" | "server";
}

const LENIENCY = {
  error: "",
  warn: " It is kept as written.",
  server: " It is left to the server to decide.",
};

/** Reports what another release of Kubernetes might accept. */
export function reportDoubt(
  { pointer, code, message }: { pointer: string; code: string; message: string },
  { unknownFields }: ReadOptions,
  report: Report,
): void {
  report(pointer, code, message + LENIENCY[unknownFields], unknownFields === "error" ? "error" : "warning");
}

/** Whether `unknownFields` may have had a say in it. */
export function isDoubt({ code }: { readonly code: string }): boolean {
  return code.startsWith("Unknown") || code === "MissingField";
}

export function reportFaults(faults: readonly SchemaFault[], options: ReadOptions, report: Report): void {
  for (const fault of faults) {
    const unknown = fault.code === "UnknownField" || fault.code === "UnknownValue";
    // OpenAPI calls some fields required that the server fills in, or that another manager has set.
    const missing = fault.code === "MissingField" && options.unknownFields === "server";
    if (fault.kubernetes && (unknown || missing)) reportDoubt(fault, options, report);
    else report(fault.pointer, fault.code, fault.message);
  }
}
