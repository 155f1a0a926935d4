import { Failure } from "../../api/failure.ts";
import {
  INVENTORY_VERSION,
  type Inventory,
  type InventoryEntry,
  type InventoryObject,
  type JobRun,
  type ReleaseRecord,
  type Removal,
  type SourceBinding,
} from "../../api/inventory.ts";
import {
  at,
  canonicalJson,
  digest,
  isList,
  isObject,
  type Json,
  type JsonObject,
  numberAt,
  objectAt,
  objectsAt,
  stringAt,
  stringMapAt,
} from "../../api/json.ts";
import { decode } from "../wire/codec.ts";

/** Well below a ConfigMap's 1 MiB, since entries do not spread evenly. */
const SHARD_BYTES = 400_000;

export interface StoredInventory {
  /** All of a small inventory, or the digests of the shards of a large one. */
  readonly head: string;
  /** By the digest of their text. */
  readonly shards: ReadonlyMap<string, string>;
}

function bucketOf(key: string, count: number): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) >>> 0;
  return (Math.imul(hash ^ (hash >>> 16), 0x45d9f3b) >>> 8) % count;
}

/** An entry keeps its shard while their number stays, so a small change rewrites one. */
export function formatInventory(inventory: Inventory): StoredInventory {
  const whole = canonicalJson(inventory);
  const count = 2 ** Math.ceil(Math.log2(Math.max(1, Buffer.byteLength(whole) / SHARD_BYTES)));
  if (count === 1) return { head: whole, shards: new Map() };
  const share = <Entry>(entries: Readonly<Record<string, Entry>>, bucket: number) =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => bucketOf(key, count) === bucket));
  const texts = Array.from({ length: count }, (_, bucket) =>
    canonicalJson({
      version: inventory.version,
      objects: share(inventory.objects, bucket),
      workloads: share(inventory.workloads, bucket),
      releases: inventory.releases && share(inventory.releases, bucket),
    }),
  );
  const shards = new Map(texts.map((text) => [digest(text, 16), text]));
  return {
    head: canonicalJson({ version: inventory.version, binding: inventory.binding, shards: [...shards.keys()] }),
    shards,
  };
}

function parseRemoval(value: Json | undefined): Removal | undefined {
  const verdict = stringAt(value, "verdict");
  if (verdict === "allowed" && at(value, "consented") === true) return { verdict, consented: true };
  if (verdict === "allowed" || verdict === "kept") return { verdict };
  if (verdict === undefined) return undefined;
  return {
    verdict: "held",
    of: numberAt(value, "of") ?? 0,
    ...(at(value, "running") === true && { running: true }),
    ...(at(value, "remnant") === true && { remnant: true }),
  };
}

function oneOf<const Word extends string>(value: Json | undefined, ...words: readonly Word[]): Word | undefined {
  return words.find((word) => word === value);
}

function parseBinding(value: Json | undefined): SourceBinding | undefined {
  if (value === undefined) return undefined;
  const { repository, address, path, branch } = stringMapAt(value);
  if (!repository || !address || !path) throw new Failure("its source is damaged");
  return { repository, address, path, ...(branch && { branch }) };
}

function parseRun(value: Json | undefined): JobRun | undefined {
  const { of, message } = stringMapAt(value);
  const state = oneOf(at(value, "state"), "due", "started", "succeeded", "failed", "skipped");
  if (!of || !state) return undefined;
  const listed = at(value, "phases");
  const phases = isList(listed) && ([-1, 0, 1] as const).filter((phase) => listed.includes(phase));
  const install = at(value, "install") === true;
  return { of, state, ...(install && { install }), ...(phases && { phases }), ...(message && { message }) };
}

