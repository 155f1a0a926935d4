import { definedKinds } from "../api/bodies/object-body.ts";
import type { Desired } from "../api/desired.ts";
import { Failure } from "../api/failure.ts";
import { inventoryName } from "../api/inventory.ts";
import { stringAt } from "../api/json.ts";
import { parseKey } from "../api/names.ts";
import { DEFINITION, groupKind, kindKey, type ObjectName } from "../api/objects.ts";
import type { Permission } from "../api/permissions.ts";
import { readInventories } from "./objects/inventory.ts";
import { locate } from "./objects/read.ts";
import { permissionsFor, type Served } from "./permissions.ts";
import type { Session } from "./session.ts";
import { NAMESPACES, objectPath, type Resource } from "./wire/resource.ts";

export interface Access {
  readonly permissions: readonly Permission[];
  /** The namespaces of those that do not exist yet. */
  readonly missingNamespaces: readonly string[];
  /** Declared kinds that neither the server nor a definition in the repository knows, and that have no rule. */
  readonly unknownKinds: readonly string[];
}

/** What a daemon needs for these manifests in this cluster, which alone knows the resource of each kind. */
export async function accessFor(session: Session, manifests: Omit<Desired, "policy">): Promise<Access> {
  const releases = manifests.releases ?? [];
  // Helm's own record of a release is a Secret.
  const records = releases.map(({ key }) => ({
    apiVersion: "v1",
    kind: "Secret",
    namespace: parseKey(key).namespace,
    name: "",
  }));
  const questions = [...releases.flatMap((release) => release.questions), ...records];
  const { inventory } = await readInventories(session);
  const owned = Object.entries(inventory?.objects ?? {}).map(([key, entry]) => inventoryName(key, entry));
  const resources = await resourcesOf(session, [...manifests.objects, ...owned, ...questions], manifests.objects);
  const served = (names: readonly ObjectName[]): readonly Served[] =>
    names.flatMap((name) => {
      const resource = resources.get(kindKey(name));
      return resource ? { ...name, resource } : [];
    });
  const declared = new Set(manifests.workloads.map(({ namespace }) => namespace));
  const permissions = permissionsFor({
    ...manifests,
    stateNamespace: session.stateNamespace,
    applied: served([...manifests.objects, ...owned]),
    lookedUp: served(questions),
    formerNamespaces: Object.keys(inventory?.workloads ?? {})
      .map((key) => parseKey(key).namespace)
      .filter((namespace) => !declared.has(namespace)),
  });
  const namespaces = [...new Set(permissions.map(({ namespace }) => namespace))].filter(Boolean).sort();
  const replies = await Promise.all(
    namespaces.map((name) =>
      session.client.request({ method: "GET", path: objectPath({ resource: NAMESPACES, namespace: "", name }) }),
    ),
  );
  return {
    permissions,
    missingNamespaces: namespaces.filter((_, index) => replies[index]?.status === 404),
    unknownKinds: [...new Set(manifests.objects.map(kindKey))].filter((kind) => !resources.has(kind)),
  };
}

/** By `kindKey`. */
async function resourcesOf(
  session: Session,
  names: readonly ObjectName[],
  declared: Desired["objects"],
): Promise<ReadonlyMap<string, Resource>> {
  const resources = new Map<string, Resource>();
  const definitions = declared.filter((object) => groupKind(object) === DEFINITION);
  for (const [key, { apiVersion, kind }] of new Map(names.map((name) => [kindKey(name), name]))) {
    const found = await locate(session, { apiVersion, kind });
    if ("unreadable" in found) throw new Failure(`Nothing was written: ${found.unreadable}`);
    const definition = definitions.find(({ body }) => key in definedKinds(body))?.body;
    if ("resource" in found) resources.set(key, found.resource);
    else if (definition) {
      const plural = stringAt(definition, "spec", "names", "plural") ?? "";
      resources.set(key, { apiVersion, kind, plural, namespaced: stringAt(definition, "spec", "scope") !== "Cluster" });
    }
  }
  return resources;
}
