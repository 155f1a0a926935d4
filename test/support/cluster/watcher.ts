import { until } from "../wait.ts";
import { type Api, at, isReady } from "./api.ts";

const RESOURCES = ["pods", "statefulsets", "persistentvolumeclaims"] as const;
type Resource = (typeof RESOURCES)[number];

export interface Seen {
  resource: Resource;
  type: "ADDED" | "MODIFIED" | "DELETED";
  name: string;
  /** It was there before the watcher started. */
  initial: boolean;
  object;
}

export const instanceOf = ({ metadata }) => metadata.labels?.["pawl.dev/instance"] ?? metadata.name;

/** The Pods of a user's StatefulSet count as the Workload's that has its name. */
export const workloadOf = ({ metadata: { labels = {} } }) =>
  labels["pawl.dev/workload"] ?? labels["statefulset.kubernetes.io/pod-name"]?.replace(/-\d+$/, "");

/** Records what really happens in a namespace, whatever pawl says about it. Call `stop` or `sync` before asking. */
export class Watcher {
  readonly #seen: Seen[] = [];
  readonly #running = new AbortController();
  #started = false;
  #gap = false;

  private constructor(
    readonly api: Api,
    readonly namespace: string,
  ) {}

  static async start(api: Api, namespace: string): Promise<Watcher> {
    const watcher = new Watcher(api, namespace);
    await Promise.all(RESOURCES.map((resource) => watcher.#follow(resource)));
    watcher.#started = true;
    return watcher;
  }

  /** In the order in which the API server stored them. */
  get events(): Seen[] {
    if (this.#gap) throw new Error("A watch expired, so the watcher may have missed events");
    const version = ({ object }: Seen) => Number(object.metadata.resourceVersion);
    return this.#seen.toSorted((a, b) => Number(b.initial) - Number(a.initial) || version(a) - version(b));
  }

  /** Waits until everything that has happened so far is recorded. */
  async sync(): Promise<this> {
    for (const resource of RESOURCES) {
      await until(`the watcher to catch up on ${resource}`, async () => {
        const items = await this.api.list(at(resource, this.namespace));
        const known = this.#current(resource);
        const isKnown = ({ metadata }) =>
          known.get(metadata.name)?.metadata.resourceVersion === metadata.resourceVersion;
        return items.length === known.size && items.every(isKnown);
      });
    }
    return this;
  }

  async stop(): Promise<this> {
    try {
      return await this.sync();
    } finally {
      this.#running.abort();
    }
  }

  /**
   * The most instances that were down together. An instance counts once it has been Ready. One that is gone for
   * good stops counting when its StatefulSet is scaled down or deleted; one that comes back counts all along.
   */
  mostDown(workload?: string): number {
    const events = this.#of(workload);
    const sets = this.#current("statefulsets");
    const down = new Map<string, boolean>();
    const retired = new Set<string>();
    let most = 0;
    for (const { resource, type, name, object } of events) {
      if (resource === "statefulsets" && !sets.get(name)?.spec.replicas) {
        if (type === "DELETED" || object.metadata.deletionTimestamp || object.spec.replicas === 0) retired.add(name);
        else retired.delete(name);
      }
      if (resource !== "pods") continue;
      const up = type !== "DELETED" && isReady(object);
      if (up || down.has(instanceOf(object))) down.set(instanceOf(object), !up);
      most = Math.max(most, [...down].filter(([instance, isDown]) => isDown && !retired.has(instance)).length);
    }
    return most;
  }

  /** The instances whose Pod was followed by another, in order. */
  restarts(workload?: string): string[] {
    const had = new Set<string>();
    const restarted: string[] = [];
    for (const { resource, type, name, object } of this.#of(workload)) {
      if (resource !== "pods" || type !== "ADDED") continue;
      if (had.has(name)) restarted.push(instanceOf(object));
      had.add(name);
    }
    return restarted;
  }

  /** Names, in order. */
  created(resource: Resource, workload?: string): string[] {
    return this.#names(resource, "ADDED", workload);
  }

  deleted(resource: Resource, workload?: string): string[] {
    return this.#names(resource, "DELETED", workload);
  }

  #names(resource: Resource, type: Seen["type"], workload?: string): string[] {
    return this.#of(workload)
      .filter((event) => event.resource === resource && event.type === type && !event.initial)
      .map((event) => event.name);
  }

  #of(workload?: string): Seen[] {
    return this.events.filter(({ object }) => !workload || workloadOf(object) === workload);
  }

  #current(resource: Resource) {
    const objects = new Map();
    for (const event of this.#seen) {
      if (event.resource !== resource) continue;
      if (event.type === "DELETED") objects.delete(event.name);
      else objects.set(event.name, event.object);
    }
    return objects;
  }

  #follow(resource: Resource) {
    const record = (type, object) =>
      this.#seen.push({ resource, type, name: object.metadata.name, initial: !this.#started, object });
    return this.api.follow(at(resource, this.namespace), this.#running.signal, record, () => {
      this.#gap = true;
    });
  }
}
