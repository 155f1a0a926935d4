// Records what a release stores, for test/cluster/release.test.ts: tsx record.ts <its dist/pawl.js>
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { startCluster, until } from "../cluster/index.ts";
import { serveMembers } from "../faults/members.ts";
import { TestRepository } from "../git.ts";
import { ROOT } from "../pawl.ts";
import { backUp, createNamespace, flagsFor } from "./backup.ts";
import { SCENES } from "./scenes.ts";

const [command] = process.argv.slice(2);
const version = execFileSync(process.execPath, [command, "--version"], { encoding: "utf8" }).trim();
const cluster = await startCluster();

async function record(scene: string, { deployed, change, hold }) {
  const namespace = `release-${version.replaceAll(".", "-")}-${scene}`;
  const repo = new TestRepository();
  const args = [command, "reconcile", ...flagsFor(cluster, namespace, repo), "--cache-dir", join(repo.root, "cache")];
  const start = () => spawn(process.execPath, args, { stdio: "inherit" });
  await createNamespace(cluster.api, namespace);
  await serveMembers(cluster, namespace);
  for (const files of deployed) {
    repo.commit(files);
    if ((await once(start(), "exit"))[0] !== 0) throw new Error(`${scene} was not deployed`);
  }
  const reached = await hold(cluster, namespace);
  repo.commit(change);
  const run = start();
  await until(`the middle of the ${scene}`, reached);
  run.kill("SIGTERM");
  await once(run, "exit");
  await backUp(cluster, namespace, repo, join(ROOT, "test/fixtures/formats", `release-${version}`, scene));
  repo.remove();
}

try {
  for (const [name, scene] of Object.entries(SCENES)) await record(name, scene);
} finally {
  await cluster.stop();
}
process.exit();
