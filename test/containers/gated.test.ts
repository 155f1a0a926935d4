import { afterAll, beforeAll, describe, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { at, isReady, until } from "../support/cluster.ts";
import { containerCluster } from "../support/node/index.ts";
import { Etcd, NEXT_IMAGE } from "./etcd.ts";

const cluster = containerCluster();
const THREE = ["etcd-0", "etcd-1", "etcd-2"];
const imagesOf = async ({ story }: Etcd) => (await story.pods("etcd")).map((pod) => pod.spec.containers[0].image);
const liveSet = ({ story }: Etcd) => cluster.api.get(at("statefulsets", story.namespace, "etcd"));

describe("an etcd that kubectl has created", () => {
  const step = chapters();
  let etcd: Etcd;
  beforeAll(async () => {
    etcd = await Etcd.apply();
  });
  afterAll(() => etcd?.end());

  async function quietly(message: string) {
    const watcher = await etcd.story.ship(message);
    expect(watcher.restarts("etcd")).toEqual([]);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
    return watcher;
  }

  step("is taken over with no restart", async () => {
    expect((await quietly("Gate etcd")).deleted("pods")).toEqual([]);
    await etcd.expectWhole(...THREE);
  });

  step("is upgraded one member at a time", async () => {
    etcd.container.image = NEXT_IMAGE;
    const watcher = await etcd.story.ship("Upgrade etcd");
    expect(watcher.restarts("etcd")).toEqual(THREE.toReversed());
    expect(watcher.mostDown("etcd")).toBe(1);
    await etcd.expectWhole(...THREE);
  });

  step("keeps a bad image on one member, even when another is lost while pawl is off", async () => {
    etcd.container.image = "localhost/etcd:mistyped";
    etcd.spec.rollout = { progressDeadlineSeconds: 10 };
    etcd.story.push("Upgrade etcd again");
    expect((await etcd.story.reconcile(1)).restarts("etcd")).toEqual(["etcd-2"]);

    const path = at("pods", etcd.story.namespace, "etcd-0");
    const lost = await cluster.api.get(path);
    await cluster.api.delete(path);
    await until("etcd-0 to return", async () => {
      const pod = await cluster.api.get(path);
      return pod && pod.metadata.uid !== lost.metadata.uid && isReady(pod);
    });
    expect(await imagesOf(etcd)).toEqual([NEXT_IMAGE, NEXT_IMAGE, "localhost/etcd:mistyped"]);
  });

  step("is healed by a revert", async () => {
    etcd.container.image = NEXT_IMAGE;
    delete etcd.spec.rollout;
    expect((await etcd.story.ship("Revert")).restarts("etcd")).toEqual(["etcd-2"]);
    await etcd.expectWhole(...THREE);
  });

  step("grows and shrinks through its hooks", async () => {
    const { spec } = etcd.story.manifest("StatefulSet", "etcd");
    spec.replicas = 4;
    await quietly("Grow etcd");
    await etcd.expectWhole(...THREE, "etcd-3");
    spec.replicas = 3;
    await quietly("Shrink etcd");
    await etcd.expectWhole(...THREE);
  });

  step("is handed back with no restart", async () => {
    etcd.story.files["workload.yaml"] = [];
    expect((await quietly("Hand etcd back")).deleted("pods")).toEqual([]);
    const { metadata, spec } = await liveSet(etcd);
    expect([metadata.annotations?.["pawl.dev/gated-by"], spec.updateStrategy.rollingUpdate.partition]).toEqual([
      undefined,
      0,
    ]);
    await etcd.expectWhole(...THREE);
  });
});

describe("an etcd that another field manager applies", () => {
  const step = chapters();
  let etcd: Etcd;
  afterAll(() => etcd?.end());

  step("gets that one's template only through the gate", async () => {
    etcd = await Etcd.apply();
    const { container, story } = etcd;
    const objects = story.files["statefulset.yaml"];
    delete story.files["statefulset.yaml"];
    expect((await story.ship("Gate etcd")).deleted("pods")).toEqual([]);

    const watcher = await cluster.watch(story.namespace);
    container.image = NEXT_IMAGE;
    await etcd.kubectl(["apply", "--server-side", "--force-conflicts", "--field-manager=deployer"], objects);
    await until("the controller to see it", async () => {
      const { metadata, status } = await liveSet(etcd);
      return status.observedGeneration === metadata.generation;
    });
    expect((await story.pods("etcd")).map(isReady)).toEqual([true, true, true]);
    await story.reconcile();
    await watcher.stop();
    expect(watcher.restarts("etcd")).toEqual(THREE.toReversed());
    expect(watcher.mostDown("etcd")).toBe(1);
    expect(await imagesOf(etcd)).toEqual(Array(3).fill(NEXT_IMAGE));
    await etcd.expectWhole(...THREE);
  });
});
