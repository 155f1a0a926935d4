import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { Client } from "../../src/kubernetes/wire/client.ts";
import { Credentials } from "../../src/kubernetes/wire/credentials.ts";
import { sharedCluster } from "../support/cluster/index.ts";
import { configMap } from "../support/manifests/shop.ts";
import { pawl, scratch } from "../support/pawl.ts";
import { listen } from "../support/servers/listen.ts";
import { findTools } from "../support/tools.ts";

const cluster = sharedCluster();

/** The administrator's kubeconfig, changed, in a folder of its own. */
function kubeconfig(change) {
  const config = JSON.parse(readFileSync(cluster.kubeconfig, "utf8"));
  const folder = scratch();
  change(config.users[0].user, config.clusters[0].cluster, folder);
  writeFileSync(join(folder, "config"), JSON.stringify(config));
  return { folder, file: join(folder, "config") };
}

async function whoIsKubectl(file) {
  const args = ["--kubeconfig", file, "--cache-dir", scratch(), "auth", "whoami", "-o", "json"];
  return JSON.parse((await promisify(execFile)((await findTools()).kubectl, args)).stdout).status.userInfo;
}

async function whoIsPawl(file) {
  const client = new Client(new Credentials({ kubeconfig: file }));
  const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  const { body } = await client.request({ method: "POST", path, body: {} }).finally(() => client.close());
  return body.status.userInfo;
}

describe.concurrent("a kubeconfig means what it does to kubectl", () => {
  it("with impersonation", async () => {
    const as = { as: "ada", "as-uid": "7", "as-groups": ["a", "b, c"], "as-user-extra": { "x.test/why": ["1", "2"] } };
    const { file } = kubeconfig((user) => Object.assign(user, as));
    const who = await whoIsPawl(file);
    expect(who).toMatchObject({ username: "ada", uid: "7", extra: as["as-user-extra"] });
    expect(who).toEqual(await whoIsKubectl(file));
  });

  it("with a plugin that asks about the cluster", async () => {
    const { file, folder } = kubeconfig((user, server, folder) => {
      const apiVersion = "client.authentication.k8s.io/v1";
      const answer = JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token: user.token } });
      const script = `printf '%s\\n' "$KUBERNETES_EXEC_INFO" >> ${folder}/asked; echo '${answer}'`;
      user.exec = {
        apiVersion,
        command: "sh",
        args: ["-c", script],
        provideClusterInfo: true,
        interactiveMode: "Never",
      };
      delete user.token;
      writeFileSync(join(folder, "ca.pem"), atob(server["certificate-authority-data"]));
      delete server["certificate-authority-data"];
      const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "shop" } }];
      Object.assign(server, { "certificate-authority": "ca.pem", "tls-server-name": "kubernetes", extensions });
    });
    await whoIsKubectl(file);
    await whoIsPawl(file);
    const asked = readFileSync(join(folder, "asked"), "utf8")
      .trim()
      .split(/\n+/)
      .map((line) => JSON.parse(line));
    expect(asked.length).toBeGreaterThan(1);
    expect(asked.at(-1).spec.cluster.config).toEqual({ audience: "shop" });
    expect(asked.at(-1)).toEqual(asked[0]);
  });

  it("with HTTPS_PROXY", async ({ onTestFinished }) => {
    const asked = new Set();
    const { port } = new URL(cluster.api.credentials.server);
    const tunnel = createServer().on("connect", (request, socket) => {
      asked.add(request.url);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(Number(port), "127.0.0.1"), socket, () => {});
    });
    const proxy = await listen(tunnel);
    onTestFinished(() => proxy.close());
    const { file, folder } = kubeconfig((_, server) => {
      Object.assign(server, { server: "https://cluster.invalid:6443", "tls-server-name": "kubernetes" });
    });
    writeFileSync(join(folder, "a.yaml"), configMap("proxied"));
    const env = { HTTPS_PROXY: `http://127.0.0.1:${proxy.port}` };
    const { code, output } = await pawl(["plan", "--kubeconfig", file, "--name", "proxied"], { cwd: folder, env });
    expect({ code, output }).toEqual({ code: 0, output: expect.stringContaining("1 to create") });
    expect([...asked]).toEqual(["cluster.invalid:6443"]);
  });
});

describe.concurrent("the command loads the library that a rare kubeconfig needs", () => {
  async function planWith(change) {
    const { file, folder } = kubeconfig(change);
    writeFileSync(join(folder, "a.yaml"), configMap("rare"));
    return (await pawl(["plan", "--kubeconfig", file, "--name", "rare"], { cwd: folder })).output;
  }

  it("for a SOCKS proxy", async ({ onTestFinished }) => {
    const { port } = new URL(cluster.api.credentials.server);
    let tunnels = 0;
    const socks = createTcpServer(async (socket) => {
      for (const answer of [
        [5, 0],
        [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
      ]) {
        await once(socket, "data");
        socket.write(Buffer.from(answer));
      }
      tunnels++;
      pipeline(socket, connect(Number(port), "127.0.0.1"), socket, () => {});
    });
    const proxy = await listen(socks);
    onTestFinished(() => proxy.close());
    const proxied = (_, server) =>
      Object.assign(server, { "proxy-url": `socks5://127.0.0.1:${proxy.port}`, "tls-server-name": "kubernetes" });
    expect(await planWith(proxied)).toContain("1 to create");
    expect(tunnels).toBeGreaterThan(0);
  });

  it("for a provider that picks its token out of a command's output", async () => {
    const output = await planWith((user, _, folder) => {
      writeFileSync(join(folder, "answer.json"), JSON.stringify({ token: user.token, expiry: "2100-01-01" }));
      const keys = { "token-key": "{.token}", "expiry-key": "{.expiry}" };
      const config = { "cmd-path": "cat", "cmd-args": join(folder, "answer.json"), ...keys };
      Object.assign(user, { token: undefined, "auth-provider": { name: "gcp", config } });
    });
    expect(output).toContain("1 to create");
  });
});
