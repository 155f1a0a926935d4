import { type JsonObject, own } from "../../api/json.ts";
import type { ObservedNode } from "../../api/observed.ts";
import { barriers, hasLabels, isSelected, keptApartBy, suits } from "../goal/nodes.ts";
import type { Instance } from "../record/draft.ts";
import { claimsOf, type Known, livePodOf, setOf } from "./facts.ts";

// Whether a Pod that goes would find a node again.

/** Why the node takes no new Pod of this instance, worded to follow the node's name. */
export function whyClosed(node: ObservedNode, { daemon }: Instance, template: JsonObject): string | undefined {
  const [taint] = barriers(node, template);
  return taint ? `has the taint ${taint.key}` : node.cordoned && !daemon ? "is cordoned" : undefined;
}

/** With these, Karpenter and the cluster autoscaler mark a node before they drain it. */
const DRAIN_TAINTS = ["karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"];

export function isDraining({ nodes }: Known, name: string): boolean {
  const node = nodes?.get(name);
  return node !== undefined && (node.cordoned || node.taints.some(({ key }) => DRAIN_TAINTS.includes(key)));
}

/** The node whose drain would ask for the instance's Pod. */
export function drainingNodeOf(known: Known, instance: Instance): string | undefined {
  const pod = livePodOf(known, instance);
  return (
    pod &&
    [pod.node, own(known.record.wanted, instance.name)?.node].find(
      (node) => node !== undefined && isDraining(known, node),
    )
  );
}

/** For comparing instances: a drain surely asks for a Pod on its node, and perhaps for one that has moved away. */
export function exposureOf(known: Known, instance: Instance): number {
  const node = drainingNodeOf(known, instance);
  return node === undefined ? 0 : 1 + Number(node === livePodOf(known, instance)?.node);
}

/** Why no other node than its own would take the instance's next Pod. Free CPU and memory are not known here. */
export function whyNowhereElse(known: Known, instance: Instance, template: JsonObject): string | undefined {
  if (instance.node !== undefined) return "would not take it back";
  const { nodeSelector = {}, onePerNode } = setOf(known, instance)?.stamp ?? {};
  const apart = [...keptApartBy(template), ...(onePerNode ? ["kubernetes.io/hostname"] : [])];
  const neighbours = known.record.instances
    .filter((other) => other !== instance && other.pool === instance.pool)
    .flatMap((other) => known.nodes?.get(livePodOf(known, other)?.node ?? "") ?? []);
  const isCrowded = ({ labels }: ObservedNode): boolean =>
    apart.some((key) => own(labels, key) && neighbours.some((other) => own(other.labels, key) === own(labels, key)));
  let open = [...(known.nodes?.values() ?? [])].filter(
    (node) =>
      node.ready && !whyClosed(node, instance, template) && suits(node, template) && hasLabels(node, nodeSelector),
  );
  open = open.filter((node) => !isCrowded(node));
  if (open.length === 0) return "no other node would take it";
  for (const { name, reach } of claimsOf(known, instance).filter(({ bound }) => bound)) {
    if (!reach)
      return `pawl needs leave to list persistentvolumes to tell whether another node can mount claim ${name}`;
    open = open.filter((node) => isSelected(node, reach));
    if (open.length === 0) return `no other node that would take it can mount claim ${name}`;
  }
  return undefined;
}
