import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { isReady, until } from "../support/cluster.ts";
import { loadImage } from "../support/node/images.ts";
import { containerCluster } from "../support/node/index.ts";
import { Story } from "../support/story.ts";
import { findTools } from "../support/tools.ts";
import { instanceOf } from "../support/watcher.ts";
import { etcd as system } from "../systems/etcd.ts";

const cluster = containerCluster();

export const NEXT_IMAGE = system.image.names[1];

const base64 = (text: string) => Buffer.from(text).toString("base64");

/** The etcd example under a client that never stops writing, and that remembers what was acknowledged. */
export class Etcd {
  readonly #acknowledged: string[] = [];
  #writing: Promise<void>;
  #stopped = false;

  private constructor(readonly story: Story) {}

  static async start(): Promise<Etcd> {
    await loadImage(cluster.dir, system.image);
    const etcd = new Etcd(await Story.from("etcd"));
    // A busy test machine must not cause elections of its own. Pre-voting is the default from etcd 3.5.
    etcd.container.env = [
      { name: "ETCD_ELECTION_TIMEOUT", value: "2500" },
      { name: "ETCD_PRE_VOTE", value: "true" },
    ];
    etcd.container.resources.requests.cpu = "50m";
    await etcd.story.ship("Add etcd");
    etcd.#writing = etcd.#write();
    return etcd;
  }

  /** The example's StatefulSet, created by `kubectl apply`. The repository has nothing yet. */
  static async apply(): Promise<Etcd> {
    await loadImage(cluster.dir, system.image);
    const etcd = new Etcd(await Story.from("gated-etcd"));
    const { story } = etcd;
    story.podName = (instance) => instance;
    etcd.container.resources.requests.cpu = "50m";
    await etcd.kubectl(["apply"], story.files["statefulset.yaml"]);
    await until("three members", async () => (await etcd.#ready()).length === 3);
    etcd.#writing = etcd.#write();
    return etcd;
  }

  async kubectl(args: string[], items: object[]) {
    const flags = ["--kubeconfig", cluster.kubeconfig, "-n", this.story.namespace, "-f", "-"];
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    execFileSync((await findTools()).kubectl, [...args, ...flags], { input });
  }

  get spec() {
    return this.story.manifest("Workload", "etcd").spec;
  }

  get container() {
    return (this.story.manifest("StatefulSet", "etcd")?.spec ?? this.spec).template.spec.containers[0];
  }

  /** etcd's own view of its members, whatever labels and records say. */
  async members(): Promise<{ name: string; ID: string; isLearner?: boolean }[]> {
    const [instance] = await this.#ready();
    return (await this.#call(instance, "cluster/member/list")).members;
  }

  async memberId(name: string): Promise<string> {
    return (await this.members()).find((member) => member.name === name).ID;
  }

  leader(): Promise<string> {
    return until("a leader", async () => {
      const [instance] = await this.#ready();
      const { leader } = await this.#call(instance, "maintenance/status");
      return (await this.members()).find((member) => member.ID === leader)?.name;
    });
  }

  /** These are the instances and the voting members, writes succeed, and every member has every acknowledged one. */
  async expectWhole(...names: string[]) {
    expect(await this.story.instances("etcd")).toEqual(names);
    const members = await this.members();
    expect(members.map(({ name }) => name).sort()).toEqual(names);
    expect(members.filter(({ isLearner }) => isLearner)).toEqual([]);

    const before = this.#acknowledged.length;
    await until("another write", () => this.#acknowledged.length > before);
    const acknowledged = [...this.#acknowledged];
    for (const name of names) {
      const range = { key: base64("w/"), range_end: base64("w0"), keys_only: true };
      const { kvs = [] } = await until(`${name} to answer`, () => this.#call(name, "kv/range", range));
      const stored = new Set(kvs.map(({ key }) => key));
      expect(
        acknowledged.filter((key) => !stored.has(key)),
        `writes that ${name} has lost`,
      ).toEqual([]);
    }
  }

  async end() {
    this.#stopped = true;
    await this.#writing;
    await this.story.end();
  }

  async #write() {
    for (let count = 0; !this.#stopped; count++) {
      const key = base64(`w/${count}`);
      const ready = await this.#ready();
      // Not awaited, so that a member that hangs does not stop the writes to the others.
      if (ready.length > 0) {
        this.#call(ready[count % ready.length], "kv/put", { key, value: key }).then(
          () => this.#acknowledged.push(key),
          () => {},
        );
      }
      await sleep(100);
    }
  }

  async #ready(): Promise<string[]> {
    return (await this.story.pods("etcd")).filter(isReady).map(instanceOf);
  }

  #call(instance: string, method: string, body = {}) {
    return this.story.ask(instance, 2379, `/v3/${method}`, body);
  }
}
