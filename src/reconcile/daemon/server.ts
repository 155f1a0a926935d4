import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import { messageOf } from "../../api/failure.ts";
import { type Address, type Listening, listen } from "../listen.ts";
import type { Log } from "./log.ts";

/** GitHub's own cap on a payload. The body is hashed as it arrives, and never kept. */
const BODY_LIMIT = 25 * 1024 * 1024;
const REQUEST_TIME = 15_000;

export interface Routes {
  /** These two tell what is wrong, if anything is. */
  health(): string | undefined;
  readiness(): string | undefined;
  metrics(): Promise<string>;
  pushed(): "leader" | "standby";
}

interface Reply {
  readonly status: number;
  readonly body: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export function serve(address: Address, secret: string | undefined, routes: Routes, log: Log): Promise<Listening> {
  const server = createServer({ requestTimeout: REQUEST_TIME, headersTimeout: REQUEST_TIME }, (request, response) => {
    answer(request, secret, routes, log).then(
      ({ status, body, headers }) =>
        response.writeHead(status, { "content-type": "text/plain; charset=utf-8", ...headers }).end(body),
      (error: unknown) => {
        log.warn({ detail: messageOf(error) }, "request failed");
        response.destroy();
      },
    );
  });
  return listen(server, address, "--listen");
}

async function answer(request: IncomingMessage, secret: string | undefined, routes: Routes, log: Log): Promise<Reply> {
  const path = request.url?.split("?", 1)[0];
  if (path === "/webhook") {
    if (request.method !== "POST") return { status: 405, body: "Use POST.\n", headers: { allow: "POST" } };
    const refusal = await checkWebhook(request, secret);
    if (refusal) {
      log.warn({ status: refusal.status, detail: refusal.body.trim() }, "webhook refused");
      return { ...refusal, headers: { connection: "close" } };
    }
    const leads = routes.pushed() === "leader";
    return {
      status: 202,
      body: leads ? "Fetching.\n" : "This replica stands by. The leader's next poll finds the commit.\n",
    };
  }
  if (path !== "/healthz" && path !== "/readyz" && path !== "/metrics") return { status: 404, body: "Not found.\n" };
  if (request.method !== "GET" && request.method !== "HEAD") {
    return { status: 405, body: "Use GET.\n", headers: { allow: "GET, HEAD" } };
  }
  if (path === "/metrics") {
    const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
    return { status: 200, body: await routes.metrics(), headers };
  }
  const fault = path === "/healthz" ? routes.health() : routes.readiness();
  return fault === undefined ? { status: 200, body: "ok\n" } : { status: 503, body: `${fault}\n` };
}

/** Nothing in the body is believed: a webhook only makes pawl look at the branch sooner. */
async function checkWebhook(request: IncomingMessage, secret: string | undefined): Promise<Reply | undefined> {
  if (secret === undefined)
    return { status: 404, body: "The webhook is off, because PAWL_WEBHOOK_SECRET is not set.\n" };
  const tooLarge = { status: 413, body: `The body is over ${BODY_LIMIT} bytes.\n` };
  if (Number(request.headers["content-length"]) > BODY_LIMIT) return tooLarge;
  const signature = request.headers["x-hub-signature-256"];
  if (typeof signature !== "string") return { status: 401, body: "The X-Hub-Signature-256 header is missing.\n" };
  const hmac = createHmac("sha256", secret);
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > BODY_LIMIT) return tooLarge;
    hmac.update(chunk);
  }
  if (sameSecret(signature, `sha256=${hmac.digest("hex")}`)) return undefined;
  return { status: 401, body: "The signature does not match.\n" };
}

/** Hashed first, since the constant-time comparison takes only equal lengths. */
function sameSecret(given: string, expected: string): boolean {
  const hash = (text: string) => createHash("sha256").update(text).digest();
  return timingSafeEqual(hash(given), hash(expected));
}
