import type { Step } from "../../../api/action.ts";
import { volumeName, volumeSize } from "../../../api/bodies/volumes.ts";
import { digest, own, sameJson } from "../../../api/json.ts";
import { claimName, UNNAMED_POOL } from "../../../api/names.ts";
import type { DeclaredObject } from "../../../api/objects.ts";
import type { ObservedPod, ObservedWorkload } from "../../../api/observed.ts";
import { gateHolder, HELD, hashOf, type ObservedStatefulSet, specOf } from "../../../api/stateful-set.ts";
import { driftStep, haltStep, statefulSetStep } from "../../effects/steps.ts";
import { diagnose, noteDrift, type Work, write } from "../../effects/work.ts";
import { markedBudget } from "../../facts/budget.ts";
import { isUp, TERMINATING } from "../../facts/condition.ts";
import { goesAtOnce } from "../../facts/exits.ts";
import { claimFor, isHalted, isRestartPending, livePodOf, poolOf } from "../../facts/facts.ts";
import { trouble } from "../../facts/waits.ts";
import { holdOnWholeRollout } from "../../gate/revision.ts";
import type { Instance } from "../../record/draft.ts";
import { isAway, isStarted } from "../../record/life.ts";

import { deleteBudget, provideBudget } from "../budget.ts";
import { growClaim } from "../claims.ts";
import type { Host, Replacement } from "../host.ts";
import { endPod } from "../pods.ts";
import { overridden } from "./manifest.ts";
import { BY_ORDINAL } from "./order.ts";
import { type Seat, steer } from "./partition.ts";
import { warnOfRelease } from "./refusals.ts";
import { fixedIn, renewalFor } from "./renewal.ts";

interface Release {
  readonly pod: ObservedPod;
  readonly how: Replacement;
  readonly step: Step;
}

/**
 * All instances are the Pods of one StatefulSet of the user's, which pawl steers by its partition and its replicas.
 * Those concern every instance at once, so each method notes what is wanted and `provideShared` writes it.
 */
export class SharedHost implements Host {
  readonly eligible = BY_ORDINAL;
  private readonly released = new Map<Instance, Release>();
  /** The step to tell if a change of replicas adds or takes the instance's Pod. */
  private readonly scaled = new Map<Instance, () => Step>();

  constructor(
    private readonly work: Work,
    private readonly set: ObservedStatefulSet,
    private readonly raw: ObservedWorkload,
    private readonly object: DeclaredObject | undefined,
  ) {}

  isPrepared(): boolean {
    return true;
  }

  replacePod(instance: Instance, pod: ObservedPod, how: Replacement, step: Step): void {
    this.released.set(instance, { pod, how, step });
  }

  provide(instance: Instance, _moveStep: Step | undefined, createStep: () => Step): void {
    const { work } = this;
    const { name } = instance;
    if (instance.creating && !isHalted(work)) this.scaled.set(instance, createStep);
    else
      this.scaled.set(instance, () =>
        instance.waking ? haltStep(work, instance) : driftStep(work, name, "its StatefulSet was scaled"),
      );
    for (const volume of poolOf(work, instance)?.volumes ?? []) {
      const claim = claimFor(work, volumeName(volume), instance);
      if (claim?.bound) growClaim(work, instance, claimName(volumeName(volume), name), claim, volumeSize(volume));
    }
    // The Pod of a member that has been wiped goes only now that `join` has run, since Kubernetes starts the next at once.
    const pod = own(this.raw.pods, name);
    if (!instance.creating || !pod || pod.terminating) return;
    const wiped =
      pod.hasRun && Object.values(this.raw.claims).some((claim) => claim.instance === name && claim.terminating);
    if (wiped || this.isSpent(instance)) endPod(work, instance, pod, "delete", { ...createStep(), action: "Replace" });
  }

  dismantle(instance: Instance, step: () => Step): boolean {
    const { work } = this;
    const pod = own(this.raw.pods, instance.name);
    if (this.keepsItsPlace(instance)) {
      const noted = work.record.statefulSet;
      if (pod && noted) work.record.statefulSet = { ...noted, spent: { ...noted.spent, [instance.name]: pod.uid } };
      return true;
    }
    this.scaled.set(instance, this.set.deletesClaims ? () => ({ ...step(), destructive: "data" }) : step);
    if (pod && !this.hasPlace(instance)) {
      work.out.say(trouble(instance, TERMINATING));
      if (!pod.terminating && this.waitsForLeaver()) endPod(work, instance, pod, "delete", undefined);
    }
    return this.isDismantled(instance);
  }

  /** Under `OrderedReady` Kubernetes ends no surplus Pod while a lower one is down. A leaver may stay down for good. */
  private waitsForLeaver(): boolean {
    const { work } = this;
    const down = work.record.instances.find((one) => this.hasPlace(one) && !isUp(work, one));
    return this.set.ordered && down?.state === "leaving" && goesAtOnce(work, down);
  }

  isDismantled(instance: Instance): boolean {
    const gone = !own(this.raw.pods, instance.name);
    return this.keepsItsPlace(instance) ? gone || this.isSpent(instance) : gone && !this.hasPlace(instance);
  }

