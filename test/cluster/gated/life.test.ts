import { describe, expect, it } from "vitest";
import { HELD } from "../../../src/api/stateful-set.ts";
import { at, isReady, until } from "../../support/cluster/index.ts";
import { statefulSetOf } from "../../support/simulation/repository.ts";
import { image, type Stage, stageFor, uid } from "../../support/stage/index.ts";

const DOWNWARDS = ["db-2", "db-1", "db-0"];
const partitionIn = async (stage: Stage) =>
  (await stage.get("statefulsets", "db")).spec.updateStrategy.rollingUpdate.partition;
const budgetsIn = async ({ cluster, namespace }: Stage) =>
  (await cluster.api.list(at("poddisruptionbudgets", namespace))).map(({ metadata }) => metadata.name);
const allReady = (stage: Stage, count = 3) =>
  until("the Pods", async () => Object.values(await stage.pods("db", isReady)).filter(Boolean).length === count);

async function lose(stage: Stage, name: string) {
  const before = uid(await stage.get("pods", name));
  await stage.cluster.api.delete(at("pods", stage.namespace, name));
  await until(`${name} to return`, async () => ((await stage.pods("db", uid))[name] ?? before) !== before);
}

describe("a StatefulSet of the commit", () => {
  const stage = stageFor("gated");

  it("is taken over with no restart, and gets a budget", async () => {
    stage.commit({ "set/db": { replicas: 3, volume: "1Gi", config: "settings" }, "config/settings": { a: "1" } });
    await stage.reconcile();
    const { steps } = await stage.change({
      db: { statefulSet: "db", hooks: ["role", "switchover", "join", "decommission"] },
    });
    expect(steps).toEqual(["Adopt StatefulSet db"]);
    expect([await partitionIn(stage), await budgetsIn(stage)]).toEqual([HELD, ["db"]]);
    expect((await stage.change(undefined)).steps).toEqual([]);
  });

  it("rolls a template by ordinal, and its configuration by role", async () => {
    const rolled = await stage.change({ "set/db": { image: "v2" } });
    expect([rolled.watcher.restarts("db"), rolled.watcher.mostDown("db")]).toEqual([DOWNWARDS, 1]);
    expect(rolled.steps.slice(-2)).toEqual(["Switchover db-0", "Replace db-0"]);
    expect(await partitionIn(stage)).toBe(HELD);

    const [leader] = await stage.leaders("db");
    const { watcher } = await stage.change({ "config/settings": { a: "2" } });
    expect(watcher.restarts("db")).toEqual([...DOWNWARDS.filter((name) => name !== leader), leader]);
  });

  it("brings a lost Pod back on the revision that it had", async () => {
    await stage.change({ "set/db": { image: "v3" }, db: { rollout: { canary: 1 } } });
    for (const name of ["db-2", "db-0"]) {
      await lose(stage, name);
      await allReady(stage);
    }
    expect(await stage.pods("db", image)).toEqual({ "db-0": "db:v2", "db-1": "db:v2", "db-2": "db:v3" });
  });

  it("is not handed back in mid-rollout", async () => {
    const { documents } = stage;
    stage.commit({ db: null });
    const { status, watcher } = await stage.reconcile({ code: 1 });
    expect(status.workloads[0].waits).toMatchObject([{ code: "PruneHeld" }]);
    expect([watcher.deleted("pods"), await partitionIn(stage)]).toEqual([[], 2]);
    stage.replace(documents);
    await stage.change({ db: { rollout: null } });
  });

  it("gives a fix to a broken Pod out of its turn", async () => {
    await stage.cluster.setPod(stage.namespace, "db-0", { ready: false });
    await until("db-0 to be down", async () => !isReady(await stage.get("pods", "db-0")));
    await stage.cluster.api.patch(`${at("pods", stage.namespace, "db-0")}/status`, { status: { reason: "Broken" } });
    stage.commit({ "set/db": { image: "v4" } });
    const meanwhile = async () => {
      await until("its new Pod", async () => (await stage.pods("db", image))["db-0"] === "db:v4");
      await stage.cluster.setPod(stage.namespace, "db-0", { ready: true });
    };
    const { watcher } = await stage.reconcile({ meanwhile });
    expect([watcher.restarts("db"), watcher.mostDown("db")]).toEqual([["db-0", "db-2", "db-1"], 1]);
  });

  it("grows its claims, and is created again around its Pods", async () => {
    const [set, pods] = [uid(await stage.get("statefulsets", "db")), await stage.pods("db", uid)];
    await stage.change({ "set/db": { volume: "2Gi" } });
    expect(uid(await stage.get("statefulsets", "db"))).not.toBe(set);
    expect(await stage.pods("db", uid)).toEqual(pods);
    expect((await stage.get("persistentvolumeclaims", "data-db-0")).status.capacity.storage).toBe("2Gi");
  });

  it("scales, and rebuilds a member in place, through the hooks", async () => {
    const hooksOf = ({ deeds }) => deeds.map(({ hook, subject }) => `${hook} ${subject}`);
    expect(hooksOf(await stage.change({ "set/db": { replicas: 4 } }))).toEqual(["join db-3"]);
    const claim = uid(await stage.get("persistentvolumeclaims", "data-db-2"));
    const rebuilt = await stage.change({ "op/wipe": { type: "RebuildInstance", instances: ["db-2"], inPlace: true } });
    expect(hooksOf(rebuilt).slice(-2)).toEqual(["decommission db-2", "join db-2"]);
    expect(uid(await stage.get("persistentvolumeclaims", "data-db-2"))).not.toBe(claim);
    expect(hooksOf(await stage.change({ "set/db": { replicas: 3 } })).at(-1)).toBe("decommission db-3");
  });

  it("is handed back as declared", async () => {
    const pods = await stage.pods("db", uid);
    stage.commit({ db: null, "op/wipe": null });
    await stage.reconcile();
    expect([await partitionIn(stage), await budgetsIn(stage), await stage.leaders("db")]).toEqual([0, [], []]);
    expect(await stage.pods("db", uid)).toEqual(pods);
    expect((await stage.plan()).steps).toEqual([]);
  });
});

