import type { ClusterIdentity } from "../api/cluster.ts";
import { Failure } from "../api/failure.ts";
import type { Witness } from "../api/observed.ts";
import { STATUS_VERSION, type Status } from "./document.ts";
import { HISTORY, type History, witnessedOperations } from "./history.ts";
import { recordsOf, SNAPSHOT, type Snapshot } from "./snapshot.ts";
import { damaged, decode, type Format, type Stored } from "./stored.ts";

/** The one cluster, and the one `--name` in it, that a status branch is about. */
export interface Binding {
  readonly version: 1;
  readonly cluster: ClusterIdentity;
  readonly name: string;
}

export const BINDING: Format<Binding> = { path: "cluster.json", version: 1, depth: 2 };
export const STATUS: Format<Status> = { path: "status.json", version: STATUS_VERSION, depth: 4 };

export interface StatusBranch {
  readonly paths: ReadonlySet<string>;
  readonly binding: Stored<Binding>;
  readonly status: Stored<Status>;
  readonly snapshot: Stored<Snapshot>;
  readonly history: Stored<History>;
}

const ABSENT = { state: "absent" } as const;

export const EMPTY_BRANCH: StatusBranch = {
  paths: new Set(),
  binding: ABSENT,
  status: ABSENT,
  snapshot: ABSENT,
  history: ABSENT,
};

export function defaultStatusBranch(name: string, simulated = false): string {
  return `pawl-status${name === "default" ? "" : `-${name}`}${simulated ? "-simulated" : ""}`;
}

/** Reads the four JSON files and no page. It throws for a newer format, and for a branch that is someone else's. */
export function readStatusBranch(files: ReadonlyMap<string, string> | undefined): StatusBranch {
  if (!files?.size) return EMPTY_BRANCH;
  const paths = new Set(files.keys());
  const read = <T extends { readonly version: number }>(format: Format<T>): Stored<T> => {
    // An editor may have left a byte order mark.
    const text = files.get(format.path)?.replace(/^\uFEFF/, "");
    return text === undefined ? damaged(format.path, "it has been deleted") : decode(format, text);
  };
  const [binding, status, history] = [read(BINDING), read(STATUS), read(HISTORY)];
  const snapshot = paths.has(SNAPSHOT.path) ? read(SNAPSHOT) : ABSENT;
  if ([binding, status, history, snapshot].every((file) => file.state !== "read")) {
    throw new Failure(
      "The status branch holds files that pawl did not write, and none that it did. Check --status-branch: it must name a branch of pawl's own, or one that does not exist yet.",
    );
  }
  return { paths, binding, status, snapshot, history };
}

export function checkBinding({ binding }: StatusBranch, { cluster, name }: Pick<Binding, "cluster" | "name">): void {
  if (binding.state === "absent") return;
  if (binding.state === "damaged") {
    throw new Failure(`${binding.problem} Restore it from the branch's log, or pass --rebind to bind to this cluster.`);
  }
  const bound = binding.value;
  if (bound.name !== name) {
    throw new Failure(
      `The status branch belongs to --name ${bound.name}, not ${name}. Give each name its own --status-branch, or pass --rebind to take this one over.`,
    );
  }
  // A cluster gets its id before any status is pushed for it, so one with no id is not the one that a branch names.
  if (bound.cluster.id !== cluster.id) {
    throw new Failure(
      `The status branch is bound to the cluster ${bound.cluster.description} (${bound.cluster.id}), but this is ${cluster.description} (${cluster.id || "pawl has never run on it"}). Check --kubeconfig and --context. If this cluster replaces that one, pass --rebind, and it takes over the branch and its records.`,
    );
  }
}

export function statusOf(branch: StatusBranch): Status | undefined {
  return intact(branch.status);
}

export function snapshotOf(branch: StatusBranch): Snapshot | undefined {
  return intact(branch.snapshot);
}

function intact<T>(file: Stored<T>): T | undefined {
  if (file.state === "damaged") throw new Failure(`${file.problem} The next pawl reconcile writes it afresh.`);
  return file.value;
}

export function witnessOf({ history, snapshot }: StatusBranch): Witness {
  const problem = [history, snapshot].find((file) => file.state === "damaged")?.problem;
  return {
    operations: witnessedOperations(history.value?.operations ?? []),
    records: recordsOf(snapshot.value),
    ...(problem === undefined ? {} : { unreadable: problem }),
  };
}
