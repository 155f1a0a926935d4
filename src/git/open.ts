import { identityOf, parseAddress } from "./address.ts";
import { type CacheFile, openCache } from "./cache.ts";
import { GitFailure } from "./failure.ts";
import { commitsSince, relation } from "./history.ts";
import { HttpTransport } from "./http-transport.ts";
import { openLocal } from "./local.ts";
import { mergeTree } from "./merge.ts";
import { Mirror } from "./mirror.ts";
import { sshTransport } from "./program-transport.ts";
import { checkRefName, type Refs, serverRefs } from "./refs.ts";
import type { Commit, Repository, RepositoryOptions, Tree } from "./repository.ts";
import { Server } from "./server.ts";
import { openTree } from "./tree.ts";
import { WrittenBranch } from "./written-branch.ts";

const SOURCE = { depth: 16 };
const WRITTEN = { depth: 8, whole: true };
const RECENT_TREES = 4;
const BRANCHES_LISTED = 10;

/** Opening a remote repository makes no request. */
export async function openRepository(options: RepositoryOptions): Promise<Repository> {
  const { env = process.env, signal } = options;
  const address = parseAddress(options.location);
  const cache = openCache(options.cacheDir, env);
  if (address.kind === "local") {
    const { transport, refs, checkout, origin } = await openLocal(address.location, { env, signal });
    return new MirroredRepository(new Server(transport), refs, cache, checkout, origin);
  }
  const transport =
    address.kind === "http" ? new HttpTransport(address, env, signal) : sshTransport(address, { env, signal });
  const server = new Server(transport);
  return new MirroredRepository(server, serverRefs(server), cache, undefined);
}

class MirroredRepository implements Repository {
  readonly location: string;
  readonly identity: string;
  readonly checkout: Repository["checkout"];
  readonly #server: Server;
  readonly #refs: Refs;
  readonly #cache: (name: string) => CacheFile;
  readonly #source: Mirror;
  readonly #written = new Map<string, WrittenBranch>();
  /** They outlive the mirror's fresh starts, so the last valid commit stays readable while git is down. */
  readonly #recentTrees = new Map<string, Tree>();

  constructor(
    server: Server,
    refs: Refs,
    cache: (name: string) => CacheFile,
    checkout: Repository["checkout"],
    origin = server.location,
  ) {
    this.identity = identityOf(origin);
    this.location = server.location;
    this.checkout = checkout;
    this.#server = server;
    this.#refs = refs;
    this.#cache = cache;
    this.#source = new Mirror(server, cache(this.location), SOURCE);
  }

  async defaultBranch(): Promise<string> {
    const declared = await this.#refs.defaultBranch();
    if (declared !== undefined) return declared;
    const branches = await this.#refs.branches();
    // `git init --bare` leaves HEAD on a branch that nobody may ever push.
    const found = ["main", "master"].find((name) => branches.includes(name));
    if (found !== undefined) return found;
    throw new GitFailure("no-ref", `${this.location} has no default branch; ${describeBranches(branches)}`);
  }

  branches(): Promise<readonly string[]> {
    return this.#refs.branches();
  }

  async tip(branch: string): Promise<string> {
    checkRefName(branch);
    const commit = await this.#refs.tip(branch);
    if (commit === undefined) {
      const others = describeBranches(await this.#refs.branches());
      throw new GitFailure("no-ref", `${this.location} has no branch "${branch}"; ${others}`);
    }
    this.#source.branch = branch;
    return commit;
  }

  async resolve(ref: string): Promise<string> {
    if (/^[0-9a-f]{40}$/i.test(ref)) return (await this.commit(ref.toLowerCase())).id;
    const named = await this.#refs.resolve(ref);
    const commit = named ?? (/^[0-9a-f]{7,}$/i.test(ref) ? await this.#expand(ref.toLowerCase()) : undefined);
    if (commit === undefined) throw new GitFailure("no-ref", `${this.location} has no branch, tag or commit "${ref}"`);
    return commit;
  }

  /** A server knows no abbreviations, and one is unique only among all commits. */
  #expand(abbreviation: string): Promise<string | undefined> {
    return this.#source.exclusively(async () => {
      await this.#source.fetchEverything();
      const [commit, other] = this.#source.store.commitsStarting(abbreviation);
      if (other === undefined) return commit;
      throw new GitFailure("no-ref", `"${abbreviation}" is the start of several ids: give the commit's full id`);
    });
  }

  async tree(commit: string): Promise<Tree> {
    const tree =
      this.#recentTrees.get(commit) ??
      (await this.#reading([commit], async () => {
        const { id, tree: root } = await this.#source.require(commit);
        return openTree(this.#source.objectsOf(id), root, id.slice(0, 7));
      }));
    this.#recentTrees.delete(commit);
    this.#recentTrees.set(commit, tree);
    for (const old of [...this.#recentTrees.keys()].slice(0, -RECENT_TREES)) this.#recentTrees.delete(old);
    return tree;
  }

  commit(id: string): Promise<Commit> {
    return this.#reading([id], () => this.#source.require(id));
  }

  commitsSince(from: string | undefined, to: string) {
    return this.#reading([from ?? to, to], () => commitsSince(this.#source, from, to));
  }

  relation(commit: string, previous: string) {
    return this.#reading([commit, previous], async () =>
      commit !== previous && (await this.#refs.descends?.(commit, previous))
        ? "newer"
        : relation(this.#source, commit, previous),
    );
  }

  mergeTree(base: string, head: string) {
    return this.#reading([base, head], () => mergeTree(this.#source, base, head));
  }

  async #reading<T>(commits: readonly string[], work: () => Promise<T>): Promise<T> {
    const invalid = commits.find((id) => !/^[0-9a-f]{40}$/.test(id));
    if (invalid !== undefined) throw new GitFailure("no-ref", `${JSON.stringify(invalid)} is not a commit's full id`);
    return this.#source.exclusively(work);
  }

  async readBranch(branch: string) {
    return this.#writtenBranch(branch).read();
  }

  async branchLog(branch: string, tip: string, limit: number) {
    return this.#writtenBranch(branch).log(tip, limit);
  }

  async updateBranch(branch: string, change: Parameters<Repository["updateBranch"]>[1]) {
    return this.#writtenBranch(branch).update(change);
  }

  #writtenBranch(name: string): WrittenBranch {
    checkRefName(name);
    let branch = this.#written.get(name);
    if (branch === undefined) {
      const mirror = new Mirror(this.#server, this.#cache(`${this.location} ${name}`), WRITTEN);
      branch = new WrittenBranch(name, this.#server, this.#refs, mirror);
      this.#written.set(name, branch);
    }
    return branch;
  }
}

function describeBranches(branches: readonly string[]): string {
  if (branches.length === 0) return "it has no commits yet";
  const more = branches.length > BRANCHES_LISTED ? ` and ${branches.length - BRANCHES_LISTED} more` : "";
  return `it has ${branches.slice(0, BRANCHES_LISTED).join(", ")}${more}`;
}
