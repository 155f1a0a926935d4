import WebSocket from "ws";
import { messageOf } from "../../api/failure.ts";
import { type JsonObject, objectsAt, stringAt } from "../../api/json.ts";
import { type Client, readReply } from "../wire/client.ts";
import { decode } from "../wire/codec.ts";
import { type Address, objectPath } from "../wire/resource.ts";
import { BoundedOutput, type HookResult } from "./output.ts";

const PROTOCOLS = ["v5.channel.k8s.io", "v4.channel.k8s.io"];
/** A load balancer drops a connection that is quiet for a minute, as that of a backup may be. */
const KEEP_ALIVE_MS = 15_000;
/** The first byte of each message. */
const CHANNEL = { stdout: 1, stderr: 2, status: 3 };

export async function execInPod(
  client: Client,
  pod: Address,
  container: string,
  command: readonly string[],
  signal: AbortSignal,
): Promise<HookResult> {
  const { agent, headers, auth } = await client.credentials.get();
  signal.throwIfAborted();
  const query = new URLSearchParams({ container, stdout: "true", stderr: "true" });
  for (const word of command) query.append("command", word);
  const url = `${client.credentials.server.origin.replace(/^http/, "ws")}${client.locate({ path: objectPath(pod, "exec") })}?${query}`;
  const socket = new WebSocket(url, PROTOCOLS, { agent, auth, headers: { "user-agent": "pawl", ...headers } });
  const [stdout, stderr, status] = [new BoundedOutput(), new BoundedOutput(), new BoundedOutput()];
  const outputs = new Map([
    [CHANNEL.stdout, stdout],
    [CHANNEL.stderr, stderr],
    [CHANNEL.status, status],
  ]);
  const keepAlive = setInterval(() => socket.readyState === WebSocket.OPEN && socket.ping(), KEEP_ALIVE_MS);
  const interruption = await new Promise<string>((resolve) => {
    signal.addEventListener("abort", () => resolve(messageOf(signal.reason)), { once: true });
    socket.on("message", (data) => {
      if (Buffer.isBuffer(data)) outputs.get(data[0] ?? 0)?.add(data.subarray(1));
    });
    socket.on("unexpected-response", (_request, response) => {
      readReply(response).then(
        ({ message }) => resolve(message),
        (error) => resolve(messageOf(error)),
      );
    });
    socket.on("error", (error) => resolve(error.message));
    socket.on("close", () => resolve("the connection closed before the command ended"));
  });
  clearInterval(keepAlive);
  const hangs = signal.aborted && socket.readyState === WebSocket.OPEN;
  socket.terminate();
  const report = decode(status.text);
  // A warning on stderr must not become part of a hook's value.
  if (report?.status === "Success") return { printed: stdout.text.trim() === "" ? stderr.text : stdout.text };
  const printed = [stdout.text.trim(), stderr.text.trim()].filter(Boolean).join("\n");
  if (report) return { ending: endingOf(report), printed };
  return { ending: interruption, printed, unheard: !hangs || undefined };
}

function endingOf(report: JsonObject): string {
  const exit = objectsAt(report, "details", "causes").find(({ reason }) => reason === "ExitCode");
  if (exit) return `exit code ${exit.message}`;
  // A runtime's error names the container and the attempt by IDs that are new each time.
  return (stringAt(report, "message") ?? "the command failed").replace(/\b[0-9a-f]{32,}\b/g, "…");
}
