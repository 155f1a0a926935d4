import { describe, expect, test } from "vitest";
import { at, until } from "../../support/cluster/index.ts";
import { isBefore } from "../../support/tools.ts";
import { adapter, container, declared, desiring, plane, setChange, TEMPLATE, VOLUME } from "./fixtures.ts";

const { api } = plane;
const claimChange = (extra = {}) => ({
  type: "CreateClaim",
  instance: "db-0",
  name: "data-db-0",
  template: VOLUME,
  ...extra,
});

describe.concurrent("instances", () => {
  test("an instance is a StatefulSet, a Service, claims and copies, and is read back as it was written", async (t) => {
    const { namespace, must, start } = await adapter(t);
    const config = { kind: "ConfigMap", name: "settings", digest: "abc" };
    await must({ type: "CreateCopy", config, name: "db-settings-abc", content: { data: { a: "1" } } });
    await must({ type: "CreateCopy", config, name: "db-settings-abc", content: { data: { a: "1" } } });
    await must({
      type: "CreateCopy",
      config: { ...config, kind: "Secret" },
      name: "db-key-abc",
      content: { data: {} },
    });
    await must({ type: "ApplyService", instance: "db-0" });
    await must(claimChange());
    const template = {
      metadata: { labels: { app: "db" }, annotations: { odd: "a\u0085b\u007f\u2028" } },
      spec: {
        nodeSelector: { "kubernetes.io/hostname": "node-b" },
        affinity: {
          nodeAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: {
              nodeSelectorTerms: [{ matchExpressions: [{ key: "topology.kubernetes.io/zone", operator: "Exists" }] }],
            },
          },
        },
        initContainers: [{ name: "prepare", image: "db:1" }],
        containers: [
          {
            name: "db",
            image: "db:1",
            ports: [{ containerPort: 80 }],
            env: [
              { name: "SEEDS", value: "$(PAWL_PEERS)" },
              { name: "EMPTY", value: "" },
            ],
            envFrom: [{ configMapRef: { name: "settings" } }],
            resources: { requests: { cpu: "1000m" } },
          },
        ],
      },
    };
    const stamp = {
      spread: "east",
      nodeSelector: { "topology.kubernetes.io/zone": "east" },
      node: "node-b",
      daemon: true,
      onePerNode: true,
    };
    const design = { template, stamp, volumes: [VOLUME], configs: [config] };

    const observed = await start(0, design);

    const { stamp: written, start: variables } = setChange(0, design);
    const [uid, createdAt] = [expect.any(String), expect.any(Number)];
    expect(observed.sets).toEqual({
      "db-0": { uid, createdAt, stamp: written, start: variables, replicas: 1, settled: true },
    });
    expect(observed.pods["db-0"]).toEqual({
      uid,
      createdAt,
      revision: "r1",
      readySince: expect.any(Number),
      running: true,
      hasRun: true,
      node: "node-b",
      resources: { db: { requests: { cpu: "1" } } },
    });
    expect(observed.services).toEqual({ "db-0": { uid } });
    expect(observed.copies).toEqual({ "ConfigMap/db-settings-abc": { uid }, "Secret/db-key-abc": { uid } });
    expect(observed.claims["data-db-0"]).toMatchObject({ owner: "ours", instance: "db-0", requested: "1Gi" });
    expect(observed.claims["data-db-0"].mountedBy).toBeUndefined();
    expect(observed.taken).toEqual([]);

    const { metadata, spec } = await api.get(at("pods", namespace, "db-0-0"));
    expect(metadata.labels).toMatchObject({ app: "db", "pawl.dev/pool": "", "pawl.dev/spread": "east" });
    expect(metadata.annotations.odd).toBe(template.metadata.annotations.odd);
    const names = ["WORKLOAD", "NAMESPACE", "INSTANCE", "ORDINAL", "POOL", "PEERS", "BOOTSTRAP", "REPLACES"];
    expect(spec.initContainers[0].env.map(({ name }) => name)).toEqual(names.map((name) => `PAWL_${name}`));
    expect(spec.containers[0].env.map(({ name }) => name).slice(-3)).toEqual(["PAWL_REPLACES", "SEEDS", "EMPTY"]);
    expect(spec.containers[0].envFrom).toEqual([{ configMapRef: { name: "db-settings-abc" } }]);
    expect(spec.volumes).toContainEqual({ name: "data", persistentVolumeClaim: { claimName: "data-db-0" } });
    expect(Object.keys(spec.nodeSelector)).toHaveLength(2);
    const [term] = spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms;
    expect(Object.keys(term)).toEqual(["matchExpressions", "matchFields"]);
    expect(spec.tolerations).toContainEqual({
      key: "node.kubernetes.io/unreachable",
      operator: "Exists",
      effect: "NoExecute",
    });
    expect((await api.get(at("configmaps", namespace, "db-settings-abc"))).immutable).toBe(true);
    const service = await api.get(at("services", namespace, "db-0"));
    expect(service.spec).toMatchObject({ clusterIP: "None", publishNotReadyAddresses: true });
  });

  test("a variable that a later revision adds still follows pawl's", async (t) => {
    const { namespace, must } = await adapter(t);
    await must(setChange(0, { replicas: 0, template: container({ env: [{ name: "B", value: "$(A)" }] }) }));
    const env = [
      { name: "A", value: "$(PAWL_PEERS)" },
      { name: "B", value: "$(A)" },
    ];
    await must(setChange(0, { replicas: 0, template: container({ env }) }));
    const set = await api.get(at("statefulsets", namespace, "db-0"));
    expect(set.spec.template.spec.containers[0].env.slice(8)).toEqual(env);
  });

  test("onePerNode keeps a pool's instances apart, and the reason stays short", async (t) => {
    const { must, start, seen } = await adapter(t);
    const stamp = { onePerNode: true, node: "node-a" };
    await start(0, { stamp });
    await start(2, { stamp: { ...stamp, pool: "other" } });
    await must(setChange(1, { stamp }));
    const { pods } = await seen("db-1 to be unschedulable", ({ pods }) => pods["db-1"].problem);
    expect(pods["db-1"].problem).toMatch(/^Unschedulable: 0\/\d+ nodes are available: .*anti-affinity/);
    expect(pods["db-1"].problem).not.toMatch(/preemption|deallocate/);
    expect(pods["db-1"]).toMatchObject({ hasRun: false, running: false });
  });

  test("scaling is no drift, names an outsider, and yields to the next apply", async (t) => {
    const { namespace, must, perform, observe, seen } = await adapter(t);
    await must(setChange(0));
    const { uid } = (await observe()).sets["db-0"];
    await must({ type: "ScaleSet", instance: "db-0", uid, replicas: 0 });
    const scaled = (await observe()).sets["db-0"];
    expect([scaled.replicas, scaled.scaledBy, scaled.drift]).toEqual([0, undefined, undefined]);
    await must(setChange(0));
    expect((await observe()).sets["db-0"].replicas).toBe(1);

    await api.patch(`${at("statefulsets", namespace, "db-0")}/scale`, { spec: { replicas: 2 } }, "kubectl");
    const { sets } = await seen("the outsider", ({ sets }) => sets["db-0"].replicas === 2);
    expect([sets["db-0"].replicas, sets["db-0"].scaledBy, sets["db-0"].drift]).toEqual([2, "kubectl", undefined]);
    await must(setChange(0));
    expect((await observe()).sets["db-0"].scaledBy).toBeUndefined();
    expect((await perform({ type: "ScaleSet", instance: "db-0", uid: "another", replicas: 0 })).status).toBe(
      "conflict",
    );
    expect((await perform({ type: "ScaleSet", instance: "db-9", uid, replicas: 0 })).status).toBe("conflict");
  });

  test("the budget refuses a drain while an instance cannot return, and pawl's eviction too", async (t) => {
    const { namespace, must, perform, start, seen, observe, countRequests } = await adapter(t);
    await Promise.all([start(0), start(1), start(2), start(3, { stamp: { pool: "agents" } })]);
    const budget = { minAvailable: 2, exceptPools: ["agents"] };
    await must({ type: "ApplyBudget", budget });
    expect((await observe()).budget).toEqual({ uid: expect.any(String), ...budget });
    const status = async () => (await api.get(at("poddisruptionbudgets", namespace, "db"))).status;
    await until("the budget to count three", async () => (await status()).currentHealthy === 3);
    await must(setChange(2, { template: { spec: { ...TEMPLATE.spec, serviceAccountName: "absent" } } }));
    const { pods } = await seen("the template to settle", ({ sets }) => sets["db-2"].settled);

    await must({ type: "EvictPod", instance: "db-2", uid: pods["db-2"].uid });
    const { sets } = await seen("the reason", ({ sets }) => sets["db-2"].problem);
    expect(sets["db-2"].problem).toMatch(/^FailedCreate: .*serviceaccount "absent" not found/);
    expect(await api.evict(namespace, "db-1-0")).toBe(false);
    const requests = countRequests();
    const outcome = await perform({ type: "EvictPod", instance: "db-1", uid: pods["db-1"].uid });
    expect(outcome).toEqual({ status: "failed", output: expect.stringContaining("disruption budget") });
    await until("the audit log", () => requests().some(({ subresource }) => subresource === "eviction"));
    expect(requests().filter(({ subresource }) => subresource === "eviction")).toHaveLength(1);
    await must({ type: "EvictPod", instance: "db-3", uid: pods["db-3"].uid });

    await must({ type: "ApplyBudget", budget: { minAvailable: 0, exceptPools: [""] } });
    await until("the budget to leave the unnamed pool out", async () => (await status()).expectedPods === 1);
    expect((await observe()).budget.exceptPools).toEqual([""]);
  });

  test("the budget forgets an evicted Pod whose successor came before the controller saw it go", async (t) => {
    const { namespace, must, perform, start, seen } = await adapter(t);
    await Promise.all([start(0), start(1), start(2)]);
    await must({ type: "ApplyBudget", budget: { minAvailable: 2, exceptPools: [] } });
    const budget = at("poddisruptionbudgets", namespace, "db");
    const status = async () => (await api.get(budget)).status;
    const { pods } = await seen("db-0", ({ pods }) => pods["db-0"]?.readySince);
    const evict = () => perform({ type: "EvictPod", instance: "db-0", uid: pods["db-0"].uid, budget: "db" });
    const createdAt = async (name) =>
      Date.parse((await api.get(at("pods", namespace, name))).metadata.creationTimestamp);
    const [successor, doomed] = [await createdAt("db-1-0"), await createdAt("db-2-0")];
    const disruptedPods = { "db-1-0": new Date(successor), "db-2-0": new Date(doomed + 1000) };
    await api.patch(`${budget}/status`, { status: { disruptedPods } });
    await until("the budget to count one", async () => (await status()).currentHealthy === 1);

    await until("an entry to go", async () => (await evict()) && (await status()).currentHealthy === 2);
    await until("the other to be as old", () => Date.now() > doomed + 4000);
    expect((await evict()).status).toBe("failed");
    expect(Object.keys((await status()).disruptedPods)).toEqual(["db-2-0"]);
  });

  test("a deletion holds to its UID and to its condition", async (t) => {
    const { namespace, must, perform, start, seen, observe, cluster } = await adapter(t);
    await must(claimChange());
    await start(0, { volumes: [VOLUME] });
    const { pods, claims, sets } = await seen("the claim to bind", ({ claims }) => claims["data-db-0"].bound);
    const [pod, claim] = [
      { instance: "db-0", uid: pods["db-0"].uid },
      { name: "data-db-0", uid: claims["data-db-0"].uid },
    ];

    for (const type of ["DeletePod", "EvictPod", "DeleteSet"]) await must({ type, ...pod, uid: "an-earlier-one" });
    await must({ type: "DeleteClaim", ...claim, uid: "an-earlier-one" });
    expect((await perform({ type: "DeletePod", ...pod, ifDown: true })).status).toBe("conflict");
    expect((await perform({ type: "DeleteClaim", ...claim, ifUnbound: true })).status).toBe("conflict");
    for (const change of [
      { type: "DeletePod", ...pod },
      { type: "EvictPod", ...pod },
      { type: "DeleteClaim", ...claim },
    ]) {
      expect(await cluster.dryRun({ workload: { namespace, name: "db" }, ...change })).toEqual({ status: "done" });
    }
    for (const path of [at("pods", namespace, "db-0-0"), at("persistentvolumeclaims", namespace, claim.name)]) {
      expect((await api.get(path)).metadata.deletionTimestamp).toBeUndefined();
    }

    await plane.setPod(namespace, pod.uid, { ready: false, holdDeletion: true });
    await seen("db-0 to turn unready", ({ pods }) => !pods["db-0"].readySince);
    await must({ type: "DeletePod", ...pod, ifDown: true });
    await must({ type: "DeleteSet", instance: "db-0", uid: sets["db-0"].uid });
    const after = await observe();
    expect([after.sets, after.pods["db-0"].terminating]).toEqual([{}, true]);
  });

  test("what is not ours is reported and left alone, and a claim is adopted only when asked", async (t) => {
    const { namespace, must, perform, seen, observe, sandbox } = await adapter(t);
    await api.create(at("services", namespace), { metadata: { name: "db-0" }, spec: { ports: [{ port: 1 }] } });
    await api.create(at("poddisruptionbudgets", namespace), { metadata: { name: "db" }, spec: { minAvailable: 1 } });
    const rival = await adapter(t, { box: sandbox, source: "theirs" });
    await rival.must(setChange(1, { replicas: 0 }));
    await rival.must(claimChange({ instance: "db-1", name: "data-db-1" }));
    const old = await rival.observe();
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "db-1", uid: old.sets["db-1"].uid }];
    await api.create(at("persistentvolumeclaims", namespace), {
      ...VOLUME,
      metadata: { name: "data-db-0", ownerReferences },
    });
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data-db-0" } }];
    await api.create(at("pods", namespace), { metadata: { name: "backup" }, spec: { ...TEMPLATE.spec, volumes } });

    const { taken, claims, sets } = await seen(
      "both claims",
      ({ claims }) => claims["data-db-0"].mountedBy && claims["data-db-0"].capacity,
    );
    expect(taken).toEqual(["Service/db-0", "StatefulSet/db-1", "PodDisruptionBudget/db"]);
    expect(sets).toEqual({});
    expect(claims["data-db-0"]).toMatchObject({
      owner: "none",
      mountedBy: ["backup"],
      bound: true,
      storageClass: "standard",
    });
    expect(claims["data-db-1"].owner).toBe("other");
    const budget = { type: "ApplyBudget", budget: { minAvailable: 0, exceptPools: [] } };
    for (const change of [{ type: "ApplyService", instance: "db-0" }, setChange(1), budget, claimChange()]) {
      expect(await perform(change)).toEqual({ status: "refused", output: expect.stringContaining("does not belong") });
    }
    const adopt = (instance) => ({
      type: "AdoptClaim",
      instance,
      name: `data-${instance}`,
      uid: claims[`data-${instance}`].uid,
    });
    expect((await perform(adopt("db-1"))).status).toBe("conflict");
    await must(adopt("db-0"));
    expect((await observe()).claims["data-db-0"]).toMatchObject({ owner: "ours", instance: "db-0" });
    expect(
      (await api.get(at("persistentvolumeclaims", namespace, "data-db-0"))).metadata.ownerReferences,
    ).toBeUndefined();
  });

  test.skipIf(isBefore("1.33"))("a Pod is labelled and resized in place, and a claim grows", async (t) => {
    const { namespace, must, perform, start, seen, observe } = await adapter(t);
    await must(claimChange());
    const { pods } = await start(0, { template: container({ resources: { requests: { cpu: "100m" } } }) });
    const pod = { instance: "db-0", uid: pods["db-0"].uid };
    const resize = (cpu) => ({ type: "ResizePod", ...pod, resources: { db: { requests: { cpu }, limits: {} } } });

    await must({ type: "LabelPod", ...pod, labels: { "pawl.dev/role": "leader" }, annotations: {} });
    expect((await observe()).pods["db-0"].role).toBe("leader");
    await must({ type: "LabelPod", ...pod, labels: { "pawl.dev/role": null }, annotations: {} });
    expect((await observe()).pods["db-0"].role).toBeUndefined();
    expect(
      (await perform({ type: "LabelPod", ...pod, uid: "other", labels: { a: "b" }, annotations: {} })).status,
    ).toBe("conflict");
    expect((await perform({ ...resize("1"), uid: "other" })).status).toBe("conflict");

    await plane.setPod(namespace, "db-0-0", { resize: "Infeasible" });
    await must(resize("200m"));
    expect((await observe()).pods["db-0"]).toMatchObject({
      resources: { db: { requests: { cpu: "200m" } } },
      resizing: {},
    });
    await seen("the verdict", ({ pods }) => pods["db-0"].resizing.state === "Infeasible");
    await plane.setPod(namespace, "db-0-0", {});
    expect((await seen("the resize", ({ pods }) => !pods["db-0"].resizing)).pods["db-0"].drift).toBeUndefined();

    const { claims } = await seen("the claim to bind", ({ claims }) => claims["data-db-0"].capacity);
    await must({ type: "GrowClaim", name: "data-db-0", uid: claims["data-db-0"].uid, size: "2Gi" });
    expect((await observe()).claims["data-db-0"].requested).toBe("2Gi");
    await seen("the claim to grow", ({ claims }) => claims["data-db-0"].capacity === "2Gi");
  });

  test("the server's refusal is told apart, and a dry run writes nothing", async (t) => {
    const { namespace, cluster, perform } = await adapter(t);
    const dry = (change, where = namespace) =>
      cluster.dryRun({ workload: { namespace: where, name: "db" }, ...change });
    const misspelt = setChange(0, { template: container({ imagePolicy: "Always" }) });
    expect(await perform(misspelt)).toEqual({ status: "refused", output: expect.stringContaining("imagePolicy") });
    expect((await dry(misspelt)).status).toBe("refused");
    expect(await dry(setChange(0))).toEqual({ status: "done" });
    expect(await dry(setChange(0), "not-made-yet")).toEqual({ status: "done" });
    expect(await api.list(at("statefulsets", namespace))).toEqual([]);
    const config = { kind: "Secret", name: "key", digest: "abc" };
    const content = { type: "kubernetes.io/dockerconfigjson", data: { ".dockerconfigjson": btoa("hunter2hunter2") } };
    const outcome = await perform({ type: "CreateCopy", config, name: "db-key-abc", content });
    expect(outcome.status).toBe("refused");
    expect(outcome.output).not.toMatch(/hunter2/);
  });

  test("readiness is never dated early where minReadySeconds counts from it", async (t) => {
    const { namespace, cluster, start } = await adapter(t);
    const before = Date.now();
    const { pods } = await start(0);
    expect(pods["db-0"].readySince).toBeLessThanOrEqual(Date.now());
    const view = await cluster.observe(desiring([declared(namespace, { minReadySeconds: 5 })]));
    expect(view.workloads[`${namespace}/db`].pods["db-0"].readySince).toBeGreaterThanOrEqual(before);
    expect(view.workloads[`${namespace}/db`].pods["db-0"].readySince).toBe(pods["db-0"].readySince + 1000);
  });

  test("nodes, classes and snapshots are read where they matter, and a claim starts from its snapshot", async (t) => {
    const { namespace, cluster, desired, must } = await adapter(t);
    const none = await cluster.observe(desiring([]));
    expect([none.nodes, none.storageClasses, none.canResize]).toEqual([undefined, undefined, !isBefore("1.33")]);
    const plain = await cluster.observe(desired);
    expect([plain.nodes, plain.storageClasses]).toEqual([expect.any(Array), expect.any(Array)]);
    for (const [name, readyToUse] of [
      ["good", true],
      ["young", false],
    ]) {
      const snapshot = { apiVersion: "snapshot.storage.k8s.io/v1", kind: "VolumeSnapshot", status: { readyToUse } };
      await api.create(at("volumesnapshots", namespace), { ...snapshot, metadata: { name } });
    }
    const fromBackup = ["good", "young", "none"].map((snapshot) => ({ volume: "data", snapshot }));
    const operations = [{ namespace, request: { type: "RebuildInstance", fromBackup } }];
    const view = await cluster.observe(
      desiring([declared(namespace, { mode: "Daemon", volumes: [VOLUME] })], { operations }),
    );
    expect(view.nodes[0]).toMatchObject({ name: "node-a", ready: true, cordoned: false, taints: [] });
    expect(view.storageClasses).toContainEqual({ name: "standard", expandable: true, isDefault: true });
    expect(Object.values(view.volumeSnapshots)).toEqual(["ready", "unready", "missing"]);
    await must(claimChange({ snapshot: "good" }));
    const claim = await api.get(at("persistentvolumeclaims", namespace, "data-db-0"));
    expect(claim.spec.dataSource).toMatchObject({ kind: "VolumeSnapshot", name: "good" });
  });
});
