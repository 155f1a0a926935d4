import { afterAll, beforeAll, describe, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { at, isReady, until } from "../support/cluster/index.ts";
import { containerCluster } from "../support/node/index.ts";
import { etcd as system } from "../systems/etcd.ts";
import { Site } from "../systems/site.ts";
import { expectWhole } from "../systems/whole.ts";

const cluster = containerCluster();
const THREE = ["etcd-0", "etcd-1", "etcd-2"];
const imagesOf = async (story: Site) => (await story.pods("etcd")).map((pod) => pod.spec.containers[0].image);
const liveSet = (story: Site) => cluster.api.get(at("statefulsets", story.namespace, "etcd"));

const [IMAGE, NEXT_IMAGE] = system.image.names;

/** The repository has nothing yet. */
async function createdByKubectl(): Promise<Site> {
  const site = await Site.open(cluster, system, "gated");
  await site.kubectl(["apply", "-f", "-"], site.files["statefulset.yaml"]);
  await until("three members", () => site.clients.ready().length === 3);
  await site.startWriting();
  return site;
}

describe("an etcd that kubectl has created", () => {
  const step = chapters();
  let etcd: Site;
  beforeAll(async () => {
    etcd = await createdByKubectl();
  });
  afterAll(() => etcd?.end());

  async function quietly(message: string) {
    const watcher = await etcd.ship(message);
    expect(watcher.restarts("etcd")).toEqual([]);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
    return watcher;
  }

  step("is taken over with no restart", async () => {
    expect((await quietly("Gate etcd")).deleted("pods")).toEqual([]);
    await expectWhole(etcd, THREE);
  });

  step("keeps a bad image on one member, even when another is lost while pawl is off", async () => {
    etcd.pod.containers[0].image = "localhost/etcd:mistyped";
    etcd.spec.rollout = { progressDeadlineSeconds: 10 };
    etcd.push("Upgrade etcd");
    expect((await etcd.reconcile(1)).restarts("etcd")).toEqual(["etcd-2"]);

    const path = at("pods", etcd.namespace, "etcd-0");
    const lost = await cluster.api.get(path);
    await cluster.api.delete(path);
    await until("etcd-0 to return", async () => {
      const pod = await cluster.api.get(path);
      return pod && pod.metadata.uid !== lost.metadata.uid && isReady(pod);
    });
    expect(await imagesOf(etcd)).toEqual([IMAGE, IMAGE, "localhost/etcd:mistyped"]);
  });

  step("is healed by a revert", async () => {
    etcd.pod.containers[0].image = IMAGE;
    delete etcd.spec.rollout;
    expect((await etcd.ship("Revert")).restarts("etcd")).toEqual(["etcd-2"]);
    await expectWhole(etcd, THREE);
  });

  step("is handed back with no restart", async () => {
    etcd.files["workload.yaml"] = [];
    expect((await quietly("Hand etcd back")).deleted("pods")).toEqual([]);
    const { metadata, spec } = await liveSet(etcd);
    expect([metadata.annotations?.["pawl.dev/gated-by"], spec.updateStrategy.rollingUpdate.partition]).toEqual([
      undefined,
      0,
    ]);
    await expectWhole(etcd, THREE);
  });
});

describe("an etcd that another field manager applies", () => {
  const step = chapters();
  let etcd: Site;
  afterAll(() => etcd?.end());

  step("gets that one's template only through the gate", async () => {
    etcd = await createdByKubectl();
    const objects = etcd.files["statefulset.yaml"];
    delete etcd.files["statefulset.yaml"];
    expect((await etcd.ship("Gate etcd")).deleted("pods")).toEqual([]);

    const watcher = await cluster.watch(etcd.namespace);
    objects.find(({ kind }) => kind === "StatefulSet").spec.template.spec.containers[0].image = NEXT_IMAGE;
    await etcd.kubectl(["apply", "--server-side", "--force-conflicts", "--field-manager=deployer", "-f", "-"], objects);
    await until("the controller to see it", async () => {
      const { metadata, status } = await liveSet(etcd);
      return status.observedGeneration === metadata.generation;
    });
    expect((await etcd.pods()).map(isReady)).toEqual([true, true, true]);
    await etcd.reconcile();
    await watcher.stop();
    expect(watcher.restarts("etcd")).toEqual(THREE.toReversed());
    expect(watcher.mostDown("etcd")).toBe(1);
    expect(await imagesOf(etcd)).toEqual(Array(3).fill(NEXT_IMAGE));
    await expectWhole(etcd, THREE);
  });
});
