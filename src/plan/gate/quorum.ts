import { freshAnswers, isActing, lastWords } from "../facts/answers.ts";
import { type Facts, instanceNamed, isFailing, isRestartPending, startsAfter, targetRevision } from "../facts/facts.ts";
import { healthOf, isAvailable, isFaulty, isSurelyFaulty, isUp } from "../facts/health.ts";
import { runningOperation } from "../facts/operations.ts";
import { isReloading } from "../facts/reloads.ts";
import { chooseCandidate, freshRoles, heirsOf, leadersOf, reviewCandidate } from "../facts/roles.ts";
import { type Hindrance, hindrance, noPodBefore, trouble, waitBecause, waitFor } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { isAway, isGoing, isMember, isStarted, isStaying } from "../record/life.ts";
import { awaiting, type GateFacts, type Intent, later, type Need, type Verdict } from "./intent.ts";
import { awaitsExitOf } from "./ordinals.ts";

// What the rest of the system needs in order to carry on without the subject.

const ON_TRIAL = hindrance("OnTrial", "is on trial");
const RESTARTING = hindrance("Restarting", "is restarting");
const RESIZING = hindrance("Resizing", "is being resized");

/**
 * Whether additions and removals go before this disruption. They themselves wait for an instance that is faulty, so
 * its cure cannot wait for them.
 */
function yields(facts: Facts, { disruption, subject }: Intent): boolean {
  return disruption !== "finishRestart" && disruption !== "remove" && !isSurelyFaulty(facts, subject);
}

function hindranceFrom(facts: GateFacts, other: Instance, yielding: boolean): Hindrance | undefined {
  if (isAway(other)) return undefined;
  if (isGoing(facts.record, other))
    return hindrance("BeingRemoved", `is being ${other.state === "active" ? "rebuilt" : "removed"}`);
  const { state, why } = healthOf(facts, other);
  if (state === "parked") return undefined;
  if (!isStarted(other)) return yielding || isMember(other) ? hindrance("BeingCreated", "is being created") : undefined;
  // A leaver only has to be up.
  if (state === "down" || (why && other.state === "active")) return why;
  const canLeave = other.state === "leaving" && !(other.exit?.replaced && facts.census.stranded);
  if (yielding && canLeave) return hindrance("BeingRemoved", "is being removed");
  if (yielding && other.trial) return ON_TRIAL;
  if (other.restart) return RESTARTING;
  if (isReloading(facts, other)) return hindrance("Reloading", "is reloading");
  return isResizing(facts, other) ? RESIZING : undefined;
}

function isResizing(facts: Facts, instance: Instance): boolean {
  const { resize } = instance;
  return resize !== undefined && !resize.failed && resize.revision === targetRevision(facts, instance);
}

/**
 * A fault that came with both a resize and a reload could be laid to neither. A resize that ends in this plan still
 * counts, so that the next one goes first however soon the reload has its answers.
 */
export const noResizeUnderWay: Need = (facts, { subject }) =>
  [subject, ...(facts.seen.record?.instances ?? [])].some((one) => isResizing(facts, one)) ? later() : undefined;

/** A resize, in turn, begins once the reload that is under way has been watched, unless it may be a cure. */
export const noReloadUnderWay: Need = (facts, { subject }) => {
  if (subject.resize || isSurelyFaulty(facts, subject)) return undefined;
  return facts.record.instances.some((one) => isReloading(facts, one)) ? later() : undefined;
};

/** Every other instance is available, and none is being created, removed, restarted, reloaded or resized. */
export const othersAvailable: Need = (facts, intent) => {
  const { subject } = intent;
  const yielding = yields(facts, intent);
  for (const other of facts.record.instances) {
    if (other === subject || awaitsExitOf(facts, other, subject)) continue;
    // A leaver that is handing over may make the subject leader at any moment, although it has just answered "follower".
    const handsOver = yielding && !subject.exit && other.exit && other.switchover;
    const why =
      hindranceFrom(facts, other, yielding) ?? (handsOver && hindrance("BeingRemoved", "is handing over its role"));
    if (!why) continue;
    // Nothing mends an instance that is due for a rebuild.
    const isStuck = subject.exit?.to === "rebuilt" && isFailing(facts, subject) && startsAfter(facts, other, subject);
    const behind = isStuck && hindrance("StartsInOrder", noPodBefore(subject));
    return later(waitFor(subject, other, behind || why));
  }
  return undefined;
};

/** While a pause is being made, nothing that works goes down: it would lose the work that the pause is to save. */
export const notPausing: Need = (facts, { subject }) => {
  if (facts.record.upgrade?.drain?.phase !== "pausing" || isSurelyFaulty(facts, subject)) return undefined;
  return later(waitBecause(subject, hindrance("NotDrained", facts.rollout.undrained ?? "the pause is not complete")));
};

