import type { Probe } from "../../api/desired.ts";
import { type Call, lastWords, prepare, resultOf } from "../facts/answers.ts";
import { isFailing } from "../facts/facts.ts";
import { isFaulty, isUp } from "../facts/health.ts";
import { watchMs } from "../facts/reloads.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import { awaiting, type GateFacts, type Intent, later, type Need } from "./intent.ts";
import { wholeIsHealthy } from "./quorum.ts";
import { atCanary, objectsApplied, rolloutNotPaused, waitForWave } from "./revision.ts";
import { windowIsOpen } from "./window.ts";

// What an instance needs in order to reload its configuration, and what waits for that.

/** With its default settings, a kubelet has renewed a Pod's files by then. */
const FILES_MS = 120_000;
/** How long the restart of a faulty instance waits for its `reload` hook. */
const CURE_MS = 30_000;

/**
 * A reload keeps to the canary, the windows and the waves as a move does, until it has begun. Exempt is the cure of an
 * instance that is faulty, and not merely starting.
 */
export const reloadIsDue: Need = (facts, { disruption, subject }) => {
  const { reload } = subject;
  const cures = disruption === "healByReload" && (reload?.reverts || isUp(facts, subject) || isFailing(facts, subject));
  if (!reload || reload.task || cures) return undefined;
  // A Pod that is newer than the change has started with it.
  const hasIt = (one: Instance): boolean =>
    one.reload
      ? one.reload.task !== undefined && one.reload.since === reload.since
      : isStaying(one) && one.pool === subject.pool;
  const { canary = Number.POSITIVE_INFINITY } = facts.workload.rollout;
  if (facts.record.instances.filter(hasIt).length >= canary) return atCanary(facts);
  return windowIsOpen(facts) ?? (facts.behindWave && later(waitForWave(facts.behindWave, "the rollout waits")));
};

/** The kubelet has brought the new content. Where that cannot be looked at, it has had the time to. */
export const hasNewFiles: Need = (facts, { subject }) => {
  if (!subject.reload || subject.reload.task) return undefined;
  const { podUid, since, had } = subject.reload;
  const configs = had.map(({ kind, name }) => ({ kind, name }));
  const probe: Probe = { runOn: "Self", handler: { type: "files", configs }, timeoutSeconds: 30 };
  const [call, token]: [Call, string] = [
    { hook: "reload", part: "files", subject: subject.name },
    `${podUid} ${since}`,
  ];
  const result = resultOf(facts, call, token);
  if (result?.ok || (result?.refused && since + FILES_MS <= facts.now)) return undefined;
  if (result?.refused) {
    const text = `its files get two minutes to arrive, since pawl cannot look at them (${lastWords(result)})`;
    return {
      ...later(waitBecause(subject, hindrance("OldFiles", text, "timer"))),
      questions: [{ dueAt: since + FILES_MS }],
    };
  }
  const { obstacle, question } = prepare(facts, call, probe, subject, token);
  const fault = result ? lastWords(result) : obstacle;
  const why = fault
    ? hindrance("OldFiles", fault, "transit")
    : hindrance("Asking", "its files are being checked", "asking");
  return { ...later(waitBecause(subject, why)), questions: [question] };
};

/**
 * A change that waits for the reload under way is then laid to every Pod, also to one that has started with it. Until
 * then, a hook that is tried again could find either content.
 */
export const noChangeIsDeferred: Need = ({ record, pendingObject }) =>
  record.changing && !pendingObject ? later() : undefined;

/** One that is up but faulty tries its new configuration before it is replaced, unless its files or its hook are late. */
export const reloadHasHadItsTurn: Need = (facts, intent) => {
  const { subject } = intent;
  if (!subject.reload || !isUp(facts, subject) || !isFaulty(facts, subject)) return undefined;
  const { since, task, doneAt } = subject.reload;
  const dueAt = doneAt === undefined ? (task?.since ?? since + FILES_MS) + CURE_MS : doneAt + watchMs(facts);
  if (facts.now >= dueAt) return task || isHeldUp(facts, intent) ? undefined : later();
  const why = hindrance("Reloading", "a reload may cure it without a restart", "timer");
  return { ...later(waitBecause(subject, why)), questions: [{ dueAt }] };
};

/** More than a question stands in the way of the cure. Time alone does not say so, since pawl may not have been running. */
function isHeldUp(facts: GateFacts, intent: Intent): boolean {
  return [rolloutNotPaused, objectsApplied, contentHasHurtNobody, hasNewFiles].some((need) =>
    need(facts, intent)?.waits?.some(({ kind }) => kind !== "asking"),
  );
}

/** The subject may be faulty only because the new content has taken another member down. */
export const contentHasHurtNobody: Need = (facts, { subject }) => {
  const isHurt = ({ reload }: Instance): boolean => reload?.task !== undefined && !reload.heals && !reload.settled;
  const hurt = subject.reload?.task ? undefined : facts.census.missed.find(isHurt);
  return awaiting(facts, subject, hurt);
};

/** What its last reload did may be why `clusterHealthy` fails. */
export const wholeIsHealthyOrReverts: Need = (facts, intent) =>
  intent.subject.reload?.reverts ? undefined : wholeIsHealthy(facts, intent);
