import type { Operation, Workload } from "../api/desired.ts";
import { extend, own } from "../api/json.ts";
import { keyOf, type Named } from "../api/names.ts";
import { describeObject, NAMESPACE } from "../api/objects.ts";
import { absentWorkload, type ObservedWorkload, type Suspension } from "../api/observed.ts";
import type { OperationReport, Phase, WorkloadReport } from "../api/plan.ts";
import { Output } from "./effects/output.ts";
import { creationStep } from "./effects/steps.ts";
import { diagnose, type Work } from "./effects/work.ts";
import type { WaitCode } from "./facts/codes.ts";
import {
  type Declared,
  deadlineMs,
  type Facts,
  indexClaims,
  isHalted,
  type Known,
  podOf,
  type World,
} from "./facts/facts.ts";
import { assessHealth, healthOf, TERMINATING } from "./facts/health.ts";
import { trouble } from "./facts/waits.ts";
import { spreadsWithNoNode } from "./goal/nodes.ts";
import { limitsPods, objectsReferred, targetsOf } from "./goal/revision.ts";
import { PerInstanceHost } from "./hosts/per-instance.ts";
import type { ObjectPlan } from "./objects/context.ts";
import { receiveOperations, settleOverrides } from "./operations/arrival.ts";
import type { Ledger } from "./operations/ledger.ts";
import { runOperations } from "./operations/queue.ts";
import type { Instance } from "./record/draft.ts";
import { isStarted, stop } from "./record/life.ts";
import { recordFor, refoundIfEmpty } from "./record/restore.ts";
import { type Conclusion, conclude } from "./report/conclude.ts";
import { instanceReports, operationReports, upgradeReport, workloadReport } from "./report/report.ts";
import { type Rollout, rolloutOf } from "./rollout/moves.ts";
import { pauseDependents } from "./steps/dependents.ts";
import { holdBackLeavers } from "./steps/hold-back.ts";
import { updateInPlace } from "./steps/in-place.ts";
import { startNewcomers } from "./steps/join.ts";
import { dismissLeavers } from "./steps/leave.ts";
import { followRequests } from "./steps/pause.ts";
import { removeWorkload } from "./steps/removal.ts";
import { restartOutdated } from "./steps/restart.ts";
import { forgetGone, tearDown } from "./steps/teardown.ts";
import {
  forgetUnusedRevisions,
  labelRoles,
  manifestDigest,
  noteTargets,
  trackMembers,
  trackPods,
} from "./steps/track.ts";
import { runTrials } from "./steps/trial.ts";
import { endUpgrade, warnOfStop, warnOfVolumes } from "./steps/upgrade.ts";

const DEFAULT_DEADLINE_MS = 600_000;

export interface WorkloadPlan extends Conclusion {
  readonly out: Output;
  readonly report: WorkloadReport;
  readonly operations: readonly OperationReport[];
}

/** One Workload's plan. Each stage sees what those before it have written into the record. */
function planWorkload(start: Work<Declared>, operations: readonly Operation[], ledger: Ledger): WorkloadPlan {
  // What is so.
  refoundIfEmpty(start.record, start.seen, start.declared);
  settleOverrides(start);
  receiveOperations(start, operations, ledger);
  trackPods(start);
  const work: Work = extend(start, { health: start.out.note(assessHealth(start)).health, shortfalls: [] });
  const host = new PerInstanceHost(work);
  followRequests(work);
  trackMembers(work);
  forgetGone(work, host);

  // What should change: who exists, and who is outdated.
  runOperations(work, operations, ledger);
  holdBackLeavers(work);
  noteTargets(work);
  const outdated = rolloutOf(work);
  warnOfVolumes(work, outdated);
  warnOfStop(work);
  const rollout = extend(outdated, { undrained: pauseDependents(work, outdated) });

  // Who may go now. Each of these asks the gate, in the order of their right of way.
  startNewcomers(work, rollout);
  runTrials(work, rollout);
  dismissLeavers(work, rollout);
  tearDown(work, host, rollout);
  const podless = restartOutdated(work, host, rollout);
  updateInPlace(work, host, rollout);
  endUpgrade(work, rollout);

  // The cluster follows the record.
  for (const instance of work.record.instances) {
    if (!isStarted(instance) || instance.exit?.cleared) continue;
    if (isHalted(work)) stop(instance);
    host.provide(instance, podless.get(instance), () => creationStep(work, instance, rollout));
    awaitInstance(work, instance);
  }
  host.provideShared();
  labelRoles(work);
  forgetUnusedRevisions(work);
  return summarise(work, conclude(work, deadlineMs(work)), work, rollout);
}

/** A Workload is done only when each instance is as it should be, so each that is not is a wait. */
function awaitInstance(work: Work, instance: Instance): void {
  const running = instance.state === "active" ? healthOf(work, instance).why : undefined;
  const why = isHalted(work) ? podOf(work, instance) && TERMINATING : running;
  if (why) work.out.say(trouble(instance, why));
}

function open(world: World, { namespace, name }: Named, declared: Workload | undefined): Work<Known> {
  const id = { namespace, name };
  const seen = own(world.observed.workloads, keyOf(id)) ?? absentWorkload(id);
  // With its record lost as well as its manifest, nothing says that a volume may go.
  const settings = declared ?? { naming: "Flat", retention: { whenScaled: "Retain", whenDeleted: "Retain" } };
  const record = recordFor(settings, seen, own(world.observed.witness.records, keyOf(id)));
  if (!declared && !seen.record) record.retention = settings.retention;
  return extend(world, { id, seen, record, declared, claims: indexClaims(seen), out: new Output(world) });
}

