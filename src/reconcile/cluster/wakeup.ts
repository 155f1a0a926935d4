import { setTimeout } from "node:timers/promises";

export type Signals = readonly (AbortSignal | undefined)[];

/** Cuts a wait short. A ring between two waits is kept, until `reset`. */
export class Wakeup {
  #rung = false;
  #waiting: AbortController | undefined;

  ring(): void {
    this.#rung = true;
    this.#waiting?.abort();
  }

  reset(): void {
    this.#rung = false;
  }

  /** Runs `wait` with a signal that aborts on a ring or with any of `signals`, unless that has happened already. */
  async during(signals: Signals, wait: (woken: AbortSignal) => Promise<unknown>): Promise<void> {
    if (this.#rung || signals.some((signal) => signal?.aborted)) return;
    const waiting = new AbortController();
    this.#waiting = waiting;
    // Not AbortSignal.any, which on Node 20 leaves a reference in a long-lived signal for every call.
    const abort = () => waiting.abort();
    for (const signal of signals) signal?.addEventListener("abort", abort);
    try {
      await wait(waiting.signal);
    } finally {
      for (const signal of signals) signal?.removeEventListener("abort", abort);
      this.#waiting = undefined;
    }
  }
}

/** The longest delay that a timer takes; beyond it, Node fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Waits in real time. An abort ends it early and is no error. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  try {
    await setTimeout(Math.min(milliseconds, LONGEST_TIMER), undefined, { signal });
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}

/** Waits for the work, but no longer than this. */
export async function atMost(milliseconds: number, work: Promise<unknown> | undefined): Promise<void> {
  const done = new AbortController();
  await Promise.race([work, sleep(milliseconds, done.signal)]).finally(() => done.abort());
}
