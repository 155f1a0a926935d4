import { compareQuantities } from "../../api/bodies/quantity.ts";
import { volumeName, volumeSize } from "../../api/bodies/volumes.ts";
import type { Backup, Pool, Request } from "../../api/desired.ts";
import { objectsAt, own, stringAt } from "../../api/json.ts";
import { claimName } from "../../api/names.ts";
import { hasAvailablePeer } from "../facts/backups.ts";
import { isUp } from "../facts/condition.ts";
import { cannotExpand, claimsOf, type Facts, instanceNamed, poolOf } from "../facts/facts.ts";
import { poolLabel } from "../goal/revision.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted, isStaying } from "../record/life.ts";

export type RequestOf<Type extends Request["type"]> = Extract<Request, { type: Type }>;

/** Why an Operation cannot run, and the field of its manifest that is at fault. */
export interface Refusal {
  readonly pointer: string;
  readonly message: string;
}

function faultAt(field: string, message: string): Refusal {
  return { pointer: `/spec/${field}`, message };
}

function firstOf<T>(items: readonly T[], check: (item: T, index: number) => Refusal | undefined): Refusal | undefined {
  return items.map(check).find((refusal) => refusal !== undefined);
}

/** The named pool, or else every pool that asks for instances. */
export function poolsFor(facts: Facts, name: string | undefined): readonly Pool[] {
  return facts.workload.pools.filter((pool) => (name === undefined ? pool.replicas > 0 : pool.name === name));
}

export function containerFor(pool: Pool, name: string | undefined): string | undefined {
  const names = objectsAt(pool.template, "spec", "containers").map((container) => stringAt(container, "name"));
  return name === undefined ? (names.length === 1 ? names[0] : undefined) : names.find((one) => one === name);
}

export function volumeFor(pool: Pool, name: string | undefined): Pool["volumes"][number] | undefined {
  if (name === undefined) return pool.volumes.length === 1 ? pool.volumes[0] : undefined;
  return pool.volumes.find((volume) => volumeName(volume) === name);
}

/** The pool that a HorizontalScaling is about: the one named, else that of the instances it lists, else the unnamed. */
export function scaledPool(facts: Facts, request: RequestOf<"HorizontalScaling">): Pool | undefined {
  const listed = instanceNamed(facts, [...request.offline, ...request.online][0]);
  return poolsFor(facts, request.pool ?? listed?.pool ?? "")[0];
}

function unknownInstance(
  facts: Facts,
  field: string,
  name: string,
  fits: (one: Instance) => boolean,
  what: string,
): Refusal | undefined {
  const instance = instanceNamed(facts, name);
  if (instance && fits(instance)) return undefined;
  const names = facts.record.instances.filter(fits).map((one) => one.name);
  const choices =
    names.length === 0
      ? "it has none"
      : `it has ${names.slice(0, 10).join(", ")}${names.length > 10 ? " and more" : ""}`;
  return faultAt(field, `${name} is no ${what} of ${facts.id.name}; ${choices}`);
}

function checkBackups(pools: readonly (Pool | undefined)[], backups: readonly Backup[]): Refusal | undefined {
  return firstOf(backups, ({ volume }, index) => {
    const lacking = pools.find((pool) => pool && !volumeFor(pool, volume));
    return lacking && faultAt(`fromBackup/${index}/volume`, `${poolLabel(lacking)} has no volume ${volume}`);
  });
}

/** Checks what only the record and the cluster can show. Nothing has changed when it refuses. */
export function check(facts: Facts, request: Request): Refusal | undefined {
  if ("pool" in request && request.pool !== undefined && poolsFor(facts, request.pool).length === 0) {
    return faultAt("pool", `${facts.id.name} has no pool ${request.pool}`);
  }
  const beyond = checkForm(facts, request);
  if (beyond) return beyond;
  if (facts.workload.stopped && isRestore(request)) return checkRestore(facts, request);
  if (facts.workload.stopped && ["Restart", "Switchover", "RebuildInstance", "Run"].includes(request.type)) {
    const other = request.type === "RebuildInstance" ? ", or restore it with inPlace and fromBackup" : "";
    return faultAt("type", `${facts.id.name} is stopped; start it first${other}`);
  }
  switch (request.type) {
    case "Stop":
    case "Start":
      return undefined;
    case "Restart": {
      const fits = (one: Instance): boolean => isStaying(one) && one.pool === (request.pool ?? one.pool);
      const what = request.pool === undefined ? "active instance" : `active instance in pool ${request.pool}`;
      return firstOf(request.instances, (name, index) =>
        unknownInstance(facts, `instances/${index}`, name, fits, what),
      );
    }
    case "HorizontalScaling":
      return checkScaling(facts, request);
    case "VerticalScaling":
      return checkResources(facts, request);
    case "VolumeExpansion":
      return checkExpansion(facts, request);
    case "RebuildInstance":
      return checkRebuild(facts, request);
    case "Run":
      return checkActive(facts, request.instances);
    case "Switchover":
      if (!facts.workload.hooks.role || !facts.workload.hooks.switchover) {
        return faultAt("type", `${facts.id.name} needs a role hook and a switchover hook`);
      }
      if (request.candidate !== undefined)
        return unknownInstance(facts, "candidate", request.candidate, isStaying, "active instance");
      return facts.record.instances.filter(({ state }) => state === "active").length > 1
        ? undefined
        : faultAt("type", `${facts.id.name} has no other instance to hand the role to`);
  }
}

