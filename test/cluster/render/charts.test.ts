import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { pawl, scratch } from "../../support/pawl.ts";
import { chart, chartFiles, useRenderers } from "../../support/renderers.ts";
import { load, object, said, valid, workload, yaml } from "../../unit/manifest/load.ts";
import { ALL_VALUES, archive, release, settings, valuesOf } from "./one-chart.ts";

useRenderers();

describe.concurrent("a Chart", () => {
  it("is rendered with its values in order, and neither its folder nor they are read as manifests", async () => {
    const metadata = { namespace: "shop", annotations: { "pawl.dev/wave": "2", "pawl.dev/prune": "false" } };
    const spec = { path: "../charts/app", valuesFiles: ["a.yaml", "b.yaml"], values: { map: { z: 4 }, gone: null } };
    const files = {
      ...chartFiles("charts/app", { "a.yaml": ALL_VALUES }, { values: "gone: 1\nmap: {w: 1}\nlist: [1]" }),
      "prod/bus.yaml": yaml(chart(spec, metadata)),
      "prod/a.yaml": "kind: cluster\nspec: {}\nmap: {x: 2, y2: 2}\nlist: [2, 2]",
      "prod/b.yaml": Buffer.from("\ufeffmap: {y2: 3, z: 3}\r\nlist: [3]\r\n", "utf16le"),
    };
    for (const path of [".", "prod"]) {
      const { manifests, diagnostics } = await load(files, { path });
      expect(diagnostics).toEqual([]);
      expect(manifests.objects).toMatchObject([{ namespace: "shop", name: "bus-app", release: "shop/bus", wave: 2 }]);
      expect(manifests.objects[0].body.metadata.annotations).toEqual({ "pawl.dev/prune": "false" });
      expect(valuesOf(manifests.objects[0])).toEqual({
        kind: "cluster",
        spec: {},
        map: { w: 1, x: 2, y2: 3, z: 4 },
        list: [3],
      });
    }
  });

  it("is a --path that is a chart, with its defaults and its own name", async () => {
    const files = chartFiles("app", { "a.yaml": ALL_VALUES, "b.yaml": yaml(workload()) }, { values: "a: 1" });
    const { objects, workloads } = await valid(files, { path: "app", namespace: "shop" });
    expect([objects[0].name, valuesOf(objects[0]), workloads[0].release]).toEqual(["app-app", { a: 1 }, "shop/app"]);
  });

  it("has its dependencies from folders, archives and elsewhere in the repository", async () => {
    const part = (folder, name) => chartFiles(folder, { [`${"long/".repeat(25)}a.yaml`]: ALL_VALUES }, { name });
    const dependencies = yaml({
      dependencies: [
        { name: "near", version: "1.x", repository: "file://../near" },
        { name: "packed", version: "1.x", repository: "https://charts.invalid" },
      ],
    });
    const { objects } = await valid({
      ...release({}, { values: { near: { a: 1 } } }, { metadata: dependencies }),
      ...part("near", "near"),
      ...part("app/charts/inside", "inside"),
      "app/charts/packed-1.0.0.tgz": await archive(part("packed", "packed")),
    });
    expect(objects.map(({ name }) => name)).toEqual(["bus-inside", "bus-near", "bus-packed"]);
    expect(valuesOf(objects[1])).toMatchObject({ a: 1 });
  });

  it("sees the cluster's version and APIs, or says that it assumes them", async () => {
    const asks = settings(
      "v: {{ .Capabilities.KubeVersion }}",
      'has: {{ .Capabilities.APIVersions.Has "a.example/v1/A" | quote }}',
    );
    const files = release({ "a.yaml": asks.replace("KubeVersion", "KubeVersion.Minor | quote") });
    const known = { version: "v1.31.2-eks-7", apis: ["a.example/v1", "a.example/v1/A"] };
    const told = await load(files, { capabilities: async () => known });
    expect(told).toMatchObject({
      capabilities: known,
      manifests: { objects: [{ body: { data: { v: "31", has: "true" } } }] },
    });
    const untold = await load(files, { capabilities: async () => undefined });
    expect(untold.manifests.objects[0].body.data).toEqual({ v: "34", has: "false" });
    expect(untold.diagnostics).toMatchObject([{ code: "CapabilitiesAssumed" }]);
  });

  it("takes the last of a repeated key or variable, with a warning", async () => {
    const env = "env: [{name: A, value: a}, {name: B, value: b}, {name: A, value: c}]";
    const podText = `apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: a, ${env}}]}`;
    const { manifests, diagnostics } = await load(
      release({ "a.yaml": settings("a: one", "a: two"), "b.yaml": podText }),
    );
    expect(diagnostics.map(({ severity, code }) => `${severity} ${code}`)).toEqual([
      "warning DuplicateKey",
      "warning DuplicateName",
    ]);
    expect(manifests.objects[0].body.data).toEqual({ a: "two" });
    expect(manifests.objects[1].body.spec.containers[0].env.map(({ value }) => value)).toEqual(["b", "c"]);
  });

  it("is patched by an overlay, and each of its paths starts where it was written", async () => {
    const { objects } = await valid(
      {
        ...chartFiles("base/app", { "a.yaml": ALL_VALUES }),
        "base/kustomization.yaml": "resources: [bus.yaml]",
        "base/bus.yaml": yaml(chart({ path: "app", values: { a: 1 } })),
        "prod/kustomization.yaml": yaml({ namespace: "shop", resources: ["../base"], patches: [{ path: "bus.yaml" }] }),
        "prod/bus.yaml": yaml(chart({ valuesFiles: ["values.yaml"], values: { b: 2 } })),
        "prod/values.yaml": "c: 3",
      },
      { path: "prod" },
    );
    expect([objects[0].namespace, valuesOf(objects[0])]).toEqual(["shop", { a: 1, b: 2, c: 3 }]);
  });

  const schema = { "app/values.schema.json": '{"properties": {"db": {"additionalProperties": {"pattern": "^x"}}}}' };
  const deployment = `{{- if true }}\napiVersion: v1\nkind: Service\nmetadata:\n  name: a\nspec:\n  ports:\n    - port: 1\n    - port: {{ "two" }}\n{{- end }}`;
  it.each([
    [
      release({ "a.yaml": settings("a: {{ .Values.x.y }}") }),
      "app/templates/a.yaml:6:16 error HelmFailed",
      "nil pointer",
    ],
    [release({ "a.yaml": "\n{{ if }}" }), "app/templates/a.yaml:2:1 error HelmFailed", "missing value for if"],
    [
      release({
        "_a.tpl": '{{ define "a" }}\n\n{{ required "set x" .Values.x }}{{ end }}',
        "a.yaml": '{{ include "a" . }}',
      }),
      "app/templates/",
      "set x",
    ],
    [
      release({ "a.yaml": "kind: A\na: 1\n  b: 2" }),
      "app/templates/a.yaml:1:1 error HelmFailed",
      "of the template's output",
    ],
    [release({ "a.yaml": deployment }), "app/templates/a.yaml:9:7 error WrongType", "Service a: spec.ports[1].port"],
    [
      { ...release({}, { valuesFiles: ["v.yaml"] }), ...schema, "v.yaml": "a: 1\ndb:\n  password: hunter2" },
      "v.yaml:3:3 error HelmFailed",
      "'(hidden)' does not match",
    ],
    [{ ...release({}, { values: { db: { a: "b" } } }), ...schema }, "bus.yaml:9:7 error HelmFailed", "/db/a"],
    [{ ...release({}, { valuesFiles: ["v.yaml"] }), "v.yaml": "a:\n\tb: 1" }, "v.yaml:2:1 error TabIndent", ""],
    [release({}, { valuesFiles: ["gone.yaml"] }), "bus.yaml:8:7 error HelmChart", '"gone.yaml" does not exist'],
    [release({}, { path: "ap" }), "bus.yaml:6:3 error HelmChart", '"ap" does not exist'],
    [release({}, { version: "1.0.0" }), "bus.yaml:7:3 error ForeignField", ""],
    [release({}, { valueFiles: [] }), "bus.yaml:7:3 error UnknownField", 'Did you mean "valuesFiles"?'],
    [{ "a.yaml": yaml(chart({ repository: "oci://a.invalid", chart: "a", version: "1.x" })) }, "a.yaml:8:3", "exact"],
    [
      { "a.yaml": yaml(chart({ repository: "http://a.invalid", chart: "a", version: "1.0.0" })) },
      "a.yaml:6:3",
      "https",
    ],
    [
      { "a.yaml": yaml(chart({ repository: "https://a:hunter2@a.invalid", chart: "a", version: "1.0.0" })) },
      "a.yaml:6:3",
      "no credentials",
    ],
    [
      { ...release({ "a.yaml": settings() }), "twin.yaml": yaml(chart({ path: "app" })) },
      "twin.yaml:1:1 error DuplicateObject",
      "",
    ],
    [
      release({ "a.yaml": yaml(chart({ path: "." })) }),
      "app/templates/a.yaml:1:1 error HelmChart",
      "cannot declare a Chart",
    ],
    [
      release({ "a.yaml": settings("{{ randAlpha 9 }}: a") }),
      "bus.yaml:1:1 error UnsteadyChart",
      "data of ConfigMap bus-app",
    ],
    [
      release({ "a.yaml": settings().replace(".Chart.Name", "randAlpha 9 | lower") }),
      "bus.yaml:1:1 error UnsteadyChart",
      "metadata.name",
    ],
  ])("is refused at the line to mend: %#", async (files, place, words) => {
    const messages = await said(files);
    expect(messages).toEqual([expect.stringContaining(place)]);
    expect(messages[0]).toContain(words);
    expect(messages[0]).not.toContain("hunter2");
  });

  it("shares its crds/ with other releases, and may give its hooks one name", async () => {
    const definition = (scope) =>
      yaml(
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "as.a.example", {
          spec: {
            group: "a.example",
            scope,
            names: { kind: "A", plural: "as" },
            versions: [{ name: "v1", served: true, storage: true }],
          },
        }),
      );
    const job = (events) =>
      `apiVersion: batch/v1\nkind: Job\nmetadata: {name: {{ .Release.Name }}, annotations: {helm.sh/hook: ${events}}}\n`;
    const templates = {
      "a.yaml": `{{ if .Capabilities.APIVersions.Has "a.example/v1/A" }}${settings()}{{ end }}`,
      "jobs.yaml": ["pre-upgrade", "post-install", "test"].map(job).join("---\n"),
    };
    const version = (folder, version, scope) => ({
      ...chartFiles(folder, templates, { version }),
      [`${folder}/crds/a.yaml`]: definition(scope),
      [`${folder}.yaml`]: yaml(chart({ path: folder }, { name: folder })),
    });
    const { objects } = await valid({
      ...version("early", "1.9.0", "Cluster"),
      ...version("late", "1.10.0", "Namespaced"),
    });
    expect(
      objects.map(({ name, body }) => [name, body.spec?.scope ?? body.metadata.annotations?.["helm.sh/hook"]]),
    ).toEqual([
      ["early-app", undefined],
      ["late-app", undefined],
      ["as.a.example", "Namespaced"],
      ["early", "post-install"],
      ["late", "post-install"],
    ]);
  });

  it("is not misread where a random function's name is no call", async () => {
    const lines = [
      'a: {{ "randAlpha 3 }}" | quote }} {{/* now " */}}',
      "b: {{ $now := .Values.now }}{{ $now }} now",
      "c: {{ 7 | randAlpha | upper | printf `%s|%s` (uuidv4) }}",
      "d: {{ keys .Values.map | join (print ')') | quote }}",
      "e: {{ if gt (now).Year 2000 }}{{ add 1 (randInt 5 9) | quote }}{{ end }}",
    ];
    const files = release({ "a.yaml": settings(...lines) }, { values: { now: "x", map: { b: 1, a: 1 } } });
    expect((await (await valid(files, { reveal: true })).objects[0].generate()).data).toEqual({
      a: "randAlpha 3 }}",
      b: "x now",
      c: expect.stringMatching(/^[-0-9a-f]{36}\|[A-Z]{7}$/),
      d: "a41b",
      e: expect.stringMatching(/^[6-9]$/),
    });
  });

  it("warns when it renders nothing", async () => {
    expect((await said(release({}))).at(-1)).toContain("bus.yaml:1:1 warning EmptyChart");
  });
});

it("finds a chart outside the folder that is validated, and says when there is no helm", async () => {
  const cwd = scratch();
  const files = {
    ...chartFiles("charts/app", { "a.yaml": settings() }),
    "prod/a.yaml": yaml(chart({ path: "../charts/app" })),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text as string);
  }
  expect((await pawl(["validate", "prod"], { cwd })).output).toContain("Valid: 0 Workloads, 0 Operations and 1 other");
  expect((await pawl(["validate", "prod"], { cwd, env: { PATH: cwd } })).output).toContain(
    "needs helm, which is not on PATH",
  );
});
