export {
  checkBinding,
  defaultStatusBranch,
  EMPTY_BRANCH,
  readStatusBranch,
  type StatusBranch,
  snapshotOf,
  statusOf,
  witnessOf,
} from "./branch.ts";
export type { Flags } from "./commands.ts";
export type {
  Cause,
  ComingStep,
  CommitEntry,
  DriftEntry,
  Help,
  LastPass,
  OperationEntry,
  Rollout,
  Stall,
  Status,
  StatusInput,
  StatusPhase,
  Subject,
  TakenStep,
} from "./document.ts";
export { formatJson } from "./json-text.ts";
export { type NextStatus, nextStatus, type StatusChange } from "./next.ts";
export type { Snapshot } from "./snapshot.ts";
