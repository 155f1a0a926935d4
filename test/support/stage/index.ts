import { afterAll, beforeAll, expect } from "vitest";
import { at, sharedCluster, type TestCluster } from "../cluster/index.ts";
import { instanceOf, workloadOf } from "../cluster/watcher.ts";
import { TestRepository } from "../git.ts";
import { pawl, startPawl } from "../pawl.ts";
import { filesOf, merge } from "../simulation/repository.ts";
import { expectSameSteps, expectWitnessed, stepsInLog } from "./promise.ts";
import { System } from "./system.ts";

interface Expectations {
  /** The exit code of `reconcile`. */
  code?: number;
  /** For both `plan` and `reconcile`. */
  args?: string[];
  /** The cluster has changed since the last run, so an offline plan cannot be right. */
  stale?: boolean;
  /** Runs beside `reconcile`, and is given the watcher. */
  meanwhile?: (watcher) => Promise<unknown>;
}

/**
 * A repository, a namespace and the built command. Commits are the documents of `simulation/repository.ts`, in which
 * a Workload may also have a `namespace`, and `handlers`: hooks written out in full.
 */
export class Stage {
  readonly repo = new TestRepository();
  documents = {};
  cluster: TestCluster;
  namespace: string;
  flags: string[];
  system: System;
  /** Every hook that has reached a Pod. */
  calls;
  #systems: System[] = [];

  async open(cluster: TestCluster, name: string): Promise<this> {
    const { namespace, flags } = await cluster.sandbox(name);
    Object.assign(this, { cluster, namespace, flags: [...flags, "--repo", this.repo.bare, "--branch", "main"] });
    [this.system, this.calls] = await this.inhabit(namespace);
    this.repo.commit({ "empty.yaml": "# Keeps the folder in git.\n" });
    return this;
  }

  /** Answers the hooks of a namespace, and holds it to the plan in each change. */
  async inhabit(namespace: string) {
    const system = new System(this.cluster.api, namespace);
    this.#systems.push(system);
    return [system, await this.cluster.serveHooks(namespace, (call) => system.answer(call))];
  }

  commit(patch, message?: string): string {
    return this.replace(merge(this.documents, patch), message);
  }

  replace(documents, message?: string): string {
    const [before, after] = [manifestsOf(this.documents), manifestsOf(documents)];
    this.documents = documents;
    const paths = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
    return this.repo.commit(Object.fromEntries(paths.map((path) => [path, after[path] ?? null])), message);
  }

  async plan(...args: string[]) {
    const { stdout, output } = await pawl(["plan", ...this.flags, ...args, "-o", "json"]);
    expect(stdout, output).toMatch(/^{/);
    return JSON.parse(stdout);
  }

  /** Runs `reconcile` under the eyes of the watchers. `meanwhile` may end the run with `child.kill()`. */
  async reconcile({ code = 0, args = [], meanwhile = undefined } = {}) {
    const watchers = await Promise.all(this.#systems.map(({ namespace }) => this.cluster.watch(namespace)));
    const run = await startPawl(["reconcile", ...this.flags, "--timeout", "200s", ...args, "-o", "json"]);
    try {
      await meanwhile?.(watchers[0], run);
    } catch (error) {
      run.child.kill();
      error.message += `\n${run.seen.stderr}`;
      throw error;
    } finally {
      await run.result;
      await Promise.all(watchers.map((watcher) => watcher.stop()));
    }
    const result = await run.result;
    expect(result.code, result.stderr).toBe(code);
    const [log, status] = [result.stderr, JSON.parse(result.stdout)];
    return { log, status, steps: stepsInLog(log), watcher: watchers[0], watchers };
  }

  /** Commits, plans and reconciles. Both plans, the run and the watchers must agree. */
  async change(patch, expectations: Expectations = {}) {
    if (patch) this.commit(patch);
    return this.keep(await this.plans(expectations), expectations);
  }

  async plans({ args = [], stale = false }: Expectations = {}) {
    const [live, offline] = await Promise.all([
      this.plan(...args),
      stale ? undefined : this.plan("--offline", ...args),
    ]);
    return { live, offline };
  }

  async keep({ live, offline }, expectations: Expectations = {}) {
    const earlier = this.#systems.map(({ deeds }) => deeds.length);
    const run = await this.reconcile(expectations);
    const deeds = this.#systems.map((system, index) => system.deeds.slice(earlier[index]));
    expectSameSteps(live.steps, run.steps, `the live plan, against\n${run.log}`);
    if (offline)
      expectSameSteps(
        offline.steps,
        run.steps,
        `the offline plan ${JSON.stringify(offline.waits)}, against\n${run.log}`,
      );
    const gated = Object.values(this.documents).flatMap(({ statefulSet }) => statefulSet ?? []);
    for (const [index, watcher] of run.watchers.entries()) expectWitnessed(live.steps, watcher, deeds[index], gated);
    return { ...run, live, offline, deeds: deeds[0] };
  }

  get(resource: string, name: string) {
    return this.cluster.api.get(at(resource, this.namespace, name));
  }

  /** Something about each of a Workload's Pods, by instance. */
  async pods(workload: string, pick = (pod) => pod) {
    const pods = await this.cluster.api.list(at("pods", this.namespace));
    return Object.fromEntries(
      pods.filter((pod) => workloadOf(pod) === workload).map((pod) => [instanceOf(pod), pick(pod)]),
    );
  }

  /** Something about each of a Workload's claims, by name. */
  async claims(workload: string, pick = (claim) => claim) {
    const path = at("persistentvolumeclaims", this.namespace);
    const claims = await this.cluster.api.list(path, `pawl.dev/workload=${workload}`);
    return Object.fromEntries(claims.map((claim) => [claim.metadata.name, pick(claim)]));
  }

  async instances(workload: string): Promise<string[]> {
    return Object.keys(await this.pods(workload)).sort();
  }

  async leaders(workload: string): Promise<string[]> {
    const roles = await this.pods(workload, label("role"));
    return Object.keys(roles).filter((name) => roles[name] === "leader");
  }
}

/** A stage for the tests of a `describe`, which are the chapters of one story. */
export function stageFor(name: string, cluster = sharedCluster): Stage {
  const stage = new Stage();
  beforeAll(async () => void (await stage.open(await cluster(), name)));
  afterAll(() => stage.repo.remove());
  return stage;
}

export const uid = ({ metadata }) => metadata.uid;
export const image = ({ spec }) => spec.containers[0].image;
export const cpu = ({ status }) => status.containerStatuses[0].resources.requests.cpu;
export const node = ({ spec }) => spec.nodeName;
export const capacity = ({ status }) => status.capacity.storage;
export const label =
  (name: string) =>
  ({ metadata }) =>
    metadata.labels[`pawl.dev/${name}`];

function manifestsOf(documents): Record<string, string> {
  const complete = ([path, text]) => {
    const manifest = JSON.parse(text);
    if (manifest.kind !== "Workload") return [path, text];
    const { namespace, handlers, ...spec } = manifest.spec;
    spec.hooks?.switchover?.exec.command.push("$(PAWL_CANDIDATE)");
    if (handlers) spec.hooks = { ...spec.hooks, ...handlers };
    return [path, `${JSON.stringify({ ...manifest, metadata: { ...manifest.metadata, namespace }, spec }, null, 1)}\n`];
  };
  return Object.fromEntries(Object.entries(filesOf(documents)).map(complete));
}
