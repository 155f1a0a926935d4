import type { Operation } from "../api/desired.ts";
import { keyOf } from "../api/names.ts";
import { declaredSet } from "../api/stateful-set.ts";
import { fold, workloadsInFull } from "../manifest/edit/index.ts";
import { applyOverrides, standingOverrides } from "../plan/goal/overrides.ts";
import { isFinished, operationDigest } from "../plan/operations/ledger.ts";
import { readStatus } from "../reconcile/commits/status-branch.ts";
import type { Settings } from "../reconcile/settings.ts";
import type { Status } from "../status/index.ts";
import { safeText } from "../status/plain-text.ts";
import { overrideField } from "../status/wording.ts";
import { print } from "./output.ts";
import { openWorkTree } from "./work-tree.ts";

export async function foldWorkTree(settings: Settings): Promise<void> {
  const { root, draft, shown } = await openWorkTree(settings);
  const status = await readStatus(settings);
  const before = await draft.load("Nothing was changed, because the manifests are invalid:");
  const unfinished = new Set(status.operations.filter((entry) => !isFinished(entry)).map(keyOf));
  const lines: string[] = [];

  const wanted = workloadsInFull(before).flatMap((workload) => {
    const reported = status.workloads.find((report) => keyOf(report) === keyOf(workload))?.overrides ?? [];
    // An edit made since the status was written has the last word, and an unfinished Operation may yet be cancelled.
    const overrides = standingOverrides(workload, reported, () => false).filter(
      ({ operation }) => !unfinished.has(keyOf({ ...workload, name: operation })),
    );
    for (const { target, value } of overrides) {
      const { origin } = (target.field !== "stopped" && declaredSet(workload, before.objects)) || workload;
      lines.push(`${shown(origin.file)}: Workload ${workload.name}: ${overrideField(target)} is now ${value}`);
    }
    return overrides.length > 0 ? applyOverrides(workload, overrides) : [];
  });

  const reasons = reasonsToKeep(before.operations, status);
  for (const operation of before.operations) {
    const reason = reasons.get(operation);
    lines.push(
      `${shown(operation.origin.file)}: Operation ${operation.name} ${reason ? `stays: ${reason}` : "is deleted"}`,
    );
  }
  const finished = before.operations.filter((operation) => !reasons.has(operation));

  await fold(draft, before, wanted, finished);
  draft.save(root);
  const changed = wanted.length + finished.length > 0;
  lines.push(
    changed ? "Review the changes, then commit them." : `Nothing to fold, by the status of ${status.changedAt}.`,
  );
  print(safeText(`${lines.join("\n")}\n`));
}

function reasonsToKeep(operations: readonly Operation[], status: Status): Map<Operation, string> {
  const entries = new Map(status.operations.map((entry) => [keyOf(entry), entry]));
  const reasons = new Map<Operation, string>();
  for (const operation of operations) {
    const entry = entries.get(keyOf(operation));
    if (!entry) reasons.set(operation, "the status branch does not have it yet");
    else if (!isFinished(entry)) reasons.set(operation, `it is ${entry.phase}`);
    else if (entry.digest !== operationDigest(operation)) reasons.set(operation, "it was edited after it ended");
  }
  for (const waiter of [...reasons.keys()]) {
    const awaited = operations.filter(
      (other) => other.namespace === waiter.namespace && waiter.after.includes(other.name),
    );
    for (const other of awaited) reasons.set(other, reasons.get(other) ?? `${waiter.name} names it in after`);
  }
  return reasons;
}
