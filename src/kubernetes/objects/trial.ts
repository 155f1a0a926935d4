import { withStringDataEncoded } from "../../api/bodies/object-body.ts";
import { type JsonObject, objectAt } from "../../api/json.ts";
import type { ApplyObject } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Reply } from "../wire/client.ts";
import { type Address, collectionPath } from "../wire/resource.ts";

export function answer(status: number, message: string): Reply {
  return { status, ok: status < 300, body: {}, message };
}

export function withMetadata(body: JsonObject, metadata: JsonObject): JsonObject {
  return { ...body, metadata: { ...objectAt(body, "metadata"), ...metadata } };
}

/** The manifest under its settled name, without what an export from some other cluster may have left in it. */
export function sendable({ body, object }: ApplyObject): JsonObject {
  const { uid: _uid, resourceVersion: _version, managedFields: _managers, ...metadata } = objectAt(body, "metadata");
  return { ...withStringDataEncoded(body), metadata: { ...metadata, namespace: object.namespace || undefined } };
}

/** A dry run of creating the object. */
export function createOnTrial({ client }: Session, { resource, namespace }: Address, body: JsonObject): Promise<Reply> {
  const query = { dryRun: "All", fieldValidation: "Strict" };
  return client.request({ method: "POST", path: collectionPath(resource, namespace), query, body });
}

/** The refusal that the object would meet if its namesake were gone. The server looks at the name last. */
export async function refusalIfNew(session: Session, address: Address, body: JsonObject): Promise<Reply | undefined> {
  const reply = await createOnTrial(session, address, body);
  const freedByDeletion = /already allocated|exceeded quota/.test(reply.message);
  return reply.ok || reply.status === 409 || freedByDeletion ? undefined : reply;
}
