import { describe, expect, it } from "vitest";
import { at, isReady, until } from "../support/cluster/index.ts";
import { autoscaler, deployment, manifest } from "../support/manifests/plain-objects.ts";
import { capacity, cpu, image, stageFor, uid } from "../support/stage/index.ts";
import { isBefore } from "../support/tools.ts";

const version = ({ object }) => Number(object.metadata.resourceVersion);
const podEvents = (watcher, prefix) =>
  watcher.events.filter(({ resource, name, initial }) => resource === "pods" && !initial && name.startsWith(prefix));

describe("Direct, and PauseAndDrain", () => {
  const stage = stageFor("strategies");
  const rules = [{ path: "template.spec.containers[].image", strategy: "PauseAndDrain" }];
  const tier = ({ metadata }) => metadata.labels.tier;

  it("changes labels, CPU and volume size in place, and pauses nobody", async () => {
    const elsewhere = await stage.cluster.namespace("elsewhere");
    await stage.inhabit(elsewhere);
    await stage.change({
      bus: { replicas: 2, cpu: 1, volume: "1Gi", rollout: { rules } },
      consumer: { dependsOn: ["bus"], hooks: ["pause", "resume"] },
      producer: { namespace: elsewhere, dependsOn: [`${stage.namespace}/consumer`] },
      "deployment/api": { dependsOn: "bus" },
    });
    const pods = await stage.pods("bus", uid);
    const { deeds } = await stage.change({ bus: { cpu: 2, labels: { tier: "hot" }, volume: "3Gi" } });
    if (!isBefore("1.33")) expect(await stage.pods("bus", uid)).toEqual(pods);
    expect(Object.values(await stage.pods("bus", (pod) => `${cpu(pod)} ${tier(pod)}`))).toEqual(["2 hot", "2 hot"]);
    expect(Object.values(await stage.claims("bus", capacity))).toEqual(["3Gi", "3Gi"]);
    expect(deeds).toEqual([]);
  });

  it("keeps the change through an eviction while pawl is not running", async () => {
    const before = uid(await stage.get("pods", "bus-0-0"));
    await until("the budget to allow it", () => stage.cluster.api.evict(stage.namespace, "bus-0-0"));
    const pod = await until("the next Pod", async () => {
      const next = await stage.get("pods", "bus-0-0");
      return isReady(next) && uid(next) !== before && next;
    });
    expect([cpu(pod), tier(pod)]).toEqual(["2", "hot"]);
    expect((await stage.change(undefined)).steps).toEqual([]);
  });

  it.skipIf(isBefore("1.33"))(
    "restarts the instance whose node finds the resize infeasible, and says why",
    async () => {
      await stage.cluster.setPod(stage.namespace, uid(await stage.get("pods", "bus-1-0")), { resize: "Infeasible" });
      stage.commit({ bus: { cpu: 3 } });
      const { watcher, log } = await stage.reconcile();
      expect(watcher.restarts("bus")).toEqual(["bus-1"]);
      expect(log).toMatch(/Replace.*bus-1.*infeasible/);
      expect(await stage.pods("bus", cpu)).toEqual({ "bus-0": "3", "bus-1": "3" });
    },
  );

  it("drains every dependent before the first restart, and gives the Deployment its replicas back", async () => {
    const { api } = stage.cluster;
    const dependent = at("deployments", stage.namespace, "api");
    await api.patch(`${dependent}/scale`, { spec: { replicas: 3 } }, "autoscaler");
    await until("the Deployment to grow", async () => (await api.get(dependent)).status.readyReplicas === 3);
    const [producers, busImages] = [at("pods", stage.documents.producer.namespace), () => stage.pods("bus", image)];
    const atHook = {};
    stage.system.intercept = async ([hook]) => {
      atHook[hook] = { producers: (await api.list(producers)).length, bus: Object.values(await busImages()) };
    };
    const { watchers, deeds } = await stage.change({ bus: { image: "v2" } });
    expect(deeds.map(({ hook }) => hook)).toEqual(["pause", "resume"]);
    expect(atHook).toEqual({
      pause: { producers: 0, bus: ["db:v1", "db:v1"] },
      resume: { producers: 0, bus: ["db:v2", "db:v2"] },
    });
    const bus = podEvents(watchers[0], "bus-").map(version);
    const dependents = [...podEvents(watchers[0], "api-"), ...podEvents(watchers[1], "producer-")];
    const when = (type) => dependents.filter((event) => event.type === type).map(version);
    expect(when("DELETED").filter((moment) => moment < bus[0])).toHaveLength(4);
    expect(when("ADDED").filter((moment) => moment > bus.at(-1))).toHaveLength(4);
    expect((await api.get(dependent)).spec.replicas).toBe(3);
  });
});

