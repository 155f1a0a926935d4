import { expect, test } from "vitest";
import { forecast } from "../../../src/model/index.ts";
import { objectsNeeded } from "../../../src/plan/goal/needs.ts";
import { endAttempt, plan, probeActions } from "../../../src/plan/index.ts";
import { Player } from "../../support/simulation/scenario.ts";

async function played(...lines) {
  const player = new Player();
  for (const line of lines) await player.play(line);
  return player;
}

function frozen(value) {
  if (typeof value === "object" && value !== null)
    for (const member of Object.values(Object.freeze(value))) frozen(member);
  return value;
}

async function observedBy({ simulation }) {
  return { ...(await simulation.cluster.observe(simulation.desired)), attempts: {}, witness: simulation.witness };
}

const recordOf = ({ simulation }) => simulation.state.workloads["default/db"].record;

test("planning and forecasting change none of their inputs, and give the same answer twice", async () => {
  const player = await played(
    "given {db: {replicas: 3, cpu: 1, volume: 1Gi, hooks: [join, decommission, role, switchover]}, op/stop: {type: Restart}}",
    "push {db: {image: v2, replicas: 2}, op/disk: {type: RebuildInstance, instances: [db-0], inPlace: true}}",
  );
  const [desired, observed] = [player.simulation.desired, await observedBy(player)].map((one) =>
    frozen(structuredClone(one)),
  );
  const { now } = player.simulation.state;
  expect(plan(desired, observed, now)).toEqual(plan(desired, observed, now));
  const steps = forecast(desired, observed, now).steps;
  expect(steps.length).toBeGreaterThan(5);
  expect(forecast(desired, observed, now).steps).toEqual(steps);
});

// If this fails, upgrading pawl would restart every instance.
test("a revision is the same in every release", async () => {
  const player = await played(
    "given {db: {cpu: 500m, volume: 1Gi, labels: {a: b}, config: settings}, config/settings: {k: v}}",
  );
  expect(recordOf(player).targets).toEqual([{ pool: "", revision: "56377d2ddd" }]);
});

test("a part that could not be read is not taken for absent", async () => {
  const player = await played(
    "given {db: {replicas: 2, volume: 1Gi, volumeRetention: {whenDeleted: Delete}}}",
    "push {db: {replicas: 1}}",
  );
  const observed = await observedBy(player);
  const blind = { ...observed.workloads["default/db"], sets: {}, pods: {}, unreadable: "listing Pods failed" };
  const { lanes, standing } = plan(player.simulation.desired, { ...observed, workloads: { "default/db": blind } }, 0);
  expect(lanes.filter(({ first, actions }) => first || actions.length > 0)).toEqual([]);
  expect(standing).toMatchObject({ phase: "Stalled", diagnostics: [{ code: "Unreadable" }] });
  expect(standing.workloads[0].instances[0].condition).toBe("cannot be seen");
});

test("Daemon instances stay while the Nodes cannot be listed", async () => {
  const player = await played("given {db: {placement: {mode: Daemon}}}");
  player.simulation.state.nodes = undefined;
  expect(await player.play("run for 5s")).toEqual([
    "= db Progressing: db-0, db-1, db-2",
    "  placing the unnamed pool waits: the Nodes could not be listed",
  ]);
});

test("the record stays bounded over 1,000 Operations, and none runs again even with the status branch lost", async () => {
  const player = await played("given {db: {replicas: 1}}");
  const batch = (number, value) =>
    Object.fromEntries(Array.from({ length: 25 }, (_, i) => [`op/start-${number}-${i}`, value]));
  const sizes = [];
  for (let number = 0; number < 40; number++) {
    await player.play(`given ${JSON.stringify({ ...batch(number - 1, null), ...batch(number, { type: "Start" }) })}`);
    sizes.push(JSON.stringify(recordOf(player)).length);
  }
  expect(Object.keys(player.simulation.witness.operations)).toHaveLength(1000);
  expect(Math.max(...sizes.slice(20))).toBeLessThan(sizes[19] + 200);
  await player.play("forget");
  const { writes } = player.simulation;
  await player.play("run");
  expect(player.simulation.writes).toBe(writes);
});

test("a forecast counts how many instances are down at most", async () => {
  const player = await played("given {db: {replicas: 3}}", "push {db: {image: v2}}");
  expect((await player.simulation.forecast()).mostDown).toEqual({ "default/db": 1 });
  await player.play("push {db: {stopped: true}}");
  expect((await player.simulation.forecast()).mostDown).toEqual({ "default/db": 3 });
});

test("an instance whose healthy hook is slow to answer does not go first", async () => {
  const player = await played("given {db: {replicas: 3, hooks: [healthy]}}", "push {db: {image: v2}}");
  const { cluster, desired } = player.simulation;
  for (let round = 0; round < 5; round++) {
    const observed = await observedBy(player);
    for (const action of probeActions(observed)) {
      const answered = endAttempt(undefined, action, { status: "done" }, cluster.now(), cluster.now());
      observed.attempts[action.key] =
        action.change.call.subject === "db-0" ? { token: action.token, running: true } : answered;
    }
    for (const { first } of plan(desired, observed, cluster.now()).lanes)
      if (first) await cluster.perform(first.change);
  }
  expect(recordOf(player).instances.filter(({ restart }) => restart)).toEqual([]);
});

test("a revision needs the Secret that only a volume's driver reads", async () => {
  const volumes = "[{name: v, csi: {driver: d, nodePublishSecretRef: {name: old}}}]";
  const { revisions } = recordOf(await played(`given {db: {template: {spec: {volumes: ${volumes}}}}}`));
  expect(Object.values(revisions).flatMap((one) => objectsNeeded("default", one))).toEqual(["/Secret/default/old"]);
});

test("a forecast lets a Pod that cannot be replaced start in its earlier place", async () => {
  const east = "{name: east, nodeSelector: {topology.kubernetes.io/zone: east}, weight: 100}";
  const player = await played(
    "given {db: {replicas: 2}}",
    "given {op/stop: {type: Stop}}",
    "commit for 1s {op/start: {type: Start}}",
    `commit for 0s {db: {placement: {mode: Spread, onePerNode: true, spreads: [${east}]}}}`,
  );
  const { desired, state } = player.simulation;
  const observed = await observedBy(player);
  const actions = plan(desired, observed, state.now).lanes.flatMap((lane) => lane.actions);
  const check = actions.find(({ change }) => change.type === "CheckPod");
  observed.attempts[check.key] = endAttempt(undefined, check, { status: "refused", output: "quota" }, 0, state.now);
  const { steps, after } = forecast(desired, observed, state.now);
  expect(steps).toEqual([]);
  expect(after.workloads[0].instances.map(({ available }) => available)).toEqual([true, true]);
});
