/** GitHub advises at most six pushes a minute to a repository: these and three more at the steady rate. */
const BURST = 3;
const STEADY_INTERVAL = 20_000;

/** Lets a few pushes follow each other closely, and spaces out the rest. */
export class Pace {
  /** When the whole burst is available again. */
  #restedAt = 0;

  allows(now: number): boolean {
    return this.#restedAt - now <= (BURST - 1) * STEADY_INTERVAL;
  }

  note(now: number): void {
    this.#restedAt = Math.max(this.#restedAt, now) + STEADY_INTERVAL;
  }
}
