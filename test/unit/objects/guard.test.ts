import { describe, expect, it } from "vitest";
import {
  configMap,
  deployment,
  inNamespace,
  manifest,
  namespaceOf,
  PRUNE,
  RECREATE,
  statefulSet,
} from "../../support/manifests/plain-objects.ts";
import { World } from "./world.ts";

const stay = configMap("stay");
const many = (count: number) => Array.from({ length: count }, (_, index) => configMap(`c${index}`));
const reading = (name: string, more = {}) => ({ container: { envFrom: [{ configMapRef: { name, ...more } }] } });

function holding(...bodies) {
  const world = new World();
  world.apply([stay, ...bodies]);
  return world;
}

describe("the guard", () => {
  it("lets consent to one name release no other part of a mass deletion", () => {
    const world = holding(...many(11));
    expect(world.apply([stay], { allowPruneOf: ["shop/c3"] })).toEqual(["Delete ConfigMap c3"]);
    expect(world.apply([stay])).toEqual([]);
    expect(world.codes).toEqual(["PruneHeld"]);
  });

  it("holds no later prune behind an earlier one", () => {
    const world = holding(...many(20), configMap("later"));
    world.apply([stay, configMap("later")]);
    expect(world.apply([stay])).toEqual(["Delete ConfigMap later"]);
    expect(world.plan().awaitConsent).toHaveLength(20);
  });

  const owning = (spec = {}, annotations = undefined) =>
    statefulSet("db", {
      annotations,
      spec: {
        volumeClaimTemplates: [{ metadata: { name: "data" } }],
        persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete", whenScaled: "Delete" },
        ...spec,
      },
    });

  it("holds the removal of a StatefulSet that takes its claims along", () => {
    const world = holding(owning());
    expect(world.apply([stay])).toEqual([]);
    expect(world.declare([stay], { allowPruneOf: ["shop/db"] }).run()).toMatchObject([{ destructive: "data" }]);
    expect(holding(owning({ persistentVolumeClaimRetentionPolicy: {} })).apply([stay])).toHaveLength(1);
  });

  it("recreates such a StatefulSet only as it would a claim", () => {
    const world = holding(owning({ serviceName: "a" }));
    expect(world.apply([stay, owning({ serviceName: "b" }, RECREATE)])).toEqual([]);
    expect(world.apply([stay, owning({ serviceName: "b" }, { ...RECREATE, ...PRUNE })])).toEqual([
      "Recreate StatefulSet db",
    ]);
  });

  it.each([
    [3, 2, undefined],
    [30, 15, undefined],
    [30, 3, "27 of 30 claims"],
    [3, undefined, "deletes data-db-1, data-db-2, is held: spec.replicas is no longer written"],
  ])("judges such a StatefulSet that goes from %s replicas to %s", (before, replicas, objection) => {
    const world = holding(owning({ replicas: before }));
    expect(world.apply([stay, owning({ replicas })])).toHaveLength(objection ? 0 : 1);
    expect(world.plan().waits).toMatchObject(objection ? [{ message: expect.stringContaining(objection) }] : []);
    world.declare([stay, owning({ replicas })], { allowPruneOf: ["shop/db"] }).run(1);
    world.apply([stay, owning({ replicas })]);
    expect(world.objects.live["apps/StatefulSet/shop/db"].body.spec.replicas).toBe(replicas);
  });

  it.each([
    [{ "argocd.argoproj.io/sync-options": "ServerSideApply=true, Prune=false" }, true],
    [{ "argocd.argoproj.io/sync-options": "Delete=false" }, true],
    [{ "argocd.argoproj.io/sync-options": "PruneLast=false" }, false],
    [{ "kustomize.toolkit.fluxcd.io/prune": "disabled" }, true],
    [{ "helm.sh/resource-policy": "keep" }, true],
    [{ "helm.sh/resource-policy": "keep", ...PRUNE }, false],
  ])("reads %j as keep: %s", (annotations, kept) => {
    expect(holding(configMap("a", {}, annotations)).apply([stay])).toHaveLength(kept ? 0 : 1);
  });
});

describe("an object that a Pod needs", () => {
  const { template } = deployment("x", reading("a")).spec;

  it.each([
    ["Deployment", deployment("user", reading("a"))],
    ["CronJob", manifest("batch/v1", "CronJob", "user", { spec: { jobTemplate: { spec: { template } } } })],
    ["Widget", manifest("x.test/v1", "Widget", "user", { spec: { roles: [{ pod: template }] } })],
  ])("stays while a declared %s refers to it, and holds up nothing else", (kind, user) => {
    const world = holding(configMap("a"), configMap("b"), user);
    expect(world.apply([stay, user])).toEqual(["Delete ConfigMap b"]);
    expect(world.plan().diagnostics).toMatchObject([
      {
        severity: "warning",
        message: expect.stringContaining(`${kind} shop/user refers in envFrom to ConfigMap shop/a`),
      },
    ]);
    expect(world.apply([stay])).toContain("Delete ConfigMap a");
  });

  it("goes if the reference is optional", () => {
    const user = deployment("user", reading("a", { optional: true }));
    expect(holding(configMap("a"), user).apply([stay, user])).toEqual(["Delete ConfigMap a"]);
  });

  it("stays with a controller that is kept", () => {
    const user = deployment("user", { ...reading("a"), annotations: { "pawl.dev/prune": "false" } });
    expect(holding(configMap("a"), user).apply([stay])).toEqual([]);
  });

  it("keeps its Namespace too, which says so at once", () => {
    const world = holding(namespaceOf("other", PRUNE), inNamespace("other", configMap("a")));
    world.edit("/ConfigMap/other/a", { usedBy: ["/Pod/other/debug"] });
    expect(world.apply([stay])).toEqual([]);
    expect(world.codes).toEqual(["InUse", "NotEmpty"]);
  });

  it("stays for a Pod that is not pawl's, even with consent", () => {
    const world = holding(configMap("a"));
    world.edit("/ConfigMap/shop/a", { usedBy: ["/Pod/shop/debug"] });
    expect(world.apply([stay], { allowPrune: true })).toEqual([]);
    expect(world.plan().waits).toMatchObject([{ kind: "hold", message: expect.stringContaining("Pod shop/debug") }]);
  });
});

describe("a Job that its TTL removes", () => {
  const KEY = "batch/Job/shop/once";
  const job = (image: string) => manifest("batch/v1", "Job", "once", { spec: { ttlSecondsAfterFinished: 1, image } });

  it("stays failed until its manifest changes", () => {
    const world = holding(job("a"));
    world.edit(KEY, { health: { phase: "Stalled", message: "BackoffLimitExceeded" } });
    world.run();
    world.edit(KEY);
    expect(world.run()).toEqual([]);
    expect(world.plan().waits).toMatchObject([{ kind: "blocked", message: expect.stringContaining("BackoffLimit") }]);
    expect(world.apply([stay, job("b")])).toEqual(["Create Job once"]);
    expect(world.codes).toEqual([]);
  });

  it("is not taken for a success if nobody saw it end", () => {
    const world = holding(job("a"));
    world.edit(KEY, { health: { phase: "Progressing", message: "it has not completed" } });
    world.see({ inventory: world.plan().first.change.inventory });
    world.edit(KEY);
    expect(world.plan().diagnostics).toMatchObject([{ code: "OutcomeUnknown" }]);
  });
});
