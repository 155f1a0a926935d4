import { own, sameJson } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import type { ObservedPod, ObservedWorkload } from "../api/observed.ts";
import type { Wait } from "../api/plan.ts";

import type { OperationEntry, Status } from "./document.ts";
import type { Snapshot } from "./snapshot.ts";

/** What one commit of the status branch says. */
export interface Contents {
  readonly status: Status;
  readonly snapshot: Snapshot | undefined;
}

/** Whether the two differ only in times, and in the turn that a failing Pod's loop has reached. */
export function sameButForTheClock(before: Contents, after: Contents): boolean {
  const looping = loopingInstances(before.snapshot, after.snapshot);
  const same = (reduce: (contents: Contents) => unknown) => sameJson(reduce(before), reduce(after));
  return (
    same(({ status }) => timelessStatus(status, looping)) &&
    same(({ snapshot }) => snapshot && timelessSnapshot(snapshot, looping))
  );
}

/** The kubelet goes round each of these for as long as the trouble lasts. */
const PULLING = /\b(?:ErrImagePull|ImagePullBackOff)\b/;
const CRASHING = /\b(?:CrashLoopBackOff|Error|OOMKilled|Completed|RunContainerError|StartError|ContainerCannotRun)\b/;

/** By Workload key. */
type Looping = ReadonlyMap<string, readonly string[]>;

function loopingInstances(before: Snapshot | undefined, after: Snapshot | undefined): Looping {
  return new Map(
    Object.entries(after?.view.workloads ?? {}).map(([key, { pods }]) => {
      const earlier = own(before?.view.workloads, key)?.pods;
      const looping = Object.entries(pods).filter(([instance, pod]) => inSameLoop(own(earlier, instance), pod));
      return [key, looping.map(([instance]) => instance)];
    }),
  );
}

function inSameLoop(before: ObservedPod | undefined, after: ObservedPod): boolean {
  if (before?.uid !== after.uid || before.problem === undefined || after.readySince !== undefined) return false;
  const loop = [PULLING, CRASHING].find((reasons) => reasons.test(before.problem ?? ""));
  if (!loop) return false;
  // Between two crashes the container runs, and shows no problem.
  return after.problem === undefined ? loop === CRASHING : loop.test(after.problem);
}

const CLOCKS = new RegExp(
  [
    /\d{4}[-/]\d\d[-/]\d\d/,
    /\d\d?:\d\d:\d\d(?:[.,]\d+)?/,
    /\b1\d{9,18}(?:\.\d+)?\b/,
    /(?<![\w.-])(?:\d+(?:\.\d+)? ?(?:[nuµm]?s|m|h|seconds?|minutes?|hours?))+\b/,
    /:\d{4,5}(?=->)/,
    /\b0x[0-9a-f]{8,}\b/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

/** Hooks and servers put times, durations and the addresses of the moment into what they say. */
function timeless(message: string | undefined, looping: readonly string[] = []): string | undefined {
  if (message === undefined) return undefined;
  if (looping.length > 0 && message.split(/[^a-z0-9-]+/).some((word) => looping.includes(word))) return "";
  return message.replace(CLOCKS, "").replace(PULLING, "pulling").replace(CRASHING, "crashing");
}

function timelessStatus(status: Status, looping: Looping): unknown {
  const waits = (list: readonly Wait[], instances?: readonly string[]) =>
    list.map((wait) => ({ ...wait, message: timeless(wait.message, instances) }));
  return {
    ...status,
    changedAt: undefined,
    subject: undefined,
    author: undefined,
    // Two writers may spell their flags differently.
    flags: undefined,
    // These follow from the rest, but for a stall's explanation, which may come a moment after it.
    unsettled: undefined,
    groups: undefined,
    stalls: (status.stalls ?? []).map(({ commits, help }) => [commits, help !== undefined]),
    // The same cluster has one address from inside and another from a runner.
    cluster: status.cluster.id,
    diagnostics: status.diagnostics.map((found) => ({ ...found, message: timeless(found.message) })),
    workloads: status.workloads.map((report) => {
      const instances = looping.get(keyOf(report)) ?? [];
      const atRisk = report.atRisk && { ...report.atRisk, message: timeless(report.atRisk.message, instances) };
      return {
        ...report,
        atRisk,
        waits: waits(report.waits, instances),
        instances: conditions(report.instances, instances),
      };
    }),
    operations: status.operations.map((entry) => timelessOperation(entry, looping)),
    objects: status.objects.map((object) => ({ ...object, message: timeless(object.message) })),
    waits: waits(status.waits),
  };
}

function conditions(reports: readonly { name: string; condition: string }[], looping: readonly string[]): unknown {
  return reports.map((report) => ({
    ...report,
    condition: looping.includes(report.name) ? "" : timeless(report.condition, looping),
  }));
}

function timelessOperation(entry: OperationEntry, looping: Looping): unknown {
  const instances = looping.get(keyOf({ namespace: entry.namespace, name: entry.workload })) ?? [];
  return {
    ...entry,
    finishedAt: undefined,
    message: timeless(entry.message, instances),
    participants: conditions(entry.participants, instances),
  };
}

function timelessSnapshot({ view, lostRecords, commit, capabilities, findings }: Snapshot, looping: Looping): unknown {
  const workloads = mapValues(view.workloads, (workload, key) => timelessWorkload(workload, looping.get(key) ?? []));
  return { commit, capabilities, findings, lostRecords, view: { ...view, workloads } };
}

function timelessWorkload(workload: ObservedWorkload, looping: readonly string[]): unknown {
  return {
    ...workload,
    unreadable: timeless(workload.unreadable),
    record: workload.record && { ...workload.record, progressAt: undefined, disruptedAt: undefined },
    sets: mapValues(workload.sets, (set) => ({ ...set, problem: timeless(set.problem) })),
    statefulSet:
      typeof workload.statefulSet === "object"
        ? { ...workload.statefulSet, problem: timeless(workload.statefulSet.problem) }
        : workload.statefulSet,
    claims: mapValues(workload.claims, (claim) => ({ ...claim, problem: timeless(claim.problem) })),
    pods: mapValues(workload.pods, (pod, instance) => ({
      ...pod,
      readySince: pod.readySince !== undefined,
      problem: timeless(pod.problem),
      ...(looping.includes(instance) ? { problem: undefined, running: undefined, stopped: undefined } : {}),
    })),
  };
}

function mapValues<T>(map: Readonly<Record<string, T>>, change: (value: T, key: string) => unknown): unknown {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}
