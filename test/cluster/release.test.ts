import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { at, isReady, sharedCluster, until } from "../support/cluster/index.ts";
import { serveMembers } from "../support/faults/members.ts";
import { TestRepository } from "../support/git.ts";
import { told } from "../support/manifests/shop.ts";
import { pawl, ROOT } from "../support/pawl.ts";
import { flagsFor, restore } from "../support/release/backup.ts";

const cluster = sharedCluster();
const FORMATS = join(ROOT, "test/fixtures/formats");
const RELEASES = readdirSync(FORMATS).filter((name) => name.startsWith("release-"));

/** All that is left to do in each of the scenes of support/release/scenes.ts. */
const ENDINGS = {
  rollout: {
    steps: ["Switchover db-2", "Replace db-2"],
    podsDeleted: ["db-2-0"],
    claimsDeleted: [],
    hooks: ["unquiesce db-0", expect.stringMatching(/^promote db-[01]$/), "quiesce db-2", "unquiesce db-2"],
    overrides: [{ operation: "grow", value: 3 }],
  },
  drain: {
    left: ["db-3"],
    // Each instance and then its claim.
    steps: ["Delete db-3", "Delete db-3", "Decommission db-2", "Delete db-2", "Delete db-2"],
    podsDeleted: ["db-3-0", "db-2-0"],
    claimsDeleted: ["data-db-3", "data-db-2"],
    hooks: ["remove db-2"],
  },
  pause: {
    steps: ["Replace db-0", "Resume consumer-0", "Resume Deployment/producer"],
    podsDeleted: ["db-0-0"],
    claimsDeleted: [],
    hooks: ["resume consumer-0"],
  },
  takeover: {
    leader: "db-0",
    steps: ["Switchover db-0", "Replace db-0"],
    podsDeleted: ["db-0"],
    claimsDeleted: [],
    hooks: ["unquiesce db-1", expect.stringMatching(/^promote db-[12]$/), "quiesce db-0", "unquiesce db-0"],
  },
};

describe.concurrent.each(RELEASES)("what %s has stored", (release) => {
  const scenes = readdirSync(join(FORMATS, release));

  it.for(scenes)("in the middle of a %s is carried to its end", async (scene, { onTestFinished }) => {
    const { left, leader, steps, podsDeleted, claimsDeleted, hooks, overrides = [] } = ENDINGS[scene];
    const namespace = `${release.replaceAll(".", "-")}-${scene}`;
    const repo = new TestRepository();
    onTestFinished(() => repo.remove());
    await restore(cluster, namespace, repo, join(FORMATS, release, scene));
    const members = await serveMembers(cluster, namespace, { left, leader });
    await until("the Pod that was starting", async () => {
      const pods = await cluster.api.list(at("pods", namespace));
      return pods.length > 0 && pods.every(isReady);
    });
    const watcher = await cluster.watch(namespace);
    const run = async (...args) => {
      const { code, stdout, output } = await pawl([...args, ...flagsFor(cluster, namespace, repo), "-o", "json"]);
      expect(code, output).toBe(0);
      return JSON.parse(stdout);
    };

    const [before, live, offline] = await Promise.all([run("status"), run("plan"), run("plan", "--offline")]);
    expect(before.phase).toBe("Progressing");
    expect(told(live.steps).sort()).toEqual(steps.toSorted());
    expect(told(offline.steps).sort()).toEqual(steps.toSorted());

    const after = await run("reconcile");
    await watcher.stop();
    expect(after).toMatchObject({ phase: "Converged", drift: [], diagnostics: [], cluster: { id: before.cluster.id } });
    expect(after.workloads.flatMap((report) => report.overrides)).toMatchObject(overrides);
    expect(after.operations).toEqual(before.operations);
    expect(told(after.steps.filter(({ at }) => at > before.changedAt)).sort()).toEqual(steps.toSorted());
    expect(watcher.deleted("pods")).toEqual(podsDeleted);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual(claimsDeleted);
    expect(members().moments.map((moment) => moment.split(" with ")[0])).toEqual(hooks);
    expect((await run("plan")).steps).toEqual([]);
  });
});
