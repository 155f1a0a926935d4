import git from "isomorphic-git";
import type { Store } from "./store.ts";
import { checkComplete, FLUSH, packets, type Transport } from "./transport.ts";

const PACK_BAND = 1;
/** A header and a checksum. */
const EMPTY_PACK_BYTES = 32;

/** A transport that keeps each fetched pack back in `packs`. isomorphic-git would make four copies of it. */
export function keepingPacks(transport: Transport, packs: Uint8Array[]): Transport {
  return {
    location: transport.location,
    protocolVersion: transport.protocolVersion,
    async exchange(service, body, version) {
      const answer = await transport.exchange(service, body, version);
      if (body === undefined) return answer;
      checkComplete(answer, transport.location);
      const { lines, pack } = splitAnswer(answer);
      // With a buffer of its own, the file system can hand it out uncopied.
      if (pack.length > EMPTY_PACK_BYTES) packs.push(new Uint8Array(pack));
      return lines;
    },
  };
}

/** It moves the pack's pieces together within `answer`. */
function splitAnswer(answer: Buffer): { readonly lines: Buffer; readonly pack: Buffer } {
  const lines: Buffer[] = [];
  let [start, size] = [0, 0];
  for (const { data, end } of packets(answer)) {
    if (data?.[0] === PACK_BAND) size += data.copy(answer, size, 1);
    else if (size === 0) lines.push(Buffer.from(answer.subarray(start, end)));
    start = end;
  }
  return { lines: Buffer.concat([...lines, Buffer.from(size > 0 ? FLUSH : "")]), pack: answer.subarray(0, size) };
}

export async function addPack({ access }: Store, pack: Uint8Array): Promise<void> {
  const filepath = `objects/pack/pack-${Buffer.from(pack.subarray(-20)).toString("hex")}.pack`;
  await access.fs.promises.writeFile(`${access.gitdir}/${filepath}`, pack);
  await git.indexPack({ ...access, dir: access.gitdir, filepath });
}
