import { afterAll, describe, expect, it } from "vitest";
import { at, startCluster, until } from "../support/cluster/index.ts";
import { node, stageFor, uid } from "../support/stage/index.ts";

const ZONE = "topology.kubernetes.io/zone";
const spread = (name, weight) => ({ name, nodeSelector: { [ZONE]: name }, weight });
const zoneOf = (pod) => (node(pod) === "node-c" ? "west" : "east");

describe("placement", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  const stage = stageFor("placement", async () => {
    cluster = await startCluster();
    return cluster;
  });
  afterAll(() => cluster?.stop());
  const sorted = async (workload, pick) => Object.values(await stage.pods(workload, pick)).sort();

  it("divides a pool by weight, and moves one instance when the weights change", async () => {
    const spreads = [spread("east", 75), spread("west", 25)];
    await stage.change({ db: { replicas: 4, instanceManagementPolicy: "Parallel", placement: { spreads } } });
    expect(await sorted("db", zoneOf)).toEqual(["east", "east", "east", "west"]);

    const { watcher } = await stage.change({ db: { placement: { spreads: [spread("east", 1), spread("west", 1)] } } });
    expect(await sorted("db", zoneOf)).toEqual(["east", "east", "west", "west"]);
    expect([watcher.created("pods"), watcher.deleted("pods")]).toEqual([["db-4-0"], ["db-2-0"]]);
  });

  it("puts Daemon instances on each node that matches, and onePerNode allows one", async () => {
    const daemon = { mode: "Daemon", spreads: [spread("east")] };
    await stage.change({
      agent: { replicas: 2, instanceManagementPolicy: "Parallel", placement: daemon },
      single: { replicas: 2, placement: { mode: "Daemon", onePerNode: true } },
    });
    expect(await sorted("agent", node)).toEqual(["node-a", "node-a", "node-b", "node-b"]);
    expect(await sorted("single", node)).toEqual(["node-a", "node-b", "node-c"]);
  });

  it("follows nodes that join and are relabelled, and passes over a tainted one", async () => {
    const staying = (await stage.pods("agent", uid))["agent-0"];
    await cluster.addNode("node-d", { [ZONE]: "east" });
    await cluster.addNode("node-e", { [ZONE]: "east" }, [{ key: "dedicated", effect: "NoSchedule" }]);
    await cluster.labelNode("node-b", { [ZONE]: "north" });
    stage.commit({ db: null });
    await stage.change(undefined, { stale: true });
    expect(await sorted("agent", node)).toEqual(["node-a", "node-a", "node-d", "node-d"]);
    expect(await sorted("single", node)).toEqual(["node-a", "node-b", "node-c", "node-d"]);
    expect((await stage.pods("agent", uid))["agent-0"]).toBe(staying);
  });

  it("keeps the instances of a cordoned node, and drops those of a deleted one", async () => {
    await cluster.cordon("node-c");
    const lost = Object.values(await stage.pods("agent")).concat(Object.values(await stage.pods("single")));
    await cluster.removeNode("node-d");
    for (const pod of lost.filter((one) => node(one) === "node-d")) {
      await until(
        "the StatefulSet to try again",
        async () => uid(await stage.get("pods", pod.metadata.name)) !== uid(pod),
      );
    }
    await stage.change(undefined, { stale: true });
    expect(await sorted("agent", node)).toEqual(["node-a", "node-a"]);
    expect(await sorted("single", node)).toEqual(["node-a", "node-b", "node-c"]);
    await cluster.cordon("node-c", false);
  });

  it("rolls Daemon instances through the gate, each on its own node", async () => {
    const nodes = await stage.pods("single", node);
    const { watcher } = await stage.change({ single: { image: "v2" } }, { stale: true });
    expect(watcher.restarts("single")).toEqual(["single-2", "single-1", "single-0"]);
    expect(watcher.mostDown("single")).toBe(1);
    expect(await stage.pods("single", node)).toEqual(nodes);
  });

  it("leaves a Spread instance Pending rather than put two on a node", async () => {
    const placement = { onePerNode: true, spreads: [spread("west")] };
    stage.commit({ pair: { replicas: 2, instanceManagementPolicy: "Parallel", placement } });
    const meanwhile = async (_watcher, { child }) => {
      await until("the scheduler to refuse one", async () => {
        const pods = await cluster.api.list(at("pods", stage.namespace), "pawl.dev/workload=pair");
        return pods.some(node) && pods.some(({ status }) => status.conditions?.[0].message?.includes("anti-affinity"));
      });
      child.kill();
    };
    await stage.reconcile({ code: 2, meanwhile });
    expect(await sorted("pair", node)).toEqual(["node-c", undefined]);
  });

  it("puts it beside the other once onePerNode is turned off, and restarts nothing that runs", async () => {
    const { watcher } = await stage.change({ pair: { placement: { onePerNode: false } } }, { stale: true });
    expect(await sorted("pair", node)).toEqual(["node-c", "node-c"]);
    expect(watcher.deleted("pods")).toHaveLength(1);
  });
});
