import type { Step } from "../../api/action.ts";
import type { Desired } from "../../api/desired.ts";
import { append } from "../../api/groups.ts";
import type { Standing, WorkloadReport } from "../../api/plan.ts";
import { forecast } from "../../model/index.ts";
import type { ComingStep } from "../../status/index.ts";
import { withoutSteps } from "../../status/stalls.ts";
import { workloadKeyOf } from "../../status/wording.ts";
import type { Round } from "../cluster/executor.ts";
import { withWindowsOpen } from "./windows.ts";

/**
 * A forecast plans every instance and Operation several times for each that is to come, and keeps the process from all
 * else meanwhile.
 */
const MOST_WORK = 20_000;

interface Basis {
  readonly desired: Desired;
  readonly foresee: () => ReadonlyMap<string, readonly ComingStep[]>;
  foreseen?: ReadonlyMap<string, readonly ComingStep[]>;
  readonly taken: Map<string, Step[]>;
}

/**
 * The steps that remain: those of a forecast from the start of the work, less those taken since. A later forecast would
 * take a Pod that is failing to stay so, and foresee nothing. It is made only once someone asks.
 */
export class Outlook {
  #basis: Basis | undefined;

  noteRound(desired: Desired, { observed, plan: { standing } }: Round, now: number): void {
    if (standing.phase === "Converged" && !standing.workloads.some(hasWorkAhead)) this.#basis = undefined;
    else if (this.#basis?.desired.workloads !== desired.workloads) {
      const foresee = () =>
        byWorkload(isAffordable(standing) ? forecast(withWindowsOpen(desired), observed, now).steps : []);
      this.#basis = { desired, foresee, taken: new Map() };
    }
  }

  noteStep(step: Step): void {
    const key = workloadKeyOf(step);
    if (key !== undefined) this.#basis?.taken.set(key, [...(this.#basis.taken.get(key) ?? []), step]);
  }

  /** Undefined if nothing was foreseen for this Workload. */
  of(key: string): readonly ComingStep[] | undefined {
    const basis = this.#basis;
    if (!basis) return undefined;
    basis.foreseen ??= basis.foresee();
    const [expected = [], taken = []] = [basis.foreseen.get(key), basis.taken.get(key)];
    const left = withoutSteps(expected, taken);
    // Things have gone another way, so the next round is the basis of a new forecast.
    if (left.length + taken.length > expected.length && basis.foreseen.size > 0) this.#basis = undefined;
    return expected.length > 0 ? left : undefined;
  }
}

function hasWorkAhead({ phase, waits }: WorkloadReport): boolean {
  return phase !== "Converged" || waits.some(({ code }) => code === "OutsideWindow");
}

function isAffordable({ workloads, operations }: Standing): boolean {
  const sizes = workloads.map(({ instances }) => instances.length);
  const moving = sizes.filter((_, index) => workloads[index] && hasWorkAhead(workloads[index]));
  const queued = operations.filter(({ phase }) => phase === "Pending").length;
  return sizes.reduce((sum, size) => sum + size, operations.length) * Math.max(queued, ...moving) <= MOST_WORK;
}

function byWorkload(steps: readonly Step[]): ReadonlyMap<string, readonly ComingStep[]> {
  const groups = new Map<string, ComingStep[]>();
  for (const step of steps) {
    const key = workloadKeyOf(step);
    if (key === undefined) continue;
    const { action, kind, name, instance, reason, destructive } = step;
    append(groups, key, { action, kind, name, instance, reason, destructive });
  }
  return groups;
}
