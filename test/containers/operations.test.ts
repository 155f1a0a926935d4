import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { at, until } from "../support/cluster/index.ts";
import { containerCluster } from "../support/node/index.ts";
import { memberList, etcd as system } from "../systems/etcd.ts";
import { Site } from "../systems/site.ts";
import { expectWhole } from "../systems/whole.ts";

const cluster = containerCluster();
const step = chapters();
let etcd: Site;

beforeAll(async () => {
  etcd = await Site.open(cluster, system, "template");
  await etcd.deploy();
});
afterAll(() => etcd?.end());

const leaderOf = (site: Site) => until("a leader", async () => (await system.leaders(site))[0]);

/** Commits one of the example Operations and expects it to succeed. */
async function operate(example: string, name = example, fields = {}) {
  const operation = etcd.copy(`operations/${example}.yaml`, `${name}.yaml`);
  operation.metadata.name = name;
  Object.assign(operation.spec, fields);
  const watcher = await etcd.ship(`Run ${name}`);
  expect(etcd.status().operations).toContainEqual(expect.objectContaining({ name, phase: "Succeeded" }));
  return watcher;
}

step("Restart restarts each member once, the leader last", async () => {
  const leader = await leaderOf(etcd);
  const watcher = await operate("restart");
  expect(watcher.restarts("etcd").toSorted()).toEqual(["etcd-0", "etcd-1", "etcd-2"]);
  expect(watcher.restarts("etcd").at(-1)).toBe(leader);
  expect(watcher.mostDown("etcd")).toBe(1);
  await expectWhole(etcd, ["etcd-0", "etcd-1", "etcd-2"]);
});

step("Switchover moves the leadership to the candidate, with no restart", async () => {
  const candidate = (await leaderOf(etcd)) === "etcd-0" ? "etcd-2" : "etcd-0";
  const watcher = await operate("switchover", "switchover", { candidate });
  expect(await leaderOf(etcd)).toBe(candidate);
  expect(watcher.restarts("etcd")).toEqual([]);
});

step("a rebuild replaces a member under a new name and keeps the old volume", async () => {
  const watcher = await operate("rebuild-instance");
  expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
  expect(watcher.restarts("etcd")).toEqual([]);
  await expectWhole(etcd, ["etcd-0", "etcd-2", "etcd-3"]);
});

step("a member whose disk has died is removed by force and replaced", async () => {
  // With a file where its data folder was, etcd can never start again.
  const data = join(await etcd.volume("data-etcd-3"), "etcd");
  rmSync(data, { recursive: true, maxRetries: 5 });
  writeFileSync(data, "");
  const pod = at("pods", etcd.namespace, "etcd-3-0");
  await cluster.api.delete(pod);
  await until("etcd-3 to crash", async () => (await cluster.api.get(pod)).status.containerStatuses[0].restartCount > 0);

  await operate("rebuild-instance", "replace-dead", { instances: ["etcd-3"], lost: true });
  await expectWhole(etcd, ["etcd-0", "etcd-2", "etcd-4"]);
});

step("Stop and Start bring back the same members with all their data", async () => {
  const ids = async () => (await memberList(etcd)).map(({ ID }) => ID).sort();
  const before = await ids();
  await operate("stop");
  expect(await etcd.instances()).toEqual([]);
  await operate("start");
  await expectWhole(etcd, ["etcd-0", "etcd-2", "etcd-4"]);
  expect(await ids()).toEqual(before);
});
