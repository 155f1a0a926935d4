import { budgetKey, evictionsAllowed } from "../../api/bodies/budgets.ts";
import type { Desired } from "../../api/desired.ts";
import { stringAt } from "../../api/json.ts";
import type { ObservedWorkload } from "../../api/observed.ts";
import { type Catalog, catalogOf } from "../goal/revision.ts";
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
  const [other] = seen.otherBudgets ?? [];
  if (!other) return seen.budget && { name: id.name, slack: 1, sparesNoneDown: true };
  if (seen.budget || whyLeftAlone(seen, catalog)) return undefined;
  const declared = catalog.get(budgetKey(id.namespace, other.name));
  return {
    name: other.name,
    slack: evictionsAllowed(other, record.instances.filter(isStarted).length),
    sparesNoneDown: stringAt(declared?.body, "spec", "unhealthyPodEvictionPolicy") === "AlwaysAllow",
  };
}

function whyLeftAlone({ namespace, otherBudgets = [] }: ObservedWorkload, catalog: Catalog): string | undefined {
  const [other, second] = otherBudgets;
  if (!other) return undefined;
  if (second) return `both ${other.name} and ${second.name} are disruption budgets over its Pods`;
  if (other.others > 0) return `its disruption budget ${other.name} covers other Pods too`;
  const isDeclared = catalog.get(budgetKey(namespace, other.name));
  return isDeclared ? undefined : `another tool applies its disruption budget ${other.name}`;
}

/** Why drains do not pass this Workload's gate, and what that costs. Undefined if they do. */
export function whyDrainsAreUngated(seen: ObservedWorkload, objects: Desired["objects"]): string | undefined {
  const why = whyLeftAlone(seen, catalogOf(objects));
  const cost = "A drain goes by readiness alone, and may take a member while another has not caught up";
  return why && `${why}, which pawl leaves alone. ${cost}. Without that budget, pawl adds its own`;
}

/** The budget on which pawl's own marks may stand in the way of its own eviction. */
export function markedBudget(known: Known): string | undefined {
  return known.seen.marks?.budget ?? closableBudget(known)?.name;
}
