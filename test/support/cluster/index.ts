import { randomBytes } from "node:crypto";
import { closeSync, fstatSync, mkdtempSync, openSync, readFileSync, readSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startFakeKubelet } from "../kubelet/index.ts";
import type { PodBehaviour } from "../kubelet/pod-status.ts";
import { type HookAnswer, type HookCall, WEBSOCKET_FLAG } from "../kubelet/streams.ts";
import { findTools } from "../tools.ts";
import { until } from "../wait.ts";
import { Api, at, isReady } from "./api.ts";
import { startControlPlane, tunnelFlag, writeKubeconfig } from "./control-plane.ts";
import { callMethod, serveMethods } from "./rpc.ts";
import { Watcher } from "./watcher.ts";

export { at, isReady, until };

const ZONE = "topology.kubernetes.io/zone";
const NODES = { "node-a": { [ZONE]: "east" }, "node-b": { [ZONE]: "east" }, "node-c": { [ZONE]: "west" } };

const unique = (prefix: string) => `${prefix}-${randomBytes(3).toString("hex")}`;

/** The whole lines of a log that begin at or after the byte `start`. The log grows with every test of the run. */
function linesFrom(log: string, start: number): string[] {
  const file = openSync(log, "r");
  const bytes = Buffer.alloc(fstatSync(file).size - start + 1, "\n");
  // With the byte before, what precedes the first newline is empty or the rest of an earlier line.
  const skipped = start === 0 ? 1 : 0;
  readSync(file, bytes, skipped, bytes.length - skipped, start - 1 + skipped);
  closeSync(file);
  return bytes.toString().split("\n").slice(1, -1);
}

/** A test's view of a running cluster, which another process may have started. */
export class TestCluster {
  #api: Api;

  constructor(readonly dir: string) {}

  /** For the user "admin". */
  get kubeconfig(): string {
    return join(this.dir, "kubeconfig");
  }

  /** May do anything, and is left out of `requests`. */
  get api(): Api {
    this.#api ??= new Api(JSON.parse(readFileSync(join(this.dir, "harness.json"), "utf8")));
    return this.#api;
  }

  /** Creates a namespace that no other test has. */
  async namespace(prefix = "test"): Promise<string> {
    const name = unique(prefix);
    await this.api.create(at("namespaces"), { metadata: { name } });
    await until(`the service account of ${name}`, () => this.api.get(at("serviceaccounts", name, "default")));
    return name;
  }

  /** A new namespace, and the flags that keep pawl inside it as a user of its own, whose requests can be counted. */
  async sandbox(prefix = "test") {
    const namespace = await this.namespace(prefix);
    const user = await this.user(namespace, "tester", { admin: true });
    const scope = ["--name", namespace, "--namespace", namespace, "--state-namespace", namespace];
    return { namespace, ...user, flags: ["--kubeconfig", user.kubeconfig, ...scope] };
  }

