import type { Policy, Pool, Spread, Workload } from "../../api/desired.ts";
import { append } from "../../api/groups.ts";
import type { SourcePart } from "../../api/inventory.ts";
import { extend, own, type StringMap } from "../../api/json.ts";
import { claimName, keyOf, type WorkloadId } from "../../api/names.ts";
import type {
  Observed,
  ObservedClaim,
  ObservedNode,
  ObservedPod,
  ObservedSet,
  ObservedWorkload,
  Suspension,
} from "../../api/observed.ts";
import type { Blueprint, ConfigVersion, Override, WorkloadRecord } from "../../api/record.ts";
import { asksFor } from "../goal/resources.ts";
import type { Catalog, Target } from "../goal/revision.ts";
import type { WaveHold } from "../objects/context.ts";
import type { Instance } from "../record/draft.ts";
import { isGoing } from "../record/life.ts";
import { resultFor, WRITES, writeKey } from "./attempt.ts";
import type { Pauses } from "./pauses.ts";
import type { Hindrance } from "./waits.ts";

/** What all Workloads of one plan share. */
export interface World {
  readonly observed: Observed;
  readonly now: number;
  readonly policy: Policy;
  readonly catalog: Catalog;
  readonly pauses: Pauses;
  readonly nodes: ReadonlyMap<string, ObservedNode> | undefined;
}

/** What is known of any Workload, whether or not it is still declared. */
export interface Known extends World {
  readonly id: WorkloadId;
  readonly seen: ObservedWorkload;
  /** The record as this plan has it so far. `seen.record` is the stored one. */
  readonly record: WorkloadRecord;
  /** Its own claims by instance. */
  readonly claims: ReadonlyMap<string, readonly NamedClaim[]>;
  readonly declared?: Workload;
}

export interface Goal {
  readonly workload: Workload;
  /** By pool. */
  readonly targets: ReadonlyMap<string, Target>;
}

/** What the host of a Workload can do. The texts are reasons, for people. */
export interface Form {
  /** What the Workload should become, given the Operations' overrides. */
  goal(overrides: readonly Override[]): Goal;
  /** What its instances are named after. */
  readonly baseName: string;
  /** Its instances run already, and have never been this Workload's. */
  readonly takesOver?: boolean;
  /** Its Pods have the lowest ordinals, with no gap. */
  readonly contiguous?: true;
  /** Kubernetes creates a Pod only once those with lower ordinals are Ready. */
  readonly startsInOrder?: boolean;
  /** A new revision reaches the highest ordinal first. */
  readonly movesByOrdinal?: boolean;
  /** Kubernetes deletes the claims of a Pod that is scaled away, whatever pawl would keep. */
  readonly deletesClaims?: boolean;
  /** Why no change is made in place. */
  readonly restartsOnly?: string;
  /** The suspension under which the live StatefulSet takes the place of the commit's. */
  readonly byHand?: Suspension;
  readonly cannotEdit?: string;
  readonly cannotScale?: string;
  readonly cannotStop?: string;
  /** Why volumes can be filled from a backup only while it is stopped. */
  readonly cannotRestore?: string;
  /** What Kubernetes would put on a claim that it made. */
  readonly claimLabels?: StringMap;
}

export interface Declared extends Known, Goal {
  readonly declared: Workload;
  readonly form: Form;
  /** The `manifestDigest` of the commit. */
  readonly digest: string;
  /** The declared Workload with the Operations' overrides. */
  readonly workload: Workload;
  /** The configuration that a Reload rule covers. */
  readonly reloadable: readonly ConfigVersion[];
  /** An object that the Pods refer to, and why it is not applied yet. */
  readonly pendingObject: string | undefined;
  /** How that is waited for. */
  readonly objectWait: "objects" | "hold";
  /** What an earlier wave has yet to finish. */
  readonly behindWave: WaveHold | undefined;
  /** The part of the source that has changed since the Workload was last as declared. */
  readonly rebound: SourcePart | undefined;
  /** The spreads that no node matches. */
  readonly emptySpreads: ReadonlySet<Spread>;
}

