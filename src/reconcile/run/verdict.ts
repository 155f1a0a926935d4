import { keyOf } from "../../api/names.ts";
import type { Observed } from "../../api/observed.ts";
import type { Pass } from "./reconciler.ts";

/** How a run of `reconcile` ended. */
export type Verdict = "converged" | "invalid" | "stalled" | "failed" | "suspended" | "progressing";

export const EXIT_CODES: Readonly<Record<Verdict, 0 | 1 | 2>> = {
  converged: 0,
  invalid: 1,
  stalled: 1,
  failed: 1,
  suspended: 2,
  progressing: 2,
};

/** Waiting would change nothing. */
export function isSettled({ round }: Pass): boolean {
  return !round || (round.atRest && !round.plan.standing.moving);
}

/** The Operations that had failed when `observed` was made. One that is edited and fails again is another. */
export function failedOperations({ workloads, witness }: Observed): ReadonlySet<string> {
  const failed = new Set<string>();
  for (const [key, { phase, digest }] of Object.entries(witness.operations)) {
    if (phase === "Failed") failed.add(`${key} ${digest}`);
  }
  for (const { namespace, record } of Object.values(workloads)) {
    for (const { name, phase, digest } of record?.operations ?? []) {
      if (phase === "Failed") failed.add(`${keyOf({ namespace, name })} ${digest}`);
    }
  }
  return failed;
}

export function verdictOf(pass: Pass, failedBefore: ReadonlySet<string>): Verdict {
  if (!pass.round || !pass.target.head.manifests) return "invalid";
  const { phase, diagnostics, operations } = pass.round.plan.standing;
  const hasFailed = operations.some(
    (each) => each.phase === "Failed" && !each.archived && !failedBefore.has(`${keyOf(each)} ${each.digest}`),
  );
  // The next run takes the failure for an old one, so only this one can report it.
  if (!isSettled(pass)) return hasFailed ? "failed" : "progressing";
  if (phase === "Stalled") return "stalled";
  if (hasFailed || diagnostics.some(({ severity }) => severity === "error")) return "failed";
  return phase === "Converged" ? "converged" : "suspended";
}
