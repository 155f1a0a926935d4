import { at } from "../cluster/api.ts";
import { instanceOf, workloadOf } from "../cluster/watcher.ts";

const ordinalOf = (pod) => Number(instanceOf(pod).split("-").at(-1));

/** A hook's words: `dbctl join db-3` and `/join/db-3` both give `["join", "db-3"]`. */
export const wordsOf = ({ command, path }) => (command ? command.slice(1) : path.split("/").slice(1));

/** The stateful system inside the Pods of one namespace. Each hook does at once what its name says. */
export class System {
  /** `{hook, subject, host}` of each hook that was carried out, and of no question. */
  readonly deeds = [];
  /** Set by a test: an answer from it takes the place of the usual one. */
  intercept: (words: string[], call) => unknown = () => undefined;
  /** Each pool has a leader of its own. */
  sharded = false;
  readonly #leaders = new Map<string, string>();

  constructor(
    readonly api,
    readonly namespace: string,
  ) {}

  async answer(call) {
    const words = wordsOf(call);
    return (await this.intercept(words, call)) ?? this.#usualAnswer(words, call.instance);
  }

  isLeader(podUid: string): boolean {
    return [...this.#leaders.values()].includes(podUid);
  }

  async #usualAnswer([hook, subject, other]: string[], host: string) {
    if (hook === "healthy" || hook === "clusterHealthy") return "";
    if (hook === "memberId") return `id-of-${subject}`;
    if (hook === "role" || hook === "leads") {
      const leads = await this.#leads(subject);
      return hook === "leads" ? JSON.stringify({ leads }) : leads ? "leader" : "follower";
    }
    if (hook === "check") {
      const done = this.deeds.findLast((deed) => deed.subject === other)?.hook === subject;
      return done ? "done" : { exitCode: 1, stdout: "not yet" };
    }
    if (hook === "switchover") {
      const { metadata } = (await this.api.list(at("pods", this.namespace))).find((pod) => instanceOf(pod) === other);
      this.#leaders.set(this.#groupOf(metadata), metadata.uid);
    }
    this.deeds.push({ hook, subject, host });
    return "";
  }

  #groupOf(metadata): string {
    return `${workloadOf({ metadata })} ${this.sharded && metadata.labels["pawl.dev/pool"]}`;
  }

  /** A leader stays one for as long as its Pod lasts. The lowest ordinal then takes over. */
  async #leads(instance: string): Promise<boolean> {
    const all = await this.api.list(at("pods", this.namespace));
    const self = all.find((pod) => instanceOf(pod) === instance).metadata;
    const workload = this.#groupOf(self);
    const running = all
      .filter(({ metadata }) => this.#groupOf(metadata) === workload && !metadata.deletionTimestamp)
      .sort((a, b) => ordinalOf(a) - ordinalOf(b))
      .map(({ metadata }) => metadata.uid);
    if (!running.includes(this.#leaders.get(workload))) this.#leaders.set(workload, running[0]);
    return this.#leaders.get(workload) === self.uid;
  }
}