/**
 * A removal waits for an assessment, which ends by itself. It would otherwise hand its data to an instance that may yet
 * be dropped, and which of two leavers goes first would hang on the clock.
 */
export const noTrialAssessed: Need = (facts, { subject }) => {
  const tried = isSurelyFaulty(facts, subject)
    ? undefined
    : facts.record.instances.find(({ trial }) => trial?.assessed);
  return tried && later(waitFor(subject, tried, ON_TRIAL));
};

/** Restarts and trials yield to a rebuild as to a removal, or whichever had its answers sooner would go first. */
export const rebuildsGoFirst: Need = (facts, intent) => {
  if (intent.subject.exit || !yields(facts, intent)) return undefined;
  const due = facts.record.instances.find(({ exit }) => exit?.to === "rebuilt");
  return due && later(waitFor(intent.subject, due, hindrance("BeingRemoved", "is rebuilt first")));
};

export const noRoleMoving: Need = ({ record, seen }, { subject }) => {
  // A hand-over that this plan calls off may have happened all the same. Once that is recorded, roles are asked again.
  const isCalledOff = ({ name, switchover }: Instance): boolean =>
    switchover !== undefined && name !== subject.name && !record.instances.find((one) => one.name === name)?.switchover;
  if (seen.record?.instances.some(isCalledOff)) return later();
  const running = runningOperation(record, "Switchover");
  return (
    running && later(waitBecause(subject, hindrance("OperationRunning", `Operation ${running.name} is moving a role`)))
  );
};

/** A Run goes before the disruptions that can wait, and none cuts its command short. */
export const noRunUnderWay: Need = (facts, { disruption, subject }) => {
  const run = runningOperation(facts.record, "Run");
  const urgent = disruption === "finishRestart" || isSurelyFaulty(facts, subject);
  if (!run || (urgent && !run.participants.some(({ task }) => task))) return undefined;
  return later(waitBecause(subject, hindrance("OperationRunning", `Operation ${run.name} is running`)));
};

/** It is not about to restart, nor on its way up. One that is failing may be what the command is for. */
export const notInTransit: Need = (facts, { subject }) => {
  if (isRestartPending(facts, subject)) return later(trouble(subject, RESTARTING));
  const starting = (subject.creating ?? subject.waking ?? subject.restart) && !isFailing(facts, subject);
  const { why } = healthOf(facts, subject);
  return why && (!isFaulty(facts, subject) || (starting && !isUp(facts, subject)))
    ? later(trouble(subject, why))
    : undefined;
};

/** A command that may have hurt one instance goes to no second that works. */
export const commandHasHurtNobody: Need<"run"> = (facts, { subject, earlier }) => {
  if (earlier.size === 0 || isSurelyFaulty(facts, subject)) return undefined;
  const hurt = facts.census.missed.find((one) => isStaying(one) && earlier.has(one.name));
  return awaiting(facts, subject, hurt) ?? answerAfresh(facts, subject, (other) => earlier.has(other.name));
};

/** One lost answer must not win an instance what only the faulty are allowed, so its hook has to fail for a few seconds. */
export const faultHasLasted: Need = (facts, { subject }) => {
  if (isReloading(facts, subject)) return later();
  const health = healthOf(facts, subject);
  if (health.state !== "unwell" || isSurelyFaulty(facts, subject)) return undefined;
  const checking = hindrance("Asking", "its health is being checked again", "timer");
  return later(health.inDoubt ? waitBecause(subject, checking) : trouble(subject, health.why));
};

export const othersAnswerAfresh: Need = (facts, { subject }) => answerAfresh(facts, subject, () => true);

/** Those of the others that `count` have passed `healthy` since the last disruption, and within the last seconds. */
export function answerAfresh(
  facts: Facts,
  subject: Instance,
  count: (other: Instance) => boolean,
): Verdict | undefined {
  if (!facts.workload.hooks.healthy) return undefined;
  const others = facts.record.instances.filter(
    (one) => one !== subject && one.state === "active" && isUp(facts, one) && count(one),
  );
  const answers = others.map(freshAnswers(facts, "healthy"));
  const questions = answers.map(({ question }) => question);
  if (answers.every(({ result }) => result?.ok)) return { go: "now", questions };
  return { ...later(waitBecause(subject, hindrance("Asking", "the others are being checked", "asking"))), questions };
}

