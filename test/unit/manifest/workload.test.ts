import { describe, expect, it } from "vitest";
import { canonicalJson } from "../../../src/api/json.ts";
import { DEFINITIONS } from "../../../src/manifest/parse/schema.ts";
import { claim, load, object, operation, pod, said, valid, workload, yaml } from "./load.ts";

const read = async (spec, options = {}) => (await valid(yaml(workload(spec)), options)).workloads[0];
const exec = (...command) => ({ exec: { command } });
const rule = (path, strategy = "Rolling") => ({ rollout: { rules: [{ path, strategy }] } });

it("fills in the defaults that the reference states", async () => {
  const bare = {
    volumeRetention: {},
    rollout: { rules: [{ path: "template", strategy: "Rolling" }] },
    placement: { spreads: [{ name: "a" }] },
    pools: [{ name: "a" }],
    hooks: { pause: { http: { port: 80 } } },
  };
  const filled = (value, schema) => {
    const { properties, items } = DEFINITIONS[schema.$ref?.split("/").at(-1)] ?? schema;
    if (items) return value.map((item) => filled(item, items));
    if (!properties) return value;
    const entries = Object.entries(properties).map(([key, child]) => [
      key,
      key in value ? filled(value[key], child) : child.default,
    ]);
    return Object.fromEntries(entries);
  };
  const explicit = filled(bare, DEFINITIONS.WorkloadSpec);
  expect(explicit).toMatchObject({
    instanceManagementPolicy: "OrderedReady",
    hooks: { pause: { timeoutSeconds: 30 } },
  });
  const { origin: _, ...expected } = await read({ ...explicit, template: pod() });
  // The guard on deleting data tells a count that is written from one that is not.
  expect(await read(bare)).toMatchObject({ ...expected, uncounted: ["", "a"] });
});

it("gives the unnamed pool one replica, or none beside pools", async () => {
  expect((await read({})).pools).toMatchObject([{ name: "", replicas: 1, pointer: "/spec" }]);
  expect((await read({ pools: [{ name: "z", ordinals: [25, "12-19", "10-11"] }, { name: "a" }] })).pools).toMatchObject(
    [
      { name: "", replicas: 0 },
      { name: "a", replicas: 1, pointer: "/spec/pools/1" },
      {
        name: "z",
        ordinals: [
          { first: 10, last: 19 },
          { first: 25, last: 25 },
        ],
      },
    ],
  );
});

it("runs join on a peer, and an until where its hook runs", async () => {
  const { hooks } = await read({ hooks: { join: { ...exec("a"), until: exec("b") }, pause: exec("c") } });
  expect([hooks.join.runOn, hooks.join.until.runOn, hooks.pause.runOn]).toEqual(["Peer", "Peer", "Self"]);
});

describe("the canonical template", () => {
  // Revisions are hashes of this. If it has to change, every instance in every cluster restarts.
  const GOLDEN =
    '{"template":{"metadata":{"labels":{"a":""}},"spec":{"automountServiceAccountToken":false,"containers":[{"env":[{"name":"B"},{"name":"A","value":"1000m"}],"image":"db:1","name":"db","resources":{"limits":{"cpu":"1","memory":"1Gi"},"requests":{"cpu":"500m"}},"volumeMounts":[{"mountPath":"/t","name":"tmp"}]}],"volumes":[{"emptyDir":{},"name":"tmp"}]}},"volumes":[{"metadata":{"name":"data"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"2Gi"}},"storageClassName":""}}]}';
  const head = "apiVersion: pawl.dev/v1\nkind: Workload\nmetadata: {name: db}\nspec:";
  it.each([
    `
  template:
    metadata: {labels: {a: ""}}
    spec:
      automountServiceAccountToken: false
      containers:
        - {name: db, image: "db:1", env: [{name: B}, {name: A, value: 1000m}], volumeMounts: [{name: tmp, mountPath: /t}],
           resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 500m}}}
      volumes: [{name: tmp, emptyDir: {}}]
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`,
    `
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data, creationTimestamp: null}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2048Mi}}, storageClassName: ''}
      status: {phase: Pending}
  template:
    spec:
      volumes: [{emptyDir: {}, name: tmp}]
      securityContext: {}
      tolerations: []
      nodeSelector: {}
      automountServiceAccountToken: no
      containers:
        - resources: {requests: {cpu: .5}, limits: {memory: 1073741824, cpu: 1000m}}
          volumeMounts: [{name: tmp, mountPath: /t, readOnly: false, subPath: ""}]
          env: [{name: B, value: ""}, {name: A, value: "1000m"}]
          args:
          <<: {image: "db:1", name: db}
    metadata: {annotations: {}, labels: {a: }}`,
  ])("is the same however it is written (%#)", async (spec) => {
    const [{ template, volumes }] = (await valid(head + spec)).workloads[0].pools;
    expect(canonicalJson({ template, volumes })).toBe(GOLDEN);
  });
});

