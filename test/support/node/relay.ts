import { once } from "node:events";
import { createServer as createHttpServer, request } from "node:http";
import { connect, createServer, type ListenOptions, type NetConnectOpts, type Socket } from "node:net";

export function splice(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ]) {
    from
      .setNoDelay()
      .on("error", () => to.destroy())
      .pipe(to);
  }
}

/** Passes connections on. A Unix socket at one end carries them across network namespaces. */
export async function relay(from: ListenOptions, to: NetConnectOpts): Promise<void> {
  await once(createServer((socket) => splice(socket, connect(to))).listen(from), "listening");
}

/** Dials Pods and the kubelet on behalf of the API server, which asks with HTTP CONNECT. */
export async function serveTunnel(path: string): Promise<void> {
  const server = createHttpServer().on("connect", (request, socket: Socket) => {
    const [host, port] = request.url.split(":");
    const refuse = (error) => socket.end(`HTTP/1.1 502 ${error.code}\r\n\r\n`);
    const target = connect(Number(port), host, () => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, target.off("error", refuse));
    }).once("error", refuse);
    socket.on("error", () => target.destroy());
  });
  await once(server.listen(path), "listening");
}

/** A connection to an address inside the Node, through the tunnel at `socketPath`. */
export async function dial(socketPath: string, address: string): Promise<Socket> {
  const asking = request({ socketPath, method: "CONNECT", path: address, agent: false }).end();
  const [response, socket, head] = await once(asking, "connect");
  if (response.statusCode === 200) {
    socket.unshift(head);
    return socket;
  }
  socket.destroy();
  throw new Error(`${address}: ${response.statusMessage}`);
}
