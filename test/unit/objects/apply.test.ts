import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { snapshotObjects } from "../../../src/status/objects.ts";
import {
  autoscaler,
  configMap,
  definition,
  deployment,
  manifest,
  namespaceOf,
  PRUNE,
  RECREATE,
  secret,
  widget,
} from "../../support/manifests/plain-objects.ts";
import { World } from "./world.ts";

const WEB = "apps/Deployment/shop/web";
const A = "/ConfigMap/shop/a";

describe("applying", () => {
  it("goes in stages, and then rests", () => {
    const world = new World().see({ kinds: { "x.test/v1/Widget": "Missing" } });
    world.declare([
      deployment("web"),
      widget("x.test", "w"),
      configMap("a"),
      definition("x.test"),
      namespaceOf("shop"),
    ]);
    expect(world.run().map(({ round, kind }) => `${round} ${kind}`)).toEqual([
      "0 Namespace",
      "0 CustomResourceDefinition",
      "1 ConfigMap",
      "2 Deployment",
      "2 Widget",
    ]);
    expect(world.plan()).toMatchObject({ actions: [], waits: [], diagnostics: [] });
    expect(world.plan().first).toBeUndefined();
    expect(world.plan()).toBe(world.plan());
  });

  it("records an object before it applies it, exactly as written", () => {
    const body = configMap("a");
    const { first, actions } = new World().declare([body]).plan();
    expect(first.change.inventory.objects[A]).toEqual({ apiVersion: "v1", intent: actions[0].change.digest });
    expect(actions[0].change.body).toBe(body);
  });

  it("shows changed, added and removed fields, and takes no step for another spelling of a quantity", () => {
    const world = new World();
    const web = (cpu, more = {}) => deployment("web", { container: { resources: { limits: { cpu } }, ...more } });
    world.apply([web("1000m", { workingDir: "/a" })]);
    expect(world.apply([web(1, { workingDir: "/a" })])).toEqual([]);
    expect(world.declare([web(2, { tty: true })]).run()[0].diff).toEqual([
      { path: "spec.template.spec.containers[app].resources.limits.cpu", before: "1000m", after: 2 },
      { path: "spec.template.spec.containers[app].tty", after: true },
      { path: "spec.template.spec.containers[app].workingDir", before: "/a" },
    ]);
    world.apply([web(2), configMap("a", { cpu: "1000m" })]);
    expect(world.apply([web(2), configMap("a", { cpu: "1" })])).toEqual(["Update ConfigMap a"]);
  });

  it("shows no value of a Secret in a step, the inventory or the snapshot", () => {
    const world = new World();
    const steps = ["first-value", "second-value"].flatMap((password) =>
      world.declare([secret("s", { password })]).run(),
    );
    expect(steps.map(({ diff }) => diff)).toEqual([
      [{ path: "data.password", hidden: true }],
      [{ path: "data", hidden: true }],
    ]);
    expect(JSON.stringify([steps, snapshotObjects(world.objects)])).not.toMatch(/-value|Zmlyc3Q|c2Vjb25k/);
  });

  it("says so when it adopts, and keeps what is not yet ours out of the snapshot", () => {
    const world = new World().see({ live: { [A]: { uid: "theirs", body: { data: { a: "their-content" } } } } });
    expect(JSON.stringify(snapshotObjects(world.objects))).not.toContain("their-content");
    expect(world.apply([configMap("a")])).toEqual(["Adopt ConfigMap a"]);
    expect(world.objects.inventory.objects[A].uid).toBe("theirs");
  });

  it("leaves another --name's objects and Workloads alone", () => {
    const foreign = { [A]: "other", "pawl.dev/Workload/shop/db": "other" };
    const world = new World().see({ live: { [A]: { uid: "theirs" } }, foreign });
    expect(world.apply([configMap("a"), configMap("b")], {}, ["db", "bus"])).toEqual(["Create ConfigMap b"]);
    expect(world.codes).toEqual(["OwnedByOther", "OwnedByOther"]);
    expect([...world.plan().enrolled]).toEqual(["shop/bus"]);
  });

  it("lets a refusal hold that object, what refers to it, and pruning", () => {
    const world = new World();
    world.apply([configMap("old")]);
    world.refusals = { a: "denied by policy" };
    const reader = deployment("reader", { container: { envFrom: [{ configMapRef: { name: "a" } }] } });
    expect(world.apply([configMap("a"), reader, deployment("web")])).toEqual(["Create Deployment web"]);
    expect(world.codes).toEqual(["Refused", "NeedsObject", "PruneWaits"]);
    expect(world.plan().diagnostics).toMatchObject([
      { file: "all.yaml", message: "ConfigMap shop/a was refused: denied by policy" },
    ]);
  });

  it("takes no step for the revert of a change that was refused", () => {
    const world = new World();
    world.apply([configMap("a")]);
    world.refusals = { a: "denied" };
    world.apply([configMap("a", { a: "2" })]);
    world.refusals = {};
    expect(world.apply([configMap("a")])).toEqual([]);
    expect(world.objects.inventory.objects[A].intent).toBeUndefined();
  });

  it("lets a missing kind hold nothing, and takes its scope from the cluster", () => {
    const world = new World().see({ kinds: { "x.test/v1/Widget": "Missing" } });
    world.apply([configMap("old")]);
    expect(world.apply([widget("x.test", "w"), deployment("web")])).toEqual([
      "Create Deployment web",
      "Delete ConfigMap old",
    ]);
    expect(world.codes).toEqual(["UnknownKind"]);
    expect(world.see({ kinds: { "x.test/v1/Widget": "Cluster" } }).run()).toMatchObject([{ name: "w", namespace: "" }]);
  });

  it("reports health", () => {
    const world = new World();
    world.apply([deployment("web")]);
    for (const phase of ["Progressing", "Stalled"]) {
      world.edit(WEB, { health: { phase, message: "no image" } });
      expect(world.plan().reports).toMatchObject([{ phase, message: expect.stringContaining("no image") }]);
    }
  });
});