describe("a pool's template", () => {
  const env = [
    { name: "A", value: "1" },
    { name: "B", value: "2" },
  ];
  const base = pod(
    { args: ["a"], env, readinessProbe: { httpGet: { port: 80, path: "/a" } }, ports: [{ containerPort: 53 }] },
    { nodeSelector: { a: "1", b: "2" }, volumes: [{ name: "v", emptyDir: {} }] },
  );
  const merged = async (container, spec = {}) => {
    const template = { spec: { containers: [{ name: "db", ...container }], ...spec } };
    return (await read({ template: base, pools: [{ name: "a", template }] })).pools[1].template.spec;
  };
  const valueFrom = { fieldRef: { fieldPath: "metadata.name" } };
  it.each([
    ["args", ["b"], ["b"]],
    ["args", null, undefined],
    [
      "env",
      [
        { name: "C", value: "3" },
        { name: "A", value: "0" },
      ],
      [{ name: "A", value: "0" }, env[1], { name: "C", value: "3" }],
    ],
    ["env", [{ name: "A", $patch: "delete" }], [env[1]]],
    ["env", [{ $patch: "replace" }, env[1]], [env[1]]],
    ["env", [{ name: "A", valueFrom }], [{ name: "A", valueFrom }, env[1]]],
    [
      "ports",
      [{ containerPort: 53, protocol: "UDP" }],
      [{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }],
    ],
    ["readinessProbe", { httpGet: { path: "/b" } }, { httpGet: { port: 80, path: "/b" } }],
  ])("merges %s %j", async (field, patch, expected) => {
    const [container] = (await merged({ [field]: patch })).containers;
    expect([container.image, container[field]]).toEqual(["db:1", expected]);
  });

  it("removes a map's entry with null, and swaps a volume's source", async () => {
    const volumes = [{ name: "v", hostPath: { path: "/v" } }];
    const spec = await merged({}, { nodeSelector: { a: null }, volumes });
    expect([spec.nodeSelector, spec.volumes]).toEqual([{ b: "2" }, volumes]);
  });

  it("merges claim templates by name", async () => {
    const patch = [{ metadata: { name: "data" }, spec: { resources: { requests: { storage: "5Gi" } } } }, claim("aux")];
    const { pools } = await read({
      volumeClaimTemplates: [claim("data")],
      pools: [{ name: "a", volumeClaimTemplates: patch }],
    });
    expect(pools[1].volumes).toEqual([claim("aux"), claim("data", "5Gi")]);
  });

  it("may complete a template that has no instances of its own", async () => {
    const { pools } = await read({ template: pod({ image: undefined }), pools: [{ name: "a", template: pod() }] });
    expect(pools[1].template).toEqual(pod());
  });
});

