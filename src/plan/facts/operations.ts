import type { OperationRecord } from "../../api/record.ts";
import type { Instance } from "../record/draft.ts";
import type { Known } from "./facts.ts";

type OperationType = OperationRecord["type"];

export function runningOperation<Entry extends OperationRecord>(
  { operations }: { readonly operations: readonly Entry[] },
  type: OperationType,
): Entry | undefined {
  return operations.find((one) => one.phase === "Running" && one.type === type);
}

/** The running Operation, of one of these types if any are given, in which the instance takes part. */
export function operationOn(
  { record }: Known,
  { name }: Instance,
  ...types: OperationType[]
): OperationRecord | undefined {
  return record.operations.find(
    ({ phase, type, participants }) =>
      phase === "Running" &&
      (types.length === 0 || types.includes(type)) &&
      participants.some((one) => one.name === name),
  );
}
