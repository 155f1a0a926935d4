import type { Handler } from "../../api/desired.ts";
import { messageOf } from "../../api/failure.ts";
import { type JsonObject, objectsAt } from "../../api/json.ts";
import type { Client } from "../wire/client.ts";
import { decode } from "../wire/codec.ts";
import { type Address, collectionPath } from "../wire/resource.ts";
import { BoundedOutput, type HookResult } from "./output.ts";

type HttpHandler = Extract<Handler, { readonly type: "http" }>;

/** The API server or the connection to it would act on these, and the Pod would never see them. */
const RESERVED_HEADER = /^(authorization|impersonate-.*|host|connection|upgrade|content-length|transfer-encoding)$/i;

export async function requestFromPod(
  client: Client,
  address: Address,
  pod: JsonObject,
  handler: HttpHandler,
  signal: AbortSignal,
): Promise<HookResult> {
  const port = resolvePort(pod, handler.port);
  if (port === undefined) return { ending: `Pod ${address.name} has no port named ${handler.port}`, printed: "" };
  const objection = objectionTo(handler);
  if (objection !== undefined) return { ending: objection, printed: "" };
  const target = `${handler.scheme.toLowerCase()}:${address.name}:${port}`;
  const suffix = handler.path.replace(/^\/?/, "/").replace(/[^\w\-.~!$&'()*+,;=:@/?%]/gu, encodeURIComponent);
  const path = `${collectionPath(address.resource, address.namespace)}/${target}/proxy${suffix}`;
  const headers = Object.fromEntries(
    Object.entries(handler.headers ?? {}).map(([key, value]) => [key.toLowerCase(), value]),
  );
  const output = new BoundedOutput();
  try {
    const response = await client.open({ method: handler.method, path, headers, body: handler.body }, signal);
    for await (const chunk of response) output.add(chunk);
    const status = response.statusCode ?? 0;
    const printed = output.text;
    if (status >= 200 && status < 300) return { printed };
    // The API server speaks in a Status. With 503 it says that it has tried the Pod's port.
    const unheard = (status !== 503 && decode(printed)?.kind === "Status") || undefined;
    return { ending: `HTTP ${status}`, printed, unheard };
  } catch (error) {
    if (signal.aborted) return { ending: messageOf(signal.reason), printed: output.text };
    return { ending: messageOf(error), printed: output.text, unheard: true };
  }
}

/** The proxy takes only numbers. */
function resolvePort(pod: JsonObject, port: number | string): string | undefined {
  if (/^\d+$/.test(String(port))) return String(port);
  const containers = [...objectsAt(pod, "spec", "containers"), ...objectsAt(pod, "spec", "initContainers")];
  const found = containers.flatMap((container) => objectsAt(container, "ports")).find(({ name }) => name === port);
  return found && String(found.containerPort);
}

/** The request carries pawl's credentials as far as the API server, so it must be about nothing but the Pod. */
function objectionTo({ path, headers = {} }: HttpHandler): string | undefined {
  const segments = (path.split("?")[0] ?? "").replace(/%2e/gi, ".").split(/\/|%2f/i);
  if (segments.includes("..")) return `the path ${path} may not contain ".."`;
  const reserved = Object.keys(headers).find((name) => RESERVED_HEADER.test(name));
  return reserved && `the header ${reserved} cannot pass the API server's Pod proxy: use an exec hook`;
}