export interface Facts extends Declared {
  /** By name, of each instance that is up. */
  readonly conditions: ReadonlyMap<string, Condition>;
  /** The pools that the layout could not fill. */
  readonly shortfalls: readonly Shortfall[];
  /** Absent if it is in no group. */
  readonly siblings?: readonly Sibling[];
}

/** Another Workload of the same group. */
export interface Sibling {
  readonly id: WorkloadId;
  /** Its rollout goes ahead of this Workload's. */
  readonly goesFirst: boolean;
  /** Absent while pawl leaves it alone. All that is known of it then is `trouble`, a whole clause. */
  readonly facts?: Facts;
  readonly trouble?: Hindrance;
}

export type NamedClaim = ObservedClaim & { readonly name: string };

/**
 * How an instance stands. It is *up* while its Pod is Ready and not terminating, and *down* otherwise; no hook has a say
 * in that.
 *
 * - `available`: it is up, has joined, has been Ready for `minReadySeconds`, and passes `healthy`.
 * - `checking`: it is up, and it is too early to say more. An answer is outstanding, `minReadySeconds` has not passed, or
 *   a hook has failed for less than three seconds, or only because pawl could not reach the Pod.
 * - `starting`: it is down, and nothing shows a fault. It has no Pod yet, or one that is less than a minute old.
 * - `failed`: it is up and its hook keeps failing, or it is down for a reason that Kubernetes names, or its Pod is past
 *   its first minute and not Ready.
 * - `stopped`: it is down because the Workload is stopped, or someone has stopped it and `--drift=report` leaves it so.
 * - `parked`: it is down with no node to run on, and the others do not wait for it.
 */
export type Condition =
  | { readonly is: "available"; readonly why?: undefined; readonly inDoubt?: undefined }
  | {
      readonly is: "checking" | "starting" | "failed" | "stopped" | "parked";
      readonly why: Hindrance;
      /** A hook has only just begun to fail. In a few seconds the instance is either available or failed. */
      readonly inDoubt?: boolean;
    };

export interface Shortfall {
  readonly pool: string;
  readonly cause: "unknown" | "ordinals" | "nodes";
  readonly text: string;
}

/** Its instances ran under a record that is gone. */
export function isRecordLost({ seen, form }: Declared): boolean {
  return !seen.record && Object.keys(seen.sets).length > 0 && !form.takesOver;
}

type Subject = { readonly name: string };

export function podOf({ seen }: Known, { name }: Subject): ObservedPod | undefined {
  return own(seen.pods, name);
}

/** Its Pod, unless that is on its way out. */
export function livePodOf(known: Known, instance: Subject): ObservedPod | undefined {
  const pod = podOf(known, instance);
  return pod?.terminating ? undefined : pod;
}

/** Kubernetes gives it no Pod until the `lower` one is Ready. */
export function startsAfter(facts: Declared, one: Instance, lower: Instance): boolean {
  return facts.form.startsInOrder === true && one.ordinal > lower.ordinal && !livePodOf(facts, one);
}

export function setOf({ seen }: Known, { name }: Subject): ObservedSet | undefined {
  return own(seen.sets, name);
}

/** Kubernetes names a reason why it is not up, such as CrashLoopBackOff. A Pod that is only slow has none. */
export function isFailing(known: Known, instance: Subject): boolean {
  return (livePodOf(known, instance)?.problem ?? setOf(known, instance)?.problem) !== undefined;
}

export function claimsOf({ claims }: Known, { name }: Subject): readonly NamedClaim[] {
  return claims.get(name) ?? [];
}

export function claimFor({ seen }: Known, volume: string, { name }: Subject): ObservedClaim | undefined {
  return own(seen.claims, claimName(volume, name));
}

