import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { Failure, messageOf } from "../../api/failure.ts";

export interface TreeEntry {
  /** From the repository's root, with `/`. */
  readonly path: string;
  /** A folder has an entry only where its content has to be asked for. */
  readonly type: "file" | "link" | "submodule" | "folder";
  /** The blob's id, where there is one. */
  readonly id?: string;
}

/** The files of a commit or a folder. Reading a link gives the path that it holds. */
export interface Tree {
  readonly entries: readonly TreeEntry[];
  read(path: string): Promise<Uint8Array>;
  /** What a folder holds that has an entry of its own. */
  list?(folder: string): Promise<readonly TreeEntry[]>;
  /** Fetches files that are about to be read. A tree that has this makes one request for all calls that overlap. */
  expect?(paths: readonly string[]): Promise<void>;
}

/**
 * How a walk goes through a list. What it finds counts only if it went in turn. But from a server that would take a
 * request for each step, so the same walk first goes all ways at once, only to have its files fetched.
 */
export type Pace = <T>(items: Iterable<T>, step: (item: T) => Promise<unknown>) => Promise<unknown>;

export const inTurn: Pace = async (items, step) => {
  for (const item of items) await step(item);
};

export const atOnce: Pace = (items, step) => Promise.all(Array.from(items, (item) => step(item)));

export const MANIFEST_NAME = /\.(ya?ml|json)$/i;
export const IGNORE_FILE = ".pawlignore";
export const SOPS_RULES = ".sops.yaml";
export const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/** A path as entries spell it; the root is empty. Undefined if it leads out of the repository. */
export function treePath(path: string): string | undefined {
  const normal = posix.normalize(path || ".").replace(/(.)\/$/, "$1");
  if (posix.isAbsolute(normal) || normal === ".." || normal.startsWith("../")) return undefined;
  return normal === "." ? "" : normal;
}

export function childPath(folder: string, name: string): string {
  return folder === "" ? name : `${folder}/${name}`;
}

export function parentPath(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** The root first. */
export function ancestors(path: string): string[] {
  return path === "" ? [] : [...ancestors(parentPath(path)), parentPath(path)];
}

export function isAtOrUnder(path: string, folder: string): boolean {
  return folder === "" || path === folder || path.startsWith(`${folder}/`);
}

/**
 * The folder `root` as a Tree, of which `path` is about to be loaded. The rest of a repository may be large, and is
 * listed only where a link, a kustomization or a chart leads. `ignored` is left out, unless `path` is in it.
 */
export async function directoryTree(root: string, path: string, ignored?: ReadonlySet<string>): Promise<Tree> {
  const wanted = treePath(path) ?? "";
  const asked = [...(ignored ?? [])].some((folder) => isAtOrUnder(wanted, folder));
  const isNear = (folder: string) => isAtOrUnder(wanted, folder) || isSearched(folder, wanted);

  const childrenOf = (folder: string): TreeEntry[] => {
    try {
      return entriesIn(root, folder).filter((entry) => asked || !ignored?.has(entry.path));
    } catch (cause) {
      if (!isNear(folder)) return [];
      throw new Failure(`Cannot list ${join(root, folder)}: ${messageOf(cause)}`, { cause });
    }
  };
  // As in a commit, there is no folder without a file.
  const counts = (entry: TreeEntry): boolean => entry.type !== "folder" || childrenOf(entry.path).some(counts);
  const walk = (folder: string): TreeEntry[] =>
    childrenOf(folder).flatMap((entry) => {
      if (entry.type === "folder" && isNear(entry.path)) return walk(entry.path);
      return counts(entry) ? entry : [];
    });
  return {
    entries: walk(""),
    list: async (folder) => walk(folder),
    async read(file) {
      const place = join(root, file);
      return lstatSync(place).isSymbolicLink() ? readlinkSync(place, "buffer") : readFileSync(place);
    },
  };
}

function isSearched(folder: string, wanted: string): boolean {
  return isAtOrUnder(folder, wanted) && !/(^|\/)\./.test(folder.slice(wanted.length));
}

function entriesIn(root: string, folder: string): TreeEntry[] {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((child): TreeEntry[] => {
    const path = childPath(folder, child.name);
    if (child.name === ".git" || child.name === "node_modules") return [];
    if (child.isSymbolicLink()) return [{ path, type: "link" }];
    if (child.isFile()) return [{ path, type: "file" }];
    return child.isDirectory() ? [{ path, type: isSubmodule(join(root, path)) ? "submodule" : "folder" }] : [];
  });
}

function isSubmodule(folder: string): boolean {
  const marker = join(folder, ".git");
  return existsSync(marker) && statSync(marker).isFile();
}
