import type { Desired } from "../../api/desired.ts";
import type { Observed } from "../../api/observed.ts";
import { plan } from "../../plan/index.ts";

/** Consent to prune has been used once the inventory holds its verdicts, and so no guard would hold anything without it. */
export function isConsentSpent(desired: Desired, observed: Observed, now: number): boolean {
  if (observed.suspensions.some(({ workload }) => workload === undefined)) return false;
  const { standing } = plan({ ...desired, policy: { ...desired.policy, allowPrune: false } }, observed, now);
  return !standing.waits.some(({ code }) => code === "PruneHeld");
}