function parseEntry(value: Json | undefined): InventoryEntry {
  const [prune, removal] = [at(value, "prune"), parseRemoval(at(value, "removal"))];
  const rebound = oneOf(at(value, "rebound"), "repository", "branch", "path");
  const dormant = at(value, "dormant");
  return {
    ...(isList(dormant) && { dormant: dormant.map(String) }),
    ...(prune !== undefined && { prune: prune === true }),
    ...(numberAt(value, "wave") && { wave: numberAt(value, "wave") }),
    ...(removal && { removal }),
    ...(rebound && { rebound }),
  };
}

function parseObject(key: string, value: Json | undefined): InventoryObject {
  const [apiVersion, uid, applied, intent, madeFor] = ["apiVersion", "uid", "applied", "intent", "madeFor"].map(
    (field) => stringAt(value, field),
  );
  if (apiVersion === undefined || !/^[^/]*\/[^/]+\/[^/]*\/./.test(key))
    throw new Failure(`its entry ${key} is damaged`);
  const run = parseRun(at(value, "run"));
  const stayed = objectsAt(value, "stayed").map((each) => ({ field: "", ...stringMapAt(each) }));
  return {
    apiVersion,
    ...(stayed.length > 0 && { stayed }),
    ...(run && { run }),
    ...parseEntry(value),
    ...(uid && { uid }),
    ...(applied && { applied }),
    ...(intent && { intent }),
    ...(madeFor && { madeFor }),
    ...(at(value, "adopting") === true && { adopting: true }),
  };
}

function parseRelease(key: string, value: Json | undefined): ReleaseRecord {
  const [revision, { inputs, rendered }] = [numberAt(value, "revision"), stringMapAt(value)];
  if (!revision || !inputs || !rendered) throw new Failure(`its release ${key} is damaged`);
  const optional = <Field>(field: string, read: (member: Json) => Field) => {
    const member = at(value, field);
    return member === undefined ? undefined : read(member);
  };
  const texts = (list: Json) => (isList(list) ? list.map(String) : []);
  return {
    revision,
    inputs,
    rendered,
    objects: optional("objects", texts) ?? [],
    byHelm: optional("byHelm", () => true as const),
    helmRemembers: optional("helmRemembers", () => true as const),
    lookupNamespaces: optional("lookupNamespaces", texts),
    found: optional("found", (found) =>
      Object.fromEntries(Object.keys(objectAt(found)).map((question) => [question, objectsAt(found, question)])),
    ),
    given: optional("given", stringMapAt),
    first: optional("first", stringMapAt),
  };
}

function parseDocument(text: string | undefined): JsonObject {
  const document = decode(text ?? "");
  const version = numberAt(document, "version");
  if (!document || version === undefined) throw new Failure("it is damaged");
  if (version > INVENTORY_VERSION) {
    throw new Failure(`it has version ${version}, and this pawl knows only ${INVENTORY_VERSION}; upgrade pawl`);
  }
  return document;
}

/** Throws a `Failure` that says what is wrong with it. */
export function parseInventory(head: string | undefined, shardText: (digest: string) => string | undefined): Inventory {
  const root = parseDocument(head);
  const parts = isList(root.shards)
    ? root.shards.map((shard) => {
        const text = shardText(String(shard));
        if (text === undefined || digest(text, 16) !== shard)
          throw new Failure(`its shard ${shard} is missing or damaged`);
        return parseDocument(text);
      })
    : [root];
  if (!parts.every((part) => isObject(part.objects) && isObject(part.workloads))) throw new Failure("it is damaged");
  const entries = (section: string) => parts.flatMap((part) => Object.entries(objectAt(part, section)));
  const binding = parseBinding(root.binding);
  const releases = entries("releases").map(([key, value]) => [key, parseRelease(key, value)]);
  return {
    version: INVENTORY_VERSION,
    ...(binding && { binding }),
    objects: Object.fromEntries(entries("objects").map(([key, value]) => [key, parseObject(key, value)])),
    workloads: Object.fromEntries(entries("workloads").map(([key, value]) => [key, parseEntry(value)])),
    ...(releases.length > 0 && { releases: Object.fromEntries(releases) }),
  };
}
