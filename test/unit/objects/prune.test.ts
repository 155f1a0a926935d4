import { describe, expect, it } from "vitest";
import {
  configMap,
  definition,
  deployment,
  inNamespace,
  KEEP,
  manifest,
  namespaceOf,
  PRUNE,
  widget,
} from "../../support/manifests/plain-objects.ts";
import { World } from "./world.ts";

const many = (count: number, prefix = "c") =>
  Array.from({ length: count }, (_, index) => configMap(`${prefix}${index}`));
const stay = inNamespace("elsewhere", configMap("stay"));
const A = "/ConfigMap/shop/a";

function holding(...bodies) {
  const world = new World();
  world.apply([stay, ...bodies]);
  return world;
}

describe("pruning", () => {
  it("comes after the applies: custom resources first, containers last", () => {
    const world = holding(
      namespaceOf("shop", PRUNE),
      definition("x.test", { annotations: PRUNE }),
      widget("x.test", "w"),
      deployment("web"),
    );
    expect(
      world
        .declare([stay, inNamespace("elsewhere", configMap("new"))])
        .run()
        .map(({ round, action, kind }) => `${round} ${action} ${kind}`),
    ).toEqual([
      "0 Create ConfigMap",
      "1 Delete Widget",
      "2 Delete Deployment",
      "3 Delete Namespace",
      "3 Delete CustomResourceDefinition",
    ]);
    expect(Object.keys(world.objects.inventory.objects)).toHaveLength(2);
  });

  it("spares an object that was replaced, and one that pawl never managed to adopt", () => {
    const world = holding(configMap("a"));
    world.edit(A, { uid: "another" });
    world.edit("/ConfigMap/shop/b", { uid: "theirs", managed: true });
    world.refusals = { b: "no" };
    world.apply([stay, configMap("b")]);
    expect(world.apply([stay])).toEqual([]);
    expect(world.names).toEqual(["a", "b", "stay"]);
  });

  it("keeps what is annotated so, and what holds data unless it is annotated otherwise", () => {
    const claim = manifest("v1", "PersistentVolumeClaim", "claim");
    const world = holding(
      namespaceOf("shop"),
      definition("x.test"),
      claim,
      configMap("kept", {}, KEEP),
      configMap("a"),
    );
    world.edit(A, { keep: true });
    expect(world.apply([stay], { allowPrune: true })).toEqual([]);
    expect(world.plan().diagnostics.map(({ code }) => code)).toEqual(Array(5).fill("NotPruned"));
  });

  it("keeps a failed deletion in the inventory", () => {
    const world = holding(configMap("a"));
    world.refusals = { a: "forbidden" };
    world.apply([stay]);
    expect(world.plan().reports).toContainEqual(expect.objectContaining({ name: "a", phase: "Stalled" }));
    world.refusals = {};
    world.restart();
    expect(world.apply([stay])).toEqual(["Delete ConfigMap a"]);
  });

  it.each([
    ["a list failed", (world) => world.see({ unreadable: { "/ConfigMap/elsewhere/stay": "timeout" } })],
    ["another inventory is unreadable", (world) => world.see({ foreignUnreadable: "newer" })],
    ["the engine holds it", (world) => Object.assign(world.context, { holdPruning: "db is unreadable" })],
    [
      "an instance uses it",
      (world) => world.context.workloads.push({ key: "shop/db", declared: true, belongings: { needed: [A] } }),
    ],
  ])("waits, and says so, while %s", (_, arrange) => {
    const world = holding(configMap("a"));
    arrange(world);
    expect(world.apply([stay], { allowPrune: true })).toEqual([]);
    expect(world.codes.at(-1)).toMatch(/PruneWaits|InUse/);
    expect(world.objects.inventory.objects).toHaveProperty([A]);
  });

  it.each([
    ["a declared object", (world) => world.apply([stay, configMap("a")])],
    ["a kept object", (world) => [world.edit(A, { keep: true }), world.apply([stay])]],
    ["another --name's object", (world) => world.see({ foreign: { "/Secret/shop/s": "other" } }).apply([stay])],
    [
      "what another --name has kept",
      (world) => world.see({ foreignKept: { "pawl.dev/Workload/shop/db": "other" } }).apply([stay]),
    ],
    ["a declared Workload", (world) => world.apply([stay], {}, ["db"])],
    ["the inventory", (world) => world.see({ stateNamespace: "shop" }).apply([stay])],
  ])("spares a Namespace that holds %s", (_, commit) => {
    const world = holding(namespaceOf("shop", PRUNE), configMap("a"));
    commit(world);
    expect(world.names).toContain("shop");
    expect(world.codes).toEqual(["NotEmpty"]);
  });

  it("spares an object whose manifest now names an API that the cluster does not serve", () => {
    const world = holding(widget("x.test", "w"), configMap("a")).see({ kinds: { "y.test/v1/Widget": "Missing" } });
    expect(world.apply([stay, widget("y.test", "w")])).toEqual(["Delete ConfigMap a"]);
    expect(world.codes).toEqual(["UnknownKind", "PruneWaits"]);
    expect(world.apply([stay, widget("x.test", "w")])).toEqual([]);
  });

  it("spares a definition whose resources are declared", () => {
    const world = holding(definition("x.test", { annotations: PRUNE }), widget("x.test", "w"));
    expect(world.apply([stay, widget("x.test", "w")])).toEqual([]);
    expect(world.codes).toEqual(["NotEmpty"]);
  });
});