function checkActive(facts: Facts, instances: readonly string[]): Refusal | undefined {
  const fits = (one: Instance): boolean => isStaying(one) && isStarted(one);
  return firstOf(instances, (name, i) => unknownInstance(facts, `instances/${i}`, name, fits, "active instance"));
}

/** On a stopped Workload, such a rebuild only replaces the volumes. */
export function isRestore(request: Request): request is RequestOf<"RebuildInstance"> & { readonly inPlace: true } {
  return request.type === "RebuildInstance" && request.inPlace && request.fromBackup.length > 0;
}

function checkRestore(facts: Facts, request: RequestOf<"RebuildInstance">): Refusal | undefined {
  const field = request.lost ? "lost" : request.targetNodeName && "targetNodeName";
  if (field) return faultAt(field, `${facts.id.name} is stopped, so only volumes are restored; remove ${field}`);
  const pools = request.instances.flatMap((name) => instanceNamed(facts, name) ?? []).map((one) => poolOf(facts, one));
  return checkActive(facts, request.instances) ?? checkBackups(pools, request.fromBackup);
}

/** Refuses what the Workload's host cannot do. */
function checkForm({ form }: Facts, request: Request): Refusal | undefined {
  const because = (why: string | undefined): Refusal | undefined =>
    why ? faultAt("type", `${request.type} cannot run: ${why}`) : undefined;
  if (request.type === "Stop" || request.type === "Start") return because(form.cannotStop);
  if (request.type === "HorizontalScaling") return because(form.cannotScale);
  return request.type === "VerticalScaling" || request.type === "VolumeExpansion"
    ? because(form.cannotEdit)
    : undefined;
}

function checkScaling(facts: Facts, request: RequestOf<"HorizontalScaling">): Refusal | undefined {
  const pool = scaledPool(facts, request);
  if (!pool) return faultAt("pool", `the pool of these instances is no longer part of ${facts.id.name}`);
  if (
    objectsAt(pool.template, "spec", "containers").length === 0 ||
    (request.pool === undefined &&
      pool.name === "" &&
      pool.replicas === 0 &&
      facts.workload.pools.length > 1 &&
      !facts.record.instances.some((one) => one.pool === ""))
  ) {
    return faultAt("type", `${facts.id.name} has named pools only; say which with pool`);
  }
  const where = pool.name === "" ? "" : ` in pool ${pool.name}`;
  const active = (one: Instance): boolean => one.pool === pool.name && isStaying(one) && !one.trial;
  const offline = (one: Instance): boolean =>
    one.pool === pool.name && facts.workload.offlineInstances.includes(one.name);
  const ordinals = facts.declared.pools.find(({ name }) => name === pool.name)?.ordinals ?? [];
  const room = ordinals.reduce((sum, { first, last }) => sum + last - first + 1, 0);
  const parked = facts.record.instances.filter(offline).length + request.offline.length - request.online.length;
  const wanted = request.replicas ?? pool.replicas - request.offline.length + request.online.length;
  const crowded = ordinals.length > 0 && pool.placement.mode === "Spread" && wanted + parked > room;
  return (
    firstOf(request.offline, (name, i) =>
      unknownInstance(facts, `offline/${i}`, name, active, `active instance${where}`),
    ) ??
    firstOf(request.online, (name, i) =>
      unknownInstance(facts, `online/${i}`, name, offline, `offline instance${where}`),
    ) ??
    (crowded ? faultAt("replicas", `${poolLabel(pool)} has only ${room} ordinals`) : undefined) ??
    checkBackups([pool], request.fromBackup)
  );
}

