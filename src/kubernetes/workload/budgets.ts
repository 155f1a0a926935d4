import { budgetIn } from "../../api/bodies/budgets.ts";
import { selects } from "../../api/bodies/selector.ts";
import { at, type JsonObject, type StringMap, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { ObservedWorkload } from "../../api/observed.ts";
import type { Items } from "../wire/cache.ts";
import { hasFinished, isTerminating } from "../wire/resource.ts";
import type { Contents } from "./contents.ts";
import { workloadOf } from "./note.ts";

const budgetsBySource = memoised((_budgets: Items) => new Map<string, readonly JsonObject[]>());

/** Each Workload of a namespace asks, and most of the budgets there are pawl's own. */
function usersBudgets(budgets: Items, source: string): readonly JsonObject[] {
  const known = budgetsBySource(budgets);
  const found =
    known.get(source) ??
    [...budgets.values()].filter((one) => workloadOf(one, source) === undefined && !isTerminating(one));
  known.set(source, found);
  return found;
}

/** The user's budgets that select these Pods, or would select one with the `labels` of their template. */
export function otherBudgetsOver(
  pods: readonly JsonObject[],
  labels: StringMap | undefined,
  contents: Contents,
  source: string,
): Pick<ObservedWorkload, "otherBudgets"> {
  const otherBudgets = usersBudgets(contents.budgets, source).flatMap((budget) => {
    const selector = at(budget, "spec", "selector");
    const covers = (pod: JsonObject): boolean => selects(selector, stringMapAt(pod, "metadata", "labels"));
    if (!(labels ? selects(selector, labels) : pods.some(covers))) return [];
    const own = new Set(pods);
    const others = [...contents.pods.values()].filter((pod) => !own.has(pod) && !hasFinished(pod) && covers(pod));
    return budgetIn(budget, others.length);
  });
  return otherBudgets.length > 0 ? { otherBudgets } : {};
}
