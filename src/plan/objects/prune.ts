import type { Action, Step } from "../../api/action.ts";
import { isBuiltIn } from "../../api/bodies/object-body.ts";
import { compareText, own } from "../../api/json.ts";
import {
  DEFINITION,
  describeObject,
  groupKind,
  kindKey,
  NAMESPACE,
  type ObjectName,
  type ObservedObject,
} from "../../api/objects.ts";
import { deleteAction } from "./action.ts";
import { type Catalogue, isInterceptor } from "./catalogue.ts";
import { contentsOf } from "./contents.ts";
import type { Draft } from "./draft.ts";
import { type Dropped, droppedObjects, droppedWorkloads, judge, whyNothingGoes } from "./dropped.ts";
import { holdsData, takesClaimsAlong } from "./guard.ts";
import { beingDeleted } from "./pending.ts";
import { holdForLostConfigs, withoutUsers } from "./users.ts";

/** Custom resources go while their controller can still finalize them, and containers go last. */
function tierOf(name: ObjectName): number {
  const kind = groupKind(name);
  if (kind === NAMESPACE || kind === DEFINITION) return 2;
  return isBuiltIn(name) && !isInterceptor(kind) ? 1 : 0;
}

function deletion(key: string, name: ObjectName, live: ObservedObject): Action {
  const step: Step = {
    action: "Delete",
    kind: name.kind,
    namespace: name.namespace,
    name: name.name,
    reason: `it is no longer declared${tierOf(name) === 2 ? "; whatever is left in it goes too" : ""}`,
    destructive: holdsData(name) || takesClaimsAlong(name, live) ? "data" : "object",
  };
  return { ...deleteAction(key, name, live.uid), step };
}

/** It may be the same object under a misspelt or future `apiVersion`, which also leaves its scope a guess. */
function isNamesake(declared: ObjectName, dropped: ObjectName): boolean {
  return declared.name === dropped.name && (dropped.namespace === "" || declared.namespace === dropped.namespace);
}

function deleteObjects(draft: Draft, catalogue: Catalogue, dropped: readonly Dropped[]): void {
  const ordered = dropped.toSorted((a, b) => tierOf(a.name) - tierOf(b.name) || compareText(a.key, b.key));
  if (ordered.length === 0) return;
  const unserved = catalogue.listed.filter(({ object }) => own(draft.cluster.kinds, kindKey(object)) === "Missing");
  let underWay: ObjectName | undefined;
  for (const { key, name, live } of ordered) {
    if (!live) continue;
    const contents = tierOf(name) === 2 && !live.terminating ? contentsOf(draft, catalogue, name) : undefined;
    const successor = unserved.find(({ object }) => isNamesake(object, name))?.object;
    if (live.terminating) {
      underWay ??= name;
      draft.wait(name, "progress", "Terminating", beingDeleted(live.terminating));
    } else if (successor) {
      const served = `${successor.kind} in ${successor.apiVersion}`;
      draft.wait(name, "hold", "PruneWaits", `stays until the cluster serves ${served}, which is declared by its name`);
    } else if (contents && !contents.leaving) {
      draft.wait(name, "blocked", "NotEmpty", `is not pruned, because ${contents.label} would go with it`);
    } else if (contents) {
      draft.report(name, "Progressing", `is deleted after ${contents.label}`);
    } else if (underWay && tierOf(underWay) < tierOf(name)) {
      draft.report(name, "Progressing", `is deleted after ${describeObject(underWay)}`);
    } else {
      const action = deletion(key, name, live);
      const failure = draft.failureOf(action);
      draft.actions.push(action);
      if (failure) {
        draft.wait(
          name,
          failure.refused ? "blocked" : "progress",
          "DeleteFailed",
          `could not be deleted: ${failure.output}`,
        );
      } else {
        underWay ??= name;
        draft.report(name, "Progressing", "is being deleted");
      }
    }
  }
}

/** As under Argo CD, a wave goes only once the later ones are gone. Namespaces and definitions wait for their contents. */
function inLastWave(draft: Draft, allowed: readonly Dropped[]): readonly Dropped[] {
  const isGone = ({ key, workload }: Dropped) => workload && own(draft.observed.workloads, key)?.record?.deleted;
  const waveOf = ({ entry }: Dropped) => entry.wave ?? 0;
  const [last] = allowed.filter((item) => tierOf(item.name) < 2 && !isGone(item)).sort((a, b) => waveOf(b) - waveOf(a));
  return allowed.filter((item) => {
    if (!last || waveOf(item) >= waveOf(last) || isGone(item) || draft.inTheWay.has(item.key)) return true;
    if (item.live) draft.report(item.name, "Progressing", `is deleted after ${describeObject(last.name)}`, false);
    return false;
  });
}

/** Plans the deletions, and returns the keys of the Workloads that the engine may remove. */
export function prune(draft: Draft, catalogue: Catalogue): ReadonlySet<string> {
  const dropped = [...droppedObjects(draft, catalogue), ...droppedWorkloads(draft)];
  holdForLostConfigs(draft, catalogue);
  const unheld = new Set(judge(draft, dropped));
  const allowed = withoutUsers(draft, catalogue, dropped, unheld);
  const hold = whyNothingGoes(draft) ?? draft.unfinished;
  // The engine's lanes do not wait for this one's write, so a verdict counts for them once it is stored.
  const workloads = allowed.filter(({ workload, entry }) => workload && entry.removal?.verdict === "allowed");
  if (hold === undefined) {
    const due = inLastWave(draft, allowed);
    deleteObjects(draft, catalogue, due);
    return new Set(workloads.flatMap((item) => (due.includes(item) ? item.key : [])));
  }
  const first = whyNothingGoes(draft) === undefined ? allowed.filter(({ key }) => draft.inTheWay.has(key)) : [];
  deleteObjects(draft, catalogue, first);
  // A deleted Workload's record lingers beside its retained volumes, which is no work.
  const gone = workloads.filter(({ key }) => own(draft.observed.workloads, key)?.record?.deleted);
  if (allowed.length > gone.length + first.length) {
    draft.waits.push({ code: "PruneWaits", kind: "hold", message: `pruning waits: ${hold}` });
  }
  return new Set(gone.map(({ key }) => key));
}
