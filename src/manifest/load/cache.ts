import { createCipheriv, createDecipheriv, createHash, randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { Declarations } from "./declarations.ts";

const SEAL_BYTES = 32;

/** Bytes are declarations that only the holder of their key can read. */
type Stored = Declarations | Uint8Array;

interface Entry {
  readonly found?: Declarations;
  /** Absent for what must not reach the disk. */
  readonly stored?: Stored;
}

/**
 * Remembers what each file and rendering declared, for as long as each load asks for it again. With a folder it outlasts
 * the process. Nothing depends on that copy: one that is damaged, or from another build, is passed over and replaced.
 */
export class ManifestCache {
  private readonly file: string | undefined;
  private previous: Map<string, Entry> | undefined;
  private current = new Map<string, Entry>();
  private unsaved = false;

  constructor(directory?: string) {
    this.file = directory === undefined ? undefined : join(directory, "manifests.cache");
  }

  /**
   * A file with a Secret is quick to read again, and is not stored. A rendering is not, so it is stored encrypted with
   * `key`, which takes all of its inputs to work out.
   */
  async remember(key: string, read: () => Promise<Declarations>, rendered: boolean): Promise<Declarations> {
    this.previous ??= this.load();
    const name = rendered ? hashOf("name", key).toString("hex") : key;
    const known = this.current.get(name) ?? this.previous.get(name);
    const found = known?.found ?? open(known?.stored, key) ?? (await read());
    // A failure may be the machine's, such as a missing kustomize, so it is tried again.
    if (found.partial) return found;
    const stored = known || this.file === undefined ? known?.stored : toStored(found, rendered ? key : undefined);
    this.current.set(name, { found, stored });
    this.unsaved ||= !known && stored !== undefined;
    return found;
  }

  /** Ends a load: forgets what it did not use. */
  settle(): void {
    if (this.unsaved) this.save();
    [this.previous, this.current, this.unsaved] = [this.current, new Map(), false];
  }

  private load(): Map<string, Entry> {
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
    const entries = [...this.current].flatMap(([name, { stored }]) => (stored ? [[name, { stored }] as const] : []));
    const content = serialize(new Map(entries));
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

function toStored(found: Declarations, key: string | undefined): Stored | undefined {
  if (key === undefined) return mayHoldSecret(found) ? undefined : found;
  const nonce = randomBytes(16);
  const cipher = createCipheriv("aes-256-ctr", hashOf("key", key), nonce);
  return Buffer.concat([nonce, cipher.update(serialize(found)), cipher.final()]);
}

/** The file's seal has vouched for the bytes. */
function open(stored: Stored | undefined, key: string): Declarations | undefined {
  if (!(stored instanceof Uint8Array)) return stored;
  const cipher = createDecipheriv("aes-256-ctr", hashOf("key", key), stored.subarray(0, 16));
  return deserialize(cipher.update(stored.subarray(16)));
}

function hashOf(purpose: string, key: string): Buffer {
  return createHash("sha256").update(`${purpose} ${key}`).digest();
}

/** A Secret may also stand inside another object as a template, under a misspelt kind, in values or in a header. */
function mayHoldSecret({ objects, charts, workloads }: Declarations): boolean {
  const probes = workloads.flatMap(({ hooks }) => Object.values(hooks).flatMap((hook) => [hook, hook.until]));
  return (
    charts.length > 0 ||
    probes.some((probe) => probe?.handler.type === "http" && probe.handler.headers) ||
    objects.some(({ body, scopeUnknown }) => body.kind === "Secret" || (scopeUnknown && holdsSecret(body)))
  );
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
