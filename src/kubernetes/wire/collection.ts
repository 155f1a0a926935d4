import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { extend, isList, type JsonObject, numberAt, objectAt, objectsAt, sameJson, stringAt } from "../../api/json.ts";
import type { Client, Reply } from "./client.ts";
import { decode } from "./codec.ts";
import { collectionPath, labelOf, nameOf, namespaceOf, type Resource, uidOf, versionOf } from "./resource.ts";
import { Store } from "./store.ts";

/** Which objects of a kind are wanted, and how much of each. Keep one constant for each use: it is the cache's key. */
export interface Selection {
  /** Only those that have this label. */
  readonly label?: string;
  /** A field selector. Our own writes reach such a selection only through its watch. */
  readonly fields?: string;
  readonly metadataOnly?: boolean;
  /** Reduces an object to what is kept of it, which must include its name, namespace, UID and resourceVersion. */
  readonly trim?: (object: JsonObject) => JsonObject;
  /** The part of an object whose change is worth a new pass; by default all of it. Undefined is like no object. */
  readonly significant?: (object: JsonObject) => unknown;
}

export interface Unreadable {
  readonly unreadable: string;
  /** 403 where it is forbidden, 404 where the kind is not served. */
  readonly status: number;
}

const PAGE_SIZE = 500;
const LIST_RESTARTS = 3;
/** For so long after its watch broke, a collection is still served. After that, each read lists it. */
const GRACE_MS = 1_000;
/** A watch that carries nothing, not even a bookmark, for so long is opened again. */
const SILENCE_MS = 150_000;
const OPEN_TIMEOUT_MS = 15_000;
const MAX_BACKOFF_MS = 30_000;

/** One kind in one namespace, or in all: listed, and then kept current by a watch. */
export class Collection {
  readonly resource: Resource;
  readonly store: Store;
  readonly #client: Client;
  readonly #namespace: string;
  readonly #selection: Selection;
  readonly #closing = new AbortController();
  #watch: AbortController | undefined;
  #listing: Promise<Unreadable | undefined> | undefined;
  #opening: Promise<unknown> | undefined;
  /** When it was last known to be current; undefined while a watch keeps it so. */
  #currentAt: number | undefined = Number.NEGATIVE_INFINITY;
  #following = false;

  constructor(client: Client, resource: Resource, namespace: string, selection: Selection, changed: () => void) {
    this.#client = client;
    this.resource = resource;
    this.#namespace = namespace;
    this.#selection = selection;
    const { significant } = selection;
    this.store = new Store((before, after) => {
      if (!significant || !sameJson(before && significant(before), after && significant(after))) changed();
    });
  }

  get isCurrent(): boolean {
    return this.#currentAt === undefined || performance.now() - this.#currentAt < GRACE_MS;
  }

  /** It has been listed, and nothing since has shown that list to be wrong. */
  get isTrusted(): boolean {
    return this.#currentAt !== Number.NEGATIVE_INFINITY;
  }

  /** Settles once the watch that is being opened has its answer. A list would abandon that watch. */
  get opening(): Promise<unknown> | undefined {
    return this.#opening;
  }

