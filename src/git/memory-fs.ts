import type { PromiseFsClient } from "isomorphic-git";

// One instance serves every miss: each object is first looked for as a loose file, and stack traces are dear.
const NOT_FOUND = Object.assign(new Error("no such file"), { code: "ENOENT" });

/** As much of a file system as isomorphic-git needs for a bare repository. Folders exist by their files. */
export function memoryFs(root: string, files: Map<string, Uint8Array>): PromiseFsClient {
  const listings = new Map<string, string[]>();
  const children = (folder: string): string[] => {
    let names = listings.get(folder);
    if (names === undefined) {
      const below = [...files.keys()].filter((path) => path.startsWith(`${folder}/`));
      names = [...new Set(below.map((path) => path.slice(folder.length + 1).replace(/\/.*/, "")))];
      listings.set(folder, names);
    }
    return names;
  };
  const stat = async (path: string) => {
    const isFile = files.has(path);
    const isFolder = path === root || (!isFile && path.startsWith(`${root}/refs`) && children(path).length > 0);
    if (!isFile && !isFolder) throw NOT_FOUND;
    return { isFile: () => isFile, isDirectory: () => isFolder, isSymbolicLink: () => false };
  };
  const missing = () => Promise.reject(NOT_FOUND);

  return {
    promises: {
      async readFile(path: string, options?: string | { encoding?: string }) {
        const content = files.get(path);
        if (content === undefined) throw NOT_FOUND;
        const encoding = typeof options === "string" ? options : options?.encoding;
        if (encoding) return Buffer.from(content).toString();
        // isomorphic-git copies a view, and shares an ArrayBuffer.
        return content.byteLength === content.buffer.byteLength ? content.buffer : content;
      },
      async writeFile(path: string, content: string | Uint8Array) {
        const bytes = typeof content === "string" ? Buffer.from(content) : content;
        // A small Buffer is a view of one of Node's pools, and would keep all 8 KiB of it.
        files.set(path, bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes));
        listings.clear();
      },
      async unlink(path: string) {
        files.delete(path);
        listings.clear();
      },
      readdir: async (path: string) => [...children(path)],
      mkdir: async () => {},
      rmdir: async () => {},
      stat,
      lstat: stat,
      readlink: missing,
      symlink: missing,
    },
  };
}