describe("immutable fields", () => {
  it("are named, and need consent", () => {
    const world = new World();
    world.apply([deployment("web")]);
    expect(world.apply([deployment("web", { app: "new" })])).toEqual([]);
    expect(world.plan().diagnostics[0].message).toContain("spec.selector.matchLabels.app, which is immutable");
    const { uid } = world.objects.live[WEB];
    world.declare([deployment("web", { app: "new", annotations: RECREATE })]);
    expect(world.run()).toMatchObject([{ action: "Recreate", destructive: "object" }]);
    expect(world.objects.inventory.objects[WEB].uid).toBe(world.objects.live[WEB].uid);
    expect(world.objects.live[WEB].uid).not.toBe(uid);
  });

  it("are learnt from the server's refusal", () => {
    const world = new World();
    world.apply([widget("x.test", "w")]);
    world.refusals = { w: 'Widget "w" is invalid: spec.size: Invalid value: 2: it is immutable' };
    const steps = world.declare([widget("x.test", "w", { size: 2 }, RECREATE)]).run();
    expect(steps).toMatchObject([{ action: "Recreate", reason: expect.stringContaining("spec.size") }]);
  });

  it("never cost a Namespace, whatever a policy says of its labels", () => {
    const world = new World();
    world.apply([namespaceOf("shop")]);
    world.refusals = { shop: "admission webhook denied the request: the owner annotation is immutable" };
    expect(world.apply([namespaceOf("shop", { ...RECREATE, ...PRUNE, owner: "b" })])).toEqual([]);
    expect(world.codes).toEqual(["Refused"]);
  });

  it.each([
    ["nothing", () => {}, true],
    ["a protected resource", (world) => world.edit("x.test/Widget/shop/w", { keep: true }), false],
    ["another --name's", (world) => world.see({ foreign: { "x.test/Widget/shop/v": "other" } }), false],
    ["one that another --name kept", (world) => world.see({ foreignKept: { "x.test/Widget/shop/v": "other" } }), false],
  ])("cost a definition only what is created again with it: %s in the way", (_, arrange, recreated) => {
    const before = definition("x.test", { annotations: { ...RECREATE, ...PRUNE } });
    const world = new World();
    world.apply([before, widget("x.test", "w")]);
    arrange(world);
    const steps = world.apply([{ ...before, spec: { ...before.spec, scope: "Cluster" } }, widget("x.test", "w")]);
    expect(steps.some((step) => step.startsWith("Recreate"))).toBe(recreated);
    expect(world.codes.includes("ImmutableField")).toBe(!recreated);
  });

  it("do not start a paused dependent that is created again", () => {
    const world = new World();
    world.context.scaledByPause = new Set([WEB]);
    world.apply([deployment("web", { spec: { replicas: 2 } })]);
    const next = deployment("web", { app: "new", spec: { replicas: 2 }, annotations: RECREATE });
    expect(world.apply([next])).toEqual(["Recreate Deployment web"]);
    expect(world.objects.live[WEB].scale.replicas).toBe(0);
  });

  it("cost a claim only with consent to its deletion too", () => {
    const claim = (storageClassName, annotations?) =>
      manifest("v1", "PersistentVolumeClaim", "c", { spec: { storageClassName } }, annotations);
    const world = new World();
    world.apply([claim("slow")]);
    expect(world.apply([claim("fast", RECREATE)])).toEqual([]);
    expect(world.declare([claim("fast", { ...RECREATE, ...PRUNE })]).run()).toMatchObject([{ destructive: "data" }]);
  });
});

