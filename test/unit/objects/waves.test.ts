import { describe, expect, it } from "vitest";
import { configMap, deployment, job, manifest, namespaceOf } from "../../support/manifests/plain-objects.ts";
import { World } from "./world.ts";

const wave = (number: number) => ({ "pawl.dev/wave": `${number}` });
const helm = (events: string, more = {}) => ({ "helm.sh/hook": events, ...more });
const web = (image = "app:1", annotations = undefined) => deployment("web", { container: { image }, annotations });
const FAILED = { health: { phase: "Stalled", message: "BackoffLimitExceeded" } };
const RUNNING = { health: { phase: "Progressing", message: "it has not completed" } };
const keyOfJob = (name: string) => `batch/Job/shop/${name}`;

/** The names of the steps, with those of one round together. */
function rounds(world: World, bodies) {
  const steps = world.declare(bodies).run();
  const numbers = [...new Set(steps.map(({ round }) => round))];
  return numbers.map((number) => steps.flatMap(({ round, name }) => (round === number ? name : [])).join(" "));
}

describe("waves", () => {
  it("go in order, under either annotation", () => {
    const objects = [
      configMap("last", {}, wave(10)),
      configMap("next", {}, { "argocd.argoproj.io/sync-wave": "2" }),
      configMap("plain"),
      web("app:1", wave(-1)),
    ];
    expect(rounds(new World(), objects)).toEqual(["web", "plain", "next", "last"]);
  });

  it("hold changes and pruning behind a failure, but no correction of drift", () => {
    const world = new World();
    const backup = job("backup", { annotations: wave(-1) });
    world.apply([backup, web(), configMap("a"), configMap("old")]);
    world.edit(keyOfJob("backup"), FAILED);
    world.edit("/ConfigMap/shop/a");
    expect(world.apply([backup, web("app:2"), configMap("a")])).toEqual(["Create ConfigMap a"]);
    expect(world.plan()).toMatchObject({ moving: false, waits: [{ code: "Unhealthy" }, { kind: "blocked" }, {}] });
    expect(world.plan().waits[1].message).toBe(
      "Deployment shop/web waits: Job shop/backup comes first, and has failed",
    );
  });

  it("let a broken rollout heal, with what it needs", () => {
    const world = new World();
    const backup = job("backup", { annotations: wave(-1) });
    world.apply([backup, web("broken")]);
    world.edit(keyOfJob("backup"), FAILED);
    world.edit("apps/Deployment/shop/web", FAILED);
    const fixed = deployment("web", { container: { envFrom: [{ configMapRef: { name: "needed" } }] } });
    expect(rounds(world, [backup, fixed, configMap("needed"), configMap("other")])).toEqual(["needed", "web"]);
  });

  it("create early what an earlier one needs, and leave it as it is if it exists", () => {
    const world = new World();
    const container = { envFrom: [{ configMapRef: { name: "settings" } }] };
    const commit = (name: string) => [
      namespaceOf("shop"),
      configMap("settings", { name }),
      job(name, { container, annotations: wave(-1) }),
    ];
    expect(rounds(world, commit("one"))).toEqual(["shop", "settings", "one"]);
    expect(rounds(world, commit("two"))).toEqual(["two", "settings", "one"]);
  });

  it("give a Job its TTL only once its outcome is recorded", () => {
    const world = new World();
    const objects = [job("backup", { spec: { ttlSecondsAfterFinished: 0 }, annotations: wave(-1) }), web()];
    const ttl = () => world.objects.live[keyOfJob("backup")].body.spec.ttlSecondsAfterFinished;
    world.declare(objects).run(2);
    expect(ttl()).toBeUndefined();
    world.edit(keyOfJob("backup"), FAILED);
    expect(world.run()).toEqual([]);
    expect(world.objects.inventory.objects[keyOfJob("backup")].run.state).toBe("failed");
    expect(ttl()).toBe(0);
    world.edit(keyOfJob("backup"));
    expect(world.run()).toEqual([]);
  });
});

