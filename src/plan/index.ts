export { beginAttempt, endAttempt } from "./facts/attempt.ts";
export { whyDrainsAreUngated } from "./facts/budget.ts";
export { isJoining, probeActions } from "./facts/probes.ts";
export { groupsOf } from "./goal/groups.ts";
export { applyOverrides } from "./goal/overrides.ts";
export { plan } from "./plan.ts";
