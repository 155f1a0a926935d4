import type { Operation, Workload } from "../api/desired.ts";
import { extend, own } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import { describeObject, namespaceKey } from "../api/objects.ts";
import { absentWorkload, type ObservedWorkload, type Suspension } from "../api/observed.ts";
import type { OperationReport, Phase, WorkloadReport } from "../api/plan.ts";
import { gatedKey } from "../api/stateful-set.ts";
import { followRun } from "./activities/run.ts";
import type { Guarded } from "./drains/guard.ts";
import { Output } from "./effects/output.ts";
import { noteJobDone } from "./effects/progress.ts";
import { creationStep } from "./effects/steps.ts";
import { diagnose, type Work } from "./effects/work.ts";
import { assessConditions, conditionOf, TERMINATING } from "./facts/condition.ts";
import {
  type Declared,
  deadlineMs,
  type Facts,
  indexClaims,
  isHalted,
  isRecordLost,
  type Known,
  podOf,
  type World,
} from "./facts/facts.ts";
import { suspensionOf } from "./facts/suspension.ts";
import { trouble } from "./facts/waits.ts";
import { limitsPods } from "./goal/needs.ts";
import { spreadsWithNoNode } from "./goal/nodes.ts";
import { reloadableOf } from "./goal/originals.ts";
import { coreKey } from "./goal/revision.ts";
import { manifestDigest, objectsOf } from "./goal/written.ts";
import type { Hosting, Obstacle } from "./hosts/host.ts";
import { hostingOf, idOf, witnessedRecord } from "./hosts/hosting.ts";
import { holdsHandBack } from "./hosts/shared/hand-back.ts";
import { type ObjectPlan, objectWait } from "./objects/context.ts";
import { receiveOperations, settleOverrides } from "./operations/arrival.ts";
import type { Ledger } from "./operations/ledger.ts";
import { runOperations } from "./operations/queue.ts";
import { amend, type Instance } from "./record/draft.ts";
import { isStarted, stop } from "./record/life.ts";
import { recordFor, refoundIfEmpty } from "./record/restore.ts";
import { type Conclusion, conclude } from "./report/conclude.ts";
import { instanceReports, operationReports, queueReport, upgradeReport, workloadReport } from "./report/report.ts";
import { type Rollout, rolloutOf } from "./rollout/moves.ts";
import type { Turn } from "./schedule/activity.ts";
import { Gate } from "./schedule/gate.ts";
import { noteChangedConfig } from "./steps/changed-config.ts";
import { pauseDependents } from "./steps/dependents.ts";
import { holdBackLeavers } from "./steps/hold-back.ts";
import { followRequests } from "./steps/pause.ts";
import { removeWorkload } from "./steps/removal.ts";
import { restoreVolumes } from "./steps/restore.ts";
import { labelRoles } from "./steps/role-labels.ts";
import { forgetGone, tearDown } from "./steps/teardown.ts";
import { forgetUnusedRevisions, noteTargets, trackMembers, trackPods } from "./steps/track.ts";
import { reportUnseenConfig } from "./steps/unseen-config.ts";
import { endUpgrade, warnOfStop, warnOfVolumes } from "./steps/upgrade.ts";

const DEFAULT_DEADLINE_MS = 600_000;

export interface WorkloadPlan extends Conclusion {
  readonly out: Output;
  /** The writes that close or open its disruption budget. */
  readonly marking?: Output;
  readonly report: WorkloadReport;
  readonly operations: readonly OperationReport[];
}

/** A Workload's plan up to its turn in the queue. Each stage sees what those before it have written into the record. */
function beginWorkload(
  start: Work<Declared>,
  hosting: Hosting,
  operations: readonly Operation[],
  ledger: Ledger,
): Turn {
  // What is so.
  if (start.seen.record?.declared !== start.digest) noteJobDone(start);
  refoundIfEmpty(start.record, start.seen, start.declared);
  settleOverrides(start);
  receiveOperations(start, operations, ledger);
  trackPods(start);
  const { conditions } = start.out.note(assessConditions(start));
  const work: Work = Object.assign(start, { conditions, shortfalls: [] });
  const host = hosting.hostFor(work);
  followRequests(work);
  trackMembers(work);
  forgetGone(work, host);
  followRun(work, operations);

  // What should change: who exists, and who is outdated.
  runOperations(work, operations, ledger);
  holdBackLeavers(work);
  noteTargets(work);
  noteChangedConfig(work);
  reportUnseenConfig(work);
  const outdated = rolloutOf(work);
  warnOfVolumes(work, outdated);
  warnOfStop(work);
  const rollout = extend(outdated, { undrained: pauseDependents(work, outdated) });

  return { work, host, rollout, operations, gate: new Gate(work, rollout), podless: new Map() };
}

