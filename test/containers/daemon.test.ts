import { execFile, execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it } from "vitest";
import { at, isReady, until } from "../support/cluster/index.ts";
import { initDaemon } from "../support/daemon-manifests.ts";
import { git, TestRepository } from "../support/git.ts";
import { loadImage } from "../support/node/images.ts";
import { containerCluster } from "../support/node/index.ts";
import { relay } from "../support/node/relay.ts";
import { builtCommand, ROOT } from "../support/pawl.ts";
import { chart, chartFiles, useRenderers } from "../support/renderers.ts";
import { serveGit, serveSsh } from "../support/servers/git-server.ts";
import { gating } from "../support/sites/helm-site.ts";
import { findTools, RENDERERS } from "../support/tools.ts";

useRenderers();
const cluster = containerCluster();
const IMAGE = "localhost/pawl:test";
/** Where Pods reach this machine's loopback. */
const HOST = "10.96.0.1";

/** The last stage of the Dockerfile, with this machine's Node in place of its base. */
beforeAll(async () => {
  const dockerfile = readFileSync(join(ROOT, "examples/daemon/Dockerfile"), "utf8");
  const line = (instruction) => new RegExp(`^${instruction} (.*)`, "m").exec(dockerfile)[1];
  const [dist, { helm }] = [dirname(await builtCommand()), await findTools(RENDERERS)];
  await loadImage(cluster.dir, {
    names: [IMAGE],
    debian: ["libstdc++6", .../--no-install-recommends (.*) \\/.exec(dockerfile)[1].split(" ")],
    files: { "etc/passwd": "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n" },
    fill(root) {
      cpSync(process.execPath, join(root, "usr/local/bin/node"), { dereference: true });
      cpSync(helm, join(root, "usr/local/bin/helm"), { dereference: true });
      cpSync(dist, join(root, "pawl/dist"), { recursive: true });
    },
    config: { User: line("USER"), Entrypoint: JSON.parse(line("ENTRYPOINT")), Cmd: JSON.parse(line("CMD")) },
  });
});

const TEMPLATES = {
  "secret.yaml":
    "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ randAlphaNum 16 | quote }} }}",
  "server.yaml": `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: db, image: "{{ .Values.image }}", envFrom: [{secretRef: {name: db}}]}]
`,
};
const release = (image) => JSON.stringify(chart({ path: "chart", values: { image } }, { name: "db" }));

const TRANSPORTS = {
  async https(repo, onFinished) {
    const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=git -addext subjectAltName=IP:${HOST} -keyout key -out cert`;
    execFileSync("openssl", request.split(" "), { cwd: repo.root, stdio: "pipe" });
    const tls = { key: readFileSync(join(repo.root, "key")), cert: readFileSync(join(repo.root, "cert")) };
    const server = await serveGit(repo.root, { token: "token", tls });
    onFinished(server.close);
    const secrets = {
      pawl: { PAWL_GIT_TOKEN: "token", PAWL_GIT_CA_FILE: "/etc/pawl/ca.pem" },
      "pawl-files": { "ca.pem": String(tls.cert) },
    };
    return { served: server.url, port: 8443, origin: `https://${HOST}:8443/origin.git`, secrets };
  },
  async ssh(repo, onFinished) {
    const server = await serveSsh(repo.root);
    onFinished(server.close);
    const text = (name) => readFileSync(join(repo.root, name), "utf8");
    const secrets = { "pawl-files": { "ssh-key": text("user"), known_hosts: `${HOST} ${text("host.pub")}` } };
    return { served: server.url, port: 22, origin: `root@${HOST}:${repo.bare}`, secrets };
  },
};

describe.concurrent("the daemon that pawl init --daemon writes", () => {
  it.for(Object.keys(TRANSPORTS))(
    "runs as a Pod over %s, with only its own Roles",
    async (transport, { onTestFinished }) => {
      const [repo, closing] = [new TestRepository(), new AbortController()];
      const [namespace, state] = await Promise.all([cluster.namespace("shop"), cluster.namespace("daemon")]);
      onTestFinished(async ({ task }) => {
        if (task.result.state === "fail") {
          const logs = ["--kubeconfig", cluster.kubeconfig, "-n", state, "logs", "-l", "app.kubernetes.io/name=pawl"];
          console.log((await promisify(execFile)("kubectl", logs)).stdout);
        }
        await Promise.all([namespace, state].map((name) => cluster.api.delete(at("namespaces", "", name))));
        closing.abort();
        repo.remove();
      });
      const { served, port, origin, secrets } = await TRANSPORTS[transport](repo, onTestFinished);
      const socket = { path: join(cluster.dir, `git-${port}.sock`), signal: closing.signal };
      await relay(socket, { host: "127.0.0.1", port: Number(new URL(served).port) });
      const hooks = { healthy: { exec: { command: ["sh", "-c", 'test -n "$password"'] } } };
      repo.commit({
        ...chartFiles("apps/chart", TEMPLATES),
        "apps/release.yaml": release("busybox:1.36"),
        "apps/workload.yaml": JSON.stringify(gating({ hooks })),
      });

      git(repo.work, "remote", "set-url", "origin", origin);
      git(repo.work, "remote", "set-url", "--push", "origin", repo.bare);
      const flags = ["--kubeconfig", cluster.kubeconfig, "--namespace", namespace, "--state-namespace", state];
      const { access, deployment } = await initDaemon(repo.work, [...flags, "--path", "apps", "--image", IMAGE]);
      const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
      await cluster.api.patch(at("namespaces", "", state), { metadata: { labels } });
      for (const [name, data] of Object.entries({ ...secrets, pawl: { ...secrets.pawl, PAWL_POLL: "1s" } }))
        await cluster.api.create(at("secrets", state), { metadata: { name }, stringData: data });
      for (const object of [...access, ...deployment]) await cluster.api.apply(object);
      await until("both daemons", async () => (await cluster.api.list(at("pods", state))).filter(isReady).length === 2);

      const status = () => JSON.parse(repo.file("pawl-status", "status.json"));
      const ends = (commit, phase) =>
        until(`${commit} to be ${phase}`, () => status().commit === commit && status().phase === phase);
      await ends(repo.tip("main"), "Converged");
      const watcher = await cluster.watch(namespace);
      await ends(repo.commit({ "apps/release.yaml": release("busybox:1.37") }), "Converged");
      await watcher.stop();
      expect([watcher.restarts("db"), watcher.mostDown("db")]).toEqual([["db-1", "db-0"], 1]);

      const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "db" } };
      await ends(repo.commit({ "apps/account.yaml": JSON.stringify(account) }), "Stalled");
      expect(status().stalls[0].message).toContain('Add the rule {apiGroups: [""], resources: [serviceaccounts]');
    },
  );
});
