import { comparedBody } from "../../../api/bodies/object-body.ts";
import { hasConsent } from "../../../api/bodies/retention.ts";
import { partitionOf } from "../../../api/bodies/rollouts.ts";
import { own } from "../../../api/json.ts";
import { keyOf } from "../../../api/names.ts";
import { gateHolder, type ObservedStatefulSet, specOf, statefulSetKey } from "../../../api/stateful-set.ts";
import { statefulSetStep } from "../../effects/steps.ts";
import { diagnose, type Work, write } from "../../effects/work.ts";
import type { Known } from "../../facts/facts.ts";
import { owesReload } from "../../facts/reloads.ts";
import { declaresReplicas } from "../../objects/change.ts";
import type { ObjectPlan } from "../../objects/context.ts";
import { describeHold } from "../../objects/guard.ts";
import { isGoing } from "../../record/life.ts";
import { deleteBudget } from "../budget.ts";
import { labelRole } from "../pods.ts";

/** Says why a StatefulSet is not handed back yet. What Kubernetes would then do with no gate, or leave undone, takes consent. */
export function holdsHandBack(work: Work<Known>, objects: ObjectPlan): boolean {
  const { id, out, seen } = work;
  const set = seen.statefulSet;
  if (typeof set !== "object" || seen.record?.deleted || set.terminating) return false;
  if (!set.settled || objects.pending.has(statefulSetKey(id, set.name))) {
    out.wait("transit", "Starting", `${id.name} waits: StatefulSet ${set.name} is being changed`);
    return true;
  }
  const removal = own(work.observed.objects.inventory?.workloads, keyOf(id))?.removal;
  const consented = hasConsent(work.policy, id) || (removal?.verdict === "allowed" && removal.consented);
  const reason = consented ? undefined : ungatedWork(work, set);
  if (reason === undefined) return false;
  const message = describeHold(`handing back StatefulSet ${set.name}`, { reason, names: [id] });
  out.wait("blocked", "PruneHeld", message);
  diagnose(work, "error", "PruneHeld", message);
  out.awaitsConsent = true;
  return true;
}

function ungatedWork({ id, catalog, seen: { pods, record } }: Known, set: ObservedStatefulSet): string | undefined {
  const object = catalog.get(statefulSetKey(id, set.name));
  const declared = object && specOf(object.body);
  const outdated = Object.keys(pods).find((name) => own(pods, name)?.revision !== set.updateHash);
  if (outdated && set.partition !== undefined)
    return `${outdated} is outdated, and Kubernetes would finish the rollout with no gate`;
  const target = record?.targets[0]?.revision;
  const behind = record?.instances.find(
    (one) =>
      owesReload(one) || (own(pods, one.name)?.revision === set.updateHash && one.revision && one.revision !== target),
  );
  if (behind) return `${behind.name} runs on old configuration, and Kubernetes would leave it so`;
  if (object && declaresReplicas(comparedBody(object.body)) && declared?.replicas !== set.replicas)
    return `Kubernetes would scale it from ${set.replicas} to ${declared?.replicas} with no hooks`;
  const halfway = record?.instances.find((one) => one.join ?? one.afterJoin ?? isGoing(record, one));
  if (halfway)
    return `${halfway.name} is halfway ${halfway.exit ? "out" : "in"}, and Kubernetes would run none of its hooks`;
  const override = record?.overrides.find(
    ({ target }) => target.field === "request" || target.field === "limit" || target.field === "size",
  );
  return (
    object &&
    override &&
    `its manifest lacks what Operation ${override.operation} set, which pawl fold would write into it`
  );
}

/** Takes all that is pawl's off the StatefulSet and its Pods. True once nothing is left. */
export function handBack(work: Work<Known>, hasHeir: boolean): boolean {
  const { statefulSet: set, pods } = work.seen;
  deleteBudget(work);
  for (const [name, pod] of Object.entries(pods)) labelRole(work, name, pod);
  if (typeof set !== "object" || set.terminating || set.gatedBy !== gateHolder(work.policy.source, work.id))
    return !work.out.working;
  // Until the record says so, the StatefulSet is applied with the hold.
  if (!work.seen.record?.deleted) return false;
  const object = work.catalog.get(statefulSetKey(work.id, set.name));
  const partition = hasHeir || set.partition === undefined ? undefined : partitionOf(object?.body);
  const step = statefulSetStep(work, "Update", set.name, `is handed back: ${work.id.name} is no longer declared`);
  write(work, `hand back StatefulSet ${set.name}`, { type: "ReleaseSet", uid: set.uid, partition }, { step });
  return false;
}
