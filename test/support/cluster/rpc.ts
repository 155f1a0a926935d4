import { once } from "node:events";
import { createServer, request } from "node:http";

/** Offers `methods` to other processes of the test run, on a Unix socket. Returns what closes it. */
export async function serveMethods(socketPath: string, methods): Promise<() => void> {
  const server = createServer(async (incoming, response) => {
    try {
      const args = JSON.parse(Buffer.concat(await incoming.toArray()).toString());
      response.end(JSON.stringify({ value: await methods[incoming.url.slice(1)](...args) }));
    } catch (error) {
      response.end(JSON.stringify({ error: error.stack }));
    }
  });
  await once(server.listen(socketPath).unref(), "listening");
  return () => server.close().closeAllConnections();
}

export async function callMethod(socketPath: string, method: string, ...args: unknown[]) {
  const outgoing = request({ socketPath, method: "POST", path: `/${method}`, agent: false }).end(JSON.stringify(args));
  const [response] = await once(outgoing, "response");
  const { value, error } = JSON.parse(Buffer.concat(await response.toArray()).toString());
  if (error) throw new Error(error);
  return value;
}
