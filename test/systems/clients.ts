import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { at, isReady } from "../support/cluster/api.ts";
import { instanceOf, workloadOf } from "../support/cluster/watcher.ts";
import { dial, splice } from "../support/node/relay.ts";
import type { Site } from "./site.ts";
import type { Client } from "./system.ts";

/** A client for each instance, made when it is first needed and again once its connection has ended. */
export class Clients {
  readonly #pods = new Map();
  readonly #open = new Map<string, { client: Promise<Client>; end(): void }>();
  readonly #running = new AbortController();

  private constructor(readonly site: Site) {}

  static async follow(site: Site): Promise<Clients> {
    const clients = new Clients(site);
    await site.cluster.api.follow(at("pods", site.namespace), clients.#running.signal, (type, pod) => {
      if (workloadOf(pod) !== site.system.workload) return;
      clients.#pods.set(instanceOf(pod), type === "DELETED" ? undefined : pod);
      if (type === "DELETED") clients.drop(instanceOf(pod));
    });
    return clients;
  }

  /** The instances that a Service would offer. */
  ready(): string[] {
    return [...this.#pods.keys()].filter((instance) => isReady(this.#pods.get(instance)));
  }

  /** The instances whose containers run, but that are not Ready. */
  unready(): string[] {
    const runs = (pod) => pod?.status.phase === "Running" && !pod.metadata.deletionTimestamp;
    return [...this.#pods].filter(([, pod]) => runs(pod) && !isReady(pod)).map(([instance]) => instance);
  }

  isOpen(instance: string): boolean {
    return this.#open.has(instance);
  }

  of(instance: string): Promise<Client> {
    if (!this.isOpen(instance)) this.#open.set(instance, this.#connect(instance));
    return this.#open.get(instance).client;
  }

  drop(instance: string) {
    this.#open.get(instance)?.end();
  }

  close() {
    this.#running.abort();
    for (const { end } of this.#open.values()) end();
  }

  #connect(instance: string) {
    const { cluster, system } = this.site;
    const address = `${this.#pods.get(instance).status.podIP}:${system.port}`;
    const sockets: Socket[] = [];
    const end = () => {
      if (this.#open.get(instance)?.end !== end) return;
      this.#open.delete(instance);
      server.close();
      for (const socket of sockets) socket.destroy();
      client.then((client) => client.close?.()).catch(() => {});
    };
    const server = createServer((near) => {
      sockets.push(near.on("error", () => {}));
      dial(join(cluster.dir, "tunnel.sock"), address).then((far) => {
        splice(near, far);
        // Only the member's hanging up ends the client, which may close a connection that it has no use for.
        far.once("end", () => near.readableEnded || setImmediate(end));
        near.once("close", () => far.destroy());
      }, end);
    }).listen(0, "127.0.0.1");
    const client = once(server, "listening").then(() =>
      system.connect((server.address() as AddressInfo).port, this.site),
    );
    client.catch(end);
    return { client, end };
  }
}
