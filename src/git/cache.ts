import { createCipheriv, createDecipheriv, createHash, type Decipher, hkdfSync, randomBytes } from "node:crypto";
import { link, mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { decodeFirstVersion, decodeStore, encodeStore } from "./cache-format.ts";
import type { Environment } from "./repository.ts";
import type { Store } from "./store.ts";

/** A cache only saves time, so none of these fails: what cannot be read or written is fetched again. */
export interface CacheFile {
  load(): Promise<Store | undefined>;
  save(store: Store): Promise<void>;
  remove(): Promise<void>;
}

/** Each version of the format has its own folder, so that two versions of pawl can share a cache. */
const FOLDERS = { first: "git-v1", present: "git-v2" };
const STEP_BYTES = 2 ** 16;
const SALT_BYTES = 16;
const TAG_BYTES = 16;
const HOUR_MS = 3_600_000;
const UNUSED_LIMIT_MS = 14 * 24 * HOUR_MS;

/** One encrypted file for each name, replaced whole: processes need no lock, and the cipher's tag finds damage. */
export function openCache(directory: string | undefined, env: Environment): (name: string) => CacheFile {
  const home = () => env.HOME || homedir();
  const folder = (version: string) =>
    join(directory ?? join(env.XDG_CACHE_HOME || join(home(), ".cache"), "pawl"), version);
  let secret: Promise<string> | undefined;
  let swept = false;

  const keyFor = async (name: string, salt: Uint8Array) => {
    secret ??= cacheSecret(env);
    const derived = Buffer.from(hkdfSync("sha256", await secret, salt, name, 44));
    return ["aes-256-gcm", derived.subarray(0, 32), derived.subarray(32)] as const;
  };

  return (description) => {
    const name = createHash("sha256").update(description).digest("hex").slice(0, 32);
    const path = (version = FOLDERS.present) => join(folder(version), name);
    const unseal = async (salt: Buffer, sealed: Buffer, tag: Buffer) =>
      inPlace(createDecipheriv(...(await keyFor(name, salt))).setAuthTag(tag), sealed);
    const present = async () => {
      const file = await readFile(path());
      const plain = await unseal(
        file.subarray(0, SALT_BYTES),
        file.subarray(SALT_BYTES, -TAG_BYTES),
        file.subarray(-TAG_BYTES),
      );
      await optional(() => utimes(path(), new Date(), new Date()));
      return decodeStore(plain);
    };
    const first = async () => {
      const file = await readFile(path(FOLDERS.first));
      const start = SALT_BYTES + TAG_BYTES;
      const plain = await unseal(file.subarray(0, SALT_BYTES), file.subarray(start), file.subarray(SALT_BYTES, start));
      const store = await decodeFirstVersion(plain);
      await save(store);
      return store;
    };
    const save = (store: Store) =>
      optional(async () => {
        const [salt, parts] = [randomBytes(SALT_BYTES), encodeStore(store)];
        const cipher = createCipheriv(...(await keyFor(name, salt)));
        function* sealed() {
          yield salt;
          for (const part of parts) for (const piece of piecesOf(part)) yield cipher.update(piece);
          yield Buffer.concat([cipher.final(), cipher.getAuthTag()]);
        }
        for (const version of swept ? [] : Object.values(FOLDERS)) await optional(() => sweep(folder(version)));
        swept = true;
        await publish(path(), sealed(), rename);
      });
    return {
      load: async () => (await optional(present)) ?? optional(first),
      save,
      async remove() {
        for (const version of Object.values(FOLDERS)) await optional(() => rm(path(version)));
      },
    };
  };
}

/** A store may be hundreds of megabytes, so it goes through the cipher piece by piece, and is never copied whole. */
function* piecesOf(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length; start += STEP_BYTES) yield bytes.subarray(start, start + STEP_BYTES);
}

/** GCM gives one byte for each that it takes. */
function inPlace(decipher: Decipher, bytes: Buffer): Buffer {
  for (const piece of piecesOf(bytes)) decipher.update(piece).copy(piece);
  decipher.final();
  return bytes;
}

/** What caches are encrypted with. It throws if there is none, and none can be stored. */
export async function cacheSecret(env: Environment): Promise<string> {
  const state = env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state");
  return env.PAWL_CACHE_KEY || storedSecret(join(state, "pawl", "cache.key"));
}

async function optional<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch {
    return undefined;
  }
}

/** The key lives outside the cache, so that a cache which is uploaded, shared or backed up gives nothing away. */
async function storedSecret(path: string): Promise<string> {
  const existing = await optional(() => readFile(path, "utf8"));
  if (existing !== undefined && existing.length >= 64) return existing;
  // Unlike a rename, a link never replaces the key of a process that was first.
  await optional(() => publish(path, [randomBytes(32).toString("hex")], existing === undefined ? link : rename));
  const stored = await readFile(path, "utf8");
  if (stored.length < 64) throw new Error("the cache key is damaged");
  return stored;
}

async function publish(path: string, parts: Iterable<Uint8Array | string>, place: typeof rename): Promise<void> {
  const temporary = `${path}.${randomBytes(6).toString("hex")}.tmp`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  try {
    await writeFile(temporary, parts, { mode: 0o600 });
    await place(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}

async function sweep(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    if (!/^[0-9a-f]{32}(\.[0-9a-f]+\.tmp)?$/.test(name)) continue;
    const age = Date.now() - (await stat(join(folder, name))).mtimeMs;
    if (age > (name.endsWith(".tmp") ? HOUR_MS : UNUSED_LIMIT_MS)) await rm(join(folder, name), { force: true });
  }
}
