import { deserialize, serialize } from "node:v8";
import { inflateSync } from "node:zlib";
import type { GitObject } from "./objects.ts";
import { Pack, type PackIndex } from "./pack.ts";
import { Store } from "./store.ts";

interface Heading {
  readonly packs: readonly { readonly size: number; readonly index: PackIndex }[];
  readonly additions: number;
  readonly latest?: string;
}

/** The heading's size in four bytes, the heading, and then the packs as they are. */
export function encodeStore({ packs, additions, latest }: Store): readonly Buffer[] {
  const indexes = packs.map(({ bytes, index }) => ({ size: bytes.length, index }));
  const heading = serialize({ packs: indexes, additions, latest } satisfies Heading);
  const size = Buffer.alloc(4);
  size.writeUInt32BE(heading.length);
  return [size, heading, ...packs.map(({ bytes }) => bytes)];
}

export function decodeStore(bytes: Buffer): Store {
  let end = 4 + bytes.readUInt32BE();
  const heading: Heading = deserialize(bytes.subarray(4, end));
  const packs = heading.packs.map(({ size, index }) => {
    end += size;
    return new Pack(bytes.subarray(end - size, end), index);
  });
  return new Store(packs, heading.additions, heading.latest);
}

/** The first version held the files of a bare repository: packs, and the commits that pawl wrote as loose objects. */
export async function decodeFirstVersion(bytes: Buffer): Promise<Store> {
  const { files, additions, latest }: Omit<Heading, "packs"> & { files: Map<string, Uint8Array> } = deserialize(bytes);
  const packs: Pack[] = [];
  const loose: GitObject[] = [];
  for (const [path, file] of files) {
    if (path.endsWith(".pack")) packs.push(await Pack.open(Buffer.from(file.buffer, file.byteOffset, file.length)));
    else if (/\/objects\/[0-9a-f]{2}\//.test(path)) {
      const object = inflateSync(file);
      const type = (["commit", "tree"] as const).find((name) => object.indexOf(`${name} `) === 0) ?? "blob";
      loose.push({ type, bytes: object.subarray(object.indexOf(0) + 1) });
    }
  }
  return new Store([...packs, Pack.of(loose)], additions, latest);
}
