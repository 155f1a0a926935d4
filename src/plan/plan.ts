import type { Desired, Operation, Workload } from "../api/desired.ts";
import { placeOf } from "../api/diagnostic.ts";
import { append } from "../api/groups.ts";
import { compareText, extend } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import type { Observed, Suspension } from "../api/observed.ts";
import type { Lane, OperationReport, Phase, Plan } from "../api/plan.ts";
import { Output } from "./effects/output.ts";
import type { World } from "./facts/facts.ts";
import { Pauses } from "./facts/pauses.ts";
import { groupsOf } from "./goal/groups.ts";
import { catalogOf } from "./goal/revision.ts";
import { planGroup } from "./group.ts";
import { gatedObjects } from "./hosts/shared/manifest.ts";
import { type ObjectPlan, planObjects } from "./objects/index.ts";
import { reportEdit } from "./operations/arrival.ts";
import { Ledger, operationDigest, traitsOf } from "./operations/ledger.ts";
import { bareReport } from "./report/report.ts";
import { withSources } from "./report/sources.ts";
import { planDeclared, planUndeclared } from "./workload.ts";
import { exists, workloadFacts } from "./workload-facts.ts";

/** The engine. It does no I/O and changes none of its inputs. */
export function plan(desired: Desired, observed: Observed, now: number): Plan {
  const nodes = observed.nodes && new Map(observed.nodes.map((node) => [node.name, node]));
  const catalog = catalogOf(desired.objects);
  const world: World = { observed, now, policy: desired.policy, catalog, nodes, pauses: new Pauses(desired, observed) };
  const ledger = new Ledger(desired.operations, observed);
  const declared = new Map(desired.workloads.map((workload) => [keyOf(workload), workload]));
  const operations = new Map<string, Operation[]>();
  for (const operation of desired.operations) append(operations, ledger.workloadKeyOf(operation), operation);

  const out = new Output(world);
  const objects = planPlainObjects(world, desired, declared, ledger);
  const leftovers = Object.values(observed.workloads).filter(
    (seen) => !declared.has(keyOf(seen)) && exists(seen) && !seen.ownedBy,
  );

  const begin = (one: Workload) => planDeclared(world, one, operations.get(keyOf(one)) ?? [], objects, ledger);
  const workloads = [
    ...groupsOf(desired, observed, catalog).flatMap(({ name, members }) => planGroup(members.map(begin), name)),
    ...leftovers.map((seen) => planUndeclared(world, seen, objects, desired.workloads)),
  ].sort((a, b) => compareText(a.lane.key, b.lane.key));

  const recorded = workloads.flatMap((one) => one.operations);
  const unrecorded = reportUnrecorded(desired.operations, recorded, declared, ledger, out);
  const brake = observed.suspensions.find(({ workload }) => workload === undefined);
  const { lane, phase, moving } = concludeObjects(objects, out, brake);
  const phases = [phase, ...workloads.map((one) => one.phase)];
  const drifted = new Set(objects.drift.map(describeObject));
  const outputs = [out, ...workloads.map((one) => one.out)];
  const wakeAt = [...outputs, ...workloads.flatMap(({ marking }) => marking ?? [])].reduce(
    (soonest, one) => Math.min(soonest, one.wakeAt ?? soonest),
    objects.wakeAt ?? Number.POSITIVE_INFINITY,
  );
  return {
    lanes: [lane, ...workloads.map((one) => one.lane)],
    budgetLanes: workloads.flatMap(({ lane, marking }) =>
      marking?.actions.length ? { key: `${lane.key} budget`, actions: marking.actions } : [],
    ),
    awaitConsent: [
      ...objects.awaitConsent,
      ...workloads.filter((one) => one.out.awaitsConsent).map((one) => one.report),
    ],
    wakeAt: Number.isFinite(wakeAt) ? wakeAt : undefined,
    standing: {
      asking: outputs.some(({ kinds }) => kinds.has("asking")),
      inDoubt: workloads.some((one) => one.inDoubt),
      phase: phases.includes("Stalled") ? "Stalled" : phases.includes("Progressing") ? "Progressing" : "Converged",
      moving: moving || workloads.some((one) => one.moving),
      workloads: workloads.map(({ report, lane, out }) =>
        withSources(world, report, declared.get(lane.key), { own: out.drift, plain: drifted }),
      ),
      operations: [...recorded, ...unrecorded].sort((a, b) => compareText(keyOf(a), keyOf(b))),
      objects: objects.reports,
      waits: [...objects.waits, ...out.waits],
      drift: [...objects.drift, ...outputs.flatMap(({ drift }) => drift)],
      diagnostics: [...objects.diagnostics, ...outputs.flatMap(({ diagnostics }) => diagnostics)],
    },
  };
}

