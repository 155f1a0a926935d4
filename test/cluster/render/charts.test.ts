import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { appliedDigest, ignoredPointers } from "../../../src/api/bodies/object-body.ts";
import { ManifestCache } from "../../../src/manifest/index.ts";
import { pawl, scratch } from "../../support/pawl.ts";
import { chart, chartFiles, dataTemplate, useRenderers } from "../../support/renderers.ts";
import { isBefore, onPath } from "../../support/tools.ts";
import { load, object, said, valid, workload, yaml } from "../../unit/manifest/load.ts";

useRenderers();

const settings = (...lines) => dataTemplate("ConfigMap", ...lines);
const ALL_VALUES = settings("values: {{ toJson .Values | quote }}");
const valuesOf = ({ body }) => JSON.parse(body.data.values);

/** A repository with one chart and one release of it. */
function release(templates, spec = {}, options = {}) {
  return { ...chartFiles("app", templates, options), "bus.yaml": yaml(chart({ path: "app", ...spec })) };
}

async function archive(files) {
  const entries = Object.entries(files).map(([name, text]) => {
    const body = Buffer.from(text as string);
    return { header: { name, size: body.length }, body };
  });
  return gzipSync(await packTar(entries));
}

/** Puts a helm first on PATH that notes its environment before it runs the real one. */
function watchHelm() {
  const [folder, path] = [scratch(), process.env.PATH];
  writeFileSync(join(folder, "helm"), `#!/bin/sh\nenv > "${folder}/call.$$"\nexec "${onPath("helm")}" "$@"\n`, {
    mode: 0o755,
  });
  vi.stubEnv("PATH", folder + delimiter + path);
  onTestFinished(() => void vi.stubEnv("PATH", path));
  return () => readdirSync(folder).flatMap((name) => (name === "helm" ? [] : readFileSync(join(folder, name), "utf8")));
}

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

describe.concurrent("helmCharts in a kustomization", () => {
  const templates = { "a.yaml": ALL_VALUES, "b.yaml": dataTemplate("Secret", "p: {{ randAlpha 9 | b64enc }}") };
  const files = (entry) => ({
    ...chartFiles("charts/app", templates, { values: "a: 0\nb: 0" }),
    "one.yaml": "a: 1\nc: 1",
    "two.yaml": "c: 2",
    "kustomization.yaml": yaml({
      namePrefix: "prod-",
      helmCharts: [{ name: "app", releaseName: "bus", valuesInline: { a: 3, d: 3 }, ...entry }],
    }),
  });

  it.each([
    [{ valuesFiles: ["one.yaml"] }, 'UnknownField.*Did you mean "valuesFile"'],
    [{ nameTemplate: "a" }, "UnknownField.*Use releaseName"],
    [{ valuesMerge: "marge" }, 'InvalidValue.*Did you mean "merge"'],
    [{ valuesInline: "a: 1" }, "WrongType.*a map"],
    [{ additionalValuesFiles: "two.yaml" }, "WrongType.*a list"],
    [{ includeCRDs: "true" }, "WrongType.*true or false"],
  ])("refuses the slip %j", async (entry, words) => {
    expect(await said(files(entry))).toEqual([expect.stringMatching(`^kustomization.yaml:[5-9]:\\d+ error ${words}`)]);
  });

  it.each([
    {},
    { valuesFile: "one.yaml", additionalValuesFiles: ["two.yaml"] },
    { valuesFile: "one.yaml", valuesMerge: "merge" },
    // The kustomize in an older kubectl merges these in another way.
    ...(isBefore("1.34") ? [] : [{ valuesMerge: "merge" }]),
    { valuesFile: "one.yaml", valuesMerge: "replace" },
  ])("gets the values that kustomize would give it: %j", async (entry) => {
    const folder = scratch();
    for (const [path, text] of Object.entries(files(entry))) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text as string);
    }
    // This kustomize refuses any Helm but 3, though it uses nothing that 4 has changed.
    const helm = join(folder, "helm");
    writeFileSync(helm, '#!/bin/sh\n[ "$1" = version ] && echo v3.19.0 || exec helm "$@"\n', { mode: 0o755 });
    const theirs = execFileSync("kubectl", ["kustomize", "--enable-helm", "--helm-command", helm, folder]);
    const [ours, expected] = [await valid(files(entry)), await valid({ "a.yaml": theirs })];
    expect(ours.objects[0].body).toEqual(expected.objects[0].body);
  });

  it("keeps its random values apart, through the overlay", async () => {
    const [, secret] = (await valid(files({}), { reveal: true })).objects;
    expect([secret.name, ignoredPointers(secret.body)]).toEqual(["prod-bus-app", ["/data/p"]]);
    expect(atob((await secret.generate()).data.p)).toMatch(/^[A-Za-z]{9}$/);
  });
});