export function planDeclared(
  world: World,
  declared: Workload,
  operations: readonly Operation[],
  objects: ObjectPlan,
  ledger: Ledger,
): WorkloadPlan {
  const known = open(world, declared, declared);
  const { seen, record } = known;
  const { name, namespace } = declared;
  const { unreadable } = world.observed.witness;
  if (seen.ownedBy !== undefined)
    return refuse(known, "OwnedElsewhere", `Workload ${name} belongs to --name ${seen.ownedBy}`);
  if (seen.unreadable !== undefined) return refuse(known, "Unreadable", `${name} is left alone: ${seen.unreadable}`);
  if (!seen.record && unreadable !== undefined && Object.keys(seen.sets).length > 0) {
    const message = `${name} is left alone: its record is lost, and the status branch's copy could not be read (${unreadable})`;
    return refuse(known, "WitnessUnreadable", message);
  }
  if (record.naming !== declared.naming && record.instances.length > 0) {
    const message = `the naming of ${name} is ${record.naming} and cannot change, since its instances and claims carry those names`;
    return refuse(known, "NamingChanged", message, "/spec/naming");
  }
  record.naming = declared.naming;

  const whyPending = (key: string): string | undefined => {
    const [why, object] = [objects.pending.get(key), world.catalog.get(key)];
    return why && `${object ? describeObject(object) : key} ${why}`;
  };
  const targets = targetsOf(declared, world.catalog);
  const limits = [...objects.pending.keys()].filter((key) => limitsPods(key, namespace));
  const pendingObject =
    objects.pending.size > 0
      ? [...objectsReferred(namespace, targets), ...limits].map(whyPending).find(Boolean)
      : undefined;
  const [behindWave, rebound] = [objects.behindWave.get(keyOf(declared)), objects.rebound.get(keyOf(declared))];
  const emptySpreads = spreadsWithNoNode(declared, world.observed.nodes);
  const work = extend(known, {
    declared,
    workload: declared,
    targets,
    pendingObject,
    behindWave,
    rebound,
    emptySpreads,
  });
  const suspension = suspensionOf(known);
  if (suspension) {
    const unseen = operations.some(
      (one) => !ledger.endingOf(one) && !record.operations.some((entry) => entry.name === one.name),
    );
    return suspend(
      known,
      suspension,
      unseen || record.progressAt !== undefined || record.declared !== manifestDigest(work),
    );
  }
  const noNamespace = seen.record ? undefined : whyPending(`${NAMESPACE}//${namespace}`);
  if (!noNamespace && objects.enrolled.has(keyOf(declared))) return planWorkload(work, operations, ledger);
  known.out.wait("objects", "ObjectPending", `${name} waits: ${noNamespace ?? "it is not in the inventory yet"}`);
  return leaveAlone(known, "Progressing");
}

export function planUndeclared(world: World, seen: ObservedWorkload, objects: ObjectPlan): WorkloadPlan {
  const known = open(world, seen, undefined);
  if (seen.unreadable !== undefined)
    return refuse(known, "Unreadable", `${seen.name} is left alone: ${seen.unreadable}`);
  const suspension = suspensionOf(known);
  if (suspension) return suspend(known, suspension, !seen.record?.deleted || seen.record.progressAt !== undefined);
  if (objects.removable.has(keyOf(seen))) {
    removeWorkload(known);
    return summarise(known, conclude(known, DEFAULT_DEADLINE_MS));
  }
  known.out.wait("hold", "NotDeclared", `${seen.name} is no longer declared, and is left as it is`);
  return leaveAlone(known, "Converged");
}

function suspensionOf({ observed, id }: Known): Suspension | undefined {
  return observed.suspensions.find(({ workload }) => workload === undefined || workload === keyOf(id));
}

function suspend(work: Work<Known>, { reason }: Suspension, workLeft: boolean): WorkloadPlan {
  const rest = `${reason ? ` (${reason})` : ""}${workLeft ? ", with work left for when it is resumed" : ""}`;
  work.out.wait("hold", "Suspended", `${work.id.name} is suspended${rest}`);
  const idle = leaveAlone(work, workLeft ? "Progressing" : "Converged");
  return { ...idle, report: { ...idle.report, suspended: reason } };
}

function refuse(work: Work<Known>, code: WaitCode, message: string, pointer?: string): WorkloadPlan {
  work.out.wait("blocked", code, message);
  diagnose(work, "error", code, message, pointer);
  return leaveAlone(work, "Stalled");
}

/** Reports a Workload as it was last recorded, and does nothing to it. */
function leaveAlone(work: Work<Known>, phase: Phase): WorkloadPlan {
  return summarise(work, { lane: { key: keyOf(work.id), actions: [] }, phase, moving: false });
}

function summarise(work: Work<Known>, conclusion: Conclusion, facts?: Facts, rollout?: Rollout): WorkloadPlan {
  const instances = instanceReports(work, facts);
  const report = workloadReport(work, conclusion.phase, instances, upgradeReport(work, rollout));
  return extend(conclusion, { out: work.out, report, operations: operationReports(work, instances) });
}
