import type { Operation } from "../../api/desired.ts";
import { append } from "../../api/groups.ts";
import { digest, own } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { keyOf, type Named } from "../../api/names.ts";
import type { Observed } from "../../api/observed.ts";
import type { OperationPhase, OperationRecord } from "../../api/record.ts";
import type { Work } from "../effects/work.ts";
import type { Known } from "../facts/facts.ts";

const KEPT_IN_FULL = 20;
const KEPT_UNWITNESSED = 1000;
/** Beyond those whose files remain. A file that comes back later still meets the status branch. */
const KEPT_UNDECLARED = 200;
const NAME_DIGEST = 12;
const ENDINGS: readonly OperationPhase[] = ["Succeeded", "Failed", "Cancelled"];

export interface Ending {
  readonly phase: OperationPhase;
  readonly digest: string;
}

/** Every plan looks at every Operation, and a queue takes several plans for each. */
export const traitsOf = memoised(({ namespace, name, workload, after, timeoutSeconds, request }: Operation) => ({
  key: keyOf({ namespace, name }),
  workloadKey: keyOf({ namespace, name: workload }),
  nameDigest: digest(name, NAME_DIGEST),
  digest: digest({ workload, after, timeoutSeconds, request }, 8),
}));

export function operationDigest(operation: Operation): string {
  return traitsOf(operation).digest;
}

export function isFinished({ phase }: { readonly phase: OperationPhase }): boolean {
  return phase !== "Pending" && phase !== "Running";
}

/** Whether the status branch tells how it ended. */
export function isWitnessed({ id, observed }: Known, name: string): boolean {
  return own(observed.witness.operations, keyOf({ ...id, name })) !== undefined;
}

const archiveOf = memoised((finished: readonly string[]): ReadonlyMap<string, Ending> => {
  const parse = (entry: string): [string, Ending] => {
    const phase = ENDINGS.find((one) => one[0] === entry[NAME_DIGEST]) ?? "Failed";
    return [entry.slice(0, NAME_DIGEST), { phase, digest: entry.slice(NAME_DIGEST + 1) }];
  };
  return new Map(finished.map(parse));
});

const entriesOf = memoised((entries: readonly OperationRecord[]) => new Map(entries.map((one) => [one.name, one])));
const keysOf = memoised((operations: readonly Operation[]) => new Set(operations.map(keyOf)));

interface Recorded {
  readonly workloadKey: string;
  readonly entries: ReadonlyMap<string, OperationRecord>;
}

/** What the records and the status branch know of Operations, across all Workloads. */
export class Ledger {
  private readonly observed: Observed;
  /** By namespace: the records that hold any in full. */
  private readonly records = new Map<string, Recorded[]>();
  private readonly archives = new Map<string, ReadonlyMap<string, Ending>[]>();
  private readonly operations: readonly Operation[];

  constructor(operations: readonly Operation[], observed: Observed) {
    this.observed = observed;
    this.operations = operations;
    for (const [workloadKey, { namespace, record }] of Object.entries(observed.workloads)) {
      if (record?.operations.length)
        append(this.records, namespace, { workloadKey, entries: entriesOf(record.operations) });
      if (record?.finished.length) append(this.archives, namespace, archiveOf(record.finished));
    }
  }

  /** The Workload that it belongs to: the one that it started on, whatever its manifest has been edited to say. */
  workloadKeyOf(operation: Operation): string {
    return this.startedOn(operation)?.workloadKey ?? traitsOf(operation).workloadKey;
  }

  /** How it ended, according to an archive or the status branch. */
  endingOf(operation: Operation): Ending | undefined {
    const { key, nameDigest } = traitsOf(operation);
    return this.ending(operation.namespace, key, nameDigest);
  }

  /** Whether it has been refused as it is written now, or is about to be. */
  isRefused(operation: Operation): boolean {
    const { workloadKey, digest } = traitsOf(operation);
    const entries = own(this.observed.workloads, workloadKey)?.record?.operations;
    const entry = entries && entriesOf(entries).get(operation.name);
    if (entry) return entry.refusedAt !== undefined && entry.digest === digest;
    return operation.problems.length > 0 && !operation.cancel && !this.endingOf(operation);
  }

  /** Undefined if there is no such Operation, and never was. */
  phase(namespace: string, name: string): OperationPhase | undefined {
    const key = keyOf({ namespace, name });
    const recorded =
      this.startedOn({ namespace, name }) ?? this.records.get(namespace)?.find(({ entries }) => entries.has(name));
    const known = this.ending(namespace, key, digest(name, NAME_DIGEST)) ?? recorded?.entries.get(name);
    return known?.phase ?? (keysOf(this.operations).has(key) ? "Pending" : undefined);
  }

  private startedOn({ namespace, name }: Named): Recorded | undefined {
    return this.records.get(namespace)?.findLast(({ entries }) => entries.get(name)?.startedAt !== undefined);
  }

  private ending(namespace: string, key: string, nameDigest: string): Ending | undefined {
    const archived = this.archives.get(namespace)?.find((archive) => archive.has(nameDigest));
    return archived?.get(nameDigest) ?? own(this.observed.witness.operations, key);
  }
}

/**
 * Keeps the record bounded: older finished Operations shrink to a line, and go once their files have. One shrinks only
 * when the status branch has its story, unless that has been out of reach for so long that the record would burst.
 */
export function archive(work: Work<Known>, declared: readonly Operation[]): void {
  const { record } = work;
  const ran = record.operations
    .filter((entry) => isFinished(entry) && entry.startedAt !== undefined)
    .sort((a, b) => (b.finishedAt ?? 0) - (a.finishedAt ?? 0));
  const old = ran
    .filter(({ name }, age) => age >= (isWitnessed(work, name) ? KEPT_IN_FULL : KEPT_UNWITNESSED))
    .reverse();
  record.operations = record.operations.filter((entry) => !old.includes(entry));
  if (old.length === 0) return;
  const lines = [
    ...record.finished,
    ...old.map((entry) => `${digest(entry.name, NAME_DIGEST)}${entry.phase[0]}${entry.digest}`),
  ];
  const present = new Set(declared.map((operation) => traitsOf(operation).nameDigest));
  const absent = lines.filter((line) => !present.has(line.slice(0, NAME_DIGEST)));
  const forgotten = new Set(absent.slice(0, Math.max(0, absent.length - KEPT_UNDECLARED)));
  record.finished = lines.filter((line) => !forgotten.has(line));
}
