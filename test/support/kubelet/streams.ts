import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { WebSocketServer } from "ws";

/** A hook as it reaches a Pod. `command` and `container` are set for exec; `method`, `port` and `path` for HTTP. */
export interface HookCall {
  type: "exec" | "http";
  namespace: string;
  pod: string;
  /** The Pod's `pawl.dev/instance` label, or else its name. */
  instance?: string;
  container?: string;
  command?: string[];
  method?: string;
  port?: number;
  path?: string;
  body?: string;
  headers?: Record<string, string>;
}

/** `stdout` is also the body of an HTTP answer, whose status is by default 200 for exit code 0 and 500 otherwise. */
export interface HookAnswer {
  stdout?: string;
  stderr?: string;
  exitCode?: number;
  status?: number;
}

/** Every Pod speaks HTTPS here, with a certificate that is not its own, and HTTP on all other ports. */
export const TLS_PORT = 8443;

/** Makes the API server pass WebSockets on as they are, since we do not speak SPDY. */
export const WEBSOCKET_FLAG = "--feature-gates=TranslateStreamCloseWebsocketRequests=false";

/** Answers the API server's Pod proxy and exec requests with whatever `answer` says. */
export async function serveStreams(
  dir: string,
  signal: AbortSignal,
  pods,
  answer: (call: HookCall) => Promise<HookAnswer>,
) {
  const running = (matches) => [...pods.objects.values()].find((pod) => pod.status.phase === "Running" && matches(pod));
  const identity = ({ metadata }) => ({
    namespace: metadata.namespace,
    pod: metadata.name,
    instance: metadata.labels?.["pawl.dev/instance"] ?? metadata.name,
  });
  const targets = new WeakMap();

  const tls = { cert: readFileSync(join(dir, "apiserver.crt")), key: readFileSync(join(dir, "apiserver.key")) };
  const respond = async (request, response) => {
    const { pod, port } = targets.get(request.socket.encrypted ? request.socket._parent : request.socket);
    const body = Buffer.concat(await request.toArray().catch(() => [])).toString();
    const { method, url: path, headers } = request;
    const reply = await answer({ type: "http", ...identity(pod), method, port, path, body, headers });
    response.writeHead(reply.status ?? (reply.exitCode ? 500 : 200), { connection: "close" }).end(reply.stdout);
  };
  const [web, secureWeb] = [createServer(respond), createSecureServer(tls, respond)];

  const sockets = new WebSocketServer({ noServer: true, handleProtocols: () => "v4.channel.k8s.io" });
  const kubelet = createSecureServer(tls, (_, response) => response.writeHead(404).end());
  kubelet.on("upgrade", (request, socket, head) => {
    const url = new URL(request.url, "https://kubelet");
    const [, verb, namespace, name, container] = url.pathname.split("/");
    const pod = running(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
    if (
      verb !== "exec" ||
      !pod?.status.containerStatuses.some((status) => status.name === container && status.started)
    ) {
      const message = `container not found ("${container}")`;
      return socket.end(`HTTP/1.1 500 Internal Server Error\r\nContent-Length: ${message.length}\r\n\r\n${message}`);
    }
    sockets.handleUpgrade(request, socket, head, async (channel) => {
      const send = (stream: number, text = "") => channel.send(Buffer.concat([Buffer.of(stream), Buffer.from(text)]));
      channel.on("error", () => {});
      send(1);
      const reply = await answer({
        type: "exec",
        ...identity(pod),
        container,
        command: url.searchParams.getAll("command"),
      });
      if (reply.stdout) send(1, reply.stdout);
      if (reply.stderr) send(2, reply.stderr);
      send(3, JSON.stringify(exitStatus(reply.exitCode)));
      channel.close(1000);
    });
  });

  const tunnel = createServer().on("connect", (request, socket) => {
    const [address, port] = request.url.split(":");
    const pod = running(({ status }) => status.podIP === address);
    socket.on("error", () => {}).unref();
    if (!pod && port !== "10250") return socket.end("HTTP/1.1 502 Connection refused\r\n\r\n");
    targets.set(socket, { pod, port: Number(port) });
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    (!pod ? kubelet : Number(port) === TLS_PORT ? secureWeb : web).emit("connection", socket);
  });
  await once(tunnel.listen({ path: join(dir, "tunnel.sock"), signal }), "listening");
}

function exitStatus(code = 0) {
  if (code === 0) return { metadata: {}, status: "Success" };
  return {
    metadata: {},
    status: "Failure",
    reason: "NonZeroExitCode",
    message: `command terminated with non-zero exit code: ${code}`,
    details: { causes: [{ reason: "ExitCode", message: String(code) }] },
  };
}
