import { setTimeout as sleep } from "node:timers/promises";
import type { HttpAddress } from "./address.ts";
import { codeOf, GitFailure, quoteOutput, reasonOf } from "./failure.ts";
import type { Environment } from "./repository.ts";
import { createSender, type HttpRequest, type HttpResponse, proxyFor, type Send } from "./request.ts";
import type { Service, Transport } from "./transport.ts";

interface Credentials {
  /** Where they came from, for messages. */
  readonly source: string;
  /** What else to check when the server does not know them. */
  readonly hint?: string;
  readonly secret: string;
  readonly encoded: string;
}

const RETRY_DELAYS_MS = [200, 1000];
const MAX_REDIRECTS = 5;

function credentialsFor(address: HttpAddress, env: Environment): Credentials | undefined {
  const basic = (source: string, user: string, password: string): Credentials => ({
    source,
    secret: password || user,
    encoded: Buffer.from(`${user}:${password}`).toString("base64"),
  });
  const fromUrl = basic("the credentials in its URL", address.username, address.password);
  if (address.password) return fromUrl;

  const named = address.username || env.PAWL_GIT_USERNAME;
  const user = named || "x-access-token";
  if (env.PAWL_GIT_TOKEN) {
    const hint = named
      ? ", and the user that goes with it"
      : `. It was sent for the user ${user}. If the forge wants another, set PAWL_GIT_USERNAME: Bitbucket wants x-token-auth, and a GitLab deploy token has its own`;
    return { ...basic("the token in PAWL_GIT_TOKEN", user, env.PAWL_GIT_TOKEN.trim()), hint };
  }
  if (address.username) return fromUrl;

  // GITHUB_TOKEN is often set for other tools, and is no other host's business.
  const github = env.GITHUB_SERVER_URL || "https://github.com";
  const belongs = URL.canParse(github) && new URL(github).origin === new URL(address.location).origin;
  return env.GITHUB_TOKEN && belongs ? basic("the token in GITHUB_TOKEN", user, env.GITHUB_TOKEN.trim()) : undefined;
}

export class HttpTransport implements Transport {
  readonly location: string;
  readonly #env: Environment;
  readonly #send: Send;
  readonly #credentials: Credentials | undefined;
  /** Where the last advertisement came from: a renamed repository redirects only that request. */
  #base: string;

  constructor(address: HttpAddress, env: Environment, signal?: AbortSignal) {
    this.location = address.location;
    this.#base = address.location;
    this.#env = env;
    this.#send = createSender(env, signal);
    this.#credentials = credentialsFor(address, env);
  }

  async exchange(service: Service, body: Buffer | undefined, version: 1 | 2): Promise<Buffer> {
    let url = new URL(body ? `${this.#base}/${service}` : `${this.location}/info/refs?service=${service}`);
    for (let redirects = 0; ; redirects++) {
      const headers = this.#headers(url, service, body !== undefined, version);
      const repeatable = body === undefined || service === "git-upload-pack";
      const response = await this.#sendWithRetries({ method: body ? "POST" : "GET", url, headers, body }, repeatable);
      const target = response.status >= 300 && response.status < 400 ? response.headers.location : undefined;
      if (target === undefined || body !== undefined) {
        this.#check(response, service, url);
        if (body === undefined) this.#base = url.origin + url.pathname.replace(/\/info\/refs$/, "");
        return response.body;
      }
      const next = URL.canParse(target, url.href) ? new URL(target, url) : undefined;
      if (!next || redirects === MAX_REDIRECTS || ![url.protocol, "https:"].includes(next.protocol)) {
        throw new GitFailure("unreachable", `${this.location} redirects in a loop or to an insecure address`);
      }
      url = next;
    }
  }

  #credentialsAt(url: URL): Credentials | undefined {
    return url.origin === new URL(this.location).origin ? this.#credentials : undefined;
  }

  #headers(url: URL, service: Service, hasBody: boolean, version: 1 | 2): Record<string, string> {
    const credentials = this.#credentialsAt(url);
    return {
      // Some hosts speak the smart protocol only to an agent whose name starts with "git/".
      "user-agent": "git/pawl",
      ...(credentials && { authorization: `Basic ${credentials.encoded}` }),
      ...(version === 2 && { "git-protocol": "version=2" }),
      ...(hasBody && { "content-type": `application/x-${service}-request`, accept: `application/x-${service}-result` }),
    };
  }

  async #sendWithRetries(request: HttpRequest, repeatable: boolean): Promise<HttpResponse> {
    for (let attempt = 0; ; attempt++) {
      const delay = repeatable ? RETRY_DELAYS_MS[attempt] : undefined;
      try {
        const response = await this.#send(request);
        if (delay === undefined || ![429, 500, 502, 503, 504].includes(response.status)) return response;
      } catch (error) {
        const passing = ["ECONNRESET", "EPIPE", "EAI_AGAIN"].includes(codeOf(error) ?? "");
        if (delay === undefined || !passing) throw this.#unreachable(error, request.url);
      }
      await sleep(delay);
    }
  }

  #unreachable(cause: unknown, url: URL): GitFailure {
    if (cause instanceof GitFailure) return cause;
    const proxy = proxyFor(url, this.#env);
    const route = proxy ? ` through the proxy ${proxy.host}` : "";
    const untrusted = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(codeOf(cause) ?? "");
    const advice = untrusted ? ". For a private CA, set PAWL_GIT_CA_FILE to its certificate" : "";
    const reason = quoteOutput(reasonOf(cause));
    return new GitFailure("unreachable", `cannot reach ${this.location}${route}: ${reason}${advice}`, { cause });
  }

  #check(response: HttpResponse, service: Service, url: URL): void {
    const { status } = response;
    const type = response.headers["content-type"] ?? "";
    if (status === 200 && type.startsWith(`application/x-${service}-`)) return;

    const credentials = this.#credentialsAt(url);
    const access = service === "git-receive-pack" ? "write to" : "read";
    const said = type.startsWith("text/plain") ? quoteOutput(this.#masked(response.body.toString())) : "";
    const answer = `HTTP ${status}${said && `: ${said}`}`;
    if (status === 401 || status === 403) {
      const moved = this.#credentials && `it redirects to ${url.origin}, which gets no token; use that address`;
      const hint = (status === 401 && credentials?.hint) || "";
      const advice = credentials
        ? `check ${credentials.source}${hint}`
        : (moved ?? "set PAWL_GIT_TOKEN to an access token");
      throw new GitFailure("denied", `not allowed to ${access} ${this.location} (${answer}): ${advice}`);
    }
    if (status === 404) {
      const advice = credentials
        ? `that ${credentials.source} may ${access} it`
        : "set PAWL_GIT_TOKEN if it is private";
      throw new GitFailure(
        "no-repository",
        `no repository at ${this.location} (HTTP 404): check the URL, and ${advice}`,
      );
    }
    if (status === 407)
      throw new GitFailure("denied", `the proxy for ${this.location} wants other credentials (HTTP 407)`);
    if (status < 300) throw new GitFailure("no-repository", `${this.location} does not answer like a git repository`);
    throw new GitFailure("unreachable", `cannot ${access} ${this.location} (${answer})`);
  }

  #masked(text: string): string {
    const credentials = this.#credentials;
    return credentials ? text.replaceAll(credentials.encoded, "***").replaceAll(credentials.secret, "***") : text;
  }
}