describe("hook Jobs", () => {
  it("run by phase, weight and name, each on its own events", () => {
    const world = new World();
    const hooks = [
      job("a", { annotations: helm("pre-install,pre-upgrade", { "helm.sh/hook-weight": "5" }) }),
      job("b", { annotations: helm("pre-install, pre-upgrade") }),
      job("c", { annotations: helm("pre-install") }),
      job("migrate", { annotations: helm("post-install,pre-upgrade", { "helm.sh/hook-weight": "9" }) }),
      job("test", { annotations: helm("test") }),
      job("z", { annotations: { "argocd.argoproj.io/hook": "PostSync", ...wave(20) } }),
      job("onfail", { annotations: { "argocd.argoproj.io/hook": "SyncFail" } }),
    ];
    expect(rounds(world, [...hooks, web()])).toEqual(["b", "c", "a", "web", "migrate", "z"]);
    expect(world.plan().diagnostics.map(({ code }) => code)).toEqual(["HookNotRun", "HookNotRun"]);
    expect(rounds(world, [...hooks, web("app:2")])).toEqual(["b", "a", "migrate", "web", "z"]);
  });

  const migrate = (options = {}) => job("migrate", { annotations: helm("pre-install,pre-upgrade"), ...options });

  it("run in each phase that they list, also when pawl dies between two", () => {
    const check = job("check", { annotations: helm("pre-install,pre-upgrade,post-upgrade") });
    const world = new World();
    expect(rounds(world, [check, web()])).toEqual(["check", "web"]);
    expect(rounds(world, [check, web("app:2")])).toEqual(["check", "web", "check"]);
    world.declare([check, web("app:3")]);
    const uids = new Set([world.objects.live[keyOfJob("check")].uid, undefined]);
    const known = uids.size;
    for (let turn = 0; turn < 40; turn++) {
      world.run(2);
      world.restart();
      uids.add(world.objects.live[keyOfJob("check")]?.uid);
    }
    expect([uids.size - known, world.plan().actions]).toEqual([2, []]);
  });

  it("have their account only until they have succeeded, unless something else runs under it", () => {
    const annotations = helm("pre-install,pre-upgrade", {
      "helm.sh/hook-weight": "-1",
      "helm.sh/hook-delete-policy": "hook-succeeded",
    });
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "signer", annotations } };
    const world = new World();
    const exists = () => "/ServiceAccount/shop/signer" in world.objects.live;
    for (const image of ["app:1", "app:2"]) {
      expect(rounds(world, [account, migrate(), web(image)])).toEqual(["signer", "migrate", "web"]);
      expect([exists(), world.plan().drift, world.plan().actions]).toEqual([false, [], []]);
    }
    const user = web("app:3");
    user.spec.template.spec.serviceAccountName = "signer";
    world.apply([account, migrate(), user]);
    expect(exists()).toBe(true);
  });

  it("do not run on a drift pass", () => {
    const world = new World();
    world.apply([migrate(), web()]);
    world.edit(keyOfJob("migrate"));
    world.edit("apps/Deployment/shop/web");
    expect(world.run()).toMatchObject([{ name: "web" }]);
  });

  it.each([0, 1, 2, 3, 4, 5, 6, 7])("run once although pawl dies after %i writes", (writes) => {
    const world = new World();
    world.apply([migrate(), web()]);
    const uids = new Set();
    const note = () => uids.add(world.objects.live[keyOfJob("migrate")]?.uid);
    note();
    world.declare([migrate(), web("app:2")]).run(writes);
    note();
    world.restart();
    world.run();
    note();
    uids.delete(undefined);
    expect(uids.size).toBe(2);
    expect(world.plan()).toMatchObject({ actions: [], waits: [] });
  });

  it("stay failed, until someone deletes the Job or changes something", () => {
    const world = new World();
    world.apply([migrate(), web()]);
    world.declare([migrate(), web("app:2")]);
    while (world.run(2).length === 0);
    world.edit(keyOfJob("migrate"), FAILED);
    expect(world.run()).toEqual([]);
    world.edit(keyOfJob("migrate"));
    expect(world.run().map(({ name }) => name)).toEqual(["migrate", "web"]);
  });

  it("let the last run finish, unless the hook itself has changed", () => {
    const world = new World();
    world.apply([migrate(), web()]);
    world.edit(keyOfJob("migrate"), RUNNING);
    expect(world.declare([migrate(), web("app:2")]).plan().actions).toEqual([]);
    expect(world.declare([migrate({ image: "task:2" }), web("app:2")]).plan().actions).toHaveLength(1);
  });

  it.each([
    ["app:1", ["Adopt Deployment web"]],
    ["app:2", ["Create Job migrate", "Adopt Deployment web"]],
  ])("run on adoption only if that changes something: %s", (image, steps) => {
    const world = new World();
    world.apply([web("app:1", { "meta.helm.sh/release-name": "web" })]);
    world.see({ inventory: undefined, inventoryVersion: undefined }).restart();
    expect(world.apply([migrate(), job("seed", { annotations: helm("post-install") }), web(image)])).toEqual(steps);
  });

  it("outside any Chart run for a Chart's change too", () => {
    const world = new World();
    const commit = (image: string) => {
      const [hook, chart] = world.declare([migrate(), web(image)]).desired.objects;
      world.desired.objects = [hook, { ...chart, release: "shop/web" }];
      return world.run().map(({ name }) => name);
    };
    commit("app:1");
    expect(commit("app:2")).toEqual(["migrate", "web"]);
  });

  it("take a failed read for no deletion", () => {
    const world = new World();
    world.apply([migrate(), web()]);
    world.edit(keyOfJob("migrate"), FAILED);
    world.run();
    const { live } = world.objects;
    world.edit(keyOfJob("migrate"));
    world.see({ unreadable: { [keyOfJob("migrate")]: "timeout" } }).run();
    expect(world.see({ live, unreadable: undefined }).run()).toEqual([]);
  });

  it("belong to their Chart alone, and hold no other", () => {
    const world = new World();
    const commit = (image: string, other: string) => {
      world.declare([migrate(), web(image), configMap("other", { other })]);
      world.desired.objects = world.desired.objects.map((object) => ({
        ...object,
        release: object.name === "other" ? undefined : "shop/web",
      }));
      return world.run().map(({ name }) => name);
    };
    commit("app:1", "1");
    world.edit(keyOfJob("migrate"), FAILED);
    expect(commit("app:1", "2")).toEqual(["other"]);
    expect(commit("app:2", "2")).toEqual(["migrate", "web"]);
  });
});

