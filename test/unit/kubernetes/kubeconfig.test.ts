import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { connect } from "../../../src/kubernetes/index.ts";
import { Credentials } from "../../../src/kubernetes/wire/credentials.ts";
import { loadKubeconfig } from "../../../src/kubernetes/wire/kubeconfig.ts";
import { environmentProxy } from "../../../src/kubernetes/wire/proxy.ts";
import { scratch } from "../../support/pawl.ts";

afterEach(() => vi.unstubAllEnvs());

function file(content, name = "config", folder = scratch()) {
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return join(folder, name);
}

const config = (name, { server = `https://${name}.invalid`, user = {} } = {}) => ({
  clusters: [{ name: "cluster", cluster: { server } }],
  users: [{ name: "user", user }],
  contexts: [{ name, context: { cluster: "cluster", user: "user" } }],
  "current-context": name,
});

test("with no kubeconfig, no address is guessed", () => {
  vi.stubEnv("HOME", scratch()).stubEnv("KUBECONFIG", "").stubEnv("KUBERNETES_SERVICE_HOST", "");
  expect(() => loadKubeconfig({})).toThrow(/^No kubeconfig was found/);
  expect(() => loadKubeconfig({ kubeconfig: join(scratch(), "absent") })).toThrow(/absent does not exist/);
});

test.each([
  ["https://api.example.com", "", true],
  ["https://api.example.com", "example.com", false],
  ["https://example.com", ".example.com", true],
  ["https://notexample.com", "example.com", true],
  ["https://api.example.com:6443", "other, *.example.com:6443", false],
  ["https://api.example.com", "api.example.com:6443", true],
  ["https://10.96.0.1", "10.0.0.0/8", false],
  ["https://11.96.0.1", "10.0.0.0/8,0.1,11.0.0.0/99", true],
  ["https://[fd00::1]:6443", "fd00::/8", false],
  ["https://127.0.0.1:6443", "", false],
  ["https://localhost", "", false],
  ["https://api.example.com", "*", false],
  ["http://api.example.com", "", false],
])("HTTPS_PROXY for %s, with NO_PROXY=%s: %s", (server, NO_PROXY, proxied) => {
  const proxy = environmentProxy(new URL(server), { HTTPS_PROXY: "proxy.invalid:3128", NO_PROXY });
  expect(proxy).toBe(proxied ? "http://proxy.invalid:3128" : undefined);
});

test("groups with nobody to impersonate are refused, and not passed over", () => {
  const kubeconfig = file(config("one", { user: { "as-groups": ["viewers"] } }));
  expect(() => loadKubeconfig({ kubeconfig })).toThrow('which need "as"');
});

test("of several files the first wins, and a missing one is skipped", () => {
  vi.stubEnv("KUBECONFIG", [join(scratch(), "absent"), file(config("one")), file(config("two"))].join(delimiter));
  expect(loadKubeconfig({}).getCurrentContext()).toBe("one");
  expect(loadKubeconfig({ context: "two" }).getCurrentCluster().server).toBe("https://one.invalid");
  expect(() => loadKubeconfig({ context: "three" })).toThrow(
    /no context "three". Pass --context with one of: one, two/,
  );
});

test.each([
  ["users:\n- user: {token: hunter2\n  - x", /config:\d+ is not valid YAML\.$/],
  ["- a list", /is not a kubeconfig/],
  ["", /has no current context/],
  [{ ...config("one"), clusters: [] }, /has no cluster "cluster"/],
  [{ ...config("one"), users: [] }, /has no user "user"/],
  [config("one", { server: "one.invalid" }), /is not an https:\/\/ or http:\/\/ URL/],
])("a bad kubeconfig is explained: %#", (content, message) => {
  expect(() => loadKubeconfig({ kubeconfig: file(content) })).toThrow(message);
});

test("a token file is found beside the kubeconfig", async () => {
  const folder = scratch();
  file("token\n", "token", folder);
  const credentials = new Credentials({
    kubeconfig: file(config("one", { user: { tokenFile: "token" } }), "config", folder),
  });
  expect((await credentials.get()).headers).toEqual({ Authorization: "Bearer token" });
});

test("a server that is no cluster, one that hangs up, and a bad name each give one message", async ({
  onTestFinished,
}) => {
  let answer = (response) => response.end("<html>");
  const server = createServer((_, response) => answer(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const kubeconfig = file(config("one", { server: `http://127.0.0.1:${server.address().port}` }));
  const options = { kubeconfig, source: "default", stateNamespace: "pawl-system", watch: false };
  await expect(connect(options)).rejects.toThrow(/^Cannot use the cluster at .*is not JSON$/);
  answer = (response) => response.destroy();
  await expect(connect(options)).rejects.toThrow(/^Cannot reach the cluster at http:.*\(context "one"\): /);
  await expect(connect({ ...options, source: "My Name" })).rejects.toThrow(/^--name is "My Name"/);
});
