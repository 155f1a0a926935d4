import { extend, own } from "../../api/json.ts";
import { comparedBody } from "../../api/object-body.ts";
import { describeObject, kindKey } from "../../api/objects.ts";
import { pruneSettingOf } from "../../api/retention.ts";
import { actionFor } from "./action.ts";
import type { Catalogue, Listed } from "./catalogue.ts";
import { declaresReplicas, REPLICAS } from "./change.ts";
import type { Draft } from "./draft.ts";
import { heldScaleIn } from "./scale-in.ts";
import { type Cause, causeOf, describeCause, isDrift, type Subject, subjectOf } from "./subject.ts";

/** Why a declared object is not in place yet. */
interface Pending {
  /**
   * `applying` has an action in this round; `queued` is behind an object that has a step or a wait of its own;
   * `waiting` may clear by itself; `faulty` needs a person, and `held` is behind one that does.
   */
  readonly state: "applying" | "queued" | "waiting" | "faulty" | "held";
  readonly code: string;
  /** Worded to follow the object's name. */
  readonly predicate: string;
}

export function beingDeleted(finalizers: readonly string[]): string {
  return `is being deleted${finalizers.length > 0 ? `, and waits for ${finalizers.join(", ")}` : ""}`;
}

function noteDrift(draft: Draft, { object: { kind, namespace, name } }: Subject, cause: Cause): void {
  const fields = cause.type === "edited" ? cause.fields : [];
  const scaled = fields.every(({ field }) => field === REPLICAS.field);
  draft.drift.push({
    kind,
    namespace,
    name,
    fields,
    change: fields.length === 0 ? "deleted" : scaled ? "scaled" : "edited",
  });
}

function warnOfAutoscaler(draft: Draft, { object, autoscaler, autoscaled }: Subject): void {
  if (!autoscaled || !declaresReplicas(comparedBody(object.body))) return;
  const message = `${describeObject(object)} declares spec.replicas, which ${autoscaler ? describeObject(autoscaler) : "an autoscaler"} also sets; pawl leaves it to the autoscaler, so remove it from the manifest`;
  draft.diagnose(object.origin, "warning", "ReplicasAutoscaled", message);
}

function reportHealth(draft: Draft, { object, live, entry, digest }: Subject): void {
  const health = live?.health;
  const vanished = !live && entry?.run?.of === digest ? entry.run : undefined;
  if (vanished?.state === "started") {
    const message = `${describeObject(object)} ended and was removed while pawl was not looking, so whether it succeeded is not known`;
    draft.diagnose(object.origin, "warning", "OutcomeUnknown", message);
  }
  if (vanished?.state === "failed") {
    const predicate = `has failed: ${vanished.message}. It has been removed since; change its manifest to run it again`;
    draft.wait(object, "blocked", "Unhealthy", predicate);
  } else if (!health) draft.report(object, "Converged");
  else if (health.phase === "Stalled") draft.wait(object, "blocked", "Unhealthy", `has failed: ${health.message}`);
  else draft.wait(object, "progress", "NotReady", `is not ready: ${health.message}`);
}

/** What forbids any decision about the object. */
function obstacle({ cluster }: Draft, { key, object, live, entry }: Subject): Pending | undefined {
  const [owner, unreadable] = [own(cluster.foreign, key), own(cluster.unreadable, key)];
  if (owner !== undefined) {
    return {
      state: "faulty",
      code: "OwnedByOther",
      predicate: `belongs to --name ${owner}; declare it in one place only`,
    };
  }
  if (unreadable !== undefined)
    return { state: "faulty", code: "Unreadable", predicate: `could not be read: ${unreadable}` };
  if (object.withheld !== undefined)
    return { state: "faulty", code: "NotDecrypted", predicate: `is not applied: ${object.withheld}` };
  if (cluster.foreignUnreadable !== undefined && live && live.uid !== entry?.uid) {
    return { state: "faulty", code: "Unreadable", predicate: `is not adopted: ${cluster.foreignUnreadable}` };
  }
  return live?.terminating && { state: "waiting", code: "Terminating", predicate: beingDeleted(live.terminating) };
}