it("an object follows what it refers to within a stage", () => {
  const dependsOn = { "config.kubernetes.io/depends-on": "/namespaces/shop/ConfigMap/z" };
  const issued = manifest("a.test/v1", "Certificate", "leaf", {
    spec: { issuerRef: { kind: "Issuer", name: "root" } },
  });
  const objects = [configMap("a", {}, dependsOn), configMap("z"), issued, manifest("a.test/v1", "Issuer", "root")];
  expect(rounds(new World(), objects)).toEqual(["z", "a", "root", "leaf"]);
});

it("prunes from the last wave to the first, as Argo CD does, each once the later one is gone", () => {
  const world = new World();
  const objects = [
    configMap("early", {}, wave(-1)),
    web(),
    configMap("late", {}, { "argocd.argoproj.io/sync-wave": "2" }),
  ];
  world.apply([...objects, configMap("stays")]);
  expect(rounds(world, [configMap("stays")])).toEqual(["late", "web", "early"]);
});

it("starts a post-install hook once the Pods run, and a post-upgrade hook once they are ready", () => {
  const world = new World();
  const hook = job("init", { annotations: helm("post-install,post-upgrade") });
  const dueWith = (health) => {
    world.edit("apps/Deployment/shop/web", { health: { ...RUNNING.health, ...health } });
    return world.plan().actions.map(({ change }) => change.object.name);
  };
  world.declare([hook, web()]).run(2);
  expect([dueWith({ starting: true }), dueWith({})]).toEqual([[], ["init"]]);
  world.run();
  world.declare([hook, web("app:2")]).run(2);
  expect(dueWith({})).toEqual([]);
});
