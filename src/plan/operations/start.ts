import { volumeName } from "../../api/bodies/volumes.ts";
import type { Request } from "../../api/desired.ts";
import type { OverrideField, OverrideValue, Participant } from "../../api/record.ts";
import type { Work } from "../effects/work.ts";
import { isUp } from "../facts/condition.ts";
import { claimFor, claimsOf, type Declared, instanceNamed, livePodOf, poolOf } from "../facts/facts.ts";
import { declaredValue, sameField } from "../goal/overrides.ts";
import { type Allocation, allocate } from "../layout/allocate.ts";
import { amend, type Instance, type OperationEntry } from "../record/draft.ts";
import { amendExit, isGoing, isStarted, isStaying, orderRebuild } from "../record/life.ts";
import { containerFor, poolsFor, type RequestOf, scaledPool, volumeFor } from "./check.ts";

/** From here on the plan works towards the declared Workload with the record's overrides. */
export function retarget(work: Work<Declared>): void {
  amend(work, work.form.goal(work.record.overrides));
}

function override(work: Work, entry: OperationEntry, target: OverrideField, value: OverrideValue): void {
  const { record } = work;
  const next = { target, value, base: declaredValue(work.declared, target) ?? null, operation: entry.name };
  const displaced = record.overrides.filter((one) => sameField(one, next) && one.operation !== entry.name);
  if (displaced.length > 0) entry.displaced = [...(entry.displaced ?? []), ...displaced];
  record.overrides = [...record.overrides.filter((one) => !sameField(one, next)), next];
  retarget(work);
}

function changed(instances: readonly Instance[]): Participant[] {
  return instances.map(({ name }) => ({ name, part: "change" }));
}

function moved(entry: OperationEntry, { added, removed }: Allocation): Participant[] {
  for (const instance of removed) amendExit(instance, { operation: entry.name });
  return [
    ...added.map(({ name }): Participant => ({ name, part: "add" })),
    ...removed.map(({ name }): Participant => ({ name, part: "remove" })),
  ];
}

/** Puts a checked request into the record, and returns its participants. They are never worked out again. */
export function startOperation(
  work: Work,
  entry: OperationEntry,
  request: Exclude<Request, { type: "Switchover" }>,
): Participant[] {
  const active = work.record.instances.filter(isStaying);
  switch (request.type) {
    case "Stop":
    case "Start":
      override(work, entry, { field: "stopped" }, request.type === "Stop");
      return changed(request.type === "Stop" ? work.record.instances.filter(isStarted) : active);
    case "Restart": {
      // An instance on trial is new, and a restart would fail its assessment.
      const listed = (one: Instance): boolean =>
        request.instances.length === 0 ? !one.trial : request.instances.includes(one.name);
      const instances = active.filter((one) => listed(one) && one.pool === (request.pool ?? one.pool));
      for (const instance of instances) {
        const podUid = livePodOf(work, instance)?.uid;
        const stale = {
          reason: `Operation ${entry.name} restarts it`,
          operation: entry.name,
          force: request.force || undefined,
        };
        if (podUid !== undefined) instance.stale = { ...stale, podUid };
      }
      return changed(instances);
    }
    case "HorizontalScaling":
      return scale(work, entry, request);
    case "VerticalScaling":
      return poolsFor(work, request.pool).flatMap((pool) => {
        const container = containerFor(pool, request.container);
        if (container === undefined) return [];
        for (const field of ["request", "limit"] as const) {
          for (const [resource, value] of Object.entries(request.resources[`${field}s`] ?? {})) {
            override(work, entry, { field, pool: pool.name, container, resource }, value);
          }
        }
        return changed(active.filter((one) => one.pool === pool.name));
      });
    case "VolumeExpansion":
      return poolsFor(work, request.pool).flatMap((pool) => {
        const volume = volumeFor(pool, request.volume);
        if (!volume) return [];
        override(work, entry, { field: "size", pool: pool.name, volume: volumeName(volume) }, request.size);
        return changed(active.filter((one) => one.pool === pool.name));
      });
    case "Run":
      return request.instances.map((name) => ({ name, part: "change" }));
    case "RebuildInstance":
      if (work.workload.stopped) return restore(work, entry, request);
      return request.instances.flatMap((name) => {
        const instance = instanceNamed(work, name);
        return instance ? rebuild(work, entry, request, instance) : [];
      });
  }
}

