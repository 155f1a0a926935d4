import { groupOf } from "../../api/objects.ts";
import type { BuiltInKind } from "../../api/schema.ts";
import { quote } from "../findings/report.ts";
import { closest } from "../findings/suggest.ts";
import { KUBERNETES } from "./schema.ts";

export const OWN_KINDS = ["Workload", "Operation", "Chart", "Profile"];

const BY_NAME = new Map(KUBERNETES.kinds.map((known) => [`${known.apiVersion} ${known.kind}`, known]));
const GROUPS = new Set([...KUBERNETES.kinds.map((known) => groupOf(known.apiVersion)), "extensions"]);

export function builtInKind(apiVersion: string, kind: string): BuiltInKind | undefined {
  return BY_NAME.get(`${apiVersion} ${kind}`);
}

/** A CRD's group has a dot, so one with none can only be Kubernetes' own, or a slip. */
export function isBuiltInGroup(apiVersion: string): boolean {
  return GROUPS.has(groupOf(apiVersion)) || !groupOf(apiVersion).includes(".");
}

export interface KindFault {
  readonly pointer: string;
  readonly code: "RemovedApiVersion" | "UnknownKind";
  readonly message: string;
}

/** Why a kind in one of Kubernetes' own groups is not among those that it serves. */
export function explainKind(apiVersion: string, kind: string): KindFault {
  const pointer = "/apiVersion";
  if (kind === "PodSecurityPolicy") {
    const message = "PodSecurityPolicy was removed in Kubernetes 1.25. Label the Namespace for Pod Security Admission.";
    return { pointer, code: "RemovedApiVersion", message };
  }
  const versions = KUBERNETES.kinds.filter((known) => known.kind === kind).map((known) => known.apiVersion);
  const inGroup = versions.filter((version) => groupOf(version) === groupOf(apiVersion));
  const successor = (inGroup.length > 0 ? inGroup : versions).sort().findLast(isStable);
  const unserved = `Kubernetes ${KUBERNETES.release} has no ${quote(kind)} in ${quote(apiVersion)}.`;
  if (successor && /\/v\d+(alpha|beta)\d+$/.test(apiVersion) && GROUPS.has(groupOf(apiVersion))) {
    const message = `${apiVersion} ${kind} was removed from Kubernetes. Its successor is ${successor}.`;
    return { pointer, code: "RemovedApiVersion", message };
  }
  const ours = OWN_KINDS.includes(kind) ? "pawl.dev/v1" : undefined;
  const version = successor ?? versions[0] ?? ours;
  if (version) return { pointer, code: "UnknownKind", message: `${unserved} Did you mean ${quote(version)}?` };
  const match = closest(
    kind,
    KUBERNETES.kinds.map((known) => known.kind),
  );
  return {
    pointer: "/kind",
    code: "UnknownKind",
    message: match ? `${unserved} Did you mean ${quote(match)}?` : unserved,
  };
}

function isStable(apiVersion: string): boolean {
  return /v\d+$/.test(apiVersion);
}
