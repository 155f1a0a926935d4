import { budgetKey, evictionsAllowed } from "../../api/bodies/budgets.ts";
import { stringAt } from "../../api/json.ts";
import { isStarted } from "../record/life.ts";
import type { Known } from "./facts.ts";

export interface ClosableBudget {
  readonly name: string;
  /** How many Pods it lets go while all are Ready. */
  readonly slack: number;
  /** It lets a Pod that is not Ready go, however few are healthy. */
  readonly sparesNoneDown: boolean;
}

/** The budget that pawl may close: its own, or the one that the commit declares for just this Workload's Pods. */
export function closableBudget({ seen, id, catalog, record }: Known): ClosableBudget | undefined {
  const [other, second] = seen.otherBudgets ?? [];
  if (!other) return seen.budget && { name: id.name, slack: 1, sparesNoneDown: true };
  const declared = catalog.get(budgetKey(id.namespace, other.name));
  if (!declared || second || seen.budget || other.others > 0) return undefined;
  return {
    name: other.name,
    slack: evictionsAllowed(other, record.instances.filter(isStarted).length),
    sparesNoneDown: stringAt(declared.body, "spec", "unhealthyPodEvictionPolicy") === "AlwaysAllow",
  };
}

/** The budget on which pawl's own marks may stand in the way of its own eviction. */
export function markedBudget(known: Known): string | undefined {
  return known.seen.marks?.budget ?? closableBudget(known)?.name;
}
