import { afterEach, describe, expect, it } from "vitest";
import { until } from "../support/cluster/index.ts";
import { image, label, stageFor, uid } from "../support/stage/index.ts";
import { wordsOf } from "../support/stage/system.ts";

const http = (path, more = {}) => ({ port: 8080, path, ...more });
const variable = (name) => (pod) => pod.spec.containers[0].env.find((entry) => entry.name === name).value;
const told = (deeds) => deeds.map(({ hook, subject }) => `${hook} ${subject}`);

describe("membership", () => {
  const stage = stageFor("members");
  afterEach(() => {
    stage.system.intercept = () => undefined;
  });
  const handlers = {
    role: {
      http: http("/leads/$(PAWL_INSTANCE)"),
      output: '"leads":(\\w+)',
      values: { true: "leader", false: "follower" },
    },
    join: { runOn: "Peer", http: http("/join/$(PAWL_INSTANCE)", { method: "POST", body: "$(PAWL_PEERS)" }) },
    decommission: {
      runOn: "Peer",
      exec: { command: ["dbctl", "decommission", "$(PAWL_INSTANCE)", "$(PAWL_MEMBER_ID)"] },
      until: { http: http("/check/decommission/$(PAWL_INSTANCE)"), output: "^done$" },
    },
  };
  const hooks = ["role", "switchover", "memberId", "afterJoin", "recommission"];

  it("starts the founders together, with no join", async () => {
    const { deeds } = await stage.change({
      db: { replicas: 3, volume: "1Gi", instanceManagementPolicy: "Parallel", hooks, handlers },
    });
    expect(deeds).toEqual([]);
    expect(Object.values(await stage.pods("db", variable("PAWL_BOOTSTRAP")))).toEqual(["new", "new", "new"]);
    expect(new Set(Object.values(await stage.pods("db", variable("PAWL_PEERS"))))).toEqual(new Set(["db-0,db-1,db-2"]));
    expect(Object.values(await stage.pods("db", label("role"))).sort()).toEqual(["follower", "follower", "leader"]);
  });

  it("restarts the leader last, after a switchover, and moves the label", async () => {
    const [leader] = await stage.leaders("db");
    const { watcher, deeds } = await stage.change({ db: { image: "v2" } });
    expect(watcher.restarts("db").at(-1)).toBe(leader);
    expect(watcher.mostDown("db")).toBe(1);
    expect(deeds).toEqual([{ hook: "switchover", subject: leader, host: leader }]);
    const [, , successor] = wordsOf(stage.calls.find((call) => wordsOf(call)[0] === "switchover"));
    expect(await stage.leaders("db")).toEqual([successor]);
  });

  it("announces each joiner on a peer before its Pod exists, one at a time", async () => {
    const podsAtJoin = [];
    stage.system.intercept = async ([hook]) => {
      if (hook === "join") podsAtJoin.push((await stage.instances("db")).length);
    };
    const { deeds } = await stage.change({ db: { replicas: 5 } });
    expect(told(deeds)).toEqual(["join db-3", "afterJoin db-3", "join db-4", "afterJoin db-4"]);
    expect(podsAtJoin).toEqual([3, 4]);
    const joins = stage.calls.filter((call) => wordsOf(call)[0] === "join");
    expect(joins).toMatchObject([
      { method: "POST", port: 8080, body: "db-0,db-1,db-2,db-3" },
      { method: "POST", port: 8080, body: "db-0,db-1,db-2,db-3,db-4" },
    ]);
    expect(await stage.pods("db", variable("PAWL_BOOTSTRAP"))).toMatchObject({ "db-0": "new", "db-3": "existing" });
    expect((await stage.pods("db", variable("PAWL_PEERS")))["db-4"]).toBe("db-0,db-1,db-2,db-3,db-4");
  });

  it("recommissions an instance that is wanted again while it drains", async () => {
    const pods = await stage.pods("db", uid);
    // The request succeeds, and only its output says that the drain is not over.
    stage.system.intercept = ([hook]) => (hook === "check" ? "draining" : undefined);
    stage.commit({ db: { replicas: 4 } });
    const meanwhile = async (_watcher, { seen, child }) => {
      await until("the drain to begin", () => seen.stderr.includes("Decommission"));
      child.kill();
    };
    await stage.reconcile({ code: 2, meanwhile });
    const { deeds } = await stage.change({ db: { replicas: 5 } });
    expect(told(deeds)).toEqual(["recommission db-4"]);
    expect(await stage.pods("db", uid)).toEqual(pods);
  });

  it("decommissions one at a time under Parallel, and keeps each Pod until its probe agrees", async () => {
    const whileDraining = {};
    stage.system.intercept = async ([hook, , subject]) => {
      const last = stage.system.deeds.at(-1);
      if (hook !== "check" || last.hook !== "decommission" || last.subject !== subject || whileDraining[subject])
        return;
      whileDraining[subject] = await stage.instances("db");
      return "draining";
    };
    const { deeds } = await stage.change({ db: { replicas: 3 } });
    expect(told(deeds)).toEqual(["decommission db-4", "decommission db-3"]);
    expect(deeds.filter(({ host, subject }) => host === subject)).toEqual([]);
    expect(whileDraining).toEqual({
      "db-4": ["db-0", "db-1", "db-2", "db-3", "db-4"],
      "db-3": ["db-0", "db-1", "db-2", "db-3"],
    });
    expect(stage.calls.map(wordsOf)).toContainEqual(["decommission", "db-3", "id-of-db-3"]);
  });

  it("has a new pool available before the old one drains", async () => {
    const { deeds, watcher } = await stage.change({ db: { replicas: 0, pools: { green: { replicas: 2 } } } });
    expect(
      told(deeds.filter(({ hook }) => hook === "join" || hook === "decommission")).map((deed) => deed.split(" ")[0]),
    ).toEqual([...Array(2).fill("join"), ...Array(3).fill("decommission")]);
    // The volumes of db-3 and db-4 are those of former members, so their names are not given out.
    expect(await stage.pods("db", label("pool"))).toEqual({ "db-5": "green", "db-6": "green" });
    expect(await stage.leaders("db")).toHaveLength(1);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
  });

  it("runs no hook when the Workload is deleted, and a revert brings back the same members", async () => {
    const { db } = stage.documents;
    const volumes = await stage.claims("db", uid);
    const deleted = await stage.change({ db: null }, { args: ["--allow-prune"] });
    expect(await stage.instances("db")).toEqual([]);
    const reverted = await stage.change({ db });
    expect([...deleted.deeds, ...reverted.deeds]).toEqual([]);
    expect(await stage.instances("db")).toEqual(["db-5", "db-6"]);
    expect(await stage.claims("db", uid)).toEqual(volumes);
  });
});

