export { readStatus, statusBranchOf } from "./commits/status-branch.ts";
export type { Listener, ReconcileEvent } from "./events.ts";
export { type PreviewOptions, previewPlan } from "./preview/preview.ts";
export { logProgress } from "./publish/progress.ts";
export { type Reconciled, type ReconcileOptions, reconcile } from "./run/once.ts";
export type { Verdict } from "./run/verdict.ts";
export { DEFAULT_SETTINGS, parseDuration, parseLabel, type Settings } from "./settings.ts";
