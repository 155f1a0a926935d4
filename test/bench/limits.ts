import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { startCluster } from "../support/cluster/index.ts";
import { pawlFleet, REPLICAS, stockFleet } from "./fleet.ts";
import { fleetOf, podOf, workload } from "./manifests.ts";
import { against, atMost, count, duration, inTurns, note, scaled, size, timed } from "./measure.ts";
import { desiredOf, forecast, Modelled, renderRecord, takeSnapshot } from "./model.ts";
import { benchCluster, type Defer } from "./project.ts";

const PARALLEL = { instanceManagementPolicy: "Parallel" };
const DEFAULT_RATE = ["--kube-api-qps=20", "--kube-api-burst=30"];

async function recordSize(nodes: number) {
  const spec = { ...PARALLEL, placement: { mode: "Daemon" } };
  const desired = await desiredOf(fleetOf(1, (name) => workload(name, podOf("agent:1"), spec)));
  const cluster = new Modelled(nodes);
  // The names that clouds give to Nodes compress badly.
  for (const node of cluster.model.state.nodes) {
    node.name = `pool-${createHash("sha256").update(node.name).digest("hex").slice(0, 17)}.cluster.internal`;
  }
  const [{ record, sets, ...id }] = Object.values(cluster.converge(desired).model.state.workloads);
  const { data, binaryData } = renderRecord({ source: "bench", workload: id }, record, undefined);
  const [stored] = Object.values(data ?? binaryData);
  const bytes = Buffer.byteLength(stored, data ? "utf8" : "base64");
  const view = { ...cluster.model.observe(desired), workloads: { db: { ...id, record, sets } } };
  const snapshot = JSON.stringify(takeSnapshot(undefined, { view, standing: { workloads: [] }, now: 0 })).length;
  note(`${count(nodes)} Daemon instances`, `a record of ${size(bytes)}, and a snapshot of ${size(snapshot)}`);
  return snapshot;
}

async function rolloutTo(workloads: number, replicas: number) {
  const on = (image) =>
    desiredOf(fleetOf(workloads, (name) => workload(name, podOf(image), { ...PARALLEL, replicas })));
  const inputs = new Modelled().converge(await on("db:1")).inputs(await on("db:2"));
  return () =>
    timed(() => {
      const { steps, truncated } = forecast(...inputs);
      assert(!truncated && steps.filter(({ action }) => action === "Replace").length === workloads * replicas);
    });
}

/** The forecast of so many Operations in one Workload's queue. */
async function queueOf(operations: number) {
  const files = fleetOf(1, (name) => workload(name, podOf("db:1"), { replicas: 3 }));
  const idle = await desiredOf(files);
  const spec = { workload: idle.workloads[0].name, type: "Restart", instances: [`${idle.workloads[0].name}-0`] };
  for (let index = 0; index < operations; index++) {
    const metadata = { name: `restart-${index}` };
    files[`${metadata.name}.json`] = JSON.stringify({ apiVersion: "pawl.dev/v1", kind: "Operation", metadata, spec });
  }
  const inputs = new Modelled().converge(idle).inputs(await desiredOf(files));
  return () => timed(() => assert.equal(forecast(...inputs).steps.length, operations));
}

async function tenfold(what: string, large: number, contender) {
  const [slow, quick] = await inTurns(5, await contender(large), await contender(large / 10));
  atMost(
    12,
    `the forecast of ${count(large)} against ${count(large / 10)} ${what}`,
    slow / quick,
    against(slow, quick),
  );
}

async function controllerRate(defer: Defer, workloads: number) {
  const { project } = await benchCluster(defer, () => startCluster({ controllerFlags: DEFAULT_RATE }));
  const pods = workloads * REPLICAS;
  const [pawl, stock] = [await project(pawlFleet(workloads, "db:1")), await project(stockFleet(workloads, "db:1"))];
  const theirs = await stock.untilReady(pods, "db:1", () => stock.kubectl("apply"));
  const ours = await pawl.untilReady(pods, "db:1", () => pawl.pawl(["reconcile"]));
  note(`creating ${pods} instances at the controller manager's default rate, against stock`, against(ours, theirs));
}

export default async function limits(defer: Defer) {
  await recordSize(5);
  const [few, many] = [await recordSize(scaled(500)), await recordSize(scaled(500) * 10)];
  atMost(11, "the snapshot of ten times the instances", many / few, `${size(many)} against ${size(few)}`);
  await tenfold("restarts in one Workload", scaled(100) * 10, (replicas) => rolloutTo(1, replicas));
  await tenfold("queued Operations", scaled(30) * 10, queueOf);
  note(
    `the forecast of a rollout to ${count(scaled(1000))} Workloads of 10`,
    duration(await (await rolloutTo(scaled(1000), 10))()),
  );
  await controllerRate(defer, scaled(20));
}
