import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { Declarations } from "./declarations.ts";

const SEAL_BYTES = 32;

/**
 * Remembers what each file declared, for as long as each load asks for it again. With a folder it outlasts the
 * process. Nothing depends on that copy: one that is damaged, or from another build, is passed over and replaced.
 */
export class ManifestCache {
  private readonly file: string | undefined;
  private previous: Map<string, Declarations> | undefined;
  private current = new Map<string, Declarations>();
  private unsaved = false;

  constructor(directory?: string) {
    this.file = directory === undefined ? undefined : join(directory, "manifests.cache");
  }

  async remember(key: string, read: () => Promise<Declarations>): Promise<Declarations> {
    this.previous ??= this.load();
    const known = this.current.get(key) ?? this.previous.get(key);
    const found = known ?? (await read());
    // A failure may be the machine's, such as a missing kustomize, so it is tried again.
    if (found.partial) return found;
    this.current.set(key, found);
    this.unsaved ||= !known && mayBeStored(found);
    return found;
  }

  /** Ends a load: forgets what it did not use. */
  settle(): void {
    if (this.unsaved) this.save();
    [this.previous, this.current, this.unsaved] = [this.current, new Map(), false];
  }

  private load(): Map<string, Declarations> {
    try {
      const bytes = this.file === undefined ? Buffer.alloc(0) : readFileSync(this.file);
      const content = bytes.subarray(SEAL_BYTES);
      return content.length > 0 && seal(content).equals(bytes.subarray(0, SEAL_BYTES))
        ? deserialize(content)
        : new Map();
    } catch {
      return new Map();
    }
  }

  private save(): void {
    if (this.file === undefined) return;
    const content = serialize(new Map([...this.current].filter(([, found]) => mayBeStored(found))));
    const temporary = `${this.file}.${randomUUID()}`;
    try {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      writeFileSync(temporary, Buffer.concat([seal(content), content]), { mode: 0o600 });
      renameSync(temporary, this.file);
    } catch {
      // A full or read-only disk costs the next run time, and nothing else.
      if (existsSync(temporary)) rmSync(temporary, { force: true });
    }
  }
}

/** A Secret may also stand inside another object as a template, or under a misspelt kind. */
function mayBeStored({ objects }: Declarations): boolean {
  return !objects.some(({ body, scopeUnknown }) => body.kind === "Secret" || (scopeUnknown && holdsSecret(body)));
}

function holdsSecret(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return (
    "stringData" in value ||
    ("kind" in value && typeof value.kind === "string" && /^secret$/i.test(value.kind)) ||
    Object.values(value).some(holdsSecret)
  );
}

/** The format's version is the code itself: a bundle's chunk names the hashes of all the chunks that it imports. */
function seal(content: Uint8Array): Buffer {
  return createHash("sha256")
    .update(readFileSync(new URL(import.meta.url)))
    .update(content)
    .digest();
}
