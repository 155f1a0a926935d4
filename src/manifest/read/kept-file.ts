import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

// Files of a cache. Nothing depends on one, so a fault in reading or writing it only costs time.

/** A SHA-256 that vouches for the content. */
type Seal = (content: Uint8Array) => Buffer;

const SEAL_BYTES = 32;

/** Undefined if it is missing, unreadable or damaged. */
export function readKept(file: string, seal: Seal): Buffer | undefined {
  try {
    const bytes = readFileSync(file);
    const content = bytes.subarray(SEAL_BYTES);
    return seal(content).equals(bytes.subarray(0, SEAL_BYTES)) ? content : undefined;
  } catch {
    return undefined;
  }
}

export function keep(file: string, content: Uint8Array, seal: Seal): void {
  const temporary = `${file}.${randomUUID()}`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(temporary, Buffer.concat([seal(content), content]), { mode: 0o600 });
    renameSync(temporary, file);
  } catch {
    if (existsSync(temporary)) rmSync(temporary, { force: true });
  }
}
