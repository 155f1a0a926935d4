import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ModelCluster } from "../../src/model/index.ts";
import { readSimulation } from "../../src/reconcile/cluster/simulated.ts";
import { previewPlan, readStatus, reconcile } from "../../src/reconcile/index.ts";
import { git } from "../support/git.ts";
import { configMap, database, INVALID, operation, shop, told } from "../support/manifests/shop.ts";
import { ROOT } from "../support/pawl.ts";
import { modelSite } from "../support/sites/model-site.ts";

const BRANCH = "pawl-status-simulated";

async function deployed() {
  const made = modelSite();
  const first = made.repo.commit(shop());
  expect((await made.run()).verdict).toBe("converged");
  return { ...made, first };
}

const ROLLOUT = ["Replace db-2", "Replace db-1", "Replace db-0"];

describe("reconcile", () => {
  it("writes nothing once converged, and takes no Lease", async () => {
    const { repo, run, writes } = await deployed();
    const status = repo.tip(BRANCH);
    expect(await run()).toMatchObject({ exitCode: 0, steps: [] });
    expect(writes).toEqual([]);
    expect(repo.tip(BRANCH)).toBe(status);
  });

  it("applies nothing of an invalid commit, and finishes the last valid one", async () => {
    const { repo, run } = await deployed();
    const valid = repo.commit({ "db.yaml": database({ image: "db:2" }) });
    const begun = await run({ wait: false });
    expect(begun.exitCode).toBe(2);
    const commit = repo.commit({ "db.yaml": database({ image: "db:3" }), "bad.yaml": INVALID });
    const ended = await run();
    expect(ended).toMatchObject({ exitCode: 1, status: { phase: "Invalid", commit, upheld: valid } });
    expect([...begun.told, ...ended.told]).toEqual(ROLLOUT);
  });

  it("only reports a first commit that is invalid", async () => {
    const { repo, run, writes } = modelSite();
    repo.commit({ ...shop(), "bad.yaml": INVALID });
    expect((await run()).exitCode).toBe(1);
    expect(writes).toEqual(["acquire"]);
    expect(JSON.parse(repo.file(BRANCH, "status.json")).diagnostics[0].file).toBe("bad.yaml");
  });

  it("follows a commit that arrives while it runs", async () => {
    const { repo, model, run } = await deployed();
    repo.commit({ "db.yaml": database({ image: "db:broken" }) });
    let revert: string | undefined;
    const perform = (change) => {
      if (change.type === "EvictPod") revert ??= repo.revert();
      return model.perform(change);
    };
    const { status, exitCode, told } = await run({}, { perform });
    expect({ exitCode, told, commit: status.commit }).toEqual({
      exitCode: 0,
      told: ["Replace db-2", "Replace db-2"],
      commit: revert,
    });
  });

  it("exits with 2 at the timeout, and with 1 at the stall", async () => {
    const { repo, run } = await deployed();
    repo.commit({ "db.yaml": database({ image: "db:broken" }) });
    expect(await run({ timeout: 60_000 })).toMatchObject({ exitCode: 2, status: { phase: "Progressing" } });
    expect(await run()).toMatchObject({ exitCode: 1, status: { phase: "Stalled" } });
  });

  it.each([600, 7200])("outlasts a progress deadline of %i s by default", async (deadline) => {
    const { repo, run } = await deployed();
    repo.commit({ "db.yaml": database({ image: "db:broken", deadline }) });
    expect(await run()).toMatchObject({ exitCode: 1, status: { phase: "Stalled" } });
  });

  it("pins a commit, upholds it, and goes back only with consent", async () => {
    const { repo, run, first, writes } = await deployed();
    const second = repo.commit({ "a.yaml": configMap("a") });
    repo.commit({ "b.yaml": configMap("b") });
    expect((await run({ ref: second })).told).toEqual(["Create ConfigMap/a"]);
    expect(await run({ advance: false })).toMatchObject({ exitCode: 0, steps: [], status: { commit: second } });
    await expect(run({ ref: first })).rejects.toThrow("--allow-rollback");
    expect(writes).toEqual([]);
    expect((await run({ ref: first, allowRollback: true })).told).toEqual(["Delete ConfigMap/a"]);
  });

  it("follows a force-push, and has nothing to uphold before a first commit", async () => {
    const { repo, run } = modelSite();
    const first = repo.commit({ "a.yaml": configMap("a") });
    await expect(run({ advance: false })).rejects.toThrow("accepted no commit");
    repo.commit({ "b.yaml": configMap("b") });
    await run();
    git(repo.work, "reset", "-q", "--hard", first);
    repo.push();
    expect((await run()).told).toEqual(["Delete ConfigMap/b"]);
  });

  it("refuses a checkout that has not fetched the accepted commit, and follows one that was amended", async () => {
    const { repo, settings, run, writes } = await deployed();
    const clone = join(repo.root, "clone");
    git(repo.root, "clone", "-q", repo.bare, clone);
    repo.commit({ "a.yaml": configMap("a") });
    await run();
    settings.repo = clone;
    await expect(run()).rejects.toThrow("git pull");
    expect(writes).toEqual([]);
    git(clone, "pull", "-q");
    git(clone, "commit", "-q", "--amend", "-m", "Reworded");
    expect(await run()).toMatchObject({ exitCode: 0, steps: [], status: { subject: "Reworded" } });
  });

  it("takes consent to prune from any commit since the last, and only once", async () => {
    const { repo, model, run } = await deployed();
    repo.commit({ "cache.yaml": database({ name: "cache", replicas: 1 }) });
    await run();
    repo.commit({ "cache.yaml": null });
    expect(await run()).toMatchObject({ exitCode: 1, steps: [] });
    repo.commit({}, "Drop the cache\n\nPawl-Allow-Prune: true");
    const commit = repo.commit({ "a.yaml": configMap("a") });
    expect((await run({ wait: false })).exitCode).not.toBe(1);
    expect(await model.readProgress()).toEqual({ commit, time: expect.any(Number) });
    expect((await run()).exitCode).toBe(0);
    repo.commit({ "db.yaml": null });
    expect(await run()).toMatchObject({ exitCode: 1, steps: [] });
    expect((await run({ allowPrune: true })).told).toContain("Delete db-0");
  });

  it("lets no consent that was used cover the next commit, although its writer died", async () => {
    const { repo, model, run } = await deployed();
    repo.commit({ "cache.yaml": database({ name: "cache", replicas: 1 }) });
    await run();
    repo.commit({ "cache.yaml": null }, "Drop the cache\n\nPawl-Allow-Prune: true");
    await run();
    await model.writeProgress({ ...(await model.readProgress()), allowPrune: true });
    repo.commit({ "db.yaml": null });
    expect(await run()).toMatchObject({ exitCode: 1, steps: [] });
  });

  it("carries a consent that could not be used yet to the next commit", async () => {
    const { repo, model, run } = await deployed();
    await model.suspend({ reason: "an incident", since: 0 });
    repo.commit({ "db.yaml": null }, "Drop it\n\nPawl-Allow-Prune: true");
    await run();
    repo.commit({ "a.yaml": configMap("a") });
    await run();
    await model.resume(undefined);
    expect((await run()).told).toContain("Delete db-0");
  });

  it("tells by the time of its commit that a shallow clone is out of date", async () => {
    const { repo, model, settings, run } = await deployed();
    const shallow = (name) => {
      git(repo.root, "clone", "-q", "--depth=1", `file://${repo.bare}`, name);
      return join(repo.root, name);
    };
    repo.commit({ "a.yaml": configMap("a") });
    const stale = shallow("stale");
    repo.commit({ "b.yaml": configMap("b") });
    await run();
    const progress = await model.readProgress();
    repo.commit({ "c.yaml": configMap("c") });
    await model.writeProgress({ ...progress, time: progress.time + 60_000 });
    settings.repo = stale;
    await expect(run()).rejects.toThrow("is older than");
    await model.writeProgress(progress);
    settings.repo = shallow("fresh");
    expect((await run()).told).toEqual(["Create ConfigMap/c"]);
  });

  it("refuses another cluster's status branch before any write, until --rebind", async () => {
    const { repo, run, writes } = await deployed();
    repo.commit({ "a.yaml": configMap("a") });
    const other = { identify: async () => ({ id: "other", description: "another cluster" }) };
    await expect(run({}, { identify: async () => ({ id: "", description: "new" }) })).rejects.toThrow("--rebind");
    await expect(run({}, other)).rejects.toThrow("--rebind");
    expect(writes).toEqual([]);
    expect((await run({ rebind: true }, other)).exitCode).toBe(0);
    expect((await run({}, other)).exitCode).toBe(0);
    await expect(run()).rejects.toThrow("--rebind");
  });

  it("finishes a rollout whose status cannot be pushed, and says so", async () => {
    const { repo, run, events } = await deployed();
    const commit = repo.commit({ "db.yaml": database({ image: "db:2" }) });
    const hook = join(repo.bare, "hooks", "pre-receive");
    mkdirSync(join(repo.bare, "hooks"), { recursive: true });
    writeFileSync(hook, "#!/bin/sh\nexit 1\n");
    chmodSync(hook, 0o755);
    const result = await run();
    expect(result).toMatchObject({
      exitCode: 0,
      told: ROLLOUT,
      status: { diagnostics: [{ code: "StatusNotPushed" }] },
    });
    expect(events).toContainEqual(expect.objectContaining({ type: "trouble", part: "status" }));
    rmSync(hook);
    await run();
    expect(JSON.parse(repo.file(BRANCH, "status.json"))).toMatchObject({ commit, phase: "Converged", diagnostics: [] });
  });

  it("waits for the Lease, and then applies the tip and not what it first read", async () => {
    const { repo, model, run, events } = await deployed();
    repo.commit({ "a.yaml": configMap("a") });
    let newer: string | undefined;
    const acquire = async (holder) => {
      if (newer) return model.acquire(holder);
      newer = repo.commit({ "a.yaml": null, "b.yaml": configMap("b") });
      return { heldBy: "a colleague" };
    };
    expect((await run({}, { acquire })).told).toEqual(["Create ConfigMap/b"]);
    expect(events).toContainEqual({ type: "notice", message: expect.stringContaining("a colleague") });
  });

  it("writes nothing more, to the cluster or to git, once the Lease is lost", async () => {
    const { repo, model, run, writes } = await deployed();
    repo.commit({ "db.yaml": database({ image: "db:2" }) });
    const status = repo.tip(BRANCH);
    const lease = new AbortController();
    const acquire = async () => ({ lost: lease.signal, release: async () => {} });
    const perform = (change) => {
      lease.abort();
      return model.perform(change);
    };
    await expect(run({}, { acquire, perform })).rejects.toThrow("The Lease was lost");
    expect(writes).toEqual(["acquire", "writeProgress", "perform"]);
    expect(repo.tip(BRANCH)).toBe(status);
  });

  it("starts nothing after an interrupt, and still publishes what it has done", async () => {
    const { repo, model, run, writes } = await deployed();
    repo.commit({ "db.yaml": database({ image: "db:2" }) });
    await expect(run({ signal: AbortSignal.abort() })).rejects.toThrow("Interrupted");
    expect(writes).toEqual([]);
    const interrupt = new AbortController();
    const perform = (change) => {
      if (interrupt.signal.aborted) throw new Error(`${change.type} was started`);
      if (change.type === "EvictPod") interrupt.abort();
      return model.perform(change);
    };
    expect(await run({ signal: interrupt.signal }, { perform })).toMatchObject({ exitCode: 2, told: ["Replace db-2"] });
    expect(told(JSON.parse(repo.file(BRANCH, "status.json")).steps).at(-1)).toBe("Replace db-2");
  });

  it("exits with 1 for an Operation that fails in this run, and not for one that failed before", async () => {
    const { repo, run } = await deployed();
    repo.commit({ "db.yaml": database({ extra: "  minReadySeconds: 30\n" }) });
    await run();
    repo.commit({ "op.yaml": operation("restart", "type: Restart, timeoutSeconds: 5") });
    expect(await run()).toMatchObject({ verdict: "failed", status: { operations: [{ phase: "Failed" }] } });
    expect((await run()).exitCode).toBe(0);
    repo.commit({
      "op.yaml": operation("again", "type: Restart, timeoutSeconds: 5"),
      "cache.yaml": database({ name: "cache", image: "db:broken" }),
    });
    expect(await run({ timeout: 60_000 })).toMatchObject({ exitCode: 1, status: { phase: "Progressing" } });
  });
});

