import {
  at,
  digest,
  isList,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
  objectsAt,
  own,
  stringAt,
} from "../json.ts";
import { memoised } from "../memo.ts";
import { ANNOTATIONS } from "../names.ts";
import {
  type DeclaredObject,
  groupKind,
  kindKey,
  type ObjectName,
  type ObservedObjects,
  type Scope,
} from "../objects.ts";
import type { Segment } from "../path.ts";
import { pointerKeys } from "../pointer.ts";
import { filledPointers } from "./filled.ts";
import { holdsQuantity } from "./object-diff.ts";
import { canonicalQuantity } from "./quantity.ts";
import { SPANS } from "./spans.ts";
import { GENERATED, HIDDEN_FIELDS, hiddenFields, hiddenPointers, withStandIns } from "./stand-ins.ts";

export function isSecret(name: Pick<ObjectName, "apiVersion" | "kind">): boolean {
  return name.kind === "Secret" && name.apiVersion === "v1";
}

export function isSecretBody(body: JsonObject): boolean {
  return body.kind === "Secret" && body.apiVersion === "v1";
}

/** Whether Kubernetes itself defines the kind. */
export function isBuiltIn(name: Pick<ObjectName, "apiVersion" | "kind">): boolean {
  const [group = ""] = groupKind(name).split("/");
  return !group.includes(".") || (group.endsWith(".k8s.io") && !/^(gateway|snapshot|autoscaling)\./.test(group));
}

export function annotationOf(body: JsonObject, annotation: string): string | undefined {
  return stringAt(body, "metadata", "annotations", annotation);
}

/**
 * The fields that keep their live values: those that a chart generates or a controller fills, and the JSON pointers of
 * `pawl.dev/ignore`, which commas or white space separate. It may also be a JSON list.
 */
