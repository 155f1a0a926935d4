import { copyName } from "../../api/action.ts";
import { renameConfigs } from "../../api/bodies/references.ts";
import { volumeName } from "../../api/bodies/volumes.ts";
import { type JsonObject, objectAt, objectsAt, type StringMap, sameJson } from "../../api/json.ts";
import { claimName, LABELS } from "../../api/names.ts";
import type { Budget, Stamp, Start } from "../../api/observed.ts";
import type { Blueprint } from "../../api/record.ts";
import { BUDGETS, CLAIMS, type Resource, SERVICES, STATEFUL_SETS } from "../wire/resource.ts";
import { type Owner, ownerLabels } from "./ownership.ts";

export interface InstanceDesign {
  readonly instance: string;
  readonly stamp: Stamp;
  readonly start: Start;
  readonly blueprint: Blueprint;
}

/** As a DaemonSet's Pods have them: the instance stays on its node while that is unready or cordoned. */
const DAEMON_TOLERATIONS: readonly JsonObject[] = [
  { key: "node.kubernetes.io/not-ready", operator: "Exists", effect: "NoExecute" },
  { key: "node.kubernetes.io/unreachable", operator: "Exists", effect: "NoExecute" },
  { key: "node.kubernetes.io/unschedulable", operator: "Exists", effect: "NoSchedule" },
];
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

export function header({ apiVersion, kind }: Resource, owner: Owner, name: string, metadata: JsonObject): JsonObject {
  return { apiVersion, kind, metadata: { ...metadata, namespace: owner.workload.namespace, name } };
}

/** It leaves `replicas` out, which is no part of what drift is judged against. */
export function renderSet(owner: Owner, design: InstanceDesign): JsonObject {
  const { instance, stamp, blueprint } = design;
  const labels = {
    ...ownerLabels(owner, instance),
    [LABELS.pool]: stamp.pool,
    [LABELS.spread]: stamp.spread,
    [LABELS.sharesNode]: stamp.onePerNode ? undefined : stamp.lifts?.toString(),
    [LABELS.revision]: stamp.revision,
  };
  const template = renameConfigs(blueprint.template, ({ kind, name }) => {
    const config = blueprint.configs.find((each) => each.kind === kind && each.name === name);
    return config ? copyName(owner.workload.name, config) : name;
  });
  const metadata = objectAt(template, "metadata");
  return {
    ...header(STATEFUL_SETS, owner, instance, { labels }),
    spec: {
      serviceName: instance,
      podManagementPolicy: "Parallel",
      updateStrategy: { type: "OnDelete" },
      selector: { matchLabels: instanceSelector(owner, instance) },
      template: {
        metadata: { ...metadata, labels: { ...objectAt(metadata, "labels"), ...labels } },
        spec: renderPodSpec(owner, design, objectAt(template, "spec")),
      },
    },
  };
}

function instanceSelector({ workload }: Owner, instance: string): StringMap {
  return { [LABELS.workload]: workload.name, [LABELS.instance]: instance };
}

function renderPodSpec(owner: Owner, design: InstanceDesign, spec: JsonObject): JsonObject {
  const { instance, stamp, blueprint } = design;
  const variables = instanceVariables(owner, design);
  const containers = (list: string) => orAbsent(objectsAt(spec, list).map((each) => withVariables(each, variables)));
  const claimed = blueprint.volumes.map(volumeName);
  const volumes = [
    ...claimed.map((name) => ({ name, persistentVolumeClaim: { claimName: claimName(name, instance) } })),
    ...objectsAt(spec, "volumes").filter(({ name }) => !claimed.includes(String(name))),
  ];
  const tolerations = objectsAt(spec, "tolerations");
  const added = stamp.daemon ? DAEMON_TOLERATIONS.filter((ours) => !tolerations.some((t) => sameJson(t, ours))) : [];
  const nodeSelector = { ...objectAt(spec, "nodeSelector"), ...stamp.nodeSelector };
  const affinity = apart(pinned(objectAt(spec, "affinity"), stamp.node), owner, stamp);
  return {
    ...spec,
    // Once it is left out, the server restores the former account from the alias `serviceAccount`.
    serviceAccountName: spec.serviceAccountName || spec.serviceAccount || "default",
    containers: containers("containers"),
    initContainers: containers("initContainers"),
    volumes: orAbsent(volumes),
    tolerations: orAbsent([...tolerations, ...added]),
    nodeSelector: orAbsent(nodeSelector),
    affinity: orAbsent(affinity),
  };
}

function orAbsent<T extends object>(value: T): T | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}