  /**
   * One that is rebuilt, or has a higher ordinal beside it that stays, cannot be scaled away. Once its ordinal is wanted
   * again, a higher leaver stays too, until a new member has that ordinal.
   */
  private keepsItsPlace(instance: Instance): boolean {
    const { exit, ordinal } = instance;
    const wanted = ordinal - this.set.firstOrdinal < (poolOf(this.work, instance)?.replicas ?? 0);
    const stays = (one: Instance): boolean =>
      isStarted(one) && !one.exit?.cleared && (one.state === "active" || wanted);
    return exit?.to === "rebuilt" || this.work.record.instances.some((one) => one.ordinal > ordinal && stays(one));
  }

  private isSpent({ name }: Instance): boolean {
    return own(this.work.record.statefulSet?.spent, name) !== undefined;
  }

  private hasPlace({ ordinal }: Instance): boolean {
    return ordinal - this.set.firstOrdinal < this.set.replicas;
  }

  private wantedReplicas(): number {
    const { work, set } = this;
    if (work.form.cannotScale) return set.replicas;
    if (isHalted(work) || this.wouldStartHeldTemplate()) return 0;
    const last = work.record.instances.findLast((one) => {
      // One that left out of turn, and has come up again, goes in a step of its own.
      const waits = one.ordinal - set.firstOrdinal < set.replicas - 1 && isUp(work, one);
      if (one.state === "leaving" && one.exit?.cleared) return this.hasPlace(one) && (waits || !this.scaled.has(one));
      return isStarted(one) || (!isAway(one) && this.hasPlace(one));
    });
    const wanted = last ? last.ordinal - set.firstOrdinal + 1 : 0;
    // Until a new retention policy is applied, Kubernetes would delete claims that the commit says to keep.
    const keepsClaims = set.deletesClaims && this.object && !specOf(this.object.body).deletesClaims;
    return keepsClaims ? Math.max(wanted, set.replicas) : wanted;
  }

  /** With no Pod left, Kubernetes forgets the old template. A start would then take a held rollout to every Pod at once. */
  private wouldStartHeldTemplate(): boolean {
    const { work, set } = this;
    const isBehind = ({ waking, revision, state }: Instance): boolean =>
      waking === true && state === "active" && revision !== undefined && hashOf(revision) !== set.updateHash;
    if (set.replicas > 0 || !work.record.instances.some(isBehind)) return false;
    const message = `${work.id.name} is not started: every Pod would get the new template of StatefulSet ${set.name}, whose rollout is held; let the rollout go on, or revert the template`;
    work.out.wait("progress", "NotStarted", message);
    return true;
  }

  provideShared(): void {
    const { work, set } = this;
    const replicas = this.wantedReplicas();
    const byIndex = new Map(work.record.instances.map((one) => [one.ordinal - set.firstOrdinal, one]));
    const seats = Array.from({ length: replicas }, (_, index) => this.seatOf(byIndex.get(index)));
    const othersApply = !this.object || work.form.byHand !== undefined;
    const { partition, currentHash, returnTo } = steer(set, seats, work.record.statefulSet?.returnTo, othersApply);
    if (work.record.statefulSet) work.record.statefulSet = { ...work.record.statefulSet, returnTo };

    const change = {
      type: "SteerSet",
      uid: set.uid,
      generation: set.generation,
      replicas,
      partition,
      currentHash: currentHash === set.currentHash ? undefined : currentHash,
    } as const;
    const label = `StatefulSet ${set.name}`;
    const steps = this.scalingSteps(replicas);
    const isSteered = partition === set.partition && currentHash === set.currentHash;
    let lowers = false;
    for (const [instance, { pod, how, step }] of this.released) {
      const index = instance.ordinal - set.firstOrdinal;
      const byPartition = partition !== undefined && partition <= index && hashOf(pod.revision) !== set.updateHash;
      if (byPartition && (set.partition ?? 0) > index) {
        // Kubernetes then deletes the Pod with no eviction, so the budget is asked first.
        const evicts =
          how === "evict" ? { instance: instance.name, uid: pod.uid, budget: markedBudget(work) } : undefined;
        write(work, `${evicts ? "evict" : "replace"} ${instance.name}`, { ...change, evicts }, { step });
        lowers = true;
      } else if (isSteered) {
        endPod(work, instance, pod, how, byPartition && this.wasReleased(instance) ? undefined : step);
      }
    }
    const takeover = this.takeoverStep(partition);
    if (!lowers) {
      for (const step of steps) write(work, `scale ${label} for ${step.instance}`, change, { step });
      if (takeover || (steps.length === 0 && (!isSteered || replicas !== set.replicas || !this.isOurs())))
        write(work, `hold ${label}`, change, { step: takeover });
    }
    // Until then, a template that another tool applies would roll out with no gate.
    if (
      partition === 0 &&
      replicas > 0 &&
      seats.every(({ has }) => has === set.updateHash) &&
      work.out.waits.length === 0
    )
      work.out.wait("transit", "Starting", `${label} has yet to count its rollout as complete`);
    if (work.pendingObject) work.out.wait(work.objectWait, "ObjectPending", `the rollout waits: ${work.pendingObject}`);
    if (!this.object)
      diagnose(
        work,
        "notice",
        "ScalingNotGated",
        `${label} is not in the repository: pawl gates its rollouts, and not its scaling`,
        "/spec/statefulSet",
      );
    warnOfRelease(work, set, this.object);
    if (set.hasBudget) deleteBudget(work);
    else provideBudget(work, set.selector);
    if (!othersApply) this.renew(partition !== undefined && partition !== HELD);
  }

