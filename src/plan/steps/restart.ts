import type { Step } from "../../api/action.ts";
import { extend } from "../../api/json.ts";
import type { Restart } from "../../api/record.ts";
import { advance } from "../effects/hooks.ts";
import { instanceStep, moveStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { isHalted, isRestartPending, isResting, livePodOf, otherRequester } from "../facts/facts.ts";
import { isAvailable, isParked, isSurelyFaulty, isUp } from "../facts/health.ts";
import { firstToGo } from "../gate/order.ts";
import type { Host, Replacement } from "../hosts/host.ts";
import type { Instance } from "../record/draft.ts";
import { assign, isStarted, isStaying, setRestart } from "../record/life.ts";
import { changesPod, isInPlace, type Move, needsTrial, type Rollout, takesMoves } from "../rollout/moves.ts";
import { Gate } from "./ask-gate.ts";
import { beginMove } from "./upgrade.ts";

/** An instance that is due for a new Pod: for a move that takes one, because its Pod is stale, or both. */
interface Due {
  readonly subject: Instance;
  readonly move?: Move;
}

/** The steps of the instances that have no Pod to replace, and so move when their host is written. */
export type PodlessMoves = Map<Instance, Step>;

/** Replaces Pods: at once where they are down, and else one at a time. */
export function restartOutdated(work: Work, host: Host, rollout: Rollout): PodlessMoves {
  const idle =
    rollout.moves.size === 0 && !work.record.instances.some((one) => one.restart ?? one.stale ?? one.switchover);
  return idle ? new Map() : new Restarts(work, host, rollout).run();
}

class Restarts {
  private readonly gate: Gate;
  private readonly podless: PodlessMoves = new Map();

  constructor(
    private readonly work: Work,
    private readonly host: Host,
    private readonly rollout: Rollout,
  ) {
    this.gate = new Gate(work, rollout);
  }

  run(): PodlessMoves {
    const { work } = this;
    const { instances } = work.record;
    for (const instance of instances) if (instance.restart) this.follow(instance, instance.restart);
    this.heal(instances.filter((one) => !isUp(work, one)).reverse());
    const due = new Map<Instance, Due>();
    for (const instance of instances) {
      const one = isUp(work, instance) ? this.dueOf(instance) : undefined;
      if (one) due.set(instance, one);
      else if (!instance.exit) instance.switchover &&= undefined;
    }
    if (isHalted(work)) return this.podless;
    for (const [subject, one] of due) {
      if (!subject.stale?.force) continue;
      if (this.gate.allows({ disruption: "force", subject })) this.takeDown(one, "delete");
      due.delete(subject);
    }
    const subject = this.nextOf([...due.keys()]);
    const next = subject && due.get(subject);
    if (next) this.restart(next);
    return this.podless;
  }

  private dueOf(subject: Instance): Due | undefined {
    const { work, gate } = this;
    if (!takesMoves(work, subject) || !isStarted(subject)) return undefined;
    const planned = this.rollout.moves.get(subject);
    // A Pod that goes anyway takes a change in place along.
    const carried =
      planned &&
      ((subject.stale && planned.approach.method === "Direct") ||
        (!needsTrial(work, planned) && !isInPlace(work, planned)));
    const move = carried && gate.allowsMove(planned) ? planned : undefined;
    if (!move && !(subject.stale && livePodOf(work, subject))) return undefined;
    return subject.stale?.force || gate.allows({ disruption: "replace", subject, move })
      ? { subject, move }
      : undefined;
  }

  /** The restart that has begun goes on, unless another instance has turned faulty. */
  private nextOf(due: readonly Instance[]): Instance | undefined {
    const { work } = this;
    const begun = due.find((one) => isRestartPending(work, one)) ?? due.find(({ switchover }) => switchover);
    if (begun && !due.some((one) => one !== begun && isSurelyFaulty(work, one))) return begun;
    // Roles are not asked for while the gate is shut whoever is next.
    const restarting = work.record.instances.find((one) => one.restart && !due.includes(one));
    const shut = restarting && !isParked(work, restarting) && due.every((one) => isAvailable(work, one));
    if (shut || otherRequester(work, work.record.pause?.requesters)) return due.at(-1);
    return work.out.note(firstToGo(work, due, "the rollout")).first;
  }

  /** Sees a recorded restart to its end, or calls it off. */
  private follow(instance: Instance, restart: Restart): void {
    const { work } = this;
    const [pod, due, up] = [livePodOf(work, instance), this.dueOf(instance), isUp(work, instance)];
    if (pod && restart.podUid === pod.uid) {
      const isRival = (one: Instance): boolean =>
        one !== instance && isStarted(one) && isStaying(one) && isSurelyFaulty(work, one);
      const calledOff =
        up &&
        !instance.stale?.force &&
        (!restart.before || restart.after || this.gate.facts.census.missed.some(isRival));
      if (due && !calledOff) return;
      if (due) instance.calledOff = pod.uid;
      // The Pod stays for now, so its StatefulSet goes back: an eviction must not carry the revision past the gate.
      assign(instance, pod.revision);
    }
    if (isHalted(work) && !restart.before) setRestart(instance, undefined);
    if (!up || isHalted(work)) return;
    const after = restart.before && advance(work, "afterRestart", instance, restart.after ?? { since: work.now });
    // A leaver's `afterJoin` does not run, so one that has not joined is as far back as it will come.
    const isBack = isAvailable(work, instance) || (instance.state === "leaving" && instance.membership !== "joined");
    const finished = (!after || after.done) && (restart.podUid === pod?.uid || isBack);
    setRestart(instance, finished ? undefined : { ...restart, after: work.workload.hooks.afterRestart && after });
  }

  private heal(down: readonly Instance[]): void {
    const { work } = this;
    // If all are down, they go together: there is nothing left to protect.
    const anyUp = work.record.instances.some((one) => one.state === "active" && isStarted(one) && isUp(work, one));
    const healed = new Map<string | undefined, Instance>();
    // One that has never worked has nothing to lose, so it tries the revision for the others.
    const hasWorked = (one: Instance): number => Number(one.readyRevision === one.revision);
    for (const subject of down.toSorted((a, b) => hasWorked(a) - hasWorked(b))) {
      const due = this.dueOf(subject);
      const move = due?.move;
      const alongside = healed.get(move?.target.revision);
      if (!due || !this.gate.allows({ disruption: subject.stale?.force ? "force" : "heal", subject, move, alongside }))
        continue;
      const [resting, direct] = [isResting(work, subject), move?.approach.method === "Direct"];
      if (move && !livePodOf(work, subject) && (!direct || changesPod(move)))
        this.podless.set(subject, moveStep(work, resting || direct ? "Update" : "Replace", move));
      if (move && resting) this.assignTarget(move);
      else this.takeDown(due, "deleteIfDown");
      if (move && anyUp && !alongside && !isParked(work, subject)) healed.set(move.target.revision, subject);
    }
  }

  private restart(due: Due): void {
    const { work } = this;
    const { subject, move } = due;
    const podUid = livePodOf(work, subject)?.uid ?? "";
    const begun = isRestartPending(work, subject) ? subject.restart : undefined;
    // One that was called off first ends its maintenance mode.
    if (begun?.after || !this.gate.allows({ disruption: begun ? "finishRestart" : "restart", subject, move })) return;
    subject.switchover &&= undefined;
    const before = advance(work, "beforeRestart", subject, begun?.before ?? { since: work.now });
    setRestart(subject, { podUid, before });
    if (move) beginMove(work, this.rollout, move);
    if (before.done) this.takeDown(due, "evict");
  }

  private assignTarget(move: Move): void {
    beginMove(this.work, this.rollout, move);
    assign(move.instance, move.target.revision);
  }

  private takeDown({ subject, move }: Due, how: Replacement): void {
    const { work } = this;
    const [pod, { stale }] = [livePodOf(work, subject), subject];
    setRestart(subject, { podUid: pod?.uid ?? "", before: subject.restart?.before });
    if (move) this.assignTarget(move);
    if (!pod) return;
    const cause = move && !(stale && move.approach.method === "Direct") ? move : undefined;
    const step = cause
      ? moveStep(work, "Replace", cause)
      : instanceStep(work, "Replace", subject.name, stale?.reason ?? "");
    const [operation, drift] = [stale?.operation ?? step.operation, cause ? undefined : stale?.drift];
    this.host.replacePod(subject, pod, how, extend(step, { operation, drift }));
  }
}
