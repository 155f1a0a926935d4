import { setImmediate as nextTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { tick } from "../../../src/model/tick.ts";
import { endAttempt } from "../../../src/plan/index.ts";
import { connect } from "./faulty-cluster.ts";
import { checkOrder } from "./order.ts";
import { HELD } from "./simulation.ts";

const TICK_MS = 1000;
const NEVER = new Promise(() => {});

/** Two hooks that run one command in one Pod. */
const isTwin = (a, b) => b && a.hook !== b.hook && a.host === b.host && isDeepStrictEqual(a.handler, b.handler);

/**
 * The commands of a scenario after `stepwise`, each of which is one move of pawl, of Kubernetes or of the clock. One pawl
 * process lives through them all, and everything that it remembers is plain data, so that the explorer can copy it.
 */
export class Stepper {
  attempts = new Map();
  /** How many milliseconds each slow hook takes. */
  durations = new Map();
  /** The slow hooks that have run, and whose answers are on their way. */
  inFlight = [];

  constructor(simulation) {
    this.simulation = simulation;
  }

  stepwise() {}

  /** pawl observes, plans and performs once. With `round killed 2`, it is killed as its second write lands. */
  async round(killed, lastWrite) {
    const { simulation } = this;
    const { desired, witness, state } = simulation;
    const [connection, writes, slow] = [connect(simulation), simulation.writes, new Map()];
    const { perform } = connection;
    connection.perform = (change) => {
      checkOrder(change, simulation, this.attempts);
      if (this.inFlight.some(({ action }) => isTwin(action.change.call, change.call)))
        throw new Error(`${change.call.hook} runs on ${change.call.host} beside another run of its command`);
      const outcome = perform(change);
      if (killed && simulation.writes - writes >= Number(lastWrite)) connection.dead = true;
      if (!this.durations.has(change.call?.hook)) return outcome;
      slow.set(change, outcome);
      return NEVER;
    };
    simulation.round = (simulation.round ?? 0) + 1;
    simulation.invariants.accept(desired);
    const { executor } = simulation.spawn(connection, this.attempts);
    const startedAt = state.now;
    const { plan, atRest, wakeAt } = await executor.round(desired, witness, HELD);
    // The model has done all its work by the next turn. Draining would wait for the slow hooks too.
    await (this.durations.size > 0 ? nextTurn() : executor.drain());
    // The executor keeps a broken invariant to itself until it is next called.
    await executor.wait(0, [AbortSignal.abort()]);
    for (const action of plan.lanes.flatMap(({ actions }) => actions.filter(({ change }) => slow.has(change)))) {
      const dueAt = startedAt + this.durations.get(action.change.call.hook);
      this.inFlight = [...this.inFlight, { action, outcome: await slow.get(action.change), startedAt, dueAt }];
    }
    Object.assign(this, { standing: plan.standing, atRest, wakeAt });
    if (killed) Object.assign(this, { attempts: new Map(), inFlight: [] });
  }

  /** An instance's kubelet and StatefulSet take a step, or else the controllers that all share. It takes no time. */
  tick(instance = "") {
    const { state, behaviour } = this.simulation;
    const now = state.now + 1;
    state.now = now - TICK_MS;
    const changed = tick(state, behaviour, instance);
    state.now = now;
    this.simulation.ticked();
    return changed;
  }

  /** Time passes, and nothing else happens. */
  idle(seconds) {
    this.simulation.state.now += Number.parseInt(seconds, 10) * 1000;
  }

  /** From now on the hook answers only after so many seconds, or at `answer`. */
  slow(hook, seconds = "40s") {
    this.durations.set(hook, Number.parseInt(seconds, 10) * 1000);
  }

  /** The slow hooks answer, and are quick from now on. */
  answer() {
    this.durations.clear();
    this.deliver(Number.POSITIVE_INFINITY);
  }

  deliver(until) {
    const { attempts, simulation } = this;
    for (const { action, outcome, startedAt } of this.inFlight.filter(({ dueAt }) => dueAt <= until)) {
      const attempt = endAttempt(attempts.get(action.key), action, outcome, startedAt, simulation.state.now);
      attempts.set(action.key, attempt);
      if (attempt.result.ok && action.step) simulation.steps.push({ ...action.step, round: until, at: until });
    }
    this.inFlight = this.inFlight.filter(({ dueAt }) => dueAt > until);
  }

  /** The clock goes on to when pawl has asked to be woken, or a slow hook answers, and pawl takes a round. */
  async wake() {
    const { state } = this.simulation;
    const next = Math.min(this.wakeAt, ...this.inFlight.map(({ dueAt }) => dueAt));
    if (this.atRest && Number.isFinite(next)) state.now = Math.max(state.now, next);
    this.deliver(state.now);
    await this.round();
  }

  /** All take turns until waiting is of no use, or for at most so many seconds. */
  async work(seconds = "3600s") {
    const { simulation } = this;
    const end = simulation.state.now + Number.parseInt(seconds, 10) * 1000;
    await this.round();
    while (simulation.state.now < end) {
      if (this.atRest && simulation.settles()) this.atRest = false;
      if (this.atRest && !this.standing.moving) return;
      await this.wake();
    }
  }
}
