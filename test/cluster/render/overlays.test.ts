import { describe, expect, it } from "vitest";
import { canonicalClaim, canonicalTemplate } from "../../../src/manifest/build/canonical.ts";
import { addOperation, Draft } from "../../../src/manifest/edit/index.ts";
import { useRenderers } from "../../support/renderers.ts";
import { claim, object, operation, pod, said, treeOf, valid, workload, yaml } from "../../unit/manifest/load.ts";

useRenderers();

const app = { matchLabels: { app: "db" } };
const SPEC = {
  replicas: 3,
  template: {
    metadata: { labels: { app: "db" } },
    spec: {
      serviceAccountName: "db",
      imagePullSecrets: [{ name: "login" }],
      affinity: {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "zone", labelSelector: app }],
        },
      },
      topologySpreadConstraints: [
        { maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule", labelSelector: app },
      ],
      initContainers: [{ name: "prepare", image: "db:1", envFrom: [{ secretRef: { name: "login" } }] }],
      containers: [
        {
          name: "db",
          image: "db:1",
          args: ["--data", "/data", "--peer", "$(SERVICE)"],
          env: [
            { name: "MODE", value: "fast" },
            { name: "SIZE", valueFrom: { configMapKeyRef: { name: "settings", key: "size" } } },
          ],
          ports: [{ containerPort: 5432, name: "sql" }],
          readinessProbe: { tcpSocket: { port: "sql" } },
          volumeMounts: [
            { name: "data", mountPath: "/data" },
            { name: "settings", mountPath: "/etc/db" },
          ],
        },
        { name: "metrics", image: "metrics:1" },
      ],
      volumes: [{ name: "settings", configMap: { name: "settings" } }],
    },
  },
  volumeClaimTemplates: [claim("data")],
};

const AS = {
  Workload: (spec) => object("pawl.dev/v1", "Workload", "db", { spec }),
  StatefulSet: (spec) => object("apps/v1", "StatefulSet", "db", { spec }),
};

function repository(kind, overlay) {
  const spec = kind === "Workload" ? SPEC : { ...SPEC, selector: app };
  const patch = (template, more = {}) => yaml(AS[kind]({ template: { spec: template }, ...more }));
  const { files = {}, ...fields } = overlay(patch, kind);
  return {
    "base/kustomization.yaml": yaml({
      resources: ["db.yaml", "others.yaml"],
      configMapGenerator: [{ name: "settings", literals: ["size=1"] }],
      secretGenerator: [{ name: "login", literals: ["user=a"] }],
    }),
    "base/db.yaml": yaml(AS[kind](spec)),
    "base/others.yaml": yaml(
      object("v1", "ServiceAccount", "db"),
      object("v1", "Service", "db", { spec: { selector: { app: "db" }, ports: [{ port: 5432 }] } }),
      object("apps/v1", "Deployment", "web", { spec: { selector: app, template: pod({ name: "web", args: ["a"] }) } }),
    ),
    "prod/kustomization.yaml": yaml({ resources: ["../base"], ...fields }),
    ...files,
  };
}

const db = (fields) => ({ containers: [{ name: "db", ...fields }] });
const ofWeb = yaml(
  object("apps/v1", "Deployment", "web", { spec: { template: pod({ name: "web", image: "web:2" }) } }),
);

