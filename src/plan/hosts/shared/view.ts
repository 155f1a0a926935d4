import { comparedBody } from "../../../api/bodies/object-body.ts";
import type { Workload } from "../../../api/desired.ts";
import { own, stringMapAt } from "../../../api/json.ts";
import { Latest } from "../../../api/memo.ts";
import { UNNAMED_POOL } from "../../../api/names.ts";
import { type DeclaredObject, objectKey } from "../../../api/objects.ts";
import type { ObservedSet, ObservedWorkload } from "../../../api/observed.ts";
import type { ConfigVersion, Override, WorkloadRecord } from "../../../api/record.ts";
import { type ObservedStatefulSet, specOf, statefulSetKey, withSpec } from "../../../api/stateful-set.ts";
import type { Form, Goal, World } from "../../facts/facts.ts";
import { keptGate } from "../../facts/suspension.ts";
import { applyOverrides } from "../../goal/overrides.ts";
import { declaresReplicas } from "../../objects/change.ts";
import type { ObjectPlan } from "../../objects/context.ts";
import type { Draft } from "../../record/draft.ts";
import { assign, isAway, isStarted } from "../../record/life.ts";
import { fromSet } from "../../record/restore.ts";
import type { Hosting, Obstacle } from "../host.ts";
import { SharedHost } from "./host.ts";
import { overridden } from "./manifest.ts";
import { blueprintFor, podsOf, readConfigs, revisionFor } from "./pods.ts";
import { refusal, usableSet } from "./refusals.ts";
import { renewalFor } from "./renewal.ts";

const RESTARTS_ONLY = "the Pods of a StatefulSet change only by a restart";

/** Shows the user's StatefulSet to the engine as a Workload of one pool, in which each ordinal is an instance. */
export function sharedHosting(
  world: World,
  manifest: Workload,
  raw: ObservedWorkload,
  stored: WorkloadRecord | undefined,
  objects: ObjectPlan,
): Hosting | Obstacle {
  const key = statefulSetKey(manifest, manifest.statefulSet ?? "");
  const object = world.catalog.get(key);
  const set = usableSet(world, manifest, raw, object, objects);
  if (!("uid" in set)) return set;
  const read = readConfigs(world, manifest, set, stored, objects);
  if (!stored && read.pending)
    return { kind: read.wait, code: "ObjectPending", message: `${manifest.name} waits: ${read.pending}` };

  const byHand = keptGate(world.observed, manifest);
  const limits = limitsOf(world, set, object, objects, byHand !== undefined);
  if (manifest.stopped && limits.cannotStop)
    return refusal("CannotStop", `${manifest.name} cannot be stopped: ${limits.cannotStop}`, "/spec/stopped");
  // Its chart was rendered without an answer, on which the count may depend.
  const isGuess = object?.withheld?.code === "Unreadable";
  const scales = limits.cannotScale === undefined && !isGuess;
  const declared = byHand
    ? asDeclared(manifest, set, undefined, scales ? membersIn(stored) : set.replicas)
    : asDeclared(manifest, set, object, scales ? undefined : set.replicas);
  const pods = podsOf(raw, set, stored, read);
  const goal: Form["goal"] = (overrides) =>
    goalOf(
      declared,
      limits.cannotScale ? overrides.filter(({ target }) => target.field !== "replicas") : overrides,
      set,
      read.configs,
    );
  const movesByOrdinal =
    set.partition !== undefined && (stored?.statefulSet?.returnTo ?? set.currentHash) !== set.updateHash;
  const seen = { ...raw, pods: pods.shown, sets: setsOf(set, raw, pods.shown), claims: claimsIn(raw) };
  return {
    declared,
    seen,
    form: {
      goal,
      ...limits,
      byHand,
      baseName: set.name,
      takesOver: !set.gatedBy,
      restartsOnly: RESTARTS_ONLY,
      cannotRestore: "Kubernetes would make an empty claim for a Pod that it starts",
      claimLabels: stringMapAt(set.selector, "matchLabels"),
      deletesClaims: object && !byHand ? specOf(object.body).deletesClaims : set.deletesClaims,
      contiguous: true,
      startsInOrder: set.ordered,
      movesByOrdinal,
    },
    correct(record) {
      const before = stored?.statefulSet;
      const recreated = before !== undefined && before.uid !== set.uid;
      // A new StatefulSet takes its template for the current one, whatever its Pods run.
      const behind = recreated
        ? Object.values(raw.pods).find(({ revision }) => revision !== set.updateHash)
        : undefined;
      const returnTo = set.partition === undefined ? undefined : (before?.returnTo ?? behind?.revision);
      const { name, uid, service } = set;
      const isDue = object && renewalFor(set, overridden(object.body, record.overrides)) !== undefined;
      const renewal = isDue ? before?.renewal : undefined;
      record.statefulSet = {
        name,
        uid,
        service,
        configs: read.configs,
        pods: pods.noted,
        returnTo,
        renewal,
        spent: pods.spent,
      };
      record.revisions = { ...record.revisions, ...pods.blueprints };
      followScale(record, seen, limits.cannotScale === undefined);
      for (const instance of record.instances) {
        const pod = own(seen.pods, instance.name);
        // Kubernetes decides on which revision a lost Pod returns.
        if (pod && !pod.terminating && isStarted(instance) && instance.restart?.podUid !== pod.uid)
          assign(instance, pod.revision);
        // A Pod gets its DNS name as it is created.
        if (pod && recreated && before.service !== service)
          instance.stale ??= { podUid: pod.uid, reason: `its Service is ${service} now` };
        if (recreated && Object.keys(raw.pods).length === 0) instance.memberId = undefined;
      }
    },
    hostFor: (work) => new SharedHost(work, set, raw, object),
  };
}

