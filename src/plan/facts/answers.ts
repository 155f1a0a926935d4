import type { Action, HookCall } from "../../api/action.ts";
import {
  ACTING_HOOKS,
  HEALTH_INTERVAL_SECONDS,
  type HookName,
  PROBE_HOOKS,
  type Probe,
  type ProbeHookName,
  ROLE_INTERVAL_SECONDS,
} from "../../api/desired.ts";
import { digest, extend, own } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { keyOf, type Named } from "../../api/names.ts";
import type { Attempt, AttemptResult, ObservedWorkload } from "../../api/observed.ts";
import type { Task } from "../../api/record.ts";
import type { Instance } from "../record/draft.ts";
import { isMember, isStaying } from "../record/life.ts";
import { resultFor } from "./attempt.ts";
import { type Declared, instanceNamed, type Known, livePodOf, startsAfter } from "./facts.ts";
import { expandProbe, hookVariables } from "./variables.ts";
import type { Question } from "./waits.ts";

/** How often an answer is asked for again: while there is work, and while there is none. */
const BUSY_INTERVAL_MS = 5_000;
const IDLE_INTERVAL_MS = HEALTH_INTERVAL_SECONDS * 1000;
/** At rest, a health hook runs for at most this share of the time on all Pods together, but is never asked more rarely. */
const IDLE_SHARE = 0.01;
const LONGEST_INTERVAL_MS = 300_000;
/** The oldest answer on which an instance is taken down, if its hook took no time. */
const FRESH_MS = 15_000;
/** A slow hook rests for a multiple of its run time, which it takes from the system's processor, but not until it is stale. */
const REST = { times: 5, mostMs: 10_000 };
/** How long the first questions wait for a commit's objects to be applied. */
const APPLYING_MS = 1_000;
const SHOWN_OUTPUT = 300;

export type Call = Pick<HookCall, "hook" | "part" | "subject" | "accepted" | "candidate">;

export interface Answer {
  readonly result?: AttemptResult;
  /** Why the hook cannot run. */
  readonly obstacle?: string;
  readonly question?: Question;
}

const traitsOf = memoised((probe: Probe) => {
  const mentions = (name: string): boolean => JSON.stringify([probe.handler, probe.output]).includes(`$(${name})`);
  return { digest: digest(probe, 6), needsId: mentions("PAWL_MEMBER_ID"), needsHeirId: mentions("PAWL_CANDIDATE_ID") };
});

function hookKey(id: Named, { hook, part, subject }: Call): string {
  return `${keyOf(id)} ${hook}${part === "hook" ? "" : `.${part}`} ${subject}`;
}

export function resultOf({ id, observed }: Known, call: Call, token: string): AttemptResult | undefined {
  return resultFor(own(observed.attempts, hookKey(id, call)), token);
}

/** Changes whenever one of these Pods turns Ready, or ceases to be. */
const readinessOf = memoised((pods: ObservedWorkload["pods"]): string => {
  let [ready, latest] = [0, 0];
  for (const { readySince, terminating } of Object.values(pods))
    if (readySince !== undefined && !terminating) [ready, latest] = [ready + 1, Math.max(latest, readySince)];
  return `${ready} ${latest}`;
});

/**
 * An answer is about one Pod in one spell of readiness and between two reloads, as asked by one version of the hook.
 * A role, and the health of the whole, may also change with the readiness of any other Pod.
 */
export function answerToken(
  hook: ProbeHookName,
  probe: Probe,
  seen: ObservedWorkload,
  { name, reload }: Instance,
): string {
  const pod = own(seen.pods, name)?.terminating ? undefined : own(seen.pods, name);
  const token = `${traitsOf(probe).digest} ${pod?.uid} ${pod?.readySince} ${reload?.doneAt}`;
  if (hook === "role") return `${token} ${readinessOf(seen.pods)} ${pod?.ownRole}`;
  return hook === "clusterHealthy" ? `${token} ${readinessOf(seen.pods)}` : token;
}

export function hookAction(id: Named, about: Call, probe: Probe, host: string, token: string): Action {
  const { handler, timeoutSeconds, output, values } = probe;
  const call = extend(about, { host, handler, timeoutSeconds, output, values });
  return { key: hookKey(id, about), token, change: { type: "RunHook", workload: id, call } };
}

/** The end of a hook's output, on one line. */
export function lastWords(result: AttemptResult): string {
  const text = result.output.trim().replace(/\s+/g, " ");
  return text === "" ? "no output" : text.length > SHOWN_OUTPUT ? `…${text.slice(-SHOWN_OUTPUT)}` : text;
}

