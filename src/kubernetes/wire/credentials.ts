import type { Agent, OutgoingHttpHeaders } from "node:http";
import { Agent as PlainAgent } from "node:http";
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Failure, messageOf } from "../../api/failure.ts";
import { impersonationHeaders, type KubeconfigChoice, loadKubeconfig } from "./kubeconfig.ts";

/** What a request needs to be let in. The agent holds the TLS settings and the open connections. */
export interface Access {
  readonly agent: Agent;
  readonly headers: OutgoingHttpHeaders;
  readonly auth?: string;
}

/** How long credentials are used before their source, which caches until they expire, is asked again. */
const RECHECK_MS = 60_000;
const PLUGIN_TIMEOUT_MS = 120_000;

/** The server's address and the current credentials for it. */
export class Credentials {
  readonly server: URL;
  readonly context: string;
  readonly #choice: KubeconfigChoice;
  #config: KubeConfig;
  #access: Promise<Access> | undefined;
  #current: Access | undefined;
  #checkedAt = 0;
  readonly #agents = new Map<string, Agent>();

  constructor(choice: KubeconfigChoice) {
    this.#config = loadKubeconfig(choice);
    this.server = new URL(this.#config.getCurrentCluster()?.server ?? "");
    this.context = this.#config.getCurrentContext();
    this.#choice =
      this.#config.getCurrentUser()?.name === "inClusterUser" ? choice : { ...choice, context: this.context };
  }

  get(): Promise<Access> {
    if (!this.#access || performance.now() - this.#checkedAt > RECHECK_MS) {
      this.#checkedAt = performance.now();
      this.#current = undefined;
      this.#access = this.#obtain();
      this.#access.catch(() => {
        this.#access = undefined;
      });
    }
    return this.#access;
  }

  /** The server turned `access` down: the next `get` reads the kubeconfig and runs its plugin afresh. */
  reject(access: Access): void {
    if (access !== this.#current) return;
    const config = loadKubeconfig(this.#choice);
    // A kubeconfig that now points elsewhere holds another cluster's credentials.
    if (config.getCurrentCluster()?.server === this.#config.getCurrentCluster()?.server) this.#config = config;
    this.#access = undefined;
    this.#current = undefined;
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }

  async #obtain(): Promise<Access> {
    const options: RequestOptions = {};
    let timer: NodeJS.Timeout | undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        timer = setTimeout(() => reject(new Error("the plugin did not answer in time")), PLUGIN_TIMEOUT_MS);
        this.#config.applyToHTTPSOptions(options).then(resolve, reject);
      });
    } catch (error) {
      // A parser's message quotes the plugin's output, which may hold a token.
      const unparsed = error instanceof SyntaxError || error instanceof TypeError;
      const why = unparsed ? "its plugin printed no ExecCredential" : messageOf(error).trim() || "its plugin failed";
      throw new Failure(`Cannot get credentials for context "${this.context}": ${why}`);
    } finally {
      clearTimeout(timer);
    }
    const headers = Object.entries(options.headers ?? {}).map(([name, value]) => [name, String(value).trim()]);
    this.#current = {
      agent: this.#keep(options),
      headers: { ...Object.fromEntries(headers), ...impersonationHeaders(this.#config) },
      auth: options.auth ?? undefined,
    };
    return this.#current;
  }

  /** The library makes a new agent each time. One is kept for as long as the client certificate stays. */
  #keep({ agent, cert }: RequestOptions): Agent {
    const identity = String(cert ?? "");
    const known = this.#agents.get(identity);
    if (known) return known;
    if (!(agent instanceof PlainAgent)) throw new Error("the kubeconfig gave no HTTP agent");
    for (const old of this.#agents.values()) {
      for (const socket of Object.values(old.freeSockets).flat()) socket?.destroy();
    }
    this.#agents.clear();
    this.#agents.set(identity, Object.assign(agent, { keepAlive: true }));
    return agent;
  }
}
