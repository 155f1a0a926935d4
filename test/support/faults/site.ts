import { expect } from "vitest";
import { at, isReady, type TestCluster, until } from "../cluster/index.ts";
import { TestRepository } from "../git.ts";
import { type Result, scratch, startPawl } from "../pawl.ts";
import { serveGit } from "../servers/git-server.ts";
import { serveMembers } from "./members.ts";
import { type Call, FaultProxy } from "./proxy.ts";

export interface Story {
  /** Deployed with no fault. */
  before: Record<string, string>;
  /** The commit whose work meets the fault. */
  change: Record<string, string>;
}

export type Site = Awaited<ReturnType<typeof stage>>;
export type Outcome = Awaited<ReturnType<Site["outcome"]>>;

/** Where pawl itself has closed the budget, it deletes the Pod instead. */
export const isEviction = ({ method, path }: Call) =>
  path.endsWith("/eviction") || (method === "DELETE" && path.includes("/pods/"));

/** Deploys a story in a sandbox, starts a watcher, and commits the change. `env` is given to every run. */
export async function stage(cluster: TestCluster, { before, change }: Story, onTestFinished, env = {}) {
  const repo = new TestRepository();
  const git = await serveGit(repo.root);
  onTestFinished(() => git.close().then(() => repo.remove()));
  const { namespace, flags, api } = await cluster.sandbox("fault");
  const members = await serveMembers(cluster, namespace);
  const common = {
    HOME: scratch("home"),
    PAWL_REPO: `${git.url}/origin.git`,
    PAWL_STATUS_BRANCH: "pawl-status",
    // So that a busy machine is never the fault.
    PAWL_LEASE_SECONDS: "600",
    ...env,
  };
  let latest: Result | undefined;
  onTestFinished(({ task }) => {
    if (task.result.state === "fail") console.log(`${task.name}: the last run in ${namespace}\n${latest?.output}`);
  });

  /** Starts `pawl reconcile` behind a proxy of its own, which `arm` gets before the first request. */
  async function start(arm: (proxy: FaultProxy, signal: (name: string) => void) => void = () => {}, more = {}) {
    const proxy = await FaultProxy.start(cluster.dir, api.credentials);
    const args = ["reconcile", ...flags, "--kubeconfig", proxy.kubeconfig];
    const { child, seen, result } = await startPawl(args, { env: { ...common, ...more } });
    const signal = (name) => void child.kill(name);
    arm(proxy, signal);
    onTestFinished(() => signal("SIGKILL"));
    latest = seen;
    return { proxy, signal, result: result.finally(() => proxy.close()) };
  }

  async function converge(...args: Parameters<typeof start>) {
    const { proxy, result } = await start(...args);
    const { code, output } = await result;
    expect(code, output).toBe(0);
    return { proxy, output };
  }

  repo.commit(before);
  await converge();
  const watcher = await cluster.watch(namespace);
  repo.commit(change);
  const status = () => JSON.parse(repo.file("pawl-status", "status.json"));

  /** Spares the next run the wait for a dead holder's Lease. */
  const vacateLease = () =>
    cluster.api.patch(at("leases", namespace, `pawl-${namespace}`), { spec: { holderIdentity: null } });

  /** What happened and what is left, with nothing in it that differs from one sandbox to the next. */
  async function outcome() {
    await until("the last Pod to go", async () => (await cluster.api.list(at("pods", namespace))).every(isReady));
    await watcher.stop();
    const { commit, phase, operations, diagnostics, drift } = status();
    const found = {
      podsDeleted: watcher.deleted("pods").map(stableName),
      podsCreated: watcher.created("pods").map(stableName),
      claimsDeleted: watcher.deleted("persistentvolumeclaims"),
      claimsCreated: watcher.created("persistentvolumeclaims"),
      mostDown: watcher.mostDown("db"),
      members: members(),
      status: { current: commit === repo.tip("main"), phase, operations, diagnostics, drift },
      objects: await objectsIn(cluster, namespace),
    };
    const text = JSON.stringify(found, (key, value) => (VARYING.test(key) ? typeof value : value));
    return JSON.parse(text.replaceAll(namespace, "NAMESPACE")) as typeof found;
  }

  return { repo, git, namespace, watcher, start, converge, status, vacateLease, outcome };
}

/** Times, commits, and digests that cover the namespace. Whether they are present still counts. */
const VARYING = /^(.+At|since|commit|declared|digest|uid|podUid)$/;

/** A Deployment's Pods have random names. */
const stableName = (name: string) => name.replace(/-\w{6,10}-\w{5}$/, "");

async function objectsIn(cluster: TestCluster, namespace: string) {
  const picks = {
    pods: ({ spec }) => spec.containers.map(({ image, env, envFrom }) => ({ image, env, envFrom })),
    statefulsets: ({ spec }) => spec,
    deployments: ({ spec }) => spec,
    persistentvolumeclaims: ({ status }) => status.phase,
    poddisruptionbudgets: ({ spec }) => spec,
    services: ({ spec }) => spec.selector,
    configmaps: ({ data }) => data?.["record.json"] && JSON.parse(data["record.json"]),
  };
  const objects = {};
  for (const [resource, pick] of Object.entries(picks)) {
    for (const object of await cluster.api.list(at(resource, namespace))) {
      const { name, labels = {}, deletionTimestamp } = object.metadata;
      objects[`${resource}/${resource === "pods" ? stableName(name) : name}`] = {
        labels: Object.entries(labels).filter(([key]) => key.startsWith("pawl.dev/")),
        terminating: Boolean(deletionTimestamp),
        content: pick(object),
      };
    }
  }
  return objects;
}
