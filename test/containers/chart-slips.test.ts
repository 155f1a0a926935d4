import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, describe, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { at, until } from "../support/cluster/index.ts";
import { etcdChart, SECRET, SERVER } from "../support/manifests/etcd-chart.ts";
import { containerCluster } from "../support/node/index.ts";
import { scratch } from "../support/pawl.ts";
import { chart, useRenderers } from "../support/renderers.ts";
import { etcd as system } from "../systems/etcd.ts";
import { Site } from "../systems/site.ts";
import { expectWhole } from "../systems/whole.ts";

useRenderers();
const cluster = containerCluster();
const THREE = ["etcd-0", "etcd-1", "etcd-2"];
const [, NEXT_IMAGE] = system.image.names;

describe("a chart's etcd, with a writer", () => {
  const step = chapters();
  let etcd: Site;
  let kept: Awaited<ReturnType<typeof treasures>>;
  afterAll(() => etcd?.end());

  const values = (lines: string) => ({ "values.yaml": lines });
  const SOUND = `mode: ha\nreplicaCount: 3\nimage: ${NEXT_IMAGE}\n`;

  function helm(...args: string[]) {
    const env = { PATH: process.env.PATH, HOME: scratch(), KUBECONFIG: etcd.sandbox.kubeconfig };
    return promisify(execFile)("helm", [...args, "--namespace", etcd.namespace], { cwd: etcd.repository.work, env });
  }

  async function treasures() {
    const claims = await Promise.all(THREE.map((name) => etcd.claim(`data-${name}`)));
    const secret = await cluster.api.get(at("secrets", etcd.namespace, "etcd"));
    return { claims: claims.map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]), password: secret.data };
  }

  async function expectUnharmed(watcher) {
    expect(watcher.mostDown("etcd")).toBeLessThan(2);
    expect(await treasures()).toEqual(kept);
    await expectWhole(etcd, THREE);
  }

  /** The slip is held, and its revert converges. */
  async function slip(files: Record<string, string>, consent = "") {
    etcd.repository.commit(files);
    const held = await etcd.reconcile(1);
    expect(held.output).toContain("PruneHeld");
    await expectUnharmed(held);
    etcd.repository.revert();
    if (consent) etcd.repository.commit({}, `Tidy up\n\nPawl-Allow-Prune: ${consent}`);
    await expectUnharmed(await etcd.reconcile());
  }

  step("is installed by Helm, and gated with no restart", async () => {
    etcd = await Site.open(cluster, system, "gated");
    delete etcd.files["statefulset.yaml"];
    etcd.repository.commit({ ...etcdChart("1.0.0"), ".pawlignore": "chart\n" });
    await helm("install", "etcd", "./chart", "--set=replicaCount=3");
    await until("three members", () => etcd.clients.ready().length === 3);
    await etcd.startWriting();
    kept = await treasures();
    expect((await etcd.ship("Gate etcd")).deleted("pods")).toEqual([]);
  });

  step("loses no Pod to Helm's rollback in the middle of a rollout", async () => {
    // A chart that draws its password anew with each upgrade is usually given the present one.
    const pinned = { "chart/templates/secret.yaml": SECRET.replace(/\{\{ randAlpha.*\}\}/, kept.password.password) };
    etcd.repository.commit(pinned);
    await helm("upgrade", "etcd", "./chart", "--set=replicaCount=3", `--set=image=${NEXT_IMAGE}`);
    const running = etcd.reconcile();
    await until("etcd-1 to go", () => !etcd.clients.ready().includes("etcd-1"));
    await helm("rollback", "etcd");
    await expectUnharmed(await running);
    etcd.repository.revert();
  });

  step("moves to a Chart with no restart, and is upgraded through the gate", async () => {
    etcd.files["release.yaml"] = [chart({ path: "chart", valuesFiles: ["values.yaml"] }, { name: "etcd" })];
    etcd.repository.commit({ ".pawlignore": null, ...values("mode: ha\nreplicaCount: 3\n") });
    expect((await etcd.ship("Apply the chart")).deleted("pods")).toEqual([]);

    etcd.repository.commit({ ...etcdChart("1.1.0"), ...values(SOUND) });
    const upgraded = await etcd.reconcile();
    expect(upgraded.restarts("etcd")).toEqual(THREE.toReversed());
    await expectUnharmed(upgraded);
  });

  step("outlives a recased value", () => slip(values(SOUND.replace("mode: ha", "mode: HA"))));
  step("outlives a recased key", () => slip(values(SOUND.replace("replicaCount", "replicacount"))));
  step("outlives a lost key", () => slip(values(SOUND.replace("replicaCount: 3\n", ""))));
  step("outlives an emptied values file", () => slip(values("")));

  step("outlives a chart version with other defaults", () =>
    slip(etcdChart("2.0.0", { passwordKey: "root", members: 1 }, SERVER.replace("replicaCount", "members"))),
  );

  step("outlives a rename", async () => {
    const renamed = ["release.yaml", "workload.yaml"].map((file) => [
      file,
      etcd.repository.file("main", file).replace(/(name|statefulSet): etcd/g, "$1: store"),
    ]);
    await slip(Object.fromEntries(renamed), `${etcd.namespace}/store`);
  });
});
