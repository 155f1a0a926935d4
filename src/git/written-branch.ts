import { setTimeout as sleep } from "node:timers/promises";
import { GitFailure } from "./failure.ts";
import type { Mirror } from "./mirror.ts";
import { type Child, encodeCommit, encodeTree, type GitObject, idOf, MODES, typeOf } from "./objects.ts";
import { Pack } from "./pack.ts";
import type { BranchHead, Refs } from "./refs.ts";
import type { BranchChange, BranchFiles, Commit, Files, Repository } from "./repository.ts";
import type { Server } from "./server.ts";
import { filesOf } from "./tree.ts";

type Change = Parameters<Repository["updateBranch"]>[1];
type Update = ReturnType<Repository["updateBranch"]>;

const MAX_PUSHES = 30;
/** A ref that is locked, and has not moved, may be about to. */
const MAX_LOCKED_PUSHES = 4;

/** A branch of text files that pawl writes, and others may too. */
export class WrittenBranch {
  readonly #name: string;
  readonly #server: Server;
  readonly #refs: Refs;
  readonly #mirror: Mirror;
  /** The texts of the commit that was read or written last, by blob id. */
  #texts = new Map<string, string>();
  #updates: Promise<unknown> = Promise.resolve();

  constructor(name: string, server: Server, refs: Refs, mirror: Mirror) {
    this.#name = name;
    this.#server = server;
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
      const walk = () => {
        const commits: Commit[] = [];
        for (let id: string | undefined = tip; id !== undefined && commits.length < limit; ) {
          const commit: Commit | undefined = this.#mirror.store.commit(id);
          if (!commit) return { commits, whole: false };
          commits.push(commit);
          [id] = commit.parents;
        }
        return { commits, whole: true };
      };
      const known = walk();
      if (known.whole) return known.commits;
      await this.#mirror.deepen(tip, limit);
      return walk().commits;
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
        throw new GitFailure("rejected", `cannot push ${this.#name} to ${this.#server.location}: ${reason}`);
      }
    }
  }

  #filesAt(commit: string): Promise<Files> {
    return this.#mirror.exclusively(async () => {
      const { tree } = await this.#mirror.require(commit);
      const objects = this.#mirror.objectsOf(commit);
      const blobs = [...(await filesOf(objects, tree))].filter(([, child]) => typeOf(child) !== "submodule");
      await objects.fetch(blobs.map(([, { id }]) => id));
      const texts = new Map<string, string>();
      const files = new Map<string, string>();
      for (const [path, { id }] of blobs) {
        const text = this.#texts.get(id) ?? (await objects.read(id)).bytes.toString();
        texts.set(id, text);
        files.set(path, text);
      }
      this.#texts = texts;
      return files;
    });
  }

  async #commitAndPush(head: BranchHead, change: BranchChange): Promise<{ commit: string } | { refusal: string }> {
    const parent = head.commit === undefined ? undefined : await this.#mirror.require(head.commit, true);
    const before = parent && (await filesOf(this.#mirror.objectsOf(parent.id), parent.tree));
    const added = new Map<string, GitObject>();
    const add = (object: GitObject) => {
      const id = idOf(object);
      added.set(id, object);
      return id;
    };

    const files = new Map<string, Child>();
    for (const [path, text] of change.files) {
      const old = before?.get(path);
      // Keeping the entry keeps its mode, and the bytes of a file that is not text.
      const isSame = old && this.#texts.get(old.id) === text;
      const file = isSame ? old : { mode: MODES.file, id: add({ type: "blob", bytes: Buffer.from(text) }) };
      files.set(path, file);
      this.#texts.set(file.id, text);
    }
    const commit = add(encodeCommit(addTree(files, add), parent?.id, change.message));

    const pack = Pack.of([...added.values()]);
    const refusal = await this.#server.push(`refs/heads/${this.#name}`, head.stored, commit, pack);
    if (refusal !== undefined) return { refusal };
    await this.#mirror.add(pack, commit);
    return { commit };
  }
}

export function sameFiles(left: Files, right: Files): boolean {
  return left.size === right.size && [...left].every(([path, text]) => right.get(path) === text);
}

function addTree(files: ReadonlyMap<string, Child>, add: (object: GitObject) => string): string {
  const tree = new Map<string, Child>();
  const folders = new Map<string, Map<string, Child>>();
  for (const [path, file] of files) {
    const [name = "", ...rest] = path.split("/");
    if (/^(\.{0,2}|\.git)$|[\0\\]/i.test(name) || (rest.length > 0 && files.has(name))) {
      throw new GitFailure("unsupported", `git cannot store a file at ${JSON.stringify(path)}`);
    }
    if (rest.length === 0) tree.set(name, file);
    else folders.set(name, (folders.get(name) ?? new Map()).set(rest.join("/"), file));
  }
  for (const [name, below] of folders) tree.set(name, { mode: MODES.folder, id: addTree(below, add) });
  return add(encodeTree(tree));
}
