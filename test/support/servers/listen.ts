import { once } from "node:events";
import type * as http from "node:http";
import type * as https from "node:https";
import type { AddressInfo, Socket } from "node:net";

/** Starts a server on a free loopback port. Closing it drops its connections. */
export async function listen(server: http.Server | https.Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
