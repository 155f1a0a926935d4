import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { identityOf } from "../../src/git/address.ts";
import { git } from "../support/git.ts";
import { configMap, database } from "../support/manifests/shop.ts";
import { modelSite, testRepository } from "../support/sites/model-site.ts";

const ALL = "Tidy up\n\nPawl-Allow-Prune: true";
const holdOf = ({ status }) => status.waits.find(({ code }) => code === "PruneHeld")?.message;

async function deployed(files, path = ".") {
  const site = modelSite();
  site.settings.path = path;
  site.repo.commit({ "README.md": "Manifests" });
  site.repo.commit(files);
  expect((await site.run()).exitCode).toBe(0);
  return site;
}

describe("consent in a commit message", () => {
  const pay = {
    "pay/db.yaml": database({ replicas: 1 }),
    "pay/cache.yaml": database({ name: "cache", replicas: 1 }),
    "pay/settings.yaml": configMap("settings"),
  };

  it("counts only where the commit is empty or touches what the name reads", async () => {
    const { repo, run } = await deployed(pay, "pay/");
    repo.commit({ "pay/db.yaml": null });
    repo.commit({ "payroll/a.yaml": configMap("a") }, ALL);
    repo.commit({ "search/a.yaml": configMap("a") }, "Drop theirs\n\nPawl-Allow-Prune: default/db");
    expect(await run()).toMatchObject({ exitCode: 1, steps: [] });
    repo.commit({}, ALL);
    expect((await run()).told).toEqual(["Delete db-0"]);
  });

  it("counts in a commit that changes only a base outside the path", async () => {
    const base = (...files) => ({ "base/kustomization.yaml": `resources: [settings.yaml, ${files}]` });
    const { repo, run } = await deployed(
      {
        ...base("db.yaml"),
        "base/db.yaml": database({ replicas: 1 }),
        "base/settings.yaml": configMap("settings"),
        "prod/kustomization.yaml": "resources: [../base]",
      },
      "prod",
    );
    repo.commit(base(), ALL);
    expect((await run()).told).toEqual(["Delete db-0"]);
  });

  it("covers just what it names, as the hold suggests", async () => {
    const { repo, model, run } = await deployed(pay, "pay");
    repo.commit({ "pay/db.yaml": null, "pay/cache.yaml": null }, "Oops\n\nPawl-Allow-Prune: not for default/db");
    expect(holdOf(await run())).toContain('"Pawl-Allow-Prune: default/cache, default/db"');
    repo.commit({}, "Drop the cache\n\nPawl-Allow-Prune: default/cache");
    const partly = await run();
    expect(partly).toMatchObject({ exitCode: 1, told: ["Delete cache-0"] });
    expect(holdOf(partly)).toContain('"Pawl-Allow-Prune: default/db"');
    expect(await model.readProgress()).not.toHaveProperty("allowPruneOf");
  });
});

describe("a name's source", () => {
  const prod = { "prod/a.yaml": configMap("a"), "prod/db/b.yaml": configMap("b") };

  it("holds what another --path lacks, until the path is back or there is consent", async () => {
    const { repo, settings, run } = await deployed(prod, "prod");
    settings.path = "./prod/";
    expect((await run()).exitCode).toBe(0);
    settings.path = "prod/db";
    expect(holdOf(await run())).toMatch(/ConfigMap default\/a is held: --path has changed/);
    expect(await run()).toMatchObject({ exitCode: 1, steps: [] });
    settings.path = "prod";
    expect(await run()).toMatchObject({ exitCode: 0, steps: [] });
    settings.path = "prod/db";
    await run();
    repo.commit({}, "Split\n\nPawl-Allow-Prune: default/a");
    expect(await run()).toMatchObject({ exitCode: 0, told: ["Delete ConfigMap/a"] });
  });

  it("takes no consent that was meant for another folder or branch", async () => {
    const { repo, settings, run } = await deployed(prod, "prod");
    repo.commit({ "staging/b.yaml": configMap("b") }, ALL);
    settings.path = "staging";
    expect(await run()).toMatchObject({ exitCode: 1, steps: [] });
    settings.path = "prod";
    await run();
    git(repo.work, "checkout", "-q", "-b", "next");
    repo.commit({ "prod/a.yaml": null }, ALL);
    settings.branch = "next";
    expect(holdOf(await run())).toContain("--branch has changed");
  });

  it("refuses an unrelated repository until --rebind, and then still holds the prune", async () => {
    const { settings, repo, writes, run } = await deployed(prod);
    const other = testRepository();
    other.commit({ "c.yaml": configMap("c") }, ALL);
    settings.repo = other.bare;
    await expect(run()).rejects.toThrow(/--name default belongs to another repository.*--rebind/);
    expect(writes).toEqual([]);
    const rebound = await run({ rebind: true });
    expect(rebound.told).toEqual(["Create ConfigMap/c"]);
    expect(holdOf(rebound)).toContain("the repository has changed");
    settings.repo = repo.bare;
    await expect(run()).rejects.toThrow("belongs to another repository");
  });

  it("knows its repository at another address, and in a shallow clone", async () => {
    const { settings, repo, run } = await deployed(prod);
    git(repo.root, "clone", "-q", "--mirror", repo.bare, "moved.git");
    git(repo.work, "remote", "set-url", "origin", join(repo.root, "moved.git"));
    settings.repo = join(repo.root, "moved.git");
    repo.commit({ "prod/a.yaml": null, "c.yaml": configMap("c") });
    expect(await run()).toMatchObject({ exitCode: 0, told: ["Create ConfigMap/c", "Delete ConfigMap/a"] });
    repo.commit({});
    repo.commit({ "c.yaml": null });
    git(repo.root, "clone", "-q", "--depth=1", `file://${settings.repo}`, "shallow");
    settings.repo = join(repo.root, "shallow");
    expect(await run()).toMatchObject({ exitCode: 0, told: ["Delete ConfigMap/c"] });
  });

  it("follows a history that was replaced at the same address, and holds the prune", async () => {
    const { settings, repo, run } = await deployed(prod);
    git(repo.work, "update-ref", "-d", "HEAD");
    repo.commit({ "prod/a.yaml": null });
    git(repo.bare, "gc", "-q", "--prune=now");
    settings.cacheDir = join(repo.root, "another-cache");
    expect(holdOf(await run())).toContain("the repository has changed");
  });

  it("is that of the next run where the inventory has none", async () => {
    const { settings, model, run } = await deployed(prod, "prod");
    model.state.objects = {
      ...model.state.objects,
      inventory: { ...model.state.objects.inventory, binding: undefined },
    };
    expect(await run()).toMatchObject({ exitCode: 0, steps: [] });
    expect((await model.readInventory()).binding).toMatchObject({ path: settings.path, branch: "main" });
  });

  it.each([
    "https://forge.test/Team/ops",
    "https://token@forge.test:8443/team/ops.git/",
    "git@forge.test:team/ops.git",
    "ssh://git@forge.test:22/team/ops",
  ])("has one address for %s", (url) => {
    expect(identityOf(url)).toBe("forge.test/team/ops");
  });
});
