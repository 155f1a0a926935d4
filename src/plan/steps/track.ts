import { withHeadersHidden } from "../../api/bodies/secrecy.ts";
import type { Hook, ProbeHookName } from "../../api/desired.ts";
import { stringMapAt } from "../../api/json.ts";
import type { ObservedPod } from "../../api/observed.ts";
import { advance } from "../effects/hooks.ts";
import { noteJobDone, noteProgress } from "../effects/progress.ts";
import { driftStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { answerOf } from "../facts/answers.ts";
import { isAvailable, isUp } from "../facts/condition.ts";
import { blueprintOf, type Declared, isHalted, livePodOf, podOf, setOf, targetRevision } from "../facts/facts.ts";
import { revisionsInUse } from "../hosts/copies.ts";
import { labelPod } from "../hosts/pods.ts";
import { amend, type Instance } from "../record/draft.ts";
import { advanceJoining, assign, establish, isMember, isStarted, setResize, stop, wake } from "../record/life.ts";

/** Writes into the record what is declared now. A pool whose target changes starts a new count for `canary`. */
export function noteTargets(work: Work): void {
  const { record, workload, targets } = work;
  const unchanged = new Set(
    record.targets.flatMap(({ pool, revision }) => (targets.get(pool)?.revision === revision ? pool : [])),
  );
  if (unchanged.size < targets.size) noteJobDone(work);
  for (const instance of record.instances) if (!unchanged.has(instance.pool)) instance.moved &&= undefined;
  if (record.targets.some(({ pool }) => targets.has(pool) && !unchanged.has(pool))) record.beforeRollout &&= undefined;
  record.targets = [...targets].map(([pool, { revision }]) => ({ pool, revision }));
  for (const { revision, blueprint } of targets.values())
    if (!blueprintOf(work, revision)) record.revisions = { ...record.revisions, [revision]: blueprint };
  const { role, memberId, healthy, clusterHealthy } = workload.hooks;
  const probes: Record<ProbeHookName, Hook | undefined> = { role, memberId, healthy, clusterHealthy };
  amend(record, {
    declared: work.digest,
    retention: workload.retention,
    probes: withHeadersHidden(probes),
    deleted: undefined,
  });
}

export function forgetUnusedRevisions(work: Work): void {
  const { record } = work;
  const entries = Object.entries(record.revisions);
  const isWanted = (revision: string): boolean =>
    record.targets.some((one) => one.revision === revision) ||
    record.instances.some((one) => one.revision === revision);
  if (entries.every(([revision]) => isWanted(revision))) return;
  const used = revisionsInUse(work);
  record.revisions = Object.fromEntries(entries.filter(([revision]) => used.has(revision) || isWanted(revision)));
}

/** Writes into the record what each instance's Pod shows. Conditions build on this, since it asks who has joined. */
export function trackPods(work: Work<Declared>): void {
  for (const instance of work.record.instances) {
    if (!isStarted(instance)) continue;
    const [pod, set, target] = [livePodOf(work, instance), setOf(work, instance), targetRevision(work, instance)];
    const ready = pod?.readySince !== undefined;
    const isNew = ready && instance.readyRevision !== pod.revision;
    if (isNew) amend(instance, { formerRevision: instance.readyRevision, readyRevision: pod.revision });
    if (isNew || (ready && (instance.waking || instance.membership === "possible"))) noteProgress(work);
    if (isHalted(work)) stop(instance);
    else if (ready && set?.replicas !== 0) wake(instance);
    if (instance.membership === "possible") {
      const { afterJoin, state } = instance;
      const runs = afterJoin && pod?.running && state === "active";
      advanceJoining(instance, runs ? advance(work, "afterJoin", instance, afterJoin) : afterJoin, ready);
    }
    if (instance.stale && instance.stale.podUid !== podOf(work, instance)?.uid) instance.stale = undefined;
    if (instance.calledOff !== pod?.uid) instance.calledOff &&= undefined;
    if (instance.resize && instance.resize.podUid !== pod?.uid) setResize(instance, undefined);
    // A change that reached the StatefulSet and was taken back before it reached the Pod.
    if (pod && pod.revision === target && !instance.resize) assign(instance, target);
    if (pod?.drift && work.policy.drift === "correct" && !instance.exit) mendPod(work, instance, pod);
    // A StatefulSet that has to be written needs a blueprint. If that was lost with the record, only the target is left.
    if (!set && !blueprintOf(work, instance.revision)) assign(instance, target ?? instance.revision);
  }
}

/** Undoes an edit to a Pod in the mildest way: labels and resources in place, anything else by a gated restart. */
function mendPod(work: Work<Declared>, instance: Instance, pod: ObservedPod): void {
  const template = blueprintOf(work, pod.revision)?.template;
  const current = pod.revision === targetRevision(work, instance);
  for (const { field, manager } of pod.drift ?? []) {
    const reason = `${field} was changed${manager ? ` by ${manager}` : ""}`;
    if (template && field.startsWith("metadata.labels")) {
      const labels = stringMapAt(template, "metadata", "labels");
      labelPod(work, "restore the labels", instance, pod, { labels, step: driftStep(work, instance.name, reason) });
    } else if (current && /^spec\.containers\[[^\]]+\]\.resources\.\w+\.(cpu|memory)$/.test(field)) {
      setResize(instance, instance.resize ?? { podUid: pod.uid, revision: pod.revision, since: work.now });
    } else {
      instance.stale ??= { podUid: pod.uid, reason, drift: true };
    }
  }
}

/** Notes each member's id, and who has been available. */
export function trackMembers(work: Work): void {
  const hook = work.workload.hooks.memberId;
  for (const instance of work.record.instances) {
    if (instance.exit?.cleared || !isMember(instance)) continue;
    if (instance.creating && isAvailable(work, instance)) {
      establish(instance);
      noteJobDone(work);
    }
    if (!hook || instance.memberId !== undefined || (hook.runOn === "Self" && !livePodOf(work, instance)?.running))
      continue;
    if (!isUp(work, instance) && !instance.afterJoin && !instance.join?.done && !instance.exit) continue;
    const { result, question } = answerOf(work, "memberId", instance);
    work.out.ask(question);
    if (result?.ok && result.value) instance.memberId = result.value;
  }
}
