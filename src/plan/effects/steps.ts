import type { Step, StepAction } from "../../api/action.ts";
import { extend } from "../../api/json.ts";
import { formatPath } from "../../api/path.ts";
import type { Reload } from "../../api/record.ts";
import { claimsOf, type Facts, isHalted, type Known, poolOf, setOf } from "../facts/facts.ts";
import { operationOn } from "../facts/operations.ts";
import { ruleFor } from "../goal/rules.ts";
import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import type { Move, Rollout } from "../rollout/moves.ts";

export function instanceStep({ id }: Known, action: StepAction, instance: string, reason: string): Step {
  return { action, kind: "Workload", namespace: id.namespace, name: id.name, instance, reason };
}

export function claimStep(
  { id }: Known,
  action: StepAction,
  name: string,
  instance: string | undefined,
  reason: string,
): Step {
  return { action, kind: "PersistentVolumeClaim", namespace: id.namespace, name, workload: id.name, instance, reason };
}

export function statefulSetStep({ id }: Known, action: StepAction, name: string, reason: string): Step {
  return { action, kind: "StatefulSet", namespace: id.namespace, name, workload: id.name, reason };
}

export function driftStep(known: Known, instance: string, reason: string): Step {
  return { ...instanceStep(known, "Update", instance, reason), drift: true };
}

export function moveStep(known: Known, action: StepAction, { instance, target, approach }: Move): Step {
  const { strategy, field, rule, fallback, diff } = approach;
  const more = diff.length > 1 ? ` and ${diff.length - 1} more` : "";
  const cause = diff.length === 0 && instance.resize ? "its resources are put back" : `${field}${more} changed`;
  const how = fallback
    ? `; not ${field.includes(".resources") ? "resized" : "changed"} in place, because ${fallback}`
    : "";
  const grows = diff.some(({ path }) => path.startsWith("volumeClaimTemplates"));
  return extend(instanceStep(known, action, instance.name, cause + how), {
    strategy: { name: strategy, field, rule },
    revision: target.revision,
    operation: operationOn(known, instance, "VerticalScaling", ...(grows ? ["VolumeExpansion" as const] : []))?.name,
    diff,
  });
}

/** What a reload is for, in the terms of a move. */
export function reloadStrategy({ declared }: Known, { had }: Reload): NonNullable<Step["strategy"]> {
  const path = [{ key: "config" }, { item: had[0]?.name }];
  return { name: "Reload", field: formatPath(path), rule: ruleFor(declared?.rollout.rules ?? [], path)?.path };
}

export function reloadStep(known: Known, { name }: Instance, reload: Reload): Step {
  const diff = reload.had.map((config) => ({ path: `config[${config.name}]`, hidden: true as const }));
  const reason = `${diff.map(({ path }) => path).join(" and ")} changed`;
  return extend(instanceStep(known, "Reload", name, reason), { strategy: reloadStrategy(known, reload), diff });
}

export function creationStep(known: Known, instance: Instance, { moves }: Rollout): Step {
  const { name, pool, spread, node, replaces, revision, trial, creating, waking } = instance;
  const operation = operationOn(known, instance);
  let reason = instance.bootstrap === "new" ? "a founder" : "a new member";
  if (replaces !== undefined) reason = trial ? `on trial in place of ${replaces}` : `replaces ${replaces}`;
  else if (operation?.type === "RebuildInstance") reason = "is rebuilt";
  if (!creating) reason = waking ? "is declared again" : "its StatefulSet was deleted by someone else";
  const old =
    creating && !setOf(known, instance)?.replicas ? claimsOf(known, instance).filter(({ bound }) => bound) : [];
  if (old.length > 0 && !instance.adopted && instance.readyRevision === undefined)
    reason += `, with the old data in ${old.map((claim) => claim.name).join(" and ")} (delete that first to start empty)`;
  const where = [pool && `in pool ${pool}`, spread && `in spread ${spread}`, node && `on node ${node}`];
  const step = instanceStep(known, "Create", name, [reason, ...where].filter(Boolean).join(", "));
  const move = trial && [...moves.values()].find((one) => one.instance.name === replaces);
  const cause = move && moveStep(known, "Create", move);
  return extend(step, {
    strategy: cause?.strategy,
    diff: cause?.diff,
    revision,
    operation: cause ? cause.operation : operation?.name,
    drift: (!creating && !waking) || undefined,
  });
}

function exitReason(facts: Facts, instance: Instance): string {
  const [{ exit, name, pool, node }, { instances }] = [instance, facts.record];
  if (exit?.to === "rebuilt") return "is rebuilt in place";
  const heir =
    exit?.replaced || exit?.to === "offline" ? instances.find(({ replaces }) => replaces === name) : undefined;
  if (heir && isStaying(heir)) return `is replaced by ${heir.name}`;
  if (exit?.to === "offline") return "is taken offline";
  if (exit?.final && instance.replaces !== undefined) return "its trial has ended";
  const replicas = poolOf(facts, instance)?.replicas;
  if (replicas === undefined) return `its pool ${pool} was removed`;
  if (exit?.replaced) return "others take its place";
  const nodeLost =
    instance.daemon &&
    replicas > 0 &&
    !instances.some((one) => isStaying(one) && one.pool === pool && one.node === node);
  return nodeLost ? `node ${node} no longer takes it` : "is scaled in";
}

export function exitStep(facts: Facts, action: StepAction, instance: Instance): Step {
  return {
    ...instanceStep(facts, action, instance.name, exitReason(facts, instance)),
    operation: instance.exit?.operation,
  };
}

/** For an instance that is stopped or started with its Workload. */
export function haltStep(facts: Facts, { name }: Instance): Step {
  const { pause, overrides, operations } = facts.record;
  const halted = isHalted(facts);
  if (pause?.by === "stop" && !facts.workload.stopped) {
    return halted
      ? instanceStep(facts, "Pause", name, `stopped for the upgrade of ${pause.requesters.join(", ")}`)
      : instanceStep(facts, "Resume", name, "the upgrade has ended");
  }
  const spoke = overrides.find(({ target }) => target.field === "stopped")?.operation;
  const operation = operations.find((one) => one.name === spoke && one.phase === "Running")?.name;
  const reason = `${facts.id.name} is ${halted ? "stopped" : "started"}`;
  return { ...instanceStep(facts, halted ? "Stop" : "Start", name, reason), operation };
}
