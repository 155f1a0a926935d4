import { afterAll, beforeAll, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { isReady, until } from "../support/cluster/index.ts";
import { containerCluster } from "../support/node/index.ts";
import { memberList, etcd as system } from "../systems/etcd.ts";
import { Site } from "../systems/site.ts";
import { expectWhole } from "../systems/whole.ts";

const step = chapters();
let etcd: Site;

beforeAll(async () => {
  etcd = await Site.open(containerCluster(), system, "template");
  await etcd.deploy();
});
afterAll(() => etcd?.end());

/** A change of membership restarts nobody and takes down no instance that stays. */
async function reshape(message: string) {
  const watcher = await etcd.ship(message);
  expect(watcher.restarts("etcd")).toEqual([]);
  expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
  return watcher;
}

step("a newcomer that no Node can take is removed from the members again", async () => {
  const template = { spec: { nodeSelector: { "example.com/rack": "none" } } };
  etcd.spec.pools = [{ name: "nowhere", replicas: 1, ordinals: [90], template }];
  etcd.push("Add a pool that cannot run");
  const run = await etcd.start("reconcile");
  await until("its Pod", async () => (await etcd.instances()).includes("etcd-90"));
  await until("a fourth member", async () => (await memberList(etcd)).length === 4);
  run.child.kill();
  await run.result;

  delete etcd.spec.pools;
  await reshape("Remove that pool");
  await expectWhole(etcd, ["etcd-0", "etcd-1", "etcd-2"]);
});

step("a named member goes offline, and a newcomer takes its place", async () => {
  etcd.spec.offlineInstances = ["etcd-1"];
  await reshape("Take etcd-1 offline");
  await expectWhole(etcd, ["etcd-0", "etcd-2", "etcd-3"]);
});

step("every member moves to a new pool", async () => {
  const [leader] = await system.leaders(etcd);
  const followers = ["etcd-3", "etcd-2", "etcd-0"].filter((name) => name !== leader);
  etcd.spec.replicas = 0;
  etcd.spec.pools = [{ name: "green", replicas: 3, ordinals: ["10-19"] }];
  const watcher = await reshape("Move etcd to the green pool");
  const pods = watcher.events.filter(({ resource, initial }) => resource === "pods" && !initial);
  const beforeAnyLeft = pods.slice(
    0,
    pods.findIndex(({ object }) => object.metadata.deletionTimestamp),
  );
  const ready = beforeAnyLeft.filter(({ object }) => isReady(object)).map(({ name }) => name);
  expect(ready).toEqual(expect.arrayContaining(["etcd-10-0", "etcd-11-0", "etcd-12-0"]));
  expect(watcher.deleted("pods")).toEqual([...followers, leader].map(etcd.podName));
  await expectWhole(etcd, ["etcd-10", "etcd-11", "etcd-12"]);
});
