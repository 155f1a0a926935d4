import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { at, isReady } from "../support/cluster/api.ts";
import type { TestCluster } from "../support/cluster/index.ts";
import { loadImage } from "../support/node/images.ts";
import { ROOT } from "../support/pawl.ts";
import { Story } from "../support/sites/story.ts";
import { findTools } from "../support/tools.ts";
import { until } from "../support/wait.ts";
import { Clients } from "./clients.ts";
import type { Form, System } from "./system.ts";
import { Writer } from "./writer.ts";

const exampleOf = ({ profile }: System, form: Form) => (form === "gated" ? `gated-${profile}` : profile);

/** A system's example in one form, in a namespace and a repository of its own. */
export class Site extends Story {
  system: System;
  form: Form;
  clients: Clients;
  writer: Writer;
  /** Whether the system's `attend` is called. */
  isAttended = true;
  #ended = false;

  static async open(cluster: TestCluster, system: System, form: Form): Promise<Site> {
    await loadImage(cluster.dir, system.image);
    const example = exampleOf(system, form);
    const site = Object.assign(new Site(cluster, await cluster.sandbox(example)), { system, form });
    if (form === "gated") site.podName = (instance) => instance;
    site.copyAll(example);
    // Several systems share the one Node.
    for (const { resources } of site.pod.containers) if (resources?.requests?.cpu) resources.requests.cpu = "20m";
    system.prepare?.(site);
    site.clients = await Clients.follow(site);
    if (system.attend) void site.#attend();
    return site;
  }

  async #attend() {
    while (!this.#ended) {
      if (this.isAttended) await this.system.attend(this).catch(() => {});
      await sleep(200);
    }
  }

  /** Commits the example, and starts to write once it is up. */
  async deploy() {
    await this.ship(`Add ${this.system.workload}`);
    await this.startWriting();
  }

  async startWriting() {
    await this.system.initialize?.(this);
    this.writer = new Writer(this.clients);
    await this.writer.next();
  }

  /** A file of the example as it is written, with its comments. */
  text(file: string): string {
    return readFileSync(join(ROOT, "examples", exampleOf(this.system, this.form), file), "utf8");
  }

  /** The Workload's spec. Like the next two, it is there to be edited before a `ship`. */
  get spec() {
    return this.manifest("Workload", this.system.workload).spec;
  }

  /** The spec that has `replicas` and `template`: the Workload's or the StatefulSet's. */
  get set() {
    return this.form === "gated" ? this.manifest("StatefulSet", this.system.workload).spec : this.spec;
  }

  get pod() {
    return this.set.template.spec;
  }

  /** Moves the containers that run the system's image to its other name. */
  switchImage() {
    const { names } = this.system.image;
    for (const container of [...(this.pod.initContainers ?? []), ...this.pod.containers]) {
      if (names.includes(container.image)) container.image = names.find((name) => name !== container.image);
    }
  }

  /** Commits an Operation, and expects it to succeed. */
  async operate(name: string, spec: object) {
    const { workload } = this.system;
    const operation = { apiVersion: "pawl.dev/v1", kind: "Operation", metadata: { name }, spec: { workload, ...spec } };
    this.files[`${name}.yaml`] = [operation];
    const watcher = await this.ship(`Run ${name}`);
    const { phase, message } = this.status().operations.find((operation) => operation.name === name);
    if (phase !== "Succeeded") throw new Error(`${name} is ${phase}: ${message}`);
    return watcher;
  }

  override pods(workload = this.system.workload) {
    return super.pods(workload);
  }

  override instances(workload = this.system.workload) {
    return super.instances(workload);
  }

  livePod(instance: string) {
    return this.cluster.api.get(this.#path(instance));
  }

  async isReady(instance: string): Promise<boolean> {
    return isReady(await this.livePod(instance));
  }

  /** The stdout of a command in the instance's first container. */
  exec(instance: string, ...command: string[]): Promise<string> {
    return this.kubectl(["exec", this.podName(instance), "--", ...command]);
  }

  async kubectl(args: string[], items?: object[]): Promise<string> {
    const flags = ["--kubeconfig", this.cluster.kubeconfig, "-n", this.namespace];
    const running = promisify(execFile)((await findTools()).kubectl, [...flags, ...args], { maxBuffer: 1 << 26 });
    running.child.stdin.end(items && JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    return (await running).stdout;
  }

  /** Drops what an instance sends to the others, but not to the Node, pawl or the tests. Returns the cure. */
  async cutOff(instance: string) {
    const { status } = await this.livePod(instance);
    const others = (await this.pods()).map((pod) => pod.status.podIP).filter((address) => address !== status.podIP);
    const route = (verb: string) => others.map((address) => `ip route ${verb} blackhole ${address}`).join(" && ");
    await this.#asAdministrator(instance, route("add"));
    return () => this.#asAdministrator(instance, route("del"));
  }

  override async end() {
    this.#ended = true;
    this.writer?.stop();
    this.clients.close();
    await super.end();
  }

  #path(instance: string): string {
    return at("pods", this.namespace, this.podName(instance));
  }

  async #asAdministrator(instance: string, script: string) {
    const { ephemeralContainers = [] } = (await this.livePod(instance)).spec;
    const name = `network-${ephemeralContainers.length}`;
    const securityContext = { runAsUser: 0, runAsNonRoot: false, capabilities: { add: ["NET_ADMIN"] } };
    ephemeralContainers.push({ name, image: "busybox:1.37", command: ["sh", "-c", script], securityContext });
    await this.cluster.api.patch(`${this.#path(instance)}/ephemeralcontainers`, { spec: { ephemeralContainers } });
    const { exitCode } = await until(`${script} in ${instance}`, async () => {
      const { ephemeralContainerStatuses } = (await this.livePod(instance)).status;
      return ephemeralContainerStatuses.find((status) => status.name === name).state.terminated;
    });
    if (exitCode !== 0) throw new Error(`${script} ended with ${exitCode} in ${instance}`);
  }
}
