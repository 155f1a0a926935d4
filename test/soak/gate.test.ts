import { describe, expect, it } from "vitest";
import { mutateIn } from "../support/cluster/admission.ts";
import { at, isReady, until } from "../support/cluster/index.ts";
import { cpu, stageFor, uid } from "../support/stage/index.ts";
import { wordsOf } from "../support/stage/system.ts";

const asking = (memory, image = "db:v1") => ({
  template: { spec: { containers: [{ name: "main", image, resources: { requests: { memory } } }] } },
});

describe("a Pod that admission would refuse", () => {
  const stage = stageFor("admission");
  const create = (resource, spec) =>
    stage.cluster.api.create(at(resource, stage.namespace), { metadata: { name: "limits" }, spec });
  const standing = async () => {
    const sets = await stage.cluster.api.list(at("statefulsets", stage.namespace));
    return [await stage.pods("db", uid), sets.map(({ metadata }) => metadata.generation)];
  };

  async function expectRefusal(db, why) {
    const before = await standing();
    stage.commit({ db });
    const plan = await stage.plan();
    expect(plan.steps).toEqual([]);
    expect(plan.diagnostics.filter(({ severity }) => severity !== "notice")).toMatchObject([
      { severity: "error", file: "db.json", message: expect.stringMatching(why) },
    ]);
    const { status } = await stage.reconcile({ code: 1 });
    expect(status.workloads[0].waits).toMatchObject([{ code: "PodRefused", message: expect.stringMatching(why) }]);
    expect(await standing()).toEqual(before);
  }

  it("is found by a dry run, and nothing is stopped or rewritten", async () => {
    await create("limitranges", { limits: [{ type: "Container", default: { memory: "256Mi" } }] });
    stage.commit({ db: { replicas: 2, ...asking("128Mi") } });
    await stage.reconcile();
    await expectRefusal(asking("512Mi"), /less than or equal to memory limit of 256Mi/);
  });

  it("is judged against a quota with the old Pod's share given back", async () => {
    await create("resourcequotas", { hard: { pods: "2", "requests.memory": "256Mi" } });
    const quota = at("resourcequotas", stage.namespace, "limits");
    await until("the quota to be counted", async () => (await stage.cluster.api.get(quota)).status.used?.pods === "2");
    await expectRefusal(asking("200Mi", "db:v2"), /exceeded quota/);
    stage.commit({ db: asking("128Mi", "db:v2") });
    expect((await stage.plan()).steps.map(({ instance }) => instance)).toEqual(["db-1", "db-0"]);
  });
});

describe("under Parallel", () => {
  const stage = stageFor("parallel");

  it("instances that are rebuilt wait for one that is down, and then go one at a time", async () => {
    stage.commit({ db: { replicas: 3, instanceManagementPolicy: "Parallel" } });
    await stage.reconcile();
    await stage.cluster.setPod(stage.namespace, "db-0-0", { ready: false });
    await until("db-0 to be down", async () => !isReady(await stage.get("pods", "db-0-0")));
    stage.commit({ "op/fresh": { type: "RebuildInstance", instances: ["db-1", "db-2"] } });
    const meanwhile = async (_watcher, { seen, child }) => {
      await until("the rebuild to wait", () => seen.stderr.includes("db-2 waits: db-0 is not ready"));
      child.kill();
    };
    const { watcher } = await stage.reconcile({ code: 2, meanwhile });
    expect(watcher.deleted("pods")).toEqual([]);

    await stage.cluster.setPod(stage.namespace, "db-0-0", {});
    const { events } = (await stage.reconcile()).watcher;
    const gone = events.findIndex(({ type, name }) => type === "DELETED" && name === "db-2-0");
    const stopped = events.findIndex(({ name, object }) => name === "db-1" && object.spec.replicas === 0);
    expect(gone).toBeGreaterThan(0);
    expect(stopped).toBeGreaterThan(gone);
  });
});

describe("a webhook that rounds a resize", () => {
  const stage = stageFor("rounded");

  it("is asked once for each instance, and the Workload converges", async (t) => {
    stage.commit({ db: { replicas: 2, cpu: "100m" } });
    await stage.reconcile();
    const rules = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods/resize"], operations: ["UPDATE"] }];
    const round = () => [{ op: "replace", path: "/spec/containers/0/resources/requests/cpu", value: "500m" }];
    const webhook = await mutateIn(t, stage.cluster, stage.namespace, rules, round);
    await until("the webhook to be called", async () => {
      await stage.cluster.api.request(
        "PATCH",
        `${at("pods", stage.namespace, "db-0-0")}/resize?dryRun=All`,
        {},
        "application/merge-patch+json",
      );
      return webhook.calls > 0;
    });
    stage.commit({ db: { cpu: "450m" } });
    expect((await stage.reconcile()).steps).toEqual(["Resize db-1", "Resize db-0"]);
    expect(await stage.pods("db", cpu)).toEqual({ "db-0": "500m", "db-1": "500m" });
    expect((await stage.reconcile()).steps).toEqual([]);
  });
});

describe("pools that are shards", () => {
  const stage = stageFor("shards");
  const switchovers = () => stage.calls.map(wordsOf).filter(([hook]) => hook === "switchover");

  it("hand each primary's role over inside its own pool", async () => {
    stage.system.sharded = true;
    const pools = { a: { replicas: 2 }, c: { replicas: 2 } };
    const hooks = ["role", "switchover", "decommission"];
    stage.commit({ db: { naming: "PerPool", instanceManagementPolicy: "Parallel", roleScope: "Pool", hooks, pools } });
    await stage.reconcile();
    const leaders = await stage.leaders("db");
    expect(leaders.map((name) => name.slice(0, 4))).toEqual(["db-a", "db-c"]);
    const { watcher } = await stage.change({ db: { image: "v2" } });
    expect(watcher.mostDown("db")).toBe(1);
    expect(
      switchovers()
        .map(([, from, to]) => [from, to.slice(0, 4)])
        .sort(),
    ).toEqual(leaders.map((name) => [name, name.slice(0, 4)]));
  });

  it("decommission the primary of a pool that is removed, last and with no switchover", async () => {
    const [, primary] = await stage.leaders("db");
    const { deeds } = await stage.change({ db: { pools: { c: null } } });
    expect(deeds.map(({ hook }) => hook)).toEqual(["decommission", "decommission"]);
    expect(deeds.at(-1).subject).toBe(primary);
  });
});
