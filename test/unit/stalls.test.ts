import { describe, expect, it } from "vitest";
import { git } from "../support/git.ts";
import { configMap, database, INVALID, shop, told } from "../support/manifests/shop.ts";
import { simulatedSite } from "../support/sites/simulated-site.ts";
import { expectValid } from "./status/samples.ts";

const BRANCH = "pawl-status-simulated";

describe.concurrent("a stall", () => {
  it("names its Pod, its change, its commit and the command that heals it", async ({ onTestFinished }) => {
    const { repo, run, json, shell } = simulatedSite(onTestFinished);
    const good = repo.commit(shop());
    await json(0, "reconcile");
    git(repo.work, "checkout", "-qb", "topic");
    repo.commit({ "db.yaml": database({ image: "db:broken" }) });
    git(repo.work, "checkout", "-q", "main");
    git(repo.work, "merge", "-q", "--no-ff", "-m", "Merge the new image", "topic");
    const merge = repo.push();
    repo.commit({ "other.yaml": configMap("other") }, "Something else");

    const status = await json(1, "reconcile");
    expectValid("status", status);
    const heal = `git revert --no-edit -m 1 ${merge.slice(0, 7)} && git push`;
    expect(status.stalls).toMatchObject([
      {
        name: "db",
        code: "NotReady",
        pod: { name: "db-2-0", reason: "ImagePullBackOff" },
        changes: [{ path: "template.spec.containers[db].image", before: "db:1", after: "db:broken" }],
        commits: [{ id: merge, subject: "Merge the new image", author: "Test" }],
        lastGood: good,
        heal,
        help: { page: "docs/stalls.md#pods", action: expect.stringContaining("revert") },
      },
    ]);
    expect(told(status.unsettled[0].remaining)).toEqual(["Replace db-1", "Replace db-0"]);

    // A later run knows all that from the branch, and has nothing to add.
    const tip = git(repo.work, "rev-parse", BRANCH);
    const [again, page] = [await run("reconcile"), git(repo.work, "show", `${BRANCH}:README.md`)];
    expect(git(repo.work, "rev-parse", BRANCH)).toBe(tip);
    for (const fact of [
      "db-2-0",
      "db:1 → db:broken",
      "Merge the new image (Test)",
      good.slice(0, 7),
      heal,
      "docs/stalls.md",
    ]) {
      expect(again.stdout).toContain(fact);
      expect(page).toContain(fact);
    }

    shell(heal);
    expect(await json(0, "reconcile")).toMatchObject({ phase: "Converged", stalls: [], unsettled: [], objectCount: 3 });
  });

  it("is taken back with the invalid commit that began it, and shows no configuration", async ({ onTestFinished }) => {
    const { repo, json, shell } = simulatedSite(onTestFinished);
    repo.commit(shop());
    await json(0, "reconcile");
    repo.commit({ "db.yaml": database({ image: "db:tried" }) });
    repo.revert();
    const invalid = repo.commit({ "db.yaml": database({ image: "db:broken" }), "settings.yaml": INVALID });
    const mended = repo.commit({ "settings.yaml": configMap("settings", "two") });
    const [stall] = (await json(1, "reconcile")).stalls;
    expect(stall.commits.map(({ id }) => id)).toEqual([mended, invalid]);
    expect(stall.changes).toContainEqual({ path: "ConfigMap default/settings", hidden: true });
    shell(stall.heal);
    await json(0, "reconcile");
  });

  it("of a new Workload suggests nothing that would remove it", async ({ onTestFinished }) => {
    const { repo, json } = simulatedSite(onTestFinished);
    repo.commit({ "settings.yaml": configMap("settings") });
    await json(0, "reconcile");
    const added = repo.commit(shop({ image: "db:broken" }));
    const [stall] = (await json(1, "reconcile")).stalls;
    expect(stall.commits).toMatchObject([{ id: added }]);
    expect(stall.heal).toBeUndefined();
  });
});

it("credits each Workload's change to its own commit among a hundred, and to none after a force-push", async ({
  onTestFinished,
}) => {
  const { repo, json } = simulatedSite(onTestFinished);
  const image = (name, tag) => ({ [`${name}.yaml`]: database({ name, image: `db:${tag}`, replicas: 1 }) });
  const others = (count) => {
    for (let n = 0; n < count; n++) git(repo.work, "commit", "-q", "--allow-empty", "-m", "Something else");
  };
  const latest = async () => {
    const { rollouts } = await json(0, "reconcile");
    return Object.fromEntries(rollouts.map(({ name, commits }) => [name, commits?.map(({ id }) => id)]));
  };
  repo.commit({ ...shop(), ...image("db", 1), ...image("bus", 1) });
  await json(0, "reconcile");
  others(20);
  const db = repo.commit(image("db", 2));
  others(50);
  const [bus, settings] = [
    repo.commit(image("bus", 2)),
    repo.commit({ "settings.yaml": configMap("settings", "two") }),
  ];
  others(30);
  repo.push();
  expect(await latest()).toEqual({ db: [settings, db], bus: [settings, bus] });

  git(repo.work, "reset", "-q", "--hard", "HEAD~1");
  repo.commit(image("db", 3));
  repo.commit({ "NOTES.md": "A note" });
  const { rollouts } = await json(0, "reconcile", "--allow-rollback");
  expect(rollouts.findLast(({ name }) => name === "db").commits).toBeUndefined();
});
