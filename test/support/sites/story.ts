import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments, stringify } from "yaml";
import { at } from "../cluster/api.ts";
import type { TestCluster } from "../cluster/index.ts";
import { instanceOf, workloadOf } from "../cluster/watcher.ts";
import { TestRepository } from "../git.ts";
import { containerCluster } from "../node/index.ts";
import { ROOT, startPawl } from "../pawl.ts";

/** A user with a repository, who starts from one of the examples in a namespace of their own. */
export class Story {
  readonly repository = new TestRepository();
  /** The repository's manifests, by file. A test edits them and calls `push`. */
  readonly files: Record<string, object[]> = {};
  url = this.repository.bare;
  /** The containers may keep pawl from the processor for longer than its Lease lasts. */
  env: Record<string, string> = { PAWL_LEASE_SECONDS: "120" };
  /** What `ask` speaks. */
  scheme = "http";
  podName = (instance: string) => `${instance}-0`;

  protected constructor(
    readonly cluster: TestCluster,
    readonly sandbox,
  ) {}

  static async from(example: string, cluster = containerCluster()): Promise<Story> {
    const story = new Story(cluster, await cluster.sandbox(example));
    story.copyAll(example);
    return story;
  }

  get namespace(): string {
    return this.sandbox.namespace;
  }

  copyAll(example: string) {
    const files = readdirSync(join(ROOT, "examples", example)).filter((file) => file.endsWith(".yaml"));
    for (const file of files) this.copy(`${example}/${file}`, file);
  }

  copy(example: string, file: string) {
    const documents = parseAllDocuments(readFileSync(join(ROOT, "examples", example), "utf8"), { version: "1.1" });
    // Through JSON, so that an edit does not reach the other end of an alias.
    this.files[file] = documents.map((document) => JSON.parse(JSON.stringify(document.toJS())));
    return this.files[file][0];
  }

  manifest(kind: string, name: string) {
    return Object.values(this.files)
      .flat()
      .find((object) => object.kind === kind && object.metadata.name === name);
  }

  push(message: string): string {
    const text = (objects) => objects.map((object) => stringify(object, { compat: "yaml-1.1" })).join("---\n");
    const files = Object.entries(this.files).map(([file, objects]) => [file, text(objects)]);
    return this.repository.commit(Object.fromEntries(files), message);
  }

  start(...args: string[]) {
    return startPawl([...args, "--repo", this.url, ...this.sandbox.flags], { env: this.env });
  }

  async pawl(...args: string[]) {
    return (await this.start(...args)).result;
  }

  async plan() {
    const result = await this.pawl("plan", "-o", "json");
    assert.equal(result.code, 0, result.output);
    return JSON.parse(result.stdout);
  }

  status() {
    return JSON.parse(this.repository.file(`pawl-status-${this.namespace}`, "status.json"));
  }

  /** Reconciles under a watcher, expects the exit code, and returns the watcher with what pawl printed. */
  async reconcile(code = 0) {
    const watcher = await this.cluster.watch(this.namespace);
    const result = await this.pawl("reconcile", "--timeout", process.env.TEST_RECONCILE_TIMEOUT ?? "4m");
    await watcher.stop();
    if (result.code !== code) {
      throw new Error(`pawl exited with ${result.code}, not ${code}:\n${result.output}\n${await this.logs()}`);
    }
    return Object.assign(watcher, { output: result.output });
  }

  /** Pushes the manifests as they are now, and expects pawl to converge on that commit. */
  async ship(message: string) {
    const commit = this.push(message);
    const watcher = await this.reconcile();
    assert.deepEqual([this.status().commit, this.status().phase], [commit, "Converged"]);
    return watcher;
  }

  async pods(workload: string) {
    return (await this.cluster.api.list(at("pods", this.namespace))).filter((pod) => workloadOf(pod) === workload);
  }

  async instances(workload: string): Promise<string[]> {
    return (await this.pods(workload)).map(instanceOf).sort();
  }

  claim(name: string) {
    return this.cluster.api.get(at("persistentvolumeclaims", this.namespace, name));
  }

  /** The folder on this machine that holds a claim's data. */
  async volume(claim: string): Promise<string> {
    const { spec } = await this.claim(claim);
    return (await this.cluster.api.get(at("persistentvolumes", "", spec.volumeName))).spec.hostPath.path;
  }

  /** A request to an instance's own port. With a body it is a POST. */
  ask(instance: string, port: number, path: string, body?: object) {
    const proxy = `${at("pods", this.namespace, `${this.scheme}:${this.podName(instance)}:${port}`)}/proxy`;
    return this.cluster.api.request(body ? "POST" : "GET", proxy + path, body);
  }

  /** Frees the Node for the stories that are still running. */
  async end() {
    this.repository.remove();
    await this.cluster.api.delete(at("namespaces", "", this.namespace));
  }

  async logs(): Promise<string> {
    const logs = (await this.cluster.api.list(at("pods", this.namespace))).map(async ({ metadata: { name } }) => {
      const log = await this.cluster.api.get(`${at("pods", this.namespace, name)}/log?tailLines=15`).catch(String);
      return `--- ${name}\n${log}`;
    });
    return (await Promise.all(logs)).join("\n");
  }
}
