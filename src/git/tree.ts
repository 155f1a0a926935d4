import { GitFailure } from "./failure.ts";
import { type Child, encodeTree, type Folder, type GitObject, idOf, MODES, typeOf } from "./objects.ts";
import type { Tree, TreeEntry } from "./repository.ts";

/** No checkout has a folder without a file, though a tree can. */
const EMPTY_FOLDER = idOf(encodeTree(new Map()));

/** Files and folders by their ids. What is asked for at the same time is fetched together. */
export interface Objects {
  fetch(ids: readonly string[]): Promise<void>;
  read(id: string): Promise<GitObject>;
  folder(id: string): Promise<Folder>;
}

/** Everything below a tree but folders, by its path. */
export async function filesOf(objects: Objects, id: string, prefix = ""): Promise<ReadonlyMap<string, Child>> {
  const parts = await Promise.all(
    [...(await objects.folder(id))].map(async ([name, child]) =>
      child.mode === MODES.folder
        ? [...(await filesOf(objects, child.id, `${prefix}${name}/`))]
        : [[prefix + name, child] as const],
    ),
  );
  return new Map(parts.flat());
}

/** `name` is what messages call it. */
export async function openTree(objects: Objects, root: string, name: string): Promise<Tree> {
  const folders = new Map<string, Folder>();
  const folderAt = async (path: string): Promise<Folder> => {
    const child = await childAt(path);
    if (child?.mode !== MODES.folder) return new Map();
    const folder = await objects.folder(child.id);
    folders.set(path, folder);
    return folder;
  };
  const childAt = async (path: string): Promise<Child | undefined> => {
    if (path === "") return { mode: MODES.folder, id: root };
    const slash = path.lastIndexOf("/");
    const parent = path.slice(0, Math.max(slash, 0));
    return (folders.get(parent) ?? (await folderAt(parent))).get(path.slice(slash + 1));
  };
  const blobAt = async (path: string): Promise<string> => {
    const child = await childAt(path);
    if (child && ["file", "link"].includes(typeOf(child))) return child.id;
    throw new GitFailure("no-ref", `${name} has no file ${path}`);
  };
  const list = async (path: string): Promise<TreeEntry[]> =>
    [...(folders.get(path) ?? (await folderAt(path)))]
      .filter(([, { id }]) => id !== EMPTY_FOLDER)
      .map(([each, child]) => ({
        path: path === "" ? each : `${path}/${each}`,
        type: typeOf(child),
        id: child.id,
      }));
  return {
    entries: await list(""),
    list,
    idAt: async (path) => (await childAt(path))?.id,
    expect: async (paths) => objects.fetch(await Promise.all(paths.map(blobAt))),
    read: async (path) => (await objects.read(await blobAt(path))).bytes,
  };
}
