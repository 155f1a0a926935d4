import type { Checkup, GateAnswer } from "../../api/checkup.ts";
import type { Cluster } from "../../api/cluster.ts";
import type { Desired, Operation, Workload } from "../../api/desired.ts";
import { keyOf } from "../../api/names.ts";
import type { ClusterView } from "../../api/observed.ts";
import { forecast } from "../../model/index.ts";

import { hear, type Subject } from "./hear.ts";

/**
 * Runs the asking hooks of Workloads that share a gate, and has the engine say of each whether it would restart an
 * instance now. Nothing is written.
 */
export async function examine(
  cluster: Cluster,
  view: ClusterView,
  desired: Pick<Desired, "objects" | "policy">,
  group: readonly Workload[],
): Promise<readonly Checkup[]> {
  const heard = await Promise.all(group.map((workload) => hear(cluster, view, desired, workload)));
  const subjects = heard.map(({ subject }) => subject);
  return heard.map(({ subject, findings }) => {
    const well = findings.instances.filter(
      ({ ready, hooks }) => ready && hooks.every(({ hook, ok }) => ok || hook !== "healthy"),
    );
    const gate = askGate(
      among(subjects, subject),
      well.map((one) => one.name),
    );
    return { ...findings, ok: findings.ok && gate.open, gate };
  });
}

/** The subject, with all that is known of its group. */
function among(group: readonly Subject[], subject: Subject): Subject {
  const desired = { ...subject.desired, workloads: group.map(({ workload }) => workload) };
  const workloads = Object.fromEntries(group.flatMap(({ observed }) => Object.entries(observed.workloads)));
  const attempts = Object.fromEntries(group.flatMap(({ observed }) => Object.entries(observed.attempts)));
  return { ...subject, desired, observed: { ...subject.observed, workloads, attempts } };
}

/** The gate's answer is a forecast of a Restart Operation, in which nothing that is down comes back. */
function askGate({ cluster, workload, desired, observed }: Subject, instances: readonly string[]): GateAnswer {
  const restart: Operation = {
    namespace: workload.namespace,
    // No Operation of a repository can have this name.
    name: "(check)",
    origin: workload.origin,
    workload: workload.name,
    after: [],
    cancel: false,
    request: { type: "Restart", instances, force: false },
    problems: [],
  };
  const operations = instances.length > 0 ? [restart] : [];
  const { steps, after } = forecast({ ...desired, operations }, observed, cluster.now(), { nothingRecovers: true });
  const instance = steps.find((step) => step.action === "Replace" && step.operation === restart.name)?.instance;
  if (instance !== undefined) return { open: true, instance, waits: [] };
  const report = after.workloads.find((one) => keyOf(one) === keyOf(workload));
  const waits = report?.waits.filter(({ kind }) => kind !== "hold") ?? [];
  const message = after.operations.find(({ name }) => name === restart.name)?.message ?? "no instance is available";
  return { open: false, waits: waits.length > 0 ? waits : [{ kind: "progress", code: "NotAvailable", message }] };
}
