import { describe, expect, it } from "vitest";
import { configMap, object, pod, said, valid, workload, yaml } from "./load.ts";

const SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";

describe("in a Secret", () => {
  it.each([
    ["stringData: {p:hunter2}", "a.yaml:4:14 error InvalidKey"],
    ["stringData:\n  p hunter2: a", "a.yaml:5:3 error InvalidKey"],
    ["stringData: {p: abc,hunter2}", "a.yaml:4:21 warning BlankValue"],
    ["data:\n  p: hunter2", "a.yaml:5:3 error InvalidValue: A value of data must be base64"],
    [`stringData:\n  p: \${hunter2}`, "a.yaml:5:3 warning Placeholder"],
    [`data:\n  p: ${btoa(`\${hunter2:=a}\n`)}`, "a.yaml:5:3 warning Placeholder"],
    ["stringData:\n  p: <path:hunter2#p>", "a.yaml:5:3 warning Placeholder"],
  ])("%j is named, and not quoted", async (text, expected) => {
    const messages = await said(SECRET + text);
    expect(messages).toEqual([expect.stringContaining(expected)]);
    expect(messages[0]).not.toContain("hunter2");
  });

  it("wrapped base64, an empty value and a script with a variable are no slips", async () => {
    expect(
      await said(`${SECRET}data:\n  .a-b_c: |\n    YWJj\n    ZA==\n  e: ""\nstringData:\n  run: echo \${A}`),
    ).toEqual([]);
  });
});

describe("an item that is listed twice", () => {
  const env = ["A", "B", "A"].map((name) => ({ name, value: "x" }));
  const ports = (...protocols) => protocols.map((protocol) => ({ port: 53, protocol }));

  it.each([
    [
      workload({ template: pod({ env }) }),
      'spec.template.spec.containers[0].env has the name "A" twice: at a.yaml:12 and at a.yaml:16',
    ],
    [workload({ pools: [{ name: "a", template: pod({ env }) }] }), "spec.pools[0].template.spec.containers[0].env has"],
    [object("v1", "Pod", "a", pod({ env })), "twice: at a.yaml:8 and at a.yaml:12"],
    [object("v1", "Service", "a", { spec: { ports: ports(undefined, "TCP") } }), 'spec.ports has the port "53" twice'],
  ])("is an error that names both lines: %#", async (manifest, words) => {
    expect(await said(yaml(manifest))).toEqual([expect.stringContaining(words)]);
  });

  it("is not one port for two protocols, or a pool's change to an inherited item", async () => {
    const template = pod({ env: env.slice(0, 1) });
    const service = object("v1", "Service", "a", { spec: { ports: ports("TCP", "UDP") } });
    expect(await said(yaml(service, workload({ template, pools: [{ name: "a", template }] })))).toEqual([]);
  });
});

it("takes a key twice with a warning if both values are the same", async () => {
  const twice = (value) => `${configMap("a")}data: {a: b}\ndata: {a: ${value}}\n`;
  expect(await said(twice('"b"'))).toEqual([expect.stringContaining("a.yaml:6:1 warning DuplicateKey")]);
  expect(await said(twice("c"))).toEqual([expect.stringContaining("a.yaml:6:1 error DuplicateKey")]);
});

it.each(["", "\ufeff\r\n", "# kind: Workload\n---\n"])("says that the file %j declares nothing", async (text) => {
  expect(await said({ "a.yaml": configMap("a"), "b.yaml": text })).toEqual([
    "b.yaml notice EmptyFile: This file declares nothing.",
  ]);
});

it("skips a large file that is no object, and still reads one that is, or was", async () => {
  const filler = Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => [`key${index}`, "value"]));
  const files = {
    "a.json": JSON.stringify(object("v1", "ConfigMap", "a", { data: filler })),
    "b.json": JSON.stringify({ features: [{ kind: "road", apiVersion: 2 }], filler }),
    "c.yaml": yaml(filler),
  };
  expect((await valid(files)).objects).toHaveLength(1);
  expect(await said(files)).toEqual(["b.json", "c.yaml"].map((file) => expect.stringContaining(`${file}:1:1 notice`)));
  expect(await said({ "a.json": files["a.json"].slice(0, -9) })).toEqual([
    expect.stringContaining("error InvalidYaml"),
  ]);
  expect((await said(yaml({ metadata: { name: "a" }, data: filler })))[0]).toContain("error MissingField");
});

