import type { Change } from "../api/action.ts";
import type { Cluster, ClusterIdentity, Lease, Outcome, Progress } from "../api/cluster.ts";
import type { Desired } from "../api/desired.ts";
import type { Inventory } from "../api/inventory.ts";
import { objectsAt, stringAt } from "../api/json.ts";
import { NO_OBJECTS } from "../api/objects.ts";
import type { ClusterView, ObservedNode, Suspension } from "../api/observed.ts";
import type { Blueprint } from "../api/record.ts";
import { Model } from "./model.ts";
import { type Behaviour, type ModelState, stateOf } from "./state.ts";

const ZONES = ["east", "west", "north"];

export function modelNode(name: string, labels: ObservedNode["labels"] = {}): ObservedNode {
  const allocatable = { cpu: "16", memory: "64Gi" };
  return {
    name,
    labels: { "kubernetes.io/hostname": name, ...labels },
    taints: [],
    ready: true,
    cordoned: false,
    allocatable,
  };
}

/** Three nodes in three zones, and a default storage class that can expand. */
export function emptyCluster(now: number): ModelState {
  const nodes = ZONES.map((zone, index) => modelNode(`node-${index + 1}`, { "topology.kubernetes.io/zone": zone }));
  const storageClasses = [{ name: "standard", expandable: true, isDefault: true }];
  const view = { workloads: {}, objects: NO_OBJECTS, volumeSnapshots: {}, canResize: true, suspensions: [] };
  return stateOf({ ...view, nodes, storageClasses }, now, "model");
}

/** How a bad image is shown without a registry: one whose name contains `broken` cannot be pulled. */
export function brokenImage(blueprint: Blueprint | undefined): string | undefined {
  const images = objectsAt(blueprint?.template, "spec", "containers").map((container) => stringAt(container, "image"));
  return images.some((image) => image?.includes("broken")) ? "ImagePullBackOff" : undefined;
}

export interface ModelOptions {
  readonly source: string;
  readonly state?: ModelState;
  readonly behaviour?: Behaviour;
}

/** The model behind the cluster port, for `--simulate`, the demo and tests of the engine. */
export class ModelCluster implements Cluster {
  readonly state: ModelState;
  private readonly model: Model;
  private readonly source: string;

  constructor({ source, state, behaviour }: ModelOptions) {
    this.source = source;
    this.state = state ?? emptyCluster(Date.now());
    this.model = new Model(
      this.state,
      behaviour ?? { podProblem: (_id, _name, _pod, blueprint) => brokenImage(blueprint) },
      source,
    );
  }

  now(): number {
    return this.state.now;
  }

  async identify(): Promise<ClusterIdentity> {
    return { id: `model-${this.source}`, description: "a simulated cluster" };
  }

  async observe(desired: Desired): Promise<ClusterView> {
    return this.model.observe(desired);
  }

  async perform(change: Change): Promise<Outcome> {
    return this.model.perform([change])[0] ?? { status: "failed", output: "it was not performed" };
  }

  /** The model validates nothing, so it refuses nothing. */
  async dryRun(): Promise<Outcome> {
    return { status: "done" };
  }

  /** With nothing left to happen, the clock jumps. */
  async waitForChange(until: number, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted || this.model.tick()) return;
    if (Number.isFinite(until)) this.state.now = Math.max(this.state.now, until);
    else await new Promise((resolve) => signal?.addEventListener("abort", resolve, { once: true }));
  }

  async acquire(): Promise<Lease> {
    return { lost: new AbortController().signal, release: async () => {} };
  }

  async readProgress(): Promise<Progress | undefined> {
    return this.state.progress;
  }

  async readInventory(): Promise<Inventory | undefined> {
    return this.state.objects.inventory;
  }

  async writeProgress(progress: Progress): Promise<void> {
    this.state.progress = progress;
  }

  async readNotifications(): Promise<string | undefined> {
    return this.state.notifications;
  }

  async writeNotifications(text: string): Promise<void> {
    this.state.notifications = text;
  }

  async suspend(suspension: Suspension): Promise<void> {
    this.state.suspensions = [
      ...this.state.suspensions.filter(({ workload }) => workload !== suspension.workload),
      suspension,
    ];
  }

  async resume(workload: string | undefined): Promise<readonly Suspension[]> {
    const lifted = this.state.suspensions.filter((one) => workload === undefined || one.workload === workload);
    this.state.suspensions = this.state.suspensions.filter((one) => !lifted.includes(one));
    return lifted;
  }

  async announce(): Promise<void> {}

  async close(): Promise<void> {}
}