describe("the guards", () => {
  it.each([
    [1, 0, true],
    [11, 1, false],
    [12, 1, true],
    [22, 11, false],
    [21, 10, true],
  ])("going from %i objects to %i is held: %s", (before, after, held) => {
    const world = new World();
    world.apply(many(before));
    expect(world.apply(many(after))).toHaveLength(held ? 0 : before - after);
    expect(world.codes).toEqual(held ? ["PruneHeld"] : []);
    world.apply(many(after), { allowPrune: true });
    expect(world.names).toHaveLength(after);
  });

  it("are not diluted by what a wrong path brings along", () => {
    const world = new World();
    world.apply(many(12));
    world.apply(many(40, "other"));
    expect(world.names).toHaveLength(52);
    expect(world.codes).toEqual(["PruneHeld"]);
  });

  it("forget a consent once the object is declared again", () => {
    const world = new World();
    world.apply(many(1));
    world.declare([], { allowPrune: true }).run(1);
    world.apply(many(1));
    expect(world.apply([])).toEqual([]);
  });

  function withWorkload(...bodies) {
    const world = new World();
    const is = (facts) => {
      world.context.workloads = [{ key: "shop/db", declared: false, hasVolumes: true, exists: true, ...facts }];
    };
    is({ declared: true });
    world.apply([stay, ...bodies], {}, ["db"]);
    return { world, is };
  }

  it("hold a Workload with volumes, and keep consent until it is gone", () => {
    const { world, is } = withWorkload(configMap("a"));
    is({});
    expect(world.apply([stay])).toEqual([]);
    expect(world.plan().removable.size).toBe(0);
    expect(world.declare([stay], { allowPrune: true }).plan().removable.size).toBe(0);
    world.run();
    expect([...world.declare([stay]).plan().removable]).toEqual(["shop/db"]);
    is({ exists: false });
    world.run();
    expect(world.objects.inventory.workloads).toEqual({});
  });

  it("pass no verdict on a Workload that could not be read", () => {
    const { world, is } = withWorkload(configMap("a"));
    is({ hasVolumes: false });
    world.observedWorkloads = { "shop/db": { unreadable: "cannot list pods" } };
    expect(world.apply([stay])).toEqual([]);
    expect(world.codes).toEqual(["PruneWaits"]);
    is({});
    world.observedWorkloads = {};
    expect(world.apply([stay])).toEqual([]);
    expect(world.plan().removable.size).toBe(0);
    expect(world.codes).toEqual(["PruneHeld"]);
  });

  it("wait while a declared Workload cannot show what it uses", () => {
    const { world } = withWorkload(configMap("a"));
    world.observedWorkloads = { "shop/db": { unreadable: "cannot list configmaps" } };
    expect(world.apply([stay], {}, ["db"])).toEqual([]);
    world.observedWorkloads = {};
    expect(world.run()).toMatchObject([{ action: "Delete", name: "a" }]);
  });

  it("spare a Namespace with retained volumes", () => {
    const { world, is } = withWorkload(namespaceOf("shop", PRUNE));
    is({});
    world.observedWorkloads = {
      "shop/db": {
        record: { deleted: true, retention: { whenDeleted: "Retain" } },
        claims: { "data-db-0": { owner: "ours" } },
      },
    };
    expect(world.apply([stay], { allowPrune: true })).toEqual([]);
    expect(world.plan().waits[0].message).toContain("the retained volumes of Workload shop/db");
  });
});
