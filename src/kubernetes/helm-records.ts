import { gunzipSync } from "node:zlib";
import { type JsonObject, objectAt, objectsAt, stringAt } from "../api/json.ts";
import type { Named } from "../api/names.ts";
import type { HelmRecord } from "../api/releases.ts";
import { identityOf } from "./selections.ts";
import type { Session } from "./session.ts";
import type { Selection, Unreadable } from "./wire/cache.ts";
import { decode } from "./wire/codec.ts";
import { labelOf, nameOf, namespaceOf, objectPath, SECRETS } from "./wire/resource.ts";

// Helm keeps each revision of a release in a Secret. A record holds the release's values and manifests, passwords
// included, so nothing of it may be shown or stored as it is.

const RECORDS: Selection = {
  fields: "type=helm.sh/release.v1",
  metadataOnly: true,
  trim: (secret) => ({ metadata: identityOf(secret) }),
};

/** The metadata of the release's latest record, whose labels have its `version` and `status`. */
export async function latestRecord(
  { cache }: Session,
  { namespace, name }: Named,
): Promise<{ readonly head?: JsonObject } | Unreadable> {
  const listing = await cache.list(SECRETS, namespace, RECORDS);
  if (!("items" in listing)) return listing;
  const versionOf = (record: JsonObject): number => Number(labelOf(record, "version"));
  const records = [...listing.items.values()].filter((record) => labelOf(record, "name") === name);
  return { head: records.sort((a, b) => versionOf(b) - versionOf(a))[0] };
}

/** The release in that record: its `manifest`, its `config`, and its `chart` with the default `values`. */
export async function readRelease(
  { client }: Session,
  head: JsonObject,
): Promise<{ readonly release: JsonObject } | Unreadable> {
  const path = objectPath({ resource: SECRETS, namespace: namespaceOf(head), name: nameOf(head) });
  const { ok, status, message, body } = await client.request({ method: "GET", path });
  if (!ok) return { unreadable: message, status };
  const damaged = { unreadable: `Secret ${nameOf(head)} is damaged`, status };
  try {
    // Helm encodes it once, and Kubernetes again.
    const packed = Buffer.from(String(Buffer.from(stringAt(body, "data", "release") ?? "", "base64")), "base64");
    const release = decode(String(gunzipSync(packed)));
    return release ? { release } : damaged;
  } catch {
    return damaged;
  }
}

/** The release as Helm last left it. One that was uninstalled with its history kept is none. */
export async function helmRecord(session: Session, release: Named): Promise<HelmRecord | Unreadable | undefined> {
  const latest = await latestRecord(session, release);
  if ("unreadable" in latest) return latest;
  const { head } = latest;
  if (!head || labelOf(head, "status") === "uninstalled") return undefined;
  const revision = Number(labelOf(head, "version")) || 1;
  return {
    revision,
    read: async () => {
      const read = await readRelease(session, head);
      if (!("release" in read)) return read;
      const { release: whole } = read;
      const templates = objectsAt(whole, "chart", "templates").map(({ name, data }) => [name, data ?? ""]);
      return {
        revision,
        manifest: stringAt(whole, "manifest") ?? "",
        values: objectAt(whole, "config"),
        version: stringAt(whole, "chart", "metadata", "version") ?? "",
        templates: Object.fromEntries(templates),
      };
    },
  };
}
