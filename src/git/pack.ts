import { createHash } from "node:crypto";
import { createInflate, deflateSync, type Inflate, inflateSync } from "node:zlib";
import { type GitObject, hashFor, ID_BYTES, idOf, type ObjectType } from "./objects.ts";

// The format is that of gitformat-pack(5).
const TYPES = [undefined, "commit", "tree", "blob", "tag"] as const;
const OFFSET_DELTA = 6;
const HEADER_BYTES = 12;

/** An object above this size is hashed piece by piece, so a file that nothing reads is never unpacked whole. */
const LARGE_BYTES = 2 ** 20;
/** Neighbours in a pack share their bases, so this much of the latest ones stays unpacked during a run of reads. */
const BASES_BYTES = 8 * 2 ** 20;

/** Each object's offset in its pack, by its id. */
export type PackIndex = Map<string, number>;

interface Entry {
  readonly size: number;
  /** Where its compressed content starts. */
  readonly start: number;
  /** Undefined for a delta. */
  readonly type?: ObjectType;
  /** The offset or the id of what a delta builds on. */
  readonly base?: number | string;
}

/** Objects as git sends them. They stay compressed, and are unpacked each time that they are read. */
export class Pack {
  readonly bytes: Buffer;
  readonly index: PackIndex;
  readonly #bases = new Map<number, GitObject>();
  #basesBytes = 0;

  constructor(bytes: Buffer, index: PackIndex) {
    this.bytes = bytes;
    this.index = index;
  }

  /** Checks a pack that has arrived, and finds its objects. */
  static async open(bytes: Buffer): Promise<Pack> {
    const checksum = createHash("sha1").update(bytes.subarray(0, -ID_BYTES)).digest();
    if (!checksum.equals(bytes.subarray(-ID_BYTES))) throw new Error("a pack does not match its checksum");
    const pack = new Pack(bytes, new Map());
    await pack.#scan();
    return pack;
  }

  static of(objects: readonly GitObject[]): Pack {
    const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0");
    header.writeUInt32BE(objects.length, 8);
    const parts: Buffer[] = [header];
    const index: PackIndex = new Map();
    let offset = HEADER_BYTES;
    for (const object of objects) {
      const entry = Buffer.concat([entryHeader(object), deflateSync(object.bytes)]);
      index.set(idOf(object), offset);
      parts.push(entry);
      offset += entry.length;
    }
    const body = Buffer.concat(parts);
    return new Pack(Buffer.concat([body, createHash("sha1").update(body).digest()]), index);
  }

  read(id: string): GitObject | undefined {
    const offset = this.index.get(id);
    return offset === undefined ? undefined : this.#objectAt(offset);
  }

