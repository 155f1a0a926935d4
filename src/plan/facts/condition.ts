import type { AttemptResult } from "../../api/observed.ts";
import type { Instance } from "../record/draft.ts";
import { isAway, isGoing, isMember, isStarted } from "../record/life.ts";
import { type Answer, answerOf, attemptAt, type Call, lastWords, prepare } from "./answers.ts";
import {
  type Condition,
  type Declared,
  type Facts,
  isFailing,
  isResting,
  livePodOf,
  podOf,
  setOf,
  spreadOf,
} from "./facts.ts";
import { type Hindrance, hindrance, type Question, type Remarks } from "./waits.ts";

export const TERMINATING = hindrance("Terminating", "is terminating", "transit");
/** How long a hook has to fail before that counts as a fault of the instance. */
const LASTING_MS = 3_000;
/** How long a Pod may take to turn Ready before that counts as a fault. */
const STARTING_MS = 60_000;
const AVAILABLE: Condition = { is: "available" };

/** The condition of each instance that is up, with the questions that keep it current. */
export function assessConditions(facts: Declared): Pick<Facts, "conditions"> & Remarks {
  const { minReadySeconds, hooks } = facts.workload;
  const questions: (Question | undefined)[] = [];
  const assess = (instance: Instance, readySince: number): Condition => {
    if (instance.membership !== "joined") return notJoined(facts, instance);
    const dueAt = readySince + minReadySeconds * 1000;
    if (minReadySeconds > 0 && dueAt > facts.now) {
      questions.push({ dueAt });
      const text = `has not been Ready for ${minReadySeconds}s yet`;
      return { is: "checking", why: hindrance("MinReadySeconds", text, "timer") };
    }
    if (!hooks.healthy) return AVAILABLE;
    const { result, obstacle, question } = answerOf(facts, "healthy", instance);
    questions.push(question);
    if (result?.ok) return AVAILABLE;
    const fault = result ? lastWords(result) : obstacle;
    if (!fault) return { is: "checking", why: hindrance("Asking", "is being checked", "asking") };
    const why = hindrance("NotHealthy", `is not healthy (${fault})`);
    return result ? afterFailure(result, why) : { is: "failed", why };
  };
  const conditions = new Map<string, Condition>();
  for (const instance of facts.record.instances) {
    const readySince = livePodOf(facts, instance)?.readySince;
    if (readySince !== undefined) conditions.set(instance.name, assess(instance, readySince));
    else questions.push(askWhyUnready(facts, instance).question);
  }
  return { conditions, questions };
}

/** The answer decides nothing: it only words the wait. */
function askWhyUnready(facts: Declared, instance: Instance): Answer {
  const isAsked = facts.workload.hooks.healthy?.whileUnready && livePodOf(facts, instance)?.running;
  return isAsked ? answerOf(facts, "healthy", instance) : {};
}

/** One wrong answer must not win an instance the first place in the queue, and neither must pawl's own connection. */
export function afterFailure(result: AttemptResult | undefined, why: Hindrance): Condition {
  const inDoubt = result?.failingSince === undefined || result.finishedAt - result.failingSince < LASTING_MS;
  return inDoubt || result.unheard ? { is: "checking", why, inDoubt } : { is: "failed", why };
}

/** An `afterJoin` hook whose answer is outstanding or lost may have made it a member that the others count on. */
function notJoined(facts: Declared, instance: Instance): Condition {
  const [hook, { name, afterJoin, membership, state }] = [facts.workload.hooks.afterJoin, instance];
  const why = hindrance("NotJoined", membership === "left" ? "has left" : "has not joined");
  if (!hook || !afterJoin || membership !== "possible" || state !== "active") return { is: "failed", why };
  const call: Call = { hook: "afterJoin", part: afterJoin.accepted ? "until" : "hook", subject: name };
  const cannotRun = [hook, hook.until].some((probe) => probe && prepare(facts, call, probe, instance, "").obstacle);
  return cannotRun ? { is: "failed", why } : afterFailure(attemptAt(facts, "afterJoin", name, call.part)?.result, why);
}