function instanceVariables({ workload }: Owner, { instance, stamp, start }: InstanceDesign): readonly JsonObject[] {
  const values = {
    PAWL_WORKLOAD: workload.name,
    PAWL_NAMESPACE: workload.namespace,
    PAWL_INSTANCE: instance,
    PAWL_ORDINAL: String(stamp.ordinal),
    PAWL_POOL: stamp.pool,
    PAWL_PEERS: start.peers,
    PAWL_BOOTSTRAP: start.bootstrap,
    PAWL_REPLACES: start.replaces ?? "",
  };
  // The kubelet would expand `$(NAME)` in a value, and reads `$$` as one dollar.
  return Object.entries(values).map(([name, value]) => ({ name, value: value.replace(/\$/g, "$$$$") || undefined }));
}

/** Ours come first, because a `$(NAME)` expands only variables that stand before it. */
function withVariables(container: JsonObject, variables: readonly JsonObject[]): JsonObject {
  const declared = objectsAt(container, "env");
  return {
    ...container,
    env: [...variables.filter((ours) => !declared.some(({ name }) => name === ours.name)), ...declared],
  };
}

/** Terms are alternatives, so the node has to be required in each of them. */
function pinned(affinity: JsonObject, node: string | undefined): JsonObject {
  if (node === undefined) return affinity;
  const field = { key: "metadata.name", operator: "In", values: [node] };
  const declared = objectsAt(affinity, "nodeAffinity", REQUIRED, "nodeSelectorTerms");
  const nodeSelectorTerms = (orAbsent(declared) ?? [{}]).map((term) => ({
    ...term,
    matchFields: [...objectsAt(term, "matchFields"), field],
  }));
  return { ...affinity, nodeAffinity: { ...objectAt(affinity, "nodeAffinity"), [REQUIRED]: { nodeSelectorTerms } } };
}

/**
 * The scheduler also holds newcomers to the anti-affinity of Pods that run already. So each term exempts the Pods that
 * will be made once `onePerNode` is next turned off, and that takes effect with no restart.
 */
function apart(affinity: JsonObject, owner: Owner, stamp: Stamp): JsonObject {
  if (!stamp.onePerNode) return affinity;
  const term = {
    labelSelector: {
      matchLabels: { [LABELS.workload]: owner.workload.name, [LABELS.pool]: stamp.pool },
      matchExpressions: [{ key: LABELS.sharesNode, operator: "NotIn", values: [String((stamp.lifts ?? 0) + 1)] }],
    },
    topologyKey: "kubernetes.io/hostname",
  };
  const declared = objectAt(affinity, "podAntiAffinity");
  return { ...affinity, podAntiAffinity: { ...declared, [REQUIRED]: [...objectsAt(declared, REQUIRED), term] } };
}

export function renderService(owner: Owner, instance: string): JsonObject {
  return {
    ...header(SERVICES, owner, instance, { labels: ownerLabels(owner, instance) }),
    spec: { clusterIP: "None", publishNotReadyAddresses: true, selector: instanceSelector(owner, instance) },
  };
}

/** `maxUnavailable` would leak: it is counted from the Pods that exist, not from those that should. */
export function renderBudget(owner: Owner, { minAvailable, exceptPools, selector }: Budget): JsonObject {
  const except = exceptPools.length > 0 ? [{ key: LABELS.pool, operator: "NotIn", values: exceptPools }] : undefined;
  return {
    ...header(BUDGETS, owner, owner.workload.name, { labels: ownerLabels(owner) }),
    spec: {
      minAvailable,
      unhealthyPodEvictionPolicy: "AlwaysAllow",
      selector: selector ?? { matchLabels: ownerLabels(owner), matchExpressions: except },
    },
  };
}

export function renderClaim(
  owner: Owner,
  claim: {
    readonly instance: string;
    readonly name: string;
    readonly template: JsonObject;
    readonly snapshot?: string;
  },
): JsonObject {
  const { instance, name, template, snapshot } = claim;
  const metadata = objectAt(template, "metadata");
  const labels = { ...objectAt(metadata, "labels"), ...(!owner.workload.statefulSet && ownerLabels(owner, instance)) };
  const restored = snapshot !== undefined && {
    dataSource: { apiGroup: "snapshot.storage.k8s.io", kind: "VolumeSnapshot", name: snapshot },
    dataSourceRef: undefined,
  };
  return {
    ...header(CLAIMS, owner, name, { ...metadata, labels }),
    spec: { ...objectAt(template, "spec"), ...restored },
  };
}
