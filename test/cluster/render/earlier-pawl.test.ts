import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { at, isReady, sharedCluster, until } from "../../support/cluster/index.ts";
import { git, TestRepository } from "../../support/git.ts";
import { pawl, ROOT } from "../../support/pawl.ts";
import { flagsFor, restore } from "../../support/release/backup.ts";
import { useRenderers } from "../../support/renderers.ts";
import { decoded } from "../../support/sites/chart-project.ts";
import { lines } from "../../support/sites/plain-project.ts";
import { isBefore } from "../../support/tools.ts";

useRenderers();
const cluster = sharedCluster();
// An older controller gives the fixtures' Pod template another hash, and so takes their Pods for outdated.
const onItsVersion = it.skipIf(isBefore("1.34"));

/** What a version has stored of the two Charts in support/release/record-chart.ts. */
async function restored(version: string, onTestFinished) {
  const [namespace, folder] = [
    `charts-${version.replaceAll(".", "-")}`,
    join(ROOT, `test/fixtures/formats/charts-${version}`),
  ];
  const repo = new TestRepository();
  onTestFinished(() => repo.remove());
  await restore(cluster, namespace, repo, folder);
  git(repo.work, "pull", "-q", "origin", "main");
  const get = (resource, name) => cluster.api.get(at(resource, namespace, name));
  await until("the Pods", async () => (await cluster.api.list(at("pods", namespace))).every(isReady));
  const run = async (...args) => {
    const env = { SOPS_AGE_KEY: readFileSync(join(folder, "age-key.txt"), "utf8") };
    const { code, stdout, output } = await pawl([...args, ...flagsFor(cluster, namespace, repo), "-o", "json"], {
      env,
    });
    expect(code, output).toBe(0);
    return JSON.parse(stdout);
  };
  return { namespace, repo, get, run };
}

onItsVersion(
  "goes on from what version 0.3.0 applied of two Charts, and draws no value again",
  async ({ onTestFinished }) => {
    const { repo, get, run } = await restored("0.3.0", onTestFinished);
    const secrets = async () => [decoded(await get("secrets", "db")), decoded(await get("secrets", "client"))];
    const before = await secrets();
    expect([lines(await run("plan", "--offline")), lines(await run("plan"))]).toEqual([[], []]);
    repo.commit({ "values.yaml": "replicas: 3\n" });
    expect(lines(await run("reconcile"))).toContain("Create Job migrate");
    expect(await secrets()).toEqual(before);
  },
);

onItsVersion(
  "goes on from what version 0.2.0 applied of two Charts, and corrects only what was wrong",
  async ({ onTestFinished }) => {
    const { namespace, repo, get, run } = await restored("0.2.0", onTestFinished);
    const database = async () => [decoded(await get("secrets", "db")), (await get("statefulsets", "db")).spec.template];
    const [before, client] = [await database(), decoded(await get("secrets", "client"))];
    expect(client).toEqual({ url: expect.stringMatching(/@old.example$/) });

    // A change that arrives together with the new pawl is an upgrade all the same.
    git(repo.work, "checkout", "-q", "-b", "grown");
    repo.commit({ "values.yaml": "replicas: 3\n" });
    git(repo.work, "checkout", "-q", "main");
    expect(JSON.stringify((await run("plan", "--ref", "grown")).steps)).toMatch(/"before":"new","after":"existing"/);

    const watcher = await cluster.watch(namespace);
    expect(lines(await run("plan", "--offline"))).toEqual([]);
    expect(lines(await run("plan"))).toEqual(["Update Secret client"]);
    expect(await run("reconcile")).toMatchObject({ phase: "Converged", drift: [] });
    await watcher.stop();
    expect([watcher.deleted("pods"), watcher.created("pods"), await database()]).toEqual([[], [], before]);
    expect(decoded(await get("secrets", "client"))).toEqual({
      url: client.url.replace("@old", "@new"),
      "api-key": "an-api-key",
    });

    git(repo.work, "merge", "-q", "grown");
    repo.push();
    expect(lines(await run("reconcile"))).toContain("Create Job migrate");
    const [secret, template] = await database();
    expect([secret, template.spec.containers[0].args]).toEqual([before[0], before[1].spec.containers[0].args]);
    expect((await get("pods", "db-2")).spec.containers[0].env).toEqual([{ name: "STATE", value: "existing" }]);
  },
);
