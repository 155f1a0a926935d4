import { objectAt } from "../../api/json.ts";
import { type Address, isTerminating, PODS, timeAt, versionOf } from "../wire/resource.ts";
import type { Writer } from "../wire/writer.ts";
import { evictedPods } from "./marks.ts";

/** Times have whole seconds, so a younger entry may be an eviction under way, of a Pod that was made in that second. */
const DOUBT_MS = 2_000;

/**
 * A budget lists an evicted Pod by name until the disruption controller has seen it go. If the Pod's successor comes
 * first, the controller takes it for the evicted one and counts it as down for two minutes. This strikes out such
 * entries; the controller then counts again. Without leave to do so, the rollout merely waits.
 */
export async function forgetFinishedEvictions(writer: Writer, address: Address): Promise<void> {
  const budget = await writer.get(address);

  const listed = objectAt(budget.body, "status", "disruptedPods");
  const finished: string[] = [];
  for (const name of evictedPods(budget.body)) {
    const evictedAt = timeAt(listed, name);
    if (evictedAt === undefined || !((budget.date ?? 0) - evictedAt >= DOUBT_MS)) continue;
    const pod = await writer.get({ resource: PODS, namespace: address.namespace, name });
    const createdAt = timeAt(pod.body, "metadata", "creationTimestamp") ?? 0;
    if (pod.ok && !isTerminating(pod.body) && createdAt >= evictedAt) finished.push(name);
  }
  if (finished.length === 0) return;
  const status = { disruptedPods: Object.fromEntries(finished.map((name) => [name, null])) };
  const metadata = { resourceVersion: versionOf(budget.body) };
  await writer.patch(address, { metadata, status }, { subresource: "status" });
}
