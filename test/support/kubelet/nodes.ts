import { type Api, at } from "../cluster/api.ts";
import { until } from "../wait.ts";

const CAPACITY = { cpu: "1000", memory: "4Ti", pods: "5000", "ephemeral-storage": "4Ti" };

/** Registers Nodes and keeps them alive. */
export class Nodes {
  readonly #ready = new Map<string, boolean>();
  readonly #removed = new Set<string>();
  #registered = 0;

  constructor(
    readonly api: Api,
    signal: AbortSignal,
  ) {
    const heartbeat = setInterval(() => {
      for (const name of this.#ready.keys()) this.#renew(name).catch(() => {});
    }, 8000);
    signal.addEventListener("abort", () => clearInterval(heartbeat));
  }

  state(name: string): "ready" | "unready" | "removed" | "foreign" {
    if (this.#ready.has(name)) return this.#ready.get(name) ? "ready" : "unready";
    return this.#removed.has(name) ? "removed" : "foreign";
  }

  async add(name: string, labels = {}, taints = []) {
    const number = ++this.#registered;
    this.#ready.set(name, true);
    await this.api.create(at("nodes"), {
      metadata: { name, labels: { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", ...labels } },
      spec: { taints },
      status: {
        capacity: CAPACITY,
        allocatable: CAPACITY,
        conditions: conditions(true),
        addresses: [{ type: "InternalIP", address: `198.19.${number >> 8}.${number & 255}` }],
        daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
        nodeInfo: { kubeletVersion: "v1.34.0", operatingSystem: "linux", architecture: "amd64" },
      },
    });
    await this.#renew(name);
    await this.#tainted(name, false);
  }

  async remove(name: string) {
    await this.api.delete(at("nodes", "", name));
    this.#ready.delete(name);
    this.#removed.add(name);
  }

  async setReady(name: string, ready: boolean) {
    this.#ready.set(name, ready);
    await this.api.patch(`${at("nodes", "", name)}/status`, { status: { conditions: conditions(ready) } });
    await this.#tainted(name, !ready);
  }

  #tainted(name: string, wanted: boolean) {
    return until(`the node controller to notice ${name}`, async () => {
      const { taints = [] } = (await this.api.get(at("nodes", "", name))).spec;
      return taints.some(({ key }) => key === "node.kubernetes.io/not-ready") === wanted;
    });
  }

  #renew(name: string) {
    return this.api.apply({
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { namespace: "kube-node-lease", name },
      spec: {
        holderIdentity: name,
        leaseDurationSeconds: 40,
        renewTime: new Date().toISOString().replace("Z", "000Z"),
      },
    });
  }
}

function conditions(ready: boolean) {
  const now = new Date().toISOString();
  const reason = ready ? "KubeletReady" : "KubeletNotReady";
  return [{ type: "Ready", status: ready ? "True" : "False", reason, lastHeartbeatTime: now, lastTransitionTime: now }];
}
