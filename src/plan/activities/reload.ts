import type { Probe } from "../../api/desired.ts";
import type { Reload } from "../../api/record.ts";
import { advance } from "../effects/hooks.ts";
import { noteJobDone, noteProgress } from "../effects/progress.ts";
import { reloadStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { type Call, isActing, lastWords, prepare, resultOf } from "../facts/answers.ts";
import { conditionOf, hasFailed, isAvailable, isOut, isParked, isUp } from "../facts/condition.ts";
import { type Facts, isFailing, isHalted, isRestartPending, livePodOf } from "../facts/facts.ts";
import { isReloading, watchMs } from "../facts/reloads.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import { awaiting, later, type Need } from "../gate/need.ts";
import { othersAnswerAfresh, othersAvailable, wholeIsHealthy } from "../gate/quorum.ts";
import { atCanary, noChangeIsDeferred, objectsApplied, rolloutNotPaused, waitForWave } from "../gate/revision.ts";
import { windowIsOpen } from "../gate/window.ts";
import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import { isInPlace } from "../rollout/moves.ts";
import type { Activity, Job, Turn } from "../schedule/activity.ts";

/** With its default settings, a kubelet has renewed a Pod's files by then. */
const FILES_MS = 120_000;
/** How long the restart of an instance that has failed waits for its `reload` hook. */
const REPAIR_MS = 30_000;

interface ReloadJob extends Job {
  readonly reload: Reload;
}

/**
 * A reload keeps to the canary, the windows and the waves as a new revision does, until it has begun. Exempt is the
 * repair of an instance that is unhealthy or crashes, and not merely slow to start.
 */
const reloadIsDue: Need<ReloadJob> = (facts, { subject, reload, repairs }) => {
  if (reload.task || (repairs && (reload.reverts || isUp(facts, subject) || isFailing(facts, subject))))
    return undefined;
  // A Pod that is newer than the change has started with it.
  const hasIt = (one: Instance): boolean =>
    one.reload
      ? one.reload.task !== undefined && one.reload.since === reload.since
      : isStaying(one) && one.pool === subject.pool;
  const { canary } = facts.workload.rollout;
  if (canary !== undefined && facts.record.instances.filter(hasIt).length >= canary) return atCanary(facts);
  return windowIsOpen(facts) ?? (facts.behindWave && later(waitForWave(facts.behindWave, "the rollout waits")));
};

/** The subject may have failed only because the new content has taken another member down. */
const contentHasHurtNobody: Need<ReloadJob> = (facts, { subject }) => {
  const isHurt = (one: Instance): boolean => one.reload?.task !== undefined && !one.reload.heals && !one.reload.settled;
  return awaiting(facts, subject, facts.census.missed.find(isHurt));
};

function filesCheck(subject: Instance, reload: Reload): [Call, string] {
  return [{ hook: "reload", part: "files", subject: subject.name }, `${reload.podUid} ${reload.since}`];
}

/** The kubelet has brought the new content. Where that cannot be looked at, it has had the time to. */
const hasNewFiles: Need<ReloadJob> = (facts, { subject, reload }) => {
  const [call, token] = filesCheck(subject, reload);
  const [result, dueAt] = [resultOf(facts, call, token), reload.since + FILES_MS];
  if (reload.task || result?.ok || (result?.refused && dueAt <= facts.now)) return undefined;
  if (result?.refused) {
    const text = `its files get two minutes to arrive, since pawl cannot look at them (${lastWords(result)})`;
    return { ...later(waitBecause(subject, hindrance("OldFiles", text, "timer"))), questions: [{ dueAt }] };
  }
  const configs = reload.had.map(({ kind, name }) => ({ kind, name }));
  const probe: Probe = { runOn: "Self", handler: { type: "files", configs }, timeoutSeconds: 30 };
  const { obstacle, question } = prepare(facts, call, probe, subject, token);
  const fault = result ? lastWords(result) : obstacle;
  const why = fault
    ? hindrance("OldFiles", fault, "transit")
    : hindrance("Asking", "its files are being checked", "asking");
  return { ...later(waitBecause(subject, why)), questions: [question] };
};

/** A reload that these hold does not enter the queue. */
const HOLDS = [rolloutNotPaused, reloadIsDue, objectsApplied, noChangeIsDeferred];

/** Runs the `reload` hook on one instance at a time, and watches that instance for a while. */
export const reload: Activity<ReloadJob> = {
  lane: "disrupt",
  inPlace: true,
  doing: hindrance("Reloading", "is reloading"),

  follow(turn) {
    const { work, gate } = turn;
    for (const subject of work.record.instances) {
      const { reload } = subject;
      if (!reload?.task || reload.settled || isHalted(work)) continue;
      if (reload.doneAt === undefined && !isWanted(turn, subject)) {
        // A new process has yet to learn who has failed, and must not call a reload off meanwhile.
        if (!isActing(work, subject) && conditionOf(work, subject).is !== "checking")
          subject.reload = { ...reload, task: undefined };
      } else if (reload.doneAt !== undefined || isReloading(work, subject)) advanceReload(work, subject, reload);
      // The hook of an instance that has failed is tried again without a turn, so that it keeps no other repair waiting.
      else if (hasFailed(work, subject) && gate.allows(HOLDS, { subject, reload }))
        advanceReload(work, subject, reload);
    }
  },

  due(turn) {
    const { work, gate } = turn;
    const jobs: ReloadJob[] = [];
    for (const subject of work.record.instances) {
      const { reload } = subject;
      if (!reload || reload.settled || isHalted(work)) continue;
      const repairs = hasFailed(work, subject);
      const job = { subject, reload, repairs, givesWayAt: repairs ? patienceEnds(work, subject, reload) : undefined };
      const isDue = reload.doneAt === undefined && livePodOf(work, subject)?.running && isWanted(turn, subject);
      if (isReloading(work, subject)) jobs.push({ ...job, stage: "busy", watching: true });
      else if (!isDue || !gate.allows(HOLDS, job)) continue;
      else if (repairs) jobs.push({ ...job, watching: reload.task !== undefined });
      else jobs.push({ ...job, resumes: reload.task !== undefined || reload.reverts });
    }
    return jobs;
  },

  needs({ repairs, reload }) {
    if (repairs) return [contentHasHurtNobody, hasNewFiles];
    // What its last reload did may be why `clusterHealthy` fails, so a revert does not ask that.
    return [othersAvailable, hasNewFiles, othersAnswerAfresh, ...(reload.reverts ? [] : [wholeIsHealthy])];
  },

  step({ work }, { subject, reload }) {
    if (!reload.task) noteProgress(work);
    const heals = isOut(work, subject) || undefined;
    advanceReload(work, subject, reload.task ? reload : { ...reload, task: { since: work.now }, heals });
  },
};

/** A new Pod reads the new files as it starts, and then needs no reload. One that has failed does not wait for that. */
function isWanted({ work, rollout }: Turn, instance: Instance): boolean {
  const move = rollout.moves.get(instance);
  const restarts = instance.stale !== undefined || (move !== undefined && !isInPlace(work, move));
  if (!isStaying(instance) || isParked(work, instance) || isRestartPending(work, instance)) return false;
  return !restarts || isOut(work, instance);
}

/** Time alone does not show that the files are late, since pawl may not have been running. */
function patienceEnds(facts: Facts, subject: Instance, reload: Reload): number | undefined {
  const { since, task, doneAt } = reload;
  if (task) return doneAt === undefined ? task.since + REPAIR_MS : undefined;
  return resultOf(facts, ...filesCheck(subject, reload))?.ok === false ? since + FILES_MS + REPAIR_MS : undefined;
}

function advanceReload(work: Work, instance: Instance, reload: Reload): void {
  if (!reload.task) return;
  const { name } = instance;
  const task = advance(work, "reload", instance, reload.task, { step: reloadStep(work, instance, reload) });
  const doneAt = task.done && (reload.doneAt ?? work.now);
  const steadySince = Math.max(doneAt ?? 0, livePodOf(work, instance)?.readySince ?? 0);
  const watched = doneAt !== undefined && work.out.reached(steadySince + watchMs(work));
  const text = `${name} has reloaded, and has to stay available for ${watchMs(work) / 1000}s`;
  if (doneAt !== undefined && !watched && isAvailable(work, instance)) work.out.wait("timer", "Reloading", text, name);
  const settled = (watched && isAvailable(work, instance)) || undefined;
  if (settled) noteJobDone(work);
  instance.reload = { ...reload, task, doneAt, settled };
}