  /** A service account with a token. Unless `admin`, it may do nothing until the test binds a role to it. */
  async user(namespace: string, name: string, { admin = false } = {}) {
    const subject = { kind: "ServiceAccount", namespace, name };
    await this.api.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name } });
    const { status } = await this.api.create(`${at("serviceaccounts", namespace, name)}/token`, {
      spec: { expirationSeconds: 86_400 },
    });
    const api = new Api({ ...this.api.credentials, token: status.token });
    const username = `system:serviceaccount:${namespace}:${name}`;
    if (admin) {
      await this.api.create(at("clusterrolebindings"), {
        metadata: { name: unique(namespace) },
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
        subjects: [subject],
      });
      await until(`${username} to be let in`, () => api.list(at("nodes")));
    }
    const kubeconfig = writeKubeconfig(join(this.dir, `${unique(name)}.kubeconfig`), api.credentials);
    return { username, subject, kubeconfig, api, countRequests: () => this.countRequests(username) };
  }

  /** Returns a function that lists what the user has asked of the API server since this call. */
  countRequests(username = "admin") {
    const log = join(this.dir, "audit.log");
    const start = statSync(log).size;
    return () =>
      linesFrom(log, start)
        .filter((line) => line.includes(username))
        .map((line) => JSON.parse(line))
        .filter((event) => event.user.username === username)
        .map(({ verb, requestURI, objectRef }) => ({
          ...objectRef,
          verb,
          uri: requestURI,
          write: !["get", "list", "watch"].includes(verb) && !requestURI.includes("dryRun="),
        }));
  }

  watch(namespace: string): Promise<Watcher> {
    return Watcher.start(this.api, namespace);
  }

  podReady(namespace: string, name: string) {
    return until(`${namespace}/${name} to be Ready`, async () => {
      const pod = await this.api.get(at("pods", namespace, name));
      return isReady(pod) && pod;
    });
  }

  /** `pod` is a name (which covers its successors too), a UID, or "*". `{}` returns it to normal. */
  setPod(namespace: string, pod: string, behaviour: PodBehaviour) {
    return this.#call("setPod", namespace, pod, behaviour);
  }

  /** While held, a claim (or "*") is neither provisioned nor expanded. */
  holdClaim(namespace: string, claim: string, held = true) {
    return this.#call("holdClaim", namespace, claim, held);
  }

  /** Answers exec and HTTP hooks in a namespace. A string is a success with that output. Returns the calls so far. */
  async serveHooks(namespace: string, handler: (call: HookCall) => HookAnswer | string | undefined | Promise<unknown>) {
    const calls: HookCall[] = [];
    const socket = join(this.dir, `${unique("hooks")}.sock`);
    await serveMethods(socket, {
      async answer(call: HookCall) {
        calls.push(call);
        const answer = await handler(call);
        return typeof answer === "string" ? { stdout: answer } : (answer ?? {});
      },
    });
    await this.#call("serveHooks", namespace, socket);
    return calls;
  }

  addNode(name: string, labels = {}, taints = []) {
    return this.#call("addNode", name, labels, taints);
  }

  /** Its Pods go with it. */
  removeNode(name: string) {
    return this.#call("removeNode", name);
  }

  /** On an unready Node, Pods turn unready, and none starts or finishes terminating. */
  setNodeReady(name: string, ready: boolean) {
    return this.#call("setNodeReady", name, ready);
  }

  /** A null value removes the label. */
  labelNode(name: string, labels: Record<string, string | null>) {
    return this.api.patch(at("nodes", "", name), { metadata: { labels } });
  }

  cordon(name: string, unschedulable = true) {
    return this.api.patch(at("nodes", "", name), { spec: { unschedulable } });
  }

  #call(method: string, ...args: unknown[]) {
    return callMethod(join(this.dir, "control.sock"), method, ...args);
  }
}

/** The cluster that all test files of this run share. */
export function sharedCluster(): TestCluster {
  return new TestCluster(process.env.TEST_CLUSTER_DIR);
}

/** A cluster of the caller's own, for a test that changes Nodes or stops the API server. */
export async function startCluster({ nodes = NODES, apiServerFlags = [], controllerFlags = [] } = {}) {
  const tools = await findTools();
  const dir = mkdtempSync(join(tmpdir(), "pawl-cluster-"));
  const running = new AbortController();
  const cleanups: (() => unknown)[] = [() => rmSync(dir, { recursive: true, force: true })];
  const stop = async () => {
    running.abort();
    while (cleanups.length > 0) await cleanups.pop()();
  };
  try {
    const serverFlags = [tunnelFlag(dir), WEBSOCKET_FLAG, ...apiServerFlags];
    const plane = await startControlPlane(tools, dir, serverFlags, controllerFlags);
    cleanups.push(plane.stop);
    const kubelet = await startFakeKubelet(plane.api, dir, running.signal);
    cleanups.push(await serveMethods(join(dir, "control.sock"), kubelet));
    await Promise.all(Object.entries(nodes).map(([name, labels]) => kubelet.addNode(name, labels, [])));
    const { stopApiServer, startApiServer } = plane;
    return Object.assign(new TestCluster(dir), { tools, stop, stopApiServer, startApiServer });
  } catch (error) {
    await stop();
    throw error;
  }
}
