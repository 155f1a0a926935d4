import { setImmediate as nextTurn } from "node:timers/promises";
import pMap from "p-map";
import type { Action } from "../../api/action.ts";
import type { Cluster, Outcome } from "../../api/cluster.ts";
import { type Desired, PROBE_HOOKS } from "../../api/desired.ts";
import { messageOf } from "../../api/failure.ts";
import type { Attempt, ClusterView, Observed, Witness } from "../../api/observed.ts";
import type { Lane, Plan } from "../../api/plan.ts";
import { beginAttempt, endAttempt, plan } from "../../plan/index.ts";
import { withGeneratedValues } from "./generated.ts";
import { Throttle } from "./throttle.ts";
import { atMost, type Signals, sleep, Wakeup } from "./wakeup.ts";

/** Far beyond the engine's longest backoff, so that forgetting an attempt hastens no retry. */
const ATTEMPT_LIFETIME = 3_600_000;
/** A lane of a thousand objects must leave room in the connection pool for the other lanes. */
const LANE_WIDTH = 24;
const LONGEST_BREATH = 1000;
/** Beside one lane that has outlasted a round, and whose end cuts it short. Rounds over many objects would starve it. */
const LONGEST_BUSY_BREATH = 5000;

export interface Round {
  readonly view: ClusterView;
  readonly observed: Observed;
  readonly plan: Plan;
  /** The plan has no actions, and nothing was in flight while it was made. */
  readonly atRest: boolean;
  /** Something was in flight or has been started, so another round follows with no help from the cluster. */
  readonly working: boolean;
  /** The plan has writes, which were left alone because no Lease is held. */
  readonly needsLease: boolean;
  readonly wakeAt: number;
}

export interface Ended {
  readonly action: Action;
  readonly outcome: Outcome;
  /** False also for a hook that ran and printed something other than what was asked for. */
  readonly ok: boolean;
}

/** Observes, plans and performs. It decides nothing but when an action of the plan may start. */
export class Executor {
  readonly #cluster: Cluster;
  readonly #onEnded: (ended: Ended) => void;
  readonly #attempts: Map<string, Attempt>;
  readonly #busyLanes = new Set<string>();
  /** What is in flight, and whether it may change anything. */
  readonly #work = new Map<Promise<void>, { readonly writes: boolean }>();
  readonly #throttle = new Throttle();
  readonly #wakeup = new Wakeup();
  #fault: { readonly error: unknown } | undefined;
  /** Writes cause a stream of changes, and planning after each would take the processor from them. */
  #breath = 0;

  /** `attempts` is all that it remembers between rounds, by the key of each action. */
  constructor(cluster: Cluster, onEnded: (ended: Ended) => void = () => {}, attempts = new Map<string, Attempt>()) {
    this.#attempts = attempts;
    this.#cluster = cluster;
    this.#onEnded = onEnded;
  }

