import { expect, test } from "vitest";
import { Player } from "../../support/simulation/scenario.ts";

const PARALLEL = "instanceManagementPolicy: Parallel";

/** The forecast passes over restarts that repeat, and the player holds each run to it, step by step. */
test.each([
  ["alike", `{db: {replicas: 25, volume: 1Gi, ${PARALLEL}}}`, "{db: {image: v2}}", 25],
  ["with a leader", `{db: {replicas: 25, hooks: [role, switchover], ${PARALLEL}}}`, "{db: {image: v2}}", 25],
  ["with a canary", `{db: {replicas: 26, ${PARALLEL}}}`, "{db: {image: v2, rollout: {canary: 24}}}", 24],
  [
    "of a StatefulSet",
    "{set/db: {replicas: 25, podManagementPolicy: Parallel}, db: {statefulSet: db}}",
    "{set/db: {image: v2}}",
    25,
  ],
])("a long rollout of instances %s goes as foreseen", async (_what, before, change, restarts) => {
  const player = new Player();
  await player.play(`given ${before}`);
  await player.play("leader db-1");
  const lines = await player.play(`commit ${change}`);
  expect(lines.filter((line) => line.includes("Replace db-"))).toHaveLength(restarts);
});

test("a rollout to 1,000 instances is foreseen whole, each in a wave of its own", async () => {
  const player = new Player();
  await player.play(`push {db: {replicas: 1000, ${PARALLEL}}}`);
  await player.simulation.run();
  await player.play("push {db: {image: v2}}");
  const { steps, truncated, after, mostDown } = await player.simulation.forecast();
  expect(steps.map(({ instance, wave }) => `${wave} ${instance}`)).toEqual(
    Array.from({ length: 1000 }, (_, index) => `${index + 1} db-${999 - index}`),
  );
  expect([truncated, after.phase, mostDown]).toEqual([false, "Converged", { "default/db": 1 }]);
});
