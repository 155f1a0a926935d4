import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, RequestListener } from "node:http";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { messageOf } from "../api/failure.ts";
import type { Feed, Sight } from "./feed.ts";
import { siteView } from "./site.ts";
import { timelineOf } from "./timeline.ts";
import type { StateView } from "./view.ts";

const JSON_TYPE = "application/json";

/** The build puts these beside the command. */
const FILES: ReadonlyMap<string, readonly [file: string, type: string]> = new Map([
  ["/", ["index.html", "text/html"]],
  ["/main.js", ["main.js", "text/javascript"]],
  ["/style.css", ["style.css", "text/css"]],
  ["/icon.svg", ["icon.svg", "image/svg+xml"]],
]);

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\]|::1)$/i;

interface Reply {
  readonly status: number;
  readonly type: string;
  readonly body: string | Buffer;
}

/** Answers for the page and its data, and changes nothing. `host` is what it listens on. */
export function pageHandler(feed: Feed, host: string): RequestListener {
  let site: { readonly branches: Sight["branches"]; readonly version: string; body?: string } | undefined;
  const siteOf = ({ branches }: Sight) => {
    if (site?.branches !== branches) site = { branches, version: randomUUID() };
    return site;
  };

  async function answer({ method, url = "/", headers }: IncomingMessage): Promise<Reply> {
    // Another site can point a name of its own at 127.0.0.1, and would then read this page as its own.
    if (LOOPBACK.test(host) && !LOOPBACK.test((headers.host ?? "").replace(/:\d+$/, ""))) {
      return refusal(403, "This page is served to localhost only.");
    }
    if (method !== "GET" && method !== "HEAD") return refusal(405, "This page is read-only.");
    const [path = "", query] = url.split("?", 2);
    const [file, type] = FILES.get(path) ?? [];
    if (file && type) return { status: 200, type, body: await readBuilt(file) };
    const manual = /^\/docs(\/[\w-]+)+\.md$/.test(path) && (await readBuilt(path.slice(1)).catch(() => undefined));
    if (manual) {
      return { status: 200, type: "text/html", body: (await import("./manual.ts")).manualPage(`${manual}`, path) };
    }
    if (!/^\/api\/(state|site|timeline)$/.test(path)) return refusal(404, "Not found.");

    const sight = await feed.sight();
    const current = siteOf(sight);
    if (path === "/api/state") {
      const { readAt, problem, overdue } = sight;
      const now = Date.now();
      const asOf = sight.branches.length > 0 && sight.branches.every(({ live }) => live) ? now : readAt;
      return json({ version: current.version, now, readAt, asOf, problem, overdue } satisfies StateView);
    }
    if (path === "/api/site") {
      current.body ??= JSON.stringify(siteView(sight));
      return { status: 200, type: JSON_TYPE, body: current.body };
    }
    const asked = new URLSearchParams(query);
    const found = sight.branches.find(({ branch }) => branch === asked.get("name"));
    if (!found?.status) return refusal(404, "There is no such name.");
    return json(timelineOf(await feed.log(found.branch), asked.get("workload") ?? "", found.status));
  }

  return async (request, response) => {
    const { status, type, body } = await answer(request).catch((error: unknown) => refusal(503, messageOf(error)));
    const zips = body.length > 10_000 && /\bgzip\b/.test(String(request.headers["accept-encoding"]));
    const framing = { "content-type": `${type}; charset=utf-8`, ...(zips && { "content-encoding": "gzip" }) };
    response
      .writeHead(status, { ...HEADERS, ...framing, allow: "GET, HEAD" })
      .end(zips ? await promisify(gzip)(body) : body);
  };
}

function readBuilt(file: string): Promise<Buffer> {
  return readFile(new URL(`page/${file}`, import.meta.url));
}

function json(value: unknown): Reply {
  return { status: 200, type: JSON_TYPE, body: JSON.stringify(value) };
}

function refusal(status: number, text: string): Reply {
  return { status, type: "text/plain", body: `${text}\n` };
}
