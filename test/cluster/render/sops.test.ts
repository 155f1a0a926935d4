import { beforeAll, describe, expect, it } from "vitest";
import { appliedDigest, visibleBody } from "../../../src/api/bodies/object-body.ts";
import { ageKey, chart, chartFiles, dataTemplate, useRenderers } from "../../support/renderers.ts";
import { load, object, pod, said, valid, workload, yaml } from "../../unit/manifest/load.ts";

useRenderers();
let key: ReturnType<typeof ageKey>;
beforeAll(() => {
  key = ageKey();
});

const decoded = ({ body }) =>
  Object.fromEntries(Object.entries(body.data).map(([name, value]) => [name, atob(String(value))]));
const secret = (fields, name = "s") => yaml(object("v1", "Secret", name, fields));

/** The objects of a run, once it is clear that a plan has the same names, digests and visible fields, and no secret. */
async function decrypted(files, options = {}) {
  const [plan, run] = await Promise.all(
    [false, true].map((reveal) => valid(files, { env: key.env, reveal, ...options })),
  );
  const published = ({ objects }) => objects.map(({ name, body }) => [name, appliedDigest(body), visibleBody(body)]);
  expect(published(run)).toEqual(published(plan));
  expect(JSON.stringify([plan, published(run)])).not.toMatch(/hunter2|aHVudGVyM|ENC\[/);
  expect(run.objects.map(({ withheld }) => withheld).filter(Boolean)).toEqual([]);
  return Promise.all(run.objects.map(async (one) => ({ ...one, body: (await one.generate?.()) ?? one.body })));
}

/** Why each object is held, by name. */
async function withheld(files, env: object = key.env) {
  const { manifests, worthRetrying } = await load(files, { env, reveal: true });
  expect(worthRetrying).toBe(true);
  return Object.fromEntries(
    manifests.objects.map(({ name, withheld }) => [name, withheld && `${withheld.code}: ${withheld.why}`]),
  );
}

describe.concurrent("an encrypted manifest", () => {
  it("makes the commit invalid, at its line, if a value under data is no base64", async () => {
    const files = { "s.yaml": key.encryptData(secret({ data: { a: btoa("fine"), b: "hunter2!" } })) };
    const { manifests, diagnostics } = await load(files, { env: key.env, reveal: true });
    const line = files["s.yaml"].split("\n").findIndex((text) => text.trim().startsWith("b:")) + 1;
    expect([manifests, diagnostics]).toMatchObject([undefined, [{ code: "InvalidValue", file: "s.yaml", line }]]);
    expect(JSON.stringify(diagnostics)).not.toContain("hunter2");
  });

  it("is decrypted: several documents, comments, JSON, any kind, and however git checked it out", async () => {
    const text = `${secret({ data: { a: btoa("hunter2") } })}stringData:\n  # note\n  b: "hunter2\\nyes"\n  c: "yes"\n---\n${secret({ stringData: { d: "ünï" } }, "t")}`;
    const custom =
      "apiVersion: a.example/v1\nkind: A\nmetadata: {name: a}\nspec:\n  port: 80\n  hosts:\n    # note\n    - hunter2\n";
    const json = JSON.stringify(object("v1", "Secret", "u", { stringData: { e: "hunter2" } }));
    const [s, t, u, a] = await decrypted({
      "s.yaml": `\ufeff${key.encryptData(text).replaceAll("\n", "\r\n")}`,
      "u.json": key.encrypt("u.json", json, "--encrypted-regex", "^stringData$"),
      "a.yaml": key.encrypt("a.yaml", custom, "--encrypted-regex", "^spec$"),
    });
    expect([decoded(s), decoded(u)]).toEqual([{ a: "hunter2", b: "hunter2\nyes", c: "yes" }, { e: "hunter2" }]);
    expect([t.body.data.d, a.body.spec]).toEqual([
      Buffer.from("ünï").toString("base64"),
      { port: 80, hosts: ["hunter2"] },
    ]);
  });

  it("is held alone, with the reason, if it cannot be decrypted", async () => {
    const good = key.encryptData(secret({ stringData: { a: "hunter2" } }));
    const files = {
      "s.yaml": good,
      "t.yaml": ageKey().encryptData(secret({ stringData: { a: "hunter2" } }, "t")),
      "u.yaml": good.replace("name: s", "name: u"),
    };
    expect(await withheld(files)).toEqual({
      s: undefined,
      t: expect.stringMatching(/^NotDecrypted: sops could not decrypt t.yaml: Failed to get the data key/),
      u: "NotDecrypted: u.yaml was edited without sops, so its checksum is wrong",
    });
  });

  const hidden = workload({ template: pod({ env: [{ name: "A", value: "hunter2" }] }) });
  it.each([
    [() => key.encrypt("a.yaml", secret({})), "a.yaml:1:1 error Encrypted: A plan has no key, so apiVersion must not"],
    [() => key.encryptData(secret({ stringData: { a: 1234 } })), "a.yaml:4:5 error WrongType"],
    [
      () => key.encryptData(secret({ stringData: { a: "hunter2" } })).replace(/^sops:[\s\S]*/m, ""),
      "a.yaml:4:5 error Encrypted",
    ],
    [() => key.encrypt("a.yaml", yaml(hidden), "--encrypted-regex", "^value$"), "error HiddenValue"],
  ])("is refused where it could not work: %#", async (text, expected) => {
    expect(await said({ "a.yaml": text() })).toEqual([expect.stringContaining(expected)]);
  });
});

it.concurrent("decrypts a kustomization's resources, patches, env files and whole files", async () => {
  const binary = Buffer.from([0, 255, 254, 10]);
  const generator = { name: "g", envs: ["a.env"], files: ["store.p12", "app.yaml=app.enc.yaml"] };
  const reader = object("v1", "Pod", "p", pod({ envFrom: [{ secretRef: { name: "g" } }] }));
  const [p, g, s] = await decrypted({
    "kustomization.yaml": yaml({
      resources: ["s.yaml", "p.yaml"],
      patches: [{ path: "patch.yaml" }],
      secretGenerator: [generator],
    }),
    "p.yaml": yaml(reader),
    "s.yaml": key.encryptData(secret({ stringData: { a: "old", b: "hunter2" } })),
    "patch.yaml": key.encryptData(secret({ stringData: { a: "new hunter2" } })),
    "a.env": key.encrypt("a.env", "# note\nTOKEN=hunter2=\nEMPTY=\nPLAIN_unencrypted=seen\n"),
    "store.p12": key.encrypt("store.p12", binary),
    "app.enc.yaml": key.encrypt("app.enc.yaml", "password: hunter2\n"),
  });
  expect(decoded(s)).toEqual({ a: "new hunter2", b: "hunter2" });
  expect(decoded(g)).toEqual({
    TOKEN: "hunter2=",
    EMPTY: "",
    PLAIN_unencrypted: "seen",
    "store.p12": binary.toString("latin1"),
    "app.yaml": "password: hunter2\n",
  });
  expect(p.body.spec.containers[0].envFrom[0].secretRef.name).toBe(g.name);
});

it.concurrent("says so where a file was encrypted as binary against its name or its use", async () => {
  const binary = (name, text) => key.encrypt(name, text, "--input-type", "binary", "--output-type", "json");
  const generator = { name: "g", files: ["users.enc.json"], options: { disableNameSuffixHash: true } };
  const files = {
    "kustomization.yaml": yaml({ secretGenerator: [generator] }),
    "users.enc.json": binary("u.json", '{"a": "hunter2"}'),
  };
  expect(await withheld(files)).toEqual({ g: expect.stringContaining("users.enc.json was encrypted as binary") });
  const values = {
    ...chartFiles("app", {}),
    "bus.yaml": yaml(chart({ path: "app", valuesFiles: ["v.enc"] })),
    "v.enc": binary("v.enc", "a: hunter2"),
  };
  expect(await said(values)).toContainEqual(expect.stringMatching(/^v.enc:1:1 error Encrypted: .* as one value/));
});

describe.concurrent("an encrypted values file", () => {
  const release = (templates, values) => ({
    ...chartFiles("app", templates),
    "bus.yaml": yaml(chart({ path: "app", valuesFiles: ["secrets.yaml"] })),
    "secrets.yaml": key.encrypt("secrets.yaml", values),
  });
  const settings = (...lines) => dataTemplate("ConfigMap", ...lines);

  it("fills in whatever the chart makes of it, and hides just those fields", async () => {
    const strict = '{{ if ne (len .Values.key) 16 }}{{ fail "16 characters" }}{{ end }}';
    const templates = {
      "a.yaml": settings(
        "url: db://a:{{ .Values.p }}@db:{{ .Values.port }}",
        "sum: x{{ .Values.p | sha1sum | trunc 6 }}",
        "size: big",
      ),
      "b.yaml": strict + dataTemplate("Secret", "key: {{ .Values.key | b64enc }}"),
    };
    const files = {
      ...release(templates, "p: hunter2\nport: 5432\nkey: hunter2-hunter2!"),
      "app/values.schema.json": '{"properties": {"p": {"pattern": "^h"}}}',
    };
    const [config, login] = await decrypted(files);
    expect([config.body.data, decoded(login)]).toEqual([
      { url: "db://a:hunter2@db:5432", sum: "xf3bbbd", size: "big" },
      { key: "hunter2-hunter2!" },
    ]);
    const shown = expect.stringMatching(/^\(encrypted \w+\)$/);
    expect(visibleBody(config.body).data).toEqual({ url: shown, sum: shown, size: "big" });
  });

  it("works for helmCharts too", async () => {
    const [login] = await decrypted({
      ...chartFiles("charts/app", { "a.yaml": dataTemplate("Secret", "p: {{ .Values.p | b64enc }}") }),
      "kustomization.yaml": yaml({ helmCharts: [{ name: "app", valuesFile: "secrets.yaml" }] }),
      "secrets.yaml": key.encrypt("secrets.yaml", "p: hunter2"),
    });
    expect(decoded(login)).toEqual({ p: "hunter2" });
  });

  it.each([
    [settings("a: b"), "p: hunter2", {}, "sops could not decrypt secrets.yaml"],
    [
      settings("a: b", "{{ if .Values.more }}c: d{{ end }}"),
      "more: true",
      undefined,
      "change more of ConfigMap bus-app than planned",
    ],
    [
      `{{ if eq .Values.p "hunter2" }}{{ fail .Values.p }}{{ end }}${settings()}`,
      "p: hunter2",
      undefined,
      "ValuesRefused: Chart bus failed at app/templates/a.yaml:1: it refuses a decrypted",
    ],
  ])("holds the whole release rather than apply what was not planned: %#", async (text, values, env, words) => {
    const reasons = await withheld(release({ "a.yaml": text }, values), env);
    expect(reasons).toEqual({ "bus-app": expect.stringContaining(words) });
    expect(reasons["bus-app"]).not.toContain("hunter2");
  });
});
