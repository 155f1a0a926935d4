import { setTimeout as sleep } from "node:timers/promises";
import { at, isReady, type TestCluster, until } from "../cluster/index.ts";
import { instanceOf } from "../cluster/watcher.ts";
import { FaultProxy } from "../faults/proxy.ts";
import { startPawl } from "../pawl.ts";
import { Stage } from "../stage/index.ts";

/** A real Pod takes longer to turn Ready than pawl takes to see it. On a busy machine, ours waits up to this long for that. */
const START_MS = 20_000;
/** Longer than the five seconds after which `kubectl drain` asks again, so readiness alone would let a second go. */
const CATCH_UP_MS = 6000;

export const HOOKS = ["healthy", "role", "switchover"];

/** A database on Nodes of its own, whose members are Ready some time before they have caught up. */
export class DrainSite extends Stage {
  /** `db-1 went while db-0 was away`, for each available member that went while another was not. */
  readonly overlaps: string[] = [];
  /** The instances whose Pod went while it was the leader. */
  readonly lostLeaders: string[] = [];
  /** The instances that fail `healthy`. */
  readonly sick = new Set<string>();
  readonly #pods = new Map<string, { uid: string; caughtUp: boolean }>();
  readonly #seen = new Set<string>();
  #nodes = 0;
  #isWatched = false;
  #isDeployed = false;
  #onTestFinished;

  static async open(cluster: TestCluster, onTestFinished): Promise<DrainSite> {
    const site = await new DrainSite().open(cluster, "drain");
    const following = new AbortController();
    site.#onTestFinished = onTestFinished;
    onTestFinished(() => {
      following.abort();
      site.repo.remove();
    });
    site.system.intercept = ([hook, instance]) =>
      hook === "healthy" && !site.#isAvailable(instance) ? { exitCode: 1, stdout: "behind" } : undefined;
    await cluster.api.follow(at("pods", site.namespace), following.signal, (type, pod) => site.#see(type, pod));
    return site;
  }

  async addNodes(count: number): Promise<string[]> {
    const names = Array.from({ length: count }, () => `${this.namespace}-${++this.#nodes}`);
    await Promise.all(names.map((name) => this.cluster.addNode(name, { site: this.namespace })));
    return names;
  }

  /** Keeps the Pods of a template on this site's Nodes, and apart where there is room. */
  get template() {
    const podAffinityTerm = { labelSelector: {}, topologyKey: "kubernetes.io/hostname" };
    const apart = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] };
    return { spec: { nodeSelector: { site: this.namespace }, affinity: { podAntiAffinity: apart } } };
  }

  /** Three instances of `db`, with these fields in the Workload and those of `set` beside the template. */
  database(form: "gated" | "template", workload = {}, set = {}) {
    const pods = { replicas: 3, template: this.template, ...set };
    return form === "gated"
      ? { db: { statefulSet: "db", ...workload }, "set/db": pods }
      : { db: { ...pods, ...workload } };
  }

  /** Members start slowly only after this. */
  async deploy(documents) {
    this.commit(documents);
    await this.reconcile();
    for (const { metadata } of await this.cluster.api.list(at("pods", this.namespace)))
      await this.cluster.setPod(this.namespace, metadata.uid, { ready: true });
    await this.cluster.setPod(this.namespace, "*", { ready: false });
    this.#isDeployed = true;
  }

  /** Starts `pawl run`, behind a proxy if there is an `arm` for it. */
  async startDaemon(arm?: (proxy: FaultProxy, kill: () => void) => void) {
    const proxy = arm && (await FaultProxy.start(this.cluster.dir, this.cluster.api.credentials));

    const args = ["run", "--listen", "0", "--poll", "1s", ...this.flags];
    const daemon = await startPawl(proxy ? [...args, "--kubeconfig", proxy.kubeconfig] : args, {
      env: { PAWL_LEASE_SECONDS: "120" },
    });
    arm?.(proxy, () => daemon.child.kill("SIGKILL"));
    this.#isWatched = true;
    this.#onTestFinished(async ({ task }) => {
      daemon.child.kill("SIGKILL");
      await proxy?.close();
      if (task.result.state === "fail") console.log(`${task.name}\n${daemon.seen.output}`);
    });
    const url = await until("the daemon to start", () => /"url":"(.*?)"/.exec(daemon.seen.stdout)?.[1]);
    return { ...daemon, metrics: async () => (await fetch(`${url}/metrics`)).text() };
  }

  status() {
    return JSON.parse(this.repo.file(`pawl-status-${this.namespace}`, "status.json"));
  }

  /** Waits until the daemon has heard from every member, at the latest commit. */
  async whole() {
    await until("every member to catch up", () => [...this.#pods.keys()].every((one) => this.#isAvailable(one)));
    await until("a status in which a member could be lost", () => {
      const { commit, phase, workloads } = this.status();
      return commit === this.repo.tip("main") && phase === "Converged" && workloads.every((one) => one.canLoseMember);
    });
  }

  podName(instance: string): string {
    return this.documents[instance.replace(/-\d+$/, "")].statefulSet ? instance : `${instance}-0`;
  }

  async nodeOf(instance: string): Promise<string> {
    return (await this.get("pods", this.podName(instance))).spec.nodeName;
  }

  /** Asks the API server, with a dry run. A Pod under two budgets makes this throw. */
  async isEvictable(instance: string): Promise<boolean> {
    const name = this.podName(instance);
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
    return this.cluster.api.request("POST", `${at("pods", this.namespace, name)}/eviction?dryRun=All`, eviction).then(
      () => true,
      (error) => (error.code === 429 ? false : Promise.reject(error)),
    );
  }

  becomesEvictable(instance: string, wanted = true) {
    return until(
      `${instance} to be ${wanted ? "evictable" : "protected"}`,
      async () => (await this.isEvictable(instance)) === wanted,
    );
  }

  #isAvailable(instance: string): boolean {
    return (!this.#isDeployed || this.#pods.get(instance)?.caughtUp) && !this.sick.has(instance);
  }

  #see(type: string, pod) {
    const { uid, deletionTimestamp } = pod.metadata;
    const instance = instanceOf(pod);
    if (!this.#seen.has(uid)) {
      this.#seen.add(uid);
      this.#pods.set(instance, { uid, caughtUp: !this.#isDeployed });
      if (this.#isDeployed) this.#start(instance, uid).catch(() => {});
    }
    if (this.#pods.get(instance).uid !== uid || (type !== "DELETED" && !deletionTimestamp)) return;
    const away = [...this.#pods.keys()].filter((other) => !this.#isAvailable(other));
    if (this.#isAvailable(instance) && away.length > 0) this.overlaps.push(`${instance} went while ${away} was away`);
    if (this.system.isLeader(uid)) this.lostLeaders.push(instance);
    this.#pods.set(instance, { uid: undefined, caughtUp: false });
  }

  async #start(instance: string, uid: string) {
    const isClosed = async () =>
      (await this.get("poddisruptionbudgets", instance.replace(/-\d+$/, ""))).status.disruptedPods;
    await sleep(1000);
    if (this.#isWatched) await until("pawl's marks", isClosed, START_MS).catch(() => {});
    await this.cluster.setPod(this.namespace, uid, { ready: true });
    await until("its Pod", async () => isReady(await this.get("pods", this.podName(instance))));
    await sleep(CATCH_UP_MS);
    if (this.#pods.get(instance).uid === uid) this.#pods.get(instance).caughtUp = true;
  }
}
