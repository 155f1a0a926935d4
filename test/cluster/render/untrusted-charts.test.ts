import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { chartFiles, useRenderers } from "../../support/renderers.ts";
import { said, valid } from "../../unit/manifest/load.ts";
import { archive, release, settings, watchHelm } from "./one-chart.ts";

useRenderers();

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
