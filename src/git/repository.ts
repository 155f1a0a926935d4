export interface TreeEntry {
  /** From the repository's root, with `/`. */
  readonly path: string;
  readonly type: "file" | "link" | "submodule" | "folder";
  /** The same id is the same content. */
  readonly id: string;
}

/** The files of a commit, each fetched when it is first needed. Calls that overlap share one request. */
export interface Tree {
  /** What its root holds. */
  readonly entries: readonly TreeEntry[];
  list(folder: string): Promise<readonly TreeEntry[]>;
  /** The id of a file or folder; the root's path is empty. */
  idAt(path: string): Promise<string | undefined>;
  /** Fetches files that are about to be read. */
  expect(paths: readonly string[]): Promise<void>;
  /** A link reads as its target. */
  read(path: string): Promise<Uint8Array>;
}

export interface Commit {
  readonly id: string;
  readonly parents: readonly string[];
  readonly message: string;
  readonly author: string;
  /** When it was committed, in milliseconds. */
  readonly time: number;
}

/** Text files by their path. */
export type Files = ReadonlyMap<string, string>;

export interface BranchFiles {
  readonly commit: string;
  readonly files: Files;
}

/** The whole of a branch's next content: a file that is left out is deleted. */
export interface BranchChange {
  readonly files: Files;
  readonly message: string;
}

/**
 * How a commit stands to an earlier choice. `unrelated` is what a force-push gives. `unknown` means that a shallow
 * clone does not hold enough history to tell.
 */
export type Relation = "same" | "newer" | "older" | "unrelated" | "unknown";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface RepositoryOptions {
  /** An HTTP(S), ssh or file URL, `user@host:path`, or a local path, which may be a subfolder of a checkout. */
  readonly location: string;
  /** Where fetched objects are kept. The default is `pawl` in the user's cache folder. */
  readonly cacheDir?: string;
  /** The source of tokens, proxies and CA files. The default is the process's environment. */
  readonly env?: Environment;
  /** Aborts transfers that are under way. */
  readonly signal?: AbortSignal;
}

/** Every method throws a GitFailure when it cannot give the whole answer. Calls may overlap. */
export interface Repository {
  /** The URL without credentials, or the absolute path. */
  readonly location: string;
  /** The same under each spelling of its URL. A checkout has that of its origin. */
  readonly identity: string;
  /** For a local checkout: its root, and the folder below it that was named ("" for the root, else "a/b"). */
  readonly checkout?: { readonly root: string; readonly folder: string };

  defaultBranch(): Promise<string>;
  branches(): Promise<readonly string[]>;
  /** The commit at a branch's tip, with nothing fetched: cheap enough to poll. Throws if there is no such branch. */
  tip(branch: string): Promise<string>;
  /** The commit that a branch, tag, full ref or commit id names. */
  resolve(ref: string): Promise<string>;

  /** This and the following fetch what they lack. They need no network for what was read lately. */
  tree(commit: string): Promise<Tree>;
  commit(id: string): Promise<Commit>;
  /**
   * The commits that `to` has and `from` lacks, newest first. It is `to` alone when `from` is undefined or was
   * force-pushed away: it errs on the side of too few, so that old consent in a message never counts again.
   */
  commitsSince(from: string | undefined, to: string): Promise<readonly Commit[]>;
  /** `older` when `commit` is an ancestor of `previous`, `newer` when it descends from it. */
  relation(commit: string, previous: string): Promise<Relation>;
  /** What merging `head` into `base` would give. Throws on a conflict, and names the files. */
  mergeTree(base: string, head: string): Promise<Tree>;

  /** Undefined only when the repository answered that it has no such branch. */
  readBranch(branch: string): Promise<BranchFiles | undefined>;
  /** The latest commits of a branch that pawl writes, from the `tip` that `readBranch` gave, newest first. */
  branchLog(branch: string, tip: string, limit: number): Promise<readonly Commit[]>;
  /**
   * Commits what `change` returns on top of the branch, which starts as an orphan with no files. When another writer
   * was first, `change` runs again on the new tip. Nothing is committed if it returns undefined or the same files.
   */
  updateBranch(
    branch: string,
    change: (current: Files) => BranchChange | undefined | Promise<BranchChange | undefined>,
  ): Promise<{ readonly commit?: string; readonly changed: boolean }>;
}
