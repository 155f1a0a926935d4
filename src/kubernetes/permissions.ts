import { type Desired, type Handler, probesIn, type Workload } from "../api/desired.ts";
import { isList, type JsonObject, objectsAt, stringAt } from "../api/json.ts";
import { ANNOTATIONS } from "../api/names.ts";
import { type DeclaredObject, describeObject, groupKind, groupOf, type ObjectName } from "../api/objects.ts";
import type { Permission, PolicyRule } from "../api/permissions.ts";
import type { Resource } from "./wire/resource.ts";

const READ = ["get", "list", "watch"];
const WRITE = ["create", "patch", "delete"];
const RBAC = "rbac.authorization.k8s.io";
const PROXY_VERBS: Readonly<Record<string, string>> = {
  POST: "create",
  PUT: "update",
  PATCH: "patch",
  DELETE: "delete",
};

/** An object, with how the server serves its kind. */
export interface Served extends ObjectName {
  readonly resource: Resource;
}

export interface Needs extends Pick<Desired, "workloads" | "operations" | "objects"> {
  readonly stateNamespace: string;
  /** What is declared, and what the inventory still has to prune. */
  readonly applied: readonly Served[];
  readonly lookedUp: readonly Served[];
  /** The namespaces of Workloads that are no longer declared, and may have to be removed. */
  readonly formerNamespaces: readonly string[];
}

/** `resources` are spelled as for kubectl: `pods/exec`, `statefulsets.apps`. They share their group. */
function allow(namespace: string, reason: string, verbs: readonly string[], ...resources: string[]): Permission {
  const group = /\.(.*)/.exec(resources[0] ?? "")?.[1] ?? "";
  const rule = { apiGroups: [group], resources: resources.map((each) => each.replace(/\..*/, "")), verbs };
  return { namespace, rule, reason };
}

/** All that a run or the daemon asks of the API server for these manifests. The same rule may come up several times. */
export function permissionsFor(needs: Needs): readonly Permission[] {
  const { stateNamespace, workloads, operations, objects, applied, lookedUp, formerNamespaces } = needs;
  const state = "pawl's own state: the Lease, the inventory and suspensions.";
  const surroundings = "To foresee whether a Pod can start again, and whether a volume can grow.";
  return [
    allow(stateNamespace, state, ["get", "create", "update"], "leases.coordination.k8s.io"),
    allow(stateNamespace, state, [...READ, "create", "update", "delete"], "configmaps"),
    ...workloads.flatMap((workload) => [...forWorkloads(workload.namespace), ...forForm(workload)]),
    ...formerNamespaces.flatMap((namespace) => [...forWorkloads(namespace), ...forTemplates(namespace)]),
    ...workloads.flatMap(({ namespace, hooks, rollout }) => [
      ...probesIn(hooks).flatMap(({ handler }) => forHandler(namespace, handler)),
      ...(rollout.rules.some(({ strategy }) => strategy === "Reload") ? forExec(namespace) : []),
    ]),
    ...operations.flatMap(({ namespace, request }) => [
      ...probesIn(request).flatMap(({ handler }) => forHandler(namespace, handler)),
      ...("fromBackup" in request && request.fromBackup.length > 0
        ? [allow(namespace, "To restore from a backup.", ["list", "watch"], "volumesnapshots.snapshot.storage.k8s.io")]
        : []),
    ]),
    ...applied.flatMap(forObject),
    ...objects.flatMap((object) => [...forDependent(object), ...forGrant(object)]),
    ...lookedUp.map(({ resource, namespace }) =>
      allow(
        resource.namespaced ? namespace : "",
        "What charts look up, and Helm's records of them.",
        READ,
        spelled(resource),
      ),
    ),
    ...(workloads.length > 0
      ? [
          allow("", surroundings, ["list", "watch"], "nodes", "persistentvolumes"),
          allow("", surroundings, ["list", "watch"], "storageclasses.storage.k8s.io"),
        ]
      : []),
  ];
}

function spelled({ plural, apiVersion }: Resource): string {
  return `${plural}.${groupOf(apiVersion)}`;
}

