import type { Operation } from "../../api/desired.ts";
import { extend } from "../../api/json.ts";
import type {
  InstanceReport,
  OperationReport,
  Phase,
  PoolReport,
  UpgradeReport,
  WorkloadReport,
} from "../../api/plan.ts";
import { reloadStrategy } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { conditionOf, isUp } from "../facts/condition.ts";
import { type Facts, isHalted, type Known, livePodOf, podOf, setOf } from "../facts/facts.ts";
import { dependentId } from "../facts/pauses.ts";
import { owesReload } from "../facts/reloads.ts";
import { strength } from "../goal/rules.ts";
import type { Ending } from "../operations/ledger.ts";
import type { Instance } from "../record/draft.ts";
import { isAway, isStarted, phaseOf } from "../record/life.ts";
import type { Rollout } from "../rollout/moves.ts";
import { likelyOrder } from "../schedule/order.ts";

/** How an instance stands, as far as its Pod shows. It is all that is known of a Workload that is left alone. */
function plainCondition(known: Known, instance: Instance): string | undefined {
  const pod = podOf(known, instance);
  if (isAway(instance)) return instance.state;
  if (!pod && known.seen.unreadable !== undefined) return "cannot be seen";
  if (!pod) return known.record.deleted ? "deleted" : "has no Pod";
  if (pod.terminating) return "terminating";
  return pod.readySince === undefined ? `not ready${pod.problem ? ` (${pod.problem})` : ""}` : undefined;
}

function troubleOf(facts: Facts, instance: Instance): string | undefined {
  if (isAway(instance)) return instance.state;
  if (isHalted(facts) && !podOf(facts, instance)) return facts.workload.stopped ? "stopped" : "paused";
  if (instance.membership === "left" && isUp(facts, instance)) return "has left";
  return conditionOf(facts, instance).why?.text.replace(/^is /, "");
}

function activityOf({ record }: Known, instance: Instance, paused: ReadonlySet<string>): string | undefined {
  const phase = phaseOf(record, instance);
  switch (phase.is) {
    case "decommissioning":
      return phase.slot.recommission ? "being recommissioned" : "draining";
    case "leaving":
      return phase.exit.to === "rebuilt" ? "due for a rebuild" : "leaving";
    case "forcingOut":
    case "dismantling":
      return phase.exit.to === "rebuilt" ? "being rebuilt" : "being removed";
    case "onTrial":
      return "on trial";
    case "resizing":
      return "being resized";
    default:
      if (record.restores?.some((one) => one.instance === instance.name)) return "being restored";
      return paused.has(instance.name) ? "paused" : undefined;
  }
}

export function instanceReports(known: Known, facts?: Facts): readonly InstanceReport[] {
  const targets = new Map(known.record.targets.map(({ pool, revision }) => [pool, revision]));
  const paused = new Set(known.record.pause?.members.flatMap(({ instance, pause }) => (pause.done ? instance : [])));
  return known.record.instances.map((instance) => {
    const { name, pool, state, membership, spread, memberId } = instance;
    const pod = livePodOf(known, instance);
    const trouble = facts ? troubleOf(facts, instance) : plainCondition(known, instance);
    const revision = isStarted(instance) ? (pod?.revision ?? setOf(known, instance)?.stamp.revision) : undefined;
    const activity = activityOf(known, instance, paused);
    const condition = activity && trouble ? `${activity}, ${trouble}` : activity || trouble || "available";
    const updated = revision !== undefined && revision === targets.get(pool) && !owesReload(instance);
    const node = pod?.node ?? instance.node;
    return {
      name,
      pool,
      state,
      membership,
      available: !trouble,
      condition,
      revision,
      updated,
      spread,
      node,
      role: pod?.role,
      memberId,
    };
  });
}

