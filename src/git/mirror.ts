import { setImmediate as nextTurn } from "node:timers/promises";
import type { CacheFile } from "./cache.ts";
import { LIMIT_VARIABLE } from "./download.ts";
import { GitFailure, isProblem, reasonOf } from "./failure.ts";
import { type GitObject, parseTree, type StoredCommit } from "./objects.ts";
import type { Pack } from "./pack.ts";
import type { Server, Wish } from "./server.ts";
import { Store } from "./store.ts";
import type { Objects } from "./tree.ts";

/** Git's own number for "no limit". */
export const WHOLE_HISTORY = 0x7fffffff;

/** How far back a fetch tells the server what is here. */
const COMMITS_OFFERED = 256;
/** This keeps a request far below the 10 MB that git takes over HTTP. */
const WANTS_PER_REQUEST = 20_000;
/** How long a refusal for size stands, so that a daemon does not download as much again at each poll. */
const TOO_LARGE_MS = 600_000;

export interface MirrorOptions {
  /** How many commits a fetch goes back. It is incremental only if it reaches one that is already here. */
  readonly depth: number;
  /** All of a commit's files will be read, so they come with it. */
  readonly whole?: boolean;
}

/** The part of a repository that has been fetched. What fetches commits is for use within `exclusively`. */
export class Mirror {
  /** Where to look for a commit that the server does not hand out by its id. */
  branch: string | undefined;
  readonly #server: Server;
  readonly #cache: CacheFile;
  readonly #options: MirrorOptions;
  #store = new Store();
  #queue: Promise<unknown> | undefined;
  #tooLarge: { readonly wish: string; readonly failure: GitFailure; readonly at: number } | undefined;

  constructor(server: Server, cache: CacheFile, options: MirrorOptions) {
    this.#server = server;
    this.#cache = cache;
    this.#options = options;
  }

  get store(): Store {
    return this.#store;
  }

