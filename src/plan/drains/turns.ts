import type { Work } from "../effects/work.ts";
import { livePodOf } from "../facts/facts.ts";
import { drainingNodeOf } from "../facts/room.ts";

/** `kubectl drain` tries again every five seconds. */
const TURN_MS = 15_000;

/**
 * Each Workload of a group has its own budget, and a drain evicts all Pods of a node at once. So the daemon leaves only
 * one budget open among those that one drain could use. Returns the Workloads whose budgets stay closed.
 */
export function outOfTurn(group: readonly Work[]): readonly Work[] {
  const [first] = group;
  if (!first || group.length < 2 || first.policy.runner !== "daemon") return [];
  const draining = group.filter((work) => work.record.instances.some((one) => drainingNodeOf(work, one)));
  if (draining.length === 0) return group.filter((work, index) => group.slice(0, index).some(sharesNodeWith(work)));
  // A cordon does not tell which node is drained first, so they take turns.
  const turn = Math.floor(first.now / TURN_MS);
  if (draining.length > 1) first.out.reached((turn + 1) * TURN_MS);
  return group.filter((work) => work !== draining[turn % draining.length]);
}

function nodesOf(work: Work): readonly string[] {
  return work.record.instances.flatMap((one) => livePodOf(work, one)?.node ?? []);
}

function sharesNodeWith(work: Work): (other: Work) => boolean {
  const nodes = new Set(nodesOf(work));
  return (other) => nodesOf(other).some((node) => nodes.has(node));
}
