import { annotationOf } from "../../api/bodies/object-body.ts";
import type { Desired } from "../../api/desired.ts";
import { at, compareText, type JsonObject, objectsAt, stringAt, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { keyOf, type Named } from "../../api/names.ts";
import type { ClusterView, ObservedNode, ObservedStorageClass, ObservedWorkload } from "../../api/observed.ts";
import { identityOf, withoutVersion } from "../selections.ts";
import type { Session } from "../session.ts";
import type { Items, Selection } from "../wire/cache.ts";
import { conditionOf, NODES, nameOf, STORAGE_CLASSES, VOLUME_SNAPSHOTS } from "../wire/resource.ts";

type Surroundings = Pick<ClusterView, "nodes" | "nodesForbidden" | "storageClasses" | "volumeSnapshots" | "canResize">;

/** It keeps nothing that a heartbeat changes. */
const NODE_SELECTION: Selection = {
  trim: (node) => ({
    metadata: identityOf(node),
    taints: objectsAt(node, "spec", "taints").map(({ key, value, effect }) => ({ key, value, effect })),
    ready: conditionOf(node, "Ready")?.status === "True",
    cordoned: at(node, "spec", "unschedulable") === true,
    allocatable: at(node, "status", "allocatable"),
  }),
  significant: withoutVersion,
};

/** What Workloads depend on and do not own. None of it is required, and none is read unless it could matter. */
export async function observeSurroundings(
  session: Session,
  desired: Desired,
  workloads: readonly ObservedWorkload[],
): Promise<Surroundings> {
  const { cache, discovery } = session;
  // Also where no Workload needs them yet: an offline plan of the change that does has only this view to go by.
  const matters = desired.workloads.length > 0 || workloads.some(({ record }) => record !== undefined);
  const [nodes, classes, volumeSnapshots, canResize] = await Promise.all([
    matters ? cache.list(NODES, "", NODE_SELECTION) : undefined,
    matters ? cache.list(STORAGE_CLASSES, "") : undefined,
    observeSnapshots(session, namedSnapshots(desired, workloads)),
    discovery.hasSubresource("v1", "pods/resize"),
  ]);
  return {
    ...(nodes && "items" in nodes && { nodes: readNodes(nodes.items) }),
    ...(nodes && "unreadable" in nodes && nodes.status === 403 && { nodesForbidden: nodes.unreadable }),
    ...(classes && "items" in classes && { storageClasses: readClasses(classes.items) }),
    volumeSnapshots,
    canResize,
  };
}

const readNode = memoised(
  (node: JsonObject): ObservedNode => ({
    name: nameOf(node),
    labels: stringMapAt(node, "metadata", "labels"),
    taints: objectsAt(node, "taints").map(({ key, value, effect }) => ({
      key: String(key),
      ...(typeof value === "string" && { value }),
      effect: String(effect),
    })),
    ready: node.ready === true,
    cordoned: node.cordoned === true,
    allocatable: stringMapAt(node, "allocatable"),
  }),
);

const readNodes = memoised((nodes: Items) => [...nodes.values()].map(readNode).sort(byName));

const readClasses = memoised((classes: Items) => [...classes.values()].map(readClass).sort(byName));

function readClass(object: JsonObject): ObservedStorageClass {
  const marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
  return {
    name: nameOf(object),
    expandable: object.allowVolumeExpansion === true,
    isDefault: marks.some((mark) => annotationOf(object, mark) === "true"),
  };
}

function byName(left: { readonly name: string }, right: { readonly name: string }): number {
  return compareText(left.name, right.name);
}

function namedSnapshots(desired: Desired, workloads: readonly ObservedWorkload[]): readonly Named[] {
  const requested = desired.operations.flatMap(({ namespace, request }) =>
    ("fromBackup" in request ? request.fromBackup : []).map(({ snapshot }) => ({ namespace, name: snapshot })),
  );
  const recorded = workloads.flatMap(({ namespace, record }) =>
    [...(record?.instances ?? []), ...(record?.restores ?? [])].flatMap(({ fromBackup = [] }) =>
      fromBackup.map(({ snapshot }) => ({ namespace, name: snapshot })),
    ),
  );
  return [...requested, ...recorded];
}

async function observeSnapshots({ cache }: Session, names: readonly Named[]): Promise<ClusterView["volumeSnapshots"]> {
  const listings = await cache.listIn(
    VOLUME_SNAPSHOTS,
    names.map(({ namespace }) => namespace),
  );
  const states: Record<string, "ready" | "unready" | "missing"> = {};
  for (const name of names) {
    const listing = listings.get(name.namespace);
    if (!listing || ("unreadable" in listing && listing.status !== 404)) continue;
    const snapshot = "items" in listing ? listing.items.get(name.name) : undefined;
    const usable =
      at(snapshot, "status", "readyToUse") === true && !stringAt(snapshot, "metadata", "deletionTimestamp");
    states[keyOf(name)] = !snapshot ? "missing" : usable ? "ready" : "unready";
  }
  return states;
}
