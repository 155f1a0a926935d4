import { afterAll, beforeAll, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { isReady, until } from "../support/cluster.ts";
import { Etcd, NEXT_IMAGE } from "./etcd.ts";

const step = chapters();
let etcd: Etcd;

beforeAll(async () => {
  etcd = await Etcd.start();
});
afterAll(() => etcd?.end());

/** A change of membership restarts nobody and takes down no instance that stays. */
async function reshape(message: string) {
  const watcher = await etcd.story.ship(message);
  expect(watcher.restarts("etcd")).toEqual([]);
  expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
  return watcher;
}

step("three founders form one cluster, and the leader is labelled", async () => {
  await etcd.expectWhole("etcd-0", "etcd-1", "etcd-2");
  const labelled = (await etcd.story.pods("etcd")).filter((pod) => pod.metadata.labels["pawl.dev/role"] === "leader");
  expect(labelled.map((pod) => pod.metadata.name)).toEqual([`${await etcd.leader()}-0`]);
});

step("a template change restarts one at a time, the leader last", async () => {
  const leader = await etcd.leader();
  etcd.container.image = NEXT_IMAGE;
  const watcher = await etcd.story.ship("Upgrade etcd");
  const followers = ["etcd-2", "etcd-1", "etcd-0"].filter((name) => name !== leader);
  expect(watcher.restarts("etcd")).toEqual([...followers, leader]);
  expect(watcher.mostDown("etcd")).toBe(1);
  await etcd.expectWhole("etcd-0", "etcd-1", "etcd-2");
});

step("a newcomer that no Node can take is removed from the members again", async () => {
  const template = { spec: { nodeSelector: { "example.com/rack": "none" } } };
  etcd.spec.pools = [{ name: "nowhere", replicas: 1, ordinals: [90], template }];
  etcd.story.push("Add a pool that cannot run");
  const run = await etcd.story.start("reconcile");
  await until("its Pod", async () => (await etcd.story.instances("etcd")).includes("etcd-90"));
  await until("a fourth member", async () => (await etcd.members()).length === 4);
  run.child.kill();
  await run.result;

  delete etcd.spec.pools;
  await reshape("Remove that pool");
  await etcd.expectWhole("etcd-0", "etcd-1", "etcd-2");
});

step("it grows from three to five", async () => {
  etcd.spec.replicas = 5;
  expect((await reshape("Grow etcd")).created("pods")).toEqual(["etcd-3-0", "etcd-4-0"]);
  await etcd.expectWhole("etcd-0", "etcd-1", "etcd-2", "etcd-3", "etcd-4");
});

step("it shrinks from five to three", async () => {
  etcd.spec.replicas = 3;
  expect((await reshape("Shrink etcd")).deleted("pods")).toEqual(["etcd-4-0", "etcd-3-0"]);
  await etcd.expectWhole("etcd-0", "etcd-1", "etcd-2");
});

step("a named member goes offline, and the newcomer takes no former member's volume", async () => {
  etcd.spec.offlineInstances = ["etcd-1"];
  await reshape("Take etcd-1 offline");
  await etcd.expectWhole("etcd-0", "etcd-2", "etcd-5");
});

step("every member moves to a new pool", async () => {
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
  expect(watcher.deleted("pods")).toEqual(["etcd-5-0", "etcd-2-0", "etcd-0-0"]);
  await etcd.expectWhole("etcd-10", "etcd-11", "etcd-12");
});