describe("a StatefulSet whose lowest Pod fails its healthy hook", () => {
  const stage = stageFor("unwell");
  const failFor = (answers: number) => {
    stage.system.intercept = ([hook, subject]) =>
      hook === "healthy" && subject === "db-0" && answers-- > 0 ? { exitCode: 1, stdout: "behind" } : undefined;
  };

  it("keeps to the order after a few failed answers", async () => {
    stage.commit({ "set/db": { replicas: 3 }, db: { statefulSet: "db", hooks: ["healthy"] } });
    await stage.reconcile();
    failFor(4);
    stage.commit({ "set/db": { image: "v2" } });
    expect((await stage.reconcile()).watcher.restarts("db")).toEqual(DOWNWARDS);
  });

  it("has that one restarted first if the fault lasts, even by runs that wait for nothing", async () => {
    failFor(Number.POSITIVE_INFINITY);
    stage.commit({ "set/db": { image: "v3" } });
    const steps = [];
    await until("a restart", async () => {
      steps.push(...(await stage.reconcile({ code: 2, args: ["--no-wait"] })).steps);
      return steps.length > 1;
    });
    expect(steps).toEqual(["Update StatefulSet db", "Replace db-0"]);
  });
});

describe("a StatefulSet that scales in past a Pod that stays down", () => {
  const stage = stageFor("gated-down");

  it("loses its Pods from the top, although OrderedReady would wait for that one", async () => {
    stage.commit({ "set/db": { replicas: 4, volume: "1Gi" }, db: { statefulSet: "db" } });
    await stage.reconcile();
    await stage.cluster.setPod(stage.namespace, "db-1", { ready: false });
    await until("db-1 to be down", async () => !isReady(await stage.get("pods", "db-1")));
    stage.commit({ "set/db": { replicas: 1 } });
    const { watcher } = await stage.reconcile();
    expect(watcher.deleted("pods")).toEqual(["db-3", "db-2", "db-1"]);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
  });
});

describe("a StatefulSet that another tool applies", () => {
  const stage = stageFor("foreign");
  function apply(fields = {}) {
    const set = statefulSetOf("db", { replicas: 3, annotations: { password: "hunter2" }, ...fields });
    return stage.cluster.api.apply(
      JSON.parse(JSON.stringify({ ...set, metadata: { name: "db", namespace: stage.namespace } })),
      "deployer",
    );
  }
  async function expectRefusal(code: string) {
    const { status, watcher } = await stage.reconcile({ code: 1 });
    expect(status.diagnostics).toContainEqual(expect.objectContaining({ code, file: "db.json" }));
    expect(watcher.events.filter(({ resource, initial }) => resource === "statefulsets" && !initial)).toEqual([]);
  }

  it("is left alone while it is missing, or that tool declares its partition", async () => {
    stage.commit({ db: { statefulSet: "db" } });
    await expectRefusal("NoStatefulSet");
    await apply({ updateStrategy: { rollingUpdate: { partition: 0 } } });
    await until("its Pods", async () => (await stage.get("statefulsets", "db")).status.availableReplicas === 3);
    await expectRefusal("PartitionDeclared");
  });

  it("keeps its own budget, which a rollout obeys", async () => {
    await apply();
    const path = at("poddisruptionbudgets", stage.namespace);
    await stage.cluster.api.create(path, {
      metadata: { name: "theirs" },
      spec: { minAvailable: 3, selector: { matchLabels: { app: "db" } } },
    });
    await stage.reconcile();
    expect(await budgetsIn(stage)).toEqual(["theirs"]);

    await apply({ image: "v2" });
    const stalled = await stage.reconcile({ code: 1 });
    expect(stalled.status.workloads[0].waits).toContainEqual(expect.objectContaining({ code: "BudgetForbids" }));

    // It also covers a Pod that is down, so it allows nothing for now.
    const stranger = { name: "stranger", labels: { app: "db" } };
    const containers = [{ name: "main", image: "broken" }];
    await stage.cluster.api.create(at("pods", stage.namespace), { metadata: stranger, spec: { containers } });
    const meanwhile = async (watcher, { seen }) => {
      await until("the budget to be in the way", () => seen.stderr.includes("cannot evict db-2"));
      expect((await watcher.sync()).deleted("pods")).toEqual([]);
      await stage.cluster.api.patch(`${path}/theirs`, { spec: { minAvailable: 2 } });
    };
    const { watcher } = await stage.reconcile({ meanwhile });
    expect([watcher.restarts("db"), watcher.mostDown("db")]).toEqual([DOWNWARDS, 1]);
    expect(JSON.stringify(await stage.get("configmaps", "pawl-record-db"))).not.toContain("hunter2");
  });

  it("is held again once someone has deleted it and created it anew", async () => {
    const pods = await stage.pods("db", uid);
    await stage.cluster.api.delete(at("statefulsets", stage.namespace, "db"), { propagationPolicy: "Orphan" });
    await until("it to go", async () => !(await stage.get("statefulsets", "db")));
    await apply({ image: "v2" });
    await stage.reconcile();
    expect([await partitionIn(stage), await stage.pods("db", uid)]).toEqual([HELD, pods]);
  });
});
