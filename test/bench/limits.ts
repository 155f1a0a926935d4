import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { startCluster } from "../support/cluster/index.ts";
import { TestRepository } from "../support/git.ts";
import { operation, shop } from "../support/manifests/shop.ts";
import { scratch } from "../support/pawl.ts";
import { measured, startGauged } from "./command.ts";
import { pawlFleet, REPLICAS, stockFleet } from "./fleet.ts";
import { fleetOf, podOf, workload } from "./manifests.ts";
import { against, atMost, count, duration, inTurns, note, scaled, size, timed, times } from "./measure.ts";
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

/** The processor time of a command that plans or runs so many Operations in one Workload's queue, on the model. */
const queueFor = (command: string[]) => (operations: number) => async () => {
  const repository = new TestRepository();
  const flags = ["--simulate", "--repo", repository.bare, "--cache-dir", scratch("cache"), "-o", "json"];
  const run = (args: string[]) => measured((env) => startGauged([...args, ...flags], env));
  repository.commit(shop());
  await run(["reconcile"]);
  const restart = (index) => [
    `restart-${index}.yaml`,
    operation(`restart-${index}`, "type: Restart, instances: [db-0]"),
  ];
  repository.commit(Object.fromEntries(times(operations, restart)));
  const { cpu, stdout } = await run(command);
  repository.remove();
  assert.equal(JSON.parse(stdout).operations.length, operations);
  return cpu;
};

async function tenfold(what: string, large: number, contender) {
  const [slow, quick] = await inTurns(5, await contender(large), await contender(large / 10));
  atMost(12, `${count(large)} against ${count(large / 10)} ${what}`, slow / quick, against(slow, quick));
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
  await tenfold("restarts in one Workload, foreseen", scaled(100) * 10, (replicas) => rolloutTo(1, replicas));
  await tenfold("queued Operations, in plan", scaled(30) * 10, queueFor(["plan"]));
  await tenfold("queued Operations, in reconcile", scaled(30) * 10, queueFor(["reconcile", "--timeout", "10h"]));
  note(
    `the forecast of a rollout to ${count(scaled(1000))} Workloads of 10`,
    duration(await (await rolloutTo(scaled(1000), 10))()),
  );
  await controllerRate(defer, scaled(20));
}