function poolReports(known: Known): readonly PoolReport[] {
  const active = known.record.instances.filter((instance) => instance.state === "active" && !instance.trial);
  return known.record.targets.flatMap(({ pool: name, revision }): PoolReport[] => {
    const members = active.filter(({ pool }) => pool === name);
    if (name === "" && members.length === 0 && known.record.targets.length > 1) return [];
    const placement = known.declared?.pools.find((pool) => pool.name === name)?.placement;
    const spreads = (placement?.spreads ?? []).map((one) => ({
      name: one.name,
      replicas: members.filter(({ spread }) => spread === one.name).length,
    }));
    return [{ name, mode: placement?.mode ?? "Spread", replicas: members.length, revision, spreads }];
  });
}

/** What carries the change: the strongest of the moves that are left, or else what the record holds of those made. */
export function upgradeReport(known: Known, rollout?: Rollout): UpgradeReport | undefined {
  const { upgrade, instances } = known.record;
  const decided = new Set([...(rollout?.moves.values() ?? [])].map(({ approach }) => approach));
  const held = (upgrade?.held ?? []).map(({ strategy, path }) => ({ strategy, field: path, rule: undefined }));
  const reload = instances.find((one) => one.reload && !one.reload.settled)?.reload;
  const reloads = reload ? [{ ...reloadStrategy(known, reload), strategy: "Reload" as const }] : [];
  const [strongest] = [...decided, ...held, ...reloads].sort((a, b) => strength(b.strategy) - strength(a.strategy));
  const drain = upgrade?.drain && { phase: upgrade.drain.phase, dependents: upgrade.drain.dependents.map(dependentId) };
  const trial = instances.find((instance) => instance.trial)?.name;
  return strongest && { strategy: strongest.strategy, field: strongest.field, rule: strongest.rule, drain, trial };
}

export function queueReport(facts: Facts, { moves }: Rollout): readonly string[] | undefined {
  const due = facts.record.instances.filter((one) => moves.has(one) || one.stale || owesReload(one));
  return due.length > 0 ? likelyOrder(facts, due).map(({ name }) => name) : undefined;
}

export function workloadReport(
  known: Work<Known>,
  phase: Phase,
  instances: readonly InstanceReport[],
  upgrade?: UpgradeReport,
  queue?: readonly string[],
): WorkloadReport {
  const { id, record, declared, out } = known;
  const active = instances.filter(({ state }) => state === "active");
  const override = record.overrides.find(({ target }) => target.field === "stopped");
  return extend(id, {
    phase,
    replicas: declared ? record.instances.filter((one) => one.state === "active" && !one.trial).length : 0,
    available: active.filter(({ available }) => available).length,
    updated: active.filter(({ updated }) => updated).length,
    stopped: Boolean(override?.value ?? declared?.stopped),
    deleted: declared ? undefined : true,
    pools: declared ? poolReports(known) : [],
    instances,
    upgrade,
    queue,
    pausedFor: record.pause?.requesters.length ? record.pause.requesters : undefined,
    overrides: record.overrides,
    waits: out.waits,
  });
}

export function operationReports(known: Known, instances: readonly InstanceReport[]): readonly OperationReport[] {
  if (known.record.operations.length === 0) return [];
  const conditions = new Map(instances.map(({ name, condition }) => [name, condition]));
  return known.record.operations.map(({ name, type, phase, digest, participants, message, startedAt, finishedAt }) => ({
    namespace: known.id.namespace,
    name,
    workload: known.id.name,
    type,
    phase,
    digest,
    participants: participants.map(({ name, part, done = false, output }) => {
      const unfinished = phase === "Running" ? (conditions.get(name) ?? "gone") : "not done";
      return { name, part, done, condition: done ? "done" : unfinished, output };
    }),
    message,
    startedAt,
    finishedAt,
  }));
}

/** For an Operation that no record holds in full. */
export function bareReport(operation: Operation, { phase, digest }: Ending, message?: string): OperationReport {
  const { namespace, name, workload, request } = operation;
  return { namespace, name, workload, type: request.type, phase, digest, participants: [], message };
}
