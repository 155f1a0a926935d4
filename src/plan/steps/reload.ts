import { findConfig } from "../../api/bodies/references.ts";
import type { ConfigVersion, Reload } from "../../api/record.ts";
import { advance } from "../effects/hooks.ts";
import { reloadStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { isActing } from "../facts/answers.ts";
import { blueprintOf, type Facts, isHalted, isRecordLost, isRestartPending, livePodOf } from "../facts/facts.ts";
import { healthOf, isAvailable, isBeingAsked, isFaulty, isParked, isSurelyFaulty } from "../facts/health.ts";
import { isReloading, watchMs } from "../facts/reloads.ts";
import { firstToGo } from "../gate/order.ts";
import { referencesOf } from "../goal/originals.ts";
import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import { isInPlace, type Rollout } from "../rollout/moves.ts";
import { Gate } from "./ask-gate.ts";

/** Notes which Pods run under configuration that has changed. Until the change is applied, new Pods are among them. */
export function noteChangedConfig(work: Work): void {
  const { record, reloadable, pendingObject } = work;
  // What has only now come under a rule may have changed in the same commit. One reload too many is the lesser fault.
  const hasPast = work.seen.record !== undefined || isRecordLost(work);
  const before = (now: ConfigVersion): ConfigVersion =>
    findConfig(record.reloadable, now) ?? (hasPast ? { ...now, digest: "" } : now);
  const changed = reloadable
    .map(before)
    .filter((had, index) => had.digest !== reloadable[index]?.digest || findConfig(record.changing, had));
  // A reload that is under way is seen through first, unless it awaits an `until`, which the change may be the cure of.
  const isMidway = (one: Instance): boolean =>
    isReloading(work, one) && (one.reload?.doneAt !== undefined || !one.reload?.task?.accepted);
  const deferred = changed.length > 0 && record.instances.some(isMidway);
  for (const instance of record.instances)
    if (instance.reload || changed.length > 0) instance.reload = nextReload(work, instance, deferred ? [] : changed);
  const settled = !pendingObject && !deferred;
  if (settled) record.reloadable = reloadable.length > 0 ? reloadable : undefined;
  record.changing = settled || changed.length === 0 ? undefined : changed;
}

function nextReload(facts: Facts, instance: Instance, changed: readonly ConfigVersion[]): Reload | undefined {
  const pod = livePodOf(facts, instance);
  if (!pod) return undefined;
  const last = instance.reload?.podUid === pod.uid ? instance.reload : undefined;
  const blueprint = blueprintOf(facts, pod.revision);
  // A revision that pawl does not know may become the target again, and then no restart brings the change.
  const mayRead = (config: ConfigVersion): boolean =>
    !blueprint || (!!findConfig(referencesOf(blueprint.template), config) && !findConfig(blueprint.configs, config));
  const had = last?.had.filter((config) => findConfig(facts.reloadable, config) && mayRead(config)) ?? [];
  const fresh = changed.filter(mayRead);
  const noted = facts.pendingObject && !last?.task && fresh.every((config) => findConfig(had, config));
  if (fresh.length === 0 || noted) return last && had.length > 0 ? { ...last, had } : undefined;
  const owed = last?.doneAt === undefined ? had : [];
  const isBack = (config: ConfigVersion): boolean => findConfig(facts.reloadable, config)?.digest === config.digest;
  return {
    podUid: pod.uid,
    since: facts.now,
    had: [...owed, ...fresh.filter((config) => !findConfig(owed, config))],
    reverts: last?.task ? had.some(isBack) || undefined : last?.reverts,
  };
}

/** Runs the `reload` hook on one instance at a time, the faulty first. */
export function reloadOutdated(work: Work, rollout: Rollout): void {
  const unsettled = work.record.instances.filter(({ reload }) => reload && !reload.settled);
  if (unsettled.length === 0 || isHalted(work)) return;
  const gate = new Gate(work, rollout);
  const due = unsettled.filter((one) => isStaying(one) && !isParked(work, one) && !getsNewPod(work, rollout, one));
  const begun = due.filter(({ reload }) => reload?.task);
  for (const instance of unsettled) {
    const { reload } = instance;
    if (!reload?.task) continue;
    if (reload.doneAt !== undefined || begun.includes(instance)) follow(work, gate, instance);
    // A new process has yet to learn who is faulty. To call off and begin again each time would count as progress.
    else if (!isActing(work, instance) && !isBeingAsked(work, instance))
      instance.reload = { ...reload, task: undefined };
  }
  const sends = work.out.actions.some(({ step }) => step?.action === "Reload");
  if (sends || unsettled.some((one) => isReloading(work, one))) return;
  const waiting = due.filter((one) => !begun.includes(one) && livePodOf(work, one)?.running);
  // One that settles does so in a write of its own, after which the gate asks for its health again.
  const candidates = begun.length > 0 ? waiting.filter((one) => isFaulty(work, one)) : waiting;
  const reverting = candidates.findLast((one) => one.reload?.reverts);
  const faulty =
    candidates.findLast((one) => keepsItsTurn(work, one)) ?? candidates.findLast((one) => isFaulty(work, one));
  const next = faulty ?? reverting ?? work.out.note(firstToGo(work, candidates, "the reload")).first;
  if (next?.reload && allows(gate, next)) {
    next.reload = { ...next.reload, task: { since: work.now }, heals: isFaulty(work, next) || undefined };
    follow(work, gate, next);
  }
}

/** A doubt about a member's health ends in seconds. Any other may last, and must not hold up the cure of another. */
function keepsItsTurn(facts: Facts, instance: Instance): boolean {
  const health = healthOf(facts, instance);
  const isSoonKnown = instance.membership === "joined" && health.state === "unwell" && health.inDoubt;
  return isSoonKnown || isSurelyFaulty(facts, instance);
}

/** A new Pod reads the new files as it starts. One that is faulty does not wait for that. */
function getsNewPod(facts: Facts, { moves }: Rollout, instance: Instance): boolean {
  const move = moves.get(instance);
  const due = instance.stale !== undefined || (move !== undefined && !isInPlace(facts, move));
  return isRestartPending(facts, instance) || (due && !isFaulty(facts, instance));
}

function allows(gate: Gate, subject: Instance): boolean {
  return gate.allows({ disruption: isFaulty(gate.facts, subject) ? "healByReload" : "reload", subject });
}

function follow(work: Work, gate: Gate, instance: Instance): void {
  const { reload, name } = instance;
  if (!reload?.task) return;
  const step = reloadStep(work, instance, reload);
  const task = advance(work, "reload", instance, reload.task, { step, isSafe: () => allows(gate, instance) });
  const doneAt = task.done && (reload.doneAt ?? work.now);
  const steadySince = Math.max(doneAt ?? 0, livePodOf(work, instance)?.readySince ?? 0);
  const watched = doneAt !== undefined && work.out.reached(steadySince + watchMs(work));
  if (doneAt !== undefined && !watched && isAvailable(work, instance))
    work.out.wait(
      "timer",
      "Reloading",
      `${name} has reloaded, and has to stay available for ${watchMs(work) / 1000}s`,
      name,
    );
  instance.reload = { ...reload, task, doneAt, settled: (watched && isAvailable(work, instance)) || undefined };
}
