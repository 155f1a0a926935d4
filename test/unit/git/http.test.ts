import { inspect } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { maskCredentials } from "../../../src/git/index.ts";
import { proxyFor } from "../../../src/git/request.ts";
import { git } from "../../support/git.ts";
import { issueCertificate, serveGit, serveProxy } from "../../support/servers/git-server.ts";
import { contents, repository, served, setting } from "./fixture.ts";

describe("tokens", () => {
  it("takes one from the URL, PAWL_GIT_TOKEN, or GITHUB_TOKEN on GitHub's own server", async () => {
    const { origin, open, url, server } = await served({ token: "s3cr/t" });
    const commit = origin.commit({ a: "1" });
    for (const repo of [
      await open(url.replace("//", "//me:s3cr%2Ft@")),
      await open(url, { PAWL_GIT_TOKEN: "s3cr/t\n", GITHUB_TOKEN: "other", GITHUB_SERVER_URL: server.url }),
      await open(url, { GITHUB_TOKEN: "s3cr/t", GITHUB_SERVER_URL: server.url }),
    ]) {
      expect(await repo.tip("main")).toBe(commit);
      expect(repo.location).toBe(url);
    }
  });

  it("keeps GITHUB_TOKEN from any other host", async () => {
    const { open, url, server } = await served({ token: "secret" });
    const repo = await open(url, { GITHUB_TOKEN: "secret" });
    await expect(repo.tip("main")).rejects.toThrow(`not allowed to read ${url} (HTTP 401): set PAWL_GIT_TOKEN`);
    expect(server.requests.map((request) => request.authorization)).toEqual([undefined]);
  });

  it("follows a redirect, and leaves the token behind when the host changes", async () => {
    const { origin, open, url, server } = await served({ token: "secret" });
    const commit = origin.commit({ a: "1" });
    const elsewhere = await serveGit(origin.root);
    onTestFinished(elsewhere.close);
    server.intercept = (request, response) => {
      const [, name, rest] = /^\/(renamed|away)(.*)/.exec(request.url ?? "") ?? [];
      const base = name === "away" ? `${elsewhere.url}/origin.git` : url;
      return Boolean(name && response.writeHead(301, { location: base + rest }).end());
    };
    for (const name of ["renamed", "away"]) {
      const repo = await open(`${server.url}/${name}`, { PAWL_GIT_TOKEN: "secret" });
      expect(await contents(await repo.tree(commit))).toEqual({ a: "1" });
    }
    expect(new Set(elsewhere.requests.map((request) => request.authorization))).toEqual(new Set([undefined]));
  });

  it("shows none in an error, even when the server repeats it", async () => {
    const { open, url, server } = await served();
    server.intercept = (request, response) =>
      Boolean(
        response.writeHead(403, { "content-type": "text/plain" }).end(`hunter2 ${request.headers.authorization}`),
      );
    const error = await (await open(url.replace("//", "//me:hunter2@"))).tip("main").catch((caught) => caught);
    expect(error.message).toBe(
      `not allowed to read ${url} (HTTP 403: *** Basic ***): check the credentials in its URL`,
    );
    expect(inspect(error, { depth: null })).not.toContain("hunter2");
    expect(maskCredentials("at https://ghp_x@example.com/a@b")).toBe("at https://***@example.com/a@b");
  });

  it("says when a token may read and not write", async () => {
    const { origin, open, url } = await served({ token: "write", readOnlyToken: "read" });
    origin.commit({ a: "1" });
    const repo = await open(url, { PAWL_GIT_TOKEN: "read" });
    await expect(repo.updateBranch("status", setting("a", "1"))).rejects.toThrow(
      `not allowed to write to ${url} (HTTP 403: Write access not granted.): check the token in PAWL_GIT_TOKEN`,
    );
  });
});

