import { canonicalQuantity } from "../../api/bodies/quantity.ts";
import type { Operation, Request, Resources } from "../../api/desired.ts";
import type { Origin } from "../../api/diagnostic.ts";
import type * as Written from "../../api/generated/operation.ts";
import { toHook } from "./workload.ts";

/** How long the command of a Run may take on one instance, unless the Operation has a timeout of its own. */
const RUN_SECONDS = 600;

export function toOperation({ metadata, spec }: Written.Operation, origin: Origin, namespace: string): Operation {
  return {
    namespace: metadata.namespace ?? namespace,
    name: metadata.name,
    origin,
    workload: spec.workload,
    after: (spec.after ?? []).toSorted(),
    ...(spec.timeoutSeconds !== undefined && { timeoutSeconds: spec.timeoutSeconds }),
    cancel: spec.cancel ?? false,
    request: toRequest(spec),
    problems: [],
  };
}

function toRequest(spec: Written.OperationSpec): Request {
  const { type, replicas, container, volume, targetNodeName, candidate, fromBackup = [] } = spec;
  const pool = spec.pool === undefined ? {} : { pool: spec.pool };
  const instances = (spec.instances ?? []).toSorted();
  switch (type) {
    case "Stop":
    case "Start":
      return { type };
    case "Restart":
      return { type, ...pool, instances, force: spec.force ?? false };
    case "HorizontalScaling":
      return {
        type,
        ...pool,
        ...(replicas !== undefined && { replicas }),
        offline: (spec.offline ?? []).toSorted(),
        online: (spec.online ?? []).toSorted(),
        fromBackup,
      };
    case "VerticalScaling":
      return { type, ...pool, ...(container && { container }), resources: toResources(spec.resources ?? {}) };
    case "VolumeExpansion":
      return { type, ...pool, ...(volume && { volume }), size: canonicalQuantity(spec.size) ?? "0" };
    case "RebuildInstance":
      return {
        type,
        instances,
        inPlace: spec.inPlace ?? false,
        lost: spec.lost ?? false,
        ...(targetNodeName && { targetNodeName }),
        fromBackup,
      };
    case "Switchover":
      return { type, ...(candidate && { candidate }) };
    case "Run": {
      const hook = toHook({ timeoutSeconds: RUN_SECONDS, ...spec }, "Self");
      return { type, hook, instances: spec.instances ?? [], ...(spec.role && { role: spec.role }) };
    }
  }
}

function toResources(written: Written.Resources): Resources {
  const sides = (["requests", "limits"] as const).flatMap((side) => {
    const entries = Object.entries(written[side] ?? {}).map(([name, value]) => [name, canonicalQuantity(value)]);
    return entries.length > 0 ? [[side, Object.fromEntries(entries)]] : [];
  });
  return Object.fromEntries(sides);
}