const OVERLAYS = {
  "one field of a container": (patch) => ({
    patches: [{ patch: patch(db({ resources: { limits: { cpu: "1" } } })) }, { patch: ofWeb }],
  }),
  "items that are added, changed and deleted": (patch) => ({
    patches: [{ path: "patch.yaml" }],
    files: {
      "prod/patch.yaml": patch(
        {
          containers: [
            { name: "metrics", $patch: "delete" },
            {
              name: "db",
              env: [{ name: "MODE", value: "safe" }],
              ports: [{ containerPort: 9000 }],
              readinessProbe: null,
            },
            { name: "backup", image: "backup:1" },
          ],
          volumes: [{ name: "scratch", emptyDir: {} }],
        },
        { volumeClaimTemplates: [claim("data", "5Gi")] },
      ),
    },
  }),
  "a patch with a target, after a JSON patch": (patch, kind) => ({
    patches: [
      { target: { kind }, patch: yaml([{ op: "replace", path: "/spec/replicas", value: 5 }]) },
      { target: { kind }, patch: patch(db({ image: "db:2" })) },
    ],
  }),
  "labels, annotations and a count": () => ({
    commonLabels: { team: "shop" },
    commonAnnotations: { owner: "shop" },
    labels: [{ pairs: { tier: "data" }, includeTemplates: true }, { pairs: { cost: "7" } }],
    replicas: [{ name: "db", count: 7 }],
  }),
  "names, a namespace, images, generators and variables": () => ({
    namePrefix: "prod-",
    nameSuffix: "-v2",
    namespace: "shop",
    images: [{ name: "db", newTag: "3" }],
    configMapGenerator: [{ name: "settings", behavior: "merge", literals: ["size=2"] }],
    vars: [{ name: "SERVICE", objref: { apiVersion: "v1", kind: "Service", name: "db" } }],
  }),
  "a component": (patch) => ({
    components: ["../extra"],
    files: {
      "extra/kustomization.yaml": yaml({
        apiVersion: "kustomize.config.k8s.io/v1alpha1",
        kind: "Component",
        labels: [{ pairs: { extra: "on" }, includeSelectors: true }],
        patches: [{ patch: patch(db({ env: [{ name: "EXTRA", value: "1" }] })) }],
      }),
    },
  }),
};