  private seatOf(instance: Instance | undefined): Seat {
    const pod =
      instance &&
      (isStarted(instance) && !instance.exit ? livePodOf(this.work, instance) : own(this.raw.pods, instance.name));
    return {
      has: pod && !pod.terminating ? hashOf(pod.revision) : undefined,
      wants: instance?.revision && hashOf(instance.revision),
      restarting: instance?.restart !== undefined,
      released: instance !== undefined && this.released.has(instance),
      askedAfresh: instance !== undefined && this.isAskedAfresh(instance),
    };
  }

  /** Clearing its way was a write, after which the gate asks the others again. That must not close the way. */
  private isAskedAfresh(instance: Instance): boolean {
    const { work, set } = this;
    return set.currentHash === set.updateHash && isRestartPending(work, instance) && work.out.kinds.has("asking");
  }

  private wasReleased({ name, revision, restart }: Instance): boolean {
    const stored = this.raw.record?.instances.find((one) => one.name === name);
    return stored?.revision === revision && stored?.restart?.podUid === restart?.podUid;
  }

  private scalingSteps(replicas: number): readonly Step[] {
    const { work, set } = this;
    const [low, high] = [Math.min(replicas, set.replicas), Math.max(replicas, set.replicas)];
    const steps = [...this.scaled].flatMap(([{ ordinal }, step]) =>
      ordinal - set.firstOrdinal >= low && ordinal - set.firstOrdinal < high ? step() : [],
    );
    if (set.scaledBy && this.object && this.isOurs() && set.replicas !== poolOf(work, { pool: UNNAMED_POOL })?.replicas)
      noteDrift(work, "StatefulSet", set.name, "scaled", [{ field: "spec.replicas", manager: set.scaledBy }]);
    return steps;
  }

  private isOurs(): boolean {
    return this.set.gatedBy === gateHolder(this.work.policy.source, this.work.id);
  }

  /** A hold that someone has lifted is put back whatever `--drift` says: without it there is no gate. */
  private takeoverStep(partition: number | undefined): Step | undefined {
    const { work, set } = this;
    const lifted = this.isOurs() && set.partitionSetBy !== undefined && set.partition !== partition;
    if (lifted)
      noteDrift(work, "StatefulSet", set.name, "edited", [
        { field: "spec.updateStrategy.rollingUpdate.partition", manager: set.partitionSetBy },
      ]);
    if (lifted)
      return {
        ...statefulSetStep(work, "Update", set.name, `its partition was changed by ${set.partitionSetBy}`),
        drift: true,
      };
    const reason = this.raw.record?.statefulSet
      ? "it is held again"
      : "its rollouts pass the gate from now on; nothing restarts";
    return this.isOurs() || set.replicas === 0 ? undefined : statefulSetStep(work, "Adopt", set.name, reason);
  }

  /** Deletes the StatefulSet without its Pods, once all else is done. It is then applied again like any object. */
  private renew(rolling: boolean): void {
    const { work, set } = this;
    const noted = work.record.statefulSet;
    const body = this.object && overridden(this.object.body, work.record.overrides);
    const cause = body && renewalFor(set, body);
    // Created again, it would forget the revision that the outdated Pods have.
    const current = Object.values(this.raw.pods).every(({ revision }) => revision === set.updateHash);
    const idle = !work.out.working && !work.pendingObject && work.out.waits.every(({ kind }) => kind === "hold");
    if (!cause || !noted || rolling || !current || !idle) return;
    // A Pod gets its DNS name as it is created, so a new Service is a rollout, and keeps to what holds one.
    const hold = body && specOf(body).service !== set.service ? holdOnWholeRollout(work) : undefined;
    if (hold && work.out.note(hold)) return;
    // What this plan records, such as the end of one instance's turn, may let the next plan begin something.
    if (!sameJson(work.record, work.seen.record)) return;
    // A webhook may edit the new StatefulSet as it did the old one, which must not go on for ever.
    const renewal = { of: digest(fixedIn(specOf(body))), uid: set.uid };
    if (noted.renewal?.of === renewal.of && noted.renewal.uid !== set.uid) return;
    work.record.statefulSet = { ...noted, renewal };
    const step = statefulSetStep(work, "Recreate", set.name, `${cause}; its Pods keep running`);
    write(work, `recreate StatefulSet ${set.name}`, { type: "OrphanSet", uid: set.uid }, { step });
  }
}
