import { placeOf } from "../../api/diagnostic.ts";
import { at, stringAt } from "../../api/json.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import { pointerTo } from "../../api/pointer.ts";
import { builtInKind } from "../parse/kinds.ts";
import type { Manifest } from "../parse/manifest.ts";
import { markHidden } from "../render/hidden.ts";

export const DEPENDS_ON_POINTER = pointerTo("/metadata/annotations", ANNOTATIONS.dependsOn);

/** A manifest of any kind but pawl's own. Undefined if it has no name. With `hidden`, it may have stand-ins. */
export function toObject(manifest: Manifest, defaultNamespace: string, hidden: boolean): DeclaredObject | undefined {
  const { apiVersion, kind, body, place, counts } = manifest;
  const name = stringAt(body, "metadata", "name");
  if (!name) return undefined;
  const known = builtInKind(apiVersion, kind);
  const namespace = known?.namespaced === false ? "" : stringAt(body, "metadata", "namespace") || defaultNamespace;
  const object = {
    apiVersion,
    kind,
    namespace,
    name,
    body: hidden ? markHidden(body) : body,
    ...(counts && { counts }),
  };
  if (!known) return { ...object, scopeUnknown: true, origin: manifest.origin() };
  // Its values are checked once they are decrypted.
  if (hidden && (kind === "Secret" || kind === "ConfigMap")) return { ...object, origin: manifest.origin() };
  const depends = at(body, "metadata", "annotations", ANNOTATIONS.dependsOn) !== undefined;
  const fields = depends && { fields: { [DEPENDS_ON_POINTER]: placeOf(manifest.origin(), DEPENDS_ON_POINTER) } };
  return { ...object, origin: { ...place, ...fields } };
}