  /** Lists it; calls that overlap share one list. */
  list(): Promise<Unreadable | undefined> {
    this.#listing ??= this.#list().finally(() => {
      this.#listing = undefined;
    });
    return this.#listing;
  }

  /** Keeps it current from now on. It must have been listed. */
  follow(): void {
    if (this.#following) return;
    this.#following = true;
    void this.#follow();
  }

  /** Takes in the server's answer about one object. */
  answered(object: JsonObject): void {
    const { label, fields } = this.#selection;
    if (fields !== undefined || (this.#namespace && this.#namespace !== namespaceOf(object))) return;
    if (label === undefined || labelOf(object, label) !== undefined) this.store.answered(this.#keep(object));
  }

  /** Makes the next read list it, as after a write whose result is not known. */
  distrust(): void {
    this.#watch?.abort();
    this.#watch = undefined;
    this.#currentAt = Number.NEGATIVE_INFINITY;
  }

  close(): void {
    this.#closing.abort();
    this.#watch?.abort();
  }

  async #list(): Promise<Unreadable | undefined> {
    // This stops the watch. One that is behind the list would undo it, and one that is ahead would be undone.
    this.distrust();
    let objects: JsonObject[] = [];
    let token: string | undefined;
    for (let restarts = 0; ; ) {
      const reply = await this.#page(token);
      // The snapshot that the pages came from has been compacted away.
      if (reply.status === 410 && restarts++ < LIST_RESTARTS) {
        objects = [];
        token = undefined;
        continue;
      }
      if (!reply.ok || !(isList(reply.body.items) || reply.body.items === null)) return this.#unreadable(reply);
      for (const item of objectsAt(reply.body, "items")) objects.push(this.#keep(item));
      token = stringAt(reply.body, "metadata", "continue") || undefined;
      if (token !== undefined) continue;
      this.store.replace(objects, versionOf(reply.body));
      this.#currentAt = performance.now();
      return undefined;
    }
  }

  #page(token: string | undefined): Promise<Reply> {
    return this.#client.request(this.#request("List", { limit: String(PAGE_SIZE), continue: token }));
  }

  #request(shape: "List" | "", query: Readonly<Record<string, string | undefined>>) {
    const { label, fields, metadataOnly } = this.#selection;
    const partial = metadataOnly ? `application/json;as=PartialObjectMetadata${shape};g=meta.k8s.io;v=v1,` : "";
    return {
      method: "GET",
      path: collectionPath(this.resource, this.#namespace),
      query: { labelSelector: label, fieldSelector: fields, ...query },
      headers: { accept: `${partial}application/json` },
    };
  }

  #unreadable({ ok, status, message }: Reply): Unreadable {
    const where = this.#namespace ? ` in ${this.#namespace}` : "";
    const why = ok ? "the server's answer is no list" : message;
    return { unreadable: `cannot list ${this.resource.plural}${where}: ${why}`, status };
  }

  /** The items of a list come without their kind. */
  #keep(object: JsonObject): JsonObject {
    const { apiVersion, kind } = this.resource;
    const typed = extend(this.#selection.metadataOnly ? { metadata: object.metadata } : object, { apiVersion, kind });
    return this.#selection.trim?.(typed) ?? typed;
  }

  async #follow(): Promise<void> {
    const { signal } = this.#closing;
    for (let failures = 0; !signal.aborted; ) {
      const startedAt = performance.now();
      const watch = new AbortController();
      this.#watch = watch;
      const end = await this.#watchOnce(watch).catch(() => "broken" as const);
      const superseded = this.#watch !== watch;
      watch.abort();
      if (!superseded)
        this.#currentAt = end === "expired" ? Number.NEGATIVE_INFINITY : (this.#currentAt ?? performance.now());
      failures = performance.now() - startedAt > MAX_BACKOFF_MS || superseded ? 0 : failures + 1;
      const backoff = Math.min(25 * 2 ** failures, MAX_BACKOFF_MS) * (0.5 + Math.random() / 2);
      await sleep(backoff, undefined, { signal, ref: false }).catch(() => {});
      // A watch that resumes after a long gap is not current until it has caught up, and nothing tells when that is.
      while (!this.isCurrent && !signal.aborted) {
        const failed = await this.list().catch(() => true);
        const pause = Math.min(25 * 2 ** failures++, MAX_BACKOFF_MS);
        if (failed) await sleep(pause, undefined, { signal, ref: false }).catch(() => {});
      }
    }
  }

  async #open(watch: AbortController): Promise<IncomingMessage> {
    const query = { watch: "true", allowWatchBookmarks: "true", resourceVersion: this.store.version };
    const response = await this.#client.open(this.#request("", query), watch.signal);
    if (response.statusCode === 200 && this.#watch === watch) this.#currentAt = undefined;
    return response;
  }

  async #watchOnce(watch: AbortController): Promise<"ended" | "expired" | "broken"> {
    let timer = setTimeout(() => watch.abort(), OPEN_TIMEOUT_MS).unref();
    try {
      const opened = this.#open(watch);
      this.#opening = opened.catch(() => {});
      const response = await opened;
      if (response.statusCode !== 200) return response.statusCode === 410 ? "expired" : "broken";
      clearTimeout(timer);
      timer = setTimeout(() => watch.abort(), SILENCE_MS).unref();
      for await (const line of lines(response)) {
        if (this.#watch !== watch) break;
        timer.refresh();
        const event = decode(line);
        const object = objectAt(event, "object");
        if (event?.type === "ERROR") return numberAt(object, "code") === 429 ? "broken" : "expired";
        if (event?.type === "BOOKMARK") this.store.version = versionOf(object);
        else if (nameOf(object) && uidOf(object)) this.store.watched(this.#keep(object), event?.type === "DELETED");
        else return "expired";
      }
      return "ended";
    } finally {
      clearTimeout(timer);
    }
  }
}

async function* lines(response: IncomingMessage): AsyncGenerator<string> {
  let partial = "";
  for await (const chunk of response.setEncoding("utf8")) {
    const [first = "", ...rest] = String(chunk).split("\n");
    partial += first;
    for (const next of rest) {
      if (partial) yield partial;
      partial = next;
    }
  }
}
