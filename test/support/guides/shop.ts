import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { at, until } from "../cluster/index.ts";
import { TestRepository } from "../git.ts";
import { scratch, startPawl } from "../pawl.ts";
import { chartFiles } from "../renderers.ts";
import { LOGIN, startChartRepository } from "../servers/chart-servers.ts";
import { serveGit } from "../servers/git-server.ts";
import { MEMBERS, startEtcd } from "./etcd.ts";
import { Terminal } from "./terminal.ts";

export const PASSWORD = "correct-horse-battery";

const TEMPLATE = `{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  root: {{ .Values.rootPassword | b64enc | default (dig "data" "root" (randAlphaNum 16 | b64enc) $live) }}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {clusterIP: None, selector: {app: db}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: {{ .Values.replicaCount }}
  serviceName: db
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
      containers:
        - name: etcd
          image: {{ .Values.image }}
          envFrom: [{secretRef: {name: db}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
`;

/** Serves the chart, and lets the terminal's Helm log in there. */
async function publishChart(terminal: Terminal, onFinished) {
  const folder = scratch("charts");
  const values = 'replicaCount: 1\nimage: etcd:3.5.20\nrootPassword: ""\n';
  for (const [name, text] of Object.entries(chartFiles("etcd", { "all.yaml": TEMPLATE }, { name: "etcd", values }))) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const { url, certificate, stop } = await startChartRepository(folder);
  onFinished(stop);
  terminal.env.SSL_CERT_FILE = certificate;
  terminal.names["https://charts.example.com"] = url;
  await terminal.run(`helm package ${folder}/etcd -d ${folder} && helm repo index ${folder} --url ${url}
    helm repo add example ${url} --username ${LOGIN.user} --password ${LOGIN.password}`);
}

/**
 * Where the guides begin: Helm has installed three members of etcd as the release `shop/db`, with `db-0` as the leader on
 * `node-1`, and the terminal is in an empty clone.
 */
export async function shop(cluster, { expect, onTestFinished: onFinished }) {
  const [terminal, etcd] = [await Terminal.open(expect), await startEtcd(onFinished)];
  const [namespace, state] = [await cluster.namespace("shop"), await cluster.namespace("state")];
  const repository = new TestRepository();
  const forge = await serveGit(repository.root);
  onFinished(() => forge.close().then(() => repository.remove()));
  const remote = `${forge.url}/origin.git`;
  Object.assign(terminal.env, { KUBECONFIG: cluster.kubeconfig, PAWL_STATE_NAMESPACE: state });
  Object.assign(terminal.names, {
    shop: namespace,
    "pawl-system": state,
    "https://git.example.com/databases.git": remote,
  });

  /** The members that fail etcd's check of health, and so fail that of the whole cluster too. */
  const unwell = new Set();
  await cluster.serveHooks(namespace, ({ pod, command }) => {
    if (!command) return { status: 503 };
    const fails = command.includes("health") && (command.includes("--cluster") ? unwell.size > 0 : unwell.has(pod));
    return fails ? { exitCode: 1, stderr: "context deadline exceeded" } : etcd.exec(pod, command);
  });
  await publishChart(terminal, onFinished);
  await terminal.run(`git -C ${repository.bare} config http.receivepack true
    git clone ${remote} databases && cd databases
    helm install db example/etcd -n shop --set replicaCount=3,image=etcd:3.5.20,rootPassword=${PASSWORD}`);
  for (const [index, name] of MEMBERS.entries())
    terminal.names[`node-${index + 1}`] = (await cluster.podReady(namespace, name)).spec.nodeName;
  await etcd.makeLeader("db-0");

  const push = (message) => terminal.run(`git add --all && git commit -m '${message}' && git push`);
  const path = (resource: string, name = "") => at(resource, namespace, name);
  const pods = () => cluster.api.list(path("pods"));
  // Tests poll these. Running git each time would block this process, which also answers the hooks.
  const tip = (branch) => readFileSync(join(repository.bare, "refs/heads", branch), "utf8").trim();
  const statuses = {};
  const status = () => (statuses[tip("pawl-status")] ??= JSON.parse(repository.file("pawl-status", "status.json")));
  const daemons = [];
  onFinished(() => daemons.map(({ child }) => child.kill("SIGKILL")));
  const isRead = () => status().commit === tip("main");
  return {
    api: cluster.api,
    namespace,
    state,
    repository,
    terminal,
    etcd,
    unwell,
    push,
    path,
    status,
    get: (resource: string, name: string) => cluster.api.get(path(resource, name)),
    uids: async () => (await pods()).map(({ metadata }) => metadata.uid),
    images: async () => (await pods()).map(({ spec }) => spec.containers[0].image),
    polled: () => until("pawl to read the commit", isRead),
    converged: () => until("pawl to converge", () => isRead() && status().phase === "Converged"),
    /** As the first guide leaves it, without the time that trying every profile takes. */
    async adopt() {
      await terminal.run(`pawl adopt --release shop/db --repository https://charts.example.com --no-profile
        echo '  profile: etcd' >> db/db-workload.yaml`);
      await push("Gate db");
      await terminal.run(`pawl reconcile --repo ${remote} && kubectl -n shop delete secret -l owner=helm`);
    },
    /** Stands for the daemon's Pod, since Pods have no containers here. */
    async startDaemon(kubeconfig = cluster.kubeconfig) {
      const env = { ...terminal.env, KUBECONFIG: kubeconfig };
      daemons.push(await startPawl(["run", "--listen", "0", "--poll", "1s", "--repo", repository.bare], { env }));
    },
    stopDaemon: () => Promise.all(daemons.map(({ child, result }) => child.kill() && result)),
  };
}
