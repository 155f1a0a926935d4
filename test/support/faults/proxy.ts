import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Agent, createServer, request as send } from "node:https";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { connect } from "node:tls";
import type { Credentials } from "../cluster/api.ts";
import { writeKubeconfig } from "../cluster/control-plane.ts";
import { listen } from "../servers/listen.ts";

export interface Call {
  method: string;
  /** Without the query, except that an exec's command follows it. */
  path: string;
  body: string;
  kind: "read" | "watch" | "lease" | "write" | "hook";
  /** The answer, once there is one. An exec that has run has 101. */
  status?: number;
}

const THROTTLED = JSON.stringify({ kind: "Status", code: 429, reason: "TooManyRequests", message: "Slow down." });

export const changes = ({ kind }: Call) => kind === "write" || kind === "hook";

/** Stands on loopback between one pawl process and the test cluster's API server. */
export class FaultProxy {
  readonly calls: Call[] = [];
  /** Runs before a request is passed on, and may delay it. "throttle" answers 429 in its place. */
  before: (call: Call) => unknown = () => {};
  /** Runs once a write or hook has taken effect. Until it ends, pawl has no answer and no other write gets through. */
  landed: (call: Call) => unknown = () => {};
  /** How many watches the API server has refused as too old. */
  expiries = 0;
  /** How many requests found no API server. */
  unanswered = 0;
  kubeconfig: string;

  readonly #upstream: Credentials;
  readonly #agent = new Agent({ keepAlive: true });
  readonly #watches = new Map<() => void, string>();
  readonly #expired = new Set<string>();
  #turn: Promise<unknown> = Promise.resolve();
  #closed = false;
  #stopListening: () => Promise<void>;

  private constructor(upstream: Credentials) {
    this.#upstream = upstream;
  }

  /** `dir` is the cluster's folder, whose certificate the proxy borrows. */
  static async start(dir: string, upstream: Credentials): Promise<FaultProxy> {
    const proxy = new FaultProxy(upstream);
    const tls = { cert: upstream.ca, key: readFileSync(join(dir, "apiserver.key")) };
    const server = createServer(tls, (request, response) => {
      proxy.#serve(request, response).catch(() => response.destroy());
    });
    server.on("upgrade", (request, socket) => {
      socket.on("error", () => {});
      proxy.#serveExec(request, socket).catch(() => socket.destroy());
    });
    const { port, close } = await listen(server);
    proxy.#stopListening = close;
    const credentials = { ...upstream, server: `https://127.0.0.1:${port}` };
    proxy.kubeconfig = writeKubeconfig(join(dir, `proxy-${port}.kubeconfig`), credentials);
    return proxy;
  }

  /** Ends every watch. Until its kind is listed again, the API server itself refuses to resume it, with a 410. */
  expireWatches(): void {
    for (const [end, path] of this.#watches) {
      this.#expired.add(path);
      end();
    }
  }

  /** Writes that are still queued never land. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#stopListening();
    this.#agent.destroy();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url, this.#upstream.server);
    const body = await buffer(request);
    const call = { method: request.method, path: url.pathname, body: body.toString(), kind: kindOf(request, url) };
    if (!(await this.#admit(call))) {
      response.writeHead(429, { "content-type": "application/json", "retry-after": "1" }).end(THROTTLED);
      return;
    }
    if (call.kind === "read") this.#expired.delete(call.path);
    if (call.kind === "watch" && this.#expired.has(call.path)) url.searchParams.set("resourceVersion", "1");
    if (call.kind === "watch") return this.#relayWatch(call, await this.#forward(call, url, request, body), response);

    const relay = async () => {
      const answer = await this.#forward(call, url, request, body);
      const content = await buffer(answer);
      if (changes(call) && answer.statusCode < 300) await this.landed(call);
      response.writeHead(answer.statusCode, answer.headers).end(content);
    };
    await (changes(call) ? this.#inTurn(relay) : relay());
  }

  #relayWatch(call: Call, answer: IncomingMessage, response: ServerResponse): void {
    const end = () => {
      answer.unpipe(response).destroy();
      response.end();
    };
    this.#watches.set(end, call.path);
    response.on("close", () => {
      this.#watches.delete(end);
      answer.destroy();
    });
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.on("error", () => response.destroy()).pipe(response);
    answer.on("data", (chunk) => {
      if (chunk.includes('"code":410')) this.expiries++;
    });
  }

  async #serveExec(request: IncomingMessage, client: Duplex): Promise<void> {
    const url = new URL(request.url, this.#upstream.server);
    const path = [url.pathname, ...url.searchParams.getAll("command")].join(" ");
    const call: Call = { method: "EXEC", path, body: "", kind: "hook" };
    if (!(await this.#admit(call))) {
      client.end(`HTTP/1.1 429 Too Many Requests\r\nContent-Length: ${THROTTLED.length}\r\n\r\n${THROTTLED}`);
      return;
    }
    await this.#inTurn(async () => {
      const server = connect({ host: url.hostname, port: Number(url.port), ca: this.#upstream.ca });
      const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
      server.write(`GET ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
      // An exec ends with a Status, as does a refusal, and a server's WebSocket frames are not masked.
      let answer = Buffer.alloc(0);
      for await (const chunk of server) {
        answer = Buffer.concat([answer, chunk]);
        if (/"status":"(Success|Failure)".*\}/s.test(answer.toString("latin1"))) break;
      }
      call.status = Number(answer.toString("latin1").split(" ")[1]);
      if (call.status === 101) await this.landed(call);
      client.end(answer);
    });
  }

  async #admit(call: Call): Promise<boolean> {
    this.calls.push(call);
    if ((await this.before(call)) === "throttle") call.status = 429;
    return call.status === undefined;
  }

  #forward(call: Call, url: URL, { method, headers }: IncomingMessage, body: Buffer): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      send(url, { method, headers, ca: this.#upstream.ca, agent: this.#agent }, (answer) => {
        call.status = answer.statusCode;
        resolve(answer);
      })
        .on("error", (error) => {
          this.unanswered++;
          reject(error);
        })
        .end(body);
    });
  }

  /** Writes pass one at a time, so that "after the n-th" names one state of the cluster. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(() => (this.#closed ? undefined : work()));
    this.#turn = done.catch(() => {});
    return done;
  }
}

function kindOf({ method }: IncomingMessage, { pathname, searchParams }: URL): Call["kind"] {
  if (/\/pods\/[^/]+\/proxy/.test(pathname)) return "hook";
  if (method === "GET" || searchParams.has("dryRun")) return searchParams.has("watch") ? "watch" : "read";
  return pathname.includes("/leases") ? "lease" : "write";
}
