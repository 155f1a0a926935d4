// One Node: containerd and a kubelet, in mount and host name namespaces of their own.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Api, at, isReady } from "../cluster/api.ts";
import { startDaemon } from "../daemon.ts";

import { BUSYBOX, loadImageOn, SANDBOX_IMAGE } from "./images.ts";
import { API_ADDRESS, GATEWAY } from "./layout.ts";

// A kubelet writes these to the whole machine unless it finds them set already.
const KERNEL_SETTINGS = {
  "vm/overcommit_memory": 1,
  "vm/panic_on_oom": 0,
  "kernel/panic": 10,
  "kernel/panic_on_oops": 1,
  "kernel/keys/root_maxkeys": 1_000_000,
  "kernel/keys/root_maxbytes": 25_000_000,
};

const { dir, tools, cgroup, cniPlugins, node } = JSON.parse(process.argv[2]);
const home = join(dir, "nodes", node.name);
const containerdSocket = join(home, "containerd.sock");
const api = new Api(JSON.parse(readFileSync(join(dir, "harness.json"), "utf8")));

const run = (program: string, ...args: string[]) => execFileSync(program, args, { stdio: "inherit" });

function file(name: string, content: string | object): string {
  const path = join(home, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  return path;
}

function shieldHost() {
  for (const folder of ["/run", "/var/lib", "/var/log"]) run("mount", "-t", "tmpfs", "tmpfs", folder);
  for (const [name, value] of Object.entries(KERNEL_SETTINGS)) {
    const path = `/proc/sys/${name}`;
    if (existsSync(path)) run("mount", "--bind", file(`sysctl/${name}`, `${value}\n`), path);
  }
  run("mount", "--make-rshared", "/");
}

async function startContainerd() {
  const routes = [{ dst: `${API_ADDRESS}/32`, gw: GATEWAY }];
  const ipam = { type: "host-local", subnet: "10.88.0.0/16", ...node.podAddresses, gateway: GATEWAY, routes };
  file("cni/pods.conflist", { cniVersion: "0.4.0", name: "pods", plugins: [{ type: "bridge", bridge: "pods", ipam }] });
  const config = `version = 2
root = "${home}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "${containerdSocket}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${SANDBOX_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "${cniPlugins}"
conf_dir = "${home}/cni"
`;
  const daemon = startDaemon("containerd", ["--config", file("containerd.toml", config)], join(home, "containerd.log"));
  await daemon.ready(() => existsSync(containerdSocket));
  await loadImageOn(home, BUSYBOX);
}

async function startKubelet() {
  const config = {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    containerRuntimeEndpoint: `unix://${containerdSocket}`,
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
    cgroupDriver: "cgroupfs",
    cgroupRoot: `/${cgroup}-${node.name}`,
    address: node.address,
    healthzPort: 0,
    clusterDNS: [GATEWAY],
    clusterDomain: "cluster.local",
    resolvConf: "",
    failSwapOn: false,
    makeIPTablesUtilChains: false,
    oomScoreAdj: Number(readFileSync("/proc/self/oom_score_adj", "utf8")),
    volumePluginDir: join(home, "plugins"),
    evictionHard: { "memory.available": "10Mi" },
    // An image that is collected could never be pulled again.
    imageGCHighThresholdPercent: 100,
    nodeStatusUpdateFrequency: "2s",
    featureGates: { KubeletCrashLoopBackOffMax: true },
    crashLoopBackOff: { maxContainerRestartPeriod: "2s" },
  };
  const flags = [
    `--config=${file("kubelet.json", config)}`,
    `--kubeconfig=${join(dir, "harness.kubeconfig")}`,
    `--root-dir=${join(home, "kubelet")}`,
    `--hostname-override=${node.name}`,
    `--node-ip=${node.address}`,
  ];
  const daemon = startDaemon(tools.kubelet, flags, join(home, "kubelet.log"));
  await daemon.ready(async () => isReady(await api.get(at("nodes", "", node.name))));
}

shieldHost();

await startContainerd();
await startKubelet();
