import type { Action } from "../../api/action.ts";
import type { Desired } from "../../api/desired.ts";
import { type Diagnostic, type Origin, placeOf } from "../../api/diagnostic.ts";
import { append } from "../../api/groups.ts";
import {
  changedPart,
  EMPTY_INVENTORY,
  type Inventory,
  type InventoryEntry,
  type InventoryObject,
} from "../../api/inventory.ts";
import { extend, own } from "../../api/json.ts";
import type { Named } from "../../api/names.ts";
import {
  describeObject,
  nameOf,
  type ObjectName,
  type ObjectReport,
  type ObservedObject,
  type ObservedObjects,
} from "../../api/objects.ts";
import type { AttemptResult, Observed } from "../../api/observed.ts";
import type { Drift, Wait } from "../../api/plan.ts";
import type { ObjectDiagnosticCode, ObjectWaitCode } from "./codes.ts";
import type { ObjectContext, WaveHold, WorkloadFacts } from "./context.ts";

/** One round's plan while it is put together, with the inventory as it will be written. */
export class Draft {
  readonly cluster: ObservedObjects;
  readonly stored: Inventory;
  readonly objects = new Map<string, InventoryObject>();
  readonly workloads = new Map<string, InventoryEntry>();
  readonly actions: Action[] = [];
  readonly reports: ObjectReport[] = [];
  readonly waits: (Wait & { readonly code: ObjectWaitCode })[] = [];
  readonly drift: Drift[] = [];
  readonly diagnostics: (Diagnostic & { readonly code: ObjectDiagnosticCode })[] = [];
  readonly pending = new Map<string, string>();
  readonly onHold = new Set<string>();
  readonly awaitConsent: Named[] = [];
  readonly behindWave = new Map<string, WaveHold>();
  /** The `objectKey`s of the undeclared objects that have to go before a declared one can come. */
  readonly inTheWay = new Set<string>();
  moving = false;
  wakeAt?: number;
  private readonly facts: ReadonlyMap<string, WorkloadFacts>;
  private readonly owners = new Map<string, WorkloadFacts[]>();
  /** Why pruning has to wait: the first thing that is declared and not in place. */
  unfinished?: string;

  constructor(
    readonly desired: Desired,
    readonly observed: Observed,
    readonly context: ObjectContext,
  ) {
    this.cluster = observed.objects;
    this.stored = observed.objects.inventory ?? EMPTY_INVENTORY;
    this.facts = new Map(context.workloads.map((facts) => [facts.key, facts]));
    for (const facts of context.workloads) {
      const { needed = [], optional = [] } = facts.belongings ?? {};
      for (const key of new Set([...needed, ...optional])) append(this.owners, key, facts);
    }
  }

  /** The Workloads to which the object with this `objectKey` belongs. */
  ownersOf(key: string): readonly WorkloadFacts[] {
    return this.owners.get(key) ?? [];
  }

  /** The suspended Workload that keeps the object as it is. A class outside any namespace is everybody's. */
  suspenderOf(key: string, { namespace }: Named): WorkloadFacts | undefined {
    return namespace === "" ? undefined : this.ownersOf(key).find(({ suspended }) => suspended);
  }

  factsOf(workload: string): WorkloadFacts | undefined {
    return this.facts.get(workload);
  }

  wakeBy(time: number | undefined): void {
    if (time !== undefined) this.wakeAt = Math.min(time, this.wakeAt ?? time);
  }

  /** The entry with a note that the source has changed, in the round in which it does. */
  noteRebinding<Entry extends InventoryEntry>(entry: Entry): Entry {
    const rebound = changedPart(this.stored.binding, this.desired.policy.binding);
    return rebound ? { ...entry, rebound } : entry;
  }

  /** How the last attempt at this very action failed. */
  failureOf({ key, token }: Pick<Action, "key" | "token">): AttemptResult | undefined {
    const attempt = own(this.observed.attempts, key);
    return attempt?.token === token && attempt.result?.ok === false ? attempt.result : undefined;
  }

  /** `moves` is false where something else says whether waiting is of use. */
  report(object: ObjectName, phase: ObjectReport["phase"], message?: string, moves = true): void {
    this.moving ||= moves && phase === "Progressing";
    this.reports.push(extend(nameOf(object), { phase, ...(message === undefined ? {} : { message }) }));
  }

  /** Says why an object is not as it should be. `predicate` follows its name. */
  wait(object: ObjectName, kind: Wait["kind"], code: ObjectWaitCode, predicate: string): void {
    this.waits.push({ code, kind, message: `${describeObject(object)} ${predicate}` });
    this.report(object, kind === "blocked" ? "Stalled" : kind === "hold" ? "Converged" : "Progressing", predicate);
  }

  diagnose(origin: Origin, severity: Diagnostic["severity"], code: ObjectDiagnosticCode, message: string): void {
    this.diagnostics.push({ ...placeOf(origin), severity, code, message });
  }
}

/** The entry with what the cluster shows of its last apply. */
export function confirmed(entry: InventoryObject, live: ObservedObject | undefined): InventoryObject {
  if (!live || entry.intent === undefined) return entry;
  if (live.applied === entry.intent) {
    const { intent, adopting: _adopting, ...rest } = entry;
    return extend(rest, { uid: live.uid, applied: intent });
  }
  // pawl was stopped after it created the object, and before it could note the UID.
  return live.managed && !entry.adopting && entry.uid !== live.uid ? { ...entry, uid: live.uid } : entry;
}
