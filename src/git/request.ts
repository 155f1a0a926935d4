import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { checkServerIdentity, type PeerCertificate, rootCertificates } from "node:tls";
import { Download } from "./download.ts";
import { GitFailure, reasonOf } from "./failure.ts";
import type { Environment } from "./repository.ts";

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Uint8Array | string;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly body: Buffer;
}

export type Send = (request: HttpRequest) => Promise<HttpResponse>;

const SILENCE_LIMIT_MS = 60_000;
const CA_VARIABLES = ["PAWL_GIT_CA_FILE", "GIT_SSL_CAINFO", "SSL_CERT_FILE"];

/** Sends requests through the environment's proxy, trusting its CAs. A body arrives whole or not at all. */
export function createSender(env: Environment, signal?: AbortSignal): Send {
  const agents = new Map<string, Promise<http.Agent>>();
  let ca: string[] | undefined;

  return async ({ method, url, headers, body }) => {
    const secure = url.protocol === "https:";
    const proxy = proxyFor(url, env);
    if (secure || proxy?.protocol === "https:") ca ??= certificateAuthorities(env);
    const pending = agents.get(url.origin) ?? createAgent(secure, proxy, ca);
    agents.set(url.origin, pending);
    const agent = await pending;

    // In a proxy's tunnel to an IP address, Node would check the certificate against "localhost".
    const identify = (_: string, certificate: PeerCertificate) =>
      checkServerIdentity(url.hostname.replace(/[[\]]/g, ""), certificate);
    const options = { method, headers, agent, ca, signal, checkServerIdentity: identify };

    const download = new Download(env);
    return new Promise((resolve, reject) => {
      const request = (secure ? https : http).request(url, options);
      // A socket's own timeout does not cover the time in which a proxy is setting up its tunnel.
      const silence = setTimeout(() => fail(new Error("no answer for a minute")), SILENCE_LIMIT_MS);
      const fail = (error: unknown) => {
        clearTimeout(silence);
        reject(error);
        request.destroy();
      };
      request.on("error", fail).on("finish", () => silence.refresh());
      request.on("response", (response) => {
        response.on("error", fail).on("data", (piece: Buffer) => {
          silence.refresh();
          try {
            download.add(piece);
          } catch (error) {
            fail(error);
          }
        });
        response.on("end", () => {
          clearTimeout(silence);
          resolve({ status: response.statusCode ?? 0, headers: response.headers, body: download.bytes });
        });
      });
      request.end(body);
    });
  };
}

export function proxyFor(url: URL, env: Environment): URL | undefined {
  const variable = (name: string) => env[name] || env[name.toUpperCase()];
  const proxy = variable(`${url.protocol.slice(0, -1)}_proxy`) || variable("all_proxy");
  if (!proxy || (variable("no_proxy") ?? "").split(/[\s,]+/).some((entry) => exempts(entry, url))) return undefined;
  const text = proxy.includes("://") ? proxy : `http://${proxy}`;
  if (!/^https?:/i.test(text) || !URL.canParse(text)) {
    throw new GitFailure("unsupported", `the proxy that is set for ${url.host} must be an http:// or https:// URL`);
  }
  return new URL(text);
}

function exempts(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const name = entry.toLowerCase().replace(/^\*?\./, "");
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  const hosts = [url.hostname, url.hostname.replace(/[[\]]/g, ""), `${url.hostname}:${port}`];
  return name !== "" && hosts.some((host) => host === name || host.endsWith(`.${name}`));
}

async function createAgent(secure: boolean, proxy: URL | undefined, ca: string[] | undefined): Promise<http.Agent> {
  if (proxy === undefined) return new (secure ? https : http).Agent({ keepAlive: true });
  if (secure) return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, { ca, keepAlive: true });
  return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, { ca });
}

function certificateAuthorities(env: Environment): string[] | undefined {
  if (!CA_VARIABLES.some((name) => env[name])) return undefined;
  // Naming any CA replaces Node's own list, and NODE_EXTRA_CA_CERTS with it.
  const extra = [...CA_VARIABLES, "NODE_EXTRA_CA_CERTS"].flatMap((name) => {
    const file = env[name];
    try {
      return file ? [readFileSync(file, "utf8")] : [];
    } catch (cause) {
      throw new GitFailure("unsupported", `cannot read the CA file that ${name} names: ${reasonOf(cause)}`, { cause });
    }
  });
  return [...rootCertificates, ...extra];
}
