import { objectsAt } from "../api/json.ts";
import type { Answer, Question } from "../api/releases.ts";
import type { Session } from "./session.ts";
import { collectionPath, objectPath } from "./wire/resource.ts";

/** What a chart's `lookup` finds, with all its secrets. Of a kind that has namespaces, only these are read. */
export async function lookUp(
  { discovery, client }: Session,
  { apiVersion, kind, namespace, name }: Question,
  namespaces: readonly string[],
): Promise<Answer> {
  const served = await discovery.resolve(apiVersion, kind);
  if (!("resource" in served)) return "missing" in served ? { items: [] } : served;
  const { resource } = served;
  // No object has such a name, and a path that did could lead elsewhere.
  const isNowhere = [namespace, name].some((step) => /^\.\.?$|[/%]/.test(step));
  if (isNowhere || (resource.namespaced && namespace === "" && name !== "")) return { items: [] };
  if (resource.namespaced && !namespaces.includes(namespace) && !namespaces.includes("*")) return { outside: true };
  const path = name === "" ? collectionPath(resource, namespace) : objectPath({ resource, namespace, name });
  const { ok, status, message, body } = await client.request({ method: "GET", path });
  if (!ok) return status === 404 ? { items: [] } : { unreadable: message };
  // The items of a list do not repeat their type.
  return { items: (name === "" ? objectsAt(body, "items") : [body]).map((item) => ({ ...item, apiVersion, kind })) };
}
