export { beginAttempt, endAttempt } from "./facts/attempt.ts";
export { isJoining, probeActions } from "./facts/probes.ts";
export { applyOverrides } from "./goal/overrides.ts";
export { plan } from "./plan.ts";
