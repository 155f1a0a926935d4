import { setMaxListeners } from "node:events";
import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { Failure, messageOf } from "../../api/failure.ts";
import { type Json, type JsonObject, type StringMap, stringAt } from "../../api/json.ts";
import { decode, encode } from "./codec.ts";
import type { Access, Credentials } from "./credentials.ts";
import { withRuleToAdd } from "./forbidden.ts";
import { Restart } from "./restart.ts";

export interface Request {
  readonly method: string;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly headers?: StringMap;
  /** A string is sent as it is. */
  readonly body?: Json;
  readonly timeoutMs?: number;
  /** A 429 is the answer, and is not retried. */
  readonly acceptThrottling?: boolean;
  /** It does not queue behind other requests. */
  readonly urgent?: boolean;
  /** Called just before each attempt. It throws to stop the request. */
  readonly guard?: () => void;
}

/** The server's answer, whatever its status. */
export interface Reply {
  readonly status: number;
  readonly ok: boolean;
  /** Empty if the answer held no JSON object. */
  readonly body: JsonObject;
  /** The server's words, unless `ok`. They can quote what was sent. */
  readonly message: string;
  /** The server's clock when it answered, rounded down to a second. */
  readonly date?: number;
}

const CONCURRENCY = 16;
const TIMEOUT_MS = 65_000;
const CONNECT_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_MS = 15_000;
const MAX_RETRY_AFTER_MS = 30_000;
/** Attempts while the server asks for patience, and while it is faulty or out of reach. */
const THROTTLED_ATTEMPTS = 10;
const FAULTY_ATTEMPTS = 4;
const TRANSIENT_CODES = new Set(["ECONNRESET", "ECONNREFUSED", "EPIPE", "EAI_AGAIN"]);
/** What a proxy answers for a server that it cannot reach. */
const GATEWAY_FAULTS = new Set<number | undefined>([502, 503]);

/** Raw JSON over kept-alive connections. Only requests that are safe to repeat may go through `request`. */
export class Client {
  readonly credentials: Credentials;
  readonly #closing = new AbortController();
  readonly #queue: (() => void)[] = [];
  readonly #restart = new Restart(() => this.#isReady(), this.closed);
  #running = 0;

  constructor(credentials: Credentials) {
    this.credentials = credentials;
    setMaxListeners(0, this.closed);
  }

  /** Aborts once the client is closed. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** Throws a `Failure` only if the server is out of reach or does not know who is asking. */
  async request(request: Request): Promise<Reply> {
    if (request.urgent) return this.#retry(request);
    if (this.#running < CONCURRENCY) this.#running++;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      return await this.#retry(request);
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#running--;
    }
  }

  /** One attempt, with no queue and no timeout but `signal`. The caller reads the response. */
  async open(request: Request, signal: AbortSignal): Promise<IncomingMessage> {
    const access = await this.credentials.get();
    request.guard?.();
    return this.#send(request, access, signal);
  }

  /** The path on the server, whose URL may have a prefix of its own. */
  locate({ path, query = {} }: Pick<Request, "path" | "query">): string {
    const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
    const search = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
    return `${this.credentials.server.pathname.replace(/\/$/, "")}${path}${search}`;
  }

  close(): void {
    this.#closing.abort();
    this.credentials.close();
  }

