import { expect, it } from "vitest";
import { at, until } from "../support/cluster/index.ts";
import { git } from "../support/git.ts";
import { pawl } from "../support/pawl.ts";
import { statefulSetOf } from "../support/simulation/repository.ts";
import { stageFor } from "../support/stage/index.ts";

const stage = stageFor("adopt");
const adopt = (name: string) =>
  pawl(["adopt", `${stage.namespace}/${name}`, ...stage.flags.slice(0, -4)], { cwd: stage.repo.work });
const changes = () => git(stage.repo.work, "status", "--porcelain").trim();

async function create(name: string, fields = {}, metadata = {}) {
  const set = {
    ...statefulSetOf(name, { replicas: 1, ...fields }),
    metadata: { name, namespace: stage.namespace, ...metadata },
  };
  await stage.cluster.api.apply(JSON.parse(JSON.stringify(set)), "deployer");
  await until("its Pod", async () => (await stage.get("statefulsets", name)).status.availableReplicas === 1);
}

it("writes nothing for a StatefulSet that pawl could not hold", async () => {
  const owner = await stage.cluster.api.create(at("configmaps", stage.namespace), { metadata: { name: "cluster" } });
  const ownerReferences = [
    { apiVersion: "v1", kind: "ConfigMap", name: "cluster", uid: owner.metadata.uid, controller: true },
  ];
  await Promise.all([
    create("owned", {}, { ownerReferences }),
    create("parted", { updateStrategy: { rollingUpdate: { partition: 0 } } }),
  ]);
  const reasons = {
    absent: "there is no StatefulSet absent",
    owned: "belongs to ConfigMap cluster",
    parted: "deployer declares the partition",
  };
  for (const [name, why] of Object.entries(reasons))
    expect(await adopt(name)).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
  expect(changes()).toBe("");
});

it("writes the Workload, says what it gates, and changes nothing in the cluster", async () => {
  await create("db");
  const before = await stage.get("statefulsets", "db");
  const { stdout, stderr } = await adopt("db");
  expect([stdout, changes()], stderr).toEqual(["db-workload.yaml\n", "?? db-workload.yaml"]);
  expect(stderr).toMatch(
    /Gated:\n {2}- rollouts.*Not gated:\n {2}- scaling: the StatefulSet is not in this repository/s,
  );
  expect(await stage.get("statefulsets", "db")).toEqual(before);
  expect(await adopt("db")).toMatchObject({ code: 1, stderr: expect.stringContaining("gates it already") });

  stage.repo.commit({});
  const { steps, watcher } = await stage.reconcile();
  expect([steps, watcher.deleted("pods")]).toEqual([["Adopt StatefulSet db"], []]);
});