  exclusively<T>(work: () => Promise<T>): Promise<T> {
    this.#queue ??= this.#cache.load().then((store) => {
      if (store) this.#store = store;
    });
    const result = this.#queue.then(() => this.#explaining(work));
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Makes sure of a commit, but not of its files. `toAdd` says that the caller is about to add one on top. */
  async require(id: string, toAdd = false): Promise<StoredCommit> {
    const store = this.#store.isWorn && (toAdd || !this.#store.commit(id)) ? new Store() : this.#store;
    if (!store.commit(id)) await this.#fetchCommit(store, id, this.#options);
    const commit = store.commit(id);
    if (!commit) throw new GitFailure("no-ref", `${this.#server.location} has no commit ${id}`);
    if (store !== this.#store) await this.#cache.save(store);
    this.#store = store;
    return commit;
  }

  /** Fetches a commit's history to this depth, as far as the repository has it and the limit allows. */
  async deepen(commit: string, depth: number): Promise<void> {
    await this.#fetchCommit(this.#store, commit, { depth }).catch((error: unknown) => {
      if (!isProblem(error, "too-large")) throw error;
    });
  }

  /** Every branch and tag, with its whole history. */
  async fetchEverything(store = this.#store, reach?: Reach): Promise<void> {
    const wants = new Set((await this.#server.refs("refs/heads/", "refs/tags/")).map(({ id }) => id));
    if (wants.size > 0) await this.#fetchCommits(store, [...wants], { ...reach, depth: WHOLE_HISTORY });
  }

  /** Takes a commit that has been pushed. */
  add(pack: Pack, commit: string): Promise<void> {
    this.#store.additions++;
    this.#store.latest = commit;
    return this.#keep(this.#store, pack);
  }

  /** The files and folders of these commits. What has been read of them outlives the mirror's fresh starts. */
  objectsOf(...commits: readonly string[]): Objects {
    const store = this.#store;
    let gathering: { readonly ids: Set<string>; readonly done: Promise<void> } | undefined;
    let underWay: Promise<unknown> = Promise.resolve();
    const gather = () => {
      const ids = new Set<string>();
      const done = underWay.then(async () => {
        await nextTurn();
        gathering = undefined;
        await this.#explaining(() => this.#fetchObjects(store, [...ids], commits));
      });
      underWay = done.catch(() => {});
      return { ids, done };
    };
    const fetch = async (ids: readonly string[]) => {
      const missing = ids.filter((id) => !store.has(id));
      if (missing.length === 0) return;
      gathering ??= gather();
      for (const id of missing) gathering.ids.add(id);
      await gathering.done;
    };
    const read = async <T>(id: string, parse: (object: GitObject) => T) => {
      await fetch([id]);
      return this.#explaining(async () => {
        const object = store.read(id);
        if (!object) throw new Error(`it lacks the object ${id}`);
        return parse(object);
      });
    };
    return {
      fetch,
      read: (id) => read(id, (object) => object),
      folder: (id) => read(id, ({ bytes }) => parseTree(bytes)),
    };
  }

  async #fetchObjects(store: Store, ids: readonly string[], commits: readonly string[]): Promise<void> {
    const missing = () => ids.filter((id) => !store.has(id));
    const filters = await this.#server.filters();
    const wanted = filters ? missing() : [];
    for (let start = 0; start < wanted.length; start += WANTS_PER_REQUEST) {
      await this.#download({ wants: wanted.slice(start, start + WANTS_PER_REQUEST) }).then(
        (pack) => this.#keep(store, pack),
        (error: unknown) => isProblem(error, "no-ref") || Promise.reject(error),
      );
    }
    // The server has stopped offering a filter, or does not hand these out by their ids.
    const reach = { depth: 1, whole: true, afresh: true };
    for (const commit of missing().length > 0 ? commits : []) {
      await (filters ? this.#fetchCommits(store, [commit], reach) : this.#fetchCommit(store, commit, reach));
    }
    const [lost] = missing();
    if (lost !== undefined) throw new GitFailure("no-ref", `${this.#server.location} no longer has the object ${lost}`);
  }

  async #fetchCommit(store: Store, id: string, reach: Reach): Promise<void> {
    if (await ifOffered(this.#fetchCommits(store, [id], reach))) return;
    // An older server hands out only the tips of its refs.
    const name = `refs/heads/${this.branch}`;
    const tip = this.branch && (await this.#server.refs(name)).find((ref) => ref.name === name)?.id;
    // With `afresh` the commit is here already, so that is no sign that the branch has brought its files.
    if (tip && !reach.afresh && (await ifOffered(this.#fetchCommits(store, [tip], reach))) && store.commit(id)) return;
    await this.fetchEverything(store, reach);
  }

  async #fetchCommits(store: Store, wants: readonly string[], { depth, whole, afresh }: Reach): Promise<void> {
    const isNew = wants.length === 1 && !wants.some((id) => store.has(id));
    const pack = await this.#download({ wants, depth, whole, have: afresh ? undefined : offerOf(store) });
    store.additions++;
    if (isNew) store.latest = wants[0];
    await this.#keep(store, pack);
  }

  async #download(wish: Wish): Promise<Pack> {
    const [key, known] = [JSON.stringify(wish), this.#tooLarge];
    if (known?.wish === key && performance.now() - known.at < TOO_LARGE_MS) throw known.failure;
    try {
      return await this.#server.fetch(wish);
    } catch (cause) {
      if (!isProblem(cause, "too-large")) throw cause;
      const advice = (await this.#server.filters())
        ? "Narrow --path, list large files in .pawlignore"
        : "The server sends every file, since it offers no filter. Set uploadpack.allowFilter there, give --repo a clone";
      const message = `cannot fetch from ${this.#server.location}: ${cause.message}. ${advice}, or raise ${LIMIT_VARIABLE}`;
      this.#tooLarge = { wish: key, failure: new GitFailure("too-large", message), at: performance.now() };
      throw this.#tooLarge.failure;
    }
  }

  async #keep(store: Store, pack: Pack): Promise<void> {
    if (pack.index.size === 0) return;
    store.packs.push(pack);
    if (store === this.#store) await this.#cache.save(store);
  }

  async #explaining<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      if (cause instanceof GitFailure) throw cause;
      // Nothing explains this error, so the next call must not build on what is here.
      this.#store = new Store();
      await this.#cache.remove();
      throw new GitFailure("damaged", `cannot read ${this.#server.location}: ${reasonOf(cause)}`, { cause });
    }
  }
}

/** `afresh` asks for everything again, since the commits that are here lack their files. */
type Reach = MirrorOptions & { readonly afresh?: boolean };

async function ifOffered(fetching: Promise<void>): Promise<boolean> {
  try {
    await fetching;
    return true;
  } catch (error) {
    if (isProblem(error, "no-ref") || isProblem(error, "rejected")) return false;
    throw error;
  }
}

function offerOf(store: Store): Wish["have"] {
  const latest = store.latest === undefined ? undefined : store.commit(store.latest);
  if (!latest) return undefined;
  const shallow: string[] = [];
  const queue = new Set([latest.id]);
  for (const id of queue) {
    const parents = store.commit(id)?.parents ?? [];
    if (queue.size >= COMMITS_OFFERED || parents.some((parent) => !store.has(parent))) shallow.push(id);
    else for (const parent of parents) queue.add(parent);
  }
  return { commit: latest.id, shallow };
}