describe("one error, at the line of its cause", () => {
  const mount = { volumeMounts: [{ name: "dta", mountPath: "/d" }] };
  const progressive = rule("template", "Progressive");
  it.each([
    [
      { instanceManagementPolicy: "parallel" },
      "instanceManagementPolicy:",
      '"OrderedReady" or "Parallel", not "parallel". Did you mean "Parallel"?',
    ],
    [{ instanceManagementPolicy: "Burst" }, "instanceManagementPolicy:", '"OrderedReady" or "Parallel", not "Burst".'],
    [
      { offlineInstances: ["db-1"], pools: [{ name: "a", replicas: 2, ordinals: ["0-1"] }] },
      "ordinals:",
      "leave room for 1",
    ],
    [
      {
        pools: [
          { name: "a", ordinals: ["0-5"] },
          { name: "b", ordinals: ["5-9"] },
        ],
      },
      "5-9",
      "Ordinal 5 is already listed for pool a",
    ],
    [{ placement: { spreads: [{ name: "a", weight: 0 }] } }, "spreads:", "Every spread has weight 0"],
    [{ placement: { spreads: [{ name: "a", weight: -1 }] } }, "weight:", "must be at least 0"],
    [rule("template.spec.containers[].envfrom"), "path:", 'Did you mean "envFrom"?'],
    [rule("template.spec.containers.image"), "path:", "is a list"],
    [rule("spec.template"), "path:", 'cannot start with "spec"'],
    [rule("template..spec"), "path:", "is no path"],
    [rule("template.spec.containers[].image", "Direct"), "strategy:", "under a running Pod"],
    [rule("volumeClaimTemplates[].spec.storageClassName"), "strategy:", "Use Progressive"],
    [
      { template: pod({ envFrom: [{ secretRef: { name: "s" } }] }), ...rule("config[s]", "Direct") },
      "strategy:",
      "environment variables or a subPath",
    ],
    [{ ...progressive, placement: { mode: "Daemon", onePerNode: true } }, "strategy:", "leaves no node"],
    [{ ...progressive, pools: [{ name: "a", ordinals: [3] }] }, "strategy:", "none to spare"],
    [{ replicas: null }, "replicas:", "but is blank"],
    [{ replicas: "3" }, "replicas:", "Remove the quotes"],
    [{ canary: 1 }, "canary:", 'Did you mean to put it under "rollout"?'],
    [{ pools: [{ nam: "a" }] }, "nam:", 'Did you mean "name"?'],
    [{ pools: [{ name: "a", ordinals: ["9-1"] }] }, "9-1", "runs backwards"],
    [{ pools: [{ name: "a" }, { name: "a" }] }, "name: a", "Two pools"],
    [{ naming: "PerPool", pools: [{ name: "p".repeat(48) }] }, "name: ppp", "53 characters"],
    [{ offlineInstances: ["dbb-1"] }, "dbb-1", "names like db-0"],
    [{ template: undefined }, "spec:", "no container"],
    [{ template: pod({ image: undefined, imag: "a" }) }, "imag:", 'Did you mean "image"?'],
    [{ template: pod({ env: [{ name: "A", value: true }] }) }, "value:", "Put it in quotes"],
    [{ template: pod({ env: [{ name: "PAWL_PEERS" }] }) }, "name: PAWL_PEERS", "sets PAWL_PEERS itself"],
    [{ template: pod({ resources: { limits: { memory: "1GB" } } }) }, "memory:", "a quantity such as"],
    [
      { template: pod({ resources: { limits: { cpu: 1 }, requests: { cpu: "1001m" } } }) },
      "cpu: 1001m",
      "above its limit",
    ],
    [{ template: pod({ readinessProbe: { httpGet: { path: "/" } } }) }, "httpGet:", 'needs "port"'],
    [{ template: pod({}, { restartPolicy: "Never" }) }, "restartPolicy:", "must be Always"],
    [{ template: pod({ $patch: "delete" }) }, "$patch:", "only in a pool"],
    [{ template: { ...pod(), metadata: { labels: { "pawl.dev/role": "a" } } } }, "pawl.dev/role:", "is reserved"],
    [
      { template: pod(mount), volumeClaimTemplates: [claim("data")], pools: [{ name: "a" }, { name: "b" }] },
      "name: dta",
      'Did you mean "data"?',
    ],
    [{ pools: [{ name: "a", template: pod(mount) }] }, "name: dta", "No volume or claim template"],
    [
      { pools: [{ name: "a", template: pod({ name: "dbb", image: undefined }) }] },
      "name: dbb",
      'needs an image. Did you mean "db"?',
    ],
    [{ volumeClaimTemplates: [claim("z", "0"), claim("a")] }, 'storage: "0"', "needs a size"],
    [{ hooks: { healthy: {} } }, "healthy:", 'needs "exec" or "http"'],
    [{ hooks: { decommission: null } }, "decommission:", "but is blank"],
    [{ hooks: { healthy: { ...exec("a"), http: { port: 1 } } } }, "http:", "not both"],
    [{ hooks: { healthy: { exec: { container: "bd", command: ["a"] } } } }, "container:", 'Did you mean "db"?'],
    [{ hooks: { healthy: { http: { port: "admin" } } } }, "port:", 'No port is named "admin"'],
    [
      { hooks: { healthy: exec("$(hostname)", "$(PAWL_INSTANC)") } },
      "$(PAWL_INSTANC)",
      'Did you mean "PAWL_INSTANCE"?',
    ],
    [{ hooks: { pause: exec("$(PAWL_CANDIDATE)") } }, "$(PAWL_CANDIDATE)", "Only the switchover hook"],
    [{ hooks: { pause: { ...exec("a"), until: { ...exec("b"), output: "(a" } } } }, "output:", "Unterminated group"],
    [{ hooks: { join: { ...exec("a"), runOn: "Self" } } }, "runOn:", "always runs on a peer"],
    [
      { hooks: { pause: { ...exec("a"), output: "^$(PAWL_INSTANCE) $(PAWL_POL)" } } },
      "output:",
      'Did you mean "PAWL_POOL"?',
    ],
    [{ hooks: { switchover: exec("a") } }, "switchover:", "needs a role hook"],
    [{ roles: ["leader"], hooks: { role: { ...exec("a"), values: { x: "laeder" } } } }, "x:", 'Did you mean "leader"?'],
    [{ peerFormat: "$(PAWL_PEERS)" }, "peerFormat:", "no variable $(PAWL_PEERS) here"],
    [{ dependsOn: ["db"] }, "dependsOn:", "default/db -> default/db"],
    [{ dependsOn: ["bus"] }, "dependsOn:", '"default/bus", which is not declared'],
  ])("%j", async (spec, cause, words) => {
    const text = yaml(workload(spec));
    const { manifests, diagnostics } = await load(text);
    expect(manifests).toBeUndefined();
    expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining(words) }]);
    const [{ line, column }] = diagnostics;
    expect(text.split("\n")[line - 1].slice(column - 1, column - 1 + cause.length)).toBe(cause);
  });
});

