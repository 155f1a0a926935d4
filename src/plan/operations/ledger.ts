import type { Operation } from "../../api/desired.ts";
import { append } from "../../api/groups.ts";
import { digest, own } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { keyOf } from "../../api/names.ts";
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

const digestsOf = memoised(({ name, workload, after, timeoutSeconds, request }: Operation) => ({
  name: digest(name, NAME_DIGEST),
  manifest: digest({ workload, after, timeoutSeconds, request }, 8),
}));

export function operationDigest(operation: Operation): string {
  return digestsOf(operation).manifest;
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

/** What the records and the status branch know of Operations, across all Workloads. */
export class Ledger {
  private readonly observed: Observed;
  /** The keys of those that a record holds in full, with their Workload. */
  private readonly recorded = new Map<string, { readonly workload: string; readonly entry: OperationRecord }>();
  private readonly archives = new Map<string, ReadonlyMap<string, Ending>[]>();
  private readonly declared: ReadonlySet<string>;

  constructor(operations: readonly Operation[], observed: Observed) {
    this.observed = observed;
    this.declared = new Set(operations.map(keyOf));
    for (const { namespace, name, record } of Object.values(observed.workloads)) {
      for (const entry of record?.operations ?? []) {
        const key = keyOf({ namespace, name: entry.name });
        if (entry.startedAt !== undefined || !this.recorded.has(key)) this.recorded.set(key, { workload: name, entry });
      }
      if (record?.finished.length) append(this.archives, namespace, archiveOf(record.finished));
    }
  }

  /** The Workload that it belongs to: the one that it started on, whatever its manifest has been edited to say. */
  workloadOf(operation: Operation): string {
    const known = this.recorded.get(keyOf(operation));
    return known?.entry.startedAt === undefined ? operation.workload : known.workload;
  }

  /** How it ended, according to an archive or the status branch. */
  ending(namespace: string, name: string, nameDigest = digest(name, NAME_DIGEST)): Ending | undefined {
    const archived = this.archives.get(namespace)?.find((archive) => archive.has(nameDigest));
    return archived?.get(nameDigest) ?? own(this.observed.witness.operations, keyOf({ namespace, name }));
  }

  endingOf(operation: Operation): Ending | undefined {
    return this.ending(operation.namespace, operation.name, digestsOf(operation).name);
  }

  /** Undefined if there is no such Operation, and never was. */
  phase(namespace: string, name: string): OperationPhase | undefined {
    const key = keyOf({ namespace, name });
    const pending = this.declared.has(key) ? "Pending" : undefined;
    return this.ending(namespace, name)?.phase ?? this.recorded.get(key)?.entry.phase ?? pending;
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
  const present = new Set(declared.map((operation) => digestsOf(operation).name));
  const absent = lines.filter((line) => !present.has(line.slice(0, NAME_DIGEST)));
  const forgotten = new Set(absent.slice(0, Math.max(0, absent.length - KEPT_UNDECLARED)));
  record.finished = lines.filter((line) => !forgotten.has(line));
}