describe("plan", () => {
  async function simulated() {
    const { repo, settings } = modelSite();
    repo.commit(shop());
    await reconcile(settings);
    return { repo, settings };
  }

  it("tells a change's steps from work under way, live and offline", async () => {
    const { repo, settings } = await simulated();
    repo.commit({ "db.yaml": database({ image: "db:2" }) });
    await reconcile(settings, { wait: false });
    repo.commit({ "a.yaml": configMap("a") });
    for (const offline of [false, true]) {
      const { steps } = await previewPlan(settings, { offline });
      expect(told(steps.filter((step) => !step.underWay))).toEqual(["Create ConfigMap/a"]);
      expect(told(steps.filter((step) => step.underWay))).toContain("Replace db-0");
    }
    expect((await readStatus(settings)).phase).toBe("Progressing");
  });

  it("plans what a merge would give", async () => {
    const { repo, settings } = await simulated();
    git(repo.work, "checkout", "-q", "-b", "topic");
    repo.commit({ "a.yaml": configMap("a") });
    git(repo.work, "checkout", "-q", "main");
    repo.commit({ "b.yaml": configMap("b") });
    await reconcile(settings);
    const plan = (mergeInto) => previewPlan(settings, { offline: true, ref: "topic", mergeInto });
    expect(told((await plan("main")).steps)).toEqual(["Create ConfigMap/a"]);
    expect(told((await plan(undefined)).steps)).toContain("Delete ConfigMap/b");
  });

  it("invents no storage class when there is no snapshot", async () => {
    const { repo, settings } = modelSite();
    repo.commit({ ...shop(), "db.yaml": database().replace("accessModes", "storageClassName: fast, accessModes") });
    const { verdict, steps } = await previewPlan(settings, { offline: true });
    expect(verdict).toMatchObject({ phase: "Converged", blocked: false });
    expect(told(steps)).toContain("Create db-2");
  });

  it("tells offline of the data that a restore deletes", async () => {
    const { repo, settings } = await simulated();
    const spec =
      "type: RebuildInstance, instances: [db-1], inPlace: true, fromBackup: [{volume: data, snapshot: night}]";
    repo.commit({ "op.yaml": operation("restore", spec) });
    const { verdict, assumptions } = await previewPlan(settings, { offline: true });
    expect(verdict.dataLoss).toBe(true);
    expect(assumptions).toContainEqual(expect.stringContaining("VolumeSnapshot"));
  });

  it("says that removing a finished Operation's file leaves its effect", async () => {
    const { repo, settings } = await simulated();
    repo.commit({ "op.yaml": operation("grow", "type: HorizontalScaling, replicas: 4") });
    await reconcile(settings);
    repo.commit({ "op.yaml": null });
    expect(await previewPlan(settings)).toMatchObject({ steps: [], overrides: [{ value: 4, fileRemoved: true }] });
  });
});

describe("a saved simulation", () => {
  it("of version 1 opens", async () => {
    const state = await readSimulation(join(ROOT, "test/fixtures/formats/simulation-v1.json"));
    const policy = { source: "default", drift: "correct", allowPrune: false };
    const view = await new ModelCluster({ source: "default", state }).observe({
      workloads: [],
      operations: [],
      objects: [],
      policy,
    });
    expect(Object.keys(view.workloads["default/db"].pods)).toEqual(["db-0"]);
  });

  it.each([
    ['{"version": 2}', "newer pawl"],
    ["{", "not JSON"],
    ['{"version": 1}', "holds no state"],
  ])("is refused as %s", async (text, message) => {
    const file = join(modelSite().repo.root, "state.json");
    writeFileSync(file, text);
    await expect(readSimulation(file)).rejects.toThrow(message);
  });
});
