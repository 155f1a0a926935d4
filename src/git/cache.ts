import {
  type Cipher,
  createCipheriv,
  createDecipheriv,
  createHash,
  type Decipher,
  hkdfSync,
  randomBytes,
} from "node:crypto";
import { link, mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { Environment } from "./repository.ts";
import type { StoreContent } from "./store.ts";

/** A cache only saves time, so none of these fails: what cannot be read or written is fetched again. */
export interface CacheFile {
  load(): Promise<StoreContent | undefined>;
  save(content: StoreContent): Promise<void>;
  remove(): Promise<void>;
}

/** Each version of the format has its own folder, so that two versions of pawl can share a cache. */
const FOLDER = "git-v1";
const SALT_BYTES = 16;
const TAG_BYTES = 16;
const HOUR_MS = 3_600_000;
const UNUSED_LIMIT_MS = 14 * 24 * HOUR_MS;

/** One encrypted file for each name, replaced whole: processes need no lock, and the cipher's tag finds damage. */
export function openCache(directory: string | undefined, env: Environment): (name: string) => CacheFile {
  const home = () => env.HOME || homedir();
  const folder = () => join(directory ?? join(env.XDG_CACHE_HOME || join(home(), ".cache"), "pawl"), FOLDER);
  let secret: Promise<string> | undefined;
  let swept = false;

  const keyFor = async (name: string, salt: Uint8Array) => {
    secret ??= cacheSecret(env);
    const derived = Buffer.from(hkdfSync("sha256", await secret, salt, name, 44));
    return ["aes-256-gcm", derived.subarray(0, 32), derived.subarray(32)] as const;
  };

  return (description) => {
    const name = createHash("sha256").update(description).digest("hex").slice(0, 32);
    const path = () => join(folder(), name);
    return {
      load: () =>
        optional(async (): Promise<StoreContent> => {
          const file = await readFile(path());
          const decipher = createDecipheriv(...(await keyFor(name, file.subarray(0, SALT_BYTES))));
          decipher.setAuthTag(file.subarray(SALT_BYTES, SALT_BYTES + TAG_BYTES));
          const plain = inPlace(decipher, file.subarray(SALT_BYTES + TAG_BYTES));
          await optional(() => utimes(path(), new Date(), new Date()));
          return deserialize(plain);
        }),
      save: (content) =>
        optional(async () => {
          const salt = randomBytes(SALT_BYTES);
          const cipher = createCipheriv(...(await keyFor(name, salt)));
          const sealed = inPlace(cipher, serialize(content));
          if (!swept) await optional(() => sweep(folder()));
          swept = true;
          await publish(path(), [salt, cipher.getAuthTag(), sealed], rename);
        }),
      remove: () => optional(() => rm(path())),
    };
  };
}

/** A repository may be hundreds of megabytes, so it is not copied. GCM gives one byte for each that it takes. */
function inPlace(cipher: Cipher | Decipher, bytes: Buffer): Buffer {
  const step = 2 ** 16;
  for (let start = 0; start < bytes.length; start += step)
    cipher.update(bytes.subarray(start, start + step)).copy(bytes, start);
  cipher.final();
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

async function publish(path: string, parts: readonly (Uint8Array | string)[], place: typeof rename): Promise<void> {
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
