import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { appliedDigest, ignoredPointers } from "../../../src/api/bodies/object-body.ts";
import { ManifestCache } from "../../../src/manifest/index.ts";
import { scratch } from "../../support/pawl.ts";
import { dataTemplate, useRenderers } from "../../support/renderers.ts";
import { load, valid } from "../../unit/manifest/load.ts";
import { release, settings, watchHelm } from "./one-chart.ts";

useRenderers();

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
