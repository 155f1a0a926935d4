import type { OrdinalRange, Pool, Workload } from "../../api/desired.ts";
import type { Placement, WorkloadSpec } from "../../api/generated/workload.ts";
import { at, objectsAt } from "../../api/json.ts";
import { instancePrefix, MAX_INSTANCE_NAME, ordinalIn } from "../../api/names.ts";
import { toRange } from "../build/workload.ts";
import { forEachRepeat, quote, type Report } from "../findings/report.ts";
import { checkLabels } from "./metadata.ts";
import { containersOf, describePool, poolsInUse } from "./templates.ts";

/** Room for as many nodes as most clusters have. */
const DAEMON_ORDINAL = 999;

export function checkPools(workload: Workload, spec: WorkloadSpec, report: Report): void {
  const written = spec.pools ?? [];
  forEachRepeat(
    written.map((pool) => pool.name),
    (name, index) => report(`/spec/pools/${index}/name`, "DuplicateName", `Two pools are named ${quote(name)}.`),
  );
  checkPlacement(spec.placement, "/spec/placement", report);
  written.forEach((pool, index) => {
    checkPlacement(pool.placement, `/spec/pools/${index}/placement`, report);
  });
  checkRanges(workload, spec, report);
  spec.offlineInstances?.forEach((name, index) => {
    if (workload.pools.some((pool) => ordinalIn(name, prefixOf(workload, pool)) !== undefined)) return;
    const severity = mayBeInstance(workload, name) ? "warning" : "error";
    report(`/spec/offlineInstances/${index}`, "UnknownInstance", noSuchInstance(workload, name), severity);
  });
  for (const pool of poolsInUse(workload)) {
    checkNameLength(workload, pool, report);
    const free = freeOrdinals(workload, pool);
    if (free < pool.replicas) {
      const message = `Pool ${pool.name} wants ${pool.replicas} replicas, but its ordinals, less those offline, leave room for ${free}. Widen them.`;
      report(`${pool.pointer}/ordinals`, "TooFewOrdinals", message);
    }
  }
}

export function prefixOf(workload: Workload, pool: Pool): string {
  return instancePrefix(workload.statefulSet ?? workload.name, workload.naming, pool.name);
}

export function covers(ranges: readonly OrdinalRange[], ordinal: number | undefined): boolean {
  return ordinal !== undefined && ranges.some(({ first, last }) => first <= ordinal && ordinal <= last);
}

/** Under PerPool an instance may be of a pool that has since been removed, which only the record knows. */
export function mayBeInstance({ name: own, statefulSet, naming }: Workload, name: string): boolean {
  const workload = statefulSet ?? own;
  const rest = naming === "PerPool" ? /^(.+-)?(0|[1-9]\d*)$/ : /^(0|[1-9]\d*)$/;
  return name.startsWith(`${workload}-`) && rest.test(name.slice(workload.length + 1));
}

export function noSuchInstance(workload: Workload, name: string): string {
  const examples = new Set(
    (workload.statefulSet ? workload.pools : poolsInUse(workload)).map((pool) => `${prefixOf(workload, pool)}0`),
  );
  return `${quote(name)} is no instance of ${workload.name}, whose instances have names like ${[...examples].join(" and ")}.`;
}

function checkPlacement(placement: Placement | undefined, pointer: string, report: Report): void {
  const spreads = placement?.spreads ?? [];
  forEachRepeat(
    spreads.map((spread) => spread.name),
    (name, index) =>
      report(`${pointer}/spreads/${index}/name`, "DuplicateName", `Two spreads are named ${quote(name)}.`),
  );
  spreads.forEach((spread, index) => {
    checkLabels(spread.nodeSelector, `${pointer}/spreads/${index}/nodeSelector`, report);
  });
  if (placement?.mode !== "Daemon" && spreads.length > 0 && spreads.every((spread) => spread.weight === 0)) {
    report(
      `${pointer}/spreads`,
      "NoWeight",
      "Every spread has weight 0, so no instance has a place. Give one a weight.",
    );
  }
}

function checkRanges(workload: Workload, spec: WorkloadSpec, report: Report): void {
  const earlier: (OrdinalRange & { pool: string })[] = [];
  spec.pools?.forEach(({ name, ordinals = [] }, poolIndex) => {
    ordinals.map(toRange).forEach(({ first, last }, index) => {
      const pointer = `/spec/pools/${poolIndex}/ordinals/${index}`;
      if (first > last) report(pointer, "InvalidValue", `This range runs backwards. Write "${last}-${first}".`);
      // Under PerPool each pool counts for itself.
      const rivals = earlier.filter((other) => other.pool === name || workload.naming === "Flat");
      const rival = rivals.find((other) => other.first <= last && first <= other.last);
      if (rival && first <= last) {
        const message = `Ordinal ${Math.max(first, rival.first)} is already listed for pool ${rival.pool}.`;
        report(pointer, "OverlappingOrdinals", message);
      }
      earlier.push({ first, last, pool: name });
    });
  });
}

function freeOrdinals(workload: Workload, pool: Pool): number {
  if (pool.ordinals.length === 0 || pool.ordinals.some(({ first, last }) => first > last)) return Infinity;
  const offline = workload.offlineInstances.filter((name) =>
    covers(pool.ordinals, ordinalIn(name, prefixOf(workload, pool))),
  );
  return pool.ordinals.reduce((sum, { first, last }) => sum + last - first + 1, 0) - offline.length;
}

function highestOrdinal(workload: Workload, pool: Pool): number {
  const declared = pool.ordinals.at(-1);
  if (declared) return declared.last;
  const sharing = workload.pools.filter((other) => prefixOf(workload, other) === prefixOf(workload, pool));
  const unbound = sharing.filter((other) => other.ordinals.length === 0);
  const needed = unbound.reduce((sum, other) => sum + other.replicas, workload.offlineInstances.length);
  let highest = pool.placement.mode === "Daemon" ? Math.max(needed, DAEMON_ORDINAL) : Math.max(0, needed - 1);
  const reserved = sharing.flatMap((other) => other.ordinals).sort((left, right) => left.first - right.first);
  for (const { first, last } of reserved) if (first <= highest) highest += last - first + 1;
  return highest;
}

function checkNameLength(workload: Workload, pool: Pool, report: Report): void {
  const longest = `${prefixOf(workload, pool)}${highestOrdinal(workload, pool)}`;
  if (longest.length <= MAX_INSTANCE_NAME) return;
  const pointer = prefixOf(workload, pool) === `${workload.name}-` ? "/metadata/name" : `${pool.pointer}/name`;
  const message = `Instance ${longest} would have a name of ${longest.length} characters, and Kubernetes starts none over ${MAX_INSTANCE_NAME}. Shorten the name.`;
  report(pointer, "NameTooLong", message);
}

/** Why a new instance could never start beside an old one, if that is so. */
export function noRoomForTrial(workload: Workload, pool: Pool): string | undefined {
  if (pool.replicas === 0) return undefined;
  if (freeOrdinals(workload, pool) === pool.replicas) return `the ordinals of pool ${pool.name} have none to spare`;
  if (pool.placement.mode !== "Daemon") return undefined;
  if (pool.placement.onePerNode) return "Daemon placement with onePerNode leaves no node for it";
  const ports = containersOf(pool).flatMap((container) => objectsAt(container, "ports"));
  const onHost = ports.some((port) => port.hostPort || at(pool.template, "spec", "hostNetwork") === true);
  return onHost ? `under Daemon placement the old instance of ${describePool(pool)} holds the node's ports` : undefined;
}