describe("Progressive", () => {
  const stage = stageFor("progressive");
  const rules = ["template", "volumeClaimTemplates"].map((path) => ({ path, strategy: "Progressive" }));

  it("moves to another storage class with no drop in capacity", async () => {
    const rollout = { rules, assessSeconds: 1 };
    await stage.change({
      db: {
        replicas: 2,
        volume: "1Gi",
        class: "standard",
        hooks: ["decommission"],
        volumeRetention: { whenScaled: "Delete" },
        rollout,
      },
    });
    const { watcher } = await stage.change({ db: { class: "fast" } });
    expect(Object.values(await stage.claims("db", ({ spec }) => spec.storageClassName))).toEqual(["fast", "fast"]);
    const ready = new Set();
    const counts = [];
    for (const { resource, name, type, object, initial } of watcher.events) {
      if (resource !== "pods") continue;
      ready[type !== "DELETED" && isReady(object) ? "add" : "delete"](name);
      if (!initial) counts.push(ready.size);
    }
    expect([Math.min(...counts), Math.max(...counts)]).toEqual([2, 3]);
  });

  it("retires a trial that fails, and leaves the old instances untouched", async () => {
    const pods = await stage.pods("db", uid);
    stage.commit({ db: { image: "v2", rollout: { assessSeconds: 600 } } });
    let trial: string;
    const meanwhile = async (watcher, { seen }) => {
      await until("the assessment", () => seen.stderr.includes("is being assessed"));
      [trial] = (await watcher.sync()).created("pods");
      await stage.cluster.setPod(stage.namespace, trial, { ready: false });
    };
    const { watcher, log } = await stage.reconcile({ code: 1, meanwhile });
    expect(log).toMatch(/the trial of revision \w+ failed/);
    expect(watcher.deleted("pods")).toEqual([trial]);
    await stage.cluster.setPod(stage.namespace, trial, {});
    expect(await stage.pods("db", uid)).toEqual(pods);
    expect((await stage.change({ db: { image: "v1" } })).steps).toEqual([]);
  });

  it("ends a long assessment at once for the revision that is promoted", async () => {
    stage.commit({ db: { image: "v3" } });
    const { revision } = (await stage.plan()).steps.find(({ action }) => action === "Create");
    const meanwhile = async (_watcher, { seen, child }) => {
      await until("the assessment", () => seen.stderr.includes("is being assessed"));
      child.kill();
    };
    await stage.reconcile({ code: 2, meanwhile });
    await stage.change({ db: { rollout: { promote: revision } } });
    expect(Object.values(await stage.pods("db", image))).toEqual(["db:v3", "db:v3"]);
  });
});

describe("rules", () => {
  const stage = stageFor("rules");
  const rules = [
    { path: "template.spec.containers[].image", strategy: "PauseAndDrain" },
    { path: "template.metadata.annotations", strategy: "Direct" },
    { path: "config[settings]", strategy: "Direct" },
  ];

  it("change annotations and config under the running Pods", async () => {
    await stage.change({
      "config/settings": { version: "1" },
      left: { config: "settings", rollout: { rules } },
      right: { rollout: { rules: rules.slice(0, 1) } },
      reader: { dependsOn: ["left", "right"], hooks: ["pause", "resume"] },
      sampler: { dependsOn: ["left"], allowDataLoss: true },
    });
    const { watcher } = await stage.change({
      left: { annotations: { note: "x" } },
      "config/settings": { version: "2" },
    });
    const { metadata, spec } = await stage.get("pods", "left-0-0");
    const mounted = await stage.get("configmaps", spec.volumes.find(({ name }) => name === "config").configMap.name);
    expect([watcher.restarts(), metadata.annotations.note, mounted.data.version]).toEqual([[], "x", "2"]);
  });

  it("pause a StatefulSet under an autoscaler, which gets back the replicas that it had", async () => {
    const { api } = stage.cluster;
    const { selector, template } = deployment("feed").spec;
    const set = manifest(
      "apps/v1",
      "StatefulSet",
      "feed",
      { spec: { selector, template } },
      { "pawl.dev/depends-on": "right" },
    );
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "StatefulSet", name: "feed" };
    const scaler = { ...autoscaler("feed"), spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 9 } };
    stage.repo.commit({ "feed.json": JSON.stringify(set), "scaler.json": JSON.stringify(scaler) });
    await stage.reconcile();
    const path = at("statefulsets", stage.namespace, "feed");
    await until("the autoscaler", async () => (await api.get(path)).status.readyReplicas === 2);
    stage.commit({ right: { image: "v0" } });
    const { watcher } = await stage.reconcile();
    const pods = watcher.deleted("pods");
    expect([pods.slice(0, 2).sort(), pods.slice(2)]).toEqual([["feed-0", "feed-1"], ["right-0-0"]]);
    expect((await api.get(path)).spec.replicas).toBe(2);
    stage.repo.commit({ "feed.json": null, "scaler.json": null });
  });

  it("pause a dependent of two upgrades until both have ended, and not one that allows data loss", async () => {
    const images = async () => [
      ...Object.values(await stage.pods("left", image)),
      ...Object.values(await stage.pods("right", image)),
    ];
    const seen = [];
    stage.system.intercept = async ([hook]) => void seen.push([hook, ...(await images())]);
    stage.commit({ left: { image: "v2" }, right: { image: "v2" } });
    const { watcher } = await stage.reconcile();
    expect(seen).toEqual([
      ["pause", "db:v1", "db:v0"],
      ["resume", "db:v2", "db:v2"],
    ]);
    expect(watcher.restarts().sort()).toEqual(["left-0", "right-0"]);
  });
});