  /**
   * Plans once and starts what may start, without waiting for it. `lost` is the Lease's signal: with none, only
   * hooks that ask are run, and once it has aborted nothing is.
   */
  async round(desired: Desired, witness: Witness, lost?: AbortSignal): Promise<Round> {
    this.#throwFault();
    this.forgetWake();
    const began = this.#cluster.now();
    this.#forgetOldAttempts(began);
    // Taken before the observation, which need not show a write that ends while it is being made.
    const stale = new Set(this.#busyLanes);
    const wasWorking = this.#work.size > 0;
    const attempts = Object.fromEntries(this.#attempts);
    const view = await this.#cluster.observe(desired);
    const observed = { ...view, attempts, witness };
    const now = this.#cluster.now();
    const planned = plan(desired, observed, now);

    const lanes = [...planned.budgetLanes, ...planned.lanes].filter((lane) => lane.first || lane.actions.length > 0);
    const staleGroups = new Set(planned.lanes.flatMap(({ key, group }) => (group && stale.has(key) ? group : [])));
    this.#throttle.keepOnly(new Set([...stale, ...lanes.map((lane) => lane.key)]));
    let wakeAt = planned.wakeAt ?? Number.POSITIVE_INFINITY;
    let needsLease = false;
    for (const lane of lanes) {
      if (stale.has(lane.key) || staleGroups.has(lane.group ?? "") || lost?.aborted) continue;
      if (!lost && (lane.first || !lane.actions.every(isProbe))) {
        needsLease = true;
        continue;
      }
      const heldUntil = this.#throttle.admit(lane, now);
      if (heldUntil === undefined) this.#start(lane, desired, lost);
      else wakeAt = Math.min(wakeAt, heldUntil);
    }
    const isBusyAlone = this.#busyLanes.size === 1 && stale.size === 1;
    this.#breath = Math.min(4 * (this.#cluster.now() - began), isBusyAlone ? LONGEST_BUSY_BREATH : LONGEST_BREATH);
    const working = wasWorking || this.#work.size > 0;
    return { view, observed, plan: planned, atRest: !working && lanes.length === 0, working, needsLease, wakeAt };
  }

  /** Closes and opens the disruption budgets as this policy wants them, and writes nothing else. */
  async settleBudgets(desired: Desired, witness: Witness, lost: AbortSignal): Promise<void> {
    const observed = {
      ...(await this.#cluster.observe(desired)),
      attempts: Object.fromEntries(this.#attempts),
      witness,
    };
    const { budgetLanes } = plan(desired, observed, this.#cluster.now());
    await Promise.all(budgetLanes.map((lane) => this.#runLane(lane, desired, lost)));
  }

  /** Returns when another round is worthwhile: work has ended, the cluster has changed, or `until` has come. */
  async wait(until: number, signals: Signals = []): Promise<void> {
    // The model finishes its work within this turn, so its clock never jumps over an action.
    await nextTurn();
    await this.#letLanesWork();
    await this.#wakeup.during(signals, async (woken) => {
      const breath = this.#work.size > 0 ? this.#breath : Math.min(this.#breath, until - this.#cluster.now());
      if (breath > 0) await sleep(breath, woken);
      if (!woken.aborted) await this.#cluster.waitForChange(until, woken);
    });
    this.#throwFault();
  }

  /** Like `wait`, but in real time and without asking the cluster. */
  idle(milliseconds: number, signals: Signals): Promise<void> {
    return this.#wakeup.during(signals, (woken) => sleep(milliseconds, woken));
  }

  /** Ends the present or the next `wait`, because something other than the cluster has changed. */
  wake(): void {
    this.#wakeup.ring();
  }

  forgetWake(): void {
    this.#wakeup.reset();
  }

  /** Returns once nothing is in flight. */
  async drain(): Promise<void> {
    while (this.#work.size > 0) await Promise.all(this.#work.keys());
  }

  /** Returns once all that is in flight now has ended, hooks that only ask apart. */
  async finishWrites(): Promise<void> {
    await Promise.all([...this.#work].filter(([, { writes }]) => writes).map(([work]) => work));
  }

  /** With many lanes, one has always just ended, and rounds would follow each other with no time between. */
  async #letLanesWork(): Promise<void> {
    if (this.#busyLanes.size > 1 && this.#breath > 0) await atMost(this.#breath, this.finishWrites());
  }

  #start(lane: Lane, desired: Desired, lost: AbortSignal | undefined): void {
    this.#busyLanes.add(lane.key);
    this.#track(
      this.#runLane(lane, desired, lost).finally(() => this.#busyLanes.delete(lane.key)),
      true,
    );
  }

  async #runLane(lane: Lane, desired: Desired, lost: AbortSignal | undefined): Promise<void> {
    const perform = async (action: Action): Promise<boolean> => {
      if (lost?.aborted || this.#fault) return false;
      const { outcome, ok } = await this.#perform(action, desired);
      if (outcome.status === "conflict") this.#throttle.conflicted(lane.key);
      return ok;
    };
    if (lane.first && !(await perform(lane.first))) return;
    for (const hook of lane.actions.filter(isHook)) {
      if (!this.#attempts.get(hook.key)?.running) this.#track(perform(hook), !isProbe(hook));
    }
    const writes = lane.actions.filter((action) => !isHook(action));
    await pMap(writes, perform, { concurrency: LANE_WIDTH });
  }

  async #perform(action: Action, desired: Desired): Promise<Ended> {
    const startedAt = this.#cluster.now();
    this.#attempts.set(action.key, beginAttempt(this.#attempts.get(action.key), action, startedAt));
    let outcome: Outcome;
    try {
      const drawing = withGeneratedValues(action.change, desired);
      const change = drawing ? await drawing : action.change;
      outcome = "status" in change ? change : await this.#cluster.perform(change);
    } catch (error) {
      this.#fault ??= { error };
      outcome = { status: "failed", output: messageOf(error) };
    }
    const attempt = endAttempt(this.#attempts.get(action.key), action, outcome, startedAt, this.#cluster.now());
    if (attempt) this.#attempts.set(action.key, attempt);
    else this.#attempts.delete(action.key);
    const ended = { action, outcome, ok: outcome.status === "done" && attempt?.result?.ok !== false };
    this.#onEnded(ended);
    return ended;
  }

  #track(work: Promise<unknown>, writes: boolean): void {
    const tracked: Promise<void> = work
      .catch((error: unknown) => {
        this.#fault ??= { error };
      })
      .then(() => {
        this.#work.delete(tracked);
        this.#wakeup.ring();
      });
    this.#work.set(tracked, { writes });
  }

  #throwFault(): void {
    const fault = this.#fault;
    this.#fault = undefined;
    if (fault) throw fault.error;
  }

  #forgetOldAttempts(now: number): void {
    for (const [key, { running, result }] of this.#attempts) {
      if (!running && now - (result?.finishedAt ?? 0) > ATTEMPT_LIFETIME) this.#attempts.delete(key);
    }
  }
}

function isHook(action: Action): boolean {
  return action.change.type === "RunHook";
}

function isProbe({ change }: Action): boolean {
  return change.type === "RunHook" && PROBE_HOOKS.some((hook) => hook === change.call.hook);
}
