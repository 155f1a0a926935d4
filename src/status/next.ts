import type { Diagnostic } from "../api/diagnostic.ts";
import { groupBy } from "../api/groups.ts";
import { sameJson } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import { BINDING, STATUS, type StatusBranch } from "./branch.ts";
import { composeStatus } from "./compose.ts";
import { dashboard } from "./dashboard.ts";
import type { OperationEntry, Status, StatusInput } from "./document.ts";
import { HISTORY, recordOperations, reusedNames } from "./history.ts";
import { commitMessage } from "./message.ts";
import {
  OPERATIONS_INDEX,
  operationPage,
  operationPath,
  operationsIndex,
  workloadPage,
  workloadPath,
} from "./pages.ts";
import { sameButForTheClock } from "./quiet.ts";
import { followRollouts } from "./rollouts.ts";
import { SNAPSHOT, takeSnapshot } from "./snapshot.ts";
import { encode } from "./stored.ts";

/** One commit to the status branch. Files that it does not name stay as they are. */
export interface StatusChange {
  readonly message: string;
  readonly write: ReadonlyMap<string, string>;
  readonly remove: readonly string[];
}

export interface NextStatus {
  readonly status: Status;
  /** Absent when only the clock has changed. */
  readonly change?: StatusChange;
}

const DASHBOARD = "README.md";

/** It binds the branch to `input.cluster` whatever it was bound to, so call `checkBinding` first. */
export function nextStatus(branch: StatusBranch, given: StatusInput): NextStatus {
  const previous = branch.status.value;
  const known = branch.history.value?.operations ?? previous?.operations ?? [];
  const reused = reusedNames(known, given.declaredOperations ?? []);
  const { rollouts, steps } = followRollouts(previous, given);
  const input = { ...given, steps, diagnostics: [...given.diagnostics, ...historyDamage(branch), ...reused] };
  const reports = input.standing?.operations ?? [];
  const { history, current } = recordOperations(known, reports, input.upheld ?? input.commit, input.declaredOperations);
  const status = composeStatus(previous, input, { operations: current, rollouts });
  const snapshot = takeSnapshot(branch.snapshot.value, input);
  const rebinds = branch.binding.value?.cluster.id !== input.cluster.id || branch.binding.value.name !== input.name;
  const upkeep = [...(rebinds ? [`Bind to the cluster ${input.cluster.description}`] : []), ...repairs(branch, input)];

  const quiet =
    previous !== undefined &&
    upkeep.length === 0 &&
    input.steps.length === 0 &&
    history.length === known.length &&
    sameButForTheClock({ status: previous, snapshot: branch.snapshot.value }, { status, snapshot });
  if (quiet) return { status: { ...status, changedAt: previous.changedAt } };

  const render = () => {
    const write = new Map([
      [DASHBOARD, dashboard(status, { onBranch: true, hasHistory: history.length > 0 })],
      [STATUS.path, encode(STATUS, status)],
      ...workloadFiles(branch, status),
      ...historyFiles(branch, history),
    ]);
    if (rebinds) write.set(BINDING.path, encode(BINDING, { version: 1, cluster: input.cluster, name: input.name }));
    if (snapshot && snapshot !== branch.snapshot.value) write.set(SNAPSHOT.path, encode(SNAPSHOT, snapshot));
    return write;
  };
  let rendered: StatusChange["write"] | undefined;
  const pages = new Set(status.workloads.map(workloadPath));
  const remove = [...branch.paths].filter((path) => /^workloads\/[^/]+\/[^/]+\.md$/.test(path) && !pages.has(path));
  const change = {
    message: commitMessage(previous, status, input.steps, upkeep),
    // Most callers ask only whether there is a change.
    get write() {
      rendered ??= render();
      return rendered;
    },
    remove,
  };
  return { status, change };
}

/** Unlike the other files, the history cannot be had again from the cluster, so pawl does not write over it. */
function historyDamage({ history }: StatusBranch): readonly Diagnostic[] {
  if (history.state !== "damaged") return [];
  const message = `${history.problem} New Operations wait until it is restored from the branch's log.`;
  return [{ severity: "warning", code: "HistoryDamaged", message }];
}

function repairs(branch: StatusBranch, input: StatusInput): readonly string[] {
  const broken = [
    branch.status.state === "damaged" && STATUS.path,
    branch.snapshot.state === "damaged" && input.view && input.standing && SNAPSHOT.path,
    branch.paths.size > 0 && !branch.paths.has(DASHBOARD) && DASHBOARD,
  ];
  return broken.flatMap((path) => (path ? [`Write ${path} afresh`] : []));
}

function workloadFiles(branch: StatusBranch, status: Status): readonly (readonly [string, string])[] {
  const subjectsOf = ({ workloads, rollouts = [] }: Status) => {
    const rolloutsOf = groupBy(rollouts, keyOf);
    return new Map(workloads.map((report) => [workloadPath(report), [report, rolloutsOf.get(keyOf(report))] as const]));
  };
  const written = branch.status.value && subjectsOf(branch.status.value);
  return [...subjectsOf(status)]
    .filter(([path, subject]) => !branch.paths.has(path) || !sameJson(written?.get(path), subject))
    .map(([path, subject]) => [path, workloadPage(...subject)]);
}

function historyFiles(branch: StatusBranch, history: readonly OperationEntry[]): ReadonlyMap<string, string> {
  const files = new Map<string, string>();
  if (branch.history.state === "damaged") return files;
  const known = branch.history.value?.operations;
  for (const [index, entry] of history.entries()) {
    if (branch.paths.has(operationPath(entry)) && sameJson(known?.[index], entry)) continue;
    const runs = history.filter(({ namespace, name }) => name === entry.name && namespace === entry.namespace);
    files.set(operationPath(entry), operationPage(entry, runs));
  }
  if (files.size > 0) files.set(OPERATIONS_INDEX, operationsIndex(history));
  if (files.size > 0 || !known) files.set(HISTORY.path, encode(HISTORY, { version: 1, operations: history }));
  return files;
}