export function indexClaims(seen: ObservedWorkload): Known["claims"] {
  const claims = new Map<string, NamedClaim[]>();
  for (const name of Object.keys(seen.claims).sort()) {
    const claim = seen.claims[name];
    if (claim?.owner === "ours" && claim.instance !== undefined)
      append(claims, claim.instance, extend(claim, { name }));
  }
  return claims;
}

export function blueprintOf({ record }: Known, revision = ""): Blueprint | undefined {
  return own(record.revisions, revision);
}

export function poolOf({ targets }: Declared, { pool }: Pick<Instance, "pool">): Pool | undefined {
  return targets.get(pool)?.pool;
}

/** It cannot be called back, and the member that is to take its place can have no other ordinal than its own. */
export function blocksItsSuccessor(facts: Declared, instance: Instance): boolean {
  if (!facts.form.contiguous || instance.state !== "leaving" || isGoing(facts.record, instance)) return false;
  return poolOf(facts, instance)?.ordinals.some(({ last }) => instance.ordinal <= last) ?? false;
}

export function targetRevision({ targets }: Declared, { pool }: Instance): string | undefined {
  return targets.get(pool)?.revision;
}

export function spreadOf(facts: Declared, instance: Instance): Spread | undefined {
  return poolOf(facts, instance)?.placement.spreads.find(({ name }) => name === instance.spread);
}

export function instanceNamed({ record }: Known, name: string | undefined): Instance | undefined {
  return name === undefined ? undefined : record.instances.find((instance) => instance.name === name);
}

/** No Pod may run: the user stopped it, volumes are being restored, or it has no `pause` hook and is paused. */
export function isHalted({ workload, record: { pause, restores } }: Declared): boolean {
  return workload.stopped || restores !== undefined || (pause?.by === "stop" && pause.phase !== "resuming");
}

/** Another Workload for whose upgrade this one is asked to pause. */
export function otherRequester({ id }: Known, requesters: readonly string[] | undefined): string | undefined {
  return requesters?.find((key) => key !== keyOf(id));
}

export function deadlineMs({ workload }: Declared): number {
  return workload.rollout.progressDeadlineSeconds * 1000;
}

/** Why the claim cannot grow, if that is known. With a class that pawl cannot see, it tries, and the server decides. */
export function cannotExpand({ observed }: Known, claim: ObservedClaim): string | undefined {
  if (!claim.storageClass) return "it has no storage class";
  const found = observed.storageClasses?.find(({ name }) => name === claim.storageClass);
  return found && !found.expandable ? `storage class ${found.name} does not allow expansion` : undefined;
}

/** It is stopped, and has no Pod to replace. */
export function isResting(facts: Declared, instance: Instance): boolean {
  return Boolean(instance.waking) && (isHalted(facts) || setOf(facts, instance)?.replicas === 0);
}

/** Its restart is recorded, and the Pod that it is about is still there. */
export function isRestartPending(known: Known, instance: Instance): boolean {
  return instance.restart !== undefined && instance.restart.podUid === livePodOf(known, instance)?.uid;
}

/** A resize to its present target has begun, and has not been given up. */
export function isResizing(facts: Declared, instance: Instance): boolean {
  const { resize } = instance;
  return resize !== undefined && !resize.failed && resize.revision === targetRevision(facts, instance);
}

export function resizeToken({ resize }: Instance): string {
  return `${resize?.podUid} ${resize?.revision} ${resize?.since}`;
}

/** The server has taken the request for this size, though a webhook may have rounded it. */
export function wasResized(known: Known, instance: Instance, { revision, blueprint }: Target): boolean {
  const [pod, attempt] = [
    livePodOf(known, instance),
    own(known.observed.attempts, writeKey(known.id, WRITES.resize(instance.name))),
  ];
  const taken = instance.resize?.revision === revision && resultFor(attempt, resizeToken(instance))?.ok;
  return taken || (pod !== undefined && asksFor(pod, blueprint.template));
}
