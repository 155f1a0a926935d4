import { posix } from "node:path";
import { MAX_LINK_HOPS } from "../findings/limits.ts";
import { atOnce, childPath, parentPath, type Tree, type TreeEntry } from "./tree.ts";

export type Target =
  | { readonly type: "file"; readonly path: string; readonly entry: TreeEntry }
  | { readonly type: "folder"; readonly path: string }
  | { readonly type: "missing" | "outside" | "circular" | "submodule" };

/** What to say of a path that leads to no file or folder. */
export const DEAD_ENDS = {
  missing: "does not exist",
  outside: "is outside the repository",
  circular: "is a link that leads round in a circle",
  submodule: "is in a git submodule, which pawl does not read",
};

/** A Tree as a file system: folders to list, and links to follow. */
export class Folders {
  private readonly entries = new Map<string, TreeEntry>();
  private readonly children = new Map<string, Set<string>>([["", new Set()]]);
  /** Folders whose content has to be asked for, and the answer once it has been. */
  private readonly openings = new Map<string, Promise<void> | undefined>();

  constructor(readonly tree: Tree) {
    this.add(tree.entries);
  }

  private add(entries: readonly TreeEntry[]): void {
    for (const entry of entries) {
      if (entry.type === "folder") this.openings.set(entry.path, undefined);
      else this.entries.set(entry.path, entry);
      for (let path = entry.path; path !== ""; path = parentPath(path)) {
        const siblings = this.children.get(parentPath(path));
        this.children.set(parentPath(path), (siblings ?? new Set<string>()).add(posix.basename(path)));
        if (siblings) break;
      }
    }
  }

  private async open(folder: string): Promise<void> {
    const opening = this.openings.get(folder) ?? this.tree.list?.(folder).then((entries) => this.add(entries));
    this.openings.set(folder, opening);
    await opening;
  }

  /** Asks for all the folders below one, a level at a time. */
  async openBelow(folder: string): Promise<void> {
    const below = this.list(folder).map((name) => childPath(folder, name));
    await atOnce(
      below.filter((path) => this.openings.has(path)),
      (path) => this.open(path).then(() => this.openBelow(path)),
    );
  }

  /** The names in a folder that `resolve` has reached. */
  list(folder: string): string[] {
    return [...(this.children.get(folder) ?? [])].sort();
  }

  /** What `path` leads to from `folder`, never leaving the repository. `followed` collects the links on the way. */
  async resolve(folder: string, path: string, followed?: Set<string>): Promise<Target> {
    if (posix.isAbsolute(path)) return { type: "outside" };
    const steps = path.split("/");
    let current = folder;
    let hops = 0;
    for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
      if (step === "" || step === ".") continue;
      if (step === ".." && current === "") return { type: "outside" };
      const next = step === ".." ? parentPath(current) : childPath(current, step);
      if (this.openings.has(next)) await this.open(next);
      const type = this.entries.get(next)?.type;
      if (type === "submodule") return { type };
      if (type === "link") {
        if (++hops > MAX_LINK_HOPS) return { type: "circular" };
        const target = Buffer.from(await this.tree.read(next)).toString();
        if (posix.isAbsolute(target)) return { type: "outside" };
        followed?.add(next);
        steps.unshift(...target.split("/"));
      } else if (type === "file" || this.children.has(next)) current = next;
      else return { type: "missing" };
    }
    const entry = this.entries.get(current);
    return entry ? { type: "file", path: current, entry } : { type: "folder", path: current };
  }
}