function checkResources(facts: Facts, request: RequestOf<"VerticalScaling">): Refusal | undefined {
  const pools = poolsFor(facts, request.pool).filter((pool) => containerFor(pool, request.container));
  if (pools.length === 0) {
    return faultAt(
      "container",
      request.container ? `there is no container ${request.container}` : "say which container",
    );
  }
  return firstOf(pools, (pool) => {
    const container = objectsAt(pool.template, "spec", "containers").find(
      ({ name }) => name === containerFor(pool, request.container),
    );
    const amount = (side: "requests" | "limits", name: string): string | undefined =>
      own(request.resources[side], name) ?? stringAt(container, "resources", side, name);
    return firstOf(Object.keys({ ...request.resources.requests, ...request.resources.limits }), (name) => {
      const [asked, limit] = [amount("requests", name), amount("limits", name)];
      const over = asked !== undefined && limit !== undefined && compareQuantities(asked, limit) > 0;
      return over
        ? faultAt("resources", `the ${name} request of ${asked} would be above its limit of ${limit}`)
        : undefined;
    });
  });
}

function checkExpansion(facts: Facts, request: RequestOf<"VolumeExpansion">): Refusal | undefined {
  const pools = poolsFor(facts, request.pool).filter((pool) => volumeFor(pool, request.volume));
  if (pools.length === 0)
    return faultAt("volume", request.volume ? `there is no volume ${request.volume}` : "say which volume");
  return firstOf(pools, (pool) => {
    const volume = volumeFor(pool, request.volume) ?? {};
    const instances = facts.record.instances.filter((one) => one.pool === pool.name && isStaying(one));
    const smaller = (size: string): boolean => compareQuantities(request.size, size) < 0;
    if (smaller(volumeSize(volume)))
      return faultAt(
        "size",
        `${request.size} is less than the present ${volumeSize(volume)}, and volumes cannot shrink`,
      );
    return firstOf(instances, (instance) => {
      const name = claimName(volumeName(volume), instance.name);
      const claim = own(facts.seen.claims, name);
      const why =
        claim?.bound && compareQuantities(request.size, claim.requested) > 0 ? cannotExpand(facts, claim) : undefined;
      return why === undefined ? undefined : faultAt("size", `claim ${name} cannot grow: ${why}`);
    });
  });
}

function checkRebuild(facts: Facts, request: RequestOf<"RebuildInstance">): Refusal | undefined {
  const { hooks } = facts.workload;
  if (facts.form.cannotRestore && request.fromBackup.length > 0)
    return faultAt("fromBackup", `stop ${facts.id.name} first: ${facts.form.cannotRestore}`);
  // A member that died while leaving can only be got rid of by declaring it lost.
  const fits = (one: Instance): boolean =>
    one.state === "leaving"
      ? request.lost && !one.exit?.cleared
      : poolOf(facts, one) !== undefined &&
        (one.state === "offline" || (one.state === "active" && !one.exit?.cleared && !one.trial));
  const unknown = firstOf(request.instances, (name, i) =>
    unknownInstance(facts, `instances/${i}`, name, fits, "instance"),
  );
  if (unknown) return unknown;
  const instances = request.instances.flatMap((name) => instanceNamed(facts, name) ?? []);
  if (request.lost && hooks.decommission?.runOn === "Self" && !hooks.forceRemove) {
    return faultAt(
      "lost",
      `${facts.id.name} has no forceRemove hook, and its decommission hook runs on the member that is lost`,
    );
  }
  const displaced = instances.findIndex(
    (one) => one.state === "offline" && poolOf(facts, one)?.placement.mode === "Daemon",
  );
  if (displaced >= 0) {
    return faultAt(
      `instances/${displaced}`,
      `${instances[displaced]?.name} is an offline Daemon instance, whose place another has taken`,
    );
  }
  const { targetNodeName } = request;
  if (targetNodeName !== undefined && facts.nodes && !facts.nodes.has(targetNodeName)) {
    return faultAt("targetNodeName", `there is no node ${targetNodeName}`);
  }
  const pinned = instances.find((one) => one.daemon && targetNodeName !== undefined && targetNodeName !== one.node);
  if (pinned) return faultAt("targetNodeName", `${pinned.name} is a Daemon instance of node ${pinned.node}`);

  const last = firstOf(request.inPlace ? instances : [], (instance, index) => {
    const restorable = !isUp(facts, instance) && request.fromBackup.length > 0;
    const empty = !isUp(facts, instance) && claimsOf(facts, instance).length === 0;
    if (empty || restorable || hasAvailablePeer(facts, instance)) return undefined;
    const why = isUp(facts, instance) ? "is the only available instance" : "has no available peer and no fromBackup";
    return faultAt(
      `instances/${index}`,
      `${instance.name} ${why}, so rebuilding it in place could destroy the last copy of the data`,
    );
  });
  return (
    last ??
    checkBackups(
      instances.map((one) => poolOf(facts, one)),
      request.fromBackup,
    )
  );
}