  async #retry(request: Request): Promise<Reply> {
    let reauthenticated = false;
    for (let attempt = 1; ; attempt++) {
      if (this.closed.aborted) throw new Failure("The connection to the cluster is closed.");
      const access = await this.credentials.get();
      request.guard?.();
      let delay = Math.min(100 * 2 ** attempt, 5_000);
      const wasSuspected = this.#restart.isSuspected;
      try {
        const { reply, retryAfter } = await this.#exchange(request, access);
        const mayBeStarting = wasSuspected || this.#restart.isSuspected;
        if (reply.status === 403 && mayBeStarting && attempt <= FAULTY_ATTEMPTS) {
          await this.#restart.end();
          continue;
        }
        if (reply.status === 401) {
          if (reauthenticated) throw this.#unauthorised();
          reauthenticated = true;
          this.credentials.reject(access);
          continue;
        }
        if (attempt >= allowedAttempts(request, reply.status, retryAfter)) return reply;
        delay = retryAfter ?? delay;
      } catch (error) {
        if (error instanceof Failure) throw error;
        if (attempt >= FAULTY_ATTEMPTS || !TRANSIENT_CODES.has(codeOf(error))) throw this.#unreachable(error);
        // A kept-alive connection that the server had closed is no reason to wait.
        if (attempt === 1) delay = 0;
      }
      await sleep(delay, undefined, { signal: this.closed }).catch(() => {});
    }
  }

  async #isReady(): Promise<boolean> {
    const answer = await this.open({ method: "GET", path: "/readyz" }, AbortSignal.timeout(CONNECT_TIMEOUT_MS)).catch(
      () => undefined,
    );
    return answer?.resume().statusCode === 200;
  }

  async #exchange(request: Request, access: Access): Promise<{ reply: Reply; retryAfter?: number }> {
    const limit = request.timeoutMs ?? TIMEOUT_MS;
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), limit);
    try {
      const headers = { accept: "application/json", "accept-encoding": "gzip", ...request.headers };
      const response = await this.#send({ ...request, headers }, access, timeout.signal);
      const seconds = Number(response.headers["retry-after"] ?? Number.NaN);
      const retryAfter = seconds >= 0 ? Math.min(seconds * 1000, MAX_RETRY_AFTER_MS) : undefined;
      return { reply: await readReply(response), retryAfter };
    } catch (error) {
      throw timeout.signal.aborted ? new Error(`no answer within ${limit / 1000}s`) : error;
    } finally {
      clearTimeout(timer);
    }
  }

  #send(request: Request, access: Access, signal: AbortSignal): Promise<IncomingMessage> {
    const { server } = this.credentials;
    const { body } = request;
    const payload = body === undefined ? undefined : Buffer.from(typeof body === "string" ? body : encode(body));
    const framing = payload && { "content-type": "application/json", "content-length": payload.length };
    return new Promise((resolve, reject) => {
      const outgoing = (server.protocol === "http:" ? plainRequest : tlsRequest)(server.origin, {
        method: request.method,
        path: this.locate(request),
        // The server names a field manager after the user agent where a request names none.
        headers: { "user-agent": "pawl", ...framing, ...request.headers, ...access.headers },
        agent: access.agent,
        auth: access.auth,
        signal,
      });
      outgoing.on("response", (response) => {
        if (GATEWAY_FAULTS.has(response.statusCode)) this.#restart.isSuspected = true;
        resolve(response);
      });
      outgoing.on("error", (error) => {
        if (!signal.aborted) this.#restart.isSuspected = true;
        reject(error);
      });
      outgoing.on("socket", (socket) => {
        socket.setKeepAlive(true, KEEP_ALIVE_MS);
        if (!socket.connecting) return;
        const timer = setTimeout(() => outgoing.destroy(new Error("the connection timed out")), CONNECT_TIMEOUT_MS);
        socket.once("connect", () => clearTimeout(timer)).once("close", () => clearTimeout(timer));
      });
      outgoing.end(payload);
    });
  }

  #unreachable(cause: unknown): Failure {
    const { server, context } = this.credentials;
    const why = messageOf(cause) || codeOf(cause);
    return new Failure(`Cannot reach the cluster at ${server.origin} (context "${context}"): ${why}`, { cause });
  }

  #unauthorised(): Failure {
    const { server, context } = this.credentials;
    return new Failure(
      `The cluster at ${server.origin} does not accept the credentials of context "${context}" (401 Unauthorized). They may have expired.`,
    );
  }
}

function allowedAttempts(request: Request, status: number, retryAfter: number | undefined): number {
  if (status === 429) return request.acceptThrottling ? 1 : THROTTLED_ATTEMPTS;
  const passing = status >= 502 || (status === 500 && (request.method === "GET" || retryAfter !== undefined));
  return passing ? FAULTY_ATTEMPTS : 1;
}

function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

export async function readReply(response: IncomingMessage): Promise<Reply> {
  const unzipped = response.headers["content-encoding"] === "gzip" ? response.pipe(createGunzip()) : undefined;
  if (unzipped) response.on("error", (error) => unzipped.destroy(error));
  const chunks: Buffer[] = [];
  for await (const chunk of unzipped ?? response) chunks.push(chunk);
  const status = response.statusCode ?? 0;
  const body = decode(Buffer.concat(chunks).toString("utf8"));
  if (status >= 200 && status < 300) {
    if (body) return { status, ok: true, body, message: "", date: Date.parse(response.headers.date ?? "") };
    return { status: 502, ok: false, body: {}, message: "the server's answer is not JSON" };
  }
  const message = stringAt(body, "message") ?? `the server answered ${status} ${response.statusMessage ?? ""}`.trim();
  return { status, ok: false, body: body ?? {}, message: status === 403 ? withRuleToAdd(message) : message };
}
