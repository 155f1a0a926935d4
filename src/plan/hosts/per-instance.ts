import type { Step } from "../../api/action.ts";
import { digest, own, sameJson } from "../../api/json.ts";
import { podName } from "../../api/names.ts";
import type { ObservedPart, ObservedPod, ObservedSet, Stamp, Start } from "../../api/observed.ts";
import { driftStep, haltStep, instanceStep } from "../effects/steps.ts";
import { diagnose, noteDrift, type Work, write } from "../effects/work.ts";
import { TERMINATING } from "../facts/condition.ts";
import { blueprintOf, isHalted, type Known, livePodOf, podOf, poolOf, setOf, spreadOf } from "../facts/facts.ts";
import { bounded, MAX_PEERS_BYTES, peersOf } from "../facts/variables.ts";
import { hindrance, trouble, waitBecause } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { isMember, isStarted, setResize, stop } from "../record/life.ts";
import { deleteBudget, provideBudget } from "./budget.ts";
import { provideClaims } from "./claims.ts";
import { hasCopies, provideCopies } from "./copies.ts";
import type { Host, Replacement } from "./host.ts";
import { endPod } from "./pods.ts";

/** Each instance is a one-replica `OnDelete` StatefulSet of its own, with a Service and claims that pawl makes. */
export class PerInstanceHost implements Host {
  /** With a StatefulSet each, no ordinal waits for another. */
  readonly eligible = { toStart: () => undefined, toLeave: () => undefined, toMove: () => undefined };

  private peers: string | undefined;
  private readonly sharings = new Map<string, number>();

  constructor(private readonly work: Work) {}

  isPrepared(instance: Instance): boolean {
    const set = setOf(this.work, instance);
    if (!set || set.terminating || !this.isAsWanted(instance, set)) return false;
    const unseen = hindrance("Starting", "the StatefulSet controller has not seen its change", "transit");
    if (!set.settled) this.work.out.say(waitBecause(instance, unseen));
    return set.settled;
  }

  replacePod(instance: Instance, pod: ObservedPod, how: Replacement, step: Step): void {
    // Until the controller has seen the new template, the Pod would come back on the old one.
    if (this.isPrepared(instance)) endPod(this.work, instance, pod, how, step);
  }

  dismantle({ name }: Instance, step: () => Step): boolean {
    return dismantle(this.work, name, step);
  }

  isDismantled({ name }: Instance): boolean {
    return isDismantled(this.work, name);
  }

  provideShared(): void {
    provideCopies(this.work);
    provideBudget(this.work);
  }

  provide(instance: Instance, moveStep: Step | undefined, createStep: () => Step): void {
    const { work } = this;
    const { name } = instance;
    const [set, pod, blueprint] = [setOf(work, instance), podOf(work, instance), blueprintOf(work, instance.revision)];
    if (work.seen.taken.length > 0 && isTaken(work, instance)) return;
    provideService(work, instance);
    if (set?.drift?.length) noteDrift(work, "StatefulSet", name, "edited", set.drift);
    if (pod?.drift?.length) noteDrift(work, "Pod", podName(name), "edited", pod.drift);
    const unusable = blueprint && !provideClaims(work, instance, blueprint);
    if ((set ?? pod)?.terminating) work.out.say(trouble(instance, TERMINATING));
    if ((set ?? pod)?.terminating || (!set && isLeftMissing(work, instance, "StatefulSet"))) return;

    const replicas = isHalted(work) ? 0 : 1;
    let rescaling: Step | undefined;
    if (set && set.replicas !== replicas) {
      if (set.scaledBy !== undefined)
        noteDrift(work, "StatefulSet", name, "scaled", [{ field: "spec.replicas", manager: set.scaledBy }]);
      const drifted = set.scaledBy !== undefined && !instance.waking;
      if (drifted && work.policy.drift === "report") return;
      rescaling = drifted ? driftStep(work, name, "its StatefulSet was scaled") : haltStep(work, instance);
      if (replicas === 0 || !blueprint) {
        write(work, `scale ${name}`, { type: "ScaleSet", instance: name, uid: set.uid, replicas }, { step: rescaling });
        return;
      }
    }
    if (!blueprint || (set && !rescaling && this.isAsWanted(instance, set)) || !hasCopies(work, blueprint)) return;
    if (unusable && (!set?.replicas || set.stamp.revision !== instance.revision)) return;
    const [stamp, start] = [this.stampFor(instance, set), this.startFor(instance, set)];
    const repair = set && needsRepair(work, set) ? driftStep(work, name, "its StatefulSet was edited") : undefined;
    const step = set ? (rescaling ?? moveStep ?? repair) : createStep();
    const change = { type: "ApplySet", instance: name, stamp, start, blueprint, replicas } as const;
    write(work, `apply StatefulSet ${name}`, change, { step, token: digest([stamp, replicas]) });
  }

  private isAsWanted(instance: Instance, set: ObservedSet): boolean {
    if (!blueprintOf(this.work, instance.revision)) return true;
    const same = sameJson(set.stamp, this.stampFor(instance, set)) && sameJson(set.start, this.startFor(instance, set));
    return same && !needsRepair(this.work, set);
  }

