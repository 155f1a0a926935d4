import { isBuiltIn, withFieldsOf } from "../../api/bodies/object-body.ts";
import { isPawl, type Owner, ownersOf, ownersOfField } from "../../api/bodies/ownership.ts";
import { hiddenPointers, isGenerated, lacksValues } from "../../api/bodies/stand-ins.ts";
import { at, isObject, type JsonObject, objectAt, objectsAt, sameJson, stringAt } from "../../api/json.ts";
import { type ApplyObject, refusesAsImmutable } from "../../api/objects.ts";
import type { Session } from "../session.ts";
import type { Reply } from "../wire/client.ts";
import { type Address, uidOf, versionOf } from "../wire/resource.ts";
import { Writer } from "../wire/writer.ts";
import { withoutBlockers } from "./blockers.ts";
import { type Merged, merged } from "./merge.ts";
import { takenOver } from "./takeover.ts";
import { answer, refusalIfNew, sendable, withMetadata } from "./trial.ts";

/** A controller's status updates make a compare-and-swap lose now and then. */
const ATTEMPTS = 5;
const POD_SPEC = ["spec", "template", "spec"];
/** A patch makes its manager own the defaults that it causes, which pawl's own entry must not. */
const PATCH_MANAGER = "pawl-patch";

/** A run brings the generated values along, wherever they stand now. A dry run has none, and leaves those fields alone. */
function preservedPointers({ body, preserve = [] }: ApplyObject): readonly string[] {
  const generated = hiddenPointers(body, isGenerated);
  const others = preserve.filter((pointer) => !generated.includes(pointer));
  return lacksValues(body) ? [...others, ...generated] : others;
}

/** A preserved field that only pawl owns would go once it is not declared, so it is sent with its live value. */
function carrying(
  live: JsonObject,
  body: JsonObject,
  owners: readonly Owner[],
  pointers: readonly string[],
): JsonObject {
  if (pointers.length === 0) return body;
  const { object: after } = merged(live, body, owners);
  const differs = (pointer: string) =>
    !sameJson(withFieldsOf(live, body, [pointer], "add"), withFieldsOf(after, body, [pointer], "add"));
  return withFieldsOf(live, body, pointers.filter(differs), "add");
}

/** The server would restore a Pod template's dropped `serviceAccountName` from its alias, which nobody owns. */
function clearingAccount(body: JsonObject, owners: readonly Owner[]): JsonObject {
  const path = body.kind === "CronJob" ? ["spec", "jobTemplate", ...POD_SPEC] : POD_SPEC;
  const spec = at(body, ...path);
  if (!isObject(spec) || spec.serviceAccountName || spec.serviceAccount) return body;
  if (![...path, "serviceAccountName"].reduce((above, key) => ownersOfField(above, key), owners).some(isPawl))
    return body;
  const cleared = (value: JsonObject, [key, ...rest]: readonly string[]): JsonObject =>
    key === undefined ? { ...value, serviceAccount: "" } : { ...value, [key]: cleared(objectAt(value, key), rest) };
  return cleared(body, path);
}

function inVersion(live: JsonObject, apiVersion: string): JsonObject {
  const managedFields = objectsAt(live, "metadata", "managedFields").map((entry) => ({ ...entry, apiVersion }));
  return withMetadata(live, { managedFields });
}

/** One try at updating an object that was seen as `live`. */
class Update {
  private readonly dry: Writer;
  /** The `managedFields` that the apply has to start from, if they are not the live ones. */
  private readonly handover?: readonly JsonObject[];
  private readonly owners: readonly Owner[];
  private readonly body: JsonObject;

  /** `basis` is `live`, with its managers' entries in another API version if need be. */
  constructor(
    private readonly session: Session,
    private readonly writer: Writer,
    private readonly address: Address,
    private readonly change: ApplyObject,
    private readonly live: JsonObject,
    basis: JsonObject,
  ) {
    const { adopt = false } = change;
    const preserve = preservedPointers(change);
    this.dry = new Writer(session.client, session.cache, { dryRun: true });
    const declared = withFieldsOf(live, sendable(change), preserve);
    const relabelled = basis === live ? undefined : objectsAt(basis, "metadata", "managedFields");
    this.handover = takenOver(basis, declared, adopt) ?? relabelled;
    this.owners = ownersOf(this.handover ? { metadata: { managedFields: this.handover } } : live);
    const kept = carrying(live, declared, this.owners, preserve);
    this.body = isBuiltIn(change.object) ? clearingAccount(kept, this.owners) : kept;
  }

