import { setTimeout as sleep } from "node:timers/promises";
import type { Outcome } from "../../api/cluster.ts";
import { at, isObject, type JsonObject, objectAt, own } from "../../api/json.ts";
import { appliedDigest, definedKinds, isBuiltIn, withFieldsOf, withStringDataEncoded } from "../../api/object-body.ts";
import { type ApplyObject, DEFINITION, groupKind, kindKey, objectKey, refusesAsImmutable } from "../../api/objects.ts";
import { isPawl, ownersOf, ownersOfField } from "../../api/ownership.ts";
import { generatedPointers, lacksValues } from "../../api/stand-ins.ts";
import type { Session } from "../session.ts";
import type { Reply } from "../wire/client.ts";
import { type Address, collectionPath, uidOf, versionOf } from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { type Memory, memoryOf } from "./memory.ts";
import { takenOver } from "./takeover.ts";

/** A controller's status updates make a compare-and-swap lose now and then. */
const ATTEMPTS = 5;
/** How long a recreation waits for finalizers. After that the next plan waits, and creates the object. */
const DELETION_MS = 10_000;
const POD_SPEC = ["spec", "template", "spec"];

function answer(status: number, message: string): Reply {
  return { status, ok: status < 300, body: {}, message };
}

/** The manifest under its settled name, without what an export from some other cluster may have left in it. */
function sendable({ body, object }: ApplyObject): JsonObject {
  const { uid: _uid, resourceVersion: _version, managedFields: _managers, ...metadata } = objectAt(body, "metadata");
  return { ...withStringDataEncoded(body), metadata: { ...metadata, namespace: object.namespace || undefined } };
}

function withMetadata(body: JsonObject, metadata: JsonObject): JsonObject {
  return { ...body, metadata: { ...objectAt(body, "metadata"), ...metadata } };
}

function preserving(live: JsonObject, body: JsonObject, pointers: readonly string[]): JsonObject {
  // A generated value is set once, which may be after the object's creation.
  const unset = lacksValues(body) ? [] : generatedPointers(body, live);
  const kept = withFieldsOf(
    live,
    body,
    pointers.filter((pointer) => !unset.includes(pointer)),
  );
  // Dropping replicas that only pawl owns would scale the object to one before its autoscaler first acts.
  const ownsReplicas = ownersOfField(ownersOfField(ownersOf(live), "spec"), "replicas").some(isPawl);
  if (!ownsReplicas || !pointers.includes("/spec/replicas")) return kept;
  return { ...kept, spec: { ...objectAt(kept, "spec"), replicas: at(live, "spec", "replicas") } };
}

/** The server would restore a Pod template's dropped `serviceAccountName` from its alias, which nobody owns. */
function clearingAccount(live: JsonObject, body: JsonObject): JsonObject {
  const path = body.kind === "CronJob" ? ["spec", "jobTemplate", ...POD_SPEC] : POD_SPEC;
  const spec = at(body, ...path);
  if (!isObject(spec) || spec.serviceAccountName || spec.serviceAccount) return body;
  if (![...path, "serviceAccountName"].reduce((owners, key) => ownersOfField(owners, key), ownersOf(live)).some(isPawl))
    return body;
  const cleared = (value: JsonObject, [key, ...rest]: readonly string[]): JsonObject =>
    key === undefined ? { ...value, serviceAccount: "" } : { ...value, [key]: cleared(objectAt(value, key), rest) };
  return cleared(body, path);
}

async function updateOnce(writer: Writer, address: Address, change: ApplyObject, found: JsonObject): Promise<Reply> {
  const { uid, preserve = [], adopt = false } = change;
  let live = found;
  const body = sendable(change);
  const managedFields = writer.dryRun ? undefined : takenOver(live, preserving(live, body, preserve), adopt);
  if (managedFields) {
    const reply = await writer.patch(address, { metadata: { uid, resourceVersion: versionOf(live), managedFields } });
    if (!reply.ok) return reply;
    live = reply.body;
  }
  // Values that are copied from the live object must not undo a change made since.
  const resourceVersion = preserve.length > 0 ? versionOf(live) : undefined;
  const kept = preserving(live, body, preserve);
  const whole = isBuiltIn(change.object) ? clearingAccount(live, kept) : kept;
  return writer.apply(address, withMetadata(whole, { uid, resourceVersion }));
}

async function update(
  writer: Writer,
  address: Address,
  change: ApplyObject,
  seen: JsonObject | undefined,
): Promise<Reply> {
  for (let attempt = 1; ; attempt++) {
    const current = attempt === 1 && seen ? { ...answer(200, ""), body: seen } : await writer.get(address);
    if (!current.ok && current.status !== 404) return current;
    if (uidOf(current.body) !== change.uid) return answer(409, "it was deleted while pawl was about to apply it");
    const reply = await updateOnce(writer, address, change, current.body);
    const raced = reply.status === 409 || (reply.status === 422 && reply.message.includes("metadata.uid"));
    if (!raced) return reply;
    if (attempt === ATTEMPTS) return answer(409, reply.message);
  }
}

async function recreate({ client }: Session, writer: Writer, address: Address, change: ApplyObject): Promise<Reply> {
  const body = sendable(change);
  // The server validates and admits a new object before it finds that the name is taken.
  const trial = await client.request({
    method: "POST",
    path: collectionPath(address.resource, address.namespace),
    query: { dryRun: "All", fieldValidation: "Strict" },
    body,
  });
  const freedByDeletion = /already allocated|exceeded quota/.test(trial.message);
  if (!trial.ok && trial.status !== 409 && !freedByDeletion) return trial;
  const removal = await writer.remove(address, { uid: change.uid });
  if (!removal.ok || writer.dryRun) return removal;
  for (const deadline = performance.now() + DELETION_MS; performance.now() < deadline; await sleep(100)) {
    const current = await writer.get(address);
    if (current.status === 404) return writer.apply(address, body);
    if (current.ok && uidOf(current.body) !== change.uid) return answer(409, "something else has created it again");
  }
  return answer(409, "its deletion has not finished");
}

/** Whether a dry run was refused only for want of what the same commit creates or changes first. */
function awaitsCommit({ last }: Memory, { object }: ApplyObject, message: string): boolean {
  if (!last) return false;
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
    if (!writer.dryRun) return { status: "refused", output: "its encrypted or generated values are missing" };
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
  const seen = memory.last?.live.get(key);
  if (!writer.dryRun) memory.applied.delete(key);

  let reply = await (change.uid === undefined
    ? writer.apply(address, sendable(change))
    : update(writer, address, change, seen));
  if (change.recreate && !reply.ok && refusesAsImmutable(reply.message))
    reply = await recreate(session, writer, address, change);
  if (reply.ok) {
    if (writer.dryRun) return { status: "done" };
    memory.applied.set(key, { uid: uidOf(reply.body), digest: change.digest });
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
