import { at, type JsonObject, stringAt } from "../json.ts";
import type { OtherBudget } from "../observed.ts";

/** What a PodDisruptionBudget asks for. `others` counts the Pods that it covers beside the Workload's. */
export function budgetIn(body: JsonObject, others: number): OtherBudget {
  const [minAvailable, maxUnavailable] = ["minAvailable", "maxUnavailable"].map((field) => {
    const limit = at(body, "spec", field);
    return typeof limit === "number" || typeof limit === "string" ? limit : undefined;
  });
  return { name: stringAt(body, "metadata", "name") ?? "", minAvailable, maxUnavailable, others };
}

/** Whether it lets one of the Workload's `pods` be evicted while all are healthy. Kubernetes rounds percentages up. */
export function everAllowsEviction({ minAvailable, maxUnavailable, others }: OtherBudget, pods: number): boolean {
  const total = pods + others;
  const count = (limit: number | string): number =>
    typeof limit === "number" ? limit : Math.ceil((Number.parseInt(limit, 10) * total) / 100);
  if (maxUnavailable !== undefined) return count(maxUnavailable) > 0;
  return minAvailable === undefined || count(minAvailable) < total;
}
