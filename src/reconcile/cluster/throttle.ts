import type { Lane } from "../../api/plan.ts";

const FREE_REPEATS = 2;
const FIRST_DELAY = 100;
const LONGEST_DELAY = 10_000;

interface Run {
  readonly signature: string;
  readonly startedAt: number;
  readonly repeats: number;
  conflicted: boolean;
}

/**
 * Slows a lane that gets nowhere: it keeps losing compare-and-swaps, or its writes succeed and are asked for again.
 * The engine backs off from neither, since neither is a failure.
 */
export class Throttle {
  readonly #latest = new Map<string, Run>();

  /** Notes that the lane starts now, or else tells when it may. */
  admit(lane: Lane, now: number): number | undefined {
    const signature = [lane.first, ...lane.actions].map((action) => `${action?.key} ${action?.token}`).join("\n");
    const last = this.#latest.get(lane.key);
    const repeats = last && (last.conflicted || last.signature === signature) ? last.repeats + 1 : 0;
    if (last && repeats > FREE_REPEATS) {
      const due = last.startedAt + Math.min(FIRST_DELAY * 2 ** (repeats - FREE_REPEATS - 1), LONGEST_DELAY);
      if (due > now) return due;
    }
    this.#latest.set(lane.key, { signature, startedAt: now, repeats, conflicted: false });
    return undefined;
  }

  conflicted(lane: string): void {
    const run = this.#latest.get(lane);
    if (run) run.conflicted = true;
  }

  /** Forgets the lanes that have come to rest. */
  keepOnly(lanes: ReadonlySet<string>): void {
    for (const key of this.#latest.keys()) if (!lanes.has(key)) this.#latest.delete(key);
  }
}