describe("a hook that hangs", () => {
  const stage = stageFor("hanging");

  it("holds up only its own Workload, and is tried again only once it has ended", async () => {
    const hook = (name, timeoutSeconds) => ({ exec: { command: ["dbctl", name, "$(PAWL_INSTANCE)"] }, timeoutSeconds });
    const handlers = { beforeRestart: hook("beforeRestart", 300), afterRestart: hook("afterRestart", 2) };
    await stage.change({ slow: { handlers }, quick: { replicas: 2, instanceManagementPolicy: "Parallel" } });

    let release: (answer?: string) => void;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    let kill: (answer: object) => void;
    const killed = new Promise((resolve) => {
      kill = resolve;
    });
    const attempts = (name) => stage.calls.filter((call) => wordsOf(call)[0] === name).length;
    stage.system.intercept = ([name]) =>
      name === "beforeRestart" ? released : attempts(name) === 1 ? killed : undefined;
    const meanwhile = async (_watcher, { seen }) => {
      await until(
        "the other rollout",
        async () => Object.values(await stage.pods("quick", image)).join() === "db:v2,db:v2",
      );
      expect(await stage.pods("slow", image)).toEqual({ "slow-0": "db:v1" });
      expect(attempts("beforeRestart")).toBe(1);
      release();
      await until("it to be overdue", () => /afterRestart.*longer than its 2s/.test(seen.stderr));
      expect(attempts("afterRestart")).toBe(1);
      kill({ exitCode: 137 });
    };
    await stage.change({ slow: { image: "v2" }, quick: { image: "v2" } }, { meanwhile });
    expect(await stage.pods("slow", image)).toEqual({ "slow-0": "db:v2" });
    expect(attempts("afterRestart")).toBe(2);
  });
});