/** The rest of its plan, once the queue has said who goes now. */
export function finishWorkload(turn: Turn, guarded: Guarded | undefined): WorkloadPlan {
  const { work, host, rollout } = turn;
  tearDown(turn);
  restoreVolumes(work);
  endUpgrade(work, rollout);

  // The cluster follows the record.
  for (const instance of work.record.instances) {
    if (!isStarted(instance) || instance.exit?.cleared) continue;
    if (isHalted(work)) stop(instance);
    host.provide(instance, turn.podless.get(instance), () => creationStep(work, instance, rollout));
    awaitInstance(work, instance);
  }
  host.provideShared();
  labelRoles(work);
  forgetUnusedRevisions(work);
  const { byHand } = work.form;
  if (byHand) work.out.wait("hold", "Suspended", `${work.id.name} is suspended (${byHand.reason}), with its gate kept`);
  const inDoubt = [...work.conditions.values()].some((one) => one.inDoubt);
  const plan = summarise(work, conclude(work, deadlineMs(work), inDoubt), work, rollout);
  if (byHand) amend(plan.report, { suspended: byHand.reason, gateKept: true });
  if (guarded) amend(plan.report, guarded.report);
  return amend(plan, { marking: guarded?.out });
}

/** A Workload is done only when each instance is as it should be, so each that is not is a wait. */
function awaitInstance(work: Work, instance: Instance): void {
  const running = instance.state === "active" ? conditionOf(work, instance).why : undefined;
  const why = isHalted(work) ? podOf(work, instance) && TERMINATING : running;
  if (why) work.out.say(trouble(instance, why));
}

function open(world: World, seen: ObservedWorkload, declared: Workload | undefined): Work<Known> {
  const id = idOf(seen, declared);
  // With its record lost as well as its manifest, nothing says that a volume may go.
  const settings = declared ?? { naming: "Flat", retention: { whenScaled: "Retain", whenDeleted: "Retain" } };
  const record = recordFor(settings, seen, witnessedRecord(world, id));
  if (!declared && !seen.record) record.retention = settings.retention;
  return extend(world, { id, seen, record, declared, claims: indexClaims(seen), out: new Output(world) });
}

/** Why pawl may not touch it, whatever its form. */
function obstacleTo(facts: Declared, { name, naming }: Workload): Obstacle | undefined {
  const { record, observed } = facts;
  const { unreadable } = observed.witness;
  if (unreadable !== undefined && isRecordLost(facts)) {
    const message = `${name} is left alone: its record is lost, and the status branch's copy could not be read (${unreadable})`;
    return { kind: "blocked", code: "WitnessUnreadable", message };
  }
  if (record.naming === naming || record.instances.length === 0) return undefined;
  const message = `the naming of ${name} is ${record.naming} and cannot change, since its instances and claims carry those names`;
  return { kind: "blocked", code: "NamingChanged", message, pointer: "/spec/naming" };
}

function unreadable({ name, ownedBy, unreadable }: ObservedWorkload): Obstacle | undefined {
  if (ownedBy !== undefined)
    return { kind: "blocked", code: "OwnedElsewhere", message: `Workload ${name} belongs to --name ${ownedBy}` };
  if (unreadable === undefined) return undefined;
  return { kind: "blocked", code: "Unreadable", message: `${name} is left alone: ${unreadable}` };
}

