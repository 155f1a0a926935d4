import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { Failure, messageOf } from "../api/failure.ts";

export interface Scaffolded {
  readonly files: readonly { readonly path: string; readonly written: boolean }[];
  /** What is left for the user to do. */
  readonly todo: readonly string[];
}

/** False if the file exists, and is kept. */
export async function create(path: string, text: string, { replace = false } = {}): Promise<boolean> {
  try {
    await mkdir(dirname(path), { recursive: true });
    return await writeFile(path, text, { flag: replace ? "w" : "wx" }).then(
      () => true,
      (error: NodeJS.ErrnoException) => (error.code === "EEXIST" ? false : Promise.reject(error)),
    );
  } catch (cause) {
    throw new Failure(`Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
