// What `lookup` finds may be copied anywhere by a chart that nobody has reviewed. So each text in it that may be a secret
// is replaced first, and only the render whose output is applied gets it back.

import { hiddenInLive } from "../../../api/bodies/live-secrets.ts";
import { isSecretBody, LAST_APPLIED } from "../../../api/bodies/object-body.ts";
import { isPawl, ownersOf, ownersOfField } from "../../../api/bodies/ownership.ts";
import { SPANS } from "../../../api/bodies/spans.ts";
import { HIDDEN_FIELDS, hasStandIn, hiddenFields, pathTo } from "../../../api/bodies/stand-ins.ts";
import { at, digest, isList, isObject, type Json, type JsonObject, objectAt, objectsAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";

export type Path = readonly string[];

/** What is told of a secret: a token that changes with it, and roughly its length, as its ciphertext would tell. */
export interface Concealed {
  readonly token: string;
  readonly length: number;
}

/** Long enough to be told from another, and short enough for a key or a certificate to say nothing of its length. */
export function dummyLength(length: number): number {
  return Math.min(Math.max(length, 12), 64);
}

export function concealedAs({ token, length }: Concealed): string {
  return `pawl-concealed-${token}-${dummyLength(length)}`;
}

/** The object with each of its scalars changed. One that becomes undefined is dropped. */
function mapLeaves(object: JsonObject, change: (leaf: Json, path: Path) => Json | undefined): JsonObject {
  const visit = (value: Json | undefined, path: Path): Json | undefined => {
    if (isList(value)) return value.map((item, index) => visit(item, [...path, String(index)]) ?? null);
    if (!isObject(value)) return value === undefined ? value : change(value, path);
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, visit(member, [...path, key])]));
  };
  return objectAt(visit(object, []));
}

export function mapConcealed(object: JsonObject, change: (secret: Concealed, path: Path) => Json | undefined) {
  return mapLeaves(object, (leaf, path) => {
    const [, token, length] = /^pawl-concealed-(\w+)-(\d\d)$/.exec(typeof leaf === "string" ? leaf : "") ?? [];
    return token === undefined ? leaf : change({ token, length: Number(length) }, path);
  });
}

export function isEncoded(object: JsonObject, [field]: Path): boolean {
  return field === (isSecretBody(object) ? "data" : "binaryData");
}

/** Kubernetes copies a Pod's template, without the annotation that says what is hidden in it, to many objects. */
function mayBeSecret(object: JsonObject, path: Path): boolean {
  const [field = "", ...below] = path;
  const metadata = objectAt(object, "metadata");
  const isCopy = at(metadata, "annotations", "pawl.dev/copy-of") ?? at(metadata, "labels", "owner") === "helm";
  if (/^(data|binaryData)$/.test(field) && (isSecretBody(object) || isCopy)) return true;
  if (path.at(-2) === "annotations") {
    if (path.at(-1)?.startsWith("meta.helm.sh/")) return false;
    return isSecretBody(object) || object.kind === "Pod" || field !== "metadata";
  }
  // A kubelet's or a program's words, in a status or an Event.
  if (/^(message|note)$/.test(path.at(-1) ?? "")) return field === "status" || object.kind === "Event";
  const inContainer = below.some((step) => /^(init|ephemeral)?containers$/i.test(step));
  return inContainer && below.some((step) => /^(value|args|command|path)$/.test(step));
}

/**
 * What a secret's token follows from, besides its object's UID. That is the value itself only where nobody can test a
 * guess who could not read it: the UID of a Secret is left out, but the snapshot has that of a Pod and of what pawl applies.
 */
function witnessOf(live: JsonObject, path: Path, value: Json, shown: string | undefined): unknown {
  if (!isSecretBody(live)) return [shown, at(live, "metadata", "generation")];
  const owners = path.reduce((above, key) => ownersOfField(above, key), ownersOf(live));
  const isInGit = shown === undefined && owners.some(isPawl);
  if (isInGit || !ownersOf(live).some(isPawl)) return value;
  const editors = owners.filter((owner) => !isPawl(owner)).map(({ manager }) => manager);
  const edits = objectsAt(live, "metadata", "managedFields").filter(({ manager }) => editors.includes(String(manager)));
  return [shown, edits.map(({ time }) => time)];
}

/** The object as a chart may see it and the snapshot may keep it. `declared` is true for a manifest. */
export function concealed(whole: JsonObject, declared = false): JsonObject {
  const { managedFields: _managers, resourceVersion: _version, uid, ...metadata } = objectAt(whole, "metadata");
  const {
    [LAST_APPLIED]: _copy,
    [SPANS]: _spans,
    [HIDDEN_FIELDS]: _fields,
    ...rest
  } = objectAt(metadata, "annotations");
  const annotations = Object.keys(rest).length > 0 ? rest : undefined;
  const object = { ...whole, metadata: { ...metadata, annotations, uid: isSecretBody(whole) ? undefined : uid } };
  const hidden = Object.entries(declared ? hiddenFields(whole) : hiddenInLive(whole, undefined));
  const shownAt = new Map(hidden.map(([pointer, shown]) => [pathTo(whole, pointer)?.reduce(pointerTo, ""), shown]));
  return mapLeaves(object, (leaf, path) => {
    const shown = shownAt.get(path.reduce(pointerTo, ""));
    if (leaf === "" || (shown === undefined && (typeof leaf !== "string" || !mayBeSecret(whole, path)))) return leaf;
    if (declared && hasStandIn(leaf)) return concealedAs({ token: digest(leaf, 16), length: 32 });
    const token = digest([uid, path, declared ? leaf : witnessOf(whole, path, leaf, shown)], 16);
    return concealedAs({ token, length: Buffer.byteLength(String(leaf), isEncoded(whole, path) ? "base64" : "utf8") });
  });
}
