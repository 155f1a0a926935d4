import { isList, isObject, type Json, type JsonObject, own, stringAt } from "../json.ts";
import { type Segment, segmentName } from "../path.ts";
import { parseQuantity } from "./quantity.ts";

export interface Difference {
  readonly path: readonly Segment[];
  readonly before?: Json;
  readonly after?: Json;
}

const QUANTITY_MAPS = new Set(
  "requests limits hard capacity overhead podFixed max min default defaultRequest maxLimitRequestRatio".split(" "),
);
const QUANTITY_FIELDS = new Set(["sizeLimit", "divisor", "averageValue", "tolerance"]);

function nameAt(path: readonly Segment[], index: number): string {
  const segment = path.at(index);
  return (segment && segmentName(segment)) ?? "";
}

/** Whether Kubernetes' own kinds hold a quantity there. Elsewhere `1000m` and `1` are different texts. */
export function holdsQuantity(path: readonly Segment[]): boolean {
  const [root, parent, field] = [nameAt(path, 0), nameAt(path, -2), nameAt(path, -1)];
  if ((root !== "spec" && root !== "overhead") || parent === "labels" || parent === "annotations") return false;
  return QUANTITY_MAPS.has(parent) || QUANTITY_FIELDS.has(field) || (parent === "target" && field === "value");
}

/** What the server writes, by field name, where a manifest is silent. */
const DEFAULTS: Readonly<Record<string, readonly Json[]>> = {
  apiGroup: ["rbac.authorization.k8s.io"],
  apiVersion: ["v1"],
  defaultMode: [420],
  dnsPolicy: ["ClusterFirst"],
  divisor: ["0"],
  internalTrafficPolicy: ["Cluster"],
  kind: ["PersistentVolumeClaim"],
  "kubernetes.io/metadata.name": [],
  phase: ["Pending"],
  podManagementPolicy: ["OrderedReady"],
  progressDeadlineSeconds: [600],
  protocol: ["TCP"],
  restartPolicy: ["Always"],
  revisionHistoryLimit: [10],
  schedulerName: ["default-scheduler"],
  scheme: ["HTTP"],
  scope: ["*"],
  sessionAffinity: ["None"],
  terminationGracePeriodSeconds: [30],
  terminationMessagePath: ["/dev/termination-log"],
  terminationMessagePolicy: ["File"],
  type: ["Opaque", "ClusterIP"],
  volumeMode: ["Filesystem"],
};

export function isDefault(field: string, value: Json | undefined): boolean {
  const defaults = own(DEFAULTS, field);
  return defaults !== undefined && (defaults.length === 0 || defaults.includes(value ?? null));
}

/** A value that the server may store as an absent field. */
export function isBlank(value: Json | undefined): boolean {
  if (isList(value)) return value.length === 0;
  return isObject(value) ? Object.values(value).every(isBlank) : !value;
}

export function sameScalar(left: Json | undefined, right: Json | undefined, path: readonly Segment[]): boolean {
  if (left === right) return true;
  const quantity = holdsQuantity(path) ? parseQuantity(left) : undefined;
  return quantity !== undefined && quantity === parseQuantity(right);
}

/** The items by name, if each has one of its own. */
export function byName(items: readonly Json[]): ReadonlyMap<string, Json> | undefined {
  const named = new Map<string, Json>();
  for (const item of items) {
    const name = stringAt(item, "name");
    if (name === undefined || named.has(name)) return undefined;
    named.set(name, item);
  }
  return named;
}

const FREE_FORM = new Set(["data", "binaryData", "annotations", "parameters"]);

function isServerDefault(path: readonly Segment[], value: Json): boolean {
  const [parent, field] = [nameAt(path, -2), nameAt(path, -1)];
  if (parent === "labels") return field === "kubernetes.io/metadata.name";
  return !FREE_FORM.has(parent) && isDefault(field, value);
}

function isMetadataMap(path: readonly Segment[]): boolean {
  return nameAt(path, -2) === "metadata" && /^(labels|annotations)$/.test(nameAt(path, -1));
}

/** The fields in which a live value differs from a declared one. A default that only the live one has is none. */
export function differences(live: Json | undefined, declared: Json | undefined, at: readonly Segment[] = []) {
  const found: Difference[] = [];
  const members = (before: JsonObject, after: JsonObject, path: readonly Segment[]) => {
    for (const key of [...new Set([...Object.keys(before), ...Object.keys(after)])].sort()) {
      compare(own(before, key) ?? undefined, own(after, key) ?? undefined, [...path, { key }]);
    }
  };
  const items = (before: readonly Json[], after: readonly Json[], path: readonly Segment[]) => {
    const [had, has] = [byName(before), byName(after)];
    if (had && has) {
      for (const item of new Set([...has.keys(), ...had.keys()])) {
        const [old, next] = [had.get(item), has.get(item)];
        if (old !== undefined && next !== undefined) compare(old, next, [...path, { item }]);
        else found.push({ path: [...path, { item }], ...(old === undefined ? { after: next } : { before: old }) });
      }
    } else if (before.length === after.length) {
      for (const [index, item] of after.entries()) compare(before[index], item, [...path, { item: String(index) }]);
    } else {
      found.push({ path, before, after });
    }
  };
  const compare = (before: Json | undefined, after: Json | undefined, path: readonly Segment[]): void => {
    if (isList(before) && isList(after)) items(before, after, path);
    else if (isObject(before) && (isObject(after) || after === undefined)) members(before, after ?? {}, path);
    else if (before === undefined && isObject(after) && Object.keys(after).length > 0) members({}, after, path);
    else if (before === undefined) {
      // Other empty maps may mean something, as `emptyDir: {}` does.
      const isNothing = isList(after) ? after.length === 0 : isObject(after) && isMetadataMap(path);
      if (after !== undefined && !isNothing) found.push({ path, after });
    } else if (after === undefined) {
      if (!isServerDefault(path, before) && !(isList(before) && before.length === 0)) found.push({ path, before });
    } else if (!sameScalar(before, after, path)) found.push({ path, before, after });
  };
  compare(live, declared, at);
  return found;
}