function planPlainObjects(
  world: World,
  desired: Desired,
  declared: ReadonlyMap<string, Workload>,
  ledger: Ledger,
): ObjectPlan {
  const { observed } = world;
  const seen = Object.values(observed.workloads);
  const keys = [...new Set([...declared.keys(), ...Object.keys(observed.workloads)])].sort();
  const workloads = keys.map((key) => workloadFacts(world, key, declared.get(key)));
  const refused = desired.operations.find((operation) => ledger.isRefused(operation));
  // Without its record, nothing shows which objects its instances still use.
  const unrecorded = seen.find(
    (one) =>
      !one.record && !one.ownedBy && !one.unreadable && declared.has(keyOf(one)) && Object.keys(one.sets).length > 0,
  );
  const { objects, ...gating } = gatedObjects(desired, world);
  return planObjects({ ...desired, objects }, observed, {
    ...gating,
    workloads,
    referenced: new Set(workloads.flatMap(({ refers = [] }) => refers)),
    scaledByPause: world.pauses.scaledToZero(),
    holdPruning:
      (refused && `Operation ${refused.name} was refused`) ??
      (unrecorded && `the record of ${unrecorded.name} is being rebuilt`),
  });
}

/** Reports the declared Operations that no record holds: long finished, or with no Workload to run on. */
function reportUnrecorded(
  operations: readonly Operation[],
  recorded: readonly OperationReport[],
  declared: ReadonlyMap<string, Workload>,
  ledger: Ledger,
  out: Output,
): readonly OperationReport[] {
  const known = new Set(recorded.map(keyOf));
  return operations
    .filter((one) => !known.has(traitsOf(one).key))
    .map((operation): OperationReport => {
      const [ending, digest] = [ledger.endingOf(operation), operationDigest(operation)];
      const hasWorkload = declared.has(traitsOf(operation).workloadKey);
      if (ending && ending.digest !== digest && !hasWorkload) reportEdit(out, operation);
      if (ending) return extend(bareReport(operation, ending), { archived: true });
      if (operation.cancel) return bareReport(operation, { phase: "Cancelled", digest }, "cancel was set");
      if (hasWorkload) return bareReport(operation, { phase: "Pending", digest }, `waits for ${operation.workload}`);
      const message = operation.problems[0]?.message ?? `there is no Workload ${operation.workload}`;
      out.diagnose(
        "error",
        "OperationRefused",
        `Operation ${operation.name}: ${message}`,
        placeOf(operation.origin, "/spec/workload"),
      );
      return bareReport(operation, { phase: "Failed", digest }, message);
    });
}

function concludeObjects(
  objects: ObjectPlan,
  out: Output,
  brake: Suspension | undefined,
): { lane: Lane; phase: Phase; moving: boolean } {
  const key = "objects";
  if (brake) {
    const workLeft = objects.first !== undefined || objects.actions.length > 0;
    out.wait("hold", "Suspended", `everything is suspended${brake.reason ? ` (${brake.reason})` : ""}`);
    return { lane: { key, actions: [] }, phase: workLeft ? "Progressing" : "Converged", moving: false };
  }
  const failure = objects.first && out.offer(objects.first);
  const first = out.actions.pop();
  if (failure)
    out.wait(failure.refused ? "blocked" : "progress", "WriteFailing", `cannot write the inventory: ${failure.output}`);
  if (first || !objects.first) for (const action of objects.actions) out.offer(action);
  const waits = [...objects.waits, ...out.waits];
  const stalled =
    waits.some(({ kind }) => kind === "blocked") || objects.reports.some(({ phase }) => phase === "Stalled");
  const waiting = objects.moving || out.waits.some(({ kind }) => kind === "progress");
  const moving = out.working || (waiting && !failure?.refused);
  const unfinished = moving || objects.reports.some(({ phase }) => phase === "Progressing");
  return {
    lane: { key, first, actions: out.actions },
    phase: stalled ? "Stalled" : unfinished ? "Progressing" : "Converged",
    moving,
  };
}
