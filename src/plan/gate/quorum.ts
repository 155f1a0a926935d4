import { freshAnswer, isActing, lastWords } from "../facts/answers.ts";
import { conditionOf, isOut, isUp, whyAbsent } from "../facts/condition.ts";
import { awaitsExitOf } from "../facts/exits.ts";
import { type Facts, instanceNamed, isFailing, startsAfter } from "../facts/facts.ts";
import { chooseCandidate, freshRoles, heirsOf, leadersOf, reviewCandidate } from "../facts/roles.ts";
import { hindrance, noPodBefore, waitBecause, waitFor } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { isGoing, isStaying } from "../record/life.ts";
import { awaiting, later, type Need, standAside, type Verdict } from "./need.ts";

// What the rest of the system needs in order to carry on without the subject.

/** Every other member is available, and none is on its way out. */
export const othersAvailable: Need = (facts, { subject }) => {
  for (const other of facts.record.instances) {
    const why = other !== subject && whyAbsent(facts, other);
    if (!why || awaitsExitOf(facts, other, subject)) continue;
    if (isGoing(facts.record, other)) return standAside(waitFor(subject, other, why));
    // The other would come up once the subject did, but nothing mends an instance that is due for a rebuild.
    const isStuck = subject.exit?.to === "rebuilt" && isFailing(facts, subject) && startsAfter(facts, other, subject);
    return isStuck
      ? later(waitFor(subject, other, hindrance("StartsInOrder", noPodBefore(subject))))
      : awaiting(facts, subject, other);
  }
  return undefined;
};

/** An instance counts as available on its last answer, however old. Before another goes down, that is asked again. */
export const othersAnswerAfresh: Need = (facts, { subject }) => answerAfresh(facts, subject, () => true);

/** Those of the others that `count` have a fresh answer from `healthy`, and it is a pass. */
export function answerAfresh(
  facts: Facts,
  subject: Instance,
  count: (other: Instance) => boolean,
  since = facts.record.disruptedAt ?? 0,
): Verdict | undefined {
  if (!facts.workload.hooks.healthy) return undefined;
  const others = facts.record.instances.filter(
    (one) => one !== subject && one.state === "active" && isUp(facts, one) && count(one),
  );
  const answers = others.map((one) => freshAnswer(facts, "healthy", one, { since }));
  const questions = answers.map(({ question }) => question);
  if (answers.every(({ result }) => result?.ok)) return { go: "now", questions };
  return { ...later(waitBecause(subject, hindrance("Asking", "the others are being checked", "asking"))), questions };
}

/** `clusterHealthy` passes. */
export const wholeIsHealthy: Need = (facts, { subject }) => {
  if (!facts.workload.hooks.clusterHealthy || !isAlive(facts, subject)) return undefined;
  const { result, obstacle, question } = freshAnswer(facts, "clusterHealthy", subject);
  if (result?.ok) return { go: "now", questions: [question] };
  const fault = result ? lastWords(result) : obstacle;
  const why = fault
    ? hindrance("ClusterUnhealthy", `fails: ${fault}`)
    : hindrance("Asking", "is being checked", "asking");
  return { ...later(waitFor(subject, { name: "clusterHealthy" }, why)), questions: [question] };
};

/** The subject is not the leader and is not about to be, or no other member could take over. */
export const roleHandedOver: Need = (facts, { subject }) => {
  const { hooks } = facts.workload;
  if (!hooks.switchover || !hooks.role || !isAlive(facts, subject)) return undefined;
  // A job that this one has overtaken may make the subject leader at any moment, though it has just answered "follower".
  const overtaken = facts.record.instances.find(({ switchover }) => switchover?.candidate === subject.name);
  if (overtaken) {
    const why = hindrance("Queued", "is handing its role over", "timer");
    return { go: "afterCallingOff", subject: overtaken, waits: [waitFor(subject, overtaken, why)] };
  }
  const { roles, waits, questions } = freshRoles(facts, subject.name, subject.switchover !== undefined);
  if (!roles) return { go: "later", waits, questions };
  const leaders = leadersOf(facts, roles, subject);
  if (leaders.includes(subject)) {
    const chosen = instanceNamed(facts, subject.switchover?.candidate);
    const candidate =
      chosen && isStaying(chosen) && isUp(facts, chosen)
        ? reviewCandidate(facts, subject, roles, chosen)
        : chooseCandidate(facts, subject, roles);
    if (candidate) return { go: "afterSwitchover", subject, candidate, questions };
    // A member that is being checked, or is coming back from pawl's own restart, may be able to take over in a moment.
    const isNearlyBack = (one: Instance): boolean =>
      !isOut(facts, one) || (one.restart !== undefined && conditionOf(facts, one).is === "starting");
    return {
      ...(awaiting(facts, subject, heirsOf(facts, subject, roles).find(isNearlyBack)) ?? { go: "now" }),
      questions,
    };
  }
  if (!subject.switchover || (leaders.length > 0 && !isActing(facts, subject))) return { go: "now", questions };
  const why = hindrance("RoleNotMoved", "nobody has taken its role yet", "transit");
  return { ...later(waitBecause(subject, why)), questions };
};

/** One that is down, or declared lost, has no role to hand over and adds nothing to the health of the whole. */
function isAlive(facts: Facts, subject: Instance): boolean {
  return isUp(facts, subject) && !subject.exit?.lost;
}

/** What the others, the whole and the subject's role have to allow before an instance that is up goes down. */
export const QUORUM = [othersAvailable, othersAnswerAfresh, wholeIsHealthy, roleHandedOver];

/** The members that stay are up. A drain may make them less than healthy, but it never makes them down. */
export const stayersAreUp: Need = (facts, { subject }) => {
  if (!isUp(facts, subject)) return undefined;
  const isDown = (one: Instance): boolean => isStaying(one) && one.membership === "joined" && !isUp(facts, one);
  return awaiting(facts, subject, facts.census.missedMembers.find(isDown));
};
