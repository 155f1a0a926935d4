import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export interface Credentials {
  server: string;
  ca: string;
  token: string;
}

class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

const GROUPS = {
  "apps/v1": ["statefulsets", "deployments", "daemonsets", "replicasets"],
  "batch/v1": ["jobs", "cronjobs"],
  "policy/v1": ["poddisruptionbudgets"],
  "coordination.k8s.io/v1": ["leases"],
  "storage.k8s.io/v1": ["storageclasses"],
  "networking.k8s.io/v1": ["networkpolicies", "ingresses"],
  "discovery.k8s.io/v1": ["endpointslices"],
  "autoscaling/v2": ["horizontalpodautoscalers"],
  "rbac.authorization.k8s.io/v1": ["roles", "rolebindings", "clusterroles", "clusterrolebindings"],
  "apiextensions.k8s.io/v1": ["customresourcedefinitions"],
  "snapshot.storage.k8s.io/v1": ["volumesnapshots"],
};

/** The URL path of a well-known resource: `at("pods", "shop", "db-0-0")`, `at("nodes", "", "node-a")`. */
export function at(resource: string, namespace = "", name = ""): string {
  const group = Object.entries(GROUPS).find(([, resources]) => resources.includes(resource))?.[0];
  const root = group ? `/apis/${group}` : "/api/v1";
  return [root, namespace && `namespaces/${namespace}`, resource, name].filter(Boolean).join("/");
}

/** A raw client that shares no code with the product, so that one cannot hide the other's mistakes. */
export class Api {
  // The server closes a connection that has idled for 90 s, and a request that crosses with that would fail.
  readonly #agent = new Agent({ keepAlive: true, timeout: 30_000 });

  constructor(readonly credentials: Credentials) {}

  /** The object, or undefined if there is none. */
  get(path: string) {
    return this.request("GET", path).catch(unlessAbsent);
  }

  async list(path: string, labelSelector = "") {
    const query = labelSelector && `?labelSelector=${encodeURIComponent(labelSelector)}`;
    return (await this.request("GET", path + query)).items;
  }

  create(path: string, body: object) {
    return this.request("POST", `${path}?fieldManager=tester`, body);
  }

  /** A JSON merge patch. */
  patch(path: string, body: object, manager = "tester") {
    return this.request("PATCH", `${path}?fieldManager=${manager}`, body, "application/merge-patch+json");
  }

  /** A forced server-side apply of any kind, found by discovery. */
  async apply(object, manager = "tester") {
    const root = object.apiVersion === "v1" ? "/api/v1" : `/apis/${object.apiVersion}`;
    const { resources } = await this.request("GET", root);
    const resource = resources.find(({ kind, name }) => kind === object.kind && !name.includes("/"));
    const scope = resource.namespaced ? `/namespaces/${object.metadata.namespace ?? "default"}` : "";
    const path = `${root}${scope}/${resource.name}/${encodeURIComponent(object.metadata.name)}`;
    return this.request("PATCH", `${path}?fieldManager=${manager}&force=true`, object, "application/apply-patch+yaml");
  }

  delete(path: string, options?: object) {
    return this.request("DELETE", path, options).catch(unlessAbsent);
  }

  /** What a node drain does. False if a disruption budget refuses. */
  async evict(namespace: string, name: string): Promise<boolean> {
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { namespace, name } };
    try {
      await this.request("POST", `${at("pods", namespace, name)}/eviction`, eviction);
      return true;
    } catch (error) {
      if (error.code === 429) return false;
      throw error;
    }
  }

  async request(method: string, path: string, body?: unknown, type = "application/json") {
    const response = await this.#open(method, path, body, type);
    const text = Buffer.concat(await response.toArray()).toString();
    if (response.statusCode >= 300) {
      throw new ApiError(response.statusCode, `${method} ${path}: ${response.statusCode} ${text}`);
    }
    return response.headers["content-type"]?.includes("json") ? JSON.parse(text) : text;
  }

  /**
   * Reports what exists as ADDED, then every change, until `signal`. Resolves once the first list is in.
   * After an expired watch it lists again and calls `onGap`, since changes may have gone unseen.
   */
  async follow(path: string, signal: AbortSignal, onEvent, onGap = () => {}): Promise<void> {
    const known = new Map();
    const emit = (type, object) => {
      if (type === "DELETED") known.delete(object.metadata.uid);
      else known.set(object.metadata.uid, object);
      onEvent(type, object);
    };
    const list = async () => {
      const { items, metadata } = await this.request("GET", path);
      const present = new Set(items.map((item) => item.metadata.uid));
      for (const [uid, object] of known) if (!present.has(uid)) emit("DELETED", object);
      for (const item of items) emit(known.has(item.metadata.uid) ? "MODIFIED" : "ADDED", item);
      return metadata.resourceVersion;
    };
    let version = await list();
    const watch = async () => {
      version ??= await list();
      const query = `?watch=true&allowWatchBookmarks=true&resourceVersion=${version}`;
      const response = await this.#open("GET", path + query, undefined, "application/json", signal);
      for await (const line of createInterface({ input: response.on("error", () => {}) })) {
        const { type, object } = JSON.parse(line);
        if (!type) return;
        if (type === "ERROR") {
          version = undefined;
          return onGap();
        }
        version = object.metadata.resourceVersion;
        if (type !== "BOOKMARK") emit(type, object);
      }
    };
    void (async () => {
      while (!signal.aborted) {
        await watch().catch(() => {});
        await sleep(100);
      }
    })();
  }

  #open(method, path, body, type, signal?: AbortSignal): Promise<IncomingMessage> {
    const { server, ca, token } = this.credentials;
    const payload = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": type,
      "content-length": Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) => {
      request(server + path, { method, ca, headers, signal, agent: this.#agent }, resolve)
        .on("error", reject)
        .end(payload);
    });
  }
}

function unlessAbsent(error): undefined {
  if (error.code !== 404) throw error;
}

export function isReady(pod): boolean {
  const ready = pod?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
  return Boolean(ready) && !pod.metadata.deletionTimestamp;
}
