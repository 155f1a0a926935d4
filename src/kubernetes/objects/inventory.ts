import type { Outcome } from "../../api/cluster.ts";
import { Failure, messageOf } from "../../api/failure.ts";
import { type Inventory, type InventoryEntry, workloadEntryKey } from "../../api/inventory.ts";
import { type JsonObject, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { ObservedObjects } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Items, Selection } from "../wire/cache.ts";
import { CONFIG_MAPS, labelOf, nameOf, uidOf, versionOf } from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { formatInventory, parseInventory } from "./inventory-format.ts";

/** Its value is the `--name`. */
const LABEL = "pawl.dev/inventory";
const FILE = "inventory.json";
const INVENTORIES: Selection = { label: LABEL };

function headName(source: string): string {
  return `pawl-inventory-${source}`;
}

function shardName(source: string, shard: string): string {
  return `${headName(source)}.${shard}`;
}

/** Shards are named for their content, so a head that parses once always gives the same. */
const parsed = new WeakMap<JsonObject, Inventory>();

function read(items: Items, head: JsonObject, source: string): Inventory {
  const inventory =
    parsed.get(head) ??
    parseInventory(stringAt(head, "data", FILE), (shard) =>
      stringAt(items.get(shardName(source, shard)), "data", FILE),
    );
  parsed.set(head, inventory);
  return inventory;
}

export type Inventories = Pick<
  ObservedObjects,
  "inventory" | "inventoryVersion" | "foreign" | "foreignKept" | "foreignUnreadable"
>;

function entriesOf({ objects, workloads }: Inventory): readonly (readonly [string, InventoryEntry])[] {
  return [
    ...Object.entries(objects),
    ...Object.entries(workloads).map(([key, entry]) => [workloadEntryKey(key), entry] as const),
  ];
}

const inventoriesIn = memoised((session: Session) =>
  memoised((items: Items): Inventories => {
    const foreign: Record<string, string> = {};
    const foreignKept: Record<string, string> = {};
    let found: Inventories = {};
    for (const head of items.values()) {
      const source = labelOf(head, LABEL) ?? "";
      if (nameOf(head) !== headName(source)) continue;
      try {
        const inventory = read(items, head, source);
        if (source === session.source) found = { ...found, inventory, inventoryVersion: versionOf(head) };
        else
          for (const [key, { removal }] of entriesOf(inventory))
            (removal?.verdict === "kept" ? foreignKept : foreign)[key] = source;
      } catch (error) {
        const problem = `the inventory of --name ${source} (ConfigMap ${session.stateNamespace}/${nameOf(head)}) cannot be used: ${messageOf(error)}`;
        if (source === session.source) throw new Failure(`Nothing was changed, because ${problem}.`, { cause: error });
        found = { ...found, foreignUnreadable: problem };
      }
    }
    return {
      ...found,
      ...(Object.keys(foreign).length > 0 && { foreign }),
      ...(Object.keys(foreignKept).length > 0 && { foreignKept }),
    };
  }),
);

/** Throws if our own cannot be read: without it pawl knows neither what it owns nor which Workloads to look at. */
export async function readInventories(session: Session): Promise<Inventories> {
  const listing = await session.cache.list(CONFIG_MAPS, session.stateNamespace, INVENTORIES);
  if ("unreadable" in listing) throw new Failure(`Cannot read the inventory: ${listing.unreadable}`);
  return inventoriesIn(session)(listing.items);
}

/** New shards first, then the head in one compare-and-swap, then the shards that it no longer names. */
export async function writeInventory(
  { cache, source, stateNamespace: namespace }: Session,
  writer: Writer,
  inventory: Inventory,
  expectedVersion: string | undefined,
): Promise<Outcome> {
  const { head, shards } = formatInventory(inventory);
  const address = (name: string) => ({ resource: CONFIG_MAPS, namespace, name });
  const configMap = (name: string, text: string, resourceVersion?: string) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace, name, labels: { [LABEL]: source }, resourceVersion },
    data: { [FILE]: text },
  });
  const listing = await cache.list(CONFIG_MAPS, namespace, INVENTORIES);
  const existing: Items = "items" in listing ? listing.items : new Map();
  const wanted = new Map([...shards].map(([shard, text]) => [shardName(source, shard), text]));

  const created = await Promise.all(
    [...wanted]
      .filter(([name]) => !existing.has(name))
      .map(([name, text]) => writer.create(address(name), { ...configMap(name, text), immutable: true })),
  );
  const failed = created.find((reply) => !reply.ok && reply.status !== 409);
  if (failed) return outcomeOf(failed);

  const name = headName(source);
  const body = configMap(name, head, expectedVersion);
  const reply = await (expectedVersion === undefined
    ? writer.create(address(name), body)
    : writer.replace(address(name), body));
  if (reply.status === 404 && expectedVersion !== undefined) return { status: "conflict", output: reply.message };
  if (!reply.ok) return outcomeOf(reply);

  // One that cannot be deleted now harms nothing, and goes with the next write.
  const stale = [...existing].filter(
    ([other, shard]) => other !== name && labelOf(shard, LABEL) === source && !wanted.has(other),
  );
  await Promise.all(stale.map(([other, shard]) => writer.remove(address(other), { uid: uidOf(shard) })));
  return { status: "done" };
}
