import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { ConfigReference } from "../../api/bodies/references.ts";
import { at, type JsonObject, objectsAt, stringAt, stringMapAt } from "../../api/json.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import type { Client } from "../wire/client.ts";
import { type Address, objectPath } from "../wire/resource.ts";
import { CONFIG_RESOURCES } from "../workload/copies.ts";
import { execInPod } from "./exec.ts";
import type { HookResult } from "./output.ts";

/** How a runtime says that a program is missing, and the server that pawl may not run one. */
const CANNOT_LOOK = /executable file|exit code 12[67]|is forbidden/;

/** A folder in a running container that shows a ConfigMap or Secret. */
interface Mount {
  readonly container: string;
  readonly folder: string;
  /** The keys that it shows, where it does not show all. */
  readonly items: readonly JsonObject[];
  /** Nothing else has files there. */
  readonly alone: boolean;
}

/**
 * Passes if the Pod's files have the present content of these ConfigMaps and Secrets. Only digests leave the Pod. A
 * kubelet renews the files about once a minute, or when the Pod changes, so a Pod that is behind gets an annotation.
 */
export async function checkFiles(
  client: Client,
  address: Address,
  pod: JsonObject,
  configs: readonly ConfigReference[],
  signal: AbortSignal,
): Promise<HookResult> {
  for (const config of configs) {
    const path = objectPath({ ...address, resource: CONFIG_RESOURCES[config.kind], name: config.name });
    const [mount, live] = [mountOf(pod, config), await client.request({ method: "GET", path })];
    if (!live.ok) return { ending: live.message, printed: "" };
    const exec = (container: string, ...command: string[]) => execInPod(client, address, container, command, signal);
    const fault = mount && (await compare(mount, digestsOf(live.body), exec));
    if (!fault) continue;
    const annotations = { [ANNOTATIONS.filesAskedAt]: new Date().toISOString() };
    const headers = { "content-type": "application/merge-patch+json" };
    await client.request({ method: "PATCH", path: objectPath(address), headers, body: { metadata: { annotations } } });
    if (CANNOT_LOOK.test(fault)) return { ending: fault, printed: "", impossible: true };
    return { ending: `its files do not show the new ${config.kind} ${config.name} yet (${fault})`, printed: "" };
  }
  return { printed: "" };
}

function mountOf(pod: JsonObject, { kind, name }: ConfigReference): Mount | undefined {
  const statuses = ["containerStatuses", "initContainerStatuses"].flatMap((list) => objectsAt(pod, "status", list));
  const running = ["containers", "initContainers"]
    .flatMap((list) => objectsAt(pod, "spec", list))
    .filter((one) => statuses.some((status) => status.name === one.name && at(status, "state", "running")));
  for (const volume of objectsAt(pod, "spec", "volumes")) {
    const sources = volume.projected ? objectsAt(volume, "projected", "sources") : [volume];
    const source = sources
      .map((one) => at(one, kind === "Secret" ? "secret" : "configMap"))
      .find((one) => (stringAt(one, "secretName") ?? stringAt(one, "name")) === name);
    for (const container of source ? running : []) {
      const folder = stringAt(
        objectsAt(container, "volumeMounts").find((one) => one.name === volume.name),
        "mountPath",
      );
      const items = objectsAt(source, "items");
      if (folder) return { container: String(container.name), folder, items, alone: sources.length === 1 };
    }
  }
  return undefined;
}

/** The SHA-256 of each key's content. */
function digestsOf(object: JsonObject): ReadonlyMap<string, string> {
  const digests = (field: string, encoding: "utf8" | "base64") =>
    Object.entries(stringMapAt(object, field)).map(
      ([key, value]) => [key, createHash("sha256").update(value, encoding).digest("hex")] as const,
    );
  return new Map([
    ...digests("data", object.kind === "Secret" ? "base64" : "utf8"),
    ...digests("binaryData", "base64"),
  ]);
}

/** How the folder differs from what it should hold, if it does. */
async function compare(
  { container, folder, items, alone }: Mount,
  digests: ReadonlyMap<string, string>,
  exec: (container: string, ...command: string[]) => Promise<HookResult>,
): Promise<string | undefined> {
  const shown = items.length > 0 ? items : [...digests.keys()].map((key) => ({ key, path: key }));
  const files = shown.filter(({ key }) => digests.has(String(key)));
  if (files.length > 0) {
    const paths = files.map(({ path }) => posix.resolve("/", folder, String(path)));
    const { ending, printed } = await exec(container, "sha256sum", ...paths);
    if (ending) return `sha256sum: ${ending}`;
    const found = printed.match(/(?<=^\\?)[0-9a-f]{64}/gm) ?? [];
    const index = files.findIndex(({ key }, at) => found[at] !== digests.get(String(key)));
    if (index >= 0) return `${paths[index]} differs`;
  }
  if (items.length > 0 || !alone) return undefined;
  // The edit may only have removed a key. The kubelet keeps the files in `..data`, where no other mount shows.
  const { ending, printed } = await exec(container, "ls", "-A", `${posix.resolve("/", folder, "..data")}/`);
  const extra = printed.split("\n").find((name) => name !== "" && !digests.has(name));
  return ending ? `ls: ${ending}` : extra && `${extra} is still there`;
}
