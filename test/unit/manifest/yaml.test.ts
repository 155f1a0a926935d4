import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readYaml } from "../../../src/manifest/read/yaml.ts";
import { claim, load, object, operation, pod, said, valid, workload, yaml } from "./load.ts";
import { SCALARS, STRUCTURES } from "./scalars.ts";

const HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
const CLEAN = `${HEAD}data:\n  text: |\n    één\n    two\n`;

it.each([...SCALARS, ...STRUCTURES])("reads %s as kubectl does", (text, value) => {
  expect(readYaml("a.yaml", `value: ${text}`).documents[0].value).toEqual({ value });
});

it.each(
  Object.entries({
    CRLF: CLEAN.replaceAll("\n", "\r\n"),
    CR: CLEAN.replaceAll("\n", "\r"),
    BOM: `\ufeff${CLEAN}`,
    "UTF-16LE": Buffer.from(`\ufeff${CLEAN}`, "utf16le"),
    "UTF-16BE": Buffer.from(`\ufeff${CLEAN}`, "utf16le").swap16(),
    "UTF-16 with no BOM": Buffer.from(CLEAN, "utf16le"),
    "empty documents": `---\n# nothing\n---\n${CLEAN}...\n---\n`,
    "a directive": `%YAML 1.1\n---\n${CLEAN}`,
    "JSON with tabs": JSON.stringify(object("v1", "ConfigMap", "a", { data: { text: "één\ntwo\n" } }), null, "\t"),
  }),
)("gives the same object for %s", async (_, content) => {
  const { objects } = await valid({ "a.yaml": content });
  expect(objects.map(({ body }) => body)).toEqual([object("v1", "ConfigMap", "a", { data: { text: "één\ntwo\n" } })]);
});

const laughs = Array.from({ length: 12 }, (_, i) => `l${i + 1}: &l${i + 1} [${Array(9).fill(`*l${i}`)}]\n`).join("");
const tower = Array.from(
  { length: 5 },
  (_, i) => `t${i + 1}: &t${i + 1} ${"[".repeat(90)}*t${i}${"]".repeat(90)}\n`,
).join("");