/** Each failure moves on to another peer, so that one bad peer cannot hold a hook up. */
export function peerFor(facts: Declared, subject: Instance, failures: number): string | undefined {
  const among = (fits: (one: Instance) => boolean): string | undefined => {
    const peers: string[] = [];
    for (const one of facts.record.instances) {
      const ready = one.membership === "joined" && livePodOf(facts, one)?.readySince !== undefined;
      if (one !== subject && ready && fits(one) && peers.push(one.name) > failures) break;
    }
    return peers[failures % peers.length];
  };
  return among(isStaying) ?? among(({ exit }) => !exit?.cleared);
}

/** Where a hook has no peer to run on, a member that could be one if Kubernetes did not wait for the subject first. */
export function peerBehind(facts: Declared, { runOn }: Probe, subject: Instance): Instance | undefined {
  if (runOn !== "Peer" || peerFor(facts, subject, 0) || livePodOf(facts, subject)?.readySince !== undefined)
    return undefined;
  return facts.record.instances.find((one) => isMember(one) && startsAfter(facts, one, subject));
}

/** The action that runs a hook once, or why there can be none. */
export function prepare(facts: Declared, call: Call, probe: Probe, subject: Instance, token: string): Answer {
  const onPeer = probe.runOn === "Peer";
  const self = livePodOf(facts, subject)?.running ? subject.name : undefined;
  const host = onPeer ? peerFor(facts, subject, resultOf(facts, call, token)?.failures ?? 0) : self;
  if (host === undefined) return { obstacle: onPeer ? "no other member is Ready" : `${subject.name} is not running` };
  const candidate = instanceNamed(facts, call.candidate);
  const { needsId, needsHeirId } = traitsOf(probe);
  const unnamed =
    (needsId && call.hook !== "memberId" ? awaitMemberId(facts, subject) : undefined) ??
    (needsHeirId && candidate ? awaitMemberId(facts, candidate) : undefined);
  if (unnamed) return unnamed;
  const expanded = expandProbe(probe, hookVariables(facts, subject, candidate));
  return { question: hookAction(facts.id, call, expanded, host, token) };
}

/** An instance whose `join` may have come to nothing may have no id at all. It is asked once, and not waited for. */
function awaitMemberId(facts: Declared, instance: Instance): Answer | undefined {
  if (!facts.workload.hooks.memberId || instance.memberId !== undefined || !isMember(instance)) return undefined;
  const unknown = `the memberId of ${instance.name} is not known yet`;
  if (instance.membership === "joined" || instance.join?.accepted) return { obstacle: unknown };
  const { result, obstacle, question } = answerOf(facts, "memberId", instance);
  return (result ? result.ok : obstacle === undefined) ? { obstacle: unknown, question } : undefined;
}

function idleInterval({ record, workload }: Declared, hook: ProbeHookName, last: AttemptResult): number {
  if (hook === "role") return (workload.roleIntervalSeconds ?? ROLE_INTERVAL_SECONDS) * 1000;
  if (workload.healthIntervalSeconds !== undefined) return workload.healthIntervalSeconds * 1000;
  const round = (last.finishedAt - last.startedAt) * (hook === "healthy" ? record.instances.length : 2);
  return Math.min(Math.max(IDLE_INTERVAL_MS, round / IDLE_SHARE), LONGEST_INTERVAL_MS);
}

function intervalOf(facts: Declared, hook: ProbeHookName, last: AttemptResult): number {
  const idle = idleInterval(facts, hook, last);
  return facts.record.progressAt === undefined ? idle : Math.min(idle, BUSY_INTERVAL_MS);
}

/** How often to ask. Only where the answer is `awaited` is a slow hook asked as often as a quick one. */
export interface Pace {
  readonly everyMs: number;
  readonly awaited?: boolean;
  /** An answer from before this time still counts, but is asked for again at once. */
  readonly changedAt?: number;
}

const BUSY_PACE: Pace = { everyMs: BUSY_INTERVAL_MS };

function restAfter({ record }: Declared, last: AttemptResult, pace: Pace | undefined): number {
  if (pace?.awaited || record.progressAt === undefined) return 0;
  return Math.min((last.finishedAt - last.startedAt) * REST.times, REST.mostMs);
}

/** When a hook is asked next. After a failure, that is left to the backoff that every action has. */
function nextAskedAt(
  facts: Declared,
  hook: ProbeHookName,
  last: AttemptResult | undefined,
  since: number,
  pace?: Pace,
): number {
  const { record, pendingObject, objectWait } = facts;
  // A gated StatefulSet has its new target only once it is applied, and no answer from before that would count.
  if (!last) return pendingObject && objectWait === "objects" ? (record.disruptedAt ?? 0) + APPLYING_MS : 0;
  if (!last.ok || last.startedAt < Math.max(since, pace?.changedAt ?? 0)) return 0;
  return last.finishedAt + Math.max(pace?.everyMs ?? intervalOf(facts, hook, last), restAfter(facts, last, pace));
}

