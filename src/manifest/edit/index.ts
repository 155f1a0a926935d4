export { Draft } from "./draft.ts";
export { fold, workloadsInFull } from "./fold.ts";
export { addOperation } from "./new-operation.ts";
