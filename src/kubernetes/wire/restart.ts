import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 250;
/** Some proxies forbid `/readyz` for good. */
const PATIENCE_MS = 30_000;

/** An API server that has just started forbids everything until it has loaded its roles. It is not ready before that. */
export class Restart {
  /** The server has been out of reach, and has not been found ready since. */
  isSuspected = false;
  readonly #isReady: () => Promise<boolean>;
  readonly #closed: AbortSignal;
  #ending: Promise<void> | undefined;

  constructor(isReady: () => Promise<boolean>, closed: AbortSignal) {
    this.#isReady = isReady;
    this.#closed = closed;
  }

  /** Returns once a refusal can be believed again. */
  async end(): Promise<void> {
    if (this.isSuspected) this.#ending ??= this.#poll();
    await this.#ending;
  }

  async #poll(): Promise<void> {
    const until = performance.now() + PATIENCE_MS;
    while (!(await this.#isReady()) && performance.now() < until && !this.#closed.aborted) await sleep(POLL_MS);
    this.isSuspected = false;
    this.#ending = undefined;
  }
}