/** The latest answer of an asking hook, however old, and the question that renews it. */
export function answerOf(facts: Declared, hook: ProbeHookName, subject: Instance, since = 0, pace?: Pace): Answer {
  const probe = facts.workload.hooks[hook];
  if (!probe) return {};
  const call: Call = { hook, part: "hook", subject: subject.name };
  const token = answerToken(hook, probe, facts.seen, subject);
  const result = resultOf(facts, call, token);
  const dueAt = nextAskedAt(facts, hook, result, since, pace);
  if (dueAt > facts.now) return { result, question: { dueAt } };
  const { obstacle, question } = prepare(facts, call, probe, subject, token);
  return { result, obstacle, question: withRiders(facts, hook, subject, question) };
}

/**
 * Hooks with one command share a run only if they are asked at the same moment. Once out of step they would stay so, and
 * a slow command would run side by side with itself. So each waits for the others' run, and takes them along on its own.
 */
function withRiders(facts: Declared, hook: ProbeHookName, subject: Instance, action?: Question): Question | undefined {
  const twins = twinsOf(facts.workload.hooks).get(hook) ?? [];
  const isAsked = subject.membership === "joined" && livePodOf(facts, subject)?.readySince !== undefined;
  if (twins.length === 0 || !isAsked || !action || !("change" in action)) return action;
  const riders = twins.flatMap(([name, probe]) => {
    // The other two are asked of every member anyway.
    if (name === "clusterHealthy") return [];
    const call: Call = { hook: name, part: "hook", subject: subject.name };
    const { question } = prepare(facts, call, probe, subject, answerToken(name, probe, facts.seen, subject));
    return question && "change" in question ? question : [];
  });
  return { action, riders, isHeld: twins.some(([name]) => attemptAt(facts, name, subject.name)?.running) };
}

/** For each hook that is asked again and again, the others that run the same command in the member's own Pod. */
const twinsOf = memoised((hooks: Declared["workload"]["hooks"]) => {
  const all = (["role", "healthy", "clusterHealthy"] as const).flatMap((name): [ProbeHookName, Probe][] => {
    const probe = hooks[name];
    return probe && probe.runOn !== "Peer" ? [[name, probe]] : [];
  });
  const runOf = ({ handler, timeoutSeconds }: Probe): string => JSON.stringify([handler, timeoutSeconds]);
  return new Map(
    all.map(([name, probe]) => [name, all.filter(([other, its]) => other !== name && runOf(its) === runOf(probe))]),
  );
});

/**
 * Gives only a fresh answer: one that was asked for after the last disruption ended, and is recent. A slow hook's answer
 * lasts longer by the time that it took. Otherwise it would expire while the next is on its way, and several slow hooks
 * might never all have an answer at once.
 */
export function freshAnswer(
  facts: Declared,
  hook: ProbeHookName,
  subject: Instance,
  { pace = BUSY_PACE, since = facts.record.disruptedAt ?? 0 }: { pace?: Pace; since?: number } = {},
): Answer {
  const { result, obstacle, question } = answerOf(facts, hook, subject, since, pace);
  const isStale = ({ ok, startedAt, finishedAt }: AttemptResult): boolean =>
    ok && (startedAt < since || facts.now - finishedAt > FRESH_MS + finishedAt - startedAt);
  return { result: result && isStale(result) ? undefined : result, obstacle, question };
}

const ACTING: readonly Call["hook"][] = [...ACTING_HOOKS, "run"];

export function attemptAt(
  { id, observed }: Known,
  hook: Call["hook"],
  subject: string,
  part: Call["part"] = "hook",
): Attempt | undefined {
  return own(observed.attempts, hookKey(id, { hook, part, subject }));
}

/** Whether a hook that changes something is under way for this instance. Its opposite must not overtake it. */
export function isActing(known: Known, { name }: Instance): boolean {
  return ACTING.some((hook) => attemptAt(known, hook, name)?.running);
}

/** What the hook said that has last failed for this instance, if that was after `since`. */
export function lastFailure(known: Known, name: string, since: number): string | undefined {
  const failures = [...PROBE_HOOKS, ...ACTING].flatMap((hook) => {
    // An `until` that says "not yet" tells less than the hook that failed to get it there.
    const results = [attemptAt(known, hook, name), attemptAt(known, hook, name, "until")].map((one) => one?.result);
    const result = results.find((one) => one && !one.ok && one.finishedAt >= since);
    return result ? { hook, result } : [];
  });
  const [last] = failures.sort((a, b) => b.result.finishedAt - a.result.finishedAt);
  return last && `the ${last.hook} hook of ${name} said: ${lastWords(last.result)}`;
}

export function taskToken(hook: Probe | undefined, task: Task): string {
  return `${task.since} ${hook && traitsOf(hook).digest}`;
}

/** How the last attempt at a task's hook ended, though the record may not say so yet. */
export function taskResult(facts: Declared, hook: HookName, { name }: Instance, task: Task): AttemptResult | undefined {
  return resultFor(attemptAt(facts, hook, name), taskToken(facts.workload.hooks[hook], task));
}