export function planDeclared(
  world: World,
  manifest: Workload,
  operations: readonly Operation[],
  objects: ObjectPlan,
  ledger: Ledger,
): Turn | WorkloadPlan {
  const { name, namespace } = manifest;
  const observed = own(world.observed.workloads, keyOf(manifest)) ?? absentWorkload(manifest);
  const hosting = unreadable(observed) ?? hostingOf(world, manifest, observed, objects);
  if (!("form" in hosting)) return refuse(open(world, observed, manifest), hosting);
  const { declared, seen, form } = hosting;
  const known = open(world, seen, declared);
  const { record } = known;

  const whyPending = (key: string): string | undefined => {
    const [why, object] = [objects.pending.get(key), world.catalog.get(key)];
    return why && `${object ? describeObject(object) : key} ${why}`;
  };
  // A limit that pawl may not even read would hold the Workload for good.
  const isLimit = (key: string): boolean => limitsPods(key, namespace) && !own(world.observed.objects.unreadable, key);
  const limits = [...objects.pending.keys()].filter((key) => isLimit(key) || key === gatedKey(manifest));
  const goal = form.goal([]);
  const reloadable = reloadableOf(declared, goal.targets, world.catalog);
  const originals = reloadable.map((config) => coreKey(config.kind, namespace, config.name));
  // What is edited by hand waits for nothing of the commit's.
  const awaited =
    objects.pending.size > 0 && !form.byHand
      ? [...objectsOf(manifest, world.catalog), ...originals, ...limits].find(whyPending)
      : undefined;
  const work = Object.assign(known, {
    declared,
    form,
    ...goal,
    reloadable,
    digest: manifestDigest(manifest, world.catalog),
    pendingObject: awaited && whyPending(awaited),
    objectWait: objectWait(objects, awaited),
    behindWave: form.byHand ? undefined : objects.behindWave.get(keyOf(declared)),
    rebound: objects.rebound.get(keyOf(declared)),
    emptySpreads: spreadsWithNoNode(declared, world.observed.nodes),
  });
  const obstacle = obstacleTo(work, declared);
  if (obstacle) return refuse(known, obstacle);
  record.naming = declared.naming;
  hosting.correct(record);

  const suspension = suspensionOf(world.observed, known.id);
  const hasArrived = (one: Operation): boolean =>
    ledger.endingOf(one) !== undefined || record.operations.some((entry) => entry.name === one.name);
  if (form.byHand) {
    // An Operation that has yet to arrive speaks of the commit's StatefulSet, so it waits until that is back.
    return beginWorkload(work, hosting, operations.filter(hasArrived), ledger);
  }
  if (suspension) {
    const unseen = !operations.every(hasArrived);
    return suspend(known, suspension, unseen || record.progressAt !== undefined || record.declared !== work.digest);
  }
  const noNamespace = seen.record ? undefined : whyPending(namespaceKey(namespace));
  if (!noNamespace && objects.enrolled.has(keyOf(declared))) return beginWorkload(work, hosting, operations, ledger);
  const kind = objectWait(objects, namespaceKey(namespace));
  known.out.wait(kind, "ObjectPending", `${name} waits: ${noNamespace ?? "it is not in the inventory yet"}`);
  return standStill(known);
}

export function planUndeclared(
  world: World,
  seen: ObservedWorkload,
  objects: ObjectPlan,
  declared: readonly Workload[],
): WorkloadPlan {
  const known = open(world, seen, undefined);
  const obstacle = unreadable(seen);
  if (obstacle) return refuse(known, obstacle);
  const suspension = suspensionOf(world.observed, known.id);
  if (suspension) return suspend(known, suspension, !seen.record?.deleted || seen.record.progressAt !== undefined);
  if (!objects.removable.has(keyOf(seen))) {
    known.out.wait("hold", "NotDeclared", `${seen.name} is no longer declared, and is left as it is`);
    return leaveAlone(known, "Converged");
  }
  if (holdsHandBack(known, objects)) return standStill(known);
  removeWorkload(known, declared);
  return summarise(known, conclude(known, DEFAULT_DEADLINE_MS));
}

function suspend(work: Work<Known>, { reason }: Suspension, workLeft: boolean): WorkloadPlan {
  const rest = `${reason ? ` (${reason})` : ""}${workLeft ? ", with work left for when it is resumed" : ""}`;
  work.out.wait("hold", "Suspended", `${work.id.name} is suspended${rest}`);
  const idle = leaveAlone(work, workLeft ? "Progressing" : "Converged");
  return { ...idle, report: { ...idle.report, suspended: reason } };
}

function refuse(work: Work<Known>, obstacle: Obstacle): WorkloadPlan {
  const { kind, code, message, pointer } = obstacle;
  work.out.say(obstacle);
  if (kind === "blocked") diagnose(work, "error", code, message, pointer);
  return standStill(work);
}

/** Leaves it alone for the waits that it has. */
function standStill(work: Work<Known>): WorkloadPlan {
  const { kinds } = work.out;
  const isOnHold = work.out.waits.every(({ code, kind }) => kind === "hold" && code === "ObjectPending");
  // In a moment it is planned in full, and may then need the consent that this run has.
  work.out.awaitsConsent ||= kinds.has("transit");
  const phase = kinds.has("blocked") ? "Stalled" : isOnHold ? "Converged" : "Progressing";
  return { ...leaveAlone(work, phase), moving: kinds.has("transit") };
}

/** Reports a Workload as it was last recorded, and does nothing to it. */
function leaveAlone(work: Work<Known>, phase: Phase): WorkloadPlan {
  return summarise(work, { lane: { key: keyOf(work.id), actions: [] }, phase, moving: false });
}

function summarise(work: Work<Known>, conclusion: Conclusion, facts?: Facts, rollout?: Rollout): WorkloadPlan {
  const instances = instanceReports(work, facts);
  const queue = facts && rollout && queueReport(facts, rollout);
  const report = workloadReport(work, conclusion.phase, instances, upgradeReport(work, rollout), queue);
  const { lane, phase, moving, inDoubt } = conclusion;
  return { lane, phase, moving, inDoubt, out: work.out, report, operations: operationReports(work, instances) };
}