  private stampFor(instance: Instance, set: ObservedSet | undefined): Stamp {
    const { ordinal, pool, spread, node, daemon, revision = "" } = instance;
    const placement = instance.state === "active" ? poolOf(this.work, instance)?.placement : undefined;
    // One that is leaving stays where it is, whatever has become of its pool and spread.
    let { nodeSelector, onePerNode, lifts } = set?.stamp ?? {};
    if (placement) {
      nodeSelector = daemon ? undefined : spreadOf(this.work, instance)?.nodeSelector;
      onePerNode = placement.onePerNode || undefined;
      lifts = this.timesShared(pool, placement.onePerNode) || undefined;
    }
    return {
      ordinal,
      pool,
      naming: this.work.record.naming,
      revision,
      spread,
      nodeSelector,
      node,
      daemon,
      onePerNode,
      lifts,
    };
  }

  /** How often the pool's `onePerNode` has been turned off, this time included. */
  private timesShared(pool: string, onePerNode: boolean): number {
    const count = (most: number, { stamp }: ObservedSet): number =>
      stamp.pool === pool
        ? Math.max(most, (stamp.lifts ?? 0) + Number(stamp.onePerNode === true && !onePerNode))
        : most;
    const times = this.sharings.get(pool) ?? Object.values(this.work.seen.sets).reduce(count, 0);
    this.sharings.set(pool, times);
    return times;
  }

  /** The start variables are renewed only when pawl is about to start a Pod. */
  private startFor(instance: Instance, set: ObservedSet | undefined): Start {
    const { work } = this;
    const restarting = instance.restart?.podUid === (livePodOf(work, instance)?.uid ?? "");
    if (set && !restarting && (set.replicas > 0 || isHalted(work))) return set.start;
    // All members have the same list, and making it for each would take time by the square.
    if (isMember(instance)) this.peers ??= peersOf(work, instance);
    const peers = (isMember(instance) && this.peers) || peersOf(work, instance);
    if (peers.length > MAX_PEERS_BYTES) {
      const message = `PAWL_PEERS of ${work.id.name} would pass ${MAX_PEERS_BYTES} bytes, so it is left empty`;
      diagnose(work, "warning", "TooManyPeers", message, "/spec/peerFormat");
    }
    return { peers: bounded(peers), bootstrap: instance.bootstrap, replaces: instance.replaces };
  }
}

function needsRepair({ policy }: Known, part: ObservedPart): boolean {
  return policy.drift === "correct" && (part.drift?.length ?? 0) > 0;
}

/** Whether something that should exist was deleted by someone else, and is to be left so. */
function isLeftMissing(work: Work, instance: Instance, kind: string): boolean {
  if (instance.creating || work.seen.record?.deleted || instance.waking) return false;
  noteDrift(work, kind, instance.name, "deleted");
  return work.policy.drift === "report";
}

function isTaken({ seen, out, id }: Work, { name }: Instance): boolean {
  const taken = [`StatefulSet/${name}`, `Service/${name}`, `Pod/${podName(name)}`].find((key) =>
    seen.taken.includes(key),
  );
  if (taken)
    out.wait(
      "blocked",
      "NameTaken",
      `${name} cannot start: ${taken.replace("/", " ")} exists and is not part of ${id.name}`,
      name,
    );
  return taken !== undefined;
}

function provideService(work: Work, instance: Instance): void {
  const { name } = instance;
  const service = own(work.seen.services, name);
  if (service?.drift?.length) noteDrift(work, "Service", name, "edited", service.drift);
  if (service?.terminating) work.out.wait("transit", "Terminating", `Service ${name} is terminating`, name);
  else if (service ? needsRepair(work, service) : !isLeftMissing(work, instance, "Service"))
    write(work, `apply Service ${name}`, { type: "ApplyService", instance: name }, { token: name });
}

export function dismantleAll(work: Work<Known>): boolean {
  const { record, seen, id } = work;
  for (const instance of record.instances) {
    if (!isStarted(instance)) continue;
    stop(instance);
    setResize(instance, undefined);
    instance.stale = undefined;
  }
  const names = new Set([seen.sets, seen.pods, seen.services].flatMap((parts) => Object.keys(parts)));
  const gone = [...names].sort().map((name) => {
    const step = instanceStep(work, "Delete", name, `${id.name} is no longer declared`);
    return dismantle(work, name, () => ({ ...step, destructive: "object" }));
  });
  deleteBudget(work);
  return !gone.includes(false);
}

/** Removes an instance's StatefulSet, Pod and Service. True once they are gone. */
function dismantle(work: Work<Known>, instance: string, step: () => Step): boolean {
  const subject = { name: instance };
  const [set, pod, service] = [setOf(work, subject), podOf(work, subject), own(work.seen.services, instance)];
  // The StatefulSet goes after its Pod, so that a new one of the same name can never run beside the old Pod.
  if (set && !set.terminating && set.replicas > 0) {
    write(work, `stop ${instance}`, { type: "ScaleSet", instance, uid: set.uid, replicas: 0 }, { step: step() });
  } else if (pod && !set && !pod.terminating) {
    write(work, `delete the Pod of ${instance}`, { type: "DeletePod", instance, uid: pod.uid });
  } else if (pod || set?.terminating || set?.settled === false) {
    work.out.say(trouble(subject, TERMINATING));
  } else {
    if (set) write(work, `delete ${instance}`, { type: "DeleteSet", instance, uid: set.uid });
    if (service && !service.terminating)
      write(work, `delete Service ${instance}`, { type: "DeleteService", instance, uid: service.uid });
  }
  return isDismantled(work, instance);
}

function isDismantled({ seen }: Known, name: string): boolean {
  const service = own(seen.services, name);
  return !own(seen.sets, name) && !own(seen.pods, name) && (!service || service.terminating === true);
}