  async #scan(): Promise<void> {
    let deltas: number[] = [];
    for (let left = this.bytes.readUInt32BE(8), offset = HEADER_BYTES; left > 0; left--) {
      const entry = this.#entryAt(offset);
      const hash = entry.type && hashFor(entry.type, entry.size);
      const { pieces, engine } = entry.size > LARGE_BYTES ? this.#stream(entry) : this.#inflate(entry);
      for await (const piece of pieces) hash?.update(piece);
      if (hash) this.index.set(hash.digest("hex"), offset);
      else deltas.push(offset);
      offset = entry.start + engine.bytesWritten;
    }
    // A delta that names its base by id may come before it.
    while (deltas.length > 0) {
      const waiting = deltas.filter((offset) => {
        const object = this.#objectAt(offset);
        if (object) this.index.set(idOf(object), offset);
        return !object;
      });
      if (waiting.length === deltas.length) throw new Error("a pack lacks the base of a delta");
      deltas = waiting;
    }
  }

  #objectAt(offset: number): GitObject | undefined {
    const known = this.#bases.get(offset);
    if (known) return known;
    const entry = this.#entryAt(offset);
    if (entry.type) return { type: entry.type, bytes: this.#inflate(entry).pieces[0] };
    const from = typeof entry.base === "string" ? this.index.get(entry.base) : entry.base;
    const base = from === undefined ? undefined : this.#objectAt(from);
    if (from === undefined || !base) return undefined;
    this.#keepBase(from, base);
    return { type: base.type, bytes: applyDelta(base.bytes, this.#inflate(entry).pieces[0]) };
  }

  #keepBase(offset: number, base: GitObject): void {
    if (this.#bases.has(offset)) return;
    if (this.#basesBytes > BASES_BYTES) this.#forgetBases();
    if (this.#bases.size === 0) setImmediate(() => this.#forgetBases());
    this.#bases.set(offset, base);
    this.#basesBytes += base.bytes.length;
  }

  #forgetBases(): void {
    this.#bases.clear();
    this.#basesBytes = 0;
  }

  #entryAt(offset: number): Entry {
    let at = offset;
    let byte = this.bytes.readUInt8(at++);
    const code = (byte >> 4) & 7;
    let size = byte & 15;
    for (let unit = 16; byte & 128; unit *= 128) {
      byte = this.bytes.readUInt8(at++);
      size += (byte & 127) * unit;
    }
    const type = TYPES[code];
    if (type) return { size, start: at, type };
    if (code !== OFFSET_DELTA)
      return { size, start: at + ID_BYTES, base: this.bytes.toString("hex", at, at + ID_BYTES) };
    let distance = -1;
    do {
      byte = this.bytes.readUInt8(at++);
      distance = (distance + 1) * 128 + (byte & 127);
    } while (byte & 128);
    return { size, start: at, base: offset - distance };
  }

  /** The engine says how much it consumed, which is the only sign of where the next entry starts. */
  #inflate({ start, size }: Entry): { pieces: [Buffer]; engine: Inflate } {
    const options = { info: true, chunkSize: Math.max(size + 1, 64), maxOutputLength: size + 1 };
    // Node's types leave out what `info` returns.
    const result = inflateSync(this.bytes.subarray(start), options) as unknown as { buffer: Buffer; engine: Inflate };
    return { pieces: [result.buffer], engine: result.engine };
  }

  #stream({ start }: Entry): { pieces: AsyncIterable<Buffer>; engine: Inflate } {
    const engine = createInflate({ chunkSize: 2 ** 16 }).end(this.bytes.subarray(start));
    return { pieces: engine, engine };
  }
}

function entryHeader({ type, bytes }: GitObject): Buffer {
  const digits = [(TYPES.indexOf(type) << 4) | (bytes.length & 15)];
  for (let rest = bytes.length >>> 4; rest > 0; rest >>>= 7) digits.push(rest & 127);
  return Buffer.from(digits.map((digit, n) => (n < digits.length - 1 ? digit | 128 : digit)));
}

/** A delta gives the sizes of its base and result, then what to copy from the base and what to insert. */
function applyDelta(base: Buffer, delta: Buffer): Buffer {
  let at = 0;
  const size = () => {
    let value = 0;
    for (let unit = 1, byte = 128; byte & 128; unit *= 128) {
      byte = delta.readUInt8(at++);
      value += (byte & 127) * unit;
    }
    return value;
  };
  /** A number of which only the bytes that `present` marks are stored. */
  const sparse = (present: number) => {
    let value = 0;
    for (let unit = 1; present > 0; present >>= 1, unit *= 256) if (present & 1) value += delta.readUInt8(at++) * unit;
    return value;
  };
  const fits = size() === base.length;
  const result = Buffer.allocUnsafe(size());
  let filled = 0;
  while (at < delta.length) {
    const code = delta.readUInt8(at++);
    if (code & 128) {
      const from = sparse(code & 15);
      filled += base.copy(result, filled, from, from + (sparse((code >> 4) & 7) || 0x10000));
    } else {
      filled += delta.copy(result, filled, at, at + code);
      at += code;
    }
  }
  if (!fits || filled !== result.length) throw new Error("a delta does not fit its base");
  return result;
}
