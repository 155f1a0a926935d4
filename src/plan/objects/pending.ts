import { inventoryName } from "../../api/inventory.ts";
import { own } from "../../api/json.ts";
import { describeKey, describeObject, kindKey } from "../../api/objects.ts";
import { deleteAction } from "./action.ts";
import type { Listed } from "./catalogue.ts";
import type { ObjectWaitCode } from "./codes.ts";
import { describeWaveHold, type WaveHold } from "./context.ts";
import type { Draft } from "./draft.ts";
import { whyNothingGoes } from "./dropped.ts";
import type { Rival } from "./rivals.ts";
import type { Subject } from "./subject.ts";

/** Why a declared object is not in place yet. */
export interface Pending {
  /**
   * `applying` has an action in this round; `queued` is behind an object that has a step or a wait of its own, and
   * `later` behind an earlier wave, or `resting` if that is on hold; `waiting` may clear by itself, and so may `unserved`, for a kind that the cluster
   * lacks; `faulty` needs a person, and `held` is behind one that does.
   */
  readonly state: "applying" | "queued" | "later" | "resting" | "waiting" | "unserved" | "faulty" | "held";
  readonly code: ObjectWaitCode;
  /** Worded to follow the object's name. */
  readonly predicate: string;
}

/** The objects before this one in the round that are not in place, by `objectKey`. */
export type Earlier = ReadonlyMap<string, Pending>;

export function beingDeleted(finalizers: readonly string[]): string {
  return `is being deleted${finalizers.length > 0 ? `, and waits for ${finalizers.join(", ")}` : ""}`;
}

/** What forbids any decision about the object. */
export function obstacle({ cluster }: Draft, { key, object, live, entry }: Subject): Pending | undefined {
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
    return { state: "faulty", code: object.withheld.code, predicate: `is not applied: ${object.withheld.why}` };
  if (cluster.foreignUnreadable !== undefined && live && live.uid !== entry?.uid) {
    return { state: "faulty", code: "Unreadable", predicate: `is not adopted: ${cluster.foreignUnreadable}` };
  }
  return live?.terminating && { state: "waiting", code: "Terminating", predicate: beingDeleted(live.terminating) };
}

export function behindWave(hold: WaveHold): Pending {
  const state = hold.state === "held" ? "resting" : "later";
  return { state, code: "EarlierWave", predicate: `waits: ${describeWaveHold(hold)}` };
}

function behind(label: string, { state }: Pending): Pending {
  const predicate = `waits for ${label}`;
  if (state === "later" || state === "resting") return { state, code: "EarlierWave", predicate };
  return { state: state === "faulty" || state === "held" ? "held" : "queued", code: "NeedsObject", predicate };
}

/** What has to come first. `head` is the object of the earliest stage that is being applied. */
export function precondition(
  { cluster }: Draft,
  { object, needs, follows, definition, stage }: Subject,
  earlier: Earlier,
  head: Listed | undefined,
): Pending | undefined {
  const moving = follows.filter(({ key }) => ["applying", "queued"].includes(earlier.get(key)?.state ?? ""));
  for (const need of [...needs, ...moving]) {
    const pending = earlier.get(need.key);
    if (pending) return behind(describeObject(need.object), pending);
  }
  if (own(cluster.kinds, kindKey(object)) === "Missing") {
    if (!definition) {
      return {
        state: "unserved",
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

/** Waits for a rival that is about to give the value up. With one that is not, the server's refusal says the rest. */
export function behindRival(
  draft: Draft,
  { key, value }: Rival,
  declared: boolean,
  earlier: Earlier,
): Pending | undefined {
  const label = `${describeKey(key)} to give up ${value}`;
  const pending = earlier.get(key);
  if (declared) return pending && behind(label, pending);
  const [entry, live] = [own(draft.stored.objects, key), own(draft.cluster.live, key)];
  if (!entry || !live || live.uid !== entry.uid || (entry.removal?.verdict ?? "allowed") !== "allowed")
    return undefined;
  const stuck = draft.failureOf(deleteAction(key, inventoryName(key, entry), live.uid))?.refused;
  if (stuck || whyNothingGoes(draft) !== undefined) return undefined;
  draft.inTheWay.add(key);
  return { state: "queued", code: "NeedsObject", predicate: `waits for ${label}` };
}