function scale(work: Work, entry: OperationEntry, request: RequestOf<"HorizontalScaling">): Participant[] {
  const pool = scaledPool(work, request);
  if (!pool) return [];
  for (const instance of request.offline) override(work, entry, { field: "offline", instance }, true);
  for (const instance of request.online) override(work, entry, { field: "offline", instance }, false);
  // A Daemon pool's replicas count per node, so one instance more or less says nothing about them.
  const change = pool.placement.mode === "Daemon" ? 0 : request.online.length - request.offline.length;
  override(work, entry, { field: "replicas", pool: pool.name }, request.replicas ?? pool.replicas + change);
  const leaving = work.record.instances.filter((one) => one.state === "leaving");
  const allocation = allocate(work, { freshVolumes: request.fromBackup.length > 0 });
  for (const instance of allocation.added) {
    if (request.fromBackup.length > 0 && claimsOf(work, instance).length === 0)
      instance.fromBackup = request.fromBackup;
  }
  const recalled = leaving.filter(
    (one) => one.state === "active" || (work.record.slot?.instance === one.name && work.record.slot.recommission),
  );
  return moved(entry, { added: [...recalled, ...allocation.added], removed: allocation.removed });
}

function restore(work: Work, entry: OperationEntry, request: RequestOf<"RebuildInstance">): Participant[] {
  const instances = request.instances.flatMap((name) => instanceNamed(work, name) ?? []);
  const restores = instances.map((instance) => ({
    instance: instance.name,
    operation: entry.name,
    fromBackup: request.fromBackup,
    claims: (poolOf(work, instance)?.volumes ?? []).flatMap((volume) => {
      const claim = claimFor(work, volumeName(volume), instance);
      return claim?.owner === "ours" ? claim.uid : [];
    }),
  }));
  const others = work.record.restores?.filter(({ instance }) => !request.instances.includes(instance)) ?? [];
  work.record.restores = [...others, ...restores];
  entry.restores = true;
  return changed(instances);
}

function rebuild(
  work: Work,
  entry: OperationEntry,
  request: RequestOf<"RebuildInstance">,
  instance: Instance,
): Participant[] {
  const { name } = instance;
  const lost = request.lost || undefined;
  const fromBackup = request.fromBackup.length > 0 ? request.fromBackup : undefined;
  if (instance.state === "leaving" && instance.exit) {
    amendExit(instance, { lost, final: true, operation: entry.name });
    return [{ name, part: "remove" }];
  }
  const pool = poolOf(work, instance);
  const wasOffline = instance.state === "offline";
  if (wasOffline && pool?.placement.mode === "Spread")
    override(work, entry, { field: "replicas", pool: pool.name }, pool.replicas + 1);

  if (request.inPlace) {
    if (wasOffline) override(work, entry, { field: "offline", instance: name }, false);
    const final = !isUp(work, instance) || isGoing(work.record, instance) || undefined;
    orderRebuild(instance, { to: "rebuilt", lost, node: request.targetNodeName, operation: entry.name, final });
    instance.fromBackup = fromBackup;
    return changed([instance]);
  }
  if (!wasOffline) override(work, entry, { field: "offline", instance: name }, true);
  const allocation = allocate(work, { freshVolumes: true });
  for (const heir of allocation.added) {
    amend(heir, { replaces: name, fromBackup, node: heir.daemon ? heir.node : request.targetNodeName });
  }
  amendExit(instance, { lost });
  return moved(entry, allocation);
}
