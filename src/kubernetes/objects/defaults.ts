import { defaultPullPolicy } from "../../api/bodies/pull-policy.ts";
import { type Json, type JsonObject, own } from "../../api/json.ts";

/** By field name: what the server fills in, beyond the values that a diff passes over anyway. */
const DEFAULTS: Readonly<Record<string, readonly Json[]>> = {
  allocateLoadBalancerNodePorts: [true],
  backoffLimit: [6],
  completionMode: ["NonIndexed"],
  completions: [1],
  concurrencyPolicy: ["Allow"],
  enableServiceLinks: [true],
  externalTrafficPolicy: ["Cluster"],
  failedJobsHistoryLimit: [1],
  failureThreshold: [3],
  manualSelector: [false],
  maxSurge: ["25%", 0],
  maxUnavailable: ["25%", 1],
  parallelism: [1],
  partition: [0],
  periodSeconds: [10],
  podReplacementPolicy: ["TerminatingOrFailed"],
  replicas: [1],
  successfulJobsHistoryLimit: [3],
  successThreshold: [1],
  suspend: [false],
  timeoutSeconds: [1],
  type: ["RollingUpdate"],
  whenDeleted: ["Retain"],
  whenScaled: ["Retain"],
};

/** Whether the server would give this member its value again. A client that does not apply owns such values too. */
export function isFilledIn(holder: JsonObject, key: string): boolean {
  const value = holder[key] ?? null;
  if (key === "targetPort") return value === holder.port;
  if (key === "path") return value === "/" && holder.port !== undefined;
  if (key === "serviceAccount") return value === holder.serviceAccountName;
  if (key === "imagePullPolicy") return value === defaultPullPolicy(holder);
  return own(DEFAULTS, key)?.includes(value) ?? false;
}
