import type { Outcome } from "../../api/cluster.ts";
import { own } from "../../api/json.ts";
import type { ObjectChange, ObservedObjects } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { applyObject } from "./apply.ts";
import { writeInventory } from "./inventory.ts";
import { memoryOf } from "./memory.ts";
import { locate } from "./read.ts";

export { observeObjects } from "./observe.ts";

/** The keys of the Workloads that the inventory holds. */
export function inventoryWorkloads({ inventory }: ObservedObjects): readonly string[] {
  return Object.keys(inventory?.workloads ?? {});
}

export async function performObjectChange(session: Session, writer: Writer, change: ObjectChange): Promise<Outcome> {
  const memory = memoryOf(session);
  if (change.type === "ApplyObject") return applyObject(session, writer, change);
  if (change.type === "WriteInventory") {
    const outcome = await writeInventory(session, writer, change.inventory, change.expectedVersion);
    if (outcome.status !== "done" || writer.dryRun) return outcome;
    for (const [key, { digest }] of memory.applied) {
      if (own(change.inventory.objects, key)?.intent !== digest) memory.applied.delete(key);
    }
    return outcome;
  }

  const { object, uid } = change;
  const lookup = await locate(session, object);
  if ("unreadable" in lookup) return { status: "failed", output: lookup.unreadable };
  if ("missing" in lookup) return { status: "conflict", output: `the cluster no longer serves ${object.kind}` };
  const address = { resource: lookup.resource, namespace: object.namespace, name: object.name };
  if (change.type === "ScaleObject") {
    const scale = { metadata: { uid }, spec: { replicas: change.replicas } };
    return outcomeOf(await writer.patch(address, scale, { subresource: "scale" }));
  }
  return outcomeOf(await writer.remove(address, { uid }));
}
