import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { NO_WITNESS } from "../../../src/api/observed.ts";
import { loadManifests } from "../../../src/manifest/index.ts";
import { emptyCluster, forecast, ModelCluster } from "../../../src/model/index.ts";
import { endAttempt, plan } from "../../../src/plan/index.ts";
import { planComment, planText } from "../../../src/report/index.ts";
import { snapshotOf } from "../../../src/status/index.ts";
import { object, pod, workload, yaml } from "../manifest/load.ts";
import { Branch, NOON } from "../status/samples.ts";
import { planOf, rendered } from "./plans.ts";

const example = (path) => readFileSync(new URL(`../../../examples/${path}`, import.meta.url), "utf8");

const database = (image) => `
apiVersion: pawl.dev/v1
kind: Workload
metadata: {name: db}
spec:
  replicas: 3
  roles: [follower, leader]
  template: {spec: {containers: [{name: db, image: "${image}"}]}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  hooks:
    role: {exec: {command: [role]}}
    healthy: {exec: {command: [healthy]}}
    switchover: {exec: {command: [hand-over]}}
`;

const REBUILD = `
apiVersion: pawl.dev/v1
kind: Operation
metadata: {name: bad-disk}
spec: {workload: db, type: RebuildInstance, instances: [db-1], inPlace: true}
`;

async function desiredOf(files) {
  const entries = Object.keys(files).map((path) => ({ path, type: "file" }));
  const tree = { entries, read: async (path) => Buffer.from(files[path]) };
  const { manifests, diagnostics } = await loadManifests(tree, {
    path: ".",
    namespace: "shop",
    unknownFields: "error",
  });
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  return { ...manifests, policy: { source: "default", drift: "correct", allowPrune: false } };
}

/** One run of pawl: it starts with no attempts, and ends when the engine rests. */
async function settle(cluster, desired) {
  const [attempts, steps] = [{}, []];
  for (let round = 0; round < 2000; round++) {
    const view = await cluster.observe(desired);
    const { lanes, standing, wakeAt } = plan(desired, { ...view, attempts, witness: NO_WITNESS }, cluster.now());
    const actions = lanes.flatMap(({ first, actions }) => (first ? [first, ...actions] : actions));
    if (actions.length === 0 && !standing.moving) return { view, standing, steps };
    for (const action of actions) {
      const outcome = await cluster.perform(action.change);
      attempts[action.key] = endAttempt(attempts[action.key], action, outcome, cluster.now(), cluster.now());
      if (!attempts[action.key]) delete attempts[action.key];
      if (outcome.status === "done" && action.step) steps.push(action.step);
    }
    if (actions.length === 0) await cluster.waitForChange(wakeAt ?? cluster.now() + 1000);
  }
  throw new Error("the engine did not rest");
}

test("the engine's own output fits the schemas, plans the same from the snapshot, and rests", async () => {
  const cluster = new ModelCluster({ source: "default", state: emptyCluster(NOON) });
  const branch = new Branch();
  const [buffer, consumer] = ["buffer", "consumer"].map((name) => example(`pipeline/${name}.yaml`));
  const deployed = { "db.yaml": database("db:1"), "buffer.yaml": buffer, "consumer.yaml": consumer };
  const upgraded = {
    ...deployed,
    "buffer.yaml": buffer.replace(/busybox:\S+/, "busybox:next").replace("#!/bin/sh", "#!/bin/ash"),
  };
  const commits = [
    deployed,
    { ...upgraded, "rebuild.yaml": REBUILD },
    { ...upgraded, "db.yaml": database("db:2") },
    { ...upgraded, "db.yaml": database("db:broken") },
  ];
  const comments = [];
  for (const [index, files] of commits.entries()) {
    const [desired, commit] = [await desiredOf(files), `${index + 1}`.repeat(40)];
    const now = cluster.now();
    const from = (view) =>
      planOf(forecast(desired, { ...view, attempts: {}, witness: NO_WITNESS }, now), { desired, now });
    const live = from(await cluster.observe(desired));
    comments.push(rendered(planComment(live)).text);
    if (index > 0) expect(planText(from(snapshotOf(await branch.read()).view))).toBe(planText(live));

    expect(await branch.pass({ commit, ...(await settle(cluster, desired)) })).toBeDefined();
    cluster.state.now += 3_600_000;
    expect(await branch.pass({ commit, ...(await settle(cluster, desired)) })).toBeUndefined();
  }
  expect(comments[1]).toMatch(/Loss of data[\s\S]*bad-disk[\s\S]*PauseAndDrain, decided by/);
  expect(comments[2]).toContain("3 to restart, 1 to switch over; at most 1 instance down at a time");
  expect(comments[2]).toMatch(/db-2 \(follower, on node-\d\)[\s\S]*db-0 \(leader, on node-\d\)/);
  expect(branch.files.get("README.md")).toMatch(/Stalled[\s\S]*ImagePullBackOff/);
  expect(branch.files.get("operations/shop/bad-disk.md")).toContain("Succeeded");
});

const data = { name: "data", mountPath: "/data" };
const logs = { name: "logs", mountPath: "/logs" };
const readinessProbe = { tcpSocket: { port: 1 } };

test.each([
  [{}, "(unmounts /data from db, unmounts /logs from db, drops the readiness probe of db)"],
  [{ volumeMounts: [logs], readinessProbe }, "(unmounts /data from db)"],
  [{ volumeMounts: [{ ...data, mountPath: "/new" }, logs], readinessProbe }, "(unmounts /data from db)"],
  [{ volumeMounts: [logs, data], readinessProbe: { tcpSocket: { port: 2 } } }, undefined],
])("a step's own line says what a container loses by becoming %j", async (container, words) => {
  const declaring = (fields) => {
    const volumes = [data, logs].map(({ name }) => ({ name, emptyDir: {} }));
    const template = { metadata: { labels: { a: "b" } }, ...pod(fields, { volumes }) };
    const plain = object("apps/v1", "Deployment", "web", { spec: { selector: { matchLabels: { a: "b" } }, template } });
    return desiredOf({ "a.yaml": yaml(workload({ template }), plain) });
  };
  const cluster = new ModelCluster({ source: "default", state: emptyCluster(NOON) });
  await settle(cluster, await declaring({ volumeMounts: [data, logs], readinessProbe }));
  const desired = await declaring(container);
  const observed = { ...(await cluster.observe(desired)), attempts: {}, witness: NO_WITNESS };
  const planned = planOf(forecast(desired, observed, cluster.now()), { desired });
  const unfolded = rendered(planComment(planned)).texts.filter(({ within }) => !within.includes("details"));
  for (const text of [planText(planned), unfolded.map(({ text }) => text).join("")]) {
    expect(text.match(/\((unmounts|drops).*?\)/g) ?? []).toEqual(words ? [words, words] : []);
  }
});
