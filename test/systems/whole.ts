import assert from "node:assert/strict";
import { until } from "../support/wait.ts";
import type { Site } from "./site.ts";

/** The system's members are the instances, writes succeed, and every copy has every acknowledged one. */
export async function expectWhole(site: Site, expected?: string[]) {
  const instances = await site.instances();
  if (expected) assert.deepEqual(instances, expected);
  await eventually("the members", async () => assert.deepEqual((await site.system.members(site)).sort(), instances));
  await site.writer.next();
  const keys = [...site.writer.acknowledged.keys()];
  await eventually("every acknowledged write", async () => assert.deepEqual(await lacking(site, keys), {}));
}

/** Those of the keys that each copy of the data lacks, for the copies that lack any. */
export async function lacking(site: Site, keys: string[]): Promise<Record<string, string[]>> {
  const read = async (instance) => [instance, await (await site.clients.of(instance)).read()];
  const copies = site.system.copies
    ? Object.entries(await site.system.copies(site))
    : await Promise.all((await site.instances()).map(read));
  assert.notEqual(copies.length, 0);
  const lacks = copies.map(([name, held]) => {
    const stored = new Set(held);
    return [name, keys.filter((key) => !stored.has(key))];
  });
  return Object.fromEntries(lacks.filter(([, keys]) => keys.length > 0));
}

export const eventually = (what: string, check: () => Promise<unknown>, timeoutMs?: number) =>
  until(what, () => check().then(() => true), timeoutMs);
