import { compareText } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import { describeKey, describeObject } from "../api/objects.ts";
import { commandFor } from "../status/commands.ts";
import { failedOperations, type Health, healthOf, holdsBack, workloadOf, worstFirst } from "../status/health.ts";
import { isFinished } from "../status/history.ts";
import type { OperationEntry, Status } from "../status/index.ts";
import { stallFacts } from "../status/stall-text.ts";
import { stallTitle } from "../status/stalls.ts";
import { type Sequence, turnsIn } from "../status/turns.ts";
import { describeDrift, describeFailure, describeSuspension, diagnosticPlace, statusCause } from "../status/wording.ts";
import type { BranchSight, Sight } from "./feed.ts";
import type { GroupView, NameView, ObjectView, SiteView } from "./view.ts";
import { workloadViews } from "./workloads.ts";

const sorted = <T extends { readonly health: Health }>(items: readonly T[]) =>
  worstFirst(items, ({ health }) => health);

export function siteView({ repository, forge, branches }: Sight): SiteView {
  const names = branches.flatMap((one) => (one.status ? nameView(one, one.status) : []));
  const unreadable = branches.flatMap(({ branch, problem }) => (problem === undefined ? [] : { branch, problem }));
  return { repository, forge, names: sorted(names.sort((a, b) => compareText(a.id, b.id))), unreadable };
}

function nameView(sight: BranchSight, status: Status): NameView {
  const { name, simulated, commit, subject, author, upheld, changedAt } = status;
  const turns = turnsIn(status);
  return {
    id: sight.branch,
    name,
    cluster: status.cluster.description,
    simulated,
    live: sight.live === true,
    health: healthOf(status),
    summary: statusCause(status),
    commit,
    subject,
    author,
    upheld,
    unread: sight.tip === commit ? undefined : sight.tip,
    changedAt,
    suspensions: status.suspensions.map((one) => ({
      text: describeSuspension(one),
      command: commandFor(status, "resume", one.workload),
    })),
    stalls: (status.stalls ?? []).map((stall) => ({
      title: stallTitle(stall),
      workload: stall.kind === "Workload" ? `${stall.namespace}/${stall.name}` : undefined,
      facts: stallFacts(stall),
    })),
    failures: failedOperations(status).map((entry) => ({ workload: workloadOf(entry), text: describeFailure(entry) })),
    workloads: sorted(workloadViews(status, turns)),
    groups: turns.sequences.map(groupView),
    operations: operationsOf(status, sight.history),
    objects: sorted(objectViews(status, sight.objects)),
    drift: status.drift.map((entry) => ({
      object: describeObject(entry),
      open: entry.state === "open",
      text: describeDrift(entry),
      seenAt: entry.seenAt,
    })),
    diagnostics: status.diagnostics.map((found) => ({ ...found, place: diagnosticPlace(found) })),
  };
}

function groupView({ namespace, name, workloads, turns }: Sequence): GroupView {
  return {
    name,
    workloads: workloads.map((workload) => keyOf({ namespace, name: workload })),
    turns: turns.map(({ name, stage }) => ({ name, stage })),
  };
}

/** The unfinished ones, and then all that the history has, latest first. */
function operationsOf({ operations }: Status, history: readonly OperationEntry[]): readonly OperationEntry[] {
  const current = new Set(operations.map(keyOf));
  const when = (entry: OperationEntry) => (isFinished(entry.phase) ? (entry.finishedAt ?? "") : "now");
  const all = [...operations, ...history.filter((entry) => !current.has(keyOf(entry)))];
  return all.sort((a, b) => compareText(when(b), when(a)));
}

/** The status lists only the objects that have not converged. */
function objectViews(status: Status, keys: readonly string[]): readonly ObjectView[] {
  const views = new Map<string, ObjectView>();
  for (const key of keys) {
    const title = describeKey(key);
    views.set(title, { title, health: "Converged" });
  }
  const mark = (title: string, health: Health, message: string | undefined) => {
    if (views.has(title)) views.set(title, { title, health, message });
  };
  for (const { message } of status.waits.filter(holdsBack)) {
    const [kind, name, ...predicate] = message.split(" ");
    mark(`${kind} ${name}`, "Held", predicate.join(" "));
  }
  for (const entry of status.drift)
    if (entry.state === "open") mark(describeObject(entry), "Drifted", describeDrift(entry));
  for (const object of status.objects) {
    views.set(describeObject(object), { title: describeObject(object), health: object.phase, message: object.message });
  }
  return [...views.values()].sort((a, b) => compareText(a.title, b.title));
}