/** What has to come first. `earlier` holds the objects before this one, and `head` is the first that is being applied. */
function precondition(
  { cluster }: Draft,
  { object, needs, definition, stage }: Subject,
  earlier: ReadonlyMap<string, Pending>,
  head: Listed | undefined,
): Pending | undefined {
  for (const need of needs) {
    const state = earlier.get(need.key)?.state;
    if (state === undefined) continue;
    const predicate = `waits for ${describeObject(need.object)}`;
    return { state: state === "faulty" || state === "held" ? "held" : "queued", code: "NeedsObject", predicate };
  }
  if (own(cluster.kinds, kindKey(object)) === "Missing") {
    if (!definition) {
      return {
        state: "waiting",
        code: "UnknownKind",
        predicate: `waits for the cluster to serve ${object.kind} in ${object.apiVersion}`,
      };
    }
    const failed = own(cluster.live, definition.key)?.health?.phase === "Stalled";
    const predicate = `waits for ${describeObject(definition.object)} to be established`;
    return { state: failed ? "held" : "waiting", code: "NotEstablished", predicate };
  }
  if (!head || head.stage >= stage) return undefined;
  return { state: "queued", code: "AppliedLater", predicate: `waits for ${describeObject(head.object)}` };
}

function apply(draft: Draft, subject: Subject, cause: Cause): Pending {
  const { key, object, live, entry, digest } = subject;
  const action = actionFor(draft, subject, cause);
  if ("immutable" in action) return { state: "faulty", code: "ImmutableField", predicate: action.immutable };
  draft.actions.push(action);
  if (cause.type !== "edited" || action.change.recreate) {
    const prune = pruneSettingOf(object.body);
    const intent = { apiVersion: object.apiVersion, prune, intent: digest, adopting: action.change.adopt };
    draft.objects.set(key, extend(entry ?? {}, intent));
  }
  const failure = draft.failureOf(action);
  if (failure?.refused) return { state: "faulty", code: "Refused", predicate: `was refused: ${failure.output}` };
  if (failure) return { state: "waiting", code: "ApplyFailed", predicate: `could not be applied: ${failure.output}` };
  return { state: "applying", code: "Applying", predicate: `is being ${live ? "updated" : "created"}` };
}

/** Why the object has to be applied. If it need not be, it is reported here. */
function workFor(draft: Draft, subject: Subject): Cause | undefined {
  warnOfAutoscaler(draft, subject);
  const cause = causeOf(subject);
  if (!cause) reportHealth(draft, subject);
  if (!cause || !isDrift(cause)) return cause;
  noteDrift(draft, subject, cause);
  if (draft.desired.policy.drift === "correct") return cause;
  draft.wait(subject.object, "hold", "DriftReported", `is left as it is under --drift=report: ${describeCause(cause)}`);
  return undefined;
}

function notePending(draft: Draft, { key, object }: Subject, { state, code, predicate }: Pending): void {
  const message = `${describeObject(object)} ${predicate}`;
  draft.pending.set(key, predicate);
  if (state === "applying" || state === "queued") draft.report(object, "Progressing", predicate);
  else draft.wait(object, state === "waiting" ? "progress" : "blocked", code, predicate);
  if (state === "faulty") draft.diagnose(object.origin, "error", code, message);
  // Whatever installs a kind may itself be waiting for the rest, so a missing one holds up nothing, not even pruning.
  if (code !== "UnknownKind") draft.unfinished ??= message;
  else
    draft.diagnose(
      object.origin,
      "warning",
      code,
      `${message}; install its CustomResourceDefinition, or check the spelling`,
    );
}

/** Plans the declared objects, stage by stage. */
export function applyDeclared(draft: Draft, { listed }: Catalogue): void {
  const earlier = new Map<string, Pending>();
  let head: Listed | undefined;
  for (const item of listed) {
    const subject = subjectOf(draft, item);
    const { key, entry } = subject;
    const handedOver = own(draft.cluster.foreign, key) && own(draft.stored.objects, key)?.removal?.verdict === "kept";
    if (entry && !handedOver) draft.objects.set(key, entry);
    let pending = obstacle(draft, subject);
    const cause = pending ? undefined : workFor(draft, subject);
    const held = cause && heldScaleIn(draft, subject);
    if (held) pending = { state: "faulty", code: "PruneHeld", predicate: `is not updated: ${held}` };
    else if (cause) pending = precondition(draft, subject, earlier, head) ?? apply(draft, subject, cause);
    if (!pending) continue;
    earlier.set(key, pending);
    notePending(draft, subject, pending);
    if (pending.state === "applying") head ??= item;
  }
}
