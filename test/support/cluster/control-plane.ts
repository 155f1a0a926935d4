import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Daemon, freePorts, startDaemon } from "../daemon.ts";
import type { Tools } from "../tools.ts";
import { Api, at, type Credentials } from "./api.ts";

export interface ControlPlane {
  api: Api;
  stopApiServer(): Promise<void>;
  startApiServer(): Promise<void>;
  stop(): Promise<void>;
}

export function writeKubeconfig(path: string, { server, ca, token }: Credentials): string {
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster: { server, "certificate-authority-data": Buffer.from(ca).toString("base64") } }],
    users: [{ name: "test", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
  return path;
}

/** Makes the API server reach Nodes and Pods only by HTTP CONNECT on `tunnel.sock`, and dial no address itself. */
export function tunnelFlag(dir: string): string {
  const connection = { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: join(dir, "tunnel.sock") } } };
  const config = {
    apiVersion: "apiserver.k8s.io/v1beta1",
    kind: "EgressSelectorConfiguration",
    egressSelections: [{ name: "cluster", connection }],
  };
  writeFileSync(join(dir, "egress.json"), JSON.stringify(config));
  return `--egress-selector-config-file=${join(dir, "egress.json")}`;
}

// A request is logged before it is served, so whoever has seen the answer finds it in the log.
const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["ResponseStarted", "ResponseComplete"],
  rules: [{ level: "None", users: ["harness", "system:apiserver", "system:anonymous"] }, { level: "Metadata" }],
};

/**
 * Starts etcd, kube-apiserver, the controller manager and the scheduler on loopback, with their files in `dir`:
 * `kubeconfig` (the user "admin"), `harness.json` (credentials that the audit log leaves out), `etcd.url`,
 * `audit.log` and `*.log`.
 */
export async function startControlPlane(
  tools: Tools,
  dir: string,
  apiServerFlags: string[],
  controllerFlags: string[] = [],
): Promise<ControlPlane> {
  const daemons: Daemon[] = [];
  const start = (program: string, args: string[]) => {
    // These heaps are small, and collecting them as often as Go would takes a fifth of the servers' time.
    const env = { GOGC: "400", ...process.env };
    daemons.push(startDaemon(tools[program], args, join(dir, `${program}.log`), env));
    return daemons.at(-1);
  };
  const stop = async () => void (await Promise.all(daemons.map((daemon) => daemon.stop())));
  const file = (name: string, content: string) => {
    writeFileSync(join(dir, name), content, { mode: 0o600 });
    return join(dir, name);
  };

  const [etcd, etcdPeer, server] = (await freePorts(3)).map((port) => `127.0.0.1:${port}`);
  const tokens = { harness: randomUUID(), admin: randomUUID() };
  const users = Object.entries(tokens).map(([user, token]) => `${token},${user},${user},system:masters\n`);
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signingKey = file("service-accounts.key", privateKey.export({ type: "sec1", format: "pem" }).toString());
  const certificate = join(dir, "apiserver.crt");
  const credentials = (token: string) => ({
    server: `https://${server}`,
    ca: readFileSync(certificate, "utf8"),
    token,
  });

  let apiServer: Daemon;
  const startApiServer = async () => {
    apiServer = start("kube-apiserver", [
      `--etcd-servers=http://${etcd}`,
      `--cert-dir=${dir}`,
      "--bind-address=127.0.0.1",
      `--secure-port=${server.split(":")[1]}`,
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      "--authorization-mode=RBAC",
      `--token-auth-file=${file("tokens.csv", users.join(""))}`,
      "--service-account-issuer=https://kubernetes.default.svc",
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      "--service-cluster-ip-range=10.96.0.0/16",
      "--kubelet-preferred-address-types=InternalIP",
      `--audit-policy-file=${file("audit-policy.json", JSON.stringify(AUDIT_POLICY))}`,
      `--audit-log-path=${join(dir, "audit.log")}`,
      "--audit-log-maxsize=10000",
      "--profiling=false",
      ...apiServerFlags,
    ]);
    await apiServer.ready(() => new Api(credentials(tokens.harness)).request("GET", "/readyz"));
  };

  try {
    await start("etcd", [
      `--data-dir=${join(dir, "etcd")}`,
      `--listen-client-urls=http://${etcd}`,
      `--advertise-client-urls=http://${etcd}`,
      `--listen-peer-urls=http://${etcdPeer}`,
      `--initial-advertise-peer-urls=http://${etcdPeer}`,
      `--initial-cluster=default=http://${etcdPeer}`,
      "--unsafe-no-fsync",
    ]).ready(async () => (await fetch(`http://${etcd}/health`)).ok);
    await startApiServer();

    const api = new Api(credentials(tokens.harness));
    file("harness.json", JSON.stringify(api.credentials));
    file("etcd.url", `http://${etcd}`);
    writeKubeconfig(join(dir, "kubeconfig"), credentials(tokens.admin));
    const common = [
      `--kubeconfig=${writeKubeconfig(join(dir, "harness.kubeconfig"), api.credentials)}`,
      "--leader-elect=false",
      "--secure-port=0",
      "--kube-api-qps=1000",
      "--kube-api-burst=2000",
    ];
    start("kube-scheduler", common);
    await start("kube-controller-manager", [
      ...common,
      `--root-ca-file=${certificate}`,
      `--service-account-private-key-file=${signingKey}`,
      `--flex-volume-plugin-dir=${join(dir, "flex")}`,
      "--pvclaimbinder-sync-period=2s",
      ...controllerFlags,
    ]).ready(() => api.get(at("serviceaccounts", "default", "default")));
    return { api, startApiServer, stopApiServer: () => apiServer.stop(), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
