import type { Instance } from "../record/draft.ts";
import { answerOf, attemptAt, type Call, lastWords, prepare } from "./answers.ts";
import { type Declared, type Doubt, type Facts, type Health, livePodOf, podOf, setOf, spreadOf } from "./facts.ts";
import { type Hindrance, hindrance, type Question, type Remarks } from "./waits.ts";

export const TERMINATING = hindrance("Terminating", "is terminating", "transit");
/** So many attempts take three seconds. */
const LASTING_FAILURES = 6;
const AVAILABLE: Health = { state: "available" };

/** The health of each instance that is up, with the questions that keep it current. */
export function assessHealth(facts: Declared): Pick<Facts, "health"> & Remarks {
  const { minReadySeconds, hooks } = facts.workload;
  const questions: (Question | undefined)[] = [];
  const assess = (instance: Instance, readySince: number): Health => {
    if (instance.membership !== "joined") {
      const text = instance.membership === "left" ? "has left" : "has not joined";
      return { state: "unwell", why: hindrance("NotJoined", text), ...doubtAboutJoining(facts, instance) };
    }
    const dueAt = readySince + minReadySeconds * 1000;
    if (minReadySeconds > 0 && dueAt > facts.now) {
      questions.push({ dueAt });
      const text = `has not been Ready for ${minReadySeconds}s yet`;
      return { state: "unproven", why: hindrance("MinReadySeconds", text, "timer") };
    }
    if (!hooks.healthy) return AVAILABLE;
    const { result, obstacle, question } = answerOf(facts, "healthy", instance);
    questions.push(question);
    if (result?.ok) return AVAILABLE;
    const fault = result ? lastWords(result) : obstacle;
    if (!fault) return { state: "unproven", why: hindrance("Asking", "is being checked", "asking") };
    const why = hindrance("NotHealthy", `is not healthy (${fault})`);
    return { state: "unwell", why, inDoubt: result && result.failures < LASTING_FAILURES, unheard: result?.unheard };
  };
  const health = new Map<string, Health>();
  for (const instance of facts.record.instances) {
    const readySince = livePodOf(facts, instance)?.readySince;
    if (readySince !== undefined) health.set(instance.name, assess(instance, readySince));
  }
  return { health, questions };
}

/** An `afterJoin` hook whose answer is outstanding or lost may have made it a member that the others count on. */
function doubtAboutJoining(facts: Declared, instance: Instance): Doubt {
  const [hook, { name, afterJoin, membership, state }] = [facts.workload.hooks.afterJoin, instance];
  if (!hook || !afterJoin || membership !== "possible" || state !== "active") return {};
  const call: Call = { hook: "afterJoin", part: afterJoin.accepted ? "until" : "hook", subject: name };
  if ([hook, hook.until].some((probe) => probe && prepare(facts, call, probe, instance, "").obstacle)) return {};
  const { failures = 0, unheard } = attemptAt(facts, "afterJoin", name, call.part)?.result ?? {};
  return { inDoubt: failures < LASTING_FAILURES, unheard };
}

export function healthOf(facts: Facts, instance: Instance): Health {
  const up = facts.health.get(instance.name);
  if (up) return up;
  const parked = whyParked(facts, instance);
  if (parked) return { state: "parked", why: hindrance("Parked", `cannot run: ${parked}`, "hold") };
  return { state: "down", why: whyDown(facts, instance) };
}

export function isUp({ health }: Facts, { name }: Instance): boolean {
  return health.has(name);
}

export function isAvailable({ health }: Facts, { name }: Instance): boolean {
  return health.get(name) === AVAILABLE;
}

/** Down or unwell: unavailable for a fault of its own. */
export function isFaulty({ health }: Facts, { name }: Instance): boolean {
  return (health.get(name)?.state ?? "unwell") === "unwell";
}

/** Faulty in a way that neither one wrong answer nor pawl's own connection would explain. */
export function isSurelyFaulty(facts: Facts, instance: Instance): boolean {
  const health = facts.health.get(instance.name);
  return !health || (health.state === "unwell" && !health.inDoubt && !health.unheard);
}

/** Faulty, but one wrong answer or pawl's own connection may yet explain it. */
export function isSuspect(facts: Facts, instance: Instance): boolean {
  return isFaulty(facts, instance) && !isSurelyFaulty(facts, instance);
}

export function isAnyInDoubt({ health }: Facts): boolean {
  return [...health.values()].some((one) => one.state === "unwell" && one.inDoubt);
}

export function isParked(facts: Facts, instance: Instance): boolean {
  return !isUp(facts, instance) && whyParked(facts, instance) !== undefined;
}

/** It should be available, and is not. */
export function isMissed(facts: Facts, instance: Instance): boolean {
  return !isAvailable(facts, instance) && !isParked(facts, instance);
}

/** Its `healthy` hook has yet to answer, so nothing can be concluded about it. */
export function isBeingAsked({ health }: Facts, { name }: Instance): boolean {
  return health.get(name)?.why?.kind === "asking";
}

function whyDown(facts: Facts, instance: Instance): Hindrance {
  const [pod, set] = [podOf(facts, instance), setOf(facts, instance)];
  if (pod?.terminating) return TERMINATING;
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
