import { describe, expect, it } from "vitest";
import { at, until } from "../support/cluster/index.ts";
import { git } from "../support/git.ts";
import { pawl } from "../support/pawl.ts";
import { capacity, cpu, node, stageFor, uid } from "../support/stage/index.ts";
import { isBefore } from "../support/tools.ts";

/** Each Operation runs on two Workloads, one for each naming. */
const PREFIXES = { flat: "flat-", per: "per-a-" };
const WORKLOADS = Object.keys(PREFIXES);
const named = (workload, ...ordinals) => ordinals.map((ordinal) => `${PREFIXES[workload]}${ordinal}`);
const everyone = (...ordinals) => WORKLOADS.flatMap((workload) => named(workload, ...ordinals));
const onBoth = (name, spec) =>
  Object.fromEntries(
    WORKLOADS.map((workload) => [`op/${name}-${workload}`, { workload, ...(spec.call ? spec(workload) : spec) }]),
  );
const participants = ({ operations }) =>
  Object.fromEntries(operations.map(({ name, participants }) => [name, participants.map((one) => one.name).sort()]));
const fromBackup = [{ volume: "data", snapshot: "nightly" }];

describe("Operations", () => {
  const stage = stageFor("operations");
  const ofBoth = async (list, pick) =>
    Object.assign({}, ...(await Promise.all(WORKLOADS.map((one) => stage[list](one, pick)))));
  const untouched = ({ watcher }) => expect(watcher.events.filter(({ initial }) => !initial)).toEqual([]);
  const lineOf = (file, line) => stage.repo.file("main", file).split("\n")[line - 1];

  it("Switchover moves the role to the candidate, and restarts nobody", async () => {
    const db = {
      cpu: 1,
      volume: "1Gi",
      pools: { a: { replicas: 2 } },
      hooks: ["join", "decommission", "forceRemove", "role", "switchover"],
    };
    await stage.change({ flat: db, per: { ...db, naming: "PerPool" } });
    const leaders = [...(await stage.leaders("flat")), ...(await stage.leaders("per"))];
    const follower = (workload) => named(workload, 0, 1).find((name) => !leaders.includes(name));
    const { watcher } = await stage.change(
      onBoth("switch", (workload) => ({ type: "Switchover", candidate: follower(workload) })),
    );
    for (const workload of WORKLOADS) expect(await stage.leaders(workload)).toEqual([follower(workload)]);
    expect(watcher.restarts()).toEqual([]);
  });

  it("Restart takes each instance once, and the offline plan names them", async () => {
    const { watcher, offline } = await stage.change(onBoth("restart", { type: "Restart" }));
    expect(watcher.restarts().sort()).toEqual(everyone(0, 1));
    expect(WORKLOADS.map((workload) => watcher.mostDown(workload))).toEqual([1, 1]);
    expect(participants(offline)).toEqual({ "restart-flat": named("flat", 0, 1), "restart-per": named("per", 0, 1) });
  });

  it("VerticalScaling and VolumeExpansion work in place", async () => {
    const pods = await ofBoth("pods", uid);
    await stage.change({
      ...onBoth("cpu", { type: "VerticalScaling", pool: "a", resources: { requests: { cpu: 2 } } }),
      ...onBoth("disk", { type: "VolumeExpansion", pool: "a", size: "2Gi" }),
    });
    expect(Object.values(await ofBoth("pods", cpu))).toEqual(Array(4).fill("2"));
    expect(Object.values(await ofBoth("claims", capacity))).toEqual(Array(4).fill("2Gi"));
    if (!isBefore("1.33")) expect(await ofBoth("pods", uid)).toEqual(pods);
  });

  it("HorizontalScaling restores from a snapshot, and changes nothing while that is missing or unready", async () => {
    const { api } = stage.cluster;
    stage.commit(onBoth("grow", { type: "HorizontalScaling", pool: "a", replicas: 3, fromBackup }));
    const offline = await stage.plan("--offline");
    const missing = await stage.reconcile({ code: 1 });
    untouched(missing);
    expect(missing.status.diagnostics).toContainEqual(
      expect.objectContaining({ code: "SnapshotMissing", file: "op-grow-flat.json" }),
    );

    const snapshot = {
      apiVersion: "snapshot.storage.k8s.io/v1",
      kind: "VolumeSnapshot",
      metadata: { name: "nightly" },
    };
    await api.create(at("volumesnapshots", stage.namespace), { ...snapshot, status: { readyToUse: false } });
    const meanwhile = async (watcher, { seen }) => {
      await until("the wait to be told", () => seen.stderr.includes("nightly is not ready to use"));
      untouched({ watcher: await watcher.sync() });
      await api.patch(at("volumesnapshots", stage.namespace, "nightly"), { status: { readyToUse: true } });
    };
    // The plan of the pull request, which could not ask about the snapshot, is the one that comes true.
    await stage.keep({ live: offline }, { meanwhile });
    expect(participants(offline)).toEqual({ "grow-flat": ["flat-2"], "grow-per": ["per-a-2"] });
    for (const name of everyone(2)) {
      const claim = await stage.get("persistentvolumeclaims", `data-${name}`);
      expect([claim.spec.dataSource.name, capacity(claim)]).toEqual(["nightly", "2Gi"]);
    }
  });

  it("RebuildInstance in place waits for the old claim to go, and keeps the name", async () => {
    const path = at("persistentvolumeclaims", stage.namespace, "data-flat-1");
    const before = await ofBoth("claims", uid);
    await stage.cluster.api.patch(path, { metadata: { finalizers: ["example.com/backup"] } });
    const meanwhile = async () => {
      await until(
        "the claim to be terminating",
        async () => (await stage.cluster.api.get(path)).metadata.deletionTimestamp,
      );
      await until(
        "the other rebuild",
        async () => (await stage.claims("per", uid))["data-per-a-1"] !== before["data-per-a-1"],
      );
      await stage.cluster.podReady(stage.namespace, "per-a-1-0");
      expect(await stage.instances("flat")).toEqual(named("flat", 0, 2));
      await stage.cluster.api.patch(path, { metadata: { finalizers: null } });
    };
    const rebuild = (workload) => ({
      type: "RebuildInstance",
      instances: named(workload, 1),
      inPlace: true,
      fromBackup,
    });
    const { offline, watcher } = await stage.change(onBoth("wipe", rebuild), { meanwhile });
    expect(offline.verdict.dataLoss).toBe(true);
    expect(watcher.deleted("persistentvolumeclaims").sort()).toEqual(["data-flat-1", "data-per-a-1"]);
    expect(await ofBoth("claims", ({ spec }) => spec.dataSource?.name)).toMatchObject({
      "data-flat-1": "nightly",
      "data-per-a-1": "nightly",
    });
    expect(Object.keys(await ofBoth("pods", uid))).toEqual(everyone(0, 1, 2));
  });

  it("RebuildInstance puts a replacement on the node asked for, and keeps the old volume", async () => {
    const rebuild = (workload) => ({
      type: "RebuildInstance",
      instances: named(workload, 2),
      targetNodeName: workload === "flat" ? "node-c" : "node-b",
    });
    const { offline, watcher } = await stage.change(onBoth("move", rebuild));
    expect(await ofBoth("pods", node)).toMatchObject({ "flat-3": "node-c", "per-a-3": "node-b" });
    expect(watcher.deleted("pods").sort()).toEqual(["flat-2-0", "per-a-2-0"]);
    expect(watcher.deleted("persistentvolumeclaims")).toEqual([]);
    expect(participants(offline)).toEqual({ "move-flat": named("flat", 2, 3), "move-per": named("per", 2, 3) });
  });

  it("Stop takes every Pod down with no hook, and Start brings the same ones back", async () => {
    const volumes = await ofBoth("claims", uid);
    const stopped = await stage.change(onBoth("stop", { type: "Stop" }));
    expect(await ofBoth("pods", uid)).toEqual({});
    const started = await stage.change(onBoth("start", { type: "Start" }));
    expect(Object.keys(await ofBoth("pods", uid))).toEqual(everyone(0, 1, 3));
    expect(await ofBoth("claims", uid)).toEqual(volumes);
    expect([...stopped.deeds, ...started.deeds]).toEqual([]);
  });

  it("refuses at its line what cannot be done, and changes nothing", async () => {
    const before = stage.documents;
    const run = await stage.change(
      {
        "op/nobody": { workload: "flat", type: "Restart", instances: ["flat-9"] },
        "op/shrink": { workload: "per", type: "VolumeExpansion", size: "1Gi" },
        "op/restart-flat": { instances: ["flat-0"] },
      },
      { code: 1 },
    );
    untouched(run);
    for (const { diagnostics } of [run.status, run.live, run.offline]) {
      const errors = diagnostics.filter(({ severity }) => severity === "error");
      expect(
        Object.fromEntries(errors.map(({ file, line, code }) => [file, `${code} ${lineOf(file, line).trim()}`])),
      ).toEqual({
        "op-nobody.json": expect.stringMatching(/^OperationRefused .*(instances|flat-9)/),
        "op-shrink.json": expect.stringMatching(/^OperationRefused "size"/),
        "op-restart-flat.json": expect.stringMatching(/^OperationEdited/),
      });
    }
    stage.replace(before);
  });

  it("runs none again after a force-push, and upholds what they decided against drift", async () => {
    git(stage.repo.work, "reset", "--soft", git(stage.repo.work, "commit-tree", "-m", "Squash", "HEAD^{tree}"));
    stage.repo.push();
    await stage.cluster.api.delete(at("statefulsets", stage.namespace, "flat-3"));
    await until("its Pod to go", async () => !(await stage.get("pods", "flat-3-0")));
    const { watcher } = await stage.change(undefined, { stale: true });
    expect([watcher.created("pods"), watcher.deleted("pods")]).toEqual([["flat-3-0"], []]);
    expect((await stage.pods("flat", cpu))["flat-3"]).toBe("2");
  });

  it("runs none again in a rebuilt cluster, which gets the same instances", async () => {
    const { api } = stage.cluster;
    for (const resource of [
      "statefulsets",
      "pods",
      "persistentvolumeclaims",
      "services",
      "poddisruptionbudgets",
      "configmaps",
      "leases",
    ]) {
      await api.delete(at(resource, stage.namespace));
    }
    for (const resource of ["pods", "persistentvolumeclaims"]) {
      await until(`the ${resource} to go`, async () => (await api.list(at(resource, stage.namespace))).length === 0);
    }
    expect(await pawl(["reconcile", ...stage.flags])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--rebind"),
    });
    const { watcher, deeds } = await stage.change(undefined, { args: ["--rebind"], stale: true });
    expect(await ofBoth("pods", cpu)).toEqual(Object.fromEntries(everyone(0, 1, 3).map((name) => [name, "2"])));
    expect([watcher.deleted("pods"), deeds]).toEqual([[], []]);
  });

  it("folds them into the Workloads, with an empty plan", async () => {
    const { repo, namespace } = stage;
    git(repo.work, "fetch", "-q");
    const folded = await pawl(["fold", "--name", namespace, "--namespace", namespace], { cwd: repo.work });
    expect(folded.code, folded.output).toBe(0);
    repo.commit({});
    expect(Object.keys(repo.files("main"))).toEqual(["empty.yaml", "flat.json", "per.json"]);
    const run = await stage.change(undefined);
    untouched(run);
    expect([run.steps, run.status.workloads.flatMap(({ overrides }) => overrides)]).toEqual([[], []]);
  });

  it("takes no step when that fold is reverted", async () => {
    stage.repo.revert();
    const run = await stage.change(undefined);
    untouched(run);
    expect(run.steps).toEqual([]);
    expect(run.status.workloads.flatMap(({ overrides }) => overrides)).not.toEqual([]);
  });
});
