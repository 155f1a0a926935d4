import type { Cluster, Lease } from "../../api/cluster.ts";
import { Failure, messageOf } from "../../api/failure.ts";
import { GitFailure } from "../../git/index.ts";
import { sleep, Wakeup } from "../cluster/wakeup.ts";
import type { Listener } from "../events.ts";
import type { Journal } from "../publish/journal.ts";
import type { Reconciler } from "../run/reconciler.ts";
import { isSettled } from "../run/verdict.ts";
import type { Log } from "./log.ts";
import type { Metrics } from "./metrics.ts";
import type { Routes } from "./server.ts";

const STANDBY_TIME = 1000;
const SUCCESSION_TIME = 2.5 * STANDBY_TIME;
const RETRY_TIME = 2000;
/** A loop that has not come round this long after it was due is stuck, and the process should be restarted. */
const STUCK_TIME = 600_000;

export interface Rhythm {
  readonly poll: number;
  readonly driftInterval: number;
  readonly signal: AbortSignal;
}

interface Parts {
  readonly cluster: Cluster;
  readonly reconciler: Reconciler;
  readonly journal: Journal;
  readonly listener: Listener;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly options: Rhythm;

  readonly simulated: boolean;
}

/** Stands by, leads, and stands by again, until it is told to stop. */
export class Daemon implements Routes {
  readonly #parts: Parts;
  readonly #push = new Wakeup();
  #role: "starting" | "standby" | "leader" = "starting";
  #clusterTrouble: string | undefined;
  #heartbeat = Date.now();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get leads(): boolean {
    return this.#role === "leader";
  }

  health(): string | undefined {
    const overdue = Date.now() - this.#heartbeat - this.#parts.options.driftInterval;
    return overdue > STUCK_TIME ? "the loop is stuck" : undefined;
  }

  readiness(): string | undefined {
    if (this.#role === "starting") return "starting";
    if (this.#clusterTrouble !== undefined) return "the cluster cannot be used";
    return this.#role === "standby" || this.#parts.reconciler.target ? undefined : "no commit has been read";
  }

  metrics(): Promise<string> {
    return this.#parts.metrics.text();
  }

  pushed(): "leader" | "standby" {
    this.#push.ring();
    this.#parts.metrics.webhooks.inc();
    return this.#role === "leader" ? "leader" : "standby";
  }

  async run(): Promise<void> {
    const { reconciler, options, log } = this.#parts;
    await this.#start();
    while (!options.signal.aborted) {
      const lease = await this.#standBy();
      if (!lease) return;
      this.#become("leader");
      try {
        await this.#lead(lease);
      } finally {
        await this.#guarded(() => reconciler.resign());
        this.#become("standby");
      }
      if (lease.lost.aborted && !options.signal.aborted) log.warn("the Lease was lost; writing has stopped");
      if (options.signal.aborted && reconciler.keepsBudgetsClosed) await this.#guarded(() => this.#part());
    }
  }

  /** If no standby takes the Lease, nobody would open a budget for a drain. */
  async #part(): Promise<void> {
    const { reconciler, log } = this.#parts;
    await sleep(SUCCESSION_TIME);
    if (await reconciler.liftProtection()) log.info("no standby has taken over, so drains are no longer held back");
  }

  /** What is wrong with the flags ends the process at once. An outage of git does not. */
  async #start(): Promise<void> {
    const { reconciler, journal } = this.#parts;
    try {
      // In this order, or a first status that another replica pushed meanwhile would seem to be another cluster's.
      await journal.read().finally(() => reconciler.meetCluster());
      await reconciler.follow();
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
      if (this.#parts.options.signal.aborted) return;
      if (error.problem !== "unreachable" && reconciler.accepted === undefined) throw error;
      await this.#weather(error);
    }
  }

  /** A standby keeps reading git, so that it can take over during an outage. */
  async #standBy(): Promise<Lease | undefined> {
    const { reconciler, options, log } = this.#parts;
    let holder: string | undefined;
    let polledAt = Date.now();
    while (!options.signal.aborted) {
      const lease = await this.#guarded(() => reconciler.lead(options.signal));
      if (lease && !("heldBy" in lease)) return lease;
      if (lease && lease.heldBy !== holder) {
        holder = lease.heldBy;
        this.#become("standby");
        log.info({ holder }, "standing by");
      }
      if (Date.now() - polledAt >= options.poll) {
        polledAt = Date.now();
        await this.#guarded(() => reconciler.meetCluster());
        if (this.#clusterTrouble === undefined) await this.#look(false);
      }
      await sleep(STANDBY_TIME, options.signal);
    }
    return undefined;
  }

  async #lead(lease: Lease): Promise<void> {
    const { reconciler, options, log } = this.#parts;
    log.info("leading");
    const leads = () => !lease.lost.aborted && !options.signal.aborted;
    await this.#guarded(() => reconciler.meetCluster());
    if (this.#clusterTrouble !== undefined) return sleep(RETRY_TIME, options.signal);
    // Not left to the poller: no write may come before the branch's binding has been checked afresh.
    await this.#look(true);

    const term = new AbortController();
    const polling = this.#poll(term.signal);
    try {
      while (leads()) {
        reconciler.checkBinding();
        if (!(await this.#passAndWait())) await reconciler.idle(RETRY_TIME, options.signal);
      }
    } finally {
      term.abort();
      // A poll that outlived its term could overlap the next term's.
      if (!options.signal.aborted) await polling;
    }
  }

  /** False if the cluster could not be used. */
  async #passAndWait(): Promise<boolean> {
    const { cluster, reconciler, options, simulated } = this.#parts;
    const { driftInterval, signal } = options;
    const pass = await this.#guarded(() => reconciler.pass());
    if (this.#clusterTrouble !== undefined) return false;
    await this.#guarded(() =>
      // The model's clock jumps to any time that is waited for, so at rest it would spin.
      !pass?.round || (simulated && isSettled(pass))
        ? reconciler.idle(driftInterval, signal)
        : reconciler.wait(Math.min(pass.round.wakeAt, cluster.now() + driftInterval), signal),
    );
    return this.#clusterTrouble === undefined;
  }

  /** Beside the loop and never in it, so that a slow git holds up no rollout. */
  async #poll(over: AbortSignal): Promise<void> {
    const { options } = this.#parts;
    let branchReadAt = Date.now();
    for (;;) {
      await this.#push.during([over], (woken) => sleep(options.poll, woken));
      if (over.aborted) return;
      this.#push.reset();
      const branchIsDue = Date.now() - branchReadAt >= options.driftInterval;
      if (branchIsDue) branchReadAt = Date.now();
      await this.#look(branchIsDue);
    }
  }

  async #look(atBranch: boolean): Promise<void> {
    const { reconciler, journal, metrics } = this.#parts;
    try {
      if (atBranch || !journal.isRead) await journal.read();
      await reconciler.follow();
      metrics.gitReadAt.setToCurrentTime();
    } catch (error) {
      await this.#weather(error);
    }
  }

  /** While git is down, what the cluster itself has accepted is the only commit known to be meant for it. */
  async #weather(error: unknown): Promise<void> {
    const { reconciler, listener } = this.#parts;
    listener({ type: "trouble", part: "git", message: messageOf(error) });
    if (reconciler.target?.recorded || reconciler.accepted === undefined) return;
    try {
      await reconciler.aimAt(undefined);
    } catch (second) {
      listener({
        type: "trouble",
        part: "git",
        message: `The last accepted commit cannot be read: ${messageOf(second)}`,
      });
    }
  }

  /** Undefined if the cluster could not be used. Any other error is a fault of pawl's, and ends the process. */
  async #guarded<T>(work: () => Promise<T>): Promise<T | undefined> {
    this.#heartbeat = Date.now();
    try {
      const result = await work();
      this.#clusterTrouble = undefined;
      return result;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.#clusterTrouble = error.message;
      this.#parts.listener({ type: "trouble", part: "cluster", message: error.message });
      return undefined;
    }
  }

  #become(role: "standby" | "leader"): void {
    this.#role = role;
    this.#parts.metrics.lead(role === "leader");
  }
}