it.each([
  ["a tab", `${HEAD}data:\n\ta: b\n`, "a.yaml:6:1 error TabIndent"],
  ["a duplicate key", `${HEAD}  name: b\n`, "a.yaml:5:3 error DuplicateKey"],
  ["keys that read the same", `${HEAD}data: {yes: a, on: b}\n`, "a.yaml:5:16 error DuplicateKey"],
  ["a missing ---", HEAD + HEAD, 'a.yaml:5:1 error DuplicateKey: The key "apiVersion" is repeated. Put a line of ---'],
  ["a conflict", `${HEAD}<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> b\n`, "a.yaml:5:1 error MergeConflict"],
  ["a template value", `${HEAD}data:\n  a: {{ .Values.a }}\n`, "a.yaml:6:6 error Template"],
  ["a template block", `{{- if .Values.a }}\n${HEAD}{{- end }}\n`, "error Template"],
  ["SOPS", "kind: ENC[AES256_GCM,data:a,iv:b,tag:c,type:str]\nsops: {mac: x}\n", "a.yaml:1:1 error Encrypted"],
  ["git-crypt", "\0GITCRYPT\0abc", "a.yaml error Encrypted"],
  ["LFS", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "a.yaml:1:1 error LfsPointer"],
  ["Latin-1", Buffer.from(CLEAN, "latin1"), "a.yaml:7:5 error NotText"],
  ["zeroed content", Buffer.alloc(64), "error NotText"],
  ["an alias in its anchor", `${HEAD}data: &a {b: *a}\n`, "a.yaml:5:14 error CircularAlias"],
  ["an alias bomb", `${HEAD}l0: &l0 x\n${laughs}`, "error TooManyAliases"],
  [
    "a long text aliased often",
    `${HEAD}a: &a ${"x".repeat(2 ** 20)}\nb: [${Array(70).fill("*a")}]\n`,
    "error TooManyAliases",
  ],
  ["deep nesting", `${HEAD}data: ${"[".repeat(100_000)}`, "error TooDeep"],
  ["deep nesting by aliases", `${HEAD}t0: &t0 x\n${tower}`, "error TooDeep"],
  ["a huge file", Buffer.alloc(2 ** 25 + 1, "#"), "a.yaml error FileTooLarge"],
  ["infinity", `${HEAD}data: {a: .inf}\n`, "a.yaml:5:11 error InvalidYaml"],
  [
    "a misspelt apiVersion",
    HEAD.replace("apiV", "apiv"),
    'a.yaml:1:1 error UnknownField: The manifest has no field "apiversion". Did you mean "apiVersion"?',
  ],
  ["a lost head", "metadata: {name: a}\ndata: {}\n", 'a.yaml:1:1 error MissingField: The manifest needs "apiVersion"'],
  [
    "a stray ---",
    `${HEAD}---\ndata: {a: b}\n`,
    'a.yaml:6:1 error MissingField: The manifest needs "apiVersion". Check for a stray ---',
  ],
  [
    "no spaces after colons",
    "apiVersion:v1\nkind:ConfigMap\n",
    "error WrongType: A manifest must be a map. Put a colon and a space",
  ],
  ["a no-break space", HEAD.replace(": ", ":\u00a0"), "a.yaml:1:1 error InvalidYaml: The line has a no-break space"],
  ["a code fence", `\`\`\`yaml\n${HEAD}\`\`\`\n`, "a.yaml:1:1 error InvalidYaml: The line is a Markdown code fence"],
  ["a bare list", JSON.stringify([object("v1", "ConfigMap", "a")]), "a.yaml:1:1 error WrongType"],
])("names the cause for %s", async (_, content, expected) => {
  expect((await said({ "a.yaml": content }))[0]).toContain(expected);
});

it("takes an anchor used a thousand times, and a map of 20,000 keys", async () => {
  const entries = Array.from({ length: 20_000 }, (_, i) => `  k${i}: ${i < 1000 ? "*a" : "v"}\n`);
  const { objects } = await valid(`${HEAD}data:\n  first: &a x\n${entries.join("")}`);
  expect(Object.keys(objects[0].body.data)).toHaveLength(20_001);
  expect(objects[0].body.data.k999).toBe("x");
});

it("keeps __proto__ as a key", async () => {
  const { objects } = await valid(`${HEAD}data: {__proto__: a, constructor: b}\n`);
  expect(Object.entries(objects[0].body.data)).toEqual([
    ["__proto__", "a"],
    ["constructor", "b"],
  ]);
});

it("reports the errors of every document and file at once", async () => {
  const lines = await said({
    "a.yaml": `${HEAD}data: [\n---\n${HEAD}dta: {}\n`,
    "b.yaml": yaml(workload({ replica: 1 })),
  });
  expect(lines.map((line) => line.split(": ")[0])).toEqual([
    "a.yaml:6:1 error InvalidYaml",
    "a.yaml:11:1 error UnknownField",
    "b.yaml:11:3 error UnknownField",
  ]);
});

describe("a Secret's text", () => {
  const head = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n";
  const values = [
    "*hunter2",
    "!hunter2",
    "&hunter2 [",
    '"hunter2\\q"',
    '"hunter2',
    "@hunter2",
    "a: hunter2",
    "'a'hunter2",
    "|hunter2",
    "[hunter2]",
    "!!int hunter2",
    "{{hunter2}}",
  ];
  it.each([
    ...values.map((value) => `stringData:\n  password: ${value}\n`),
    "data:\n  password: hunter2!\n",
    "stringData:\nhunter2: x\n",
    "stringData:\n  hunter2: 1\n",
    "stringData:\n  hunter2: a\n  hunter2: b\n",
    "stringData: hunter2\n",
  ])("is not quoted for %j", async (rest) => {
    const lines = await said(head + rest);
    expect(lines[0]).toMatch(/^a\.yaml:\d+:\d+ error/);
    expect(lines.join()).not.toContain("hunter2");
  });
});

