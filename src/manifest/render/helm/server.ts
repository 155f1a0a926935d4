import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { Capabilities } from "../../../api/capabilities.ts";
import { canonicalJson, type Json, type JsonObject } from "../../../api/json.ts";
import type { Question } from "../../../api/releases.ts";
import { type Call, TAP } from "./taps.ts";

/** Who answers a template during one render. */
export interface Responder {
  lookUp(question: Question): Promise<readonly JsonObject[]>;
  draw(call: Call): Json;
}

/** The arguments of a call travel in its URL, and may be a certificate or a file. */
const LONGEST_REQUEST = 4 * 2 ** 20;
const NOT_FOUND = { apiVersion: "v1", kind: "Status", status: "Failure", reason: "NotFound", code: 404 };
const RESOURCE = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?)?$/;

/**
 * Runs `work` with a kubeconfig for a stand-in of the API server, on loopback and under a path that nobody can guess.
 * It serves nothing but GET, and passes on no request: it hears a question, and `responder` says what is found.
 */
export async function withServer<T>(
  capabilities: Capabilities,
  responder: Responder,
  work: (kubeconfig: string) => Promise<T>,
): Promise<T> {
  const prefix = `/${randomUUID()}`;
  const faults: unknown[] = [];
  const server = createServer({ maxHeaderSize: LONGEST_REQUEST }, async ({ method, url = "" }, response) => {
    const [path = ""] = url.split("?");
    const isOurs = method === "GET" && path.startsWith(`${prefix}/`);
    const body = await (isOurs ? respond(path.slice(prefix.length), capabilities, responder) : Promise.resolve()).catch(
      (error: unknown) => void faults.push(error),
    );
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(canonicalJson(body ?? NOT_FOUND));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  const cluster = { server: `http://127.0.0.1:${typeof address === "object" && address?.port}${prefix}` };
  const name = "pawl";
  try {
    const contexts = [{ name, context: { cluster: name } }];
    const result = await work(JSON.stringify({ clusters: [{ name, cluster }], contexts, "current-context": name }));
    // Helm was told "not found", so whatever it made of that is void.
    if (faults.length > 0) throw faults[0];
    return result;
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

async function respond(path: string, { version, apis }: Capabilities, responder: Responder): Promise<Json | undefined> {
  if (path === "/version") {
    const [, major = "", minor = ""] = /(\d+)\.(\d+)/.exec(version) ?? [];
    return { gitVersion: version.replace(/^v?/, "v"), major, minor };
  }
  if (path === "/api") return { kind: "APIVersions", versions: ["v1"] };
  if (path === "/apis") return { kind: "APIGroupList", groups: groupsIn(apis) };
  const match = RESOURCE.exec(path);
  if (!match) return undefined;
  const [group, served, namespace = "", resource, name = ""] = match
    .slice(1)
    .map((step) => step && decodeURIComponent(step));
  const apiVersion = [group, served].filter(Boolean).join("/");
  // Every kind has namespaces and its own name as its plural, so that a request repeats what the template has asked.
  const kinds = apiVersion === TAP.apiVersion ? [TAP.kind] : apis.flatMap((api) => kindIn(api, apiVersion));
  if (resource === undefined) {
    const resources = kinds.map((kind) => ({
      kind,
      name: kind.toLowerCase(),
      namespaced: true,
      verbs: ["get", "list"],
    }));
    return { kind: "APIResourceList", groupVersion: apiVersion, resources };
  }
  const kind = kinds.find((each) => each.toLowerCase() === resource);
  if (kind === undefined) return undefined;
  if (apiVersion === TAP.apiVersion) return { ...TAP, value: responder.draw(callIn(name)) };
  const items = await responder.lookUp({ apiVersion, kind, namespace, name });
  return name === "" ? { apiVersion, kind: `${kind}List`, metadata: {}, items } : items[0];
}

function kindIn(api: string, apiVersion: string): string | [] {
  return api.startsWith(`${apiVersion}/`) ? api.slice(apiVersion.length + 1) : [];
}

function groupsIn(apis: readonly string[]): Json {
  const groups = new Map<string, Set<string>>();
  for (const [name = "", version] of apis.map((api) => api.split("/"))) {
    if (name !== "v1" && version) groups.set(name, (groups.get(name) ?? new Set<string>()).add(version));
  }
  return [...groups].map(([name, served]) => {
    const versions = [...served].map((version) => ({ groupVersion: `${name}/${version}`, version }));
    return { name, versions, preferredVersion: versions[0] };
  });
}

/** It comes as JSON in base32, which unlike base64 is safe in the name of an object. */
function callIn(name: string): Call {
  const bits = [...name.replaceAll("=", "")].map((sign) =>
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(sign).toString(2).padStart(5, "0"),
  );
  const bytes = (bits.join("").match(/.{8}/g) ?? []).map((byte) => Number.parseInt(byte, 2));
  try {
    const [called, site, ...args] = JSON.parse(String(Buffer.from(bytes)));
    return [String(called), String(site), ...args];
  } catch {
    // A chart may ask for this kind by itself.
    return ["", ""];
  }
}
