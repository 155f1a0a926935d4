import { setTimeout as sleep } from "node:timers/promises";
import { appliedDigest, definedKinds } from "../../api/bodies/object-body.ts";
import { lacksValues } from "../../api/bodies/stand-ins.ts";
import { refusesAsTaken, uniqueValues } from "../../api/bodies/unique.ts";
import type { Outcome } from "../../api/cluster.ts";
import { at, type JsonObject, own } from "../../api/json.ts";
import { type ApplyObject, DEFINITION, groupKind, kindKey, objectKey, refusesAsImmutable } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Reply } from "../wire/client.ts";
import { type Address, uidOf } from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { type Memory, memoryOf } from "./memory.ts";
import { answer, refusalIfNew, sendable } from "./trial.ts";
import { update } from "./update.ts";
import { stayedFields } from "./verify.ts";

/** How long a recreation waits for finalizers. After that the next plan waits, and creates the object. */
const DELETION_MS = 10_000;

async function recreate(session: Session, writer: Writer, address: Address, change: ApplyObject): Promise<Reply> {
  const body = sendable(change);
  const refusal = await refusalIfNew(session, address, body);
  if (refusal) return refusal;
  const removal = await writer.remove(address, { uid: change.uid });
  if (!removal.ok || writer.dryRun) return removal;
  for (const deadline = performance.now() + DELETION_MS; performance.now() < deadline; await sleep(100)) {
    const current = await writer.get(address);
    if (current.status === 404) return writer.apply(address, body);
    if (current.ok && uidOf(current.body) !== change.uid) return answer(409, "something else has created it again");
  }
  return answer(409, "its deletion has not finished");
}

/** `before` is the object that was updated, if it was. */
async function write(
  session: Session,
  writer: Writer,
  address: Address,
  change: ApplyObject,
): Promise<{ readonly reply: Reply; readonly before?: JsonObject }> {
  const seen = memoryOf(session).last?.live.get(objectKey(change.object));
  if (change.uid === undefined) {
    // A forecast creates an object after its namesake has gone, which in the cluster it has not.
    if (!writer.dryRun || !seen) return { reply: await writer.apply(address, sendable(change)) };
    return { reply: (await refusalIfNew(session, address, sendable(change))) ?? answer(200, "") };
  }
  const updated = change.mustRecreate ? undefined : await update(session, writer, address, change, seen);
  if (updated && !(change.recreate && refusesAsImmutable(updated.reply.message))) return updated;
  return { reply: await recreate(session, writer, address, change) };
}

/** Whether the same commit takes a value that the object wants, such as a node port, from another. */
function hasRival({ desired, objects }: NonNullable<Memory["last"]>, { object, body }: ApplyObject): boolean {
  const others = desired.objects.filter((other) => objectKey(other) !== objectKey(object));
  return uniqueValues(body).some(
    (value) =>
      Object.entries(objects.live).some(
        ([key, { occupies }]) => key !== objectKey(object) && occupies?.includes(value),
      ) && !others.some((other) => uniqueValues(other.body).includes(value)),
  );
}

/** Whether a dry run was refused only for want of what the same commit creates or changes first. */
function awaitsCommit({ last }: Memory, change: ApplyObject, message: string): boolean {
  if (!last) return false;
  if (refusesAsTaken(message)) return hasRival(last, change);
  const { object } = change;
  const missing = /"([^"]+)" not found|with name (\S+) was found/.exec(message)?.slice(1).find(Boolean);
  return (
    (missing !== undefined && missing === last.objects.stateNamespace) ||
    last.desired.objects.some((other) => {
      if (other.name === missing && !last.live.has(objectKey(other))) return true;
      if (groupKind(other) !== DEFINITION || !own(definedKinds(other.body), kindKey(object))) return false;
      return own(last.objects.inventory?.objects, objectKey(other))?.applied !== appliedDigest(other.body);
    })
  );
}

export async function applyObject(session: Session, writer: Writer, change: ApplyObject): Promise<Outcome> {
  const { object } = change;
  if (lacksValues(change.body)) {
    if (!writer.dryRun) return { status: "refused", output: "its secret or generated values are missing" };
    // The server would judge the stand-ins. Only an update leaves generated values out.
    if (change.uid === undefined || change.recreate || lacksValues(change.body, "encrypted")) return { status: "done" };
  }
  const [memory, key] = [memoryOf(session), objectKey(object)];
  const lookup = await session.discovery.resolve(object.apiVersion, object.kind);
  if ("unreadable" in lookup) return { status: "failed", output: lookup.unreadable };
  if ("missing" in lookup) {
    return writer.dryRun
      ? { status: "done" }
      : { status: "failed", output: `the cluster does not serve ${kindKey(object)}` };
  }
  const address = { resource: lookup.resource, namespace: object.namespace, name: object.name };
  if (!writer.dryRun) memory.applied.delete(key);

  const { reply, before } = await write(session, writer, address, change);
  if (reply.ok) {
    if (writer.dryRun) return { status: "done" };
    const stayed = before ? await stayedFields(session, address, change, before, reply.body) : [];
    memory.applied.set(key, { uid: uidOf(reply.body), digest: change.digest, stayed });
    if (groupKind(object) === DEFINITION) forgetKinds(session, change.body);
    return { status: "done" };
  }
  if (writer.dryRun && awaitsCommit(memory, change, reply.message)) return { status: "done" };
  // Whoever plans may have fewer rights than whoever applies.
  if (writer.dryRun && reply.status === 403 && /User ".*" cannot (patch|create|delete) resource/.test(reply.message)) {
    return { status: "failed", output: reply.message };
  }
  const lacksNamespace = reply.status === 404 && at(reply.body, "details", "kind") === "namespaces";
  return lacksNamespace ? { status: "refused", output: reply.message } : outcomeOf(reply);
}

/** What the server serves has changed with this CustomResourceDefinition. */
function forgetKinds({ discovery }: Session, definition: JsonObject): void {
  for (const kind of Object.keys(definedKinds(definition))) discovery.forget(kind.slice(0, kind.lastIndexOf("/")));
}
