import { budgetIn, budgetKey, evictionsAllowed } from "../../api/bodies/budgets.ts";
import { selects } from "../../api/bodies/selector.ts";
import { at, own, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS } from "../../api/names.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import type { OtherBudget } from "../../api/observed.ts";
import { blueprintOf, type Facts, livePodOf } from "../facts/facts.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import type { Catalog } from "../goal/revision.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import { later, type Need } from "./need.ts";

const declaredBudgets = memoised((catalog: Catalog) =>
  [...catalog.values()].filter(({ kind }) => kind === "PodDisruptionBudget"),
);

/** The user's budgets over the instance's Pod, as they will be once the commit is applied. */
function budgetsOver(facts: Facts, subject: Instance): readonly OtherBudget[] {
  const { id, catalog, observed, seen } = facts;
  const template = blueprintOf(facts, livePodOf(facts, subject)?.revision)?.template;
  const labels = {
    ...stringMapAt(template, "metadata", "labels"),
    ...(!id.statefulSet && { [LABELS.workload]: id.name }),
  };
  const selectsOthers = ({ body }: DeclaredObject): boolean =>
    [...catalog.values()].some((other) => {
      const theirs =
        at(other.body, "spec", "template") && stringMapAt(other.body, "spec", "template", "metadata", "labels");
      return theirs && other.name !== id.statefulSet && selects(at(body, "spec", "selector"), theirs);
    });
  const declared = declaredBudgets(catalog)
    .filter(({ namespace, body }) => namespace === id.namespace && selects(at(body, "spec", "selector"), labels))
    .flatMap((budget) => {
      const others = seen.otherBudgets?.find(({ name }) => name === budget.name)?.others;
      // Until it exists, nothing tells how many other Pods it covers.
      return others === undefined && selectsOthers(budget) ? [] : budgetIn(budget.body, others ?? 0);
    });
  const foreign = (seen.otherBudgets ?? []).filter(({ name }) => {
    const key = budgetKey(id.namespace, name);
    const { inventory, live } = observed.objects;
    const entry = own(inventory?.objects, key);
    return !catalog.has(key) && (!entry || (own(live, key) && entry.removal?.verdict !== "allowed"));
  });
  return [...declared, ...foreign];
}

/** A restart is an eviction. If a budget can never allow one, a hand-over and a wait for it would be in vain. */
export const budgetCanAllow: Need = (facts, { subject }) => {
  const budgets = budgetsOver(facts, subject);
  if (budgets.length === 0) return undefined;
  const pods = facts.record.instances.filter(isStarted).length;
  const strict = budgets.find((budget) => evictionsAllowed(budget, pods) <= 0);
  const remedy = pods === 1 ? "add a replica, or loosen or remove the budget" : "loosen or remove the budget";
  let text = strict && `disruption budget ${strict.name} allows no eviction even while every Pod is healthy; ${remedy}`;
  if (budgets.length > 1)
    text = `its Pod is under the disruption budgets ${budgets.map(({ name }) => name).join(" and ")}, and Kubernetes evicts no Pod that is under two; keep one`;
  return text ? later(waitBecause(subject, hindrance("BudgetForbids", text, "blocked"))) : undefined;
};
