import { mkdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { at } from "../support/cluster/api.ts";
import { SNAPSHOT_FOLDER } from "../support/cluster/storage.ts";
import { patroni, psql } from "./patroni.ts";
import type { Site } from "./site.ts";
import { tell } from "./story.ts";
import { eventually, lacking } from "./whole.ts";
import { Writer } from "./writer.ts";

tell(patroni, (step) => {
  step("stalls on a setting that a reload cannot apply", needsRestart);
  step("takes one backup before a rollout disturbs anything", backUp);
  step("rotates a password with a Run", rotatePassword);
  step("restores every member to a snapshot", restore);
});

async function needsRestart(site: Site) {
  const { data } = site.manifest("ConfigMap", "postgres");
  const [text, { rollout }] = [data["patroni.yaml"], site.spec];
  data["patroni.yaml"] = text.replace(/^( +)work_mem:/m, "$1shared_buffers: 200MB\n$&");
  site.spec.rollout = { ...rollout, progressDeadlineSeconds: 20 };
  site.push("Give PostgreSQL more buffers");
  await eventually("the stall", async () => {
    expect((await site.reconcile(1)).output).toContain("only a restart applies shared_buffers");
  });

  [data["patroni.yaml"], site.spec.rollout] = [text, rollout];
  expect((await site.ship("Revert")).restarts()).toEqual([]);
}

async function backUp(site: Site) {
  const [began, acknowledged] = [Date.now(), [...site.writer.acknowledged.keys()]];
  site.switchImage();
  const watcher = await site.ship("Upgrade");
  const volumes = await Promise.all((await site.instances()).map((instance) => site.volume(`data-${instance}`)));
  const writtenAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  const dumps = volumes.map((volume) => join(volume, "before-rollout.sql")).filter((path) => writtenAt(path) > began);
  expect(dumps).toHaveLength(1);
  const rows = new Set(readFileSync(dumps[0], "utf8").split("\n"));
  expect(acknowledged.filter((key) => !rows.has(key))).toEqual([]);

  const { metadata } = watcher.events.find(({ object }) => object.metadata.deletionTimestamp).object;
  const firstDeletion = Date.parse(metadata.deletionTimestamp) - metadata.deletionGracePeriodSeconds * 1000;
  // Kubernetes rounds its times down to seconds.
  expect(writtenAt(dumps[0])).toBeLessThan(firstDeletion + 1000);
}

async function rotatePassword(site: Site) {
  const secret = site.manifest("Secret", "postgres-app").stringData;
  const [before, after] = [secret.password, "it's $(new) `now`"];
  const { spec } = site.copy("patroni-operations/set-password.yaml", "set-password.yaml");
  const logIn = (instance: string, password: string) =>
    site.exec(instance, "env", `PGPASSWORD=${password}`, "psql", "-XAtw", "-h127.0.0.1", "-Uapp", "-l", "-dpostgres");
  await site.operate("set-password", spec);
  const [primary] = await patroni.leaders(site);
  await logIn(primary, before);

  secret.password = after;
  expect((await site.ship("Change the password")).restarts()).toEqual([]);
  await site.operate("rotate-password", spec);
  await logIn(primary, after);
  await expect(logIn(primary, before)).rejects.toThrow("password authentication failed");
  expect(JSON.stringify(site.repository.files(`pawl-status-${site.namespace}`))).not.toContain("`now`");
}

async function restore(site: Site) {
  const [primary] = await patroni.leaders(site);
  const kept = [...site.writer.acknowledged.keys()];
  await takeSnapshot(site, primary, "postgres-monday");
  // Further than the megabyte by which Patroni lets a new primary be behind.
  await psql(site, primary, "create table later as select generate_series(1, 100000); truncate writes");
  site.writer.stop();

  site.copy("patroni-operations/restore.yaml", "restore.yaml");
  const start = site.files["restore.yaml"].pop();
  expect((await site.ship("Restore")).deleted("persistentvolumeclaims")).toHaveLength(3);
  expect(await site.instances()).toEqual([]);
  await site.kubectl(["delete", "endpoints", "--selector", "cluster-name=postgres"]);
  site.files["restore.yaml"].push(start);
  await site.ship("Start");

  expect(await lacking(site, kept)).toEqual({});
  for (const instance of await site.instances()) {
    expect(await psql(site, instance, "select to_regclass('later') is null")).toBe("t");
  }
  site.writer = new Writer(site.clients);
}

/** A folder cannot be copied at one instant as a volume can, so PostgreSQL makes the copy. */
async function takeSnapshot(site: Site, instance: string, name: string) {
  await site.exec(instance, "pg_basebackup", "--checkpoint=fast", "--pgdata=/var/lib/postgresql/data/copy");
  const folder = join(site.cluster.dir, `snapshot-${site.namespace}`);
  mkdirSync(folder);
  renameSync(join(await site.volume(`data-${instance}`), "copy"), join(folder, "pgdata"));
  await site.cluster.api.create(at("volumesnapshots", site.namespace), {
    apiVersion: "snapshot.storage.k8s.io/v1",
    kind: "VolumeSnapshot",
    metadata: { name, annotations: { [SNAPSHOT_FOLDER]: folder } },
    status: { readyToUse: true },
  });
}
