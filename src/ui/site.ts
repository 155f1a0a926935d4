import { compareText } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import { describeKey, describeObject } from "../api/objects.ts";
import { commandFor } from "../status/commands.ts";
import { isFinished } from "../status/history.ts";
import type { OperationEntry, Status } from "../status/index.ts";
import { stallFacts } from "../status/stall-text.ts";
import { stallTitle } from "../status/stalls.ts";
import {
  describeDrift,
  describeSuspension,
  diagnosticPlace,
  holdsBack,
  statusCause,
  waitsOf,
} from "../status/wording.ts";
import type { BranchSight, Sight } from "./feed.ts";
import type { Health, NameView, ObjectView, SiteView } from "./view.ts";
import { workloadViews } from "./workloads.ts";

const WORST_FIRST: readonly Health[] = ["Invalid", "Stalled", "Progressing", "Held", "Converged"];

function worstFirst<T extends { readonly health: Health }>(items: readonly T[]): readonly T[] {
  return items.toSorted((a, b) => WORST_FIRST.indexOf(a.health) - WORST_FIRST.indexOf(b.health));
}

export function siteView({ repository, forge, branches }: Sight): SiteView {
  const names = branches.flatMap((one) => (one.status ? nameView(one, one.status) : []));
  const unreadable = branches.flatMap(({ branch, problem }) => (problem === undefined ? [] : { branch, problem }));
  return { repository, forge, names: worstFirst(names.sort((a, b) => compareText(a.id, b.id))), unreadable };
}

function nameView(sight: BranchSight, status: Status): NameView {
  const { name, simulated, commit, subject, author, upheld, changedAt, phase } = status;
  const isHeld = phase === "Converged" && (status.suspensions.length > 0 || waitsOf(status).some(holdsBack));
  return {
    id: sight.branch,
    name,
    cluster: status.cluster.description,
    simulated,
    live: sight.live === true,
    health: isHeld ? "Held" : phase,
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
    workloads: worstFirst(workloadViews(status)),
    operations: operationsOf(status, sight.history),
    objects: worstFirst(objectViews(status, sight.objects)),
    drift: status.drift.map((entry) => ({
      open: entry.state === "open",
      text: describeDrift(entry),
      seenAt: entry.seenAt,
    })),
    diagnostics: status.diagnostics.map((found) => ({ ...found, place: diagnosticPlace(found) })),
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
  for (const object of status.objects) {
    views.set(describeObject(object), { title: describeObject(object), health: object.phase, message: object.message });
  }
  for (const entry of status.drift.filter(({ state }) => state === "open")) {
    const view = views.get(describeObject(entry));
    if (view) views.set(view.title, { ...view, drift: describeDrift(entry) });
  }
  return [...views.values()].sort((a, b) => Number(!a.drift) - Number(!b.drift) || compareText(a.title, b.title));
}