  /**
   * Most updates are one apply. Where other writes have to come first, which a dry run cannot chain, the plan and the
   * run both ask the server about the object that would result, and so come to the same verdict.
   */
  async perform(): Promise<Reply> {
    const rekeyed = this.change.corrects ? this.without(new Set()).leftovers.filter((each) => each.rekeyed) : [];
    const first = new Set(rekeyed.map(({ id }) => id));
    const isPlain = !this.handover && first.size === 0;
    const direct = await this.apply(isPlain ? this.writer : this.dry, this.live);
    const mayBeBlocked = direct.status === 422 && !refusesAsImmutable(direct.message);
    const fitsSchema = direct.ok || direct.status === 422 || hasStaleVersion(direct);
    if (isPlain ? !mayBeBlocked : !fitsSchema) return direct;

    const trial = await this.replace(this.dry, this.without(first));
    const dropped = trial.ok ? first : await this.unblock(trial, first);
    if (!dropped) return isPlain ? direct : trial;
    if (this.writer.dryRun) return answer(200, "");
    const metadata = { ...this.preconditions(this.live), managedFields: this.handover };
    const prepared = await (this.handover && dropped.size === 0
      ? this.writer.patch(this.address, { metadata })
      : this.replace(this.writer, this.without(dropped)));
    return prepared.ok ? this.apply(this.writer, prepared.body) : prepared;
  }

  private preconditions(live: JsonObject): JsonObject {
    return { uid: this.change.uid, resourceVersion: versionOf(live) };
  }

  private apply(writer: Writer, live: JsonObject): Promise<Reply> {
    // Values that are copied from the live object must not undo a change made since.
    const metadata = this.change.preserve ? this.preconditions(live) : { uid: this.change.uid };
    return writer.apply(this.address, withMetadata(this.body, metadata));
  }

  private without(dropped: ReadonlySet<string>): Merged {
    const { object, leftovers } = merged(this.live, this.body, this.owners, dropped);
    const preserved = (this.change.preserve ?? []).map((pointer) => `${pointer}/`);
    const mayGo = (path: readonly string[]) => {
      const pointer = `/${path.join("/")}/`;
      const overlaps = preserved.some((other) => other.startsWith(pointer) || pointer.startsWith(other));
      return path[0] !== "metadata" && path[0] !== "status" && !overlaps;
    };
    return { object, leftovers: leftovers.filter(({ path }) => mayGo(path)) };
  }

  /** Writes the whole result at once. It is a patch, since pawl needs no `update` permission. */
  private replace(writer: Writer, { object }: Merged): Promise<Reply> {
    const managedFields = this.handover ?? at(this.live, "metadata", "managedFields");
    const value = withMetadata(object, { ...this.preconditions(this.live), managedFields });
    const gone = Object.keys(this.live).filter((key) => !(key in value));
    const patch = [
      ...gone.map((key) => ({ op: "remove", path: `/${key}` })),
      ...Object.entries(value).map(([key, member]) => ({ op: "add", path: `/${key}`, value: member })),
    ];
    return writer.patch(this.address, patch, { type: "json", manager: PATCH_MANAGER });
  }

  private async unblock(refusal: Reply, first: ReadonlySet<string>): Promise<ReadonlySet<string> | undefined> {
    if (refusal.status !== 422 || refusesAsImmutable(refusal.message)) return undefined;
    if ((await refusalIfNew(this.session, this.address, sendable(this.change)))?.status === 422) return undefined;
    return withoutBlockers(
      refusal,
      first,
      (dropped) => this.without(dropped),
      (candidate) => this.replace(this.dry, candidate),
    );
  }
}

/** The server reads the object in the version of each manager's entry, whose schema may lack a newer field. */
function hasStaleVersion({ status, message }: Reply): boolean {
  return (
    status === 500 && /field not declared in schema/.test(message) && !/^failed to create typed patch/.test(message)
  );
}

/** The server drops the entry of a version that it no longer serves, and with it what pawl has to remove. */
async function isOrphaned({ discovery }: Session, live: JsonObject, { object }: ApplyObject): Promise<boolean> {
  const versions = new Set(objectsAt(live, "metadata", "managedFields").map((entry) => stringAt(entry, "apiVersion")));
  for (const version of versions) {
    if (version && version !== object.apiVersion && "missing" in (await discovery.resolve(version, object.kind)))
      return true;
  }
  return false;
}

/** Updates the object. `seen` is how the last observation showed it; `before` is what the update started from. */
export async function update(
  session: Session,
  writer: Writer,
  address: Address,
  change: ApplyObject,
  seen: JsonObject | undefined,
): Promise<{ readonly reply: Reply; readonly before?: JsonObject }> {
  const { apiVersion } = change.object;
  for (let attempt = 1; ; attempt++) {
    const known = attempt === 1 && seen?.apiVersion === apiVersion;
    const current = known ? { ...answer(200, ""), body: seen } : await writer.get(address);
    if (!current.ok && current.status !== 404) return { reply: current };
    const live = current.body;
    if (uidOf(live) !== change.uid) return { reply: answer(409, "it was deleted while pawl was about to apply it") };
    const from = (basis: JsonObject) => new Update(session, writer, address, change, live, basis).perform();
    let reply = (await isOrphaned(session, live, change)) ? undefined : await from(live);
    if (!reply || hasStaleVersion(reply)) reply = await from(inVersion(live, apiVersion));
    const raced = reply.status === 409 || (reply.status === 422 && reply.message.includes("metadata.uid"));
    if (!raced) return { reply, before: live };
    if (attempt === ATTEMPTS) return { reply: answer(409, reply.message) };
  }
}
