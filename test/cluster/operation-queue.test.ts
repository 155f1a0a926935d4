import { describe, expect, it } from "vitest";
import { until } from "../support/cluster/index.ts";
import { node, stageFor, uid } from "../support/stage/index.ts";

const phases = ({ operations }) => Object.fromEntries(operations.map(({ name, phase }) => [name, phase]));

describe("the queue of Operations", () => {
  const stage = stageFor("queue");

  it("runs one after another that its name would put later", async () => {
    await stage.change({ db: { replicas: 1 } });
    const { watcher, status } = await stage.change({
      "op/a-restart": { type: "Restart", after: ["b-grow"] },
      "op/b-grow": { type: "HorizontalScaling", replicas: 2 },
    });
    expect(watcher.restarts("db")).toEqual(["db-1", "db-0"]);
    expect(phases(status)).toEqual({ "a-restart": "Succeeded", "b-grow": "Succeeded" });
  });

  it("withdraws one that is cancelled while it runs", async () => {
    await stage.cluster.setPod(stage.namespace, "db-2-0", { ready: false });
    stage.commit({ "op/c-grow": { type: "HorizontalScaling", replicas: 3 } });
    const meanwhile = async () => {
      await until("the newcomer", () => stage.get("pods", "db-2-0"));
      stage.commit({ "op/c-grow": { cancel: true } });
    };
    const { status } = await stage.reconcile({ meanwhile });
    expect(phases(status)["c-grow"]).toBe("Cancelled");
    expect(await stage.instances("db")).toEqual(["db-0", "db-1"]);
  });

  it("takes a named instance offline and back, and forces a restart, in a pool with spreads", async () => {
    const spreads = ["east", "west"].map((name) => ({ name, nodeSelector: { "topology.kubernetes.io/zone": name } }));
    await stage.change({ wide: { replicas: 2, volume: "1Gi", placement: { spreads } } });
    const [claims, nodes] = [await stage.claims("wide", uid), await stage.pods("wide", node)];
    await stage.change({ "op/out": { workload: "wide", type: "HorizontalScaling", offline: ["wide-1"] } });
    expect(await stage.instances("wide")).toEqual(["wide-0"]);
    await stage.change({ "op/in": { workload: "wide", type: "HorizontalScaling", online: ["wide-1"] } });
    expect([await stage.claims("wide", uid), await stage.pods("wide", node)]).toEqual([claims, nodes]);
    const { watcher, live } = await stage.change({ "op/now": { workload: "wide", type: "Restart", force: true } });
    expect(watcher.restarts("wide").sort()).toEqual(["wide-0", "wide-1"]);
    expect(live.workloads[0].mostDown).toBe(2);
  });

  it("fails one at its timeout, calls off its other restarts, and cancels what comes after it", async () => {
    await stage.cluster.setPod(stage.namespace, "db-1-0", { ready: false });
    stage.commit({
      "op/d-restart": { type: "Restart", timeoutSeconds: 5 },
      "op/e-stop": { type: "Stop", after: ["d-restart"] },
    });
    const meanwhile = async (_watcher, { seen }) => {
      await until("the timeout", () => seen.stderr.includes("timed out"));
      await stage.cluster.setPod(stage.namespace, "db-1-0", {});
    };
    const { status, watcher } = await stage.reconcile({ code: 1, meanwhile });
    expect(phases(status)).toMatchObject({ "d-restart": "Failed", "e-stop": "Cancelled" });
    expect(watcher.deleted("pods")).not.toContain("db-0-0");
  });
});