it("takes rules that are as weak as Kubernetes allows", async () => {
  const paths = ["template.metadata.annotations[a.example/b]", "template.spec.containers[db].resources", "config[c]"];
  const template = pod({}, { volumes: [{ name: "c", configMap: { name: "c" } }] });
  expect(
    await said(yaml(workload({ template, rollout: { rules: paths.map((path) => ({ path, strategy: "Direct" })) } }))),
  ).toEqual([]);
});

it("warns of a rule that names no container", async () => {
  expect(await said(yaml(workload(rule("template.spec.containers[bd].image"))))).toEqual([
    expect.stringMatching(/warning UnusedRule: .* Did you mean "db"\?/),
  ]);
});

it.each(["warn", "server"])(
  "keeps a newer Kubernetes field under %s, but never an unknown one of pawl's",
  async (unknownFields) => {
    const spec = { template: pod({ novelty: { a: [] } }), ...rule("template.spec.containers[].novelty.a") };
    expect((await read(spec, { unknownFields })).pools[0].template).toEqual(spec.template);
    expect(await said(yaml(workload(spec)), { unknownFields })).toEqual([
      expect.stringContaining("warning UnknownField"),
    ]);
    expect(await said(yaml(workload({ novelty: 1 })), { unknownFields })).toEqual([
      expect.stringContaining("error UnknownField"),
    ]);
  },
);

