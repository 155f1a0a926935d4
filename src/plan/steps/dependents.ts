import type { StepAction } from "../../api/action.ts";
import { keyOf } from "../../api/names.ts";
import type { Dependent, Drain } from "../../api/record.ts";
import { noteProgress } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { isMissed, isOut } from "../facts/condition.ts";
import type { Facts, Known } from "../facts/facts.ts";
import { asDependent, dependentId, scalableName } from "../facts/pauses.ts";
import { awaitsBeforeRollout, mayProveARepair } from "../gate/before-rollout.ts";
import { awaitedOpening } from "../gate/window.ts";
import { isStarted } from "../record/life.ts";
import { droppedData, type Move, type Rollout, withinCanary } from "../rollout/moves.ts";
import { isMidMove, keepStrategy } from "./upgrade.ts";

function setDrain(work: Work<Known>, drain: Drain | undefined): void {
  if (drain?.phase !== work.record.upgrade?.drain?.phase) noteProgress(work);
  work.record.upgrade = { held: [], ...work.record.upgrade, drain };
}

/** The requester's side of PauseAndDrain: asks for the pause, and ends it. Returns why the rollout has to wait for it. */
export function pauseDependents(work: Work, rollout: Rollout): string | undefined {
  const { record, workload } = work;
  const stored = record.upgrade?.drain;
  if (!stored && ![...rollout.moves.values()].some(isCareful)) return undefined;
  const open = [...rollout.moves.values()].filter(
    (move) => withinCanary(work, rollout, move) && !droppedData(work, move)?.refused,
  );
  // With nothing running, and with nothing that ever worked, there is no work in flight to lose.
  const inService = !workload.stopped && record.instances.some(({ readyRevision }) => readyRevision !== undefined);
  const failed = record.upgrade?.failedTrial?.revision;
  const remaining = open.filter(({ target }) => target.revision !== failed || workload.rollout.promote === failed);
  const careful = inService ? remaining.filter(isCareful) : [];
  // `beforeRollout` goes before the pause, but after a cure, and every move waits for the pause.
  const cures = remaining.some((move) => isOut(work, move.instance) && !awaitsBeforeRollout(work, move));
  const wanted =
    careful.some((move) => !awaitedOpening(work, move) && (cures || !awaitsBeforeRollout(work, move))) &&
    !workload.rollout.paused &&
    !work.pendingObject &&
    !work.behindWave;
  const continues = stored?.phase === "rolling" && !workload.stopped && (remaining.length > 0 || !isSettled(work));

  if (!wanted && !continues) {
    // Each new process has to confirm the fault that a pause was begun for, and must not call the pause off meanwhile.
    const stands = stored?.phase === "pausing" && work.seen.record?.declared === work.digest;
    if (!(stands && remaining.some((move) => mayProveARepair(work, move)))) resumeDependents(work);
    return inService && open.some(isCareful) ? "its dependents have not been paused" : undefined;
  }
  for (const { approach } of careful) keepStrategy(work, approach);
  const dependents = listDependents(work, stored);
  const rolling = stored?.phase === "rolling";
  const key = keyOf(work.id);
  const self = dependentId(asDependent(work.id));
  // Its own Pods come back unpaused as the rollout goes on, and that is as it should be.
  const undrained = dependents.find(
    (one) => !(rolling && dependentId(one) === self) && !work.pauses.isDrained(one, key),
  );
  const asked = stored !== undefined && stored.phase !== "resuming";
  setDrain(work, { phase: rolling || (asked && !undrained) ? "rolling" : "pausing", dependents });
  for (const dependent of dependents) {
    if (dependent.kind === "Workload" || !asked || work.pauses.scalerOf(dependent, key) !== key) continue;
    if (work.pauses.binds(dependent, key)) scale(work, dependent, 0, "Pause", `paused for the upgrade of ${key}`);
  }
  return undrained || !asked
    ? `${undrained ? dependentId(undrained) : "each dependent"} has to drain first`
    : undefined;
}

function isCareful({ approach }: Move): boolean {
  return approach.strategy === "PauseAndDrain";
}

function isSettled(facts: Facts): boolean {
  return !facts.record.instances.some(
    (one) => isMidMove(one) || (one.state === "active" && isStarted(one) && isMissed(facts, one)),
  );
}

