import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { writeKubeconfig } from "../support/cluster/control-plane.ts";
import { against, atLeast, count } from "./measure.ts";
import { besideKubectl, OBJECTS } from "./objects.ts";
import { benchCluster, type Defer } from "./project.ts";

const ROUND_TRIP_MS = 20;

/** A port on loopback that passes bytes on to `port`, late by half the round trip in each direction. */
async function delayed(port: number, defer: Defer): Promise<number> {
  const later = (work: () => unknown) => setTimeout(work, ROUND_TRIP_MS / 2);
  const relay = (from: Socket, to: Socket) =>
    from
      .on("data", (piece) => later(() => to.write(piece)))
      .on("close", () => later(() => to.end()))
      .on("error", () => {});
  const server = createServer({ noDelay: true }, (client) => {
    const onward = connect({ port, host: "127.0.0.1", noDelay: true });
    relay(client, onward);
    relay(onward, client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close());
  return (server.address() as AddressInfo).port;
}

export default async function distant(defer: Defer) {
  const { cluster, project: projectOf } = await benchCluster(defer);
  const port = await delayed(Number(new URL(cluster.api.credentials.server).port), defer);
  const { first, warm, apply, diff } = await besideKubectl(async (files) => {
    const project = await projectOf(files);
    const { kubeconfig, api } = project.sandbox;
    writeKubeconfig(kubeconfig, { ...api.credentials, server: `https://127.0.0.1:${port}` });
    return project;
  });
  const objects = `${count(OBJECTS)} objects ${ROUND_TRIP_MS} ms away`;
  atLeast(3, `first apply of ${objects}, times as fast as kubectl apply`, apply / first, against(first, apply));
  atLeast(50, `no change in ${objects}, times as fast as kubectl diff`, diff / warm, against(warm, diff));
}