function forWorkloads(namespace: string): readonly Permission[] {
  const parts = "A Workload's record, Pods, claims and disruption budget.";
  return [
    allow(namespace, parts, [...READ, ...WRITE, "update"], "configmaps"),
    allow(namespace, parts, [...READ, ...WRITE], "pods", "persistentvolumeclaims"),
    allow(namespace, parts, ["create"], "pods/eviction"),
    allow(namespace, parts, [...READ, ...WRITE], "poddisruptionbudgets.policy"),
    allow(namespace, parts, ["patch"], "poddisruptionbudgets/status.policy"),
    allow(namespace, parts, ["list", "watch"], "services"),
    allow(namespace, "To mask passwords in what hooks print, and to read Helm's records.", READ, "secrets"),
    allow(namespace, "To tell why a Pod does not start, and to leave Events.", ["list", "watch", "create"], "events"),
  ];
}

function forForm({ namespace, statefulSet }: Workload): readonly Permission[] {
  if (statefulSet === undefined) return forTemplates(namespace);
  const reason = "To hold and steer a gated StatefulSet.";
  return [
    allow(namespace, reason, [...READ, "patch"], "statefulsets.apps"),
    allow(namespace, reason, ["patch"], "statefulsets/status.apps"),
  ];
}

function forTemplates(namespace: string): readonly Permission[] {
  const reason = "The instances of a Workload with its own template.";
  return [
    allow(namespace, reason, [...READ, ...WRITE], "statefulsets.apps"),
    allow(namespace, reason, [...READ, ...WRITE], "services"),
    allow(namespace, reason, ["patch"], "pods/resize"),
  ];
}

function forExec(namespace: string): readonly Permission[] {
  return [allow(namespace, "Hooks.", ["get", "create"], "pods/exec")];
}

function forHandler(namespace: string, handler: Handler): readonly Permission[] {
  if (handler.type === "http")
    return [allow(namespace, "Hooks.", [PROXY_VERBS[handler.method] ?? "get"], "pods/proxy")];
  return handler.type === "label" ? [] : forExec(namespace);
}

/** Outside namespaces, pawl may write only the objects that the repository names. */
function forObject({ resource, namespace, name, kind }: Served): readonly Permission[] {
  const reason = "The objects of the repository.";
  if (!resource.namespaced) {
    const { rule, ...write } = allow("", reason, WRITE, spelled(resource));
    return [allow("", reason, READ, spelled(resource)), { ...write, rule: { ...rule, resourceNames: [name] } }];
  }
  const users = "To see why an object is unhealthy, and what still uses one before it is pruned.";
  const scales = kind === "Deployment" || kind === "StatefulSet";
  return [
    allow(namespace, reason, [...READ, ...WRITE], spelled(resource)),
    allow(namespace, users, ["list", "watch"], "pods", "persistentvolumeclaims"),
    allow(namespace, users, ["list", "watch"], "replicasets.apps"),
    ...(scales
      ? [
          allow(
            namespace,
            "To leave replicas to an autoscaler.",
            ["list", "watch"],
            "horizontalpodautoscalers.autoscaling",
          ),
        ]
      : []),
  ];
}

function forDependent({ kind, namespace, body }: DeclaredObject): readonly Permission[] {
  if (stringAt(body, "metadata", "annotations", ANNOTATIONS.dependsOn) === undefined) return [];
  return [allow(namespace, "To pause what depends on a Workload.", ["patch"], `${kind.toLowerCase()}s/scale.apps`)];
}

/**
 * Kubernetes lets nobody grant a right that they lack. So pawl gets the rules of each declared Role, and never the verb
 * `escalate`, with which a commit could give it any.
 */
function forGrant(object: DeclaredObject): readonly Permission[] {
  const { kind, namespace, body } = object;
  if (!groupKind(object).startsWith(`${RBAC}/`)) return [];
  if (kind.endsWith("Role")) {
    const reason = `What ${describeObject(object)} grants, since nobody may grant more than they have.`;
    return objectsAt(body, "rules").map((rule) => ({ namespace, reason, rule: ruleIn(rule) }));
  }
  const [role = "", name = ""] = ["kind", "name"].map((key) => stringAt(body, "roleRef", key));
  const { rule, ...bind } = allow(namespace, "To bind a role.", ["bind"], `${role.toLowerCase()}s.${RBAC}`);
  return [{ ...bind, rule: { ...rule, resourceNames: [name] } }];
}

function ruleIn(written: JsonObject): PolicyRule {
  const list = (key: string) =>
    isList(written[key]) && written[key].length > 0 ? written[key].map(String) : undefined;
  return {
    apiGroups: list("apiGroups"),
    resources: list("resources"),
    resourceNames: list("resourceNames"),
    nonResourceURLs: list("nonResourceURLs"),
    verbs: list("verbs") ?? [],
  };
}
