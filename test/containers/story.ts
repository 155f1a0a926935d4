import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { at } from "../support/api.ts";
import { TestRepository } from "../support/git.ts";
import { containerCluster } from "../support/node/index.ts";
import { ROOT, startPawl } from "../support/pawl.ts";
import { instanceOf, workloadOf } from "../support/watcher.ts";

export const cluster = containerCluster();

/** A user with a repository, who starts from one of the examples in a namespace of their own. */
export class Story {
  readonly repository = new TestRepository();
  /** The repository's manifests, by file. A test edits them and calls `push`. */
  readonly files: Record<string, object[]> = {};
  url = this.repository.bare;
  podName = (instance: string) => `${instance}-0`;

  private constructor(readonly sandbox) {}

  static async from(example: string): Promise<Story> {
    const story = new Story(await cluster.sandbox(example));
    for (const file of readdirSync(join(ROOT, "examples", example))) story.copy(`${example}/${file}`, file);
    return story;
  }

  get namespace(): string {
    return this.sandbox.namespace;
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
    return startPawl([...args, "--repo", this.url, ...this.sandbox.flags]);
  }

  async pawl(...args: string[]) {
    return (await this.start(...args)).result;
  }

  async plan() {
    const result = await this.pawl("plan", "-o", "json");
    expect(result.code, result.output).toBe(0);
    return JSON.parse(result.stdout);
  }

  status() {
    return JSON.parse(this.repository.file(`pawl-status-${this.namespace}`, "status.json"));
  }

  /** Reconciles under a watcher, expects the exit code, and returns the watcher. */
  async reconcile(code = 0) {
    const watcher = await cluster.watch(this.namespace);
    const result = await this.pawl("reconcile", "--timeout", "4m");
    await watcher.stop();
    if (result.code !== code) {
      throw new Error(`pawl exited with ${result.code}, not ${code}:\n${result.output}\n${await this.#logs()}`);
    }
    return watcher;
  }

  /** Pushes the manifests as they are now, and expects pawl to converge on that commit. */
  async ship(message: string) {
    const commit = this.push(message);
    const watcher = await this.reconcile();
    expect(this.status()).toMatchObject({ commit, phase: "Converged" });
    return watcher;
  }

  async pods(workload: string) {
    return (await cluster.api.list(at("pods", this.namespace))).filter((pod) => workloadOf(pod) === workload);
  }

  async instances(workload: string): Promise<string[]> {
    return (await this.pods(workload)).map(instanceOf).sort();
  }

  claim(name: string) {
    return cluster.api.get(at("persistentvolumeclaims", this.namespace, name));
  }

  /** The folder on this machine that holds a claim's data. */
  async volume(claim: string): Promise<string> {
    const { spec } = await this.claim(claim);
    return (await cluster.api.get(at("persistentvolumes", "", spec.volumeName))).spec.hostPath.path;
  }

  /** A request to an instance's own port. With a body it is a POST. */
  ask(instance: string, port: number, path: string, body?: object) {
    const proxy = `${at("pods", this.namespace, `${this.podName(instance)}:${port}`)}/proxy`;
    return cluster.api.request(body ? "POST" : "GET", proxy + path, body);
  }

  /** Frees the Node for the stories that are still running. */
  async end() {
    this.repository.remove();
    await cluster.api.delete(at("namespaces", "", this.namespace));
  }

  async #logs(): Promise<string> {
    const logs = (await cluster.api.list(at("pods", this.namespace))).map(async ({ metadata: { name } }) => {
      const log = await cluster.api.get(`${at("pods", this.namespace, name)}/log?tailLines=8`).catch(String);
      return `--- ${name}\n${log}`;
    });
    return (await Promise.all(logs)).join("\n");
  }
}