/** What pawl may not do to this StatefulSet, each with the reason. */
function limitsOf(
  { observed, policy }: World,
  set: ObservedStatefulSet,
  object: DeclaredObject | undefined,
  { autoscaled }: ObjectPlan,
  byHand: boolean,
): Pick<Form, "cannotEdit" | "cannotScale" | "cannotStop"> {
  const label = `StatefulSet ${set.name}`;
  const cannotEdit = object ? undefined : `${label} is not in the repository, so another tool decides that`;
  let cannotScale = cannotEdit;
  if (
    object &&
    (!declaresReplicas(comparedBody(object.body)) ||
      autoscaled.has(objectKey(object)) ||
      own(observed.objects.live, objectKey(object))?.autoscaled)
  )
    cannotScale = `the manifest of ${label} leaves its replicas to others`;
  else if (object && set.scaledBy && set.gatedBy && policy.drift === "report")
    cannotScale = `${set.scaledBy} has scaled ${label}, and --drift=report leaves it so`;
  else if (object && set.scaledBy && byHand) cannotScale = `${set.scaledBy} has scaled ${label}, which is suspended`;
  const deletes = set.deletesClaims || (object && specOf(object.body).deletesClaims);
  return {
    cannotEdit,
    cannotScale,
    cannotStop:
      cannotScale ??
      (deletes
        ? `Kubernetes would delete the claims of ${label}, whose persistentVolumeClaimRetentionPolicy.whenScaled is Delete`
        : undefined),
  };
}

/** As many as it has, so that no scaling begins, and none that is under way is called back. */
function membersIn(record: WorkloadRecord | undefined): number {
  return record?.instances.filter(({ state }) => state === "active").length ?? 0;
}

const manifests = new Latest<Workload>();

/** `replicas` is given where the count is not the commit's. */
function asDeclared(
  manifest: Workload,
  set: ObservedStatefulSet,
  object: DeclaredObject | undefined,
  replicas: number | undefined,
): Workload {
  return manifests.get(manifest, [object ?? set, replicas], () => {
    const spec = object ? specOf(object.body) : set;
    const workload = withSpec(manifest, { ...spec, replicas: replicas ?? spec.replicas });
    return { ...workload, counts: replicas === undefined ? object?.counts : undefined };
  });
}

const goals = new Latest<Goal>();

/** The target is whatever template the StatefulSet has now: a declared one counts once it is applied. */
function goalOf(
  declared: Workload,
  overrides: readonly Override[],
  set: ObservedStatefulSet,
  configs: readonly ConfigVersion[],
): Goal {
  const changed = applyOverrides(declared, overrides);
  const blueprint = blueprintFor(set.template, configs);
  const [revision, first] = [revisionFor(set.updateHash, blueprint.configs), set.firstOrdinal];
  return goals.get(changed, [revision, set.template, first], () => {
    const pools = changed.pools.map((pool) => ({
      ...pool,
      ordinals: pool.replicas > 0 ? [{ first, last: first + pool.replicas - 1 }] : [],
    }));
    return {
      workload: { ...changed, pools },
      targets: new Map(pools.map((pool) => [pool.name, { pool, blueprint, revision }])),
    };
  });
}

/** Each ordinal below `replicas` has a place in the StatefulSet, and so has an instance that is stopped. */
function setsOf(
  set: ObservedStatefulSet,
  { record }: ObservedWorkload,
  pods: ObservedWorkload["pods"],
): ObservedWorkload["sets"] {
  const sets: Record<string, ObservedSet> = {};
  const add = (ordinal: number, replicas: number, otherwise: string): void => {
    const [name, { uid, problem }] = [`${set.name}-${ordinal}`, set];
    const stamp = {
      ordinal,
      pool: UNNAMED_POOL,
      naming: "Flat",
      revision: own(pods, name)?.revision ?? otherwise,
    } as const;
    const start = { peers: "", bootstrap: "existing" } as const;
    sets[name] = {
      uid,
      stamp,
      start,
      replicas,
      settled: true,
      createdAt: 0,
      problem: own(pods, name) ? undefined : problem,
    };
  };
  const recorded = new Map(record?.instances.map(({ ordinal, revision }) => [ordinal, revision]));
  for (const { ordinal, revision, creating, exit } of record?.instances ?? [])
    if (revision && !creating && !exit?.cleared) add(ordinal, 0, revision);
  for (let index = 0; index < set.replicas; index++)
    add(set.firstOrdinal + index, 1, recorded.get(set.firstOrdinal + index) ?? set.currentHash);
  return sets;
}

/** A claim that is being deleted is as good as gone: it goes with its Pod, and Kubernetes makes the next. */
function claimsIn({ claims }: ObservedWorkload): ObservedWorkload["claims"] {
  const lasting = Object.entries(claims).filter(
    ([, { instance, terminating }]) => instance !== undefined && !terminating,
  );
  return Object.fromEntries(lasting.map(([name, claim]) => [name, { ...claim, owner: "ours" }]));
}

/** Takes in the Pods that someone else has added. Where scaling is not pawl's, it also lets go of those that went. */
function followScale(record: Draft, { sets }: ObservedWorkload, scales: boolean): void {
  record.instances = record.instances.flatMap((instance) => {
    const set = own(sets, instance.name);
    if (!set?.replicas) return scales ? instance : [];
    const returned = scales
      ? isAway(instance) && instance.membership !== "left"
      : isAway(instance) || instance.state === "leaving";
    return returned ? fromSet(instance.name, set) : instance;
  });
  if (!record.instances.some(({ name, exit }) => exit && name === record.slot?.instance)) record.slot = undefined;
}
