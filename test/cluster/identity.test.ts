import { describe, expect, it } from "vitest";
import { at, until } from "../support/cluster/index.ts";
import { capacity, image, label, stageFor, uid } from "../support/stage/index.ts";

describe("pools and identity", () => {
  const stage = stageFor("identity");
  const pools = { hot: { replicas: 2, ordinals: ["10-19"], image: "hot", volume: "2Gi", class: "fast" } };
  const volumeRetention = { whenScaled: "Delete", whenDeleted: "Delete" };

  it("gives each pool its overrides and ordinals, under both namings", async () => {
    await stage.change({
      flat: { replicas: 1, volume: "1Gi", pools, volumeRetention },
      per: { replicas: 1, volume: "1Gi", pools: { hot: { replicas: 2, image: "hot" } }, naming: "PerPool" },
    });
    expect(await stage.pods("flat", image)).toEqual({ "flat-0": "db:v1", "flat-10": "db:hot", "flat-11": "db:hot" });
    expect(await stage.pods("per", label("pool"))).toEqual({ "per-0": "", "per-hot-0": "hot", "per-hot-1": "hot" });
    expect(await stage.claims("flat", (claim) => `${capacity(claim)} ${claim.spec.storageClassName}`)).toEqual({
      "data-flat-0": "1Gi standard",
      "data-flat-10": "2Gi fast",
      "data-flat-11": "2Gi fast",
    });
  });

  it("replaces an offline instance first, and keeps its volume whatever the retention", async () => {
    const { watcher } = await stage.change({
      flat: { offlineInstances: ["flat-10"] },
      per: { offlineInstances: ["per-hot-0"] },
    });
    expect(await stage.instances("flat")).toEqual(["flat-0", "flat-11", "flat-12"]);
    expect(await stage.instances("per")).toEqual(["per-0", "per-hot-1", "per-hot-2"]);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
    const pods = watcher.events.filter(({ resource }) => resource === "pods");
    const up = pods.findIndex(({ name, object }) => name === "flat-12-0" && object.status.phase === "Running");
    expect(
      pods.slice(up).find(({ name, object }) => name === "flat-10-0" && object.metadata.deletionTimestamp),
    ).toBeDefined();
    expect(pods.slice(0, up).filter(({ name, initial }) => name === "flat-10-0" && !initial)).toEqual([]);
  });

  it("rebuilds lost records with no restart, rename or deletion", async () => {
    const records = ["pawl-record-flat", "pawl-record-per"];
    const members = () =>
      Promise.all(
        records.map(async (name) => {
          const { instances } = JSON.parse((await stage.get("configmaps", name)).data["record.json"]);
          return instances.map(({ name, pool, state }) => ({ name, pool, state }));
        }),
      );
    const before = await members();
    for (const name of records) await stage.cluster.api.delete(at("configmaps", stage.namespace, name));
    const { steps, watcher } = await stage.change(undefined);
    expect(steps).toEqual([]);
    expect(watcher.events.filter(({ initial, resource }) => !initial && resource !== "statefulsets")).toEqual([]);
    expect(await members()).toEqual(before);
  });

  it("deletes the volume of an instance that is scaled in only where the manifest says so", async () => {
    const fewer = { pools: { hot: { replicas: 1 } } };
    const { watcher, live } = await stage.change({ flat: fewer, per: fewer });
    expect(watcher.deleted("pods").sort()).toEqual(["flat-12-0", "per-hot-2-0"]);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual(["data-flat-12"]);
    expect(live.verdict.dataLoss).toBe(true);
  });

  it("does the same when a Workload is deleted, and a revert finds the retained volumes", async () => {
    const { per } = stage.documents;
    const volumes = await stage.claims("per", uid);
    const { watcher } = await stage.change({ flat: null, per: null }, { args: ["--allow-prune"] });
    expect(await stage.cluster.api.list(at("statefulsets", stage.namespace))).toEqual([]);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual(expect.arrayContaining(["data-flat-0", "data-flat-11"]));
    await stage.change({ per });
    expect(await stage.instances("per")).toEqual(["per-0", "per-hot-1"]);
    expect(await stage.claims("per", uid)).toEqual(volumes);
  });

  it("adopts the claims of a stock StatefulSet once its Pods have let go of them", async () => {
    const { api } = stage.cluster;
    const labels = { app: "old" };
    const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const container = { name: "main", image: "db:v1", volumeMounts: [{ name: "data", mountPath: "/data" }] };
    await api.create(at("statefulsets", stage.namespace), {
      metadata: { name: "old" },
      spec: {
        replicas: 2,
        podManagementPolicy: "Parallel",
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [container] } },
        volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
      },
    });
    await Promise.all(["old-0", "old-1"].map((name) => stage.cluster.podReady(stage.namespace, name)));
    const names = ["data-old-0", "data-old-1"];
    const volumes = await Promise.all(names.map(async (name) => uid(await stage.get("persistentvolumeclaims", name))));

    stage.commit({ old: { replicas: 2, volume: "1Gi" } });
    const waiting = await stage.reconcile({ code: 2, args: ["--no-wait"] });
    expect(waiting.log).toContain("is mounted by Pod old-0");
    expect(waiting.watcher.created("pods")).toEqual([]);

    await api.delete(at("statefulsets", stage.namespace, "old"));
    await until(
      "the old Pods to go",
      async () => (await api.list(at("pods", stage.namespace), "app=old")).length === 0,
    );
    const { steps } = await stage.change(undefined, { stale: true });
    expect(steps).toContain("Adopt PersistentVolumeClaim data-old-1");
    expect(Object.values(await stage.claims("old", uid))).toEqual(volumes);
    const mounted = await stage.pods("old", ({ spec }) => spec.volumes.find(({ name }) => name === "data"));
    expect(Object.values(mounted).map((volume) => volume.persistentVolumeClaim.claimName)).toEqual(names);
  });
});