/** Those recorded and those declared now, the far ends first. A Deployment stays listed until it has its replicas back. */
function listDependents(facts: Facts, stored: Drain | undefined): readonly Dependent[] {
  const key = keyOf(facts.id);
  const { pauses } = facts;
  const kept = (stored?.dependents ?? []).filter((one) => one.kind !== "Workload" || pauses.binds(one, key));
  const self = facts.workload.hooks.pause ? [asDependent(facts.id)] : [];
  const fresh = [...pauses.closure(key)]
    .reverse()
    .concat(self)
    .filter((one) => !kept.some((old) => dependentId(old) === dependentId(one)));
  const noted = fresh.flatMap((dependent): Dependent[] => {
    if (dependent.kind === "Workload" || pauses.isUnreadable(dependent)) return [dependent];
    const declaredReplicas = pauses.declaredReplicas(dependent);
    const live = pauses.scaleOf(dependent)?.replicas;
    // One that appears during the pause is created at zero, which is not what it is to get back.
    const had =
      live === undefined || (live === 0 && stored && stored.phase !== "resuming") ? (declaredReplicas ?? 1) : live;
    return [
      (live ? undefined : pauses.sharedEntry(dependent, key, false)) ?? {
        ...dependent,
        replicas: had,
        declaredReplicas,
      },
    ];
  });
  const unmeasured = (one: Dependent): boolean =>
    one.kind !== "Workload" && one.replicas === undefined && !pauses.isUnreadable(one);
  return [...kept.filter((one) => !unmeasured(one)), ...noted];
}

function scale(work: Work<Known>, dependent: Dependent, replicas: number, action: StepAction, reason: string): void {
  const live = work.pauses.scaleOf(dependent);
  if (!live || live.replicas === replicas || dependent.replicas === undefined) return;
  const { kind, namespace, name } = dependent;
  const failure = work.out.offer({
    key: `${keyOf(work.id)} scale ${dependentId(dependent)}`,
    token: `${live.uid} ${replicas}`,
    change: { type: "ScaleObject", object: scalableName(dependent), uid: live.uid, replicas },
    step: { action, kind, namespace, name, reason },
  });
  if (failure) work.out.wait("progress", "WriteFailing", `cannot scale ${dependentId(dependent)}: ${failure.output}`);
}

/** Withdraws the request. Workloads then resume by themselves; Deployments and StatefulSets are scaled back here. */
export function resumeDependents(work: Work<Known>): void {
  const { pauses, record, out } = work;
  const stored = record.upgrade?.drain;
  if (!stored) return;
  const key = keyOf(work.id);
  if (stored.phase !== "resuming") {
    setDrain(work, { ...stored, phase: "resuming" });
    return;
  }
  // Those that stay in the record: the Deployments and StatefulSets that do not have their replicas back yet.
  const left = stored.dependents.filter((dependent) => {
    if (dependent.kind === "Workload") return false;
    const id = dependentId(dependent);
    if (pauses.isUnreadable(dependent)) {
      out.wait("progress", "Unreadable", `resuming ${id} waits: it could not be read`);
      return true;
    }
    if (pauses.isRequested(dependent)) {
      // The other requester takes over once its own record knows the replicas.
      const handedOver = pauses.sharedEntry(dependent, key, true) !== undefined;
      if (!handedOver) out.wait("progress", "Paused", `${id} stays paused for another upgrade`);
      return !handedOver;
    }
    const declared = pauses.declaredReplicas(dependent);
    const replicas =
      declared !== undefined && declared !== dependent.declaredReplicas ? declared : (dependent.replicas ?? 0);
    if (replicas === 0 || pauses.scaleOf(dependent)?.replicas !== 0) return false;
    // It stays at zero while a Workload that it depends on is paused, or while another requester is to scale it up.
    const first = pauses.resumesBefore(dependent);
    if (first) out.wait("progress", "ResumeOrder", `${id} waits: ${first} resumes first`);
    else if (pauses.scalerOf(dependent, key) !== key) out.wait("progress", "ResumeOrder", `${id} is being resumed`);
    else scale(work, dependent, replicas, "Resume", `the upgrade of ${key} has ended`);
    return true;
  });
  setDrain(work, left.length > 0 ? { phase: "resuming", dependents: left } : undefined);
}
