import { at, type JsonObject, stringAt } from "../json.ts";
import { objectKey } from "../objects.ts";
import type { OtherBudget } from "../observed.ts";

/** What a PodDisruptionBudget asks for. `others` counts the Pods that it covers beside the Workload's. */
export function budgetIn(body: JsonObject, others: number): OtherBudget {
  const [minAvailable, maxUnavailable] = ["minAvailable", "maxUnavailable"].map((field) => {
    const limit = at(body, "spec", field);
    return typeof limit === "number" || typeof limit === "string" ? limit : undefined;
  });
  return { name: stringAt(body, "metadata", "name") ?? "", minAvailable, maxUnavailable, others };
}

/** How many of the Workload's `pods` it lets be evicted while all are healthy. Kubernetes rounds percentages up. */
export function evictionsAllowed({ minAvailable, maxUnavailable, others }: OtherBudget, pods: number): number {
  const total = pods + others;
  const count = (limit: number | string): number =>
    typeof limit === "number" ? limit : Math.ceil((Number.parseInt(limit, 10) * total) / 100);
  return maxUnavailable === undefined ? total - count(minAvailable ?? 0) : count(maxUnavailable);
}

export function budgetKey(namespace: string, name: string): string {
  return objectKey({ apiVersion: "policy/v1", kind: "PodDisruptionBudget", namespace, name });
}
