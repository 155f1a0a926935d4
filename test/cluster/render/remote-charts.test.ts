import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { pawl, scratch } from "../../support/pawl.ts";
import { chart, chartFiles, dataTemplate, useRenderers } from "../../support/renderers.ts";
import { LOGIN, startChartRepository, startRegistry } from "../../support/servers/chart-servers.ts";
import { announceSkip, onPath } from "../../support/tools.ts";
import { load, said, valid, yaml } from "../../unit/manifest/load.ts";

const hasRegistry = onPath("docker-registry") !== undefined;
if (!hasRegistry) announceSkip("the tests of remote charts", "They need Debian's docker-registry on PATH.");

describe.skipIf(!hasRegistry)("a remote chart", () => {
  useRenderers();
  const [work, published] = [scratch("work"), scratch("published")];
  const templates = { "a.yaml": dataTemplate("ConfigMap", "version: v{{ .Chart.Version }}") };
  const versions = ({ objects }) => Object.fromEntries(objects.map(({ name, body }) => [name, body.data.version]));
  let repository: Awaited<ReturnType<typeof startChartRepository>>;
  let registry: Awaited<ReturnType<typeof startRegistry>>;
  let env: Record<string, string>;
  let manifestDigest: string;

  const helm = async (...args: string[]) => {
    const { stdout, stderr } = await promisify(execFile)("helm", args, { cwd: work, env });
    return stdout + stderr;
  };
  const write = (files) => {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(work, path)), { recursive: true });
      writeFileSync(join(work, path), String(text));
    }
  };
  const publish = async (name: string, version: string) => {
    write(chartFiles(name, templates, { name, version }));
    await helm("package", name, "--destination", published);
    await helm("repo", "index", published);
  };
  const remote = (from: string, more = {}) => {
    const [address, name] = from === "registry" ? [`oci://${registry.host}/team`, "queue"] : [repository.url, "app"];
    return { "bus.yaml": yaml(chart({ repository: address, chart: name, version: "1.0.0", ...more })) };
  };

  beforeAll(async () => {
    [repository, registry] = await Promise.all([startChartRepository(published), startRegistry()]);
    env = { PATH: process.env.PATH, HOME: scratch("home"), SSL_CERT_FILE: repository.certificate };
    for (const name of ["app", "queue"]) await publish(name, "1.0.0");
    const login = ["--username", LOGIN.user, "--password", LOGIN.password];
    await helm("repo", "add", "team", repository.url, ...login);
    await helm("registry", "login", "--plain-http", registry.host, ...login);
    const pushed = await helm(
      "push",
      "--plain-http",
      join(published, "queue-1.0.0.tgz"),
      `oci://${registry.host}/team`,
    );
    [manifestDigest] = /sha256:\w+/.exec(pushed);
  });
  afterAll(() => [repository, registry].forEach((server) => void server?.stop()));

  it.each(["repository", "registry"])(
    "comes from a %s with Helm's own login, and is held to its digest",
    async (from) => {
      const archive = readFileSync(join(published, "app-1.0.0.tgz"));
      const digest =
        from === "registry" ? manifestDigest : `sha256:${createHash("sha256").update(archive).digest("hex")}`;
      expect(Object.values(versions(await valid(remote(from, { digest }), { env })))).toEqual(["v1.0.0"]);
      const refusal = (code, words = "") => [
        expect.stringMatching(new RegExp(`^bus.yaml:6:3 error ${code}.*${words}`)),
      ];
      expect(await said(remote(from, { digest: `sha256:${"0".repeat(64)}` }), { env })).toEqual(
        refusal("WrongDigest", digest),
      );
      expect(await said(remote(from, { version: "9.0.0" }), { env })).toEqual(refusal("DownloadFailed", "9.0.0"));
      expect(await said(remote(from), { env: { ...env, HOME: scratch() } })).toEqual(
        refusal("DownloadFailed", "(401|credential)"),
      );
    },
  );

  it("is a dependency at the version of the lock, which must be up to date", async () => {
    const dependencies = [
      { name: "app", version: ">=1.0.0 <2.0.0", repository: repository.url, condition: "app.on", tags: ["a"] },
      {
        name: "app",
        version: "1.x",
        repository: repository.url,
        alias: "twin",
        "import-values": [{ parent: "b", child: "a" }],
      },
    ];
    const parent = chartFiles("parent", {}, { name: "parent", metadata: yaml({ dependencies }) });
    write(parent);
    await helm("dependency", "update", "parent");
    await publish("app", "1.1.0");
    const fromRegistry = { name: "queue", version: "1.0.0", repository: `oci://${registry.host}/team` };
    const files = {
      ...parent,
      "parent/Chart.lock": readFileSync(join(work, "parent/Chart.lock")),
      ...chartFiles("other", {}, { name: "other", metadata: yaml({ dependencies: [fromRegistry] }) }),
      "a.yaml": yaml(chart({ path: "parent" }), chart({ path: "other" }, { name: "b" })),
    };
    expect(versions(await valid(files, { env }))).toEqual({
      "bus-app": "v1.0.0",
      "bus-twin": "v1.0.0",
      "b-queue": "v1.0.0",
    });
    const raised = { ...files, "parent/Chart.yaml": parent["parent/Chart.yaml"].replace(">=1.0.0", ">=1.1.0") };
    expect((await said(raised, { env }))[0]).toContain(
      "parent/Chart.yaml:5:5 error HelmChart: Chart.lock is missing or out of date",
    );
  });

  it("is listed in helmCharts", async () => {
    const helmCharts = [{ name: "app", repo: repository.url, version: "1.0.0", releaseName: "k" }];
    expect(versions(await valid({ "kustomization.yaml": yaml({ helmCharts }) }, { env }))).toEqual({
      "k-app": "v1.0.0",
    });
  });

  it("is kept in --cache-dir, where a command with no login finds it", async () => {
    write({ "site/pawl/bus.yaml": remote("repository")["bus.yaml"] });
    const [cwd, cache] = [join(work, "site"), ["--cache-dir", scratch("cache")]];
    const noLogin = { cwd, env: { ...env, HOME: scratch() } };
    expect((await pawl(["validate", "pawl", ...cache], noLogin)).output).toContain("DownloadFailed");
    expect(await pawl(["validate", "pawl", ...cache], { cwd, env })).toMatchObject({ code: 0 });
    expect(await pawl(["validate", "pawl", ...cache], noLogin)).toMatchObject({ code: 0 });
    expect(await pawl(["validate", "pawl"], noLogin)).toMatchObject({ code: 1 });
  });

  it("outlasts an outage in the cache; with none, or a damaged one, the commit is invalid for now", async () => {
    const options = { env, downloads: scratch() };
    const before = await valid(remote("repository"), options);
    repository.stop();
    expect(await valid(remote("repository"), options)).toEqual(before);
    for (const name of readdirSync(options.downloads)) writeFileSync(join(options.downloads, name), "cut short");
    expect(await load(remote("repository"), options)).toEqual({
      diagnostics: [expect.objectContaining({ code: "DownloadFailed" })],
      worthRetrying: true,
    });
  });
});
