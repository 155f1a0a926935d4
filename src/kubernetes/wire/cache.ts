import type { JsonObject } from "../../api/json.ts";
import { groupOf } from "../../api/objects.ts";
import type { Client } from "./client.ts";
import { Collection, type Selection, type Unreadable } from "./collection.ts";
import { type Address, type Resource, uidOf } from "./resource.ts";
import type { Items } from "./store.ts";

export type { Items, Selection, Unreadable };

/** All the objects of a kind in one namespace, or why they are not known. */
export type Listing = { readonly items: Items } | Unreadable;

interface Entry {
  readonly collection: Collection;
  /** The last observation that asked for it, and the last that listed it. */
  usedIn: number;
  listedIn: number;
  failure?: Unreadable & { readonly at: number };
}

const EVERYTHING: Selection = {};
/** Past so many namespaces, one list of the whole cluster is tried first. */
const MANY_NAMESPACES = 8;
/** How long a refusal is believed before the server is asked again. */
const FORBIDDEN_MS = 15_000;
/** A collection that so many observations have not asked for is dropped, with its watch. */
const IDLE_OBSERVATIONS = 20;
const POLL_MS = 1_000;

/** What the cluster holds. With watches a read costs no request; without, each observation lists afresh. */
export class Cache {
  readonly #client: Client;
  readonly #watch: boolean;
  readonly #entries = new Map<Selection, Map<string, Entry>>();
  readonly #waiters = new Set<() => void>();
  #observation = 0;
  #changed = false;
  #polling = false;

  constructor(client: Client, watch: boolean) {
    this.#client = client;
    this.#watch = watch;
  }

  /** Starts an observation: `waitForChange` counts from here. */
  begin(): void {
    this.#observation++;
    this.#changed = false;
    this.#polling = !this.#watch;
    for (const entries of this.#entries.values()) {
      for (const [key, entry] of entries) {
        if (this.#observation - entry.usedIn <= IDLE_OBSERVATIONS) continue;
        entry.collection.close();
        entries.delete(key);
      }
    }
  }

  /** The namespace is ignored for a kind that has none. */
  async list(resource: Resource, namespace: string, selection = EVERYTHING): Promise<Listing> {
    const scope = resource.namespaced ? namespace : "";
    return this.#listing(await this.#read(resource, scope, selection), scope);
  }

  /** Has an entry for each of `namespaces`. */
  async listIn(
    resource: Resource,
    namespaces: Iterable<string>,
    selection = EVERYTHING,
  ): Promise<ReadonlyMap<string, Listing>> {
    const wanted = [...new Set(namespaces)];
    if (resource.namespaced && wanted.length > MANY_NAMESPACES) {
      const whole = await this.#read(resource, "", selection);
      if (!whole.failure) return new Map(wanted.map((namespace) => [namespace, this.#listing(whole, namespace)]));
    }
    const each = wanted.map(async (namespace) => [namespace, await this.list(resource, namespace, selection)] as const);
    return new Map(await Promise.all(each));
  }

  /** Takes in what the server answered about an object, so that the next read shows it. */
  answered(resource: Resource, object: JsonObject): void {
    for (const collection of this.#collections(resource)) {
      if (collection.resource.apiVersion === resource.apiVersion) collection.answered(object);
      else collection.distrust();
    }
    if (groupOf(resource.apiVersion) === "rbac.authorization.k8s.io") this.#forgetRefusals();
  }

  /** The object with that UID is gone. */
  bury({ resource, namespace, name }: Address, uid: string): void {
    for (const { store } of this.#collections(resource)) store.bury(resource.namespaced ? namespace : "", name, uid);
  }

  /** The UIDs under which the cache knows that name. */
  uidsAt({ resource, namespace, name }: Address): readonly string[] {
    const found = this.#collections(resource).map(({ store }) => store.get(resource.namespaced ? namespace : "", name));
    return found.flatMap((object) => (object ? [uidOf(object)] : []));
  }

  /** The next read of that kind, or of any, lists it again. */
  distrust(resource?: Resource): void {
    const collections = resource ? this.#collections(resource) : this.#all().map((entry) => entry.collection);
    for (const collection of collections) collection.distrust();
  }

  /** This observation rests on something that no watch covers, so `waitForChange` returns after a second at most. */
  pollSoon(): void {
    this.#polling = true;
  }

  waitForChange(until: number, signal?: AbortSignal): Promise<void> {
    if (this.#changed || signal?.aborted || this.#client.closed.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      const wake = () => {
        clearTimeout(timer);
        this.#waiters.delete(wake);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const tick = () => {
        timer = setTimeout(
          () => (Date.now() >= until || this.#polling || this.#hasLostTrack() ? wake() : tick()),
          Math.max(0, Math.min(until - Date.now(), POLL_MS)),
        );
      };
      this.#waiters.add(wake);
      signal?.addEventListener("abort", wake);
      tick();
    });
  }

  close(): void {
    for (const { collection } of this.#all()) collection.close();
    this.#entries.clear();
    this.#notify();
  }

  async #read(resource: Resource, namespace: string, selection: Selection): Promise<Entry> {
    const entry = this.#entry(resource, namespace, selection);
    const { collection, failure } = entry;
    entry.usedIn = this.#observation;
    if (failure?.status === 403 && performance.now() - failure.at < FORBIDDEN_MS) return entry;
    const listed = entry.listedIn === this.#observation;
    if (!listed && collection.isTrusted && !collection.isCurrent) await collection.opening;
    if (failure ? listed : (listed && collection.isTrusted) || (this.#watch && collection.isCurrent)) return entry;
    const unreadable = await collection.list();
    entry.listedIn = this.#observation;
    entry.failure = unreadable && { ...unreadable, at: performance.now() };
    if (!unreadable && this.#watch && !this.#client.closed.aborted) collection.follow();
    if (unreadable && unreadable.status !== 403) this.pollSoon();
    return entry;
  }

  #entry(resource: Resource, namespace: string, selection: Selection): Entry {
    const entries = this.#entries.get(selection) ?? new Map<string, Entry>();
    this.#entries.set(selection, entries);
    const key = `${resource.apiVersion} ${resource.plural} ${namespace}`;
    const known = entries.get(key);
    if (known) return known;
    const entry: Entry = {
      // What the first list brings is part of the observation that asked for it.
      collection: new Collection(this.#client, resource, namespace, selection, () => {
        if (entry.listedIn >= 0) this.#notify();
      }),
      usedIn: this.#observation,
      listedIn: -1,
    };
    entries.set(key, entry);
    return entry;
  }

  #listing({ collection, failure }: Entry, namespace: string): Listing {
    if (failure) return { unreadable: failure.unreadable, status: failure.status };
    return { items: collection.store.items(namespace) };
  }

  #all(): readonly Entry[] {
    return [...this.#entries.values()].flatMap((entries) => [...entries.values()]);
  }

  #collections({ apiVersion, plural }: Resource): readonly Collection[] {
    return this.#all()
      .map((entry) => entry.collection)
      .filter(({ resource }) => resource.plural === plural && groupOf(resource.apiVersion) === groupOf(apiVersion));
  }

  #hasLostTrack(): boolean {
    return this.#all().some(
      (entry) => entry.usedIn === this.#observation && !entry.failure && !entry.collection.isCurrent,
    );
  }

  #forgetRefusals(): void {
    for (const entry of this.#all()) entry.failure &&= { ...entry.failure, at: Number.NEGATIVE_INFINITY };
  }

  #notify(): void {
    this.#changed = true;
    for (const wake of [...this.#waiters]) wake();
  }
}
