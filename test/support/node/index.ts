import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

import { at, isReady } from "../cluster/api.ts";
import { startControlPlane, tunnelFlag } from "../cluster/control-plane.ts";
import { TestCluster } from "../cluster/index.ts";
import { startStorage } from "../cluster/storage.ts";
import { startDaemon } from "../daemon.ts";
import { findTools, KUBERNETES, MissingTools, onPath } from "../tools.ts";
import { until } from "../wait.ts";
import { commandFor, nodesOf } from "./layout.ts";
import { relay } from "./relay.ts";

const SYSTEM_PROGRAMS = ["containerd", "ctr", "runc", "busybox", "ip", "unshare"];
const CNI_FOLDERS = ["/usr/lib/cni", "/opt/cni/bin"];
const CGROUPS = "/sys/fs/cgroup";

/** The cluster with a real kubelet that the files in test/containers share. */
export function containerCluster(): TestCluster {
  return new TestCluster(process.env.TEST_CONTAINERS_DIR);
}

/**
 * A control plane on loopback and Nodes with containerd and a kubelet each. Their network has no way out;
 * two Unix sockets connect it with the API server.
 */
export async function startContainerCluster({ nodeCount = 1 } = {}) {
  if (process.getuid?.() !== 0) throw new MissingTools("A kubelet needs root.");
  const cniPlugins = CNI_FOLDERS.find((folder) => existsSync(join(folder, "bridge")));
  const missing = [...SYSTEM_PROGRAMS.filter((program) => !onPath(program)), ...(cniPlugins ? [] : ["CNI plugins"])];
  if (missing.length > 0) throw new MissingTools(`Not installed: ${missing.join(", ")}.`);
  const programs = [...KUBERNETES.programs, "kubelet", "etcdctl"];
  const tools = { ...(await findTools({ ...KUBERNETES, programs })), busybox: onPath("busybox") };

  const dir = mkdtempSync(join(tmpdir(), "pawl-containers-"));
  const running = new AbortController();
  const cleanups: (() => unknown)[] = [() => rmSync(dir, { recursive: true, force: true })];
  const stop = async () => {
    running.abort();
    while (cleanups.length > 0) await cleanups.pop()();
  };
  try {
    const { api, stop: stopPlane } = await startControlPlane(tools, dir, [tunnelFlag(dir)]);
    cleanups.push(stopPlane);
    await startStorage(api, join(dir, "volumes"), running.signal);
    const port = Number(new URL(api.credentials.server).port);
    await relay({ path: join(dir, "apiserver.sock"), signal: running.signal }, { host: "127.0.0.1", port });

    const cgroup = basename(dir);
    const nodes = nodesOf(nodeCount);
    cleanups.push(...nodes.map(({ name }) => createCgroup(`${cgroup}-${name}`)));
    const network = startNetwork(dir, { dir, tools, cgroup, cniPlugins, nodes });
    cleanups.push(network.stop);
    const isOpen = (node) => isReady(node) && !node.spec.taints;
    await network.ready(async () => (await api.list(at("nodes"))).filter(isOpen).length === nodeCount);
    return Object.assign(new TestCluster(dir), { tools, stop });
  } catch (error) {
    await stop();
    throw error;
  }
}

function startNetwork(dir: string, settings: object) {
  const namespaces = ["--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"];
  // The shell stays as process 1, to reap the orphans that container runtimes leave.
  const init = ["sh", "-c", '"$@"; exit', "sh"];
  const args = [...namespaces, ...init, ...commandFor("network.ts", settings)];
  return startDaemon("unshare", args, join(dir, "network.log"), { PATH: process.env.PATH });
}

/** A cgroup for all of a Node's Pods, in each hierarchy. Returns what removes it. */
function createCgroup(name: string) {
  const unified = existsSync(join(CGROUPS, "cgroup.controllers"));
  const hierarchies = unified ? [CGROUPS] : readdirSync(CGROUPS).map((controller) => join(CGROUPS, controller));
  for (const hierarchy of hierarchies) {
    mkdirSync(join(hierarchy, name), { recursive: true });
    for (const setting of basename(hierarchy) === "cpuset" ? ["cpuset.cpus", "cpuset.mems"] : []) {
      writeFileSync(join(hierarchy, name, setting), readFileSync(join(hierarchy, setting)));
    }
  }
  // By default all Pods together would weigh as much as one busy process, and starve beside the tests.
  for (const [setting, weight] of [
    [`cpu/${name}/cpu.shares`, "4096"],
    [`${name}/cpu.weight`, "400"],
  ]) {
    const path = join(CGROUPS, setting);
    if (existsSync(path)) writeFileSync(path, weight);
  }
  const remove = (path: string) => {
    if (!existsSync(path)) return true;
    for (const entry of readdirSync(path, { withFileTypes: true }))
      if (entry.isDirectory()) remove(join(path, entry.name));
    rmdirSync(path);
    return true;
  };
  return () => until("the containers to end", () => hierarchies.every((hierarchy) => remove(join(hierarchy, name))));
}
