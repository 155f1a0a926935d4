import type { Pool, Spread } from "../../api/desired.ts";
import { compareText, extend } from "../../api/json.ts";
import { claimsOf, type Facts, podOf } from "../facts/facts.ts";
import { barriers, hasLabels, selectorDigest, suits } from "../goal/nodes.ts";
import type { Instance } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import { divide } from "./spread.ts";

/** Places for instances of one pool that are all alike: a spread's share, or one node's Daemon instances. */
export interface Share {
  readonly size: number;
  readonly spread?: Spread;
  readonly placedBy?: string;
  readonly node?: string;
  /** The node has a taint that bars new Pods and spares running ones. */
  readonly closed?: boolean;
}

export interface Seating {
  readonly seated: ReadonlyMap<Instance, Share>;
  /** One entry for each instance that is missing. */
  readonly vacant: readonly Share[];
}

function sharesOf(facts: Facts, pool: Pool): readonly Share[] | undefined {
  const { mode, spreads, onePerNode } = pool.placement;
  const labelled = spreads.map((spread) => ({ spread, placedBy: selectorDigest(spread) }));
  if (mode === "Spread") {
    const sizes = divide(
      pool.replicas,
      spreads.map(({ weight }) => weight),
    );
    return spreads.length === 0
      ? [{ size: pool.replicas }]
      : labelled.map((one, i) => ({ ...one, size: sizes[i] ?? 0 }));
  }
  const size = onePerNode ? Math.min(pool.replicas, 1) : pool.replicas;
  if (size === 0) return [];
  if (!facts.nodes) return undefined;
  const nodes = [...facts.nodes.values()].sort((a, b) => compareText(a.name, b.name));
  return nodes.flatMap((node): Share[] => {
    const match = labelled.find(({ spread }) => hasLabels(node, spread.nodeSelector));
    const taints = barriers(node, pool.template);
    const evicts = taints.some(({ effect }) => effect === "NoExecute");
    if ((spreads.length > 0 && !match) || evicts || !suits(node, pool.template)) return [];
    return [extend(match ?? {}, { size, node: node.name, closed: taints.length > 0 })];
  });
}

/**
 * Where an instance lives: a node, `anywhere` while nothing ties it to one, or `unknown` until the scheduler has placed
 * or refused its next Pod.
 */
function whereabouts(facts: Facts, instance: Instance): { readonly node: string } | "anywhere" | "nowhere" | "unknown" {
  const pod = podOf(facts, instance);
  const node = instance.node ?? pod?.node;
  if (node !== undefined) return { node };
  if (!claimsOf(facts, instance).some(({ bound }) => bound)) return "anywhere";
  return isStarted(instance) && !pod?.problem ? "unknown" : "nowhere";
}

/**
 * Seats a pool's candidates, the first of them with priority, so that as few as possible move. Returns why not, if
 * the cluster does not show enough to decide.
 */
export function seat(facts: Facts, pool: Pool, candidates: readonly Instance[]): Seating | string {
  const shares = sharesOf(facts, pool);
  if (!shares) return "the Nodes could not be listed";
  const daemon = pool.placement.mode === "Daemon";
  const homes = new Map(shares.map((share) => [daemon ? share.node : share.spread?.name, share]));
  const free = new Map(shares.map((share) => [share, share.size]));
  const seated = new Map<Instance, Share>();
  const take = (instance: Instance, share: Share): boolean => {
    const room = free.get(share) ?? 0;
    if (room > 0) free.set(share, room - 1) && seated.set(instance, share);
    return room > 0;
  };

  const options = new Map<Instance, readonly Share[]>();
  const homeless = candidates.filter((instance) => {
    const home =
      homes.get(daemon ? (instance.node ?? podOf(facts, instance)?.node) : instance.spread) ?? homes.get(undefined);
    const unchanged = daemon || !home?.spread || home.placedBy === (instance.placedBy ?? home.placedBy);
    if (home && unchanged && take(instance, home)) return false;
    if (home && unchanged && shares.length === 1) options.set(instance, []);
    return true;
  });
  for (const instance of homeless) {
    if (options.has(instance)) continue;
    const where = whereabouts(facts, instance);
    const unsure = where === "unknown" || (typeof where === "object" && !facts.nodes);
    const displaced =
      daemon || instance.placedBy !== homes.get(instance.spread)?.placedBy || !homes.has(instance.spread);
    if (unsure && displaced && shares.some(({ size }) => size > 0)) {
      return where === "unknown" ? `${instance.name} has no Pod to show its node` : "the Nodes could not be listed";
    }
    const node = typeof where === "object" && !daemon ? facts.nodes?.get(where.node) : undefined;
    const fitting = node ? shares.filter(({ spread }) => hasLabels(node, spread?.nodeSelector ?? {})) : [];
    options.set(instance, where === "anywhere" ? shares.filter(({ closed }) => !closed) : fitting);
  }

  // An instance whose node matches several spreads makes way for one whose node matches fewer.
  const place = (instance: Instance, visited: Set<Share>): boolean => {
    const choices = (options.get(instance) ?? []).filter((share) => !visited.has(share));
    if (choices.some((share) => take(instance, share))) return true;
    for (const share of choices) visited.add(share);
    return homeless.some((other) => {
      const share = seated.get(other);
      return share && choices.includes(share) && place(other, visited) && seated.set(instance, share);
    });
  };
  for (const instance of homeless) if (options.get(instance)?.length) place(instance, new Set());

  const vacant = shares.flatMap((share) => Array<Share>(share.closed ? 0 : (free.get(share) ?? 0)).fill(share));
  return { seated, vacant };
}
