import { createSocket } from "node:dgram";
import { type Api, at } from "../cluster/api.ts";

const TYPE_A = 1;
const NO_SUCH_NAME = 3;

/**
 * Cluster DNS. There is no kube-proxy, so every Service resolves as a headless one does: to its ready endpoints, each of which has a name below it.
 */
export async function serveDns(api: Api, address: string, signal: AbortSignal): Promise<void> {
  const slices = new Map();
  await api.follow(at("endpointslices"), signal, (type, slice) => {
    if (type === "DELETED") slices.delete(slice.metadata.uid);
    else slices.set(slice.metadata.uid, slice);
  });
  const nameOf = ({ namespace, labels }) => `${labels["kubernetes.io/service-name"]}.${namespace}.svc.cluster.local`;
  const resolve = (name: string): string[] =>
    [...slices.values()]
      .flatMap(({ metadata, endpoints }) =>
        (endpoints ?? []).filter(({ hostname }) =>
          [nameOf(metadata), `${hostname}.${nameOf(metadata)}`].includes(name),
        ),
      )
      .flatMap(({ addresses, conditions }) => (conditions.ready ? addresses : []));

  const socket = createSocket({ type: "udp4", signal });
  socket.on("message", (query, sender) => socket.send(answer(query, resolve), sender.port, sender.address));
  await new Promise<void>((bound) => socket.bind(53, address, bound));
}

function answer(query: Buffer, resolve: (name: string) => string[]): Buffer {
  const labels: string[] = [];
  let end = 12;
  for (; query[end] > 0; end += query[end] + 1) labels.push(query.toString("latin1", end + 1, end + 1 + query[end]));
  const addresses = resolve(labels.join(".").toLowerCase());
  const records = query.readUInt16BE(end + 1) === TYPE_A ? addresses.map(addressRecord) : [];

  const header = Buffer.alloc(12);
  query.copy(header, 0, 0, 2);
  const authoritativeAnswer = 0x8580;
  header.writeUInt16BE(authoritativeAnswer | (addresses.length > 0 ? 0 : NO_SUCH_NAME), 2);
  header.writeUInt16BE(1, 4);
  header.writeUInt16BE(records.length, 6);
  return Buffer.concat([header, query.subarray(12, end + 5), ...records]);
}

function addressRecord(address: string): Buffer {
  const [nameOfQuestion, classInternet, noCaching] = [
    [0xc0, 12],
    [0, 1],
    [0, 0, 0, 0],
  ];
  return Buffer.from([
    ...nameOfQuestion,
    0,
    TYPE_A,
    ...classInternet,
    ...noCaching,
    0,
    4,
    ...address.split(".").map(Number),
  ]);
}
