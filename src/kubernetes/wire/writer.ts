import { FIELD_MANAGER } from "../../api/bodies/ownership.ts";
import type { Outcome } from "../../api/cluster.ts";
import { extend, type Json, type JsonObject, stringAt } from "../../api/json.ts";
import type { Cache } from "./cache.ts";
import type { Client, Reply, Request } from "./client.ts";
import { type Address, collectionPath, objectPath, uidOf } from "./resource.ts";

export interface WriterOptions {
  readonly dryRun?: boolean;
  /** Called before each attempt at a write. It throws if this process may no longer write. */
  readonly guard?: () => void;
  readonly urgent?: boolean;
  readonly timeoutMs?: number;
}

export interface PatchOptions {
  readonly type?: "merge" | "strategic-merge" | "json";
  readonly subresource?: string;
  readonly manager?: string;
}

export interface Preconditions {
  readonly uid?: string;
  readonly resourceVersion?: string;
}

/** The verbs that change the cluster. Once one returns, the cache shows what it did, or why it conflicted. */
export class Writer {
  readonly dryRun: boolean;
  readonly #client: Client;
  readonly #cache: Cache;
  readonly #options: WriterOptions;

  constructor(client: Client, cache: Cache, options: WriterOptions = {}) {
    this.#client = client;
    this.#cache = cache;
    this.#options = options;
    this.dryRun = options.dryRun ?? false;
  }

  /** The same writer, for dry runs. */
  rehearsing(): Writer {
    return new Writer(this.#client, this.#cache, { ...this.#options, dryRun: true });
  }

  /** Reads one object past the cache, and tells the cache. */
  async get(address: Address): Promise<Reply> {
    const { urgent, timeoutMs } = this.#options;
    const known = this.#cache.uidsAt(address);
    const reply = await this.#client.request({ method: "GET", path: objectPath(address), urgent, timeoutMs });
    if (reply.ok) this.#cache.answered(address.resource, reply.body);
    else if (reply.status === 404) for (const uid of known) this.#cache.bury(address, uid);
    return reply;
  }

  /** Server-side apply, forced and strictly validated. */
  apply(address: Address, body: JsonObject): Promise<Reply> {
    const headers = { "content-type": "application/apply-patch+yaml" };
    return this.#write(address, {
      method: "PATCH",
      path: objectPath(address),
      query: { force: "true" },
      headers,
      body,
    });
  }

  create(address: Address, body: JsonObject): Promise<Reply> {
    return this.#write(address, { method: "POST", path: collectionPath(address.resource, address.namespace), body });
  }

  /** A compare-and-swap on the body's resourceVersion. */
  replace(address: Address, body: JsonObject): Promise<Reply> {
    return this.#write(address, { method: "PUT", path: objectPath(address), body });
  }

  patch(address: Address, body: Json, { type = "merge", subresource, manager }: PatchOptions = {}): Promise<Reply> {
    return this.#write(address, {
      method: "PATCH",
      path: objectPath(address, subresource),
      query: manager === undefined ? {} : { fieldManager: manager },
      headers: { "content-type": `application/${type}-patch+json` },
      body,
    });
  }

  /** Deletes it, and its dependents in the background. It is `ok` if the object with that UID is gone already. */
  remove(
    address: Address,
    preconditions: Preconditions,
    propagationPolicy: "Background" | "Orphan" = "Background",
  ): Promise<Reply> {
    const body = { ...this.#deleteOptions(preconditions), propagationPolicy };
    return this.#takeAway(address, preconditions, { method: "DELETE", path: objectPath(address), body });
  }

  /** A budget's 429 comes back at once. */
  evict(address: Address, uid: string): Promise<Reply> {
    const metadata = { namespace: address.namespace, name: address.name };
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata, deleteOptions: this.#deleteOptions({ uid }) };
    const request = { method: "POST", path: objectPath(address, "eviction"), body, acceptThrottling: true };
    return this.#takeAway(address, { uid }, request);
  }

  /** The server ignores the query of a DELETE that has a body, so a dry run must be asked for here. */
  #deleteOptions({ uid, resourceVersion }: Preconditions): JsonObject {
    const dryRun = this.dryRun ? ["All"] : undefined;
    return { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid, resourceVersion }, dryRun };
  }

  async #takeAway(address: Address, { uid }: Preconditions, request: Request): Promise<Reply> {
    const reply = await this.#send(address, request);
    if (reply.ok ? this.dryRun : reply.status !== 404 && reply.status !== 409) return reply;
    // The answer does not always tell whether the object is gone or only terminating.
    const now = await this.#refresh(address);
    const gone = reply.status === 404 || now.status === 404 || (now.ok && uid !== undefined && uidOf(now.body) !== uid);
    return gone ? { status: 200, ok: true, body: {}, message: "" } : reply;
  }

  async #write(address: Address, request: Request): Promise<Reply> {
    const query = { fieldManager: FIELD_MANAGER, fieldValidation: "Strict", ...request.query };
    const reply = await this.#send(address, extend(request, { query }));
    if (this.dryRun) return reply;
    const whole = reply.ok && reply.body.kind === address.resource.kind;
    if (whole) this.#cache.answered(address.resource, reply.body);
    else if (reply.ok || reply.status === 404 || reply.status === 409) await this.#refresh(address);
    return reply;
  }

  async #refresh(address: Address): Promise<Reply> {
    const reply = await this.get(address).catch(() => ({ status: 0, ok: false, body: {}, message: "" }));
    if (!reply.ok && reply.status !== 404) this.#cache.distrust(address.resource);
    return reply;
  }

  async #send(address: Address, request: Request): Promise<Reply> {
    const { guard, urgent, timeoutMs } = this.#options;
    const query = { ...request.query, dryRun: this.dryRun ? "All" : undefined };
    try {
      const reply = await this.#client.request(extend(request, { query, guard, urgent, timeoutMs }));
      if (reply.status >= 500 && !this.dryRun) await this.#refresh(address);
      return reply;
    } catch (error) {
      // It may have landed.
      this.#cache.distrust(address.resource);
      throw error;
    }
  }
}

/** The output is the server's message, which can quote what was sent. `Secrecy` masks it. */
export function outcomeOf(reply: Reply): Outcome {
  if (reply.ok) return { status: "done" };
  const output = reply.message;
  if (reply.status === 409) return { status: "conflict", output };
  // An apply whose body does not fit the kind's schema is answered with a 500.
  const malformed = reply.status === 500 && /^failed to (create typed patch|convert new) object/.test(output);
  const passing = /is being terminated|exceeded quota/.test(output) || stringAt(reply.body, "reason") === "Timeout";
  const rejected = malformed || (!passing && [400, 403, 405, 413, 415, 422].includes(reply.status));
  return { status: rejected ? "refused" : "failed", output };
}
