import { createCipheriv, createDecipheriv, createHash, createHmac, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { probesIn } from "../../api/desired.ts";
import { keep, readKept } from "../read/kept-file.ts";
import type { Declarations } from "./declarations.ts";

const NONCE_BYTES = 16;

/** A name on disk, with declarations or their encrypted bytes. */
type Stored = readonly [name: string, content: Declarations | Uint8Array];

interface Entry {
  readonly found: Declarations;
  /** Absent for what must not reach the disk. */
  readonly stored?: Stored;
}

/**
 * Remembers what each file and rendering declared, for as long as each load asks for it again. With a folder it outlasts
 * the process. Nothing depends on that copy: one that is damaged, or from another build, is passed over and replaced.
 */
export class ManifestCache {
  private readonly file: string | undefined;
  private disk: Map<string, Stored[1]> | undefined;
  private secret: Promise<string | undefined> | undefined;
  private previous = new Map<string, Entry>();
  private current = new Map<string, Entry>();
  private unsaved = false;

  /** With no secret, renderings are remembered only in memory. */
  constructor(
    directory?: string,
    private readonly findSecret?: () => Promise<string>,
  ) {
    this.file = directory === undefined ? undefined : join(directory, "manifests.cache");
  }

  /**
   * A file with a Secret is quick to read again, and is not stored. A Chart's values and what is `confidential`, such
   * as a rendering, may hold one too. They are slow to come by, so they are stored encrypted.
   * `holds` says whether what was read from the same bytes is still true.
   */
  async remember(
    key: string,
    read: () => Promise<Declarations>,
    confidential: boolean,
    holds?: (found: Declarations) => Promise<boolean>,
  ): Promise<Declarations> {
    const kept = this.current.get(key) ?? this.previous.get(key) ?? (await this.fromDisk(key));
    const known = kept && holds && !(await holds(kept.found)) ? undefined : kept;
    const found = known?.found ?? (await read());
    // A failure may be the machine's, such as a missing kustomize, so it is tried again.
    if (found.partial) return found;
    const entry = known ?? { found, stored: await this.toStored(key, found, confidential) };
    this.current.set(key, entry);
    this.unsaved ||= !known && entry.stored !== undefined;
    return found;
  }

  /** For a load of some other commit, which must not make this cache forget the commit in force. */
  aside(): ManifestCache {
    const copy = new ManifestCache();
    copy.previous = this.previous;
    return copy;
  }

  /** Ends a load: forgets what it did not use. */
  settle(): void {
    if (this.unsaved) this.save();
    [this.previous, this.current, this.unsaved] = [this.current, new Map(), false];
  }

  private async fromDisk(key: string): Promise<Entry | undefined> {
    this.disk ??= this.load();
    const plain = this.disk.get(key);
    if (plain && !(plain instanceof Uint8Array)) return { found: plain, stored: [key, plain] };
    const lock = this.disk.size > 0 ? await this.lockFor(key) : undefined;
    const bytes = lock && this.disk.get(lock.name);
    if (!lock || !(bytes instanceof Uint8Array)) return undefined;
    // The file's seal has vouched for the bytes.
    const cipher = createDecipheriv("aes-256-ctr", lock.key, bytes.subarray(0, NONCE_BYTES));
    return { found: deserialize(cipher.update(bytes.subarray(NONCE_BYTES))), stored: [lock.name, bytes] };
  }

  private async toStored(key: string, found: Declarations, confidential: boolean): Promise<Stored | undefined> {
    if (this.file === undefined) return undefined;
    if (!confidential && found.charts.length === 0) return mayHoldSecret(found) ? undefined : [key, found];
    const [lock, nonce] = [await this.lockFor(key), randomBytes(NONCE_BYTES)];
    if (!lock) return undefined;
    return [lock.name, Buffer.concat([nonce, createCipheriv("aes-256-ctr", lock.key, nonce).update(serialize(found))])];
  }

  /** The name depends on the secret too, since `key` would let a reader test guesses at the inputs. */
  private async lockFor(key: string): Promise<{ name: string; key: Buffer } | undefined> {
    this.secret ??= this.findSecret?.().catch(() => undefined);
    const secret = await this.secret;
    if (secret === undefined) return undefined;
    const derived = createHmac("sha512", secret).update(key).digest();
    return { name: derived.toString("hex", 0, 32), key: derived.subarray(32) };
  }

  private load(): Map<string, Stored[1]> {
    const content = this.file === undefined ? undefined : readKept(this.file, seal);
    return content ? deserialize(content) : new Map();
  }

  private save(): void {
    if (this.file === undefined) return;
    const content = serialize(new Map([...this.current.values()].flatMap(({ stored }) => (stored ? [stored] : []))));
    keep(this.file, content, seal);
  }
}

/** A Secret may also stand inside another object as a template, under a misspelt kind, in a header or in a parameter. */
function mayHoldSecret({ objects, workloads, operations, profileUsers, profiles }: Declarations): boolean {
  const probes = [
    ...[...workloads, ...profileUsers.map(({ workload }) => workload)].flatMap(({ hooks }) => probesIn(hooks)),
    ...operations.flatMap(({ request }) => probesIn(request)),
  ];
  const shared = profiles.flatMap(({ spec }) => Object.values(spec.hooks ?? {}).flatMap((hook) => [hook, hook.until]));
  return (
    shared.some((probe) => probe?.http?.headers) ||
    profileUsers.some(({ use }) => Object.values(use.with ?? {}).some((value) => typeof value !== "number")) ||
    probes.some((probe) => probe.handler.type === "http" && probe.handler.headers) ||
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

/** The format's version is V8's and the code itself: a bundle's chunk names the hashes of all the chunks that it imports. */
function seal(content: Uint8Array): Buffer {
  return createHash("sha256")
    .update(process.versions.v8)
    .update(readFileSync(new URL(import.meta.url)))
    .update(content)
    .digest();
}
