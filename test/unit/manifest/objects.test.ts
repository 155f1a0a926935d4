import { describe, expect, it } from "vitest";
import { configMap, object, said, valid, yaml } from "./load.ts";

const deployment = (container) =>
  object("apps/v1", "Deployment", "web", {
    spec: { selector: {}, template: { spec: { containers: [{ name: "a", ...container }] } } },
  });

it("gives a namespace only to kinds that have one, and leaves the body as written", async () => {
  const documents = [
    object("v1", "ConfigMap", "a"),
    object("a.example/v1", "Thing", "b"),
    object("rbac.authorization.k8s.io/v1", "ClusterRole", "system:Reader", { metadata: { namespace: "x" } }),
  ];
  const { objects } = await valid(yaml(...documents), { namespace: "shop" });
  expect(objects.map(({ namespace, scopeUnknown }) => [namespace, scopeUnknown])).toEqual([
    ["shop", undefined],
    ["shop", true],
    ["", undefined],
  ]);
  expect(objects.map(({ body }) => body)).toEqual(documents);
});

it("unpacks a List and a typed list, with each item's own line", async () => {
  const typed = { apiVersion: "v1", kind: "ConfigMapList", items: [{ metadata: { name: "b" } }] };
  const list = (...items) => yaml({ apiVersion: "v1", kind: "List", items });
  const { objects } = await valid(list(object("v1", "ConfigMap", "a"), typed));
  expect(objects.map(({ body, origin }) => [body, origin.line])).toEqual([
    [object("v1", "ConfigMap", "a"), 4],
    [object("v1", "ConfigMap", "b"), 11],
  ]);
  expect(await said(list(typed, object("v1", "ConfigMap", "a", { dta: {} })))).toEqual([
    expect.stringContaining("a.yaml:11:5 error UnknownField"),
  ]);
});

it("takes what the server takes: nulls, blank choices, numbers as quantities, exact integers", async () => {
  const body = deployment({
    env: null,
    imagePullPolicy: "",
    resources: { limits: { cpu: 0.5 } },
    securityContext: { runAsUser: 2n ** 53n + 1n },
  });
  expect((await valid(yaml(body))).objects[0].body).toEqual(body);
});

it.each([
  [deployment({ imagee: "a" }), 'containers[0] has no field "imagee". Did you mean "image"?', "warning"],
  [deployment({ imagePullPolicy: "always" }), 'Did you mean "Always"?', "warning"],
  [
    deployment({ ports: [{ containerPort: "80" }] }),
    "ports[0].containerPort must be a whole number, not text",
    "error",
  ],
  [object("apps/v1", "Deploymnet", "a"), 'Did you mean "Deployment"?', "warning"],
  [object("v1", "Deployment", "a"), 'Did you mean "apps/v1"?', "warning"],
  [object("extensions/v1beta1", "Ingress", "a"), "successor is networking.k8s.io/v1", "error"],
  [object("batch/v1beta1", "CronJob", "a"), "successor is batch/v1", "error"],
  [object("autoscaling/v2beta2", "HorizontalPodAutoscaler", "a"), "successor is autoscaling/v2", "error"],
  [object("pawl.dev/v2", "Workload", "a"), "upgrade pawl", "error"],
  [object("pawl.io/v1", "Workload", "a"), 'Did you mean "pawl.dev/v1"?', "error"],
  [
    object("batch/v1", "Job", undefined, { metadata: { generateName: "a-" } }),
    "generateName works only for hooks",
    "error",
  ],
  [object("v1", "ConfigMap", "../a"), "cannot be an object's name", "error"],
  [
    object("v1", "Namespace", "a", { metadata: { annotations: { "pawl.dev/prun": "false" } } }),
    'Did you mean "pawl.dev/prune"?',
    "error",
  ],
  [
    object("v1", "Namespace", "a", { metadata: { annotations: { "pawl.dev/prune": "never" } } }),
    'must be "true" or "false"',
    "error",
  ],
])("%#: an error offline; with a server to ask, as given", async (body, words, severity) => {
  const [offline, ...rest] = await said(yaml(body));
  expect([offline, rest]).toEqual([expect.stringContaining(words), []]);
  expect(offline).toContain(" error ");
  expect(await said(yaml(body), { unknownFields: "server" })).toEqual([expect.stringContaining(` ${severity} `)]);
});

it("names both files of an object that is declared twice", async () => {
  const explicit = yaml(object("v1", "ConfigMap", "a", { metadata: { namespace: "default" } }));
  expect(await said({ "a.yaml": configMap("a"), "b/b.yaml": explicit })).toEqual([
    "b/b.yaml:1:1 error DuplicateObject: ConfigMap default/a is declared twice: at a.yaml:1 and at b/b.yaml:1. Keep one.",
  ]);
});

it("keeps the names of its own ConfigMaps to itself", async () => {
  const files = { "a.yaml": configMap("pawl-record-db"), "b.yaml": configMap("pawl-recordings") };
  expect(await said(files)).toEqual([expect.stringMatching(/^a.yaml:1:1 error NameCollision/)]);
});

describe("a custom resource with its CRD in the commit", () => {
  const spec = {
    type: "object",
    required: ["size", "tier"],
    properties: {
      size: { type: "integer", minimum: 0, exclusiveMinimum: true },
      tier: { type: "string", enum: ["hot", "cold"], default: "hot" },
      port: { "x-kubernetes-int-or-string": true },
      extra: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
      tags: { type: "object", additionalProperties: { type: "string", pattern: "(?i)^\\pL+$" } },
    },
  };
  const versions = [
    { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object", properties: { spec } } } },
  ];
  const crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "disks.a.example", {
    spec: { group: "a.example", scope: "Cluster", names: { kind: "Disk", plural: "disks" }, versions },
  });
  const files = (spec, version = "v1") => ({
    "a.yaml": yaml(object(`a.example/${version}`, "Disk", "d", { spec })),
    "crd.yaml": yaml(crd),
  });

  it("has the CRD's scope", async () => {
    const [disk] = (await valid(files({ size: 1, port: "a", extra: { any: [1] }, tags: { a: "b" } }))).objects;
    expect([disk.kind, disk.namespace, disk.scopeUnknown, disk.origin]).toEqual([
      "Disk",
      "",
      undefined,
      { file: "a.yaml", line: 1, column: 1 },
    ]);
  });

  it.each([
    [{ sise: 1 }, "v1", 'a.yaml:4:3 error UnknownField: spec has no field "sise". Did you mean "size"?'],
    [{ size: 0 }, "v1", "a.yaml:4:3 error InvalidValue: spec.size must be over 0."],
    [{}, "v1", 'a.yaml:3:1 error MissingField: spec needs "size".'],
    [
      { size: 1 },
      "v2",
      'a.yaml:1:1 error UnknownKind: The CRD of Disk does not serve a.example/v2. Use "a.example/v1".',
    ],
  ])("is checked against it: %j", async (spec, version, expected) => {
    expect(await said(files(spec, version))).toEqual([expected]);
  });
});