describe("a value that differs between renders", () => {
  const job = `apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: migrate-{{ randAlpha 8 | lower }}\n  annotations: {helm.sh/hook: pre-upgrade}\n`;
  const files = release({
    "a.yaml": `{{ $p := randAlpha 20 }}${settings("copy: {{ $p }}", 'day: {{ now | date "2006-01-02" | quote }}')}---\n${dataTemplate("Secret", "user: YQ==")}stringData:\n  password: {{ $p }}`,
    "job.yaml": job,
  });

  it("changes no digest, and is drawn once for all that share it", async () => {
    const [planned, run] = await Promise.all([load(files), load(files, { reveal: true })]);
    expect(planned.diagnostics).toMatchObject([
      { code: "GeneratedValues", message: expect.stringContaining("stringData.password of Secret bus-app") },
    ]);
    const [config, secret, hook] = run.manifests.objects;
    expect([config, secret].map(({ body }) => ignoredPointers(body))).toEqual([
      ["/data/copy", "/data/day"],
      ["/data/password"],
    ]);
    expect(hook.name).toMatch(/^migrate-[0-9a-f]{5}$/);
    expect(planned.manifests.objects).toEqual(
      run.manifests.objects.map(({ generate: _, secrets: __, ...object }) => object),
    );
    const [realConfig, realSecret] = [await config.generate(), await secret.generate()];
    expect(realConfig.data).toEqual({
      copy: expect.stringMatching(/^[A-Za-z]{20}$/),
      day: expect.stringMatching(/^20\d\d-/),
    });
    expect(atob(realSecret.data.password)).toBe(realConfig.data.copy);
    expect(appliedDigest(realSecret)).toBe(appliedDigest(secret.body));
  });

  it("is told from the text around it, also where the chart draws it in one of its values", async () => {
    const lines = [
      'conf: "size = {{ .Values.size }}\\npassword = {{ tpl .Values.p . }}"',
      'ca: {{ (genCA "a" 1).Cert | quote }}',
    ];
    const shown = async (size) => {
      const files = release({ "a.yaml": settings(...lines) }, { values: { size, p: "{{ randAlpha 9 }}" } });
      const { manifests, diagnostics } = await load(files, { reveal: true });
      expect(diagnostics.map(({ code }) => code)).toEqual(["GeneratedValues"]);
      expect((await manifests.objects[0].generate()).data).toEqual({
        conf: expect.stringMatching(`^size = ${size}\npassword = [A-Za-z]{9}$`),
        ca: expect.stringMatching(/^-----BEGIN CERTIFICATE/),
      });
      return Object.values(manifests.releases[0].record.first);
    };
    const [[conf, ca], [larger, sameCa]] = [await shown(1), await shown(2)];
    expect([conf === larger, ca === sameCa]).toEqual([false, true]);
  });
});

describe("anybody's chart", () => {
  it("is rendered with no token, key, kubeconfig or plugin", async () => {
    const calls = watchHelm();
    for (const name of ["GITHUB_TOKEN", "SOPS_AGE_KEY", "KUBECONFIG", "HELM_PLUGINS"]) vi.stubEnv(name, "hunter2");
    const asks = settings(
      'a: {{ (lookup "v1" "Secret" "" "").items | len | quote }}',
      'b: {{ .Files.Get "../bus.yaml" | quote }}',
    );
    expect((await valid(release({ "a.yaml": asks }))).objects[0].body.data).toEqual({ a: "0", b: "" });
    expect(calls()).toEqual(Array(3).fill(expect.stringContaining("HELM_NO_PLUGINS=1")));
    expect(calls().join()).not.toContain("hunter2");
  });

  it("has no schema fetch anything, even from inside an archive", async () => {
    const requests = [];
    const server = createServer((request, response) => response.end(requests.push(request.url) && "{}"));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(0)));
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${server.address().port}/schema.json`;
    const inner = { ...chartFiles("in", {}, { name: "in" }), "in/values.schema.json": `{"\\u0024ref": "${url}"}` };
    const messages = await said({
      ...release({ "a.yaml": settings() }),
      "app/values.schema.json": JSON.stringify({ $schema: url }),
      "app/charts/in-1.0.0.tgz": await archive(inner),
    });
    expect(messages).toEqual(Array(2).fill(expect.stringContaining("notice SchemaSkipped")));
    expect(requests).toEqual([]);
  });

  it.each([
    [
      async () => ({ "app/files/a": { link: "../../../a" } }),
      "app/files/a:1:1 error HelmChart: This part of a chart is outside",
    ],
    [async () => ({ "app/files": { link: "." } }), "leads round in a circle"],
    [async () => ({ "app/charts/a.tgz": await archive({ "a/../../a": "" }) }), "a file outside its chart"],
    [async () => ({ "app/charts/a.tgz": gzipSync(Buffer.alloc(65 * 2 ** 20)) }), "over the limit of 64 MiB"],
    [async () => ({ "app/charts/a.tgz": "<html>" }), "The chart cannot be read"],
    [async () => ({ "app/templates/a.yaml": '# {{ repeat 34000000 "a" }}' }), "over the limit of 60 seconds or 32 MiB"],
    [async () => ({ "app/templates/a.yaml": "{{ until 2000000000 }}" }), "over the limit of 1 GiB of memory"],
  ])("reads nothing outside the repository, and stays within the limits: %#", async (more, words) => {
    expect(await said({ ...release({}), ...(await more()) })).toEqual([expect.stringContaining(words)]);
  });
});

it("starts no helm for what is in the cache, which shows no Secret", async () => {
  const [calls, folder] = [watchHelm(), scratch()];
  const secret = dataTemplate("Secret", "drawn: {{ randAlpha 9 | b64enc }}").concat(
    "stringData: {p: {{ .Values.p }} }",
  );
  let releases = {};
  const run = (p) =>
    valid(release({ "a.yaml": secret }, { values: { p } }), {
      cache: new ManifestCache(folder, async () => "key"),
      reveal: true,
      ground: { inventory: async () => ({ objects: {}, workloads: {}, releases }) },
    });
  const first = await run("hunter2");
  releases = { [first.releases[0].key]: first.releases[0].record };
  const [started, second] = [calls().length, await run("hunter2")];
  expect([calls().length, second.objects[0].body]).toEqual([started, first.objects[0].body]);
  expect(readFileSync(join(folder, "manifests.cache"), "latin1")).not.toContain("hunter2");
  expect(atob((await second.objects[0].generate()).data.drawn)).toMatch(/^[A-Za-z]{9}$/);
  expect((await run("other")).objects[0].body.stringData).toEqual({ p: "other" });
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