/** `clusterHealthy` passes. Maintenance mode may be what fails it, so it is not asked once `beforeRestart` has begun. */
export const wholeIsHealthy: Need = (facts, { disruption, subject }) => {
  const { clusterHealthy, beforeRestart } = facts.workload.hooks;
  if (!clusterHealthy || !isAlive(facts, subject) || (disruption === "finishRestart" && beforeRestart))
    return undefined;
  const { result, obstacle, question } = freshAnswers(facts, "clusterHealthy")(subject);
  if (result?.ok) return { go: "now", questions: [question] };
  const fault = result ? lastWords(result) : obstacle;
  const why = fault
    ? hindrance("ClusterUnhealthy", `fails: ${fault}`)
    : hindrance("Asking", "is being checked", "asking");
  return { ...later(waitFor(subject, { name: "clusterHealthy" }, why)), questions: [question] };
};

/** It does not hold the last role, or nobody could take that over. */
export const roleHandedOver: Need = (facts, { subject }) => {
  const { hooks } = facts.workload;
  if (!hooks.switchover || !hooks.role || !isAlive(facts, subject)) return undefined;
  const { roles, waits, questions } = freshRoles(facts, subject.name, subject.switchover !== undefined);
  if (!roles) return { go: "later", waits, questions };
  const leaders = leadersOf(facts, roles, subject);
  if (leaders.includes(subject)) {
    const heirs = heirsOf(facts, subject, roles);
    // A restart that has begun does not yield, so it would end the new leader.
    const restarting = heirs.find((one) => isAvailable(facts, one) && isRestartPending(facts, one));
    if (restarting) return { ...later(waitFor(subject, restarting, RESTARTING)), questions };
    const heir = instanceNamed(facts, subject.switchover?.candidate);
    const candidate =
      heir && isStaying(heir) && isUp(facts, heir)
        ? reviewCandidate(facts, subject, roles, heir)
        : chooseCandidate(facts, subject, roles);
    if (candidate) return { go: "afterSwitchover", candidate, questions };
    // Neither a restart nor one answer that is late or lost shows that nobody could.
    const unproven = heirs.find((one) => !isSurelyFaulty(facts, one) || isComingBack(facts, one));
    return { ...(awaiting(facts, subject, unproven) ?? { go: "now" }), questions };
  }
  if (!subject.switchover || (leaders.length > 0 && !isActing(facts, subject))) return { go: "now", questions };
  return {
    ...later(waitBecause(subject, hindrance("RoleNotMoved", "nobody has taken its role yet", "transit"))),
    questions,
  };
};

function isComingBack(facts: Facts, one: Instance): boolean {
  return one.restart !== undefined && healthOf(facts, one).state === "down" && !isFailing(facts, one);
}

/** One that is down, or declared lost, has no role to hand over and adds nothing to the health of the whole. */
function isAlive(facts: Facts, subject: Instance): boolean {
  return isUp(facts, subject) && !subject.exit?.lost;
}

/** The members that stay are up. A drain may make them less than healthy, but it never makes them down. */
export const stayersAreUp: Need = (facts, { subject }) => {
  if (!isUp(facts, subject)) return undefined;
  const isDown = (one: Instance): boolean => isStaying(one) && one.membership === "joined" && !isUp(facts, one);
  return awaiting(facts, subject, facts.census.missedMembers.find(isDown));
};

/** A joiner counts towards the quorum before it runs, so it is added only where a majority stands without it. */
export const majorityStands: Need = (facts, { subject }) => {
  const missed = missedBesides(facts, subject);
  const majority = isMajorityWithout(facts, subject, missed);
  const first =
    missed.find((one) => one.exit && !isUp(facts, one)) ??
    missed.find((one) => (one.creating && isStaying(one)) || (!majority && !isGoing(facts.record, one)));
  if (!first || first.exit || !startsAfter(facts, first, subject)) return awaiting(facts, subject, first);
  const text = `is needed for a majority, and ${noPodBefore(subject)}`;
  return later(waitFor(subject, first, hindrance("StartsInOrder", text, "transit")));
};

/** That majority does not rest on a member that a new size may hurt, nor, at the hook, on an old answer. */
export const majorityIsSure: Need = (facts, { subject }) => {
  const counts = (one: Instance): boolean => isMember(one) && isAvailable(facts, one);
  const resizing = facts.record.instances.filter((one) => counts(one) && isResizing(facts, one));
  if (resizing[0] && !isMajorityWithout(facts, subject, [...missedBesides(facts, subject), ...resizing]))
    return later(waitFor(subject, resizing[0], RESIZING));
  return subject.join && answerAfresh(facts, subject, counts);
};

function missedBesides({ census }: GateFacts, joiner: Instance): Instance[] {
  return census.missedMembers.filter((one) => one !== joiner);
}

/** The joiner counts towards the whole, but neither it nor the `absent` members towards the majority. */
function isMajorityWithout({ census }: GateFacts, joiner: Instance, absent: readonly Instance[]): boolean {
  const members = census.members.size - Number(census.members.has(joiner));
  return members - absent.length > (members + 1) / 2;
}