describe("drift", () => {
  const scaled = { drift: [{ field: "spec.replicas", manager: "kubectl" }] };
  const web = deployment("web", { spec: { replicas: 2 } });

  it("is only recorded under --drift=report, while commits still apply", () => {
    const world = new World();
    world.apply([web, configMap("a"), configMap("b")]);
    world.edit(WEB, scaled);
    world.edit(A);
    const next = [web, configMap("a"), configMap("b", { a: "2" })];
    expect(world.apply(next, { drift: "report" })).toEqual(["Update ConfigMap b"]);
    expect(world.plan().drift.map(({ change }) => change)).toEqual(["deleted", "scaled"]);
    expect(world.declare(next).run()).toMatchObject([
      { action: "Create", drift: true },
      { action: "Update", drift: true, reason: "spec.replicas was changed by kubectl" },
    ]);
  });

  it("leaves replicas to an autoscaler, with a warning", () => {
    const world = new World();
    world.apply([web, autoscaler("web")]);
    world.edit(WEB, scaled);
    expect(world.plan()).toMatchObject({ actions: [], drift: [], diagnostics: [{ code: "ReplicasAutoscaled" }] });
  });

  it("keeps a paused dependent at zero, and applies its replicas afterwards", () => {
    const world = new World();
    world.context.scaledByPause = new Set([WEB]);
    world.apply([web]);
    world.edit(WEB, scaled);
    expect(world.apply([deployment("web", { spec: { replicas: 3 } })])).toEqual(["Update Deployment web"]);
    expect(world.objects.live[WEB].scale.replicas).toBe(0);
    world.context.scaledByPause = new Set();
    world.run();
    expect(world.objects.live[WEB].scale.replicas).toBe(3);
  });

  it("does not bring back a Job that has expired", () => {
    const world = new World();
    world.apply([manifest("batch/v1", "Job", "once", { spec: { ttlSecondsAfterFinished: 5 } })]);
    world.edit("batch/Job/shop/once");
    expect(world.run()).toEqual([]);
  });
});

describe("for any chain of commits", () => {
  const commit = fc
    .dictionary(fc.constantFrom("a", "b", "c", "s", "web"), fc.constantFrom("1", "2", "3"), { minKeys: 1 })
    .map((values) =>
      Object.entries(values).map(([name, a]) =>
        name === "s"
          ? secret(name, { a })
          : name === "web"
            ? deployment(name, { spec: { replicas: +a } })
            : configMap(name, { a }),
      ),
    );

  it("a kill after any write ends where an undisturbed run does", () => {
    const state = ({ objects }) =>
      Object.fromEntries(Object.entries(objects.live).map(([key, { body, applied }]) => [key, [body, applied]]));
    fc.assert(
      fc.property(fc.array(fc.tuple(commit, fc.nat(7)), { maxLength: 5 }), commit, (killed, last) => {
        const [world, calm] = [new World(), new World()];
        for (const [bodies, writes] of killed) {
          world.declare(bodies).run(writes);
          world.restart();
        }
        for (const each of [world, calm]) {
          each.apply(last);
          each.restart();
        }
        expect(state(world)).toEqual(state(calm));
        expect(Object.keys(world.objects.inventory.objects).sort()).toEqual(Object.keys(calm.objects.live).sort());
        expect(world.plan().actions).toEqual([]);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it("the snapshot gives the same steps as the cluster", () => {
    fc.assert(
      fc.property(commit, commit, (before, after) => {
        const live = new World();
        live.apply(before);
        const offline = new World().see(JSON.parse(JSON.stringify(snapshotObjects(live.objects))));
        expect(snapshotObjects(offline.objects)).toEqual(offline.objects);
        expect(offline.declare(after).run()).toEqual(live.declare(after).run());
      }),
      { seed: 2, numRuns: 100 },
    );
  });
});
