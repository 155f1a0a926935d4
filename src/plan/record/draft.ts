import { compareText, extend } from "../../api/json.ts";
import type { InstanceRecord, OperationRecord, WorkloadRecord } from "../../api/record.ts";

export type Mutable<T> = { -readonly [K in keyof T]: T[K] };

/** The fields that make up an instance's phase. Only `life.ts` changes them. */
type LifeField =
  | "state"
  | "membership"
  | "revision"
  | "creating"
  | "waking"
  | "join"
  | "afterJoin"
  | "restart"
  | "resize"
  | "trial"
  | "exit";

export type Instance = Pick<InstanceRecord, LifeField> & Mutable<Omit<InstanceRecord, LifeField>>;
export type OperationEntry = Mutable<OperationRecord>;

/** The next record while it is being worked out. It is a copy: planning never changes its inputs. */
export interface Draft extends Omit<Mutable<WorkloadRecord>, "instances" | "operations"> {
  instances: Instance[];
  operations: OperationEntry[];
}

export function draftOf(record: WorkloadRecord): Draft {
  return extend(record, {
    instances: record.instances.map((instance) => extend(instance, {})),
    operations: record.operations.map((operation) => ({ ...operation })),
  });
}

/** Returns a function that puts the whole draft back as it is now. Each instance and entry stays the same object. */
export function checkpoint(draft: Draft): () => void {
  const [instances, operations] = [[...draft.instances], [...draft.operations]];
  const parts = [draft, ...instances, ...operations].map((part) => ({ part, saved: { ...part } }));
  return () => {
    for (const { part, saved } of parts) {
      for (const field of Object.keys(part)) if (!(field in saved)) Reflect.deleteProperty(part, field);
      Object.assign(part, saved);
    }
    amend(draft, { instances, operations });
  };
}

/** Changes several fields at once. Unlike `Object.assign`, it checks their types. */
export function amend<T extends object>(target: T, change: NoInfer<Partial<T>>): T {
  return Object.assign(target, change);
}

export function sortInstances(draft: Draft): void {
  draft.instances.sort((a, b) => a.ordinal - b.ordinal || compareText(a.pool, b.pool));
}