describe("the route", () => {
  it.each(["http", "https"])("goes through a proxy over %s", async (scheme) => {
    const { caFile, tls } = issueCertificate(repository().origin.root);
    const { origin, open, url } = await served(scheme === "https" ? { tls } : {});
    const commit = origin.commit({ a: "1" });
    const proxy = await serveProxy();
    onTestFinished(proxy.close);
    const env = (login: string) => ({ [`${scheme}_proxy`]: `http://${login}@${proxy.host}`, PAWL_GIT_CA_FILE: caFile });

    await (await open(url, { ...env("user:secret"), NO_PROXY: "127.0.0.1" })).tip("main");
    await expect((await open(url, env("user:wrong"))).tip("main")).rejects.toThrow("wants other credentials");
    expect(proxy.targets).toEqual([]);
    expect(await contents(await (await open(url, env("user:secret"))).tree(commit))).toEqual({ a: "1" });
    expect(proxy.targets).toContain(new URL(url).host);
  });

  it("trusts a private CA only when told to", async () => {
    const { caFile, tls } = issueCertificate(repository().origin.root);
    const { origin, open, url } = await served({ tls });
    const commit = origin.commit({ a: "1" });
    await expect((await open()).tip("main")).rejects.toThrow("For a private CA, set PAWL_GIT_CA_FILE");
    await expect((await open(url, { GIT_SSL_CAINFO: `${caFile}x` })).tip("main")).rejects.toThrow(
      "that GIT_SSL_CAINFO names",
    );
    expect(await (await open(url, { GIT_SSL_CAINFO: caFile })).tip("main")).toBe(commit);
  });

  it.each([
    ["example.com", false],
    ["a, .example.com", false],
    ["git.example.com:443", false],
    ["*", false],
    ["ample.com", true],
    ["git.example.com:8443", true],
    ["", true],
  ])("with NO_PROXY=%j uses the proxy: %s", (NO_PROXY, used) => {
    expect(proxyFor(new URL("https://git.example.com/x"), { HTTPS_PROXY: "proxy:3128", NO_PROXY }) !== undefined).toBe(
      used,
    );
  });
});

describe("a read that fails", () => {
  it("names a wrong branch, a wrong URL, a SHA-256 repository and a server that is down", async () => {
    const { origin, open, url, server } = await served();
    const tip = async (location: string, branch = "main") => (await open(location)).tip(branch);
    await expect(tip(url)).rejects.toThrow('has no branch "main"; it has no commits yet');
    origin.commit({ a: "1" });
    await expect(tip(url, "mai")).rejects.toThrow(`${url} has no branch "mai"; it has main`);
    await expect(tip(url, "a..b")).rejects.toThrow("not a valid name");
    await expect(tip(`${server.url}/other.git`)).rejects.toThrow("no repository at");
    git(origin.root, "init", "--bare", "--object-format=sha256", "new.git");
    await expect(tip(`${server.url}/new.git`)).rejects.toThrow("uses SHA-256");
    await expect(tip(`${origin.root}/new.git`)).rejects.toThrow("uses SHA-256");

    server.intercept = (_, response) =>
      Boolean(response.writeHead(200, { "content-type": "text/html" }).end("Sign in"));
    await expect(tip(url)).rejects.toThrow("does not answer like a git repository");
    server.intercept = (_, response) => Boolean(response.destroy());
    await expect(tip(url)).rejects.toThrow(`cannot reach ${url}: socket hang up`);
  });

  it("never takes a short answer for a missing branch or a smaller tree", async () => {
    const { origin, open, server } = await served();
    const commit = origin.commit({ a: "1", b: "2" });
    const repo = await open();
    for (const keep of [0, 0.5, 0.98]) {
      server.alter = (body, request) => (request.method === "POST" ? body.subarray(0, body.length * keep) : body);
      await expect(repo.readBranch("main")).rejects.toThrow("cut short");
      await expect(repo.tree(commit)).rejects.toThrow("cut short");
    }
    server.alter = () => Buffer.from("001e# service=git-upload-pack\n0000");
    await expect(repo.readBranch("main")).rejects.toThrow("cut short");
    server.alter = (body) =>
      body.includes("PACK") ? body.fill(7, body.indexOf("PACK") + 40, body.indexOf("PACK") + 44) : body;
    await expect(repo.tree(commit)).rejects.toMatchObject({ problem: "damaged" });
    server.alter = undefined;
    expect(await contents(await repo.tree(commit))).toEqual({ a: "1", b: "2" });
  });

  it("is tried again when the fault passes", async () => {
    const { origin, open, server } = await served();
    const commit = origin.commit({ a: "1" });
    server.intercept = (_, response) => server.requests.length === 1 && Boolean(response.writeHead(503).end());
    expect(await (await open()).tip("main")).toBe(commit);
  });
});

it("reads a repository whose HEAD names a branch that was never pushed", async () => {
  const { origin, open } = await served();
  const commit = origin.commit({ a: "1" });
  git(origin.bare, "symbolic-ref", "HEAD", "refs/heads/master");
  for (const repo of [await open(), await open(origin.bare)]) {
    expect(await repo.defaultBranch()).toBe("main");
    expect(await contents(await repo.tree(commit))).toEqual({ a: "1" });
  }
});

it("polls one branch without listing the others", async () => {
  const { origin, open, server } = await served();
  origin.commit({ a: "1" });
  for (let n = 0; n < 20; n++) git(origin.bare, "branch", `topic-${n}`, "main");
  await (await open()).tip("main");
  expect(server.requests.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(400);
});
