import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/wait.ts";
import type { Clients } from "./clients.ts";

export const WRITE_INTERVAL = 50;
export const WRITE_TIMEOUT = 2000;

/**
 * Starts a write at every interval, whatever became of the last. Each goes to the member that took the last one, and
 * then once to every other that is Ready. It has failed if none acknowledges it in time.
 */
export class Writer {
  /** Keys, with the time of their acknowledgement. */
  readonly acknowledged = new Map<string, number>();
  #failed = 0;
  #lastError: unknown;
  #sent = 0;
  #member: string;
  #memberSeen = 0;
  readonly #pending = new Set<Promise<void>>();
  readonly #timer = setInterval(() => this.#send(), WRITE_INTERVAL);

  constructor(readonly clients: Clients) {}

  /** Waits for more acknowledgements. */
  async next(count = 1) {
    const { size } = this.acknowledged;
    await until("another write", () => this.acknowledged.size >= size + count || Promise.reject(this.#lastError));
  }

  /** What a client sees of `work`: the longest time between two acknowledgements, and the writes that failed. */
  async during(work: () => Promise<unknown>) {
    await Promise.all(this.#pending);
    await this.next();
    const [from, failed] = [this.acknowledged.size - 1, this.#failed];
    await work();
    await this.next();
    await Promise.all(this.#pending);
    const times = [...this.acknowledged.values()].slice(from);
    const pause = times.slice(1).reduce((longest, time, index) => Math.max(longest, time - times[index]), 0);
    return { pause, failed: this.#failed - failed };
  }

  stop() {
    clearInterval(this.#timer);
  }

  #send() {
    const write = this.#write(`w${this.#sent++}`).finally(() => this.#pending.delete(write));
    this.#pending.add(write);
  }

  async #write(key: string) {
    const { clients } = this;
    const began = performance.now();
    const timeout = sleep(WRITE_TIMEOUT, "late", { ref: false });
    for (const member of new Set([...(clients.isOpen(this.#member) ? [this.#member] : []), ...clients.ready()])) {
      try {
        const writing = clients.of(member).then(async (client) => void (await client.write(key)));
        if (await Promise.race([writing, timeout])) {
          this.#lastError = `${member} did not answer`;
          // One write may be dropped. A member that has acknowledged none since is given up.
          if (this.#memberSeen < began) clients.drop(member);
          break;
        }
        [this.#member, this.#memberSeen] = [member, performance.now()];
        this.acknowledged.set(key, this.#memberSeen);
        return;
      } catch (error) {
        this.#lastError = error;
      }
    }
    this.#failed++;
  }
}