describe.concurrent("a Workload under an overlay", () => {
  it.each(Object.keys(OVERLAYS))("ends as a StatefulSet does: %s", async (name) => {
    const [ours, theirs] = await Promise.all(
      Object.keys(AS).map((kind) => valid(repository(kind, OVERLAYS[name]), { path: "prod" })),
    );
    const set = theirs.objects.find(({ kind }) => kind === "StatefulSet");
    const { replicas, template, volumeClaimTemplates } = set.body.spec;
    expect(canonicalTemplate(template)).not.toEqual(canonicalTemplate(SPEC.template));
    expect(ours.workloads).toMatchObject([{ name: set.name, namespace: set.namespace, pools: [{ replicas }] }]);
    expect(ours.workloads[0].pools[0].template).toEqual(canonicalTemplate(template));
    expect(ours.workloads[0].pools[0].volumes).toEqual(volumeClaimTemplates.map(canonicalClaim));
    // The run with no Workload is kustomize's own, so built-in kinds merge as they always did.
    expect(ours.objects).toEqual(theirs.objects.filter((each) => each !== set));
  });

  it("keeps its other pools, and the rest of the pool that is patched", async () => {
    const pools = [
      { name: "cold", replicas: 2 },
      { name: "hot", template: pod({ envFrom: [{ configMapRef: { name: "hot" } }] }) },
    ];
    const hot = { name: "hot", replicas: 4, template: { spec: db({ image: "db:2" }) } };
    const { workloads } = await valid({
      "db.yaml": yaml(workload({ pools })),
      "kustomization.yaml": yaml({
        resources: ["db.yaml"],
        commonLabels: { team: "shop" },
        configMapGenerator: [{ name: "hot", literals: ["a=b"] }],
        patches: [{ patch: yaml(AS.Workload({ pools: [hot] })) }],
      }),
    });
    const envFrom = [{ configMapRef: { name: expect.stringMatching(/^hot-\w{10}$/) } }];
    expect(workloads[0].pools.slice(1)).toMatchObject([
      { name: "cold", replicas: 2, template: { metadata: { labels: { team: "shop" } } } },
      { name: "hot", replicas: 4, template: { spec: db({ image: "db:2", envFrom }) } },
    ]);
  });

  it("merges beside the user's own schema, which still counts", async () => {
    const parts = { type: "array", "x-kubernetes-patch-merge-key": "id", "x-kubernetes-patch-strategy": "merge" };
    const kind = { group: "a.example", version: "v1", kind: "A" };
    const definitions = { A: { "x-kubernetes-group-version-kind": [kind], properties: { parts } } };
    const custom = (id) => yaml(object("a.example/v1", "A", "a", { parts: [{ id }] }));
    const { workloads, objects } = await valid({
      "all.yaml": `${yaml(workload({ template: pod({ args: ["a"] }) }))}---\n${custom("one")}`,
      "schema.json": JSON.stringify({ definitions }),
      "kustomization.yaml": yaml({
        resources: ["all.yaml"],
        openapi: { path: "schema.json" },
        patches: [{ patch: yaml(workload({ template: pod({ image: "db:2" }) })) }, { patch: custom("two") }],
      }),
    });
    expect(workloads[0].pools[0].template).toEqual(pod({ image: "db:2", args: ["a"] }));
    expect(objects[0].body.parts).toEqual([{ id: "two" }, { id: "one" }]);
  });

  it("is followed by every reference when it is renamed, even if its base is used twice", async () => {
    const reads = pod({}, { volumes: [{ name: "settings", configMap: { name: "settings" } }] });
    const rules = [{ path: "config[settings]", strategy: "Direct" }];
    const selector = { "pawl.dev/workload": "db", "pawl.dev/instance": "db-0" };
    const twice = ["a", "b"];
    const { workloads, operations, objects } = await valid({
      "base/kustomization.yaml": yaml({ namespace: "shop", resources: ["all.yaml"] }),
      "base/all.yaml": yaml(
        workload({ replicas: 3, offlineInstances: ["db-1"], template: reads, rollout: { rules } }),
        workload({ dependsOn: ["db"] }, { name: "app" }),
        workload({ dependsOn: ["shop/db"] }, { name: "jobs" }),
        operation({ type: "Restart", instances: ["db-2"] }, "first"),
        operation({ type: "Stop", after: ["first"] }, "second"),
        object("v1", "ConfigMap", "settings"),
        object("v1", "Service", "db", { spec: { selector } }),
        object("apps/v1", "Deployment", "web", {
          metadata: { annotations: { "pawl.dev/depends-on": "db, app" } },
          spec: { selector: app, template: pod() },
        }),
      ),
      ...Object.fromEntries(
        twice.map((id) => [`${id}/kustomization.yaml`, yaml({ namePrefix: `${id}-`, resources: ["../base"] })]),
      ),
      "kustomization.yaml": yaml({ nameSuffix: "-v2", namespace: "prod", resources: twice }),
    });
    for (const id of twice) {
      const named = (list, name, kind = undefined) =>
        list.find((each) => each.name === `${id}-${name}-v2` && each.kind === kind);
      const name = `${id}-db-v2`;
      expect(named(workloads, "db")).toMatchObject({
        offlineInstances: [`${name}-1`],
        rollout: { rules: [{ path: `config[${id}-settings-v2]` }] },
      });
      expect([named(workloads, "app").dependsOn, named(workloads, "jobs").dependsOn].flat()).toEqual([
        `prod/${name}`,
        `prod/${name}`,
      ]);
      expect(named(operations, "first")).toMatchObject({
        workload: name,
        request: { instances: [`${name}-2`] },
        problems: [],
      });
      expect(named(operations, "second").after).toEqual([`${id}-first-v2`]);
      expect(Object.values(named(objects, "db", "Service").body.spec.selector)).toEqual([`${name}-0`, name]);
      expect(named(objects, "web", "Deployment").body.metadata.annotations).toEqual({
        "pawl.dev/depends-on": `${name}, ${id}-app-v2`,
      });
    }
  });
});

it("follows the StatefulSet that it gates, which alone gets the labels and the count", async () => {
  const { workloads, objects } = await valid({
    "all.yaml": yaml(
      AS.StatefulSet({ selector: app, template: { metadata: { labels: app.matchLabels }, ...pod() } }),
      AS.Workload({ statefulSet: "db" }),
    ),
    "kustomization.yaml": yaml({
      resources: ["all.yaml"],
      namePrefix: "prod-",
      commonLabels: { team: "shop" },
      replicas: [{ name: "db", count: 5 }],
    }),
  });
  expect([workloads[0].statefulSet, objects[0].name, objects[0].body.spec.replicas]).toEqual(["prod-db", "prod-db", 5]);
});

