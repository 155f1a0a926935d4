import { keyOf } from "../api/names.ts";
import type { Standing, Wait } from "../api/plan.ts";

/** A wait that has lasted this long is told even though other work is in flight. */
const PATIENCE = 2000;

/** Passes on what was not there the last time, so that a state which lasts is told once. */
export class Unseen {
  #last: ReadonlySet<string> = new Set();

  of<T>(items: readonly T[], identity: (item: T) => string): T[] {
    const last = this.#last;
    this.#last = new Set(items.map(identity));
    return items.filter((item) => !last.has(identity(item)));
  }
}

export interface PlacedWait {
  readonly wait: Wait;
  /** A Workload's key; absent for plain objects and pruning. */
  readonly workload?: string;
}

/** Picks the waits worth telling, each once. Most of those beside a write in flight end with that write. */
export class NewWaits {
  #seen = new Map<string, { readonly since: number; told: boolean }>();

  /** When a wait that has been kept back is worth telling. A hook that runs long causes no round by itself. */
  get dueAt(): number {
    const untold = [...this.#seen.values()].filter(({ told }) => !told);
    return untold.reduce((soonest, { since }) => Math.min(soonest, since + PATIENCE), Number.POSITIVE_INFINITY);
  }

  of(standing: Standing, working: boolean, now: number): PlacedWait[] {
    const all: readonly PlacedWait[] = [
      ...standing.waits.map((wait) => ({ wait })),
      ...standing.workloads.flatMap((each) => each.waits.map((wait) => ({ wait, workload: keyOf(each) }))),
    ];
    const before = this.#seen;
    this.#seen = new Map();
    return all.filter(({ wait, workload }) => {
      const identity = `${workload} ${wait.message}`;
      const sighting = before.get(identity) ?? { since: now, told: false };
      this.#seen.set(identity, sighting);
      if (sighting.told || (working && now - sighting.since < PATIENCE)) return false;
      sighting.told = true;
      return true;
    });
  }
}
