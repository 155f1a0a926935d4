import git from "isomorphic-git";
import type { CacheFile } from "./cache.ts";
import { GitFailure, reasonOf } from "./failure.ts";
import { addPack, keepingPacks } from "./pack.ts";
import { Store } from "./store.ts";
import { httpClient, PLACEHOLDER_URL, type Transport } from "./transport.ts";

/** Git's own number for "no limit". */
export const WHOLE_HISTORY = 0x7fffffff;

/** Every addition leaves objects that nothing collects. After this many, the mirror starts afresh. */
const MAX_ADDITIONS = 64;

/** The part of a repository that has been fetched. Its methods are for use within `exclusively`. */
export class Mirror {
  /** Where to look for a commit that the server does not hand out by its id. */
  branch: string | undefined;
  readonly #transport: Transport;
  readonly #cache: CacheFile;
  readonly #depth: number;
  #store = new Store();
  #saved: Store | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(transport: Transport, cache: CacheFile, depth: number) {
    this.#transport = transport;
    this.#cache = cache;
    this.#depth = depth;
  }

  get store(): Store {
    return this.#store;
  }

  exclusively<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(() => this.#run(work));
    this.#queue = result.catch(() => {});
    return result;
  }

  async #run<T>(work: () => Promise<T>): Promise<T> {
    if (this.#saved === undefined) {
      this.#store = new Store(await this.#cache.load());
      this.#saved = this.#store;
    }
    try {
      const result = await work();
      if (this.#store !== this.#saved) await this.#cache.save(this.#store.content);
      this.#saved = this.#store;
      return result;
    } catch (cause) {
      if (cause instanceof GitFailure) throw cause;
      // Nothing explains this error, so the next call must not build on what is here.
      this.#store = new Store();
      await this.#cache.remove();
      throw new GitFailure("damaged", `cannot read ${this.#transport.location}: ${reasonOf(cause)}`, { cause });
    }
  }

  /** Makes sure of the commits and their files. `toAdd` says that the caller is about to add a commit. */
  async require(commits: readonly string[], toAdd = false): Promise<Store> {
    let store = this.#store;
    if (store.content.additions >= MAX_ADDITIONS) {
      const present = await Promise.all(commits.map((id) => store.commit(id)));
      if (toAdd || present.includes(undefined)) store = new Store();
    }
    for (const id of commits) {
      if (!(await store.commit(id))) store = await this.#fetchCommit(store, id, this.#depth);
      if (!(await store.commit(id))) throw new GitFailure("no-ref", `${this.#transport.location} has no commit ${id}`);
    }
    this.#store = store;
    return store;
  }

  /** Fetches a commit's history to this depth, as far as the repository has it. */
  async deepen(commit: string, depth: number): Promise<void> {
    this.#store = await this.#fetchCommit(this.#store, commit, depth);
  }

  async fetchEverything(): Promise<void> {
    this.#store = await this.#fetch(this.#store, undefined, WHOLE_HISTORY);
  }

  adopt(store: Store): void {
    this.#store = store;
  }

  async #fetchCommit(store: Store, id: string, depth: number): Promise<Store> {
    const direct = await this.#fetchIfOffered(store, id, depth);
    if (direct) return direct;
    // Over ssh, plain git hands out only the tips of its refs.
    const byBranch = this.branch && (await this.#fetchIfOffered(store, `refs/heads/${this.branch}`, depth));
    if (byBranch && (await byBranch.commit(id))) return byBranch;
    return this.#fetch(byBranch || store, undefined, WHOLE_HISTORY);
  }

  async #fetchIfOffered(store: Store, wanted: string, depth: number): Promise<Store | undefined> {
    try {
      return await this.#fetch(store, wanted, depth);
    } catch (error) {
      const refused = error instanceof GitFailure && ["no-ref", "rejected"].includes(error.problem);
      if (refused || error instanceof git.Errors.NotFoundError) return undefined;
      throw error;
    }
  }

  /** With nothing named, it fetches every branch and tag. */
  async #fetch(store: Store, wanted: string | undefined, depth: number): Promise<Store> {
    const next = store.fork();
    const { latest } = store.content;
    const packs: Uint8Array[] = [];
    const { fetchHead } = await git.fetch({
      ...next.access,
      http: httpClient(keepingPacks(this.#transport, packs)),
      url: PLACEHOLDER_URL,
      remote: "origin",
      // isomorphic-git offers this ref as the one thing that it has.
      ref: latest ?? "none",
      remoteRef: wanted ?? (await this.#anyRef()),
      singleBranch: wanted !== undefined,
      tags: wanted === undefined,
      depth,
    });
    for (const pack of packs) await addPack(next, pack);
    // Reading from the new pack also checks its checksum.
    const arrived = wanted !== undefined && fetchHead ? await next.commit(fetchHead) : undefined;
    const isNew = arrived !== undefined && !(await store.commit(arrived.id));
    return isNew ? next.withLatest(arrived.id) : next;
  }

  /** isomorphic-git insists on one ref that exists, even when it fetches them all. */
  async #anyRef(): Promise<string> {
    const refs = await git.listServerRefs({
      http: httpClient(this.#transport),
      url: PLACEHOLDER_URL,
      protocolVersion: 1,
    });
    return refs[0]?.ref ?? "HEAD";
  }
}
