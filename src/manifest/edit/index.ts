export { Draft } from "./draft.ts";
export { fold, workloadsInFull } from "./fold.ts";
export { addOperation } from "./new-operation.ts";
export { addWorkload } from "./new-workload.ts";