export function conditionOf(facts: Facts, instance: Instance): Condition {
  const up = facts.conditions.get(instance.name);
  if (up) return up;
  const parked = whyParked(facts, instance);
  if (parked) return { is: "parked", why: hindrance("Parked", `cannot run: ${parked}`, "hold") };
  const why = whyDown(facts, instance);
  if (isResting(facts, instance) || why.code === "DriftReported") return { is: "stopped", why };
  const isLate = (startedBy(facts, instance) ?? Number.POSITIVE_INFINITY) <= facts.now;
  return { is: isFailing(facts, instance) || isLate ? "failed" : "starting", why };
}

/** When its Pod stops counting as `starting`. The time begins with the Pod, however long the last one takes to end. */
export function startedBy(facts: Facts, instance: Instance): number | undefined {
  const pod = livePodOf(facts, instance);
  return pod && pod.createdAt + STARTING_MS;
}

export function isUp({ conditions }: Facts, { name }: Instance): boolean {
  return conditions.has(name);
}

export function isAvailable({ conditions }: Facts, { name }: Instance): boolean {
  return conditions.get(name) === AVAILABLE;
}

export function hasFailed(facts: Facts, instance: Instance): boolean {
  return conditionOf(facts, instance).is === "failed";
}

/** It is known not to serve, whatever the reason: it is neither available nor being checked. */
export function isOut({ conditions }: Facts, { name }: Instance): boolean {
  return (conditions.get(name)?.is ?? "failed") === "failed";
}

/** It is down because it has no node to run on, and the others do not wait for it. `whyParked` has the cases. */
export function isParked(facts: Facts, instance: Instance): boolean {
  return !isUp(facts, instance) && whyParked(facts, instance) !== undefined;
}

/** It should be available, and is not. */
export function isMissed(facts: Facts, instance: Instance): boolean {
  return !isAvailable(facts, instance) && !isParked(facts, instance);
}

/** Why the others cannot count on a member. One that is due to leave only has to be up. */
export function whyAbsent(facts: Facts, one: Instance): Hindrance | undefined {
  if (isAway(one)) return undefined;
  if (isGoing(facts.record, one))
    return hindrance("BeingRemoved", `is being ${one.state === "active" ? "rebuilt" : "removed"}`);
  const counts = (isStarted(one) || isMember(one)) && !isParked(facts, one);
  return counts && (one.state === "active" || !isUp(facts, one)) ? conditionOf(facts, one).why : undefined;
}

/** Its `healthy` hook has yet to answer, so nothing can be concluded about it. */
export function isBeingAsked({ conditions }: Facts, { name }: Instance): boolean {
  return conditions.get(name)?.why?.kind === "asking";
}

/**
 * Why an instance has no Ready Pod. The first cause that applies gives the code. `set` is the instance's StatefulSet,
 * and its `problem` is the controller's `FailedCreate` Event, as when a quota or an admission policy refuses the Pod.
 */
function whyDown(facts: Facts, instance: Instance): Hindrance {
  const [pod, set] = [podOf(facts, instance), setOf(facts, instance)];
  if (pod?.terminating) return TERMINATING;
  const { result } = askWhyUnready(facts, instance);
  if (result && !result.ok && !result.unheard) return hindrance("NotReady", `is not ready (${lastWords(result)})`);
  if (pod?.problem) return hindrance("NotReady", `is not ready (${pod.problem})`);
  if (!pod && set?.problem) return hindrance("NoPod", `has no Pod (${set.problem})`);
  if (pod || (set && set.replicas > 0)) return hindrance("Starting", "is not ready", "transit");
  const drifted = facts.policy.drift === "report" && !instance.creating && !instance.waking;
  if (drifted) return hindrance("DriftReported", "was stopped or deleted by someone else", "hold");
  return hindrance("NotStarted", "has not started");
}

function whyParked(facts: Facts, instance: Instance): string | undefined {
  if (instance.daemon) {
    const node = facts.nodes?.get(instance.node ?? "");
    if (node && !node.ready) return `node ${node.name} is not ready`;
    // A cordon does not keep a Daemon instance away, so one that pawl has taken down there is waited for.
    return node?.cordoned && !instance.restart?.before ? `node ${node.name} is cordoned` : undefined;
  }
  // A member that the others count on is missed whatever the cause: one more down could cost the quorum.
  const counted = instance.membership === "joined" || (instance.membership === "possible" && facts.workload.hooks.join);
  const spread = counted || podOf(facts, instance)?.node !== undefined ? undefined : spreadOf(facts, instance);
  return spread && facts.emptySpreads.has(spread) ? `spread ${spread.name} has no node` : undefined;
}
