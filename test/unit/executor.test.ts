import { setImmediate } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { NO_WITNESS } from "../../src/api/observed.ts";
import { loadManifests } from "../../src/manifest/index.ts";
import { ModelCluster } from "../../src/model/index.ts";
import { Executor } from "../../src/reconcile/cluster/executor.ts";
import { Throttle } from "../../src/reconcile/cluster/throttle.ts";
import { configMap, database, told } from "../support/manifests/shop.ts";

async function desire(...documents) {
  const tree = {
    entries: [{ path: "all.yaml", type: "file" }],
    read: async () => Buffer.from(documents.join("---\n")),
  };
  const { manifests, diagnostics } = await loadManifests(tree, {
    path: ".",
    namespace: "default",
    unknownFields: "error",
  });
  expect(diagnostics).toEqual([]);
  return { ...manifests, policy: { source: "default", drift: "correct", allowPrune: false } };
}

/** The model, with `perform` and `observe` in the test's hands. */
function rig() {
  const model = new ModelCluster({ source: "default" });
  const changes = [];
  const steps = [];
  const cluster = {
    now: () => model.now(),
    observe: (desired) => model.observe(desired),
    waitForChange: (until, signal) => model.waitForChange(until, signal),
    answer: (change) => model.perform(change),
    perform: (change) => {
      changes.push(change);
      return cluster.answer(change);
    },
  };
  const executor = new Executor(cluster, ({ action, ok }) => ok && action.step && steps.push(action.step));
  const lease = new AbortController();
  const round = (desired) => executor.round(desired, NO_WITNESS, lease.signal);
  async function runUntil(desired, done = (last) => last.atRest && !last.plan.standing.moving) {
    for (let rounds = 0; rounds < 500; rounds++) {
      const last = await round(desired);
      if (done(last)) return last;
      await executor.wait(Math.min(last.wakeAt, model.now() + 5000));
    }
    throw new Error("it never got there");
  }
  return { model, cluster, executor, lease, changes, steps, round, runUntil };
}

const phaseOf = (round, name) => round.plan.standing.workloads.find((each) => each.name === name).phase;

describe("the executor", () => {
  it.each([
    ["write", "", "WriteRecord"],
    ["hook", "  hooks: {healthy: {exec: {command: [check]}}}\n", "RunHook"],
  ])("lets a Workload converge while another's %s hangs, and does not start that again", async (_, extra, type) => {
    const { model, cluster, changes, runUntil } = rig();
    const hangs = (change) => change.type === type && change.workload.name === "slow";
    cluster.answer = (change) => (hangs(change) ? new Promise(() => {}) : model.perform(change));
    const desired = await desire(configMap("settings"), database(), database({ name: "slow", replicas: 1, extra }));
    const last = await runUntil(desired, (round) => phaseOf(round, "db") === "Converged");
    expect(last).toMatchObject({ atRest: false, working: true });
    expect(changes.filter(hangs)).toHaveLength(1);
  });

  it("runs none of a lane's actions when its first write fails", async () => {
    const { model, cluster, changes, runUntil } = rig();
    cluster.answer = async (change) =>
      change.type === "WriteRecord" ? { status: "failed", output: "no" } : model.perform(change);
    await runUntil(await desire(configMap("settings"), database()), () => changes.length > 10);
    expect(new Set(changes.filter((change) => change.workload).map((change) => change.type))).toEqual(
      new Set(["WriteRecord"]),
    );
  });

  it("does not act on an observation that began before the lane's last write ended", async () => {
    const { model, cluster, changes, round } = rig();
    const desired = await desire(configMap("settings"));
    let land: () => void;
    cluster.answer = (change) =>
      new Promise((resolve) => {
        land = () => resolve(model.perform(change));
      });
    await round(desired);
    cluster.answer = (change) => model.perform(change);
    let written = 0;
    cluster.observe = async () => {
      const view = await model.observe(desired);
      land();
      await setImmediate();
      written = changes.length;
      return view;
    };
    const stale = await round(await desire(configMap("settings"), configMap("more")));
    await setImmediate();
    expect(changes).toHaveLength(written);
    expect(stale).toMatchObject({ atRest: false, working: true });
  });

  it("writes nothing with no Lease, and starts nothing more once it is lost", async () => {
    const { model, cluster, executor, lease, changes, runUntil } = rig();
    const desired = await desire(...Array.from({ length: 60 }, (_, i) => configMap(`c${i}`)));
    expect(await executor.round(desired, NO_WITNESS)).toMatchObject({ needsLease: true, working: false });
    expect(changes).toEqual([]);
    cluster.answer = (change) => {
      if (change.type === "ApplyObject") lease.abort();
      return model.perform(change);
    };
    await runUntil(desired, (last) => lease.signal.aborted && !last.working);
    expect(changes.filter(({ type }) => type === "ApplyObject")).toHaveLength(1);
  });

  it.each(["conflict", "done"])(
    "slows down when a write keeps ending as %s with no effect, and then recovers",
    async (status) => {
      const { model, cluster, changes, steps, runUntil } = rig();
      const desired = await desire(configMap("settings"));
      const end = model.now() + 60_000;
      cluster.answer = async (change) => (model.now() < end ? { status, output: "" } : model.perform(change));
      await runUntil(desired, () => model.now() >= end);
      expect(changes.length).toBeLessThan(40);
      await runUntil(desired);
      expect(told(steps).at(-1)).toBe("Create ConfigMap/settings");
    },
  );

  it("passes on an error of the cluster", async () => {
    const { cluster, runUntil } = rig();
    cluster.answer = () => Promise.reject(new Error("gone"));
    await expect(runUntil(await desire(configMap("settings")))).rejects.toThrow("gone");
  });
});

describe("the throttle", () => {
  const lane = (token) => ({ key: "db", actions: [{ key: "write", token }] });

  it("never holds a lane that moves on", () => {
    const throttle = new Throttle();
    expect(["a", "b", "c", "d", "e"].map((token) => throttle.admit(lane(token), 0))).toEqual(Array(5).fill(undefined));
  });

  it("holds one that keeps losing, whatever it writes", () => {
    const throttle = new Throttle();
    const held = ["a", "b", "c", "d"].map((token) => {
      const until = throttle.admit(lane(token), 0);
      throttle.conflicted("db");
      return until;
    });
    expect(held).toEqual([undefined, undefined, undefined, 100]);
  });
});