describe("a declared budget", () => {
  const db = (spec = {}) => workload({ template: { metadata: { labels: { app: "db" } }, ...pod() }, ...spec });
  const budget = (selector, metadata = {}) =>
    object("policy/v1", "PodDisruptionBudget", "b", { metadata, spec: { selector } });
  const term = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });

  it.each([
    {},
    { matchLabels: { app: "db" } },
    { matchLabels: { "pawl.dev/instance": "db-1" } },
    term("app", "In", "web", "db"),
    term("app", "NotIn", "web"),
    term("pawl.dev/workload", "Exists"),
  ])("that selects %j is warned of, with what to write", async (selector) => {
    const [message, ...others] = await said(yaml(db(), budget(selector)));
    expect([message, others]).toEqual([expect.stringMatching(/warning TwoBudgets.*disruptionBudget: false/), []]);
    expect(await said(yaml(db({ disruptionBudget: false }), budget(selector)))).toEqual([]);
    expect(await said(yaml(db(), budget(selector, { namespace: "other" })))).toEqual([]);
  });

  it.each([
    undefined,
    { matchLabels: { app: "db", tier: "web" } },
    { matchLabels: { "pawl.dev/instance": "web-1" } },
    { matchLabels: { app: "db" }, ...term("pawl.dev/workload", "DoesNotExist") },
  ])("that selects %j is no matter", async (selector) => expect(await said(yaml(db(), budget(selector)))).toEqual([]));
});

describe("what was written for a StatefulSet", () => {
  const labelled = workload({ template: { metadata: { labels: { app: "db" } }, ...pod() } });
  const service = (selector) => object("v1", "Service", "primary", { spec: { selector } });
  const running = (script) => workload({ template: pod({ command: ["sh", "-c", script] }) });
  const index = {
    name: "N",
    valueFrom: { fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" } },
  };
  const cut = `N=\${HOSTNAME##*-}`;
  const script = object("v1", "ConfigMap", "start", { data: { "start.sh": cut } });

  it.each([
    [[workload({ template: pod({}, { subdomain: "db" }) })], "a.yaml:11:7 warning Overwritten"],
    [[workload({ template: pod({}, { hostname: "db" }) })], "a.yaml:11:7 warning Overwritten"],
    [[labelled, service({ "statefulset.kubernetes.io/pod-name": "db-0" })], "Select pawl.dev/instance: db-0"],
    [[labelled, service({ app: "db", "apps.kubernetes.io/pod-index": "1" })], "Select pawl.dev/instance: db-1"],
    [[workload({ template: pod({ env: [index] }) })], "a.yaml:15:19 warning PodOrdinal"],
    [[running(cut)], "a.yaml:14:15 warning PodOrdinal"],
    [[running("[[ $(hostname) =~ -([0-9]+)$ ]]")], "PodOrdinal"],
    [[running("hostname -s | awk -F'-' '{print $NF}'")], "PodOrdinal"],
    [[running('if [ "$HOSTNAME" = "db-0" ]; then lead; fi')], "PodOrdinal"],
    [[workload({ template: pod({ envFrom: [{ configMapRef: { name: "start" } }] }) }), script], "in ConfigMap start"],
  ])("is warned of, and pointed to spec.statefulSet: %#", async (manifests, words) => {
    const messages = await said(yaml(...manifests));
    expect(messages).toEqual([expect.stringContaining(words)]);
    expect(messages[0]).toMatch(/ warning .*spec\.statefulSet/);
  });

  it("is not suspected of other Pods, or of other uses of the name", async () => {
    const others = [service({ "statefulset.kubernetes.io/pod-name": "db-0-0" }), script];
    expect(await said(yaml(running("serve --name $HOSTNAME --ip $(hostname -i | cut -d' ' -f1)"), ...others))).toEqual(
      [],
    );
  });
});

it("names a hook that has only a generateName after its content", async () => {
  const metadata = { name: undefined, generateName: "migrate-", annotations: { "argocd.argoproj.io/hook": "PreSync" } };
  const named = async (image) =>
    (await valid(yaml(object("batch/v1", "Job", "", { metadata, spec: { template: pod({ image }) } })))).objects[0];
  const [first, again, other] = [await named("a:1"), await named("a:1"), await named("a:2")];
  expect(first.body.metadata.name).toMatch(/^migrate-\w{5}$/);
  expect([again.name === first.name, other.name === first.name]).toEqual([true, false]);
});

it("refuses a wave that is no whole number", async () => {
  const inWave = (key, value) => said(yaml(workload({}, { annotations: { [key]: value } })));
  expect(await inWave("pawl.dev/wave", "-1")).toEqual([]);
  expect(await inWave("pawl.dev/wave", "first")).toEqual([expect.stringContaining("error InvalidAnnotation")]);
  expect(await inWave("argocd.argoproj.io/sync-wave", "1.5")).toEqual([
    expect.stringContaining("warning InvalidAnnotation"),
  ]);
});
