import { compareQuantities, parseQuantity } from "../../api/bodies/quantity.ts";
import { type JsonObject, objectAt, objectsAt, own, stringAt, stringMapAt } from "../../api/json.ts";
import type { ObservedNode, ObservedPod } from "../../api/observed.ts";

const RESIZABLE = ["cpu", "memory"];
const SIDES = ["requests", "limits"];

/** A container's CPU and memory as Kubernetes stores them: a request that is left out equals its limit. */
function computeOf(container: JsonObject): JsonObject {
  const pick = (side: string): JsonObject =>
    Object.fromEntries(
      Object.entries(stringMapAt(container, "resources", side)).filter(([name]) => RESIZABLE.includes(name)),
    );
  return { requests: { ...pick("limits"), ...pick("requests") }, limits: pick("limits") };
}

/** A template's CPU and memory, shaped like `ObservedPod.resources`. */
export function resourcesOf(template: JsonObject): JsonObject {
  const containers = objectsAt(template, "spec", "containers");
  return Object.fromEntries(containers.map((container) => [stringAt(container, "name") ?? "", computeOf(container)]));
}

interface Amount {
  readonly container: string;
  readonly side: string;
  readonly resource: string;
  readonly value: string;
}

function amountsOf(resources: JsonObject): readonly Amount[] {
  return Object.keys(resources).flatMap((container) =>
    SIDES.flatMap((side) =>
      Object.entries(stringMapAt(resources, container, side)).map(([resource, value]) => ({
        container,
        side,
        resource,
        value,
      })),
    ),
  );
}

/** The amounts of `wanted` that `actual` lacks or has otherwise. */
function unmet(wanted: JsonObject, actual: JsonObject): readonly Amount[] {
  return amountsOf(wanted).filter(({ container, side, resource, value }) => {
    return compareQuantities(stringAt(actual, container, side, resource), value) !== 0;
  });
}

export function asksFor(pod: ObservedPod, template: JsonObject): boolean {
  return unmet(resourcesOf(template), pod.resources).length === 0;
}

function qualityOfService(template: JsonObject): string {
  const containers = [...objectsAt(template, "spec", "containers"), ...objectsAt(template, "spec", "initContainers")];
  const all = containers.map(computeOf);
  if (all.every((compute) => Object.keys(objectAt(compute, "requests")).length === 0)) return "BestEffort";
  const fixed = (compute: JsonObject, resource: string): boolean => {
    const limit = stringAt(compute, "limits", resource);
    return limit !== undefined && compareQuantities(limit, stringAt(compute, "requests", resource)) === 0;
  };
  return all.every((compute) => RESIZABLE.every((resource) => fixed(compute, resource))) ? "Guaranteed" : "Burstable";
}

/** Why Kubernetes cannot take a running Pod from one template's resources to the other's. */
export function whyNotResizable(before: JsonObject, after: JsonObject): string | undefined {
  const [from, to] = [qualityOfService(before), qualityOfService(after)];
  if (from !== to) return `its QoS class would change from ${from} to ${to}`;
  if (Object.keys(objectAt(after, "spec", "resources")).length > 0) return "the Pod has resources of its own";
  const [old, next] = [resourcesOf(before), resourcesOf(after)];
  const dropped = amountsOf(old).find((a) => stringAt(next, a.container, a.side, a.resource) === undefined);
  if (dropped) return `${dropped.side}.${dropped.resource} cannot be removed from a running container`;
  for (const { container, resource } of unmet(next, old)) {
    const spec = objectsAt(after, "spec", "containers").find(({ name }) => name === container);
    const policy = objectsAt(spec, "resizePolicy").find(({ resourceName }) => resourceName === resource);
    if (policy?.restartPolicy === "RestartContainer") return `the resizePolicy for ${resource} is RestartContainer`;
  }
  return undefined;
}

/** Why this node could never hold the template's requests. */
export function whyInfeasible(template: JsonObject, node: ObservedNode): string | undefined {
  const requests = amountsOf(resourcesOf(template)).filter(({ side }) => side === "requests");
  const short = RESIZABLE.find((name) => {
    const allocatable = parseQuantity(own(node.allocatable, name));
    const asked = requests.filter(({ resource }) => resource === name);
    const total = asked.reduce((sum, { value }) => sum + (parseQuantity(value) ?? 0n), 0n);
    return allocatable !== undefined && total > allocatable;
  });
  return short && `node ${node.name} has too little ${short}`;
}
