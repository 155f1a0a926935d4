import { createHash, type Hash } from "node:crypto";
import type { Commit } from "./repository.ts";

export type ObjectType = "commit" | "tree" | "blob" | "tag";

export interface GitObject {
  readonly type: ObjectType;
  readonly bytes: Buffer;
}

/** A file or folder in a tree. */
export interface Child {
  readonly mode: string;
  readonly id: string;
}

/** The content of one tree object, by name. */
export type Folder = ReadonlyMap<string, Child>;

export const MODES = { folder: "40000", file: "100644", link: "120000", submodule: "160000" } as const;
export const ID_BYTES = 20;

export function typeOf({ mode }: Child): keyof typeof MODES {
  if (mode === MODES.folder) return "folder";
  if (mode === MODES.submodule) return "submodule";
  return mode === MODES.link ? "link" : "file";
}

/** Given an object's content, this yields its id. */
export function hashFor(type: ObjectType, size: number): Hash {
  return createHash("sha1").update(`${type} ${size}\0`);
}

export function idOf({ type, bytes }: GitObject): string {
  return hashFor(type, bytes.length).update(bytes).digest("hex");
}

export function parseTree(bytes: Buffer): Folder {
  const folder = new Map<string, Child>();
  for (let start = 0; start < bytes.length; ) {
    const [space, end] = [bytes.indexOf(" ", start), bytes.indexOf(0, start)];
    const name = bytes.toString("utf8", space + 1, end);
    // Files are copied out for helm and kustomize, so no name may lead elsewhere.
    if (space < 0 || end < space || /\/|(^|\\)\.{1,2}(\\|$)|^$/.test(name)) throw new Error("a tree is malformed");
    const mode = bytes.toString("latin1", start, space).replace(/^0/, "");
    start = end + 1 + ID_BYTES;
    folder.set(name, { mode, id: bytes.toString("hex", end + 1, start) });
  }
  return folder;
}

export function encodeTree(folder: Folder): GitObject {
  const lines = [...folder].map(([name, { mode, id }]) => ({
    // Git sorts a folder as if its name ended in a slash.
    key: Buffer.from(mode === MODES.folder ? `${name}/` : name),
    parts: [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, "hex")],
  }));
  lines.sort((left, right) => Buffer.compare(left.key, right.key));
  return { type: "tree", bytes: Buffer.concat(lines.flatMap(({ parts }) => parts)) };
}

export interface StoredCommit extends Commit {
  readonly tree: string;
}

export function parseCommit(id: string, bytes: Buffer): StoredCommit {
  const text = bytes.toString();
  const [headers = ""] = text.split("\n\n", 1);
  const values = (name: string) =>
    headers.split("\n").flatMap((line) => (line.startsWith(`${name} `) ? line.slice(name.length + 1) : []));
  return {
    id,
    tree: values("tree")[0] ?? "",
    parents: values("parent"),
    message: `${text.slice(headers.length).replaceAll("\r", "").replace(/^\n+/, "").trimEnd()}\n`,
    author: values("author")[0]?.split("<", 1)[0]?.trim() ?? "",
    time: Number(/> (\d+) \S+$/.exec(values("committer")[0] ?? "")?.[1] ?? 0) * 1000,
  };
}

export function encodeCommit(tree: string, parent: string | undefined, message: string): GitObject {
  const signature = `pawl <pawl@noreply.invalid> ${Math.floor(Date.now() / 1000)} +0000`;
  const headers = [
    `tree ${tree}`,
    ...(parent ? [`parent ${parent}`] : []),
    `author ${signature}`,
    `committer ${signature}`,
  ];
  return { type: "commit", bytes: Buffer.from(`${headers.join("\n")}\n\n${message.replace(/[\0\r]/g, "").trim()}\n`) };
}

/** The id that an annotated tag points to. */
export function targetOf(tag: Buffer): string {
  return tag.toString("latin1", "object ".length, "object ".length + 2 * ID_BYTES);
}
