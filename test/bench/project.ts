import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { at, isReady, startCluster, until } from "../support/cluster/index.ts";
import { TestRepository } from "../support/git.ts";
import { builtCommand, scratch } from "../support/pawl.ts";
import { serveGit } from "../support/servers/git-server.ts";
import { measured, startGauged } from "./command.ts";
import { timed } from "./measure.ts";

export const PATIENCE = 600_000;

export type Defer = (cleanup: () => unknown) => void;

/** Starts a cluster, with the command built beforehand so that no timing includes the build. */
export async function benchCluster(defer: Defer, start = startCluster) {
  await builtCommand();
  const cluster = await start();
  defer(cluster.stop);
  return { cluster, project: (files: Record<string, string>) => Project.of(cluster, files, defer) };
}

/** A namespace and a repository. pawl fetches the repository over HTTP; kubectl reads its work tree. */
export class Project {
  readonly repository = new TestRepository();
  readonly #pawlCache = scratch("cache");
  url: string;

  private constructor(
    readonly cluster,
    readonly sandbox,
    readonly defer: Defer,
  ) {}

  static async of(cluster, files: Record<string, string>, defer: Defer): Promise<Project> {
    const project = new Project(cluster, await cluster.sandbox("bench"), defer);
    const server = await serveGit(project.repository.root);
    defer(() => server.close().then(() => project.repository.remove()));
    project.url = `${server.url}/origin.git`;
    project.repository.commit(files);
    return project;
  }

  path(resource: string, name = "") {
    return at(resource, this.sandbox.namespace, name);
  }

  get statusBranch(): string {
    return `pawl-status-${this.sandbox.namespace}`;
  }

  start(args: string[], { cache = this.#pawlCache, env = {} } = {}) {
    const flags = ["--repo", this.url, "--cache-dir", cache, ...this.sandbox.flags];
    return startGauged([...args, ...flags], env);
  }

  pawl(args: string[], { codes = [0], cache = this.#pawlCache, env = {} } = {}) {
    return measured((gauge) => this.start(args, { cache, env: { ...env, ...gauge } }), codes);
  }

  /** Runs pawl in the work tree, with no flags but these. */
  local(args: string[], { codes = [0], env = {} } = {}) {
    return measured((gauge) => startGauged(args, { ...env, ...gauge }, this.repository.work), codes);
  }

  /** The milliseconds that it takes over the work tree. Its cache of discovery is kept from run to run. */
  kubectl(verb: "apply" | "diff"): Promise<number> {
    const { kubeconfig, namespace } = this.sandbox;
    const flags = ["--kubeconfig", kubeconfig, "--cache-dir", join(this.cluster.dir, "kubectl"), "-n", namespace];
    const args = [verb, "--server-side", "-f", this.repository.work, ...flags];
    return timed(() => promisify(execFile)(this.cluster.tools.kubectl, args, { maxBuffer: 2 ** 28 }));
  }

  /** Waits until the controllers have dealt with so many Deployments, so that their work falls on no other run. */
  settled(deployments: number) {
    const isSeen = ({ status }) => status.conditions?.some(({ reason }) => reason === "NewReplicaSetAvailable");
    const seen = async () => (await this.cluster.api.list(this.path("deployments"))).filter(isSeen).length;
    return until("the Deployments", async () => (await seen()) === deployments, PATIENCE);
  }

  /** The milliseconds from the start of `work` until a watch has shown so many Pods Ready on that image. */
  async untilReady(pods: number, image: string, work: () => Promise<unknown>): Promise<number> {
    const ready = new Set();
    const watching = new AbortController();
    let end: number | undefined;
    await this.cluster.api.follow(this.path("pods"), watching.signal, (_, pod) => {
      if (isReady(pod) && pod.spec.containers[0].image === image) ready.add(pod.metadata.name);
      if (ready.size === pods) end ??= performance.now();
    });
    const began = performance.now();
    await work();
    await until(`${pods} Pods on ${image}`, () => end, PATIENCE);
    watching.abort();
    return end - began;
  }
}
