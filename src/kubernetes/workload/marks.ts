import type { ChangeOf } from "../../api/action.ts";
import { DONE, type Outcome } from "../../api/cluster.ts";
import { at, type JsonObject, numberAt, objectAt } from "../../api/json.ts";
import { podName, type WorkloadId } from "../../api/names.ts";
import type { ObservedWorkload } from "../../api/observed.ts";
import { type Address, isTerminating, nameOf, PODS, timeAt, versionOf } from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { managedFieldsOf } from "./managers.ts";
import { isReady } from "./pod.ts";

/** The field manager tells pawl's marks from the entries of real evictions, which must never be struck out. */
const MANAGER = "pawl-gate";
/** The disruption controller forgets an entry of `disruptedPods` this long after its time. */
const LAPSE_MS = 120_000;

function markedPods(budget: JsonObject): readonly string[] {
  const fields = managedFieldsOf(budget).find(({ manager }) => manager === MANAGER);
  const listed = Object.keys(objectAt(budget, "status", "disruptedPods"));
  return listed.filter((pod) => at(fields, "fieldsV1", "f:status", "f:disruptedPods", `f:${pod}`) !== undefined);
}

/** Of the Pods that are listed as evicted, those that pawl has not marked. */
export function evictedPods(budget: JsonObject): readonly string[] {
  const marked = markedPods(budget);
  return Object.keys(objectAt(budget, "status", "disruptedPods")).filter((pod) => !marked.includes(pod));
}

/** `budgets` are those over the Workload's Pods. */
export function readMarks(
  budgets: readonly (JsonObject | undefined)[],
  id: Pick<WorkloadId, "statefulSet">,
): Pick<ObservedWorkload, "marks"> {
  const budget = budgets.find((one) => one && markedPods(one).length > 0);
  if (!budget) return {};
  const until = markedPods(budget).map((pod) => [
    id.statefulSet === undefined ? pod.replace(/-0$/, "") : pod,
    (timeAt(budget, "status", "disruptedPods", pod) ?? 0) + LAPSE_MS,
  ]);
  return { marks: { budget: nameOf(budget), until: Object.fromEntries(until) } };
}

/** A budget closes in this very write. It opens once the disruption controller has counted again. */
export async function markBudget(writer: Writer, address: Address, change: ChangeOf<"MarkBudget">): Promise<Outcome> {
  const found = await writer.get(address);
  if (!found.ok) return found.status === 404 ? DONE : outcomeOf(found);
  const [had, wanted] = [markedPods(found.body), change.instances.map((one) => podName(one, change.workload))];
  const time = new Date(change.until - LAPSE_MS).toISOString().replace(/\.\d+/, "");
  const disruptedPods = Object.fromEntries([...had.map((pod) => [pod, null]), ...wanted.map((pod) => [pod, time])]);
  const added = wanted.filter((pod) => !had.includes(pod)).length;
  const currentHealthy = Math.max(0, (numberAt(found.body, "status", "currentHealthy") ?? 0) - added);
  const status = { disruptedPods, ...(wanted.length > 0 && { disruptionsAllowed: 0, currentHealthy }) };
  const body = { metadata: { resourceVersion: versionOf(found.body) }, status };
  return outcomeOf(await writer.patch(address, body, { subresource: "status", manager: MANAGER }));
}

/** Whether only pawl's own marks keep the budget from allowing an eviction. While they stand, nobody else gets one. */
export async function onlyMarksForbid(writer: Writer, address: Address): Promise<boolean> {
  const { body: budget } = await writer.get(address);
  const count = (field: string): number => numberAt(budget, "status", field) ?? 0;
  const marked = markedPods(budget);
  if (marked.length === 0 || count("observedGeneration") !== numberAt(budget, "metadata", "generation")) return false;
  const pods = await Promise.all(marked.map((name) => writer.get({ ...address, resource: PODS, name })));
  const ready = pods.filter(({ ok, body }) => ok && isReady(body) && !isTerminating(body));
  return count("currentHealthy") + ready.length - evictedPods(budget).length > count("desiredHealthy");
}
