import type { Capabilities } from "../api/capabilities.ts";
import { Failure } from "../api/failure.ts";
import { objectsAt, stringAt } from "../api/json.ts";
import type { Client } from "./wire/client.ts";

/** Every group with its kinds in one answer. Kubernetes 1.27 to 1.29 serve it as a beta. */
const AGGREGATED = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join();

/** It throws unless all is read: a chart that misses an API leaves objects out, and those would be pruned. */
export async function readCapabilities(client: Client): Promise<Capabilities> {
  const get = async (path: string, accept: string) => {
    const reply = await client.request({ method: "GET", path, headers: { accept } });
    if (!reply.ok) throw new Failure(`Charts need the cluster's version and APIs, but ${path} says: ${reply.message}`);
    return reply.body;
  };
  const [about, ...lists] = await Promise.all([
    get("/version", "application/json"),
    get("/api", AGGREGATED),
    get("/apis", AGGREGATED),
  ]);
  const apis = lists
    .flatMap((list) => objectsAt(list, "items"))
    .flatMap((group) =>
      objectsAt(group, "versions").flatMap((served) => {
        const apiVersion = [stringAt(group, "metadata", "name"), served.version].filter(Boolean).join("/");
        const kinds = objectsAt(served, "resources").flatMap((each) => stringAt(each, "responseKind", "kind") ?? []);
        return [apiVersion, ...kinds.map((kind) => `${apiVersion}/${kind}`)];
      }),
    );
  return { version: stringAt(about, "gitVersion") ?? "", apis: [...new Set(apis)].sort() };
}
