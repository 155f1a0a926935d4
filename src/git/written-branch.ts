import { setTimeout as sleep } from "node:timers/promises";
import git, { Errors, type TreeEntry as GitEntry } from "isomorphic-git";
import { GitFailure, quoteOutput } from "./failure.ts";
import type { Mirror } from "./mirror.ts";
import type { BranchHead, Refs } from "./refs.ts";
import type { BranchChange, BranchFiles, Commit, Files, Repository } from "./repository.ts";
import type { Store } from "./store.ts";
import { httpClient, PLACEHOLDER_URL, type Transport } from "./transport.ts";

type Change = Parameters<Repository["updateBranch"]>[1];
type Update = ReturnType<Repository["updateBranch"]>;

const MAX_PUSHES = 30;
/** A ref that is locked, and has not moved, may be about to. */
const MAX_LOCKED_PUSHES = 4;
const NO_COMMIT = "0".repeat(40);
const AUTHOR = { name: "pawl", email: "pawl@noreply.invalid" };

/** A branch of text files that pawl writes, and others may too. */
export class WrittenBranch {
  readonly #name: string;
  readonly #transport: Transport;
  readonly #refs: Refs;
  readonly #mirror: Mirror;
  /** The texts of the commit that was read or written last, by blob id. */
  #texts = new Map<string, string>();
  #updates: Promise<unknown> = Promise.resolve();

  constructor(name: string, transport: Transport, refs: Refs, mirror: Mirror) {
    this.#name = name;
    this.#transport = transport;
    this.#refs = refs;
    this.#mirror = mirror;
    mirror.branch = name;
  }

  async read(): Promise<BranchFiles | undefined> {
    const { commit } = await this.#refs.head(this.#name);
    return commit === undefined ? undefined : { commit, files: await this.#filesAt(commit) };
  }

  log(tip: string, limit: number): Promise<readonly Commit[]> {
    return this.#mirror.exclusively(async () => {
      const walk = async () => {
        const commits: Commit[] = [];
        for (let id: string | undefined = tip; id !== undefined && commits.length < limit; ) {
          const commit: Commit | undefined = await this.#mirror.store.commit(id);
          if (!commit) return { commits, whole: false };
          commits.push(commit);
          [id] = commit.parents;
        }
        return { commits, whole: true };
      };
      const known = await walk();
      if (known.whole) return known.commits;
      await this.#mirror.deepen(tip, limit);
      return (await walk()).commits;
    });
  }

  update(change: Change): Update {
    const result = this.#updates.then(() => this.#update(change));
    this.#updates = result.catch(() => {});
    return result;
  }

  async #update(change: Change): Update {
    let head = await this.#refs.head(this.#name);
    for (let pushes = 1, locked = 0; ; pushes++) {
      const current: Files = head.commit === undefined ? new Map() : await this.#filesAt(head.commit);
      const next = await change(new Map(current));
      if (next === undefined || sameFiles(current, next.files)) return { commit: head.commit, changed: false };

      const parent = head;
      const outcome = await this.#mirror.exclusively(() => this.#commitAndPush(parent, next));
      if ("commit" in outcome) return { commit: outcome.commit, changed: true };

      await sleep(Math.random() * 25 * Math.min(pushes, 20));
      head = await this.#refs.head(this.#name);
      const moved = head.stored !== parent.stored;
      const contended = /\block\b|failed to update ref/i.test(outcome.refusal) && ++locked < MAX_LOCKED_PUSHES;
      if (pushes === MAX_PUSHES || !(moved || contended)) {
        const reason = moved ? `other writers were first ${pushes} times` : outcome.refusal;
        throw new GitFailure("rejected", `cannot push ${this.#name} to ${this.#transport.location}: ${reason}`);
      }
    }
  }

  #filesAt(commit: string): Promise<Files> {
    return this.#mirror.exclusively(async () => {
      const store = await this.#mirror.require([commit]);
      const texts = new Map<string, string>();
      const files = new Map<string, string>();
      for (const [path, { type, oid }] of await store.entries(commit)) {
        if (type !== "blob") continue;
        const text = this.#texts.get(oid) ?? Buffer.from(await store.blob(oid)).toString();
        texts.set(oid, text);
        files.set(path, text);
      }
      this.#texts = texts;
      return files;
    });
  }

  async #commitAndPush(head: BranchHead, change: BranchChange): Promise<{ commit: string } | { refusal: string }> {
    const parents = head.commit === undefined ? [] : [head.commit];
    const store = (await this.#mirror.require(parents, true)).fork();
    const before = head.commit === undefined ? new Map<string, GitEntry>() : await store.entries(head.commit);

    const entries = new Map<string, GitEntry>();
    for (const [path, text] of change.files) {
      const old = before.get(path);
      // Keeping the entry keeps its mode, and the bytes of a file that is not text.
      if (old && this.#texts.get(old.oid) === text) entries.set(path, old);
      else {
        const oid = await git.writeBlob({ ...store.access, blob: Buffer.from(text) });
        entries.set(path, { path, oid, type: "blob", mode: "100644" });
        this.#texts.set(oid, text);
      }
    }
    const author = { ...AUTHOR, timestamp: Math.floor(Date.now() / 1000), timezoneOffset: 0 };
    const message = `${change.message.replaceAll("\0", "").trimEnd()}\n`;
    const commit = await git.writeCommit({
      ...store.access,
      commit: { tree: await writeTree(store, entries), parent: parents, author, committer: author, message },
    });

    const refusal = await this.#push(store, commit, head);
    if (refusal !== undefined) return { refusal };
    this.#mirror.adopt(store.withLatest(commit));
    return { commit };
  }

  async #push(store: Store, commit: string, head: BranchHead): Promise<string | undefined> {
    const said: string[] = [];
    try {
      await git.push({
        ...store.access,
        http: httpClient(this.#transport),
        url: PLACEHOLDER_URL,
        ref: commit,
        remoteRef: `refs/heads/${this.#name}`,
        onPrePush: ({ remoteRef }) => remoteRef.oid === (head.stored ?? NO_COMMIT),
        // Git has found that a lagging checkout only moves forward. The store may be too shallow to see it again.
        force: head.stored !== head.commit,
        onMessage: (line) => void said.push(line),
      });
      return undefined;
    } catch (error) {
      if (error instanceof Errors.UserCanceledError) return "the branch is not where it was a moment ago";
      if (!(error instanceof Errors.GitPushError)) throw error;
      const reasons = Object.values(error.data.result.refs).map((ref) => ref.error);
      return quoteOutput([...reasons, said.join(" ")].filter(Boolean).join(": "));
    }
  }
}

export function sameFiles(left: Files, right: Files): boolean {
  return left.size === right.size && [...left].every(([path, text]) => right.get(path) === text);
}

async function writeTree(store: Store, entries: ReadonlyMap<string, GitEntry>): Promise<string> {
  const tree: GitEntry[] = [];
  const folders = new Map<string, Map<string, GitEntry>>();
  for (const [path, entry] of entries) {
    const [name = "", ...rest] = path.split("/");
    if (/^(\.{0,2}|\.git)$|[\0\\]/i.test(name) || (rest.length > 0 && entries.has(name))) {
      throw new GitFailure("unsupported", `git cannot store a file at ${JSON.stringify(path)}`);
    }
    if (rest.length === 0) tree.push({ ...entry, path });
    else folders.set(name, (folders.get(name) ?? new Map()).set(rest.join("/"), entry));
  }
  for (const [path, below] of folders)
    tree.push({ path, type: "tree", mode: "040000", oid: await writeTree(store, below) });
  return git.writeTree({ ...store.access, tree });
}