it("follows its Profile, and the ConfigMap that it names for it", async () => {
  const spec = {
    parameters: { config: { type: "string", default: "" } },
    rollout: { rules: [{ path: "config[$(with.config)]", strategy: "Direct" }] },
  };
  const template = pod({}, { volumes: [{ name: "settings", configMap: { name: "settings" } }] });
  const { workloads } = await valid({
    "all.yaml": yaml(
      object("pawl.dev/v1", "Profile", "store", { spec }),
      object("v1", "ConfigMap", "settings"),
      workload({ template, profile: { name: "store", with: { config: "settings" } } }),
      workload({ profile: "store" }, { name: "plain" }),
    ),
    "kustomization.yaml": yaml({ resources: ["all.yaml"], namePrefix: "prod-", namespace: "shop" }),
  });
  expect(workloads.map(({ rollout }) => rollout.rules)).toMatchObject([[{ path: "config[prod-settings]" }], []]);
});

it("writes an Operation for a renamed Workload, unless its new name is another's old one", async () => {
  const add = async (...names) => {
    const files = {
      "kustomization.yaml": yaml({ namePrefix: "prod-", resources: ["all.yaml"] }),
      "all.yaml": yaml(...names.map((name) => workload({}, { name }))),
    };
    const draft = new Draft(treeOf(files), { path: ".", namespace: "default" });
    await addOperation(draft, { type: "Stop", workload: "prod-db", fields: {} }, new Date());
    return (await draft.load("invalid")).operations;
  };
  expect(await add("db")).toMatchObject([{ workload: "prod-db", problems: [] }]);
  await expect(add("db", "prod-db")).rejects.toThrow("would take it to mean prod-prod-db");
});

describe.concurrent("a slip in a kustomization's input", () => {
  const head = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
  const fromEnv = (text) => ({
    "kustomization.yaml": yaml({ secretGenerator: [{ name: "s", envs: ["s.env"] }] }),
    "s.env": text,
  });
  const patched = (patch, more = {}) => ({
    "kustomization.yaml": yaml({ resources: ["s.yaml"], patches: [patch] }),
    "s.yaml": head,
    ...more,
  });
  const tagged = `${head}stringData:\n  p: !hunter2\n`;

  it.each([
    [{ "kustomization.yaml": "resources: [s.yaml]", "s.yaml": tagged }, "s.yaml:5:14 error UnknownTag"],
    [patched({ path: "p.yaml" }, { "p.yaml": tagged }), "p.yaml:5:14 error UnknownTag"],
    [patched({ patch: tagged }), "kustomization.yaml:4:5 error UnknownTag"],
    [fromEnv('A=1\nKEY="begin\nhunter2\nend=="\n'), "s.env:2:1 error InvalidEnvFile: A value in an env file cannot"],
    [fromEnv("# a\nTOKEN: hunter2\n"), "s.env:2:1 error InvalidEnvFile"],
    [fromEnv('A=1\nTOKEN="hunter2"\n'), "s.env:2:1 warning LiteralValue"],
    [fromEnv("TOKEN=hunter2 # checked\n"), "s.env:1:1 warning LiteralValue"],
    [fromEnv("export TOKEN=hunter2\n"), "s.env:1:1 error InvalidEnvFile"],
    [
      { "kustomization.yaml": yaml({ secretGenerator: [{ name: "s", literals: ["p: hunter2=="] }] }) },
      "error InvalidKey",
    ],
    [{ "kustomization.yaml": "resources: [s.yaml]", "s.yaml": "" }, "s.yaml notice EmptyFile"],
    [{ "kustomization.yaml": "resources: [s.yaml]", "s.yaml": `${head}type: a\ntype: a\n` }, "s.yaml:5:1 warning Dup"],
  ])("is named, and not quoted: %j", async (files, expected) => {
    const messages = (await said(files)).filter((message) => !message.includes("NothingDeclared"));
    expect(messages).toEqual([expect.stringContaining(expected)]);
    expect(messages[0]).not.toContain("hunter2");
  });

  it("is not found in a sound env file, however it was saved", async () => {
    const { objects } = await valid(fromEnv('\ufeff# note\r\nA="it\'s"\r\n\r\n  B="open\rC=a=b\r\n'));
    const values = Object.values(objects[0].body.data).map((value) => atob(String(value)));
    expect(values).toEqual(['"it\'s"', '"open', "a=b"]);
  });
});
