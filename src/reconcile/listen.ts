import { once } from "node:events";
import type { Server } from "node:http";
import { Failure, messageOf } from "../api/failure.ts";

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface Listening {
  readonly url: string;
  close(): Promise<void>;
}

/** `flag` is the one that chose the address. */
export async function listen(server: Server, { host, port }: Address, flag: string): Promise<Listening> {
  const name = host.includes(":") ? `[${host}]` : host;
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new Failure(`Cannot listen on ${name}:${port}: ${messageOf(error)}. Choose another address with ${flag}.`);
  }
  const bound = server.address();
  return {
    url: `http://${name}:${typeof bound === "object" && bound ? bound.port : port}`,
    close: async () => {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