describe("names that collide", () => {
  const annotated = (value) =>
    object("apps/v1", "Deployment", "web", { metadata: { annotations: { "pawl.dev/depends-on": value } } });
  it.each([
    [
      [workload({ naming: "PerPool", pools: [{ name: "a" }] }), workload({}, { name: "db-a" })],
      "Instance names such as db-a-0",
    ],
    [
      [
        workload({ volumeClaimTemplates: [claim("a-b")] }),
        workload({ volumeClaimTemplates: [claim("a")] }, { name: "b-db" }),
      ],
      "Claim names such as a-b-db-0",
    ],
    [[workload(), object("v1", "Service", "db-2")], "needs the name db-2"],
    [[workload(), object("apps/v1", "StatefulSet", "db-0")], "needs the name db-0"],
    [[workload(), object("policy/v1", "PodDisruptionBudget", "db")], "a budget of its own"],
    [[workload({}, { name: "d".repeat(51) })], "53 characters"],
    [
      [workload({ dependsOn: ["x/b"] }), workload({ dependsOn: ["default/db"] }, { name: "b", namespace: "x" })],
      "default/db -> x/b -> default/db",
    ],
    [[workload(), annotated("db, default/dbb")], 'Did you mean "default/db"?'],
  ])("%#: %s", async (documents, words) => {
    expect(await said(yaml(...documents))).toEqual([expect.stringContaining(words)]);
  });

  it("leaves alone those that only look alike", async () => {
    const others = ["db", "db-01", "db-5432"].map((name) => object("v1", "Service", name));
    const elsewhere = object("v1", "Service", "db-0", { metadata: { namespace: "x" } });
    expect(
      await said(yaml(workload(), workload({}, { name: "d".repeat(50) }), ...others, elsewhere, annotated("db"))),
    ).toEqual([]);
  });
});

describe("an Operation", () => {
  const db = workload({ replicas: 1, pools: [{ name: "hot" }], volumeClaimTemplates: [claim("data"), claim("log")] });

  it("has canonical quantities and its defaults", async () => {
    const { operations } = await valid(
      yaml(db, operation({ type: "VerticalScaling", resources: { limits: { cpu: 0.5 }, requests: {} } })),
    );
    expect(operations).toMatchObject([{ namespace: "default", after: [], cancel: false, problems: [] }]);
    expect(operations[0].request).toEqual({ type: "VerticalScaling", resources: { limits: { cpu: "500m" } } });
  });

  it.each([
    [{ type: "Stop", replicas: 1 }, "spec.replicas does not belong to an Operation of type Stop"],
    [{ type: "restart" }, 'Did you mean "Restart"?'],
    [{ type: "Restart", instances: [] }, "must not be empty"],
    [{ type: "Restart", instances: null }, "but is blank"],
    [{ type: "VolumeExpansion" }, 'needs "size"'],
    [{ type: "HorizontalScaling" }, 'needs "replicas", "offline" or "online"'],
    [{ type: "HorizontalScaling", offline: ["db-1"], online: ["db-1"] }, "also listed as offline"],
    [{ type: "VerticalScaling", resources: { limits: { mem: 1 } } }, '"mem" is no resource'],
  ])("%j makes the commit invalid", async (spec, words) => {
    expect(await said(yaml(db, operation(spec)))).toEqual([expect.stringContaining(words)]);
  });

  it.each([
    [{ type: "Stop", workload: "dbb" }, "UnknownWorkload", "workload:"],
    [{ type: "Restart", pool: "hto" }, "UnknownPool", "pool:"],
    [{ type: "Restart", instances: ["bus-0"] }, "UnknownInstance", "instances:"],
    [{ type: "VerticalScaling", container: "x", resources: { limits: { cpu: 1 } } }, "UnknownContainer", "container:"],
    [{ type: "VolumeExpansion", volume: "x", size: "2Gi" }, "UnknownVolume", "volume:"],
    [{ type: "VolumeExpansion", size: "2Gi" }, "MissingField", "spec:"],
    [
      { type: "RebuildInstance", instances: ["db-0"], fromBackup: [{ volume: "x", snapshot: "s" }] },
      "UnknownVolume",
      "volume:",
    ],
    [{ type: "Switchover" }, "MissingHook", "type:"],
    [{ type: "Stop", after: ["op"] }, "AfterCycle", "after:"],
  ])("%j has a problem, and leaves the commit valid", async (spec, code, cause) => {
    const text = yaml(db, operation(spec));
    const [{ problems }] = (await valid(text)).operations;
    expect(problems).toMatchObject([{ code, severity: "error" }]);
    expect(text.split("\n")[problems[0].line - 1]).toContain(cause);
  });
});