describe("fuzzed", () => {
  const hook = { exec: { command: ["x"] }, until: { http: { port: 80 } }, values: { a: "leader" } };
  const documents = [
    workload({
      template: pod({ volumeMounts: [{ name: "data", mountPath: "/d" }], resources: { limits: { cpu: 1 } } }),
      volumeClaimTemplates: [claim("data")],
      pools: [
        {
          name: "a",
          ordinals: ["1-5"],
          template: pod(),
          placement: { spreads: [{ name: "e", nodeSelector: { a: "b" } }] },
        },
      ],
      roles: ["leader"],
      offlineInstances: ["db-9"],
      dependsOn: [],
      hooks: { role: { exec: { command: ["x"] }, output: "a" }, join: hook },
      rollout: { rules: [{ path: "template.spec", strategy: "Progressive" }] },
    }),
    operation({ type: "VerticalScaling", resources: { limits: { cpu: 2 } }, after: ["a"] }),
    operation({ type: "RebuildInstance", instances: ["db-1"], fromBackup: [{ volume: "data", snapshot: "s" }] }, "b"),
    object("v1", "Service", "s", { spec: { ports: [{ port: 80 }] } }),
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "as.a.example", {
      spec: {
        group: "a.example",
        scope: "Cluster",
        names: { kind: "A", plural: "as" },
        versions: [
          {
            name: "v1",
            served: true,
            storage: true,
            schema: {
              openAPIV3Schema: { type: "object", required: ["n"], properties: { n: { type: "integer", minimum: 0 } } },
            },
          },
        ],
      },
    }),
    object("a.example/v1", "A", "a", { n: 1 }),
  ];
  const text = yaml(...documents);
  const settles = async (content, unknownFields) => {
    for (const line of await said({ "a.yaml": content }, { unknownFields })) expect(line).not.toContain("undefined ");
  };
  const mode = fc.constantFrom("error", "server");

  it("starts from a valid file", async () => expect((await load(text)).diagnostics).toEqual([]));

  it("damaged text gives manifests or errors, never an exception", async () => {
    const pieces = fc.constantFrom(
      ..."\n\t :-[]{}&*!|>'\"#%@,?\0",
      "",
      "---\n",
      "<<: ",
      "&a ",
      "*a",
      "? ",
      "!!map ",
      "\n  ",
    );
    const edits = fc.array(fc.tuple(fc.nat(text.length), fc.nat(12), pieces), { minLength: 1, maxLength: 4 });
    const splice = (old, [at, length, piece]) => old.slice(0, at) + piece + old.slice(at + length);
    await fc.assert(
      fc.asyncProperty(edits, mode, (list, m) => settles(list.reduce(splice, text), m)),
      { seed: 1, numRuns: 300 },
    );
  });

  it("a wrong value anywhere gives manifests or errors, never an exception", async () => {
    const pathsOf = (value, path = []) =>
      Object.entries(typeof value === "object" ? value : {}).flatMap(([key, child]) => [
        [...path, key],
        ...pathsOf(child, [...path, key]),
      ]);
    const values = fc.constantFrom(
      null,
      undefined,
      "",
      "x",
      "constructor",
      -1,
      1.5,
      2n ** 60n,
      true,
      [],
      [null],
      [[]],
      {},
      { x: null },
    );
    const paths = fc.constantFrom(...pathsOf(documents));
    const property = fc.asyncProperty(paths, values, mode, (path, value, m) => {
      const copy = structuredClone(documents);
      path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = value;
      return settles(yaml(...copy), m);
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });
});