export function ignoredPointers(body: JsonObject): readonly string[] {
  return (annotationOf(body, ANNOTATIONS.ignore) ?? "")
    .replace(/^\s*\[|\]\s*$|"/g, "")
    .split(/[\s,]+/)
    .filter((pointer) => pointer !== "")
    .map((pointer) => (isSecretBody(body) ? pointer.replace(/^\/stringData\b/, "/data") : pointer))
    .concat(
      hiddenPointers(body, (shown) => shown === GENERATED),
      filledPointers(body),
    );
}

/** The item of `other` that corresponds to `items[index]`: the one of the same name, else that in the same place. */
function counterpart(items: readonly Json[], index: number, other: Json | undefined): Json | undefined {
  const name = stringAt(items[index], "name");
  if (!isList(other)) return undefined;
  return name === undefined ? other[index] : other.find((item) => stringAt(item, "name") === name);
}

function graft(
  target: Json | undefined,
  source: Json | undefined,
  steps: readonly string[],
  add: boolean,
): Json | undefined {
  const [step, ...rest] = steps;
  if (step === undefined) return source;
  if (isList(target)) {
    return target.flatMap((item, index) => {
      const next = String(index) === step ? graft(item, counterpart(target, index, source), rest, add) : item;
      return next === undefined ? [] : [next];
    });
  }
  const lacks = at(target, step) === undefined;
  if (lacks && (!add || !isObject(target ?? {}))) return target;
  const { [step]: child, ...others } = objectAt(target);
  const next = graft(child, at(source, step), rest, add);
  if (lacks && next === undefined) return target;
  return next === undefined ? others : { ...others, [step]: next };
}

/**
 * `body` with the fields that it has at these pointers taken from `source`, or dropped where that has none.
 * With "add", it also gets those that it lacks.
 */
export function withFieldsOf(
  source: JsonObject | undefined,
  body: JsonObject,
  pointers: readonly string[],
  lacking?: "add",
): JsonObject {
  if (pointers.length === 0) return body;
  // Later items first, so that dropping one does not renumber those that are still to come.
  const ordered = pointers
    .filter((pointer) => pointer.startsWith("/"))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
  return objectAt(
    ordered.reduce<Json | undefined>(
      (result, pointer) => graft(result, source, pointerKeys(pointer), lacking === "add"),
      body,
    ),
  );
}

/**
 * A Secret's `stringData` as the `data` that the server would make of it. The server tracks no owner for keys that it
 * converts itself, so one that is removed from git would stay.
 */
export function withStringDataEncoded(body: JsonObject): JsonObject {
  const { stringData, ...rest } = body;
  if (!isSecretBody(body) || !isObject(stringData)) return body;
  const encoded = Object.entries(stringData).map(([key, value]) => [
    key,
    typeof value === "string" ? Buffer.from(value).toString("base64") : value,
  ]);
  return { ...rest, data: { ...objectAt(body, "data"), ...Object.fromEntries(encoded) } };
}

/** kubectl keeps a copy of the whole manifest here, a Secret's values included. */
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

function content(body: JsonObject): JsonObject {
  const { status: _status, metadata, ...rest } = body;
  const { labels, finalizers, ownerReferences } = objectAt(metadata);
  const { [LAST_APPLIED]: _copy, [SPANS]: _spans, ...annotations } = objectAt(metadata, "annotations");
  const written = Object.entries({ labels, annotations, finalizers, ownerReferences }).filter(
    ([, value]) => typeof value === "object" && value !== null && Object.keys(value).length > 0,
  );
  return { ...rest, metadata: Object.fromEntries(written) };
}

/** What is compared with the cluster: no name, no status, nothing that is ignored. It may hold Secret values. */
export const comparedBody = memoised(
  (body: JsonObject): JsonObject =>
    content(withFieldsOf(undefined, withStringDataEncoded(body), ignoredPointers(body))),
);

/** What may be shown and stored of a manifest or a live object. */
export function visibleBody(body: JsonObject, hidden = hiddenFields(body)): JsonObject {
  const shown = withoutAnnotation(body, HIDDEN_FIELDS);
  if (!isSecretBody(body)) return withStandIns(content(shown), hidden);
  const { stringData: _values, ...secret } = content(shown);
  const data = Object.fromEntries(Object.keys(objectAt(body, "data")).map((key) => [key, ""]));
  return withStandIns({ ...secret, data }, hidden);
}

function withoutAnnotation(body: JsonObject, annotation: string): JsonObject {
  if (annotationOf(body, annotation) === undefined) return body;
  const { [annotation]: _dropped, ...annotations } = objectAt(body, "metadata", "annotations");
  return { ...body, metadata: { ...objectAt(body, "metadata"), annotations } };
}

/** Without null members, and with one spelling for each quantity. What needs no change is shared, not copied. */
function canonical(value: Json, path: Segment[], quantities: boolean): Json {
  if (isList(value)) return value.map((item) => canonical(item, path, quantities));
  if (!isObject(value)) return (quantities && holdsQuantity(path) ? canonicalQuantity(value) : undefined) ?? value;
  let result = value;
  for (const key of Object.keys(value)) {
    path.push({ key });
    const member = canonical(value[key] ?? null, path, quantities) ?? undefined;
    path.pop();
    if (member !== value[key]) result = { ...result, [key]: member };
  }
  return result;
}

/**
 * Changes when a manifest has to be applied again. Inventories hold it, so a new formula would apply everything once.
 * A Secret's has a second part, after a dot, that tells whether its values changed.
 */
export const appliedDigest = memoised((body: JsonObject): string => {
  const compared = comparedBody(withStandIns(body));
  if (isSecretBody(body)) {
    const { data = {}, ...rest } = compared;
    return `${digest(rest, 16)}.${digest([objectAt(body, "metadata").name, data], 16)}`;
  }
  const kind = { apiVersion: stringAt(body, "apiVersion") ?? "", kind: stringAt(body, "kind") ?? "" };
  return digest(canonical(compared, [], isBuiltIn(kind)), 16);
});

/** The kinds that a CustomResourceDefinition serves, by `kindKey`. */
export function definedKinds(definition: JsonObject): Readonly<Record<string, Scope>> {
  const group = stringAt(definition, "spec", "group");
  const kind = stringAt(definition, "spec", "names", "kind") ?? "";
  const scope = stringAt(definition, "spec", "scope") === "Cluster" ? "Cluster" : "Namespaced";
  const served = objectsAt(definition, "spec", "versions").filter((version) => version.served !== false);
  return Object.fromEntries(served.map(({ name }) => [kindKey({ apiVersion: `${group}/${name}`, kind }), scope]));
}

const outsideNamespaces = memoised((object: DeclaredObject): DeclaredObject => ({ ...object, namespace: "" }));

/** The object under the name that it has in this cluster. */
export function withSettledScope(object: DeclaredObject, kinds: ObservedObjects["kinds"]): DeclaredObject {
  return object.namespace !== "" && own(kinds, kindKey(object)) === "Cluster" ? outsideNamespaces(object) : object;
}
